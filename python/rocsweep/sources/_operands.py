"""A column as a predicate needs it."""

from rocsweep._errors import RowError, listed
from rocsweep._missing import MISSING_WORDS
from rocsweep.sources import _values
from rocsweep.sources._engine import pl


def as_type(column: pl.Series, name: str, dtype: pl.DataType) -> pl.Series:
    """A column as a predicate needs it."""
    if column.dtype == dtype:
        return column
    if isinstance(dtype, (pl.Float64, pl.Boolean)):
        return _values.numbers(column, name, _values.Dialect()).fill_nan(None).cast(dtype)
    text = column.str.strip_chars()
    text = text.set(text.str.to_lowercase().is_in(MISSING_WORDS), None)
    if isinstance(dtype, (pl.Date, pl.Datetime)):
        typed = text.str.strptime(dtype, strict=False) if text.count() else text.cast(dtype)
    else:
        typed = text.cast(dtype, strict=False)
    problem = f"cannot be read as {dtype.base_type()}, which the predicate compares it with."
    if (bad := typed.is_null() & text.is_not_null()).any():
        row = bad.arg_true()[0]
        raise RowError(name, row, f"{listed([column[row]])} {problem}")
    return typed
