"""What the command line prints and writes."""

import io
import os
import sys
import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from rocsweep import _core
from rocsweep._base.errors import RequestError
from rocsweep._base.optional import require
from rocsweep._results.comparison import Comparison
from rocsweep._results.json_stream import json_pieces
from rocsweep._sweep import Sweep
from rocsweep._text.words import Language

PICTURE_SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg", ".webp", ".eps", ".tif", ".tiff")
PICTURE_DPI = 150


class Outputs(NamedTuple):
    json: bool
    html: Path | None
    plot: Path | None
    language: Language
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
            if option not in existing or path.is_file():
                check_writable(path.resolve().parent, f"{option} {path}")
        if self.draws:
            require("matplotlib", "A chart")
        if self.html is not None:
            require("jinja2", "--html")

    def write(self, results: Comparison, sweep: Sweep | None) -> None:
        """Each output is tried, whichever others fail. The figures come first."""
        writers: list[Callable[[], object]] = [lambda: self._print(results)]
        if self.save is not None and sweep is not None:
            writers.append(partial(sweep.save, self.save))
        for path, render in ((self.plot, self._picture), (self.html, self._page)):
            if path is not None:
                writers.append(partial(_write_file, path, partial(render, results)))
        failures: list[Exception] = []
        for writer in writers:
            try:
                writer()
            except Exception as error:
                failures.append(error)
        # A reader such as `head` may leave early, so a broken pipe must not hide other failures.
        failures = [one for one in failures if not isinstance(one, BrokenPipeError)] or failures
        if len(failures) > 1:
            raise OSError("; ".join(map(str, failures))) from failures[0]
        if failures:
            raise failures[0]

    def _print(self, results: Comparison) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            for piece in json_pieces(results) if self.json else [str(results)]:
                print(piece, end="")
            print(flush=True)
        except OSError as error:
            raise OSError(error.errno, error.strerror, "standard output") from None

    def _picture(self, results: Comparison) -> bytes:
        from rocsweep import plot

        assert self.plot is not None
        figure, picture = plot.overview(results, language=self.language), io.BytesIO()
        figure.savefig(picture, format=self.plot.suffix[1:].lower(), dpi=PICTURE_DPI)
        return picture.getvalue()

    def _page(self, results: Comparison) -> bytes:
        from rocsweep.plot import page

        return page.render(results, language=self.language).encode()


def _write_file(path: Path, render: Callable[[], bytes]) -> None:
    _core.replace_file(path, render())


def check_writable(folder: Path, option: str) -> None:
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise RequestError(f"{option}: cannot write in {folder} ({error.strerror}).") from None
