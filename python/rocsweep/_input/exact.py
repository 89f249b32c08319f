"""Conversions to the number types that the core reads. None of them merges two values."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rocsweep import _core
from rocsweep._base.errors import MISSING, RowError, listed

DECIMALS_MERGE = (
    "{name} holds decimals that differ by less than float64 can tell apart. "
    "Scale them to integers, or round them first."
)
_INEXACT = "float64 cannot hold {} exactly. Use one 64-bit type for the column, or round it first."
FLOATS_EXACT_BELOW = 2**53
_INTEGERS = (int, np.integer, np.bool_)
_FLOATS = (float, np.float32, np.float16)


def is_null(value: Any) -> bool:
    """Whether it is None, pandas' NA, NumPy's masked constant, or unequal to itself like NaN."""
    if value is None:
        return True
    same = value == value
    return same is not True and same is not np.True_ and (same is value or not np.all(same))


def from_sequence(values: Sequence[Any], name: str) -> NDArray[Any]:
    """The values as an array, of objects wherever NumPy's common type would change one."""
    if values and isinstance(values[0], str):  # This spares NumPy a pass that pads every text.
        return np.array(values, dtype=object)
    if isinstance(values, list) and values and (plain := _core.from_list(values)) is not None:
        return plain
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError(f"{name} has rows of different lengths. Make them equal.") from None
    kind = array.dtype.kind
    if kind in "SU" or (array.dtype == np.float64 and (np.abs(array) >= FLOATS_EXACT_BELOW).any()):
        return np.array(values, dtype=object)
    return array


def to_core_type(array: NDArray[Any], name: str) -> NDArray[Any]:
    """The same 1-D array where the core reads its type, and otherwise an exact copy."""
    dtype = array.dtype
    if dtype.type.__module__ == "ml_dtypes":
        return array.astype(np.float32, casting="safe")
    if dtype.kind in "biuf" and dtype.char != "g":
        return array if dtype.isnative else array.astype(dtype.newbyteorder("="))
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            narrow = array.astype(np.float64)
        if (lost := (narrow != array) & ~np.isnan(array)).any():
            row = int(lost.argmax())
            raise RowError(name, row, _INEXACT.format(str(array[row])))
        return narrow
    if dtype.kind in "mM":
        if (absent := np.isnat(array)).any():
            raise RowError(name, int(absent.argmax()), MISSING)
        return array.astype(np.int64)
    if dtype.kind == "O":
        return _from_objects(array, name)
    found = "text" if dtype.kind in "SUT" else f"values of type {dtype}"
    raise ValueError(f"{name} holds {found}, where real numbers are needed. Convert it first.")


def _from_objects(array: NDArray[Any], name: str) -> NDArray[Any]:
    items = array.tolist()
    types = set(map(type, items))
    if all(issubclass(kind, _FLOATS) for kind in types):
        return array.astype(np.float64)
    if not all(issubclass(kind, _INTEGERS) for kind in types):
        items = [_number(item, name, row) for row, item in enumerate(items)]
        types = set(map(type, items))
    if all(issubclass(kind, _INTEGERS) for kind in types):
        items = list(map(int, items))
        low, high = min(items), max(items)
        if low >= -(2**63) and high < 2**63:
            return np.array(items, dtype=np.int64)
        if low >= 0 and high < 2**64:
            return np.array(items, dtype=np.uint64)
    for row, item in enumerate(items):
        if type(item) is int and (abs(item) > sys.float_info.max or float(item) != item):
            raise RowError(name, row, _INEXACT.format("this integer"))
    floats = np.array(items, dtype=np.float64)
    # Few decimals or fractions have an exact float. Their order is what must survive.
    if types - {int, float} and len(set(floats.tolist())) != len(set(items)):
        raise ValueError(DECIMALS_MERGE.format(name=name))
    return floats


def _number(item: Any, name: str, row: int) -> Any:
    """An int or a float, or a Decimal or Fraction that is not whole."""
    if isinstance(item, _INTEGERS):
        return int(item)
    if is_null(item):
        raise RowError(name, row, MISSING)
    if isinstance(item, _FLOATS) or type(item).__module__ == "ml_dtypes":
        return float(item)
    if not hasattr(item, "as_integer_ratio"):
        raise RowError(name, row, f"{listed([item])} is not a number. Convert the column first.")
    if abs(item) == float("inf"):
        return float(item)
    return int(item) if item == int(item) else item
