"""An iterable of batches gives the result of all its rows at once."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from log_files import log

import rocsweep
from same_results import assert_same

LOG = log(3_000).with_columns(name="u" + pl.col("user").cast(pl.String))
FORMS = {
    "polars": lambda frame: frame,
    "pandas": lambda frame: frame.to_pandas(),
    "arrow": lambda frame: frame.to_arrow(),
    "arrays": lambda frame: {column.name: column.to_numpy() for column in frame},
    "fixed text": lambda frame: {column.name: np.array(column.to_list()) for column in frame},
    "lists": lambda frame: frame.to_dict(as_series=False),
}
Y, S = [0, 1], [0.1, 0.2]


@pytest.mark.parametrize("group", ["user", "name"])
@pytest.mark.parametrize("where", [None, "hour > 9 AND country != 'JP'"])
@pytest.mark.parametrize("forms", [*([form] for form in FORMS), list(FORMS)], ids=str)
def test_batches_give_the_result_of_one_frame(forms, where, group):
    parts = [LOG.clear(), *LOG.iter_slices(250)]
    batches = (FORMS[forms[at % len(forms)]](part) for at, part in enumerate(parts))
    options = {"group": group, "by": "country", "where": where}
    found = rocsweep.compare("click", ["pctr", "other"], data=batches, **options)
    expected = rocsweep.compare("click", ["pctr", "other"], data=LOG, **options)
    assert_same(found.to_dict(), expected.to_dict())


def test_a_loop_may_reuse_its_buffers_and_spill(tmp_path):
    rows = log(1_500_000)

    def batches():
        buffers = {
            name: rows[name][:10_000].to_numpy().copy() for name in ("click", "pctr", "user")
        }
        for part in rows.iter_slices(10_000):
            for name, buffer in buffers.items():
                buffer[:] = part[name].to_numpy()
            yield buffers

    found = rocsweep.evaluate("click", "pctr", data=batches(), group="user", memory="22MB")
    expected = rocsweep.evaluate("click", "pctr", data=rows, group="user")
    assert (found.auc, found.groups) == (expected.auc, expected.groups)
    assert found.gauc == pytest.approx(expected.gauc, abs=1e-12)


def test_a_mapping_is_one_batch_and_a_sweep_takes_batches():
    batch = {"y": Y, "s": S}
    assert rocsweep.evaluate("y", "s", data={"y": Y * 2, "s": S * 2}).auc == 1
    assert rocsweep.Sweep().update("y", "s", data=[batch] * 3).rows == 6


def test_a_batch_with_no_keys_at_all_is_ungrouped():
    batches = [{"y": Y, "s": S, "user": user} for user in (["a"] * 2, [None] * 2, [None] * 2) * 2]
    report = rocsweep.evaluate("y", "s", data=batches, group="user")
    assert (report.rows, report.groups, report.ungrouped_rows) == (12, 1, 8)


def test_masked_entries_are_null_to_where():
    batch = {"y": Y * 3, "s": S * 3, "hour": np.ma.array([1] * 6, mask=[0] * 4 + [1] * 2)}
    assert rocsweep.evaluate("y", "s", data=[batch], where="hour = 1").rows == 4


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"y": Y, "s": [0.1, np.nan], "user": [1, 1]}, "Batch 1, row 1, column 's': the value"),
        ({"y": Y, "s": [0.1], "user": [1, 1]}, "Batch 1's 's' has 1"),
        ({"y": [], "s": S, "user": [1, 1]}, "Batch 1's 'y' has 0"),
        ({"y": Y, "s": S}, "Batch 1 has no column 'user'"),
        ({"y": Y, "s": S, "user": None}, "Batch 1 has None as its column 'user'"),
        ({"y": Y, "s": S, "user": ["1", "1"]}, "keys of one kind"),
        ({"y": Y, "s": S, "user": pd.to_datetime([0, 0])}, "Give times one type"),
        (pa.table([Y, S, S, Y], ["y", "s", "s", "user"]), "2 columns named 's'"),
        ((Y, S), "Batch 1 of data is tuple"),
    ],
)
def test_a_bad_batch_is_named(second, message):
    with pytest.raises((ValueError, TypeError), match=message):
        rocsweep.evaluate("y", "s", data=[{"y": Y, "s": S, "user": [1, 1]}, second], group="user")


def test_an_exhausted_iterator_is_no_empty_success():
    with pytest.raises(ValueError, match="there are no rows"):
        rocsweep.evaluate("y", "s", data=iter([]))
