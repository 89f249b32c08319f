"""import-linter holds the order of the layers. This holds what each package keeps to itself."""

import ast
from pathlib import Path

import rocsweep

PACKAGE = Path(rocsweep.__file__).parent


def imported_modules(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_no_package_imports_a_private_module_of_another():
    private = {
        f"rocsweep.{path.parent.name}.{path.stem}": path.parent for path in PACKAGE.glob("*/_*.py")
    }
    assert "rocsweep._sources._text_files" in private
    reaches = [
        (path.name, name)
        for path in PACKAGE.rglob("*.py")
        for name in imported_modules(path)
        if private.get(".".join(name.split(".")[:3]), path.parent) != path.parent
    ]
    assert reaches == []
