"""Real data sets, against the values that their sources print."""

import json

import numpy as np
import pandas as pd
import pytest

from rocsweep import Sweep, compare, evaluate, group_auc_score, psi


def options(entry):
    return {
        "pos_label": entry["positive"],
        "lower_is_positive": entry.get("higher_score") == "good",
    }


def report(data, entry, score=None):
    columns = {"sample_weight": entry.get("weight"), "group": entry.get("cluster")}
    return evaluate(entry["label"], score or entry["score"], data=data, **columns, **options(entry))


def fields(*names):
    def read(data, entry):
        if isinstance(entry["score"], list):
            return [getattr(report(data, entry, score), names[0]) for score in entry["score"]]
        return [getattr(report(data, entry), name) for name in names]

    return read


def sweep(data, entry):
    return Sweep(**options(entry)).update(entry["label"], entry["score"], data=data)


def covariances_with_first(data, entry):
    models = entry["score"]
    both = compare(entry["label"], models, data=data, group=entry.get("cluster"), **options(entry))
    first, *later = (both.reports[model].auc_se ** 2 for model in models)
    return [first] + [
        (first + v - d.se**2) / 2 for v, d in zip(later, both.differences, strict=True)
    ]


def paired(data, entry):
    [found] = compare(entry["label"], entry["score"][::-1], data=data, **options(entry)).differences
    return [found.z, found.p_value, found.low, found.high]


def partial(data, entry):
    return sweep(data, entry).partial_auc(entry["fpr"][1], min_fpr=entry["fpr"][0])


def mcclish(data, entry):
    width = entry["fpr"][1]
    return (1 + (partial(data, entry) - width**2 / 2) / (width - width**2 / 2)) / 2


def youden(data, entry):
    """The source puts its threshold halfway to the next lower score."""
    point, scores = sweep(data, entry).best("youden"), data[entry["score"]]
    assert point.threshold == report(data, entry).ks_threshold == entry["observed_threshold_ge"]
    return [point.tpr - point.fpr, (point.threshold + scores[scores < point.threshold].max()) / 2]


def top_left(data, entry):
    point = sweep(data, entry).best("top_left")
    assert point.threshold == entry["observed_threshold_ge"]
    return [point.tpr, 1 - point.fpr]


def from_counts(data, entry):
    return evaluate(
        entry["positives"], entry["score"], data=data, trials=entry.get("total", "total")
    ).auc


def per_grade(data, entry):
    table = report(data, entry).gains
    return table["positives"] + table["negatives"]


def information_value(data, entry):
    bad, scores = data[entry["label"]] == entry["positive"], data[entry["score"]]
    assert psi(scores[bad], scores[~bad]) == pytest.approx(psi(scores[~bad], scores[bad]))
    return psi(scores[~bad], scores[bad])


def group_aucs(data, entry):
    columns = entry["label"], entry["score"], entry["group"]
    found = evaluate(*columns[:2], data=data, group=entry["group"])
    counts = found.groups, found.groups_used, found.group_rows_used
    assert counts == (entry["groups"], entry["groups_used"], entry["rows_used"])
    for weighting, value in found.gauc_by_weighting.items():
        alone = group_auc_score(*(data[name] for name in columns), weighting=weighting)
        assert alone == pytest.approx(value, abs=1e-14)
    lead = (found.gauc_by_weighting["uniform"] - 0.5) * found.groups_used
    return [*found.gauc_by_weighting.values(), 0.5 + lead / found.groups]


CHECKS = {
    "auc": fields("auc"),
    "average_precision": fields("average_precision"),
    "pr_auc_trapezoid": fields("pr_auc"),
    "brier": fields("brier"),
    "log_loss": fields("log_loss"),
    "[ks,gini]": fields("ks", "gini"),
    "[auc,ks_abs]": fields("auc", "ks"),
    "[auc,average_precision,log_loss,normalized_entropy,pcoc]": fields(
        "auc", "average_precision", "log_loss", "normalized_entropy", "pcoc"
    ),
    "delong_variance": lambda *given: np.square(fields("auc_se")(*given)),
    "obuchowski1997_variance": lambda *given: np.square(fields("auc_se")(*given)),
    "delong[se,ci95_low,ci95_high]": lambda *given: [
        report(*given).auc_se,
        *report(*given).auc_interval(method="wald"),
    ],
    "delong_covariance": lambda *given: covariances_with_first(*given)[1],
    "obuchowski1997_covariance_with_first": covariances_with_first,
    "delong_paired[z,p,diff_low,diff_high]": paired,
    "partial_auc_raw": partial,
    "partial_auc_mcclish": mcclish,
    "[ks_or_youden,pROC_midpoint_threshold]": youden,
    "closest_topleft[tpr,specificity]": top_left,
    "auc_from_counts": from_counts,
    "bads_then_goods_per_grade": per_grade,
    "information_value (= PSI of bads vs goods)": information_value,
    "gauc[impressions,clicks,uniform,pairs,uniform_with_one_class_as_0.5]": group_aucs,
}


@pytest.mark.parametrize("metric", CHECKS)
def test_published_value(shared_data, metric):
    entries = json.loads((shared_data / "expected.json").read_text())
    entries = [entry for entry in entries if entry["metric"] == metric]
    assert entries
    for entry in entries:
        data = pd.read_csv(shared_data / entry["file"])
        found, expected = np.ravel(CHECKS[metric](data, entry)), np.ravel(entry["expected"])
        assert found == pytest.approx(expected, rel=0, abs=entry["abs_tol"]), entry
