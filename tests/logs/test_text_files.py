import bz2
import csv
import gzip
import io
import lzma
from compression import zstd

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from log_files import CLEAN, CLEAN_ROWS, log, pairs, rows_of, write

import rocsweep
from rocsweep._sources import _streams

HEADER, BODY = CLEAN.split("\n", 1)
QUOTED = "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines())

AS_CLEAN = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " "),
    "hive": CLEAN.replace(",", "\x01"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": QUOTED.replace(".", ","),
    "quoted": QUOTED,
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "cr crlf": CLEAN.replace("\n", "\r\r\n"),
    "no last newline": CLEAN.rstrip(),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n") + "  \n",
    "empty rows": CLEAN.replace("\n", ",x\n,,,,\n"),
    "title": 'Clicks; by "user, Monday\n\nsep=,\n' + CLEAN,
    "upper case": HEADER.upper() + "\n" + BODY,
    "padded": CLEAN.replace(",", " , "),
    "comment header": "# " + CLEAN,
    "trailing separators": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "repeated header": CLEAN.replace("007,0,0.3", HEADER + "\n007,0,0.3"),
    "float labels": CLEAN.replace(",1,", ",1.0,").replace(",0,", ",0.0,"),
    "word labels": CLEAN.replace("7,1,0", "7,true,0")
    .replace(",1,", ",TRUE,")
    .replace(",0,", ",False,"),
    "exponents": CLEAN.replace("0.25", "2.5E-1"),
    "percentages": CLEAN.replace("0.1", "10.00%").replace("0.3", "30 %"),
    "gzip": gzip.compress(CLEAN.encode()),
    "gzip members": gzip.compress(CLEAN[:30].encode()) + gzip.compress(CLEAN[30:].encode()),
    "zstd": zstd.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", AS_CLEAN)
def test_reads_as_the_clean_file(form, tmp_path):
    path = write(tmp_path / "log", AS_CLEAN[form])
    assert rows_of(path, group="user", by="country") == CLEAN_ROWS


@pytest.mark.parametrize("encoding", ["utf-16", "gbk", "utf-8-sig"])
def test_an_encoding_is_named_not_guessed(encoding, tmp_path):
    path = write(tmp_path / "log.csv", "点击,pctr,国家\n1,0.5,中国\n".encode(encoding))
    assert rows_of(path, "点击", by="国家", encoding=encoding) == [(1, 0.5, "中国")]
    if encoding != "utf-8-sig":
        with pytest.raises(ValueError, match="with the encoding option"):
            rows_of(path, "点击", by="国家")


REFUSED = {
    "short last line": (CLEAN + "8,1,0.3", "line 6 has 3 fields instead of 4"),
    "long line": (CLEAN.replace("0.25", "0,25"), "line 3 has 5 fields instead of 4"),
    "short and long": (CLEAN + "8,1,0.3\n8,1,0,3,US\n", "line 6 has 3 fields"),
    "short beside a quoted comma": (CLEAN + '8,1,0.3,"a,b"\n8,1,0.3\n', "line 7 has 3 fields"),
    "open quote": (CLEAN + '8,1,0.3,"U\n8,1,0.3,"S\n8,0,0.1,US\n', "line 6 cannot be split"),
    "word for a score": (CLEAN.replace("0.3", "high"), "line 4, column 'pctr': 'high' is not a"),
    "infinite score": (CLEAN.replace("0.3", "inf"), "line 4, column 'pctr': the value is infinite"),
    "third label": (CLEAN + "\n8,2,0.3,US\n", "line 7, column 'click': unexpected label 2"),
    "word for a label": (CLEAN + "8,no,0.3,US\n", "line 6, column 'click': unexpected label 'no'"),
    "totals": (CLEAN + "Total,1,0.5,\n", "line 6 is a row of totals"),
    "thousands": (CLEAN.replace("1.5", '"1,500"'), "line 5, column 'pctr': '1,500' is ambiguous"),
    "point for thousands": (
        AS_CLEAN["decimal commas"].replace("1,5", "1.500"),
        "line 5, column 'pctr': '1.500' is ambiguous",
    ),
    "sorted header": (BODY + CLEAN, "line 1 is a row, but the header is below it"),
    "twin columns": (CLEAN.replace("country", "pctr"), "2 columns named 'pctr'"),
    "not utf-8": (CLEAN.encode() + b"8,1,0.3,\xe9\n", "line 6 .* with the encoding option"),
    "cut gzip": (AS_CLEAN["gzip"][:-9], "cut short"),
    "cut zstd": (AS_CLEAN["zstd"][:-5], "cut short"),
    "workbook": (b"PK\x03\x04....", "Excel workbook"),
    "cut json": (
        '{"click": 1, "pctr": 0.5}\n{"click": 0, "pc',
        "line 2 is not a whole JSON object",
    ),
    "json array": ('[{"click": 1, "pctr": 0.5}]', "one object on each line"),
    "json word": (
        '{"click": 1, "pctr": 0.5}\n\n{"click": 0, "pctr": "x"}',
        "line 3, column 'pctr'",
    ),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_a_fault_is_named_with_its_file(fault, tmp_path):
    content, message = REFUSED[fault]
    with pytest.raises(ValueError, match=f"faulty.*{message}"):
        rocsweep.evaluate("click", "pctr", data=write(tmp_path / "faulty", content))


def test_a_misspelt_column_lists_the_header_below_a_title(tmp_path):
    path = write(tmp_path / "log.csv", AS_CLEAN["title"])
    with pytest.raises(ValueError, match=r"no column 'ptcr'.*'user', 'click', 'pctr', 'country'"):
        rows_of(path, score="ptcr")


@pytest.mark.parametrize("mark", ["", "\\N", "NA", "NULL", "nan"])
@pytest.mark.parametrize("row", ["8,{},0.5,US\n", "8,1,{},US\n"])
def test_a_missing_value_is_an_error_or_counted(mark, row, tmp_path):
    path = write(tmp_path / "log.csv", CLEAN + row.format(mark))
    with pytest.raises(ValueError, match=r"log\.csv, line 6, column .* missing"):
        rocsweep.evaluate("click", "pctr", data=path)
    report = rocsweep.evaluate("click", "pctr", data=path, skip_missing=True)
    assert (report.rows, report.skipped_rows, report.auc) == (4, 1, 0.75)


def test_a_null_group_is_missing_and_a_null_slice_is_a_slice(tmp_path):
    path = write(tmp_path / "log.csv", CLEAN + "\\N,1,0.5,US\n8,0,0.5,\\N\n8,1,0.6,\n")
    report = rocsweep.evaluate("click", "pctr", data=path, group="user", by="country")
    assert (report.groups, report.ungrouped_rows) == (3, 1)
    assert {key: one.rows for key, one in report.slices.items()} == {
        "US": 3,
        "DE": 1,
        "NA": 1,
        None: 2,
    }


def test_late_fractions_are_not_rounded(tmp_path):
    path = write(tmp_path / "log.csv", "click,pctr\n" + "0,0\n" * 30_000 + "1,0.3\n1,0.4\n")
    assert rocsweep.evaluate("click", "pctr", data=path).auc == 1


def test_keys_stay_text(tmp_path):
    keys = ["007", "7", "1.1", "1.10", str(2**64 - 2), str(2**64 - 1), "用户", "é"]
    text = "user,click,pctr\n" + "".join(f"{key},0,0.1\n{key},1,0.2\n" for key in keys)
    report = rocsweep.evaluate(
        "click", "pctr", data=write(tmp_path / "log.csv", text), group="user"
    )
    assert report.groups == len(keys)


def test_word_labels_need_their_positive(tmp_path):
    path = write(tmp_path / "log.csv", CLEAN.replace(",0,", ",view,").replace(",1,", ",click,"))
    assert rocsweep.evaluate("click", "pctr", data=path, pos_label="click").auc == 0.75
    with pytest.raises(ValueError, match="'view', 'click'"):
        rocsweep.evaluate("click", "pctr", data=path)


@pytest.mark.parametrize("separator", [",", "\t", "\x01", ";"])
def test_columns_are_numbers_without_a_header(separator, tmp_path):
    # polars would take "x\x01" for the start of a zlib stream.
    text = ("x,1,0.5,a|b\n" + BODY).replace(",", separator)
    rows = rows_of(write(tmp_path / "000000_0", text), "2", "3", header=False)
    assert rows == [(1, 0.5), *(row[1:3] for row in CLEAN_ROWS)]


@pytest.mark.parametrize(
    ("separator", "note"),
    [(",", '5" screen'), ("\t", '"red" shoes'), ("\t", '"red'), ("\x01", '"red')],
)
def test_a_stray_quote_swallows_no_row(separator, note, tmp_path):
    text = "click,pctr,note\n" + f"1,0.5,{note}\n0,0.25,plain\n" * 2
    path = write(tmp_path / "log", text.replace(",", separator))
    assert rows_of(path) == [(1, 0.5), (0, 0.25)] * 2


def test_lines_are_counted_across_pieces_and_quoted_breaks(tmp_path):
    frame = log(20_000).with_columns(note=pl.lit('two\n"lines"'))
    path = write(tmp_path / "log.csv", frame.write_csv())
    assert rows_of(path) == pairs(frame)
    write(path, "Title\n" + frame.write_csv() + "1,1,oops,1,US,3,x\n")
    with pytest.raises(ValueError, match="line 40003, column 'pctr'"):
        rows_of(path)


def test_a_bad_row_keeps_its_line_behind_where_and_skipping(tmp_path):
    write(tmp_path / "a.csv", CLEAN)
    write(tmp_path / "b.csv", CLEAN + "8,1,bad,JP\n8,1,NA,US\n8,3,0.5,US\n")
    with pytest.raises(ValueError, match=r"b\.csv, line 8, column 'click'"):
        rocsweep.evaluate(
            "click", "pctr", data=tmp_path, where="country != 'JP'", skip_missing=True
        )


def test_an_endless_line_is_refused(tmp_path):
    path = write(tmp_path / "log.csv", CLEAN + "x" * (_streams.LINE_LIMIT + 1))
    with pytest.raises(ValueError, match="line 6 is longer than the limit of 16 MiB"):
        rows_of(path)
    write(path, CLEAN + "8,1,0.5," + "x" * 2**20 + "\n\n")
    assert len(rows_of(path)) == 5


def test_json_lines_as_spark_and_python_write_them(tmp_path):
    write(
        tmp_path / "a.json",
        '{"click": true, "pctr": 1, "user": 18446744073709551615}\n'
        '{"click": 0, "pctr": 0.30000000000000004, "user": "007", "country": "US"}\n',
    )
    write(
        tmp_path / "b.json", '{"click": 1, "pctr": NaN, "user": 7}\n{"click":1,"pctr":0.5,"user":7}'
    )
    assert rows_of(tmp_path, group="user", by="country", skip_missing=True) == [
        (str(2**64 - 1), 1, 1.0, None),
        ("007", 0, 0.30000000000000004, "US"),
        ("7", 1, 0.5, None),
    ]


def test_compressed_parts_are_read_whole(tmp_path):
    frames = [log(12_000 * (seed % 3), seed) for seed in range(5)]
    for at, frame in enumerate(frames):
        write(tmp_path / f"{at}.csv.gz", gzip.compress(frame.write_csv().encode(), 1))
    assert sorted(rows_of(tmp_path, memory=2**26)) == sorted(pairs(pl.concat(frames)))
    assert sorted(rows_of(tmp_path)) == sorted(pairs(pl.concat(frames)))


@settings(max_examples=150)
@given(
    rows=st.lists(
        st.tuples(
            st.text('ab ,;\t"\n\\', max_size=5),
            st.integers(0, 1),
            st.floats(allow_nan=False, allow_infinity=False),
            st.text('ab ,;\t"\n\\', max_size=5),
        ),
        max_size=6,
    ),
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
)
def test_whatever_the_csv_module_writes(rows, delimiter, quoting, tmp_path_factory):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows(
        [("a", "click", "pctr", "b"), *rows]
    )
    path = write(tmp_path_factory.getbasetemp() / "written.csv", text.getvalue())
    assert rows_of(path) == [row[1:3] for row in rows]


def test_thousands_of_columns(tmp_path):
    names = ",".join(f"c{at}" for at in range(5000))
    path = write(tmp_path / "log.csv", f"click,{names},pctr\n" + f"300,{names},0.5\n" * 3)
    assert rows_of(path) == [(300, 0.5)] * 3
