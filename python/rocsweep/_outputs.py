"""What the command line prints and writes."""

import io
import json
import os
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from rocsweep._comparison import Comparison
from rocsweep._optional import require
from rocsweep._sweep import Sweep
from rocsweep.sources import RequestError

PICTURE_SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg", ".webp", ".eps", ".tif", ".tiff")
PICTURE_DPI = 150


class Outputs(NamedTuple):
    json: bool
    html: Path | None
    plot: Path | None
    language: Literal["en", "zh"]
    save: Path | None

    @property
    def draws(self) -> bool:
        return self.html is not None or self.plot is not None

    def check(self, sources: Iterable[str | int]) -> None:
        """Refuse now what would fail, or do harm, after a long run."""
        named = {"--html": self.html, "--plot": self.plot, "--save": self.save}
        paths = {option: path for option, path in named.items() if path is not None}
        if len({path.resolve() for path in paths.values()}) < len(paths):
            raise RequestError(f"{' and '.join(paths)} must each name a file of its own.")
        if self.plot is not None and self.plot.suffix.lower() not in PICTURE_SUFFIXES:
            raise RequestError(f"--plot {self.plot}: end the name in .png, .svg or .pdf.")
        existing = {option: path.stat() for option, path in paths.items() if path.exists()}
        for source in map(os.stat, sources) if existing else ():
            for option, status in existing.items():
                if os.path.samestat(source, status):
                    raise RequestError(f"{option} {paths[option]} would overwrite a source.")
        for option, path in paths.items():
            if path.is_dir():
                raise RequestError(f"{option} {path} is a folder. Name a file.")
            if option in existing and not os.access(path, os.W_OK):
                raise RequestError(f"{option} {path} is read-only.")
            if option not in existing or option == "--save":
                check_writable(path.parent, f"{option} {path}")
        if self.draws:
            from rocsweep.plot._chart import require_matplotlib

            require_matplotlib()
        if self.html is not None:
            require("jinja2", "--html")

    def write(self, results: Comparison, sweep: Sweep | None) -> None:
        """The figures come first, so that a full disk doesn't cost them."""
        try:
            if isinstance(sys.stdout, io.TextIOWrapper):
                sys.stdout.reconfigure(errors="backslashreplace")
            text = json.dumps(results.to_dict(), allow_nan=False) if self.json else str(results)
            print(text, flush=True)
        finally:  # and `| head` doesn't cost the files
            self._write_files(results, sweep)

    def _write_files(self, results: Comparison, sweep: Sweep | None) -> None:
        if self.save is not None and sweep is not None:
            sweep.save(self.save)
        if self.plot is not None:
            from rocsweep import plot

            plot.overview(results, language=self.language).savefig(self.plot, dpi=PICTURE_DPI)
        if self.html is not None:
            from rocsweep import _page

            self.html.write_text(_page.render(results, language=self.language), encoding="utf-8")


def check_writable(folder: Path, option: str) -> None:
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise RequestError(f"{option}: cannot write in {folder} ({error.strerror}).") from None
