"""The query over a source with stored types: a column for each role, of the rows that pass."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rocsweep._sources._keys import as_key
from rocsweep._sources._plan import Plan
from rocsweep._sources._polars import pl
from rocsweep._sources._where import Types
from rocsweep._sources.request import KEY_ROLES

if TYPE_CHECKING:
    from rocsweep._sources._typed import Shape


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
            column = as_key(column, name, types[name], key_types[role])
        elif isinstance(types[name], (pl.Categorical, pl.Enum)):
            column = column.cast(pl.String)
        selected["\0" + role] = column
    if plan.predicate is not None:
        source = plan.predicate.apply(source, shape.columns, dict(shape.constants))
    return source.with_columns(**selected).select(
        *also, **{role: "\0" + role for role in plan.roles}
    )
