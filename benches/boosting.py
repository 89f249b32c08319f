"""The time of a boosting round with rocsweep's validation metrics, beside the built-in ones.

    python benches/boosting.py [--rows 1_000_000] [--rounds 8]

The training set is tiny, so that a round is mostly the scoring of the validation set. Each figure
is the median round. A callback that does nothing shows the floor: growing a tree and predicting.
"""

import argparse
import time

import lightgbm
import numpy as np
import xgboost

import rocsweep
from rocsweep.callbacks import LightGBMMetric, XGBoostMetric

THREADS = 2
WARM_UP = 20
"""Rounds without a metric. The first few trees give too few distinct scores to be typical."""


def clicks(rows, seed):
    rng = np.random.default_rng(seed)
    features = rng.standard_normal((rows, 8), dtype=np.float32)
    labels = features.sum(axis=1) / 3 + rng.logistic(size=rows) > 3.9
    return features, labels.astype(np.float32)


def median_round(step, evaluate, rounds):
    for _ in range(WARM_UP):
        step()
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        step()
        evaluate()
        times.append(time.perf_counter() - start)
    return 1e3 * np.median(times)


def lightgbm_rounds(train, valid, rounds):
    options = {"objective": "binary", "verbose": -1, "num_threads": THREADS}
    train = lightgbm.Dataset(*train, params=options)
    valid = train.create_valid(*valid, params=options)

    def run(metric):
        built_in, custom = (metric, None) if isinstance(metric, str) else ("None", metric)
        model = lightgbm.Booster({**options, "metric": built_in}, train)
        model.add_valid(valid, "valid")
        return median_round(model.update, lambda: model.eval_valid(custom), rounds)

    return run


def xgboost_rounds(train, valid, rounds):
    options = {"objective": "binary:logistic", "nthread": THREADS, "disable_default_eval_metric": 1}
    train, valid = xgboost.DMatrix(*train), xgboost.DMatrix(*valid)

    def run(metric):
        built_in, custom = (
            ({"eval_metric": metric}, None) if isinstance(metric, str) else ({}, metric)
        )
        model = xgboost.Booster(options | built_in, [train, valid])
        return median_round(
            lambda: model.update(train, model.num_boosted_rounds()),
            lambda: model.eval_set([(valid, "valid")], feval=custom, output_margin=False),
            rounds,
        )

    return run


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=1_000_000, help="in the validation set")
    parser.add_argument("--rounds", type=int, default=8)
    options = parser.parse_args()
    rocsweep.set_threads(THREADS)
    train, valid = clicks(10_000, 0), clicks(options.rows, 1)
    users = np.random.default_rng(2).integers(0, options.rows // 50, options.rows)

    print(f"{options.rows:,} validation rows, {valid[1].mean():.1%} positive, {THREADS} threads")
    print("| Library | Metric | ms a round |\n|---|---|---:|")
    for library, prepare, kind, built_in in [
        ("LightGBM", lightgbm_rounds, LightGBMMetric, ["auc", "average_precision"]),
        ("XGBoost", xgboost_rounds, XGBoostMetric, ["auc", "aucpr"]),
    ]:
        run = prepare(train, valid, options.rounds)
        cases = {"a callback that does nothing": lambda *_: []}
        cases |= {f"built-in {name}": name for name in built_in}
        cases |= {f"rocsweep {name}": kind(name) for name in ("roc_auc", "average_precision", "ks")}
        cases["rocsweep group_auc"] = kind("group_auc", groups=[(valid[1], users)])
        for name, metric in cases.items():
            print(f"| {library} | {name} | {run(metric):.1f} |", flush=True)


if __name__ == "__main__":
    main()
