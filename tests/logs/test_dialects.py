"""Quoting, row names, numbers and streams: each file reads right or is refused, in any budget."""

import bz2
import csv
import gzip
import io
import lzma
import os
import random
import signal
import subprocess
import sys
import time
from compression import zstd
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from log_files import SMALL_BUDGET, command, rows_of, write

import rocsweep
from rocsweep._input.missing import MISSING_WORDS
from rocsweep._sources import _streams

Y, S = [0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4]
ROWS = list(zip(Y, S, strict=True))
FRAME = pd.DataFrame({"y": Y, "s": S})


@pytest.fixture
def read(tmp_path):
    """The rows of a text, which must be the same, or the same error, in any budget."""

    def outcome(path, memory, options):
        try:
            return rows_of(path, "y", "s", memory, **options)
        except ValueError as error:
            return error

    def rows(content, **options):
        path = write(tmp_path / "log", content)
        small, large = (outcome(path, memory, options) for memory in (SMALL_BUDGET, 2**30))
        assert repr(small) == repr(large)
        if isinstance(small, ValueError):
            raise small
        return small

    return rows


def table(header, row):
    return (
        header
        + "\n"
        + "".join(row.format(n=n + 1, y=y, s=s) + "\n" for n, (y, s) in enumerate(ROWS))
    )


def saved_by_numpy(**options):
    np.savetxt(text := io.StringIO(), ROWS, **options)
    return text.getvalue()


ORDINARY = {
    "spark": table("y,json,s", r'{y},"{{\"a\":\"b,c\",\"d\":\"e\\\\\"}}",{s}'),
    "spark inches": table("y,size,s", r'{y},"55\"",{s}'),
    "windows folder": table("y,folder,s", r'{y},"C:\logs\",{s}'),
    "write.table": table('"y" "s"', '"{n}" {y} {s}'),
    "write.table with commas": table('"y","s"', '"{n}",{y},{s}'),
    "write.table with text": table('"note" "y" "s"', r'"{n}" "a \"b\" c" {y} {s}'),
    "write.table with empty text": table('"note" "y" "s"', '"{n}" "" {y} {s}'),
    "row names and an empty last column": table("y\ts\tnote", "{n}\t{y}\t{s}\t"),
    "quoted row names and an empty last column": table('"y","s","note"', '"{n}",{y},{s},'),
    "bare row names": table("y\ts", "gene{n}\t{y}\t{s}"),
    "ids and a spare separator": table("id\ty\ts", "{n}\t{y}\t{s}\t"),
    "a spare separator in the header": table("y,s,", "{y},{s}"),
    "aligned": table("   y       s", "   {y}     {s}  "),
    "aligned with an index": FRAME.to_string(),
    "spaces with an index and a gap": FRAME.assign(z=None)[["y", "z", "s"]].to_csv(sep=" "),
    "savetxt": saved_by_numpy(header="y s"),
    "savetxt aligned": saved_by_numpy(header="y s", fmt="%8.3f"),
    "numbered rows": table("# y s", "{n} {y} {s}"),
    "an empty last row": table("y;s", "{y};{s}") + ";\n",
    "percentages": "y,s\n0,10.00%\n1,20.00%\n0,30.00%\n1,40.00%\n",
    "percentages with commas": "y;s\n0;10,0 %\n1;20,0 %\n0;30,0 %\n1;40,0 %\n",
    "a title that names the columns": "y against s\n" + table("y,s", "{y},{s}"),
    "a wrapped title": table('y,"long\nname",s', "{y},x,{s}"),
    "the brand Total": table("brand,y,s", "b{n},{y},{s}").replace("b4", "Total"),
    "joined files with byte-order marks": "\ufeffy,s\n0,0.1\n1,0.2\n\ufeffy,s\n0,0.3\n1,0.4\n",
    "the query sum": table("query,y,s", "q{n},{y},{s}").replace("q4", "sum"),
}


@pytest.mark.parametrize("form", ORDINARY)
def test_an_ordinary_file_is_read(form, read):
    assert read(ORDINARY[form]) == ROWS


