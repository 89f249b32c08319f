"""The sheets of an .xlsx workbook as grids of text, with nothing rounded and no cell invented.

polars reads the values. It gives null for an error, for a formula without a result and for all but
the first of merged cells, so the sheet's XML is searched for those.
"""

import io
import posixpath
import re
import zipfile
from functools import reduce
from typing import Any, NamedTuple
from xml.etree import ElementTree

from rocsweep._base.budget import Budget
from rocsweep._sources._polars import pl

# fastexcel holds this much for each byte of XML, and for each cell of the rectangle in use.
BYTES_PER_XML_BYTE = 3
BYTES_PER_CELL = 64

_FILLED = rb'<c r="([A-Z]+)\d+"[^>/]*>'
_ERROR = rb'<c r="([A-Z]+)(\d+)"[^>]* t="e"[^>/]*>(?:<f[^>]*>(?:[^<]*</f>)?)?<v>([^<]+)'
_FORMULA = rb'<c r="([A-Z]+)(\d+)"([^>/]*)><f[^>]*>(?:[^<]*</f>)?(?:<v>([^<]*))?'
_MERGED = rb'<mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"'


class Sheet(NamedTuple):
    name: str
    columns: list[pl.Series]
    """They start at cell A1. Numbers have nine decimals at most here: see `Workbook.exact`."""
    uncalculated: dict[int, int]
    """These columns hold formulas with no stored result, the last of them in this row."""
    merged: list[tuple[int, int, int]]
    """Each merged range has a column, a first row and a last row, all counted from 0."""


