"""The query over a source with stored types: a column for each role, of the rows that pass."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from rocsweep._errors import RowError
from rocsweep.sources._engine import pl
from rocsweep.sources._keys import as_key
from rocsweep.sources._operands import as_type
from rocsweep.sources._plan import Plan
from rocsweep.sources._request import KEY_ROLES
from rocsweep.sources._where import Types

if TYPE_CHECKING:
    from rocsweep.sources._typed import Shape


def query(
    source: pl.LazyFrame, shape: Shape, plan: Plan, key_types: Types, *also: str
) -> pl.LazyFrame:
    """polars pushes the choice of columns, and the predicate, down to the scan."""
    types = shape.types()
    columns = {name: pl.selectors.by_name(stored).as_expr() for name, stored, _ in shape.columns}
    columns |= {name: pl.lit(value, pl.String) for name, value in shape.constants}
    selected = {}
    for role, name in plan.roles.items():
        column = columns[name]
        if role in KEY_ROLES:
            column = as_key(column, types[name], key_types[role])
        elif isinstance(types[name], (pl.Categorical, pl.Enum)):
            column = column.cast(pl.String)
        selected["\0" + role] = column
    if plan.predicate is not None:
        wanted = plan.predicate.types({name: types[name] for name in plan.tested})
        constants = dict(shape.constants)
        for name, dtype in wanted.items():
            if name in constants:
                value = as_type(pl.Series([constants[name]], dtype=pl.String), name, dtype)
                selected[name] = pl.lit(value.item(), dtype)
            elif dtype != types[name]:
                convert = partial(_comparable, name=name, dtype=dtype)
                selected[name] = columns[name].map_batches(convert, dtype, is_elementwise=True)
            else:
                selected[name] = columns[name]
    named = [column.alias(name) for name, column in selected.items()]
    query = source.with_columns(named).select(pl.selectors.by_name(*selected, *also))
    if plan.predicate is not None:
        query = plan.predicate.apply(query)
    return query.select(*also, **{role: "\0" + role for role in plan.roles})


class IncomparableError(ValueError):
    """polars rebuilds an exception from its message alone, which a RowError doesn't allow."""


def _comparable(column: pl.Series, name: str, dtype: pl.DataType) -> pl.Series:
    try:
        return as_type(column, name, dtype)
    except RowError as error:
        raise IncomparableError(f"column {name!r}: {error.problem}") from None