REFUSED = {
    "bare decimal commas": (
        "id,y,s\n1,0,0,1\n2,1,0,2\n3,0,0,3\n",
        "line 2 has 4 fields instead of 3",
    ),
    "a bare comma before an empty last column": (
        "y,q,r,s,note\n0,a,1,0.1,\n1,b,1,0.2,\n0,c,d,1,0.3,\n",
        "line 4 has 6 fields instead of 5",
    ),
    "row names or a spare separator": ("y;z;s\n1;0;1;\n2;1;2;\n", "line 1 has one field fewer"),
    "row names or a last field with no title": (
        table("id;y;z;s", "{n};{y};1;{s};7"),
        "line 1 has one field fewer",
    ),
    "cut in a line": ("y,s,z\n0,0.1,a\n1,0.", "line 3 has 2 fields instead of 3. It may be cut"),
    "cut in quotes": ('y,s,z\n0,0.1,"a"\n1,0.2,"b', "line 3 cannot be split.* cut short"),
    "text after quotes": ('y,s,z\n0,0.1,"red" shoes\n', 'line 2 cannot be split.*quote="none"'),
    "tied integers": (f"y,s\n0,{2**53}\n1,{2**53 + 1}\n", "line 3, column 's'.* more digits"),
    "totals": ("id,y,s\na,0,0.1\nb,1,0.2\nc,1,0.3\nTotal,2,0.2\n", "line 5 is a row of totals"),
    "totals of one positive": ("id,y,s\na,0,0.1\nb,1,0.2\nc,0,0.3\nSum,1,0.6\n", "row of totals"),
    "pandas' margins": ("y,s,id\n0,0.1,a\n1,0.2,b\n0,0.3,c\n1,0.6,All\n", "row of totals"),
    "zeros after a crash": ("y,s\n0,0.1\n1,0.2\n" + "\0" * 4096, "line 4 has 1 field"),
    "totals above empty rows": (
        "id,y,s\n" + "a,1,0.5\n" * 50_000 + "Total,50000,0.5\n" + ",,\n" * 200_000,
        "line 50002 is a row of totals",
    ),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_a_fault_is_named(fault, read):
    with pytest.raises(ValueError, match=REFUSED[fault][1]):
        read(REFUSED[fault][0])


@pytest.mark.parametrize("name", ["", "Gesamt"])
def test_sums_of_trials_are_totals_under_any_name(name, tmp_path):
    text = f"ad,y,n,s\na,1,10,0.1\nb,4,10,0.4\nc,2,10,0.3\n{name},7,30,0.27\n"
    with pytest.raises(ValueError, match="line 5 is a row of totals"):
        rocsweep.evaluate("y", "s", trials="n", data=write(tmp_path / "ads.csv", text))


def test_large_scores_that_a_float_holds_are_read(read):
    assert read(f"y,s\n0,{2**53}\n1,{2**53 + 2}\n0,1e300\n") == [
        (0, 2**53),
        (1, 2**53 + 2),
        (0, 1e300),
    ]


def test_a_row_like_a_header_of_numbers_is_a_row(tmp_path):
    assert rows_of(write(tmp_path / "log", "0,1\n0,1\n1,2\n"), "0", "1") == [(0, 1), (1, 2)]


@pytest.mark.parametrize("separator", [",", "\t", "   "])
@pytest.mark.parametrize("between", [0, 59_000])
def test_two_stray_quotes_swallow_no_rows(separator, between, read):
    lines = ["y,s,query", "0,0.1,a", '1,0.2,"air', *["0,0.3,b"] * between, '1,0.4,55"']
    text = "\n".join(lines).replace(",", separator)
    with pytest.raises(ValueError, match=r'line 3 is ambiguous.*quote="none".*quote="standard"'):
        read(text)
    assert len(read(text, quote="none")) == between + 3
    assert read(text, quote="standard") == ROWS[:2]


def test_a_lone_quote_among_tabs_is_text_past_the_limit(read, monkeypatch):
    monkeypatch.setattr("rocsweep._sources._delimited.LINE_LIMIT", 2**19)
    text = 'y,s,query\n1,0.2,"air max\n' + "0,0.3,and so on\n" * 60_000
    assert len(read(text.replace(",", "\t"))) == 60_001
    with pytest.raises(ValueError, match="line 2 cannot be split"):
        read(text)


def test_a_late_backslash_names_its_option(read, tmp_path):
    text = "y,s,q\n" + "0,0.1,plain words\n" * 20_000 + '1,0.2,"a \\"b\\", c\\\\"\n'
    with pytest.raises(ValueError, match=r'line 20002 cannot be split.*quote="backslash"'):
        read(text)
    assert read(text, quote="backslash", by="q")[-1] == (1, 0.2, 'a "b", c\\')
    call = (tmp_path / "log", "--label", "y", "--score", "s")
    assert "--quote backslash" in command(*call)[2]
    assert command(*call, "--quote", "backslash")[0] == 0


def test_an_unknown_way_of_quoting_is_refused(read):
    with pytest.raises(ValueError, match='quote is "standard", "backslash" or "none", not \'"\''):
        read("y,s\n0,1\n", quote='"')


@pytest.mark.parametrize("seed", range(40))
def test_keys_and_lines_are_the_csv_modules_wherever_pieces_end(seed, read, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(_streams, "PIECE_BYTES", rng.randint(20, 200))
    separator = rng.choice(",;\t| ")

    def key():
        return "".join(rng.choices('aé ,;\t|"\n\\', k=rng.randrange(30))).join(
            rng.choice(["xx", '""'])
        )

    rows = [(key(), rng.randrange(2), rng.random(), key()) for _ in range(200)]
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC])
    writer = csv.writer(text := io.StringIO(), delimiter=separator, quoting=quoting)
    writer.writerows([("a", "y", "s", "b"), *rows])
    assert read(text.getvalue(), group="a", by="b") == rows
    line = text.getvalue().count("\n") + 1
    writer.writerow(("a", 0, "high", "b"))
    with pytest.raises(ValueError, match=f"line {line}, column 's'"):
        read(text.getvalue())


