"""Pieces of CSV, TSV or Hive text to chunks, with the parser's faults put into words."""

from collections.abc import Iterator
from functools import partial
from itertools import chain

from rocsweep import _core
from rocsweep._base.errors import InputError, Option
from rocsweep._sources import _values
from rocsweep._sources._dialect import Layout, find_layout, first_rows
from rocsweep._sources._plan import ReadPlan
from rocsweep._sources._polars import pl, repeated
from rocsweep._sources._streams import LINE_LIMIT, Piece
from rocsweep._sources._totals import TOTALS, refuse_totals
from rocsweep._sources.faults import ENCODING_ADVICE, placed
from rocsweep._sources.request import Chunk

STANDARD, BACKSLASH, NONE = (Option("quote", style) for style in ("standard", "backslash", "none"))
QUOTE_ADVICE = (
    t" If quotes are ordinary characters in this file, use {NONE}; if a quote inside quotes "
    t"has a backslash before it, use {BACKSLASH}."
)
PROBLEMS = {
    "encoding": t"holds bytes that are not text. {ENCODING_ADVICE}",
    "quote": t"cannot be split into fields: a quote opens one, and does not close at its end. "
    t"The file may be cut short.{QUOTE_ADVICE}",
    "ambiguous": t"is ambiguous: a quote opens there and closes on a later line, but the lines "
    t"look like rows. If they are, use {NONE}; if they are one value, use {STANDARD}.",
}


def split(head: Piece, rest: Iterator[Piece], plan: ReadPlan) -> Iterator[tuple[Layout, Piece]]:
    """The rows of a part, as pieces of whole records whose quotes are marked."""
    layout, body = find_layout(head, plan)
    blank = b" \t\r\n\xff" + bytes([layout.syntax.separator])
    filled = body
    for piece in _records(chain([body], rest), layout):
        filled = piece if piece.data.lstrip(blank) else filled
        yield layout, piece
    start = filled.data.rstrip(blank).rfind(b"\n") + 1
    for last in _core.first_rows(filled.data[start:], layout.syntax, filled.line_at(start), 1):
        if "trials" in plan.roles or any(map(TOTALS.fullmatch, last[1])):
            above = first_rows(body, layout.syntax, len(body.data))
            positions = dict(zip(layout.names, layout.positions, strict=True))
            refuse_totals(last, above, positions, plan, head.part.name)


def _records(pieces: Iterator[Piece], layout: Layout) -> Iterator[Piece]:
    """A record that is inside quotes at the end of a piece waits for the next quote."""
    waiting: list[Piece] = []
    for piece in pieces:
        waiting.append(piece)
        must_end = piece.is_last or sum(len(one.data) for one in waiting) > LINE_LIMIT
        if len(waiting) > 1 and not must_end and b'"' not in piece.data:
            continue
        data = b"".join(one.data for one in waiting)
        joined = waiting[0]._replace(
            data=data, stored_bytes=sum(one.stored_bytes for one in waiting)
        )
        try:
            marked = _core.mark_quotes(data, layout.syntax, must_end)
        except _core.BadText as error:
            raise _refusal(error, [joined], layout) from None
        marked = data if marked is None else marked
        yield joined._replace(data=marked)
        waiting = []
        if rest := data[len(marked) :]:
            waiting = [
                joined._replace(first_line=joined.line_at(len(marked)), data=rest, stored_bytes=0)
            ]


def chunk(layout: Layout, pieces: list[Piece], plan: ReadPlan) -> Chunk:
    as_text = [name in plan.text_names for name in layout.names]
    words = list(_values.WORDS.items())
    read = partial(_core.read_delimited, [piece.data for piece in pieces], layout, as_text, words)

    def place(row: int) -> str:
        try:
            read(row)
        except _core.BadText as stop:
            return _place(stop, pieces)
        raise IndexError(row)

    found = None
    while found is None:
        try:
            found = read(None)
        except _core.BadText as stop:
            if stop.args[0] != "text":
                raise _refusal(stop, pieces, layout) from None
            as_text[stop.args[3]] = True
    columns = {}
    with placed(place):
        for name, (array, doubtful) in zip(layout.names, found, strict=True):
            columns[name] = column = pl.Series(array).alias(name)
            if doubtful is not None:
                plan.style.record("thousands", f"{column[doubtful]:.3f}", name, doubtful)
            elif column.dtype == pl.String and name not in plan.text_names:
                plan.style.observe(column)
    columns |= repeated(layout.constants, len(column))
    return plan.filtered_chunk(columns, place, _values.NumberStyle(layout.decimal_marks))


def _place(stop: _core.BadText, pieces: list[Piece]) -> str:
    _, piece, line, *_ = stop.args
    return f"{pieces[piece].part.name}, line {pieces[piece].first_line + line}"


def _refusal(stop: _core.BadText, pieces: list[Piece], layout: Layout) -> ValueError:
    kind, _, _, fields, is_quoted = stop.args
    if kind in PROBLEMS:
        return InputError(t"{_place(stop, pieces)} {PROBLEMS[kind]}")
    expected = layout.width if fields != layout.width else layout.named_width
    advice = "It may be cut short, or be a note: complete it, or remove it."
    if fields > expected:
        advice = f"A value that holds {chr(layout.syntax.separator)!r} must be in double quotes."
    return InputError(
        t"{_place(stop, pieces)} has {fields} field{'s' * (fields != 1)} instead of {expected}. "
        t"{advice}{QUOTE_ADVICE if is_quoted else ''}"
    )
