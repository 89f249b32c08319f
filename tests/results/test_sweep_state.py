import copy
import math
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from results_oracle import cases, check_report, check_same

from rocsweep import Sweep, _core, evaluate
from rocsweep._base.budget import parse_memory

Y = [0, 1, 0, 1]
S = [0.1, 0.2, 0.3, 0.4]


@given(cases(), st.randoms(use_true_random=True))
def test_any_batching_and_merging_gives_the_result_of_one_call(case, random):
    owners = np.array([random.randrange(6) for _ in case.y])
    sweeps = [Sweep(lower_is_positive=case.lower) for _ in range(3)]
    for owner in range(6):
        part = case.part(owners == owner)
        random.choice(sweeps).update(part.y, part.scores, **part.counts)
    whole = sweeps[0].merge(pickle.loads(pickle.dumps(sweeps[1])).merge(sweeps[2]))
    assert whole.rows == len(case.y)
    check_report(whole.report(), case.oracle())


def test_rows_may_follow_a_question():
    sweep = Sweep(Y, S)
    assert sweep.report().auc == 0.75
    sweep.update([1, 0], [0.05, 0.3])
    assert sweep.report() == evaluate([*Y, 1, 0], [*S, 0.05, 0.3])


def test_plain_weighted_and_aggregated_batches_mix():
    sweep = Sweep(Y, S).update(Y, S, sample_weight=[2, 0.5, 1, 3]).update([2], [0.3], trials=[3])
    weights = [1] * 4 + [2, 0.5, 1, 3] + [1] * 3
    expected = evaluate(Y * 2 + [1, 1, 0], S * 2 + [0.3] * 3, sample_weight=weights)
    check_same(sweep.report().to_dict(), expected.to_dict() | {"rows": 9})


@pytest.mark.parametrize("how", ["update", "merge"])
def test_score_types_may_change_between_batches(how):
    rng = np.random.default_rng(0)
    kinds = [np.float32, np.int8, np.float16, bool, np.float64, np.uint64]
    batches = [(rng.integers(0, 2, 50), (3 * rng.random(50)).astype(kind)) for kind in kinds]
    sweep = Sweep()
    for batch in batches:
        sweep.update(*batch) if how == "update" else sweep.merge(Sweep(*batch))
    y, scores = (np.concatenate(column, dtype=np.float64) for column in zip(*batches, strict=True))
    check_same(sweep.report().to_dict(), evaluate(y, scores).to_dict())


def test_types_that_cannot_mix_exactly_are_refused():
    sweep = Sweep(Y, np.array([0, 1, 2, 3]) + 2**60)
    with pytest.raises(ValueError, match="float"):
        sweep.update(Y, S)
    assert (sweep.rows, sweep.report().auc) == (4, 0.75)


def test_merge_leaves_the_other_sweep_alone():
    one, other = Sweep(Y, S), Sweep(Y[::-1], S)
    one.merge(other).update(Y, S)
    assert (one.rows, other.report()) == (12, evaluate(Y[::-1], S))


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (lambda: Sweep(Y, S, lower_is_positive=True), "opposite ways"),
        (lambda: Sweep(Y, S, pos_label=0), "different labels"),
        (lambda: Sweep([-1, 1, -1, 1], S), "different labels"),
    ],
)
def test_sweeps_that_disagree_do_not_merge(other, message):
    sweep = Sweep(Y, S)
    with pytest.raises(ValueError, match=message):
        sweep.merge(other())
    assert sweep.rows == 4


def test_a_bare_sweep_merges_with_any_labels():
    named = Sweep(list("abab"), S, pos_label="b")
    total = Sweep().merge(named).merge(Sweep()).update(list("abab"), S)
    assert (total.rows, total.report().auc) == (8, 0.75)


def test_a_third_label_is_refused_also_after_one_class_batches_and_a_pickle():
    sweep = Sweep(["click"] * 2, [0.2, 0.4], pos_label="click").update(["view"] * 2, [0.1, 0.3])
    sweep = pickle.loads(pickle.dumps(sweep))
    with pytest.raises(ValueError, match="'buy'"):
        sweep.update(["buy"], [0.5])
    assert sweep.report().auc == 0.75


def test_a_failed_batch_teaches_no_label_and_counts_no_row():
    sweep = Sweep()
    with pytest.raises(ValueError, match="y_score, row 2"):
        sweep.update([-1, 1, 1], [math.nan, 0.5, math.inf], skip_missing=True)
    assert sweep.update(Y, S).report() == evaluate(Y, S)


