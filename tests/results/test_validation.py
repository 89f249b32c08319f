"""The core's call that only validates refuses what its computing calls refuse."""

import numpy as np
import pytest

from rocsweep import _core

ROWS = 100_000


def columns():
    rng = np.random.default_rng(0)
    names = "label", "first", "second", "weight", "counts"
    values = rng.integers(0, 2, ROWS), *rng.random((3, ROWS)), rng.integers(1, 3, ROWS)
    return {name: column.astype(float) for name, column in zip(names, values, strict=True)}


def arguments(label, first, second, weight, counts):
    return (label, 1, 0), [first, second], (weight, None, counts)


def test_sound_rows_give_their_weight():
    sound = columns()
    assert _core.validate(*arguments(**sound)) == pytest.approx(sound["weight"] @ sound["counts"])


@pytest.mark.parametrize(
    "faults",
    [
        [("label", 70_000, 2)],
        [("first", 90_000, np.nan), ("second", 80_000, np.inf)],
        [("weight", 3, -1), ("first", 4, np.nan)],
        [("counts", ROWS - 1, 0.5)],
        [("counts", 0, 2.0**53)],
        [("weight", 0, 2e307)],
    ],
    ids=str,
)
def test_errors_are_those_of_a_study(faults):
    spoiled = columns()
    for name, row, value in faults:
        spoiled[name][row] = value
    with pytest.raises(ValueError) as expected:  # noqa: PT011
        _core.Study([False, False], 10**9, None).update(*arguments(**spoiled), None, None, None)
    with pytest.raises(expected.type) as found:
        _core.validate(*arguments(**spoiled))
    assert found.value.args == expected.value.args
