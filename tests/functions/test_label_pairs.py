"""The pair of labels, as an evaluation remembers it from batch to batch."""

import json
import pickle

import numpy as np
import pytest

from rocsweep import _core
from rocsweep._input.labels import Classes, Labels


def totals(classes, labels, scores=None):
    scores = np.zeros(len(labels)) if scores is None else np.array(scores)
    return classes.apply(
        Labels.read(labels, "y"), lambda pair: _core.scalar("auc", pair, scores, None)
    )[1:]


def test_the_negative_is_learnt_from_the_first_batch_that_has_one():
    classes = Classes()
    assert totals(classes, [1, 1]) == (2, 0)
    assert totals(classes, [1, -1]) == (1, 1)
    for later in ([1, 0], np.uint8([1, 255]), [True, False], [1, "a"]):
        with pytest.raises(ValueError, match="y, row 1: unexpected label"):
            totals(classes, later)


def test_batches_may_differ_in_type_and_in_order_of_appearance():
    classes = Classes()
    assert [totals(classes, b) for b in ([0, 0], [True, False], [1.0])] == [(0, 2), (1, 1), (1, 0)]
    classes = Classes("b")
    assert [totals(classes, list(b)) for b in ("aab", "bba", "a")] == [(1, 2), (2, 1), (0, 1)]


def test_a_failed_batch_teaches_nothing():
    classes = Classes()
    with pytest.raises(ValueError, match="y_score, row 0"):
        totals(classes, [-1, 1], [np.nan, 0])
    assert totals(classes, [0, 1]) == (1, 1)


@pytest.mark.parametrize(("labels", "row"), [(list("abac"), 3), ([2, 0, 1], 0), ([0, 2, 1], 1)])
def test_the_stray_label_is_the_one_that_is_blamed(labels, row):
    with pytest.raises(ValueError, match=f"y, row {row}: unexpected label"):
        totals(Classes(), labels)


def test_a_rare_negative_is_found():
    labels = np.full(1_000_000, 7, np.int8)
    labels[-2] = 3
    assert totals(Classes(np.int64(7)), labels) == (999_999, 1)


def test_the_pair_survives_json_and_pickle():
    classes = Classes(np.str_("b"))
    totals(classes, np.array(["a", "b"]))
    saved = json.dumps(classes.to_dict())
    for copy in (Classes.from_dict(json.loads(saved)), pickle.loads(pickle.dumps(classes))):
        assert totals(copy, ["a"]) == (0, 1)
        with pytest.raises(ValueError, match="unexpected label 'c'"):
            totals(copy, ["c", "b"])


def test_merging():
    zero, minus = Classes(), Classes()
    totals(zero, [0])
    totals(minus, [-1])
    assert Classes().merged(minus).negative == -1
    for other in (minus, Classes(0)):
        with pytest.raises(ValueError, match="different labels"):
            zero.merged(other)
