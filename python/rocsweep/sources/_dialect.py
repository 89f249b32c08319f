"""How a delimited file is written, settled once from its first piece."""

from statistics import mode
from typing import NamedTuple

from rocsweep import _core
from rocsweep.sources import _values
from rocsweep.sources._header import FIRST_ROWS, Header, Row, find_header
from rocsweep.sources._plan import Constants, Plan
from rocsweep.sources._streams import Piece

# The least likely to occur inside a field come first.
SEPARATORS = "\x01\t;|, "
ESCAPES = {"standard": ord('"'), "backslash": ord("\\"), "none": None}


class Syntax(NamedTuple):
    separator: int
    escape: int | None
    """What stands before a quote inside quotes. With none, no field is quoted."""
    is_loose: bool = False
    """A quote that encloses no field is text, and not a fault."""
    row_shape: tuple[int, int] | None = None
    """A row's width and its score's position, by which lines inside quotes are suspect."""


class Layout(NamedTuple):
    syntax: Syntax
    width: int
    named_width: int
    """The fields past these must be empty."""
    names: list[str]
    positions: list[int]
    titles: list[str]
    """Those of the needed columns, by which a repeat of the header is known."""
    constants: Constants
    decimal_marks: _values.Marks


def settle(head: Piece, plan: Plan) -> tuple[Layout, list[Row], Piece]:
    """The layout, the first rows, and what is left of `head` below the header."""
    request = plan.request
    text = head.data.decode(errors="replace").encode()
    separators = request.separator or [s for s in SEPARATORS if s.encode() in text] or ","
    syntaxes = {separator: _syntax(head, separator, request.quote) for separator in separators}
    splits = {key: _rows(text, syntax, head.first_line) for key, syntax in syntaxes.items()}
    header = find_header(splits, plan, head.part)
    titles = header.titles
    rows = [row for row in splits[header.separator] if row[0] > header.line and row[1] != titles]

    shift, width = _fit(header, [cells for _, cells in rows], text, plan, head.part.name)
    rows = [row for row in rows if len(row[1]) == width]
    positions = {name: at + shift for name, at in header.positions.items()}
    numbers = {name: at for name, at in positions.items() if name not in plan.text_names}
    own_titles = [titles[at] for at in header.positions.values()]
    row_shape = None if request.quote else (width, positions.get(plan.roles["score0"], 0))
    layout = Layout(
        syntaxes[header.separator]._replace(row_shape=row_shape),
        width,
        len(titles) + shift,
        list(positions),
        list(positions.values()),
        # Under titles such as 0 and 1, a row could pass for the header.
        [] if any(map(_values.NUMBER.fullmatch, own_titles)) else own_titles,
        header.constants,
        _values.decimal_marks({n: [cells[at] for _, cells in rows] for n, at in numbers.items()}),
    )
    skipped = header.line and header.line - head.first_line + 1 + "".join(titles).count("\n")
    body = b"".join(head.data.split(b"\n", skipped)[skipped:])
    return layout, rows, head._replace(first_line=head.first_line + skipped, data=body)


def _rows(text: bytes, syntax: Syntax, first_line: int) -> list[Row]:
    """A title may hold any quote, so none is a fault here."""
    marked = _core.mark_quotes(text, syntax._replace(is_loose=True), True) or text
    return _core.first_rows(marked, syntax, first_line, FIRST_ROWS)


def _syntax(head: Piece, separator: str, quote: str | None) -> Syntax:
    if quote is not None or separator == "\x01":  # Hive never quotes
        return Syntax(ord(separator), ESCAPES[quote or "none"])
    standard, backslash = (_syntax(head, separator, name) for name in ("standard", "backslash"))
    is_escaped = b'\\"' in head.data and not _obeys(head, standard) and _obeys(head, backslash)
    # Many programs write tabs with no quoting, and then `"red" shoes` is one field.
    return backslash if is_escaped else standard._replace(is_loose=separator == "\t")


def _obeys(head: Piece, syntax: Syntax) -> bool:
    try:
        _core.mark_quotes(head.data, syntax, head.is_last)
    except _core.BadText:
        return False
    return True


def _fit(
    header: Header, rows: list[list[str]], text: bytes, plan: Plan, source: str
) -> tuple[int, int]:
    """How far to the right of their titles the values stand, and how many fields a row has."""
    titles, count = header.titles, len(header.titles)
    width = mode(map(len, rows)) if rows else count
    rows = [cells for cells in rows if len(cells) == width]
    if header.separator == " ":
        if titles[0] == "#" and width == count - 1:  # as NumPy writes a header
            return -1, width
        lines = text.split(b"\n", FIRST_ROWS)[:-1]
        if text.startswith(b" ") and {line.count(b" ") for line in lines} == {count}:
            return 1, count + 1  # pandas' index has no title
    # R writes no title above its row names. A value that holds a bare comma looks the same.
    names = {cells[0] for cells in rows if not _values.FRACTION.fullmatch(cells[0])}
    may_be_named = header.line and width == count + 1 and len(names) == len(rows)
    if any(any(cells[count:]) for cells in rows) or any(titles[width:]):
        is_named = may_be_named and (header.separator != "," or text.startswith(b'"'))
        return (1, width) if is_named else (0, count)
    if not may_be_named:
        return 0, width
    # Row names before an empty last column look like a separator at each line's end.
    label = header.positions.get(plan.roles["label"], 0)
    classes = [_values.present({cells[label + shift] for cells in rows}) for shift in (0, 1)]
    shifts = [shift for shift in (0, 1) if 0 < len(classes[shift]) <= 2]
    if len(shifts) != 1 or plan.request.trials is not None:
        raise ValueError(
            f"{source}, line {header.line} has one field fewer than the rows. They may start with "
            f"row names, or end in a spare separator. Add {header.separator!r} at the start of "
            "this line in the first case, and at its end in the second."
        )
    return shifts[0], width
