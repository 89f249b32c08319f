"""How a delimited file is written, settled once from its first piece."""

from contextlib import suppress
from statistics import mode
from typing import NamedTuple

from rocsweep import _core
from rocsweep._base.errors import RequestError
from rocsweep._input.missing import MISSING_WORDS
from rocsweep._sources import _values
from rocsweep._sources._header import FIRST_ROWS, Header, Row, find_header
from rocsweep._sources._plan import Constants, ReadPlan
from rocsweep._sources._streams import Piece

# The separators that are least likely to occur inside a field come first.
SEPARATORS = "\x01\t;|, "
SAMPLE_ROWS = 20
ESCAPES = {"standard": ord('"'), "backslash": ord("\\"), "none": None}


class Syntax(NamedTuple):
    separator: int
    escape: int | None
    """This byte stands before a quote inside quotes. If it is None, no field is quoted."""
    is_loose: bool = False
    """If this is set, a quote that encloses no field is text, and not a fault."""
    row_shape: tuple[int, int] | None = None
    """A row has this width and its score at this position. Quoted lines that match are suspect."""


class Layout(NamedTuple):
    syntax: Syntax
    width: int
    named_width: int
    """The fields past these must be empty."""
    names: list[str]
    positions: list[int]
    titles: list[str]
    """The needed columns have these titles, by which a repeat of the header is recognized."""
    constants: Constants
    decimal_marks: _values.Marks


def find_layout(head: Piece, plan: ReadPlan) -> tuple[Layout, Piece]:
    """The layout, and what is left of `head` below the header."""
    request = plan.request
    separators = request.separator or [s for s in SEPARATORS if ord(s) in head.data] or ","
    syntaxes = {separator: _syntax(head, separator, request.quote) for separator in separators}
    header = _header(head._replace(is_last=True), syntaxes, plan)
    syntax, titles = syntaxes[header.separator], header.titles
    skipped = header.line and header.line - head.first_line + 1 + "".join(titles).count("\n")
    data = b"".join(head.data.split(b"\n", skipped)[skipped:])
    body = head._replace(first_line=head.first_line + skipped, data=data)

    rows = [cells for _, cells in first_rows(body, syntax, SAMPLE_ROWS) if cells != titles]
    shift, width = _fit(header, rows, head, plan)
    rows = [cells for cells in rows if len(cells) == width]
    positions = {name: at + shift for name, at in header.positions.items()}
    numbers = {name: at for name, at in positions.items() if name not in plan.text_names}
    own_titles = [titles[at] for at in header.positions.values()]
    row_shape = None if request.quote else (width, positions.get(plan.roles["score0"], 0))
    layout = Layout(
        syntax._replace(row_shape=row_shape),
        width,
        len(titles) + shift,
        list(positions),
        list(positions.values()),
        # Under titles such as 0 and 1, a row could pass for the header.
        [] if any(map(_values.NUMBER.fullmatch, own_titles)) else own_titles,
        header.constants,
        _values.decimal_marks({name: [row[at] for row in rows] for name, at in numbers.items()}),
    )
    return layout, body


def first_rows(piece: Piece, syntax: Syntax, most: int) -> list[Row]:
    """A title may hold any byte and any quote, so nothing is a fault here."""
    text = piece.data if piece.data.isascii() else piece.data.decode(errors="replace").encode()
    marked = _core.mark_quotes(text, Syntax(*syntax[:2], is_loose=True), piece.is_last)
    return _core.first_rows(text if marked is None else marked, syntax, piece.first_line, most)


def _header(head: Piece, syntaxes: dict[str, Syntax], plan: ReadPlan) -> Header:
    # The header is usually the first line, and trying that first saves time on small parts.
    if plan.request.header:
        with suppress(RequestError):
            top = {key: first_rows(head, one, 1) for key, one in syntaxes.items() if key != " "}
            return find_header(top, plan, head.part)
    splits = {key: first_rows(head, syntax, FIRST_ROWS) for key, syntax in syntaxes.items()}
    return find_header(splits, plan, head.part)


def _syntax(head: Piece, separator: str, quote: str | None) -> Syntax:
    if quote is not None or separator == "\x01":  # Hive never quotes.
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


def _fit(header: Header, rows: list[list[str]], head: Piece, plan: ReadPlan) -> tuple[int, int]:
    """How far to the right of their titles the values stand, and how many fields a row has."""
    titles, count, text = header.titles, len(header.titles), head.data
    width = mode(map(len, rows)) if rows else count
    rows = [cells for cells in rows if len(cells) == width]
    if header.separator == " ":
        if titles[0] == "#" and width == count - 1:  # NumPy writes "# " before its header.
            return -1, width
        lines = text.split(b"\n", SAMPLE_ROWS)[:-1]
        if text.startswith(b" ") and {line.count(b" ") for line in lines} == {count}:
            return 1, count + 1  # pandas writes no title above its index.
    if width == count:
        return 0, count
    # R writes no title above its row names, which differ from each other.
    names = {cells[0] for cells in rows if not _values.FRACTION.fullmatch(cells[0])}
    is_padded = not any(titles[width:]) and not any(any(cells[count:]) for cells in rows)
    if width != count + 1 or len(names) < len(rows):
        return 0, width if is_padded else count
    if not is_padded and text.startswith(b'"'):
        return 1, width
    # A value with an unquoted comma is likelier than row names.
    if not is_padded and header.separator == ",":
        return 0, count
    # The field with no title may be the first or the last. Labels have two classes, which tells.
    label = header.positions.get(plan.roles["label"], 0)
    classes = [{cells[label + shift].lower() for cells in rows} - MISSING_WORDS for shift in (0, 1)]
    shifts = [shift for shift in (0, 1) if 0 < len(classes[shift]) <= 2]
    if plan.request.trials is None and (shifts == [1] or (shifts == [0] and is_padded)):
        return shifts[0], width
    raise ValueError(
        f"{head.part.name}, line {header.line} has one field fewer than the rows, which may start "
        "with row names or end in a field with no title. Add the title that it lacks."
    )
