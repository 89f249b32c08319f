"""What `bins` may be: a count, or the edges of another table."""

import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from rocsweep import _core
from rocsweep._input.columns import as_numbers
from rocsweep._results.table import Table

if TYPE_CHECKING:
    from rocsweep._core import _Bin, _Score

Bins = int | Iterable[float] | Table

MAX_BINS = 100_000


def cut(
    core: _core.Sweep, bins: Bins, *, of_probabilities: bool = False
) -> tuple[list[_Bin], tuple[_Score, ...] | None]:
    """The bins that hold rows, and the edges where `bins` gave them."""
    if isinstance(bins, Integral) and not isinstance(bins, bool):
        _check_count(int(bins))
        return core.equal_bins(int(bins)), None
    if isinstance(bins, (Real, str)) or bins is None:
        raise ValueError(f"bins must be a whole number or a list of edges, not {bins!r}.")
    if isinstance(bins, Table) and bins._lower_is_positive == (not core.lower_is_positive):
        raise ValueError("That table's scores run the other way: only one has lower_is_positive.")
    given = as_numbers(bins.edges if isinstance(bins, Table) else bins, "bins")
    _check_count(len(given) + 1)
    # The outer bins are open already, so an infinite edge would only add an empty one.
    finite = {edge for edge in map(as_threshold, given) if not math.isinf(edge)}
    # A table's own edges never reach 0, so edges that do are bounds, as a histogram's are.
    if of_probabilities and min(finite, default=1) <= 0:
        # Edges from `linspace` or `cumsum` carry rounding errors, which must not move a tie.
        finite = {edge for edge in (float(f"{edge:.14g}") for edge in finite) if 0 < edge < 1}
    edges = tuple(sorted(finite, reverse=not core.lower_is_positive))
    return core.bins_at(edges), edges


def _check_count(count: int) -> None:
    if not 1 <= count <= MAX_BINS:
        raise ValueError(f"A table has from 1 to {MAX_BINS:,} bins, not {count:,}.")


def as_threshold(value: Any) -> _Score:
    """A Python number with the same value, so that a 64-bit integer keeps every digit."""
    number = value.item() if hasattr(value, "item") else value
    if not isinstance(number, Real) or number != number:
        raise ValueError(f"A threshold must be a number, not {value!r}.")
    return int(number) if isinstance(number, Integral) else float(number)
