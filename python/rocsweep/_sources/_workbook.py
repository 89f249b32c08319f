"""An .xlsx workbook to chunks: the sheet that has the named columns, by the rules of text."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from xml.etree.ElementTree import ParseError

from rocsweep._base.errors import RequestError, RowError, listed
from rocsweep._base.optional import require
from rocsweep._input.exact import FLOATS_EXACT_BELOW
from rocsweep._sources import _values
from rocsweep._sources._header import FIRST_ROWS, Header, Row, find_header
from rocsweep._sources._plan import ReadPlan
from rocsweep._sources._polars import pl, repeated
from rocsweep._sources._sheets import Sheet, Workbook, check_fits
from rocsweep._sources._totals import refuse_totals
from rocsweep._sources._values import NUMBER
from rocsweep._sources.faults import first_line, placed
from rocsweep._sources.names import match_columns
from rocsweep._sources.parts import Part
from rocsweep._sources.request import Chunk

SHEET = "sheet"
"""This column holds each sheet's name, just as a folder's name gives its files a column."""


class _SheetPart(Part):
    sheet: str

    @property
    def name(self) -> str:
        return f"{super().name}, sheet {self.sheet!r}"

    def partition(self) -> dict[str, str | None]:
        return {SHEET: self.sheet} | super().partition()


def read(part: Part, plan: ReadPlan) -> Iterator[Chunk]:
    check_fits(part.name, 2 * (part.size or 0), plan.budget)
    with part.open() as file:
        data = file.read()
    with _damage_named(part):
        book = Workbook(data, part.name, plan.budget)
        for sheet, source, header in _chosen_sheets(book, part, plan):
            yield _chunk(book, sheet, source, header, plan)
    yield Chunk({}, str, part.stored_bytes)


def _chosen_sheets(
    book: Workbook, part: Part, plan: ReadPlan
) -> Iterator[tuple[Sheet, Part, Header]]:
    """The one sheet with the columns, or each such sheet if the request names `sheet`."""
    found: list[str] = []
    absences: list[RequestError] = []
    only = header = None
    for name in book.sheet_names:
        source = _SheetPart(*part)
        source.sheet = name
        sheet = book.sheet(name)
        if not (rows := _rows(sheet, _filled(sheet).head(FIRST_ROWS))):
            continue
        try:
            header = find_header({"": rows}, plan, source)
        except RequestError as error:
            if header is not None:
                _refuse_continuation(rows[0][1], header, source, plan)
            absences.append(error)
            continue
        found.append(name)
        if not match_columns([SHEET], list(header.constants), source.name):
            only = sheet, source, header
        elif plan.predicate is None or not plan.predicate.excludes(header.constants):
            yield sheet, source, header
    if absences and not found:
        raise RequestError(" ".join(map(str, absences[:3])))
    if only is not None and len(found) > 1:
        quoted = found[0].replace("'", "''")
        raise RequestError(
            f"{part.name} has these columns in {len(found)} sheets: {listed(found)}. Choose with "
            f'the predicate "{SHEET} = \'{quoted}\'", or read them all with "{SHEET} IS NOT NULL".'
        )
    if only is not None:
        yield only


def _refuse_continuation(cells: list[str], header: Header, source: Part, plan: ReadPlan) -> None:
    """Exports that outgrow a sheet go on in the next, not always under the header again."""
    score = header.positions.get(plan.roles["score0"])
    is_row = (
        score is not None and len(cells) == len(header.titles) and NUMBER.fullmatch(cells[score])
    )
    if is_row and not (plan.predicate and plan.predicate.excludes(source.partition())):
        raise ValueError(
            f"{source.name} has no header, but starts like a row of an earlier sheet. Give it the "
            f"header, or leave it out with a predicate on {SHEET}."
        )


def _chunk(book: Workbook, sheet: Sheet, source: Part, header: Header, plan: ReadPlan) -> Chunk:
    for name, at in header.positions.items():
        if sheet.uncalculated.get(at, 0) > header.line:
            raise ValueError(
                f"{source.name}, row {sheet.uncalculated[at]}, column {name!r}: the formula has no "
                "stored result. Open the workbook in a spreadsheet, recalculate, and save it."
            )
    rows = _filled(sheet)
    rows = rows.filter(rows >= header.line)
    if header.line:
        titles = [
            sheet.columns[at].eq_missing(header.titles[at]) for at in header.positions.values()
        ]
        rows = rows.filter(~pl.select(pl.all_horizontal(titles)).to_series().gather(rows))
    if not len(rows):
        return Chunk({}, str)
    first_rows, [last] = _rows(sheet, rows.head(FIRST_ROWS)), _rows(sheet, rows.tail(1))
    refuse_totals(last, first_rows, header.positions, plan, source.name)

    def place(row: int) -> str:
        return f"{source.name}, row {rows[row] + 1}"

    exact = book.exact(sheet, set(header.positions.values()))
    columns = {name: exact[at].gather(rows) for name, at in header.positions.items()}
    for name in sorted(plan.text_names & columns.keys()):
        if (long := columns[name].str.contains(r"^-?\d{16,}$")).any():
            long &= book.are_numbers(sheet, header.positions[name]).gather(rows)
            with placed(place):
                _refuse_rounded(columns[name], long, name)
    columns |= repeated(header.constants, len(rows))
    return plan.filtered_chunk(columns, place, _values.NumberStyle())


def _refuse_rounded(column: pl.Series, long: pl.Series, name: str) -> None:
    """A cell holds a double, and Excel turns every digit after the 15th into a zero."""
    numbers = column.filter(long)
    if long.any() and (
        (numbers.cast(pl.Float64).abs() >= FLOATS_EXACT_BELOW).any()
        or numbers.str.ends_with("0").all()
    ):
        problem = (
            f"{numbers[0]} is stored as a number, of which a spreadsheet keeps 15 digits, so it "
            "may have merged with others. Export the ids again as text."
        )
        raise RowError(name, long.arg_true()[0], problem)


def _filled(sheet: Sheet) -> pl.Series:
    """The rows that are not empty, from 0."""
    cells = [column.is_not_null() for column in sheet.columns]
    return pl.select(pl.any_horizontal(cells or False)).to_series().arg_true()


def _rows(sheet: Sheet, rows: pl.Series) -> list[Row]:
    columns = [column.gather(rows).fill_null("") for column in sheet.columns]
    return [(row + 1, cells) for row, *cells in zip(rows, *columns, strict=True)]


@contextmanager
def _damage_named(part: Part) -> Iterator[None]:
    engine = require("fastexcel", "Reading a workbook")
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, KeyError, ParseError, engine.FastExcelError) as error:
        raise ValueError(
            f"{part.name} cannot be read as a workbook; it may be damaged: {first_line(error)}"
        ) from None
