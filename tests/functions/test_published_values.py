"""Real data, against values that others have published."""

import json

import pandas as pd
import pytest

from rocsweep import auc, average_precision_score, ks_score, precision_recall_curve, roc_auc_score


def cases(folder, metric):
    found = json.loads((folder / "expected.json").read_text())
    chosen = [case for case in found if case["metric"] == metric]
    assert chosen
    for case in chosen:
        yield case, pd.read_csv(folder / case["file"])


def columns(case, frame, score):
    reverse = case.get("higher_score", case["positive"]) != case["positive"]
    return {
        "y_true": frame[case["label"]],
        "y_score": -frame[score] if reverse else frame[score],
        "pos_label": case["positive"],
        "sample_weight": frame.get(case.get("weight")),
    }


def trapezoid_pr_area(**rows):
    precision, recall, _ = precision_recall_curve(**rows)
    return auc(recall, precision)


BINARY = {
    "auc": [roc_auc_score],
    "average_precision": [average_precision_score],
    "pr_auc_trapezoid": [trapezoid_pr_area],
    "partial_auc_mcclish": [lambda **rows: roc_auc_score(**rows, max_fpr=0.1)],
    "[ks_or_youden,pROC_midpoint_threshold]": [ks_score],
    "[ks,gini]": [ks_score, lambda **rows: 2 * roc_auc_score(**rows) - 1],
    "[auc,ks_abs]": [roc_auc_score, ks_score],
    "[auc,average_precision,log_loss,normalized_entropy,pcoc]": [
        roc_auc_score,
        average_precision_score,
    ],
}


def as_list(value):
    return value if isinstance(value, list) else [value]


@pytest.mark.parametrize("metric", BINARY)
def test_two_classes(shared_data, metric):
    for case, frame in cases(shared_data, metric):
        values = [
            function(**columns(case, frame, score))
            for score in as_list(case["score"])
            for function in BINARY[metric]
        ]
        expected = as_list(case["expected"])[: len(values)]
        assert values == pytest.approx(expected, abs=case["abs_tol"]), case


def hand_till(case, frame):
    return roc_auc_score(frame[case["label"]], frame[sorted(case["score"])], multi_class="ovo")


MULTICLASS = {
    "macro_one_vs_rest_average_precision": lambda case, frame: average_precision_score(
        frame[case["label"]], frame[sorted(case["score"])]
    ),
    "hand_till_auc": lambda case, frame: hand_till(case, frame[frame["Resample"] >= "Fold06"]),
    "hand_till_auc_by_slice": lambda case, frame: [
        hand_till(case, part) for _, part in frame.groupby(case["by"])
    ],
}


@pytest.mark.parametrize("metric", MULTICLASS)
def test_four_classes(shared_data, metric):
    for case, frame in cases(shared_data, metric):
        expected = pytest.approx(case["expected"], abs=case["abs_tol"])
        assert MULTICLASS[metric](case, frame) == expected
