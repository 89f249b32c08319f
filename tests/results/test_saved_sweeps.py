import os
import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from results_oracle import cases, check_report, check_same

from rocsweep import Sweep, _core, evaluate

FIXTURES = Path(__file__).parent / "fixtures"
STEPS = np.arange(300)
LABELS = np.where(STEPS * 7 % 11 < STEPS // 60 + 1, "bad", "good")

# What each committed file holds. Never write those files again: users have their like.
SAVED_ROWS = {
    "plain": {"y_true": LABELS == "bad", "y_score": (STEPS / 300).astype(np.float32)},
    "scorecard": {
        "y_true": LABELS,
        "y_score": 800 - STEPS // 4,
        "pos_label": "bad",
        "lower_is_positive": True,
    },
    "weighted": {
        "y_true": STEPS // 100,
        "y_score": np.sqrt(STEPS // 2) - 5,
        "trials": STEPS % 5 + 2,
        "sample_weight": STEPS % 7 / 3,
    },
}


@pytest.fixture(params=SAVED_ROWS)
def saved(request, tmp_path):
    path = tmp_path / "day.sweep"
    Sweep(**SAVED_ROWS[request.param]).save(path)
    return path


@given(cases())
@settings(max_examples=40)
def test_a_loaded_sweep_has_every_figure(tmp_path_factory, case):
    path = tmp_path_factory.getbasetemp() / "case.sweep"
    Sweep(case.y, case.scores, **case.options).save(path)
    check_report(Sweep.load(path).report(), case.oracle())


@pytest.mark.parametrize("name", SAVED_ROWS)
def test_files_of_version_1_still_load(name):
    loaded = Sweep.load(FIXTURES / f"{name}-v1.sweep")
    check_same(loaded.report().to_dict(), evaluate(**SAVED_ROWS[name]).to_dict())


def test_a_file_remembers_labels_and_skipped_rows(tmp_path):
    path = tmp_path / "day.sweep"
    sweep = Sweep(pos_label="click")
    sweep.update(["view", "click", None] * 2, [0.1, 0.2, 0.3] * 2, skip_missing=True).save(
        str(path)
    )
    loaded = Sweep.load(path)
    assert loaded.update(["click"], [0.5]).report().skipped_rows == 2
    with pytest.raises(ValueError, match="'buy'"):
        loaded.update(["buy"], [0.5])


def test_an_empty_sweep_survives_a_pickle():
    sweep = pickle.loads(pickle.dumps(Sweep(lower_is_positive=True)))
    assert (sweep.rows, sweep.lower_is_positive) == (0, True)


def test_saving_again_replaces_the_file_and_leaves_no_other(saved):
    Sweep.load(saved).merge(Sweep.load(saved)).save(saved)
    assert Sweep.load(saved).rows == 600
    assert os.listdir(saved.parent) == [saved.name]


def test_a_missing_file_or_folder_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        Sweep.load(tmp_path / "absent")
    with pytest.raises(FileNotFoundError, match="absent"):
        Sweep().save(tmp_path / "absent" / "day.sweep")


def test_another_kind_of_file_is_refused(tmp_path):
    (tmp_path / "log.csv").write_text("click,pctr\n" + "1,0.5\n" * 100)
    with pytest.raises(ValueError, match=r"log\.csv.*not a saved sweep"):
        Sweep.load(tmp_path / "log.csv")


def test_a_newer_versions_file_says_so(saved):
    content = bytearray(saved.read_bytes())
    content[len(_core.SAVED_MAGIC)] += 1
    saved.write_bytes(content)
    with pytest.raises(ValueError, match="newer"):
        Sweep.load(saved)


def mutations(content, rng):
    for length in [*range(120), *rng.sample(range(len(content)), 100), len(content) - 1]:
        yield content[:length]
    yield content + b"\0"
    yield content * 2
    for _ in range(400):
        # Half of the damage goes to the header, where the lengths are.
        at = rng.randrange(rng.choice([150, len(content)]))
        width = rng.choice([1, 4, 8, 64])
        flipped = bytes([content[at] ^ 1 << rng.randrange(8)])
        yield content[:at] + flipped + content[at + 1 :]
        filling = rng.choice([b"", b"\0" * width, b"\xff" * width, rng.randbytes(width + 1)])
        yield content[:at] + filling + content[at + width :]


def test_any_damage_is_a_clear_error(saved):
    content = saved.read_bytes()
    for damaged in mutations(content, random.Random(0)):
        if damaged != content:
            saved.unlink()  # far quicker than overwriting, which some file systems flush
            saved.write_bytes(damaged)
            with pytest.raises(ValueError, match=r"damaged|newer|not a saved sweep"):
                Sweep.load(saved)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_saving_to_a_pipe_writes_through_it(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with ThreadPoolExecutor(1) as pool:
        loaded = pool.submit(Sweep.load, pipe)
        Sweep([0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4]).save(pipe)
    assert loaded.result().report().auc == 0.75
    assert pipe.is_fifo()
