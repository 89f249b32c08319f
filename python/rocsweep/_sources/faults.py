"""The errors of reading a source."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rocsweep._base.errors import RowError

ENCODING_ADVICE = "If the file is not UTF-8, name its encoding with encoding=."


class RequestError(ValueError):
    """The request is at fault, not the data: a misspelt column, or a predicate that isn't SQL."""


class IncomparableError(ValueError):
    """polars rebuilds an exception from its message alone, which a RowError doesn't allow."""


class SourceRowError(RowError):
    """A bad row, at its place in the source."""

    def __init__(self, argument: str, row: int, problem: str, place: str) -> None:
        super().__init__(argument, row, problem)
        self.args = (*self.args, place)
        self.place = place

    def __str__(self) -> str:
        return f"{self.place}, column {self.argument!r}: {self.problem}"


@contextmanager
def placed(place: Callable[[int], str]) -> Iterator[None]:
    """Give a bad row of one batch its place in the source."""
    try:
        yield
    except SourceRowError:
        raise
    except RowError as error:
        raise SourceRowError(error.argument, error.row, error.problem, place(error.row)) from None


@contextmanager
def unplaced() -> Iterator[None]:
    """For a function that a polars query calls, without telling it which rows it has."""
    try:
        yield
    except RowError as error:
        raise IncomparableError(f"column {error.argument!r}: {error.problem}") from None


def first_line(error: BaseException) -> str:
    """A library's reason, without the query plan or the advice that follows it."""
    return str(error).strip().partition("\n")[0][:300]
