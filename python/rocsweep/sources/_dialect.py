"""Where a delimited file's columns are: the first line that names them, and its separator."""

import csv
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from rocsweep.sources import _names
from rocsweep.sources._faults import RequestError
from rocsweep.sources._plan import Constants, Plan
from rocsweep.sources._streams import ENCODING_ADVICE, LINE_LIMIT, Lines

# The least likely to occur inside a field come first.
SEPARATORS = "\x01\t;|, "
HIVE_SEPARATOR = "\x01"
MOST_TITLE_LINES = 100
SAMPLE_LINES = 20

# The csv module has only this one setting for the whole process; it is never lowered.
csv.field_size_limit(max(csv.field_size_limit(), LINE_LIMIT))


class Header(NamedTuple):
    separator: str
    width: int
    positions: tuple[tuple[str, int], ...]
    titles: tuple[str, ...] | None

    @property
    def quoted(self) -> bool:
        """Hive writes no quoting, so a quote there is an ordinary character."""
        return self.separator != HIVE_SEPARATOR


def read_header(first: bytes, lines: Lines, plan: Plan) -> tuple[Header, Constants]:
    """Leave `lines` at the first row."""
    part = lines.part
    separators = plan.request.separator or SEPARATORS
    if not plan.request.header:
        return _numbered(first, lines, plan, separators)
    needed = [name for name in plan.names if name not in plan.in_path(part, [name])]
    above: list[bytes] = []
    nearest: tuple[tuple[int, bool], list[str]] = ((-1, False), [])
    line = first
    while line and len(above) <= MOST_TITLE_LINES:
        for separator, fields in _splits(line, separators):
            positions = _names.match(plan.names, fields, part.name)
            if positions and all(name in positions for name in needed):
                header = Header(separator, len(fields), tuple(positions.items()), tuple(fields))
                _refuse_rows_above(above, header, lines, plan)
                return header, plan.constants(part, positions, fields)
            if (closeness := (len(positions), separator != " " and len(fields) > 1)) > nearest[0]:
                nearest = closeness, fields
        above.append(line)
        line = lines.next()
    found = [*nearest[1], *part.partition()]
    lacking = [name for name in needed if name not in _names.match([name], found, part.name)]
    advice = ""
    if any("\0" in field or "\ufffd" in field for field in found):
        advice = " " + ENCODING_ADVICE
    elif len(lacking) == len(needed):
        advice = " For a file with no header, use header=False and number the columns from 1."
    raise _names.absent(lacking, found, part.name, advice)


@lru_cache(maxsize=4)
def _splits(line: bytes, separators: str) -> list[tuple[str, list[str]]]:
    """The line's fields under each separator that it holds, and else as one field."""
    text = line.decode(errors="replace").rstrip("\r\n")
    held = [separator for separator in separators if separator in text] or [separators[0]]
    return [(separator, _fields(text, separator)) for separator in held]


def _fields(text: str, separator: str) -> list[str]:
    if separator != HIVE_SEPARATOR:
        try:
            return next(csv.reader([text], delimiter=separator, skipinitialspace=True))
        except csv.Error:
            pass
    return text.split(separator)


def _refuse_rows_above(above: list[bytes], header: Header, lines: Lines, plan: Plan) -> None:
    """Sorting a file moves its header down, and the rows above must not pass for a title."""
    score = dict(header.positions).get(plan.roles["score0"])
    for number, line in enumerate(above, lines.number - 1 - len(above)):
        fields = _splits(line, header.separator)[0][1]
        if score is not None and len(fields) == header.width and _is_number(fields[score]):
            raise ValueError(
                f"{lines.part.name}, line {number} is a row, but the header is below it, "
                f"on line {lines.number - 1}. Move the header to the top."
            )


def _is_number(text: str) -> bool:
    try:
        float(text.replace(",", "."))
    except ValueError:
        return False
    return True


def _numbered(first: bytes, lines: Lines, plan: Plan, separators: str) -> tuple[Header, Constants]:
    sample = [first]
    while len(sample) < SAMPLE_LINES and (line := lines.next()):
        sample.append(line)
    lines.put_back(sample)
    numbers = [int(name) for name in plan.names if name.isdecimal()]
    if not numbers:
        raise RequestError("With no header, name each column by its number, counted from 1.")
    splits = _splits(first, separators)
    wide = [split for split in splits if len(split[1]) >= max(numbers)]
    even = [s for s in wide if all(width == len(s[1]) for width in _widths(sample, s[0]))]
    separator, fields = (even or wide or splits)[0]
    found = [str(number) for number in range(1, len(fields) + 1)]
    positions = _names.match(plan.names, found, lines.part.name)
    header = Header(separator, len(fields), tuple(positions.items()), None)
    return header, plan.constants(lines.part, positions, found)


def _widths(sample: list[bytes], separator: str) -> Iterator[int]:
    return (len(_splits(line, separator)[0][1]) for line in sample if line.strip())
