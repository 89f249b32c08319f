"""Errors that carry their facts, and warnings that point at the caller's line."""

import os
import warnings
from collections.abc import Callable, Sequence
from importlib import import_module
from string.templatelib import Interpolation, Template, convert
from typing import Any, NamedTuple

type Message = str | Template


class Option(NamedTuple):
    """An option that a message names. Python and the command line each spell it their own way."""

    name: str
    value: str | bool | None = None

    def __str__(self) -> str:
        value = f'"{self.value}"' if isinstance(self.value, str) else self.value
        return self.name if value is None else f"{self.name}={value}"


def worded(part: Message | Interpolation[Any], spell: Callable[[Option], str] = str) -> str:
    if isinstance(part, str):
        return part
    if isinstance(part, Template):
        return "".join(worded(piece, spell) for piece in part)
    if isinstance(part.value, Option):
        return spell(part.value)
    if isinstance(part.value, Template):
        return worded(part.value, spell)
    return format(convert(part.value, part.conversion), part.format_spec)


POS_LABEL = Option("pos_label")
SKIP_MISSING = Option("skip_missing", True)
MISSING = (
    t"the value is missing (NaN, null or masked). Drop or fill such rows, "
    t"or evaluate with {SKIP_MISSING}, which drops and counts them."
)


class InputError(ValueError):
    """An error whose message may name options."""

    def message(self) -> Message:
        return self.args[0]  # type: ignore[no-any-return]

    def __str__(self) -> str:
        return worded(self.message())


class RequestError(InputError):
    """The request is at fault, not the data: a misspelt column, or a predicate that isn't SQL."""


class RowError(InputError):
    """The first bad row of an argument or column.

    `row` counts from 0 within one batch. `place` names the file and line, where there is one.
    """

    def __init__(self, argument: str, row: int, problem: Message, place: str | None = None) -> None:
        super().__init__(argument, row, problem, place)
        self.argument, self.row, self.problem, self.place = argument, row, problem, place

    def at(self, row: int, place: str | None = None) -> RowError:
        """A copy of this error with another row or place."""
        return type(self)(self.argument, row, self.problem, place)

    def message(self) -> Message:
        if self.place is None:
            return t"{self.argument}, row {self.row}: {self.problem}"
        return t"{self.place}, column {self.argument!r}: {self.problem}"


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the nearest line outside this package."""
    package = os.path.dirname(os.path.dirname(__file__)) + os.sep
    warnings.warn(message, category, skip_file_prefixes=(package,), stacklevel=2)


def warn_undefined(message: str) -> None:
    """Warn with scikit-learn's class where that is installed, so that existing filters match."""
    try:
        category = import_module("sklearn.exceptions").UndefinedMetricWarning
    except ImportError:
        category = UserWarning
    warn(message, category)


def listed(values: Sequence[Any], most: int = 6) -> str:
    """The first few values, quoted so that control characters stay text."""
    shown = [text if len(text) <= 60 else text[:57] + "..." for text in map(repr, values[:most])]
    return ", ".join(shown) + (", ..." if len(values) > most else "")
