"""The slices' curves and bins, kept on disk where they would overfill the memory budget."""

import pickle
import threading
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import astuple
from typing import TYPE_CHECKING, Any

import numpy as np

from rocsweep import _core
from rocsweep._base.budget import Path
from rocsweep._results.curve import Curve

if TYPE_CHECKING:
    from rocsweep._core import _Bin, _Summary


class CurveFile:
    """A file with no name, which goes when the last result that is on it does."""

    def __init__(self, spill_dir: Path | None) -> None:
        import tempfile  # It takes milliseconds to load, and few calls come here.

        folder = spill_dir or _core.default_spill_dir()
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def write(self, summary: _Summary) -> tuple[Curve, Sequence[_Bin]]:
        """Stand-ins for the summary's curve and bins. Every write must precede the first read."""
        start = self._file.tell()
        pickle.dump(
            ([points.tobytes() for points in summary["curve"]], summary["bins"]), self._file
        )
        bins = _BinsOnDisk(self, start)
        return _CurveOnDisk(bins, *summary["curve_error"]), bins

    def fetch(self, start: int) -> Any:
        with self._lock:
            self._file.seek(start)
            return pickle.load(self._file)


class _BinsOnDisk(Sequence["_Bin"]):
    __slots__ = ("_file", "_start")

    def __init__(self, file: CurveFile, start: int) -> None:
        self._file, self._start = file, start

    def fetch(self) -> tuple[list[bytes], list[_Bin]]:
        return self._file.fetch(self._start)  # type: ignore[no-any-return]

    def __getitem__(self, at: Any) -> Any:
        return self.fetch()[1][at]

    def __iter__(self) -> Iterator[_Bin]:
        return iter(self.fetch()[1])

    def __len__(self) -> int:
        return len(self.fetch()[1])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


class _CurveOnDisk(Curve):
    _bins: _BinsOnDisk

    def __init__(self, bins: _BinsOnDisk, rate_error: float, precision_error: float) -> None:
        own = {"_bins": bins, "rate_error": rate_error, "precision_error": precision_error}
        for name, value in own.items():
            object.__setattr__(self, name, value)

    def in_memory(self) -> Curve:
        thresholds, tp, fp = map(np.frombuffer, self._bins.fetch()[0])
        return Curve(thresholds, tp, fp, self.rate_error, self.precision_error)

    def __getattr__(self, name: str) -> Any:
        if name not in ("thresholds", "tp", "fp"):
            raise AttributeError(name)
        return getattr(self.in_memory(), name)

    def __reduce__(self) -> tuple[Any, ...]:
        return Curve, astuple(self.in_memory())
