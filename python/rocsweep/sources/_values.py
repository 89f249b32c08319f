"""Text cells to numbers, labels and keys. No type is inferred: a column's role gives it."""

import re
from typing import Any

from numpy.typing import NDArray

from rocsweep._errors import RowError, listed
from rocsweep.sources._engine import pl
from rocsweep.sources._request import KEY_ROLES

NULLS = ["", "\\N", "NULL"]
# NA is also Namibia and North America, so it stays a name in slices and in predicates on text.
MISSING = [*NULLS, "NA"]
MISSING_NUMBERS = ["", "\\n", "null", "na", "n/a", "#n/a", "none", "<na>"]  # in lower case

NUMBER = re.compile(r"[+-]?[.,]?\d[\d.,]*(e[+-]?\d+)? ?%?", re.IGNORECASE)
DECIMAL_COMMA = r"^[+-]?\d*,\d+(e[+-]?\d+)?$"
THOUSANDS = r"^[+-]?[1-9]\d{0,2}%s\d{3}$"


class Dialect:
    """What the rows so far have shown about how one source writes its numbers."""

    decimal_comma = False


def for_role(
    column: pl.Series, name: str, role: str, pos_label: Any, dialect: Dialect
) -> pl.Series | NDArray[Any]:
    """The column as its role needs it. Columns that aren't text keep their stored type."""
    if not isinstance(column.dtype, pl.String) or role in KEY_ROLES:
        return column
    if role != "label":
        return numbers(column, name, dialect)
    if isinstance(pos_label, str):
        return without(column.str.strip_chars(), MISSING)
    parsed, is_word = _parse(column, name, dialect)
    if is_word is None:
        return parsed
    # Words stay words, to be the negative class or to be listed in the error.
    labels = parsed.to_numpy().astype(object)
    labels[is_word.fill_null(False).to_numpy()] = column.filter(is_word).to_numpy()
    return labels


def without(column: pl.Series, marks: list[str]) -> pl.Series:
    """Text, with null in place of the marks for a missing value."""
    marked = column.is_in(marks)
    return column.set(marked, None) if marked.any() else column


def numbers(column: pl.Series, name: str, dialect: Dialect) -> pl.Series:
    parsed, unread = _parse(column, name, dialect)
    if unread is not None:
        _refuse(unread, column, name, "is not a number. Correct the value, or remove the row.")
    return parsed


def _parse(column: pl.Series, name: str, dialect: Dialect) -> tuple[pl.Series, pl.Series | None]:
    """The numbers, and which cells hold something that is neither a number nor missing."""
    parsed = column.cast(pl.Float64, strict=False)
    unread = None
    if parsed.null_count() > column.null_count():
        odd = (parsed.is_null() & column.is_not_null()).arg_true()
        cells = column.gather(odd)
        # Each spelling is worked out once, where there are few: true and false, or NA.
        spellings = cells.unique() if cells.head(1000).n_unique() < 10 else cells
        text = without(spellings.str.strip_chars().str.to_lowercase(), MISSING_NUMBERS)
        commas = text.str.contains(DECIMAL_COMMA)
        if commas.any():
            if (commas & ~text.str.contains(THOUSANDS % ",")).any():
                dialect.decimal_comma = True
            text = text.str.replace(",", ".", literal=True)
        values = text.replace({"true": "1", "false": "0"}).cast(pl.Float64, strict=False)
        if (failed := values.is_null() & text.is_not_null()).any():
            unread = column.is_in(spellings.filter(failed).implode())
        if spellings is not cells:
            values = cells.replace_strict(spellings, values, return_dtype=pl.Float64)
        parsed = parsed.scatter(odd, values)
        if commas.any() and not dialect.decimal_comma:
            _refuse_thousands(column, name, ",")
    if dialect.decimal_comma:
        _refuse_thousands(column, name, r"\.")
    return parsed, unread


def _refuse_thousands(column: pl.Series, name: str, mark: str) -> None:
    problem = (
        "is ambiguous: its mark may separate thousands or decimals. "
        "Write the file without thousands separators, and with decimal points."
    )
    _refuse(column.str.strip_chars().str.contains(THOUSANDS % mark), column, name, problem)


def _refuse(bad: pl.Series, column: pl.Series, name: str, problem: str) -> None:
    if bad.any():
        row = bad.arg_true()[0]
        raise RowError(name, row, f"{listed([column[row]])} {problem}")
