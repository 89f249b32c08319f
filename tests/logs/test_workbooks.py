"""Workbooks give the clean file's result, or an error that names the sheet and the row."""

import datetime as dt
import random
import re
import zipfile

import openpyxl
import pandas as pd
import pytest
import xlsxwriter
from log_files import rows_of

import rocsweep
from rocsweep._base.errors import RequestError

HEADER = ["y", "s", "user"]
ROWS = [[0, 0.1, "ann"], [1, 0.2, "ann"], [0, 0.3, "bo"], [1, 0.4, "bo"]]
CLEAN = [(user, y, s) for y, s, user in ROWS]


def by_xlsxwriter(path, sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                for at, cell in enumerate(row):
                    if str(cell).startswith("#"):
                        sheet.write_formula(number, at, "=A1", None, cell)
                    else:
                        sheet.write(number, at, cell)


def by_openpyxl(path, sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)


@pytest.fixture(params=[by_xlsxwriter, by_openpyxl])
def book(request, tmp_path):
    def written(rows=None, **sheets):
        request.param(tmp_path / "log.xlsx", sheets or {"Data": rows})
        return tmp_path / "log.xlsx"

    return written


def read(path, **options):
    return rows_of(path, "y", "s", 2**26, **options)


def evaluate(path, **options):
    return rocsweep.evaluate("y", "s", data=path, **options)


SAVED = {
    "plain": [HEADER, *ROWS],
    "titles": [
        ["Scores of March"],
        [],
        ["=TODAY()", "by the risk team"],
        [" Y", "S ", "User"],
        *ROWS,
    ],
    "margins": [[], [], *([None, None, *row] for row in [HEADER, *ROWS])],
    "empty rows": [HEADER, [], *ROWS[:2], [" ", ""], [], *ROWS[2:], [None, " "]],
    "header again": [HEADER, *ROWS[:2], HEADER, *ROWS[2:]],
    "numbers as text": [HEADER, ["0", " 0.1", "ann "], [1, "20%", "ann"], *ROWS[2:]],
    "booleans": [HEADER, *([bool(y), s, user] for y, s, user in ROWS)],
    "other columns": [[*HEADER, "x", "x"], *([*row, "#DIV/0!", "=A1"] for row in ROWS)],
}


@pytest.mark.parametrize("rows", SAVED.values(), ids=SAVED)
def test_sheets_as_people_save_them(book, rows):
    assert read(book(rows), group="user") == CLEAN


def test_columns_without_a_header_count_from_a(book):
    path = book([[None, *row] for row in ROWS])
    assert rocsweep.evaluate("2", "3", data=path, header=False).auc == 0.75


def test_numbers_keep_every_digit(book):
    draw = random.Random(0)
    # Both libraries write 16 digits.
    scores = [float(f"{draw.random() * 10.0 ** draw.randint(-30, 12):.16g}") for _ in range(200)]
    for scores_now in (scores, [1.0, 1e22], [1e-12, 2e-12]):
        path = book([HEADER, *([1, score] for score in scores_now)])
        assert [score for _, score in read(path)] == scores_now


def test_keys_stay_apart(book):
    keys = ["007", 7, "1.10", 1.1, 1e-12, 2e-12, str(2**63), str(2**63 + 1), 10**15 + 1, 10**15]
    path = book([HEADER, *([1, 0.5, key] for key in keys)])
    assert len({key for key, *_ in read(path, group="user")}) == len(keys)


@pytest.mark.parametrize("key", [2**53 + 1, 4111111111111110])
def test_an_id_that_was_rounded_is_refused(book, key):
    path = book([HEADER, *ROWS, [1, 0.5, key]])
    with pytest.raises(ValueError, match=r"sheet 'Data', row 6, column 'user'.* 15 digits"):
        evaluate(path, group="user")


def test_dates_are_keys_and_operands_but_not_scores(book):
    days = [dt.date(2027, 1, 2)] * 4 + [dt.date(2027, 2, 1)]
    rows = [
        [*row, day, dt.datetime(2027, 1, 2, 9)] for row, day in zip(ROWS * 2, days, strict=False)
    ]
    path = book([[*HEADER, "day", "time"], *rows])
    for where in (
        "day < DATE '2027-02-01'",
        "day = '2027-01-02' AND time > DATE '2027-01-02'",
    ):
        assert [
            (day, r.auc) for day, r in evaluate(path, where=where, by="day").slices.items()
        ] == [("2027-01-02", 0.75)]
    with pytest.raises(ValueError, match=r"row 2, column 'day': '2027-01-02' is not a number"):
        rocsweep.evaluate("y", "day", data=path)


def test_error_cells_mean_what_they_do_in_text(book):
    path = book([["Title"], HEADER, *ROWS, [], [1, "#N/A", "cy"]])
    assert evaluate(path, skip_missing=True).skipped_rows == 1
    with pytest.raises(ValueError, match=r"sheet 'Data', row 8, column 's': the value is missing"):
        evaluate(path)
    with pytest.raises(ValueError, match=r"row 6, column 's': '#DIV/0!' is not a number"):
        evaluate(book([HEADER, *ROWS, [1, "#DIV/0!", "cy"]]), skip_missing=True)


def test_a_row_of_totals_is_refused(book):
    rows = [["brand", *HEADER], *(["Acme", *row] for row in ROWS)]
    with pytest.raises(ValueError, match=r"sheet 'Data', \w+ 6 is a row of totals"):
        evaluate(book([*rows, ["Total", 1, 1.0]]))
    assert evaluate(book([*rows[:-1], ["Total", *ROWS[-1]]])).auc == 0.75


def test_formulas_that_were_never_calculated_are_refused(book):
    path = book([HEADER, *([y, f"={s}*1", user] for y, s, user in ROWS)])
    with pytest.raises(ValueError, match=r"row 5, column 's': the formula has no stored result"):
        evaluate(path, skip_missing=True)


def test_stored_results_percentages_and_charts(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "log.xlsx") as written:
        chart = written.add_chart({"type": "bar"})
        chart.add_series({"values": "=Data!$B$2:$B$5"})
        written.add_chartsheet().set_chart(chart)
        sheet = written.add_worksheet("Data")
        sheet.write_row(0, 0, HEADER)
        for row, (y, s, user) in enumerate(ROWS, 1):
            sheet.write_formula(row, 0, f"={y}", None, y)
            sheet.write_number(row, 1, s, written.add_format({"num_format": "0%"}))
            sheet.write_formula(row, 2, f'="{user}"', None, user)
        sheet.write_blank(1_000_000, 16_000, None, written.add_format({"bold": True}))
    assert read(path, group="user") == CLEAN


def with_sheet_changed(path, change):
    with zipfile.ZipFile(path) as whole:
        members = {name: whole.read(name) for name in whole.namelist()}
    with zipfile.ZipFile(path, "w") as changed:
        for name, data in members.items():
            changed.writestr(name, change(data) if name.endswith("sheet1.xml") else data)
    return path


def test_merged_cells_as_pandas_writes_an_index(tmp_path):
    frame = pd.DataFrame(ROWS, columns=HEADER).set_index(["user", "y"])
    frame.to_excel(path := tmp_path / "log.xlsx")
    assert read(path, group="user") == CLEAN

    def prefixed(xml):
        return re.sub(rb"<(/?)(?=\w)", rb"<\1x:", xml).replace(b"xmlns=", b"xmlns:x=")

    assert read(with_sheet_changed(path, prefixed), group="user") == CLEAN


def test_the_sheet_with_the_columns_is_read(book):
    path = book(Notes=[["y", "is the label"]], Empty=[], Data=[HEADER, *ROWS], Sums=[["rows", 4]])
    assert evaluate(path).auc == 0.75
    with pytest.raises(RequestError, match=r"sheet 'Data' has no column 'score'.* 'y', 's'"):
        rocsweep.evaluate("y", "score", data=path)


def test_rows_that_go_on_in_a_sheet_with_no_header_are_not_lost(book):
    path = book(First=[HEADER, *ROWS], Second=ROWS)
    with pytest.raises(ValueError, match="sheet 'Second' has no header"):
        evaluate(path)
    assert evaluate(path, where="sheet = 'First'").rows == 4


def test_several_sheets_with_the_columns_are_chosen_by_name(book):
    path = book(**{"Ann's": [HEADER, *ROWS], "May": [HEADER, *ROWS[1:3]], "Notes": [["x"]]})
    with pytest.raises(RequestError, match="in 2 sheets") as refusal:
        evaluate(path)
    one, every = re.findall(r'"(sheet .*?)"', str(refusal.value))
    assert (evaluate(path, where=one).rows, evaluate(path, where=every).rows) == (4, 6)
    slices = evaluate(path, by="sheet").slices
    assert {name: report.auc for name, report in slices.items()} == {"Ann's": 0.75, "May": 0}


def test_a_workbook_past_the_budget_names_one_that_will_do(book):
    path = book([HEADER, *ROWS, *[[]] * 10_000, [None] * 30 + ["stray"]])
    with pytest.raises(ValueError, match="read whole") as refusal:
        evaluate(path, memory="30MB", skip_missing=True)
    enough = re.search(r'to at least "(\d+MB)"', str(refusal.value))[1]
    assert evaluate(path, memory=enough, skip_missing=True).auc == 0.75


def test_a_damaged_sheet_is_an_error(book):
    path = with_sheet_changed(book([HEADER, *ROWS]), lambda xml: xml.partition(b'<row r="5"')[0])
    with pytest.raises(ValueError, match=r"log\.xlsx cannot be read as a workbook"):
        evaluate(path)
