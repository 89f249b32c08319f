import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import rocsweep


def sweep_of(partition):
    return rocsweep.Sweep(partition["click"], partition["pctr"])


@pytest.mark.parametrize("scheduler", ["threads", "processes"])
def test_partitions_merge_to_the_whole(scheduler):
    rng = np.random.default_rng(0)
    pctr = rng.beta(1, 20, 30_000).round(3)
    rows = pd.DataFrame({"click": rng.random(30_000) < pctr, "pctr": pctr})
    # Sorted by label and then filtered, so that some partitions hold one class and one is empty.
    rows = rows.sort_values("click", ignore_index=True).assign(place=np.arange(30_000))
    frame = dd.from_pandas(rows, npartitions=6)
    frame, rows = frame[frame["place"] >= 5_000], rows[rows["place"] >= 5_000]

    tasks = map(dask.delayed(sweep_of), frame.to_delayed())
    whole = rocsweep.Sweep()
    for part in dask.compute(*tasks, scheduler=scheduler, num_workers=2):
        whole.merge(part)

    report = whole.report()
    assert report.rows == 25_000
    assert report.auc == rocsweep.roc_auc_score(rows["click"], rows["pctr"])
    expected = metrics.average_precision_score(rows["click"], rows["pctr"])
    assert report.average_precision == pytest.approx(expected, abs=1e-12)


def test_columns_of_unknown_length_are_computed():
    frame = dd.from_dict({"click": [0, 1, 0, 1], "pctr": [0.1, 0.2, 0.3, 0.4]}, npartitions=2)
    assert rocsweep.roc_auc_score(frame["click"], frame["pctr"]) == 0.75
    assert rocsweep.evaluate(frame["click"].values, frame["pctr"].values).auc == 0.75
    with pytest.raises(TypeError, match=r"not dask\.DataFrame"):
        rocsweep.evaluate("click", "pctr", data=frame)
