"""A column as codes for its distinct values, or as the keys of groups."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from rocsweep import _core
from rocsweep._base.errors import RowError
from rocsweep._input.columns import as_column, missing_rows
from rocsweep._input.containers import Column, categories, is_categorical
from rocsweep._input.exact import is_null, to_core_type
from rocsweep._input.missing import MISSING_WORDS, is_word

if TYPE_CHECKING:
    from rocsweep._core import _Keys

MOST_CODES = 2**32 - 2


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
            return merge_equal(codes, labels)
    if not isinstance(data, np.ndarray):
        return None if found is None else (codes, labels)
    # Each NaN among objects is a key of its own, so the missing rows are set aside.
    if (found is not None or data.dtype.kind == "O") and (
        nulls := missing_rows(column)
    ) is not None:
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


def merge_equal(
    codes: NDArray[np.uint32], labels: list[Any]
) -> tuple[NDArray[np.uint32], list[Any]]:
    """Codes with one for each value. An Arrow dictionary may list a value twice."""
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
    absent = missing_rows(column)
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
        code for code, label in enumerate(labels) if label is None or is_word(label, MISSING_WORDS)
    ]
    absent = np.isin(codes, unnamed) if unnamed else None
    if only_batch:
        return codes, absent
    if all(label is None or isinstance(label, (int, float)) for label in labels):
        try:
            numbers = np.array([label or 0 for label in labels], dtype=object)
            return _number_keys(to_core_type(numbers, name), name)[codes], absent
        except RowError:
            pass  # These integers pass 64 bits, so they are spelt as text below.
    spelt = np.array([_spell(label) for label in labels], dtype=np.bytes_)
    return spelt[codes], absent


def _spell(key: Any) -> bytes:
    """Text as UTF-8. Other keys start with a byte that UTF-8 never uses, so 7 is not "7"."""
    if isinstance(key, str) and not key.endswith("\0"):  # NumPy drops a trailing NUL.
        return key.encode("utf-8", "surrogatepass")
    return b"\xff" + repr(key).encode("utf-8", "surrogatepass")
