"""Pieces of CSV, TSV or Hive text to columns.

polars pads a short line, cuts a long one, and lets a stray quote swallow the lines after it, all
in silence. So it parses only pieces that are seen to be regular. The others go through the csv
module, which is slow, but checks every line and knows its number.
"""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from rocsweep.sources._dialect import Header
from rocsweep.sources._engine import FAILURES, pl
from rocsweep.sources._streams import Piece, count
from rocsweep.sources._where import Types

TOTALS = re.compile(r"((grand|sub)[ -]?)?totals?:?|sum:?|合计|总计", re.IGNORECASE)
SURPLUS = "surplus"  # a column past the last, which only an overlong line fills


class Delimited:
    def __init__(self, header: Header) -> None:
        self.header = header
        self.names = [name for name, _ in header.positions]

    def parse(self, pieces: list[Piece], types: Types) -> dict[str, pl.Series] | None:
        """None where a value is not of its type, or the lines are not regular."""
        separator, width, positions, titles = self.header
        schema: Types = {str(at): pl.String() for at in range(width)} | {SURPLUS: pl.Boolean()}
        for name, at in positions:
            shared = sum(other == at for _, other in positions) > 1
            schema[str(at)] = pl.String() if shared else types[name]
        # A header of our own also keeps polars from taking the first bytes for compression.
        start = separator.join(schema).encode() + b"\n"
        data = b"".join([start, *(span for piece in pieces for span in piece.spans)])
        has_quotes = any(piece.has_quotes for piece in pieces)
        if has_quotes:
            if not self._is_well_quoted(data[len(start) :]):
                return None
        elif count(data, separator.encode()) != width + (width - 1) * sum(p.lines for p in pieces):
            return None
        query = pl.scan_csv(
            data, schema=schema, separator=separator, quote_char='"' if has_quotes else None
        )
        try:
            frame = query.select(*{str(at) for _, at in positions}, SURPLUS).collect()
        except FAILURES:
            return None
        # With the right number of separators and no line too long, none is too short.
        if frame[SURPLUS].count():
            return None
        columns = {name: frame[str(at)] for name, at in positions}
        may_have_empty_row = all(column.null_count() for column in columns.values())
        if may_have_empty_row and b"\n" + separator.encode() * (width - 1) in data:
            return None
        if titles and all(
            isinstance(columns[name].dtype, pl.String)
            and columns[name].str.contains(titles[at].strip(), literal=True).any()
            for name, at in positions
        ):
            return None
        return columns

    def parse_slowly(self, pieces: list[Piece]) -> dict[str, pl.Series]:
        cells: list[list[str]] = [[] for _ in self.header.positions]
        appends = [
            (cell.append, at) for cell, (_, at) in zip(cells, self.header.positions, strict=True)
        ]
        for piece in pieces:
            for _, fields in self._records(piece):
                for append, at in appends:
                    append(fields[at])
        return {
            name: pl.Series(column, dtype=pl.String)
            for name, column in zip(self.names, cells, strict=True)
        }

    def place(self, pieces: list[Piece], row: int) -> str:
        places = ((piece.source, line) for piece in pieces for line, _ in self._records(piece))
        return "{}, line {}".format(*next(islice(places, row, None)))

    def check_end(self, piece: Piece) -> None:
        """A row of totals can pass for data, as it does among pre-aggregated counts."""
        tail = b"".join(span[-2000:] for span in piece.spans[-3:]).rstrip().rpartition(b"\n")[2]
        cells = (
            cell.strip('" ') for cell in tail.decode(errors="replace").split(self.header.separator)
        )
        word = next(filter(None, cells), "")
        if TOTALS.fullmatch(word) and sum(span.count(word.encode()) for span in piece.spans) == 1:
            lines = b"".join(piece.spans).rstrip().count(b"\n")
            raise ValueError(
                f"{piece.source}, line {piece.first_line + lines} is a row of totals ({word!r}), "
                "not an observation. Remove it."
            )

    def _is_well_quoted(self, data: bytes) -> bool:
        separator = rf"\x{ord(self.header.separator):02x}"
        field = rf'(?:"(?:[^"]|"")*"|[^"\n{separator}]*)'
        record = rf"{field}(?:{separator}{field}){{{self.header.width - 1}}}\r?\n"
        try:
            return bool(pl.Series([data]).cast(pl.String).str.contains(rf"\A(?:{record})*\z")[0])
        except FAILURES:
            return False

    def _records(self, piece: Piece) -> Iterator[tuple[int, list[str]]]:
        """Each row with its line. Blank lines and repeats of the header are not rows."""
        separator, width, positions, titles = self.header
        # A spreadsheet saves a blank line as separators. Where only needed columns exist, such a
        # line may as well be a row of missing values.
        all_needed = len(positions) >= width
        header = list(titles or ())
        quoted = self.header.quoted and not self._has_bare_quotes(piece)
        reader = csv.reader(
            piece.text_lines(),
            delimiter=separator,
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            skipinitialspace=separator != " ",
            strict=True,
        )
        line = piece.first_line
        try:
            for fields in reader:
                if len(fields) == width or (len(fields) > width and not any(fields[width:])):
                    if fields != header and (any(fields) or all_needed):
                        yield line, fields
                elif len(fields) > 1 or "".join(fields).strip():
                    raise self._ragged(f"{piece.source}, line {line}", len(fields))
                line = piece.first_line + reader.line_num
        except csv.Error as error:
            raise ValueError(
                f"{piece.source}, line {line} cannot be split into fields ({error}). "
                "Look for a quote that is not closed, or not doubled inside a quoted field."
            ) from None

    def _has_bare_quotes(self, piece: Piece) -> bool:
        """Many programs write tab-separated text with no quoting: `"red" shoes` is one field."""
        if self.header.separator != "\t":
            return False
        with suppress(csv.Error):
            for _ in csv.reader(piece.text_lines(), delimiter="\t", strict=True):
                pass
            return False
        return True

    def _ragged(self, place: str, fields: int) -> ValueError:
        width = self.header.width
        advice = (
            "It may be cut short, or be a note: complete it, or remove it."
            if fields < width
            else f"A value that holds {self.header.separator!r} must be in double quotes."
        )
        plural = "" if fields == 1 else "s"
        return ValueError(f"{place} has {fields} field{plural} instead of {width}. {advice}")
