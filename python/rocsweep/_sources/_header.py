"""Where the columns are among the first rows of a text file or a sheet."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rocsweep._base.errors import Message, Option, RequestError
from rocsweep._sources import _values
from rocsweep._sources._plan import Constants, ReadPlan
from rocsweep._sources.faults import ENCODING_ADVICE
from rocsweep._sources.names import match_columns, no_such_columns
from rocsweep._sources.parts import Part

MOST_TITLE_LINES = 100
FIRST_ROWS = MOST_TITLE_LINES + 20

Row = tuple[int, list[str]]
"""A row is the number of a line that is not blank, and its cells without their padding."""


class Header(NamedTuple):
    separator: str
    line: int
    """The header is on this line, counted from 1. A file with no header has 0 here."""
    titles: list[str]
    positions: dict[str, int]
    constants: Constants


def find_header(splits: Mapping[str, Sequence[Row]], plan: ReadPlan, part: Part) -> Header:
    """`splits` has the first rows under each possible separator. A sheet has one, named ""."""
    if not plan.request.header:
        return _numbered(splits, plan, part)
    needed = [name for name in plan.names if name not in plan.in_path(part, [name])]
    nearest: tuple[tuple[int, bool], list[str]] = ((-1, False), [])
    rows = [(separator, *row) for separator in splits for row in splits[separator]]
    # Spaces come last, since they would make a header of any title that mentions the columns.
    for separator, line, cells in sorted(rows, key=lambda row: (row[0] == " ", row[1])):
        positions = match_columns(plan.names, cells, part.name)
        if positions and all(name in positions for name in needed):
            constants = plan.constants(part, positions, cells)
            header = Header(separator, line, cells, positions, constants)
            _refuse_rows_above(splits[separator], header, plan, part)
            return header
        if (closeness := (len(positions), separator != " " and len(cells) > 1)) > nearest[0]:
            nearest = closeness, cells
    found = [*nearest[1], *part.partition()]
    lacking = [name for name in needed if name not in match_columns([name], found, part.name)]
    advice: Message = ""
    if any("\0" in cell or "\ufffd" in cell for cell in found):
        advice = t" {ENCODING_ADVICE}"
    elif len(lacking) == len(needed):
        option = Option("header", False)
        advice = t" For a file with no header, use {option} and number the columns from 1."
    raise no_such_columns(lacking, found, part.name, advice)


def _refuse_rows_above(rows: Sequence[Row], header: Header, plan: ReadPlan, part: Part) -> None:
    """Sorting a file moves its header down, and the rows above must not pass for a title."""
    score = header.positions.get(plan.roles["score0"])
    for line, cells in rows:
        if line == header.line or score is None:
            return
        if len(cells) == len(header.titles) and _values.NUMBER.fullmatch(cells[score]):
            raise ValueError(
                f"{part.name}, line {line} is a row, but the header is below it, "
                f"on line {header.line}. Move the header to the top."
            )


def _numbered(splits: Mapping[str, Sequence[Row]], plan: ReadPlan, part: Part) -> Header:
    numbers = [int(name) for name in plan.names if name.isdecimal()]
    if not numbers:
        raise RequestError("With no header, name each column by its number, counted from 1.")
    widths = {key: [len(cells) for _, cells in rows] or [0] for key, rows in splits.items()}
    wide = [separator for separator in splits if widths[separator][0] >= max(numbers)]
    even = [separator for separator in wide if len(set(widths[separator])) == 1]
    separator = (even or wide or sorted(splits, key=widths.__getitem__, reverse=True))[0]
    titles = [str(at + 1) for at in range(widths[separator][0])]
    positions = match_columns(plan.names, titles, part.name)
    return Header(separator, 0, titles, positions, plan.constants(part, positions, titles))
