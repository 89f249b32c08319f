"""Tables of finished text, rendered for a terminal or as HTML."""

import unicodedata
from collections.abc import Iterable, Sequence
from html import escape
from typing import NamedTuple


class Grid(NamedTuple):
    """A titled table of finished text. Cells may hold users' text, which rendering keeps inert."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    left: int = 1
    """This many leading columns hold words, and so align left."""

    def text(self) -> str:
        columns = []
        for at, column in enumerate(zip(*filter(None, (self.header, *self.rows)), strict=True)):
            pad = str.ljust if at < self.left else str.rjust
            cells = list(map(printable, column))
            widths = list(map(display_width, cells))
            most = max(widths)
            columns.append([pad(c, len(c) + most - w) for c, w in zip(cells, widths, strict=True)])
        lines = ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]
        return "\n".join([printable(self.title), *lines] if self.title else lines)

    def html(self) -> str:
        title = escape(printable(self.title))
        caption = f'<caption style="text-align:left"><b>{title}</b></caption>' if title else ""
        head = f"<thead>{self._html_row('th', self.header)}</thead>" if self.header else ""
        body = "".join(self._html_row("td", row) for row in self.rows)
        return f'<table style="white-space:nowrap">{caption}{head}<tbody>{body}</tbody></table>'

    def _html_row(self, tag: str, row: Sequence[str]) -> str:
        cells = (
            f'<{tag} style="text-align:{"left" if column < self.left else "right"}">'
            f"{escape(printable(cell))}</{tag}>"
            for column, cell in enumerate(row)
        )
        return f"<tr>{''.join(cells)}</tr>"


def as_text(grids: Iterable[Grid], notes: Iterable[str]) -> str:
    return "\n\n".join([*(grid.text() for grid in grids), *map(printable, notes)])


def as_html(grids: Iterable[Grid], notes: Iterable[str]) -> str:
    tables = "".join(grid.html() for grid in grids)
    paragraphs = "".join(f"<p>{escape(printable(note))}</p>" for note in notes)
    # The classes stop notebooks from typesetting a key such as `$x$` as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{tables}{paragraphs}</div>'


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def display_width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(char) else 2 if unicodedata.east_asian_width(char) in "WF" else 1
        for char in text
    )
