"""Any user's column, as the core reads it: in place where possible, and never narrowed."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from rocsweep import _core
from rocsweep._base.errors import MISSING, RowError, warn
from rocsweep._input.containers import (
    Column,
    categories,
    filter_rows,
    is_categorical,
    is_instance,
    unpack,
)
from rocsweep._input.exact import is_null, to_core_type
from rocsweep._input.missing import MISSING_WORDS

if TYPE_CHECKING:
    from rocsweep._core import _Keys

CORE_TYPES = frozenset(np.dtype(code) for code in "?bBhHiIlLqQefd")
MOST_CODES = 2**32 - 2


def as_column(values: Any, name: str, *, keep_codes: bool = False) -> Column:
    """One value a row. A single column of a matrix counts as that."""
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
        refuse_nulls(_missing(column), name)
    if not isinstance(column.data, np.ndarray):
        raise ValueError(f"{name} holds text, where real numbers are needed. Convert it first.")
    return to_core_type(column.data, name)


def missing_rows(values: Any, name: str = "a column") -> NDArray[np.bool_] | None:
    """Which rows are null, masked or NaN; None where no row is."""
    return _missing(as_column(values, name, keep_codes=True))


def _missing(column: Column) -> NDArray[np.bool_] | None:
    data, nulls, _ = column
    if not isinstance(data, np.ndarray) or data.dtype.kind in "biuSU":
        return nulls
    if data.dtype.kind in "OT":
        found = np.fromiter(map(is_null, data), np.bool_, len(data))
    else:
        found = data != data
    if nulls is not None:
        return found | nulls
    return found if found.any() else None


def take_rows(values: Any, keep_mask: NDArray[np.bool_]) -> Any:
    """The rows where `keep_mask` is set, as a column that the other functions here accept."""
    if (kept := filter_rows(values, keep_mask)) is not None:
        return kept
    data, nulls, _ = as_column(values, "a column")
    if not isinstance(data, np.ndarray):
        return take_rows(data, keep_mask)
    return data[keep_mask] if nulls is None else np.ma.array(data, mask=nulls)[keep_mask]


def distinct_values(
    values: Any, limit: int, name: str = "a column"
) -> tuple[NDArray[np.uint32], list[Any]] | None:
    """A code for each row and the value of each code (None for missing); None past `limit`."""
    column = as_column(values, name, keep_codes=True)
    data, nulls, pick = column
    if isinstance(data, np.ndarray):
        if data.dtype.kind == "T":
            data = data.astype(object)
        elif data.dtype.kind not in "OSUmM":
            data = to_core_type(data, name)
        elif not data.dtype.isnative:
            data = data.astype(data.dtype.newbyteorder("="))
        column = Column(data, nulls, pick)
        if nulls is not None:
            return _distinct_around(column, nulls, limit)
    try:
        found = _core.factorize(data, limit)
    except TypeError as error:
        raise ValueError(f"{name} must hold a single number or text a row ({error}).") from None
    if found is not None:
        codes, rows = found
        labels = _values_at(column, rows)
        if not any(map(is_null, labels)):
            return _merge_equal(codes, labels)
    if not isinstance(data, np.ndarray):
        return None if found is None else (codes, labels)
    # Each NaN among objects is a key of its own, so the missing rows are set aside.
    if (found is not None or data.dtype.kind == "O") and (nulls := _missing(column)) is not None:
        return _distinct_around(column, nulls, limit)
    return None


def _distinct_around(
    column: Column, nulls: NDArray[np.bool_], limit: int
) -> tuple[NDArray[np.uint32], list[Any]] | None:
    present = np.flatnonzero(~nulls)
    rest = Column(column.data[present], None, lambda at: _values_at(column, present[at].tolist()))
    found = distinct_values(rest, limit)
    if found is None:
        return None
    codes, labels = found
    if None not in labels:
        labels.append(None)
    spread = np.full(len(nulls), labels.index(None), np.uint32)
    spread[present] = codes
    return (spread, labels) if len(labels) <= limit else None


def _values_at(column: Column, rows: list[int]) -> list[Any]:
    if column.pick is not None:
        return column.pick(rows)
    found = column.data[rows]
    if found.dtype.kind in "mM":
        # Python's dates stop at microseconds, and finer ones would turn into bare integers.
        if np.datetime_data(found.dtype)[0] != "ns":
            return list(found.tolist())
        coarse = found.astype(f"{found.dtype.kind}8[us]")
        return list(coarse.tolist() if (coarse == found).all() else found)
    return [item.item() if isinstance(item, np.generic) else item for item in found.tolist()]


def _merge_equal(
    codes: NDArray[np.uint32], labels: list[Any]
) -> tuple[NDArray[np.uint32], list[Any]]:
    """An Arrow dictionary may list a value twice."""
    merged = {label: code for code, label in enumerate(dict.fromkeys(labels))}
    if len(merged) == len(labels):
        return codes, labels
    return np.array([merged[label] for label in labels], np.uint32)[codes], list(merged)


def group_keys(
    values: Any, name: str, *, only_batch: bool = False
) -> tuple[_Keys, NDArray[np.bool_] | None]:
    """Keys that the core compares exactly, and which rows have none or a word for none, if any.

    The keys mean the same in every batch. For an `only_batch` they need not, so codes can stand in
    for text.
    """
    keep_codes = only_batch and is_categorical(values)
    column = as_column(values, name, keep_codes=keep_codes)
    data = column.data
    if isinstance(data, np.ndarray) and data.dtype.kind in "OT":
        return _object_keys(column, name, only_batch)
    absent = _missing(column)
    if not isinstance(data, np.ndarray) or data.dtype.kind in "SU":
        if isinstance(data, np.ndarray):
            data = data.astype(data.dtype.newbyteorder("="), copy=False)
        return data, _either(absent, _core.find_words(data, list(MISSING_WORDS)))
    if keep_codes:
        codes, names = categories(values)
        if (unnamed := group_keys(names, name, only_batch=True)[1]) is not None:
            absent = _either(absent, np.isin(data, codes[unnamed]))
    if absent is not None and data.dtype.kind not in "biu":
        data = np.where(absent, np.zeros((), data.dtype), data)
    return _number_keys(to_core_type(data, name), name), absent


def _either(
    one: NDArray[np.bool_] | None, other: NDArray[np.bool_] | None
) -> NDArray[np.bool_] | None:
    return other if one is None else one if other is None else one | other


def _number_keys(array: NDArray[Any], name: str) -> NDArray[Any]:
    if array.dtype.kind != "f":
        return array
    floats = array.astype(np.float64, copy=False)
    # pandas turns a column of ids into floats as soon as one is missing.
    if (rounded := np.abs(floats) >= 2.0 ** (np.finfo(array.dtype).nmant + 1)).any():
        row = int(rounded.argmax())
        problem = (
            f"the key {floats[row]} is too large for {array.dtype}, which may have merged it with "
            'others. Read the ids as text, or as integers with nulls, such as pandas\' "Int64".'
        )
        raise RowError(name, row, problem)
    # A whole float is the key of its integer. Any other takes its bits, which lie past those.
    return np.where(floats == np.trunc(floats), floats.astype(np.int64), floats.view(np.int64))


def _object_keys(
    column: Column, name: str, only_batch: bool
) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    found = distinct_values(column, MOST_CODES, name)
    if found is None:
        raise ValueError(f"{name} has more than {MOST_CODES:,} keys. Pass them as integers.")
    codes, labels = found
    unnamed = [
        code
        for code, label in enumerate(labels)
        if label is None or (isinstance(label, str) and label.strip().lower() in MISSING_WORDS)
    ]
    absent = np.isin(codes, unnamed) if unnamed else None
    if only_batch:
        return codes, absent
    if all(label is None or isinstance(label, (int, float)) for label in labels):
        try:
            numbers = np.array([label or 0 for label in labels], dtype=object)
            return _number_keys(to_core_type(numbers, name), name)[codes], absent
        except RowError:
            pass  # integers past 64 bits, which the text below holds
    spelt = np.array([_spell(label) for label in labels], dtype=np.bytes_)
    return spelt[codes], absent


def _spell(key: Any) -> bytes:
    """Text as UTF-8. The rest goes behind a byte that UTF-8 never uses, so 7 is not "7"."""
    if isinstance(key, str) and not key.endswith("\0"):  # NumPy drops a trailing NUL
        return key.encode("utf-8", "surrogatepass")
    return b"\xff" + repr(key).encode("utf-8", "surrogatepass")


def check_aligned(**columns: Any) -> int:
    """The length of columns that pair by position. Those that are None are left out."""
    lengths, indexes = {}, []
    for name, values in columns.items():
        if is_instance(values, "pandas", "Series", "DataFrame"):
            indexes.append((name, values.index))
            lengths[name] = len(values)
        elif values is not None:
            lengths[name] = _length(values, name)
    if len(set(lengths.values())) > 1:
        counts = ", ".join(f"{name} has {length:,}" for name, length in lengths.items())
        raise ValueError(f"The columns must have the same number of rows, but {counts}.")
    for name, index in indexes[1:]:
        first_name, first = indexes[0]
        if index.equals(first) or index.nlevels != first.nlevels:
            continue
        if index.isin(first).all() and first.isin(index).all():
            warn(
                f"{first_name} and {name} have the same index in another order. Rows are paired "
                f"by position; to pair them by index, pass {name}.loc[{first_name}.index]."
            )
    return max(lengths.values(), default=0)


def _length(values: Any, name: str) -> int:
    if is_instance(values, "pyspark.sql", "Column"):
        raise ValueError(
            f"{name} is a Spark column. Call evaluate with its name, and the frame as data."
        )
    if shape := getattr(values, "shape", None):
        # Dask may not know how many rows there are until it has computed them.
        return int(shape[0]) if isinstance(shape[0], (int, np.integer)) else len(np.asarray(values))
    if isinstance(values, (str, bytes)):
        raise ValueError(f"{name} must be a column of values, not a single text.")
    try:
        return len(values)
    except TypeError:
        return len(as_column(values, name).data)
