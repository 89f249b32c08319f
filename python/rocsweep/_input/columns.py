"""Any user's column, as the core reads it: in place where possible, and never narrowed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rocsweep._base.errors import MISSING, RowError
from rocsweep._input.containers import (
    Column,
    unpack,
)
from rocsweep._input.exact import is_null, to_core_type

CORE_TYPES = frozenset(np.dtype(code) for code in "?bBhHiIlLqQefd")


def as_column(values: Any, name: str, *, keep_codes: bool = False) -> Column:
    """A column with one value a row. A matrix of one column counts as that."""
    column = values if isinstance(values, Column) else unpack(values, name, keep_codes=keep_codes)
    data, nulls, pick = column
    if not isinstance(data, np.ndarray) or data.ndim == 1:
        return column
    if data.ndim == 2 and data.shape[1] == 1:
        return Column(data[:, 0], None if nulls is None else nulls[:, 0], pick)
    if data.ndim == 0:
        kind = type(data.item()).__name__
        raise ValueError(f"{name} must be a column of values, not a single {kind}.")
    hint = f" For the output of predict_proba, pass {name}[:, 1]." if data.shape[1:] == (2,) else ""
    raise ValueError(f"{name} must be one column, but has shape {data.shape}.{hint}")


def refuse_nulls(nulls: NDArray[np.bool_] | None, name: str) -> None:
    if nulls is not None and nulls.any():
        raise RowError(name, int(np.nonzero(nulls)[0][0]), MISSING)


def as_numbers(values: Any, name: str) -> NDArray[Any]:
    """A 1-D array of a type that the core reads. NaN and infinity are left for the core to find."""
    if type(values) is np.ndarray and values.ndim == 1 and values.dtype in CORE_TYPES:
        return values
    column = as_column(values, name)
    if column.nulls is not None:
        refuse_nulls(missing_rows(column), name)
    if not isinstance(column.data, np.ndarray):
        raise ValueError(f"{name} holds text, where real numbers are needed. Convert it first.")
    return to_core_type(column.data, name)


def missing_rows(values: Any, name: str = "a column") -> NDArray[np.bool_] | None:
    """Which rows are null, masked or NaN; None where no row is."""
    data, nulls, _ = as_column(values, name, keep_codes=True)
    if not isinstance(data, np.ndarray) or data.dtype.kind in "biuSU":
        return nulls
    if data.dtype.kind in "OT":
        found = np.fromiter(map(is_null, data), np.bool_, len(data))
    else:
        found = data != data
    if nulls is not None:
        return found | nulls
    return found if found.any() else None
