"""Arrow's views and dictionaries give the result of the same text in a list."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from rocsweep import evaluate

ROWS = 900
RANDOM = np.random.default_rng(0)
LABELS = RANDOM.integers(0, 2, ROWS)
SCORES = np.where(RANDOM.random(ROWS) < 0.1, np.nan, RANDOM.random(ROWS) + LABELS / 4)
# Each third has 100 keys, and together they have more than int8 can number.
KEYS = [
    None if row % 37 == 0 else f"a key past twelve bytes {row % 100 + row // 300 * 40}"
    for row in range(ROWS)
]


def dictionaries(values, kind, **options):
    thirds = [pa.array(values[start : start + 300]) for start in range(0, ROWS, 300)]
    coded = [third.dictionary_encode(**options) for third in thirds]
    return pa.chunked_array(
        pa.DictionaryArray.from_arrays(
            third.indices.cast(pa.int8()), pa.array(third.dictionary.to_pylist(), kind)
        )
        for third in coded
    )


CONTAINERS = {
    "view": lambda values: pa.array(values, pa.string_view()),
    "int8 dictionaries": lambda values: dictionaries(values, pa.string()),
    "dictionaries of views": lambda values: dictionaries(values, pa.string_view()),
    "null among the views": lambda values: dictionaries(
        values, pa.string_view(), null_encoding="encode"
    ),
}


def figures(report):
    slices = {key: (one.rows, one.auc) for key, one in (report.slices or {}).items()}
    return report.rows, report.skipped_rows, report.auc, report.gauc, slices


@pytest.mark.filterwarnings("ignore:.*(class|undefined)")
@pytest.mark.parametrize("role", ["group", "by"])
@pytest.mark.parametrize("holder", ["arrays", "pandas", "table"])
@pytest.mark.parametrize("wrap", CONTAINERS.values(), ids=CONTAINERS)
def test_text_as_labels_and_keys(wrap, holder, role):
    words = [["view", "click"][label] for label in LABELS]
    options = {"pos_label": "click", "skip_missing": True}
    expected = evaluate(words, SCORES, **{role: KEYS}, **options)
    assert expected.skipped_rows > 0

    table = pa.table({"y": wrap(words), "s": SCORES, "key": wrap(KEYS)})
    if holder == "arrays":
        report = evaluate(table["y"], table["s"], **{role: table["key"]}, **options)
    else:
        data = table.to_pandas(types_mapper=pd.ArrowDtype) if holder == "pandas" else table
        report = evaluate("y", "s", data=data, **{role: "key"}, **options)
    assert figures(report) == figures(expected)
