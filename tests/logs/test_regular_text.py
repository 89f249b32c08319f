"""The core's reader of regular text must give what the csv module's path gives, or give way."""

import csv
import io
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from log_files import rows_of, write

from rocsweep import _core


def read(spans, width, types, quoted=True):
    arrays = _core.read_delimited(spans, ord(","), width, quoted, list(enumerate(types)))
    return arrays and list(zip(*(pl.Series(array).to_list() for array in arrays), strict=True))


def by_csv_module(text):
    records = csv.reader(io.StringIO(text, newline=""), strict=True)
    return [tuple(field or None for field in record) for record in records]


@settings(max_examples=300)
@given(
    rows=st.lists(st.tuples(*[st.text('aé用 ,"\n\r', max_size=40)] * 2), min_size=1, max_size=8),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    copies=st.sampled_from([1, 400]),
    cuts=st.lists(st.floats(0, 1), max_size=3),
)
def test_written_records_are_read_wherever_spans_are_cut(rows, quoting, copies, cuts):
    text = io.StringIO()
    csv.writer(text, quoting=quoting).writerows([(a, "x", b) for a, b in rows] * copies)
    data = text.getvalue().encode()
    ends = [0, *sorted(int(cut * len(data)) for cut in cuts), len(data)]
    spans = [data[start:end] for start, end in pairwise(ends)]
    assert read(spans, 3, ["String"] * 3) == by_csv_module(text.getvalue())


def test_damaged_text_is_read_as_the_csv_module_reads_it_or_not_at_all():
    rng = np.random.default_rng(0)
    clean = 'a,"b,""c",d\n"e\nf",,g\r\n' * 4
    accepted = 0
    for _ in range(5000):
        letters = list(clean)
        for at in rng.integers(0, len(letters), rng.integers(1, 4)):
            letters[at] = rng.choice(["", '"', ",", "\n", "z", '""'])
        text = "".join(letters)
        if (rows := read([text.encode()], 3, ["String"] * 3)) is not None and (
            text.count("\r") == text.count("\r\n")  # to the csv module a lone return ends a line
        ):
            accepted += 1
            assert rows == by_csv_module(text), text
    assert 300 < accepted < 3000


@pytest.mark.parametrize(
    "data",
    [
        b"1,2\n3\n4,5,6\n",
        b"1\n2\n",
        b"1,2\n\n",
        b",\r\n",
        b"1,2",
        b'1,"2\n',
        b'1,2"\n',
        b"1,\xe9\n",
    ],
)
def test_irregular_text_gives_way(data):
    for before in (0, 15, 16, 1023, 1024):
        assert read([b"1,2\n" * before + data], 2, ["Int8"]) is None


def test_numbers_are_rounded_correctly_and_nulls_keep_their_rows():
    rng = np.random.default_rng(0)
    values = rng.standard_normal(5000) * 10.0 ** rng.integers(-320, 300, 5000)
    texts = [f"{value:.{at % 25}e}" if at % 700 else " " for at, value in enumerate(values)]
    data = "".join(f'{at % 256 - 128}, {text},"{text}"\n' for at, text in enumerate(texts))
    numbers = [float(text) if text.strip() else None for text in texts]
    expected = [(at % 256 - 128, number, number) for at, number in enumerate(numbers)]
    assert read([data.encode()], 3, ["Int8", "Float64", "Float64"]) == expected


@pytest.mark.parametrize("label", ["128", "0.5", "1e0", "1 1", "+"])
def test_a_label_is_never_cut_to_fit(label):
    assert read([f"{label},x\n".encode()], 2, ["Int8"]) is None


def test_thousands_of_columns(tmp_path):
    names = ",".join(f"c{at}" for at in range(5000))
    path = write(tmp_path / "log.csv", f"click,{names},pctr\n" + f"300,{names},0.5\n" * 3)
    assert rows_of(path) == [(300, 0.5)] * 3


def test_a_small_parquet_file_of_many_rows_is_read_whole(tmp_path):
    frame = pl.DataFrame({"click": [0, 1] * 25_000, "pctr": 0.5})
    assert rows_of(write(tmp_path / "log.parquet", frame)) == frame.rows()
