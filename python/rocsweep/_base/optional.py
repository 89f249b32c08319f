"""The optional libraries: the lowest version of each that works, and how to get it."""

import re
from importlib import import_module
from types import ModuleType
from typing import NamedTuple


class Library(NamedTuple):
    package: str
    """pip knows the library by this name."""
    lowest: str
    extra: str | None = None
    """This extra of rocsweep installs it."""


LIBRARIES = {
    "deltalake": Library("deltalake", "1.4.2"),
    "fastexcel": Library("fastexcel", "0.22", "logs"),
    "jinja2": Library("jinja2", "3.1", "logs"),
    "matplotlib": Library("matplotlib", "3.10.5", "plot"),
    "obstore": Library("obstore", "0.12", "logs"),
    "polars": Library("polars", "2.2", "logs"),
    "pyarrow": Library("pyarrow", "22.0", "logs"),
    "pyiceberg": Library("pyiceberg", "0.10"),
    "pyspark": Library("pyspark", "4.1", "spark"),
    "rich": Library("rich", "15", "logs"),
    "sklearn": Library("scikit-learn", "1.4"),
    "sqlglot": Library("sqlglot", "30.42", "logs"),
    "typer": Library("typer", "0.37.1", "logs"),
    "xgboost": Library("xgboost", "2.0"),
}
"""Each key is a module's name. A test keeps pyproject.toml in step with these versions."""


def require(module: str, purpose: str) -> ModuleType:
    """Import a library, or say what to install. The error starts with "{purpose} needs".

    Call it only where the library is about to be used, since an older one may serve other calls.
    """
    package, lowest, extra = LIBRARIES[module]
    needs = f"{purpose} needs {package} {lowest} or later"
    upgrade = f'Run: pip install "{package}>={lowest}"'
    try:
        library = import_module(module)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise  # The library is installed, but one that it needs is not.
        advice = (
            f'In rocsweep\'s source folder, run: pip install ".[{extra}]"' if extra else upgrade
        )
        raise ModuleNotFoundError(
            f"{needs}, which is not installed. {advice}", name=module
        ) from error
    # The packages' metadata would take tens of milliseconds to load, and may describe another copy.
    installed = vars(library).get("__version__")
    if installed and _release(installed) < _release(lowest):
        raise ImportError(f"{needs}, but {installed} is installed. {upgrade}", name=module)
    return library


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
