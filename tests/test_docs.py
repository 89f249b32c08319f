"""Each page's Python examples pass mypy, and run in a fresh process and an empty directory."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^( *)```python\n(.*?)^\1```", re.MULTILINE | re.DOTALL)


def program(page):
    """The page with all but its examples blanked, so that a traceback gives the page's lines."""
    text, source = page.read_text(encoding="utf-8"), ""
    for block in BLOCK.finditer(text):
        source += "\n" * (text.count("\n", 0, block.start(2)) - source.count("\n"))
        source += re.sub(f"^{block[1]}", "", block[2], flags=re.MULTILINE)
    return source


PAGES = [
    page for page in [*ROOT.glob("README*.md"), *sorted(ROOT.glob("docs/*.md"))] if program(page)
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    script, folder = tmp_path / f"{page.name}.py", tmp_path / "empty"
    script.write_text(program(page), encoding="utf-8")
    folder.mkdir()
    result = subprocess.run(
        [sys.executable, script],
        cwd=folder,
        env=os.environ | {"MPLBACKEND": "Agg", "PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
        timeout=300,
    )
    assert result.returncode == 0, result.stderr


def test_examples_pass_mypy(tmp_path):
    for page in PAGES:
        script = tmp_path / ("page_" + re.sub(r"\W", "_", page.stem) + ".py")
        script.write_text(program(page), encoding="utf-8")
    options = ["--ignore-missing-imports", f"--cache-dir={ROOT / '.mypy_cache' / 'docs'}"]
    command = [sys.executable, "-m", "mypy", *options, "."]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