class Workbook:
    def __init__(self, data: bytes, source: str, budget: Budget) -> None:
        self._data, self._source, self._budget = data, source, budget
        self._archive = archive = zipfile.ZipFile(io.BytesIO(data))
        strings = sum(one.file_size for one in archive.filelist if "sharedStrings" in one.filename)
        self._held = 2 * len(data) + BYTES_PER_XML_BYTE * strings
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        targets = {
            link.get("Id"): posixpath.join("/xl", link.attrib["Target"]).lstrip("/")
            for link in links
            if link.attrib["Type"].endswith("/worksheet")
        }
        self._paths = {
            sheet.attrib["name"]: targets[link]
            for sheet in book.iterfind(".//{*}sheet")
            for key, link in sheet.items()
            if key.endswith("}id") and link in targets
        }
        self.sheet_names = list(self._paths)
        # A library that cannot calculate asks the spreadsheet to, and may store zeros meanwhile.
        self._awaits_results = book.find("{*}calcPr[@fullCalcOnLoad]") is not None

    def sheet(self, name: str) -> Sheet:
        member = self._archive.getinfo(self._paths[name])
        check_fits(self._source, self._held + BYTES_PER_XML_BYTE * member.file_size, self._budget)
        # Programs built on Microsoft's SDK give each tag a prefix.
        xml = self._archive.read(member).replace(b"<x:", b"<").replace(b"</x:", b"</")
        area = BYTES_PER_CELL * _area(xml)
        check_fits(self._source, self._held + BYTES_PER_XML_BYTE * len(xml) + area, self._budget)
        errors: dict[int, dict[int, str]] = {}
        for letters, row, text in re.findall(_ERROR, xml) if b't="e"' in xml else ():
            errors.setdefault(_position(letters), {})[int(row) - 1] = text.decode()
        uncalculated = self._uncalculated(xml) if b"</f>" in xml else {}
        merged = [(_position(at), int(a) - 1, int(b) - 1) for at, a, b in re.findall(_MERGED, xml)]
        del xml

        found = self._text(name)
        blank = pl.Series([None] * max(map(len, found.values()), default=0), dtype=pl.String)
        columns = [found.get(at, blank) for at in range(max(found, default=-1) + 1)]
        for at, cells in errors.items():
            columns[at] = columns[at].clone().scatter(list(cells), list(cells.values()))
        columns = [column.str.strip_chars().replace("", None) for column in columns]
        return Sheet(name, columns, uncalculated, merged)

    def exact(self, sheet: Sheet, positions: set[int]) -> dict[int, pl.Series]:
        """These columns, with every digit of their numbers, and with merged cells filled in."""
        filled = [at for at in sorted(positions) if sheet.columns[at].count()]
        floats = self._typed(sheet.name, filled, pl.Float64()) if filled else pl.DataFrame()
        numbers, columns = dict(zip(filled, floats, strict=True)), {}
        for at in positions:
            text = sheet.columns[at]
            if at in numbers:
                rounded = (text.cast(pl.Float64, strict=False) != numbers[at]).fill_null(False)
                text = numbers[at].cast(pl.String).zip_with(rounded, text)
            if spans := [span[1:] for span in sheet.merged if span[0] == at]:
                rows = list(range(len(text)))
                for first, last in spans:
                    rows[first : last + 1] = [first] * len(rows[first : last + 1])
                text = text.gather(rows)
            columns[at] = _without_filler(text)
        return columns

    def are_numbers(self, sheet: Sheet, at: int) -> pl.Series:
        """Which cells hold numbers. fastexcel reads those as booleans, but not digits in text."""
        return self._typed(sheet.name, [at], pl.Boolean()).to_series().is_not_null()

    def _text(self, name: str) -> dict[int, pl.Series]:
        """The columns by position, since fastexcel leaves out the empty ones on the left."""
        positions: dict[int, bool] = {}
        frame = self._read(
            name,
            dtypes="string",
            use_columns=lambda column: positions.setdefault(column.absolute_index, True),
        )
        return dict(zip(positions, frame, strict=True))

    def _typed(self, name: str, positions: list[int], dtype: pl.DataType) -> pl.DataFrame:
        """These columns in one type, with null where a cell is of another."""
        titles = list(map(str, positions))
        types = dict.fromkeys(titles, dtype)
        return self._read(name, types, use_columns=positions, column_names=titles)

    def _read(
        self, name: str, types: dict[str, pl.DataType] | None = None, **options: Any
    ) -> pl.DataFrame:
        return pl.read_excel(
            self._data,
            sheet_name=name,
            has_header=False,
            read_options={"skip_rows": 0, **options},
            schema_overrides=types,
            drop_empty_rows=False,
            drop_empty_cols=False,
            raise_if_empty=False,
        )

    def _uncalculated(self, xml: bytes) -> dict[int, int]:
        blanks: dict[bytes, int] = {}
        zeros: dict[bytes, int] = {}
        calculated = set()
        for cell in re.finditer(_FORMULA, xml):
            letters, row, attributes, result = cell.groups()
            if not result and b't="str"' not in attributes:
                blanks[letters] = int(row)
            elif result == b"0" and self._awaits_results:
                zeros[letters] = int(row)
            else:
                calculated.add(letters)
        rows = {letters: zeros[letters] for letters in zeros.keys() - calculated}
        rows |= {letters: max(row, rows.get(letters, 0)) for letters, row in blanks.items()}
        return {_position(letters): row for letters, row in rows.items()}


def check_fits(source: str, size: int, budget: Budget) -> None:
    """Refuse a workbook that overfills the budget. A CSV file would be read in pieces."""
    budget.check_read_whole(f"{source}, whose sheet is read whole unlike a CSV file,", size)


def _area(xml: bytes) -> int:
    """The cells up to the last filled one. The sheet's declared size counts formatting too."""
    width = max(map(_position, set(re.findall(_FILLED, xml))), default=-1) + 1
    last = re.match(
        rb'<row r="(\d+)', xml[(at := xml.rfind(b"<row ", 0, xml.rfind(b"</c>"))) : at + 20]
    )
    return width * int(last[1]) if last else 0


def _position(letters: bytes) -> int:
    return reduce(lambda total, letter: 26 * total + letter - ord("A") + 1, letters, 0) - 1


def _without_filler(text: pl.Series) -> pl.Series:
    """fastexcel writes days with a midnight, and times of day with the day before 1900."""
    if text.str.contains(r"^\d{4}-\d\d-\d\d \d").sum() == text.str.ends_with(" 00:00:00").sum():
        return text.str.strip_suffix(" 00:00:00")
    return text.str.strip_prefix("1899-12-31 ")