@pytest.mark.parametrize("spare", ["", "0,5%\n"], ids=["as numbers", "as text"])
def test_numbers_are_rounded_as_python_rounds_them(spare, read):
    rng = random.Random(0)
    cells = [
        f"{rng.uniform(-9, 9):.{rng.randrange(25)}f}e{rng.randint(-320, 9)}" for _ in range(2000)
    ]
    cells += ["+1", ".5", "5.", "007", "-0", "1E3"]
    rows = read("y,s\n" + "".join(f"1,{cell}\n" for cell in cells) + spare)
    assert [score for _, score in rows[: len(cells)]] == list(map(float, cells))


@pytest.mark.parametrize("spare", ["0,0.5,1", "false,50%,100%"], ids=["as numbers", "as text"])
def test_every_missing_word_is_missing_in_every_role(spare, tmp_path):
    words = [spelt for word in MISSING_WORDS for spelt in (word, word.upper(), f" {word.title()} ")]
    lines = [line for w in words for line in (f"{w},0.5,1", f"1,{w},1", f"1,0.5,{w}")]
    path = write(tmp_path / "log", "\n".join(["y,s,w", *["1,0.6,1", spare] * 2, *lines]))
    report = rocsweep.evaluate("y", "s", data=path, sample_weight="w", skip_missing=True)
    assert (report.rows, report.skipped_rows, report.auc) == (4, len(lines), 1)


@pytest.mark.parametrize(("no", "yes"), [("None", "Stroke"), ("Stroke", "None"), ("EU", "NA")])
def test_a_class_may_have_the_name_of_a_missing_value(no, yes, tmp_path):
    text = f"y,s\n{no},0.1\n{yes},0.2\n{no},0.3\n{yes},0.4\nn/a,0.5\n#NULL!,0.5\n"
    path = write(tmp_path / "log", text)
    report = rocsweep.evaluate("y", "s", data=path, pos_label=yes, skip_missing=True)
    assert (report.auc, report.skipped_rows) == (0.75, 2)


def test_thousands_are_read_where_the_decimal_mark_shows(read):
    text = 'y,s,n\n0,0.1,"80,000"\n1,0.2,"1,234,567"\n0,0.3,"1,234.5"\n'
    assert [row[2] for row in read(text, trials="n")] == [80_000, 1_234_567, 1234.5]
    text = "y;s;n\n0;0,1;80,000\n1;0,2;1.234,5\n1;0,2;1\xa0234\xa0567,5\n"
    assert [row[2] for row in read(text, trials="n")] == [80, 1234.5, 1_234_567.5]
    with pytest.raises(ValueError, match="line 2, column 'n': '80,000' is ambiguous"):
        read('y,s,n\n0,700,"80,000"\n', trials="n")


@pytest.mark.parametrize(
    ("other", "where"),
    [("1;1.500;2", None), ("1;NA;2\n1;1.500;2\n1;5%;2", None), ("1;2;1.500", "bid > 1")],
)
def test_a_point_for_thousands_is_refused_in_any_order_of_parts(other, where, tmp_path):
    parts = [
        write(tmp_path / "a", "y;s;bid\n0;0,25;2\n"),
        write(tmp_path / "b", f"y;s;bid\n{other}\n"),
    ]
    for order in permutations(parts):
        with pytest.raises(ValueError, match=r"'1\.500' is ambiguous.*'0,25'"):
            rows_of(list(order), "y", "s", where=where)


COMPRESS = {
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zstd": zstd.compress,
}
HALVES = b"y,s\n0,0.1\n1,0.", b"2\n0,0.3\n1,0.4\n"


@pytest.mark.parametrize("compression", COMPRESS)
def test_a_compressed_file_is_read_to_its_end_or_refused(compression, read):
    first, second = map(COMPRESS[compression], HALVES)
    assert read(first + second) == ROWS
    for rest in (b"?" + second[1:], second[:3], second[:-2], second + b"garbage", second + b"\n"):
        with pytest.raises(ValueError, match="log cannot be decompressed"):
            read(first + rest)


@pytest.mark.parametrize("compression", COMPRESS)
def test_a_stream_of_many_pieces_is_read_in_another_encoding(compression, read):
    text = "y,s,国家\n" + f"1,0.5,{'中' * 100}\n" * 4000
    assert read(COMPRESS[compression](text.encode("gbk")), encoding="gbk") == [(1, 0.5)] * 4000


def test_padding_and_skippable_frames_are_passed_over(read):
    first, second = map(lzma.compress, HALVES)
    assert read(first + bytes(2**19) + second + bytes(4)) == ROWS
    skippable = b"\x50\x2a\x4d\x18\x04\0\0\0note"
    assert read(b"".join(skippable + zstd.compress(half) for half in HALVES)) == ROWS


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes and signals")
def test_ctrl_c_stops_the_wait_for_a_quiet_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    call = [sys.executable, "-m", "rocsweep", pipe, "--label", "y", "--score", "s"]
    with subprocess.Popen(call, stderr=subprocess.DEVNULL) as child, open(pipe, "wb", 0) as writer:
        writer.write(b"y,s\n0,0.1\n")
        time.sleep(0.3)
        child.send_signal(signal.SIGINT)
        assert child.wait(30) == 130
