"""Text cells to numbers and labels. No type is inferred: a column's role gives it."""

import math
import re
from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from rocsweep._base.errors import RowError, listed
from rocsweep._input.exact import FLOATS_EXACT_BELOW
from rocsweep._input.missing import MISSING_WORDS
from rocsweep._sources._polars import pl
from rocsweep._sources.faults import refuse

WORDS = dict.fromkeys(sorted(MISSING_WORDS), math.nan) | {"true": 1.0, "false": 0.0}
NUMBER = re.compile(r"[+-]?[.,]?\d[\d.,]*(e[+-]?\d+)? ?%?", re.IGNORECASE)
FRACTION = re.compile(r"[+-]?\d*[.,]\d+")

DECIMAL_COMMA = r"^[+-]?(\d*|[1-9]\d{0,2}(\.\d{3})+),\d+(e[+-]?\d+)?$"
COMMA_GROUPS = r"^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?(e-2)?$"
SPACE_GROUPS = r"^[+-]?[1-9]\d{0,2}(\s\d{3})+([.,]\d+)?$"
POINT_GROUP = r"^[+-]?0*[1-9]\d{0,2}\.\d{3}$"
# This matches a mark that cannot separate thousands, given the digits before it or after it.
SHOWS_DECIMALS = r"(?m)^[+-]?((0?|\d{4,})X\d|[\d.,]+X(\d\d?|\d{4,})($|[eE %]))"
SHOWS = {mark: SHOWS_DECIMALS.replace("X", f"[{mark}]") for mark in ".,"}
AMBIGUOUS = (
    "is ambiguous: its mark may separate thousands or decimals{}. "
    "Write the file without thousands separators, and with decimal points."
)

Marks = frozenset[tuple[str, str]]
"""The start of a file shows these decimal marks, each paired with its column."""


class NumberStyle:
    """How a source writes its numbers: as a file's start shows, or else as the rows so far do."""

    def __init__(self, marks: Marks | None = None) -> None:
        self.marks = marks
        self._seen: dict[str, str] = {}

    def observe(self, column: pl.Series) -> None:
        for kind, pattern in (("comma", SHOWS[","]), ("thousands", POINT_GROUP)):
            if kind not in self._seen and len(rows := column.str.contains(pattern).arg_true()):
                self.record(kind, column[rows[0]], column.name, rows[0])

    def record(self, kind: str, cell: str, name: str, row: int) -> None:
        """`0,25` and `1.500` cannot share a log, whichever comes first."""
        self._seen.setdefault(kind, listed([cell]))
        if len(self._seen) == 2:
            reason = AMBIGUOUS.format(f", since the log also holds {self._seen['comma']}")
            raise RowError(name, row, f"{self._seen['thousands']} {reason}")

    def decimal_mark(self, name: str) -> str | None:
        """The mark that settles `80,000`. A point counts only if another column shows it."""
        marks = {mark for column, mark in self.marks or () if column != name or mark == ","}
        return "," if "comma" in self._seen or "," in marks else "." if marks else None


def decimal_marks(columns: Mapping[str, list[str]]) -> Marks:
    texts = {name: "\n".join(cells) for name, cells in columns.items()}
    held = ((name, mark) for name in texts for mark in SHOWS if mark in texts[name])
    return frozenset((name, mark) for name, mark in held if re.search(SHOWS[mark], texts[name]))


def for_role(
    column: pl.Series, role: str, pos_label: Any, style: NumberStyle
) -> pl.Series | NDArray[Any]:
    """A column of text as the labels, scores or amounts that its role needs."""
    if role != "label":
        parsed = numbers(column, style)
        if role.startswith("score") and (parsed.abs() >= FLOATS_EXACT_BELOW).any():
            exact = column.str.strip_chars().cast(pl.Int128, strict=False)
            problem = "has more digits than a float64 holds, and could tie with another score."
            refuse(exact != parsed.cast(pl.Int128, strict=False), column, problem)
        return parsed
    if isinstance(pos_label, str):
        text = column.str.strip_chars()
        # "None" may well name a class, as of complications, and the positive label always does.
        marks = set(text.unique().drop_nulls()) - {pos_label}
        return _without(text, [m for m in marks if m.lower() in MISSING_WORDS - {"none"}])
    parsed, is_word = _parse(column, style)
    if is_word is None:
        return parsed
    # Words stay words, to be the negative class or to be listed in the error.
    labels = parsed.to_numpy().astype(object)
    labels[is_word.fill_null(False).to_numpy()] = column.filter(is_word).to_numpy()
    return labels


def _without(column: pl.Series, marks: list[str]) -> pl.Series:
    """Text, with null in place of the marks for a missing value."""
    marked = column.is_in(marks)
    return column.set(marked, None) if marked.any() else column


def numbers(column: pl.Series, style: NumberStyle) -> pl.Series:
    parsed, unread = _parse(column, style)
    if unread is not None:
        refuse(unread, column, "is not a number. Correct the value, or remove the row.")
    return parsed


def _parse(column: pl.Series, style: NumberStyle) -> tuple[pl.Series, pl.Series | None]:
    """The numbers, and which cells hold something that is neither a number nor missing."""
    if style.marks is None:
        style.observe(column)
    parsed = column.cast(pl.Float64, strict=False)
    if parsed.null_count() == column.null_count():
        return parsed, None
    odd = (parsed.is_null() & column.is_not_null()).arg_true()
    text = _without(column.gather(odd).str.strip_chars().str.to_lowercase(), list(MISSING_WORDS))
    text = text.replace({"true": "1", "false": "0"})
    if text.str.contains(r"[%\s]").any():
        text = text.str.replace(r"\s?%$", "e-2")
        text = text.str.replace_all(r"\s", "").zip_with(text.str.contains(SPACE_GROUPS), text)
    is_decimal, is_grouped = text.str.contains(DECIMAL_COMMA), text.str.contains(COMMA_GROUPS)
    if (mark := style.decimal_mark(column.name)) is None:
        is_both = odd.filter(is_decimal & is_grouped)
        refuse(column.is_in(column.gather(is_both).implode()), column, AMBIGUOUS.format(""))
    is_grouped &= ~is_decimal | (mark == ".")
    if is_decimal.any():
        pointed = text.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True)
        text = pointed.zip_with(is_decimal & ~is_grouped, text)
    if is_grouped.any():
        text = text.str.replace_all(",", "", literal=True).zip_with(is_grouped, text)
    values = text.cast(pl.Float64, strict=False)
    unread = column.gather(odd.filter(values.is_null() & text.is_not_null()))
    return parsed.scatter(odd, values), column.is_in(unread.implode()) if len(unread) else None
