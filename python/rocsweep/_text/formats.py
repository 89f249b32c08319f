"""Figures as text: for a terminal, a notebook and JSON."""

import math
import unicodedata
from collections.abc import Hashable, Iterable, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from html import escape
from typing import NamedTuple

import numpy as np

UNDEFINED = "-"


class Grid(NamedTuple):
    """A titled table of finished text. Cells may hold users' text, which rendering keeps inert."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    left: int = 1
    """How many leading columns hold words, and so align left."""

    def text(self) -> str:
        lines = [[printable(cell) for cell in row] for row in (self.header, *self.rows) if row]
        widths = [max(map(display_width, column)) for column in zip(*lines, strict=True)]
        aligned = [printable(self.title)] if self.title else []
        for line in lines:
            cells = []
            for column, (cell, width) in enumerate(zip(line, widths, strict=True)):
                padding = " " * (width - display_width(cell))
                cells.append(cell + padding if column < self.left else padding + cell)
            aligned.append("  ".join(cells).rstrip())
        return "\n".join(aligned)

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


def finite(value: float | None) -> float | None:
    """JSON has neither NaN nor infinity."""
    return value if value is not None and math.isfinite(value) else None


def fixed(value: float | None, digits: int = 4, sign: str = "") -> str:
    """A rate or an area. One too small for the digits keeps its leading figures."""
    if value is None or math.isnan(value):
        return UNDEFINED
    if 0 < abs(value) < 10 ** (1 - digits):
        return f"{value:{sign}.2g}"
    return f"{value:{sign}.{digits}f}"


def percent(value: float | None, sign: str = "") -> str:
    return UNDEFINED if value is None else fixed(100 * value, 2, sign) + "%"


def amount(value: float | None) -> str:
    """A count, or a total of weights."""
    if value is None:
        return UNDEFINED
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:,.0f}" if 1e5 <= value < 1e15 else f"{value:,.6g}"


def score(value: float | None) -> str:
    if value is None:
        return UNDEFINED
    return str(value) if isinstance(value, int) else f"{value:.6g}"


def threshold(value: float | None, lower_is_positive: bool) -> str:
    """Enough digits to flag the same rows: a rounded threshold could drop a whole tie."""
    if not isinstance(value, float) or not math.isfinite(value):
        return score(value)
    # No float32 lies between a float32 and a number that rounds to it.
    if abs(value) < 1e38 and float(np.float32(value)) == value:
        outwards = ROUND_CEILING if lower_is_positive else ROUND_FLOOR
        for digits in range(1, 12):
            short = float(Context(digits, outwards).create_decimal(value))
            if float(np.float32(short)) == value:
                return repr(short).removesuffix(".0")
    return repr(value).removesuffix(".0")


def short_threshold(value: float | None, lower_is_positive: bool) -> str:
    """For a chart: six digits, rounded so that the rows at the threshold stay flagged."""
    if not isinstance(value, float) or not math.isfinite(value):
        return score(value)
    outwards = ROUND_CEILING if lower_is_positive else ROUND_FLOOR
    exact = threshold(value, lower_is_positive)
    return score(float(Context(6, outwards).create_decimal(exact)))


def span(low: float | None, high: float | None, sign: str = "") -> str:
    if finite(low) is None:
        return UNDEFINED
    return f"{fixed(low, sign=sign)} to {fixed(high, sign=sign)}"


def key_names(keys: Iterable[Hashable]) -> list[str]:
    """A distinct text for each key. A string keeps its own; a key that would share it is marked."""
    keys = list(keys)
    taken = {key for key in keys if isinstance(key, str)}
    names = []
    for key in keys:
        if isinstance(key, str):
            names.append(str.__str__(key))
            continue
        name = "null" if key is None else str(key)
        while name in taken:
            name += f" ({type(key).__name__})"
        taken.add(name)
        names.append(name)
    return names