def test_a_failure_in_a_later_file_leaves_the_sweep_as_it_was(tmp_path):
    (tmp_path / "a.csv").write_text("y,s\n" + "no,0.5\nyes,\n" * 50_000)
    (tmp_path / "b.csv").write_text("y,s\nyes,0.5\nmaybe,0.5\n")
    sweep = Sweep(["yes", "yes"], [0.2, 0.4], pos_label="yes")
    with pytest.raises(ValueError, match=r"b\.csv"):
        sweep.update("y", "s", data=tmp_path, skip_missing=True)
    assert sweep.update(["nay", "nay"], [0.1, 0.3]).report() == evaluate(Y, S)


def test_an_interrupted_update_leaves_the_sweep_as_it_was():
    sweep = Sweep([1, 1], [0.2, 0.4])
    endless = np.broadcast_to(np.int8(-1), 10**12), np.broadcast_to(np.float32(0.5), 10**12)
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        sweep.update(*endless)
    assert sweep.update([0, 0], [0.1, 0.3]).report() == evaluate(Y, S)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_update_reads_frames_and_counts_skipped_rows(frame):
    data = frame({"y": [*Y, 1, 0], "s": [*S, None, 0.9], "day": [1] * 5 + [2]})
    sweep = Sweep(Y, S).update("y", "s", data=data, where="day = 1", skip_missing=True)
    report = copy.copy(sweep).merge(sweep).report()
    assert (report.rows, report.skipped_rows, report.auc) == (16, 2, 0.75)


def test_eight_threads_share_one_sweep():
    rng = np.random.default_rng(1)
    y, scores = rng.integers(0, 2, (64, 2000)), rng.random((64, 2000))
    scores[:, 0] = math.nan
    sweep, twin = Sweep(Y, S), Sweep()

    def work(at):
        with pytest.raises(ValueError, match="infinite"):
            sweep.update(Y, [math.nan, 0, 0, math.inf], skip_missing=True)
        if at % 3 == 0:
            sweep.update(y[at], scores[at], skip_missing=True)
        elif at % 3 == 1:
            data = pl.DataFrame({"y": y[at], "y_score": scores[at]})
            sweep.update("y", "y_score", data=data, skip_missing=True)
        else:
            sweep.merge(Sweep().update(y[at], scores[at], skip_missing=True)).merge(twin)
        report = sweep.report()
        assert report.rows == 4 + 1999 * report.skipped_rows

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(64)))
    expected = evaluate([*Y, *y.ravel()], [*S, *scores.ravel()], skip_missing=True)
    check_same(sweep.report().to_dict(), expected.to_dict())


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_is_independent(duplicate):
    sweep = Sweep(list("abab"), S, pos_label="a", lower_is_positive=True)
    twin = duplicate(sweep)
    assert twin.report() == sweep.report()
    twin.update(["b"], [0.5])
    assert (sweep.rows, twin.rows) == (4, 5)


def test_a_pickle_takes_the_default_budget_of_where_it_lands(monkeypatch):
    default, chosen = pickle.dumps(Sweep(Y, S)), pickle.dumps(Sweep(Y, S, memory="1GB"))
    monkeypatch.setattr(_core, "default_memory", lambda: 123_000_000)
    assert pickle.loads(default)._state.memory == 123_000_000
    assert pickle.loads(chosen)._state.memory == 10**9


def test_tied_state_grows_with_the_distinct_scores(tmp_path):
    rng = np.random.default_rng(2)
    y, scores = rng.integers(0, 2, 500_000), rng.integers(0, 100, 500_000) / 100
    # Forty million rows would spill, and find no directory.
    sweep = Sweep(memory="64MB", spill_dir=tmp_path)
    tmp_path.rmdir()
    for _ in range(80):
        sweep.update(y, scores)
    assert sweep.report().auc == evaluate(y, scores).auc
    assert len(pickle.dumps(sweep)) < 20_000


@pytest.mark.parametrize(
    ("memory", "size"),
    [("2GB", 2 * 10**9), ("512MiB", 2**29), (" 1.5 g ", 15 * 10**8), ("16mb", 16e6), (2e9, 2e9)],
)
def test_memory_sizes(memory, size):
    assert parse_memory(memory) == size


@pytest.mark.parametrize("memory", ["lots", "2 GBs", "-1GB", "", math.inf, [1]])
def test_a_size_that_is_not_one_is_refused(memory):
    with pytest.raises(ValueError, match='such as "2GB"'):
        Sweep(memory=memory)


def test_a_budget_must_leave_room_for_the_reader():
    data = pl.DataFrame({"y": Y, "s": S})
    with pytest.raises(ValueError, match='at least "22MB"'):
        evaluate("y", "s", data=data, memory="16MB")
    assert Sweep(Y, S, memory="22MB").update("y", "s", data=data).report().rows == 8


@pytest.mark.parametrize("memory", ["15MB", "2", 4])
def test_too_small_a_budget_is_refused(memory):
    with pytest.raises(ValueError, match='at least "16MB"'):
        evaluate(Y, S, memory=memory)
