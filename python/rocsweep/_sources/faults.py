"""The errors of reading a source."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rocsweep._base.errors import Option, RowError, listed, worded

type Place = Callable[[int], str]
"""Such a function says where a row came from. It may reread the source, so it is for errors."""

ENCODING_ADVICE = (
    t"If the file is not UTF-8, name its encoding with the {Option('encoding')} option."
)


class UnplacedRowError(ValueError):
    """polars rebuilds an exception from its message alone, which a RowError doesn't allow."""


@contextmanager
def placed(place: Place) -> Iterator[None]:
    """Give a bad row of one batch its place in the source."""
    try:
        yield
    except RowError as error:
        raise error.at(error.row, error.place or place(error.row)) from None


@contextmanager
def unplaced() -> Iterator[None]:
    """A polars query calls some of our functions without telling them which rows they have."""
    try:
        yield
    except RowError as error:
        raise UnplacedRowError(f"column {error.argument!r}: {worded(error.problem)}") from None


def refuse(bad: Any, column: Any, problem: str) -> None:
    """Raise for the first cell of a polars column at which `bad` is set."""
    if bad.any():
        row = bad.arg_true()[0]
        raise RowError(column.name, row, f"{listed([column[row]])} {problem}")


def first_line(error: BaseException) -> str:
    """A library's reason, without the query plan or the advice that follows it."""
    return str(error).strip().partition("\n")[0][:300]
