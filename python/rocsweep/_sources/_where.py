"""A request's predicate. Its SQL parser is slow to import, so that waits until there is one."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rocsweep._sources._polars import pl
from rocsweep._sources._values import NumberStyle
from rocsweep._sources.request import Request

if TYPE_CHECKING:
    from rocsweep._sources._predicate import Predicate

Types = dict[str, pl.DataType]
ROW = "\0row"  # no column of the user's can have this name


def predicate_of(request: Request, style: NumberStyle) -> Predicate | None:
    if request.where is None:
        return None
    from rocsweep._sources._predicate import Predicate

    return Predicate(request.where, request.by, style)
