"""A last row of totals, which could pass for an observation."""

import math
import re
from collections.abc import Mapping, Sequence

from rocsweep._sources._header import Row
from rocsweep._sources._plan import ReadPlan
from rocsweep._sources.request import KEY_ROLES

TOTALS = re.compile(r"((grand|sub)[ -]?)?totals?\b.*|sum:?|all|合计|总计", re.IGNORECASE)


def refuse_totals(
    last: Row, first_rows: Sequence[Row], positions: Mapping[str, int], plan: ReadPlan, source: str
) -> None:
    """Total is also a brand, so the word counts only beside an empty cell or a column's sum."""
    line, cells = last
    above = [row for number, row in first_rows if number < line and len(row) == len(cells)]
    columns = list(zip(*above, strict=True)) or [("",)] * len(cells)
    refusal = ValueError(
        f"{source}, line {line} is a row of totals, not an observation. Remove it."
    )
    # Whatever the row is called, two exact sums are no coincidence.
    counted = [positions.get(plan.roles.get(role, "")) for role in ("label", "trials")]
    if len(above) > 2 and all(
        at is not None and _amount(cells[at]) == sum(map(_amount, columns[at])) > 1
        for at in counted
    ):
        raise refusal
    if (word := next(filter(TOTALS.fullmatch, cells), None)) is None:
        return
    signs = [not cell and all(column) for cell, column in zip(cells, columns, strict=True)]
    for role, name in plan.roles.items():
        if role not in KEY_ROLES and (at := positions.get(name, len(cells))) < len(cells):
            value, total = _amount(cells[at]), sum(map(_amount, columns[at]))
            if role.startswith("score"):
                signs.append(value != 0 and len(above) > 2 and math.isclose(value, total))
            else:
                signs.append(value >= total > 1)
    if any(signs) and word not in columns[cells.index(word)]:
        raise refusal


def _amount(cell: str) -> float:
    try:
        return float(re.sub(r",(?=\d{3}\b)", "", cell).replace(",", "."))
    except ValueError:
        return 0.0
