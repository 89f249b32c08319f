"""Group and slice keys, which match by value across parts and formats."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from rocsweep.sources._engine import pl
from rocsweep.sources._request import KEY_ROLES
from rocsweep.sources._where import Types

if TYPE_CHECKING:
    from rocsweep.sources._plan import Plan


def common_key_types(parts: Iterable[Mapping[str, pl.DataType]], plan: Plan) -> Types:
    """One type for each kind of key, in which equal keys of all parts are equal and no others."""
    roles = {role: plan.roles[role] for role in KEY_ROLES if role in plan.roles}
    seen = [dict(types) for types in parts]
    return {role: _common({types[name] for types in seen}) for role, name in roles.items()}


def _common(types: set[pl.DataType]) -> pl.DataType:
    types = {dtype for dtype in types if not isinstance(dtype, pl.Null)}
    if any(dtype.is_decimal() or dtype in (pl.Int128, pl.UInt128) for dtype in types):
        return pl.String()
    if len(types) == 1:
        return types.pop()
    if types and all(dtype.is_unsigned_integer() for dtype in types):
        return pl.UInt64()
    # The core compares bit patterns, by which 2^64 - 1 would be -1.
    if types and all(dtype.is_integer() and dtype != pl.UInt64 for dtype in types):
        return pl.Int64()
    return pl.String()


def as_key(column: pl.Expr, stored: pl.DataType, common: pl.DataType) -> pl.Expr:
    if stored == common or not stored.is_float():
        return column.cast(common)
    # pandas stores a part's integer ids as floats if one of them is missing.
    whole = pl.when(column == column.floor()).then(column.cast(pl.Int128, strict=False))
    return pl.coalesce(whole.cast(common), column.fill_nan(None).cast(common))
