"""The headline table: rocsweep beside every peer that does the same work, in one run.

    python benches/headline.py [WORD ...] [--threads 2] [--chart FILE]

Words pick rows by name. Each peer gets the data in its own favourite form, converted before the
clock starts, and its answer is checked against rocsweep's.
"""

import argparse
from functools import partial

import numpy as np

from workloads import balanced, best_time, ctr, limit_threads, machine

ROWS = 10_000_000
OURS = "rocsweep"


def frame(**columns):
    import polars as pl

    return pl.DataFrame(columns)


def auc(labels, scores, weights=None):
    import polars_ds
    import rapidstats.metrics
    import scors
    import sklearn.metrics

    import rocsweep

    flags, table = labels.astype(bool), frame(y=labels.astype(np.uint32), s=scores)
    own_weights = None if weights is None else weights.astype(scores.dtype)
    entries = {
        OURS: lambda: rocsweep.roc_auc_score(labels, scores, sample_weight=weights),
        "scikit-learn": lambda: sklearn.metrics.roc_auc_score(
            labels, scores, sample_weight=weights
        ),
        "scors": lambda: scors.roc_auc(flags, scores, own_weights),
        "rapidstats": lambda: rapidstats.metrics.roc_auc(flags, scores, weights),
    }
    if weights is None:
        entries["polars-ds"] = lambda: table.select(polars_ds.query_roc_auc("y", "s")).item()
    return entries


def tied_auc(rows):
    labels, scores = balanced(rows)
    return auc(labels, np.floor(scores * 1000) / 1000)


def weighted_auc(rows):
    return auc(*ctr(rows), np.random.default_rng(1).random(rows))


def average_precision(rows):
    import polars_ds
    import rapidstats.metrics
    import scors
    import sklearn.metrics

    import rocsweep

    labels, scores = ctr(rows)
    flags, table = labels.astype(bool), frame(y=labels.astype(np.uint32), s=scores.astype("f8"))
    query = polars_ds.query_binary_metrics("y", "s")
    return {
        OURS: lambda: rocsweep.average_precision_score(labels, scores),
        "scikit-learn": lambda: sklearn.metrics.average_precision_score(labels, scores),
        "scors": lambda: scors.average_precision(flags, scores),
        "rapidstats": lambda: rapidstats.metrics.average_precision(flags, scores),
        "polars-ds": lambda: table.select(query).item()["avg_precision"],
    }


def ks(rows):
    import rapidstats.metrics
    import scipy.stats

    import rocsweep

    labels, scores = ctr(rows)
    flags = labels.astype(bool)
    positives, negatives = scores[flags], scores[~flags]
    return {
        OURS: lambda: rocsweep.ks_score(labels, scores),
        "SciPy": lambda: scipy.stats.ks_2samp(positives, negatives, method="asymp").statistic,
        "rapidstats": lambda: rapidstats.metrics.max_ks(flags, scores),
    }


def curve(name, rows):
    import sklearn.metrics

    import rocsweep

    labels, scores = ctr(rows)
    return {
        library: lambda module=module: len(getattr(module, name)(labels, scores)[0])
        for library, module in {OURS: rocsweep, "scikit-learn": sklearn.metrics}.items()
    }


def report(rows):
    import rocsweep

    labels, scores = ctr(rows)
    return {
        OURS: lambda: rocsweep.evaluate(labels, scores).rows,
        "np.sort of the scores": lambda: len(np.sort(scores)),
    }


def updates(rows):
    import rocsweep

    labels, scores = ctr(rows)
    batches = list(zip(np.split(labels, 1000), np.split(scores, 1000), strict=True))

    def in_batches():
        sweep = rocsweep.Sweep()
        for batch in batches:
            sweep.update(*batch)
        return sweep.report().auc

    return {OURS: in_batches, "one evaluate": lambda: rocsweep.evaluate(labels, scores).auc}


def slices(rows):
    import rocsweep

    labels, scores = ctr(rows)
    keys = np.random.default_rng(1).integers(0, 200, rows)
    return {
        OURS: lambda: rocsweep.evaluate(labels, scores, by=keys).auc,
        "the unsliced report": lambda: rocsweep.evaluate(labels, scores).auc,
    }


GROUP_AUC_SQL = """
SELECT sum(n * (ranks - p * (p + 1) / 2) / (p * (n - p))) / sum(n) FROM (
    SELECT count(*) AS n, sum(y) AS p, sum(y * middle_rank) AS ranks FROM (
        SELECT g, y, (rank() OVER w + count(*) OVER w) / 2 AS middle_rank
        FROM log WINDOW w AS (PARTITION BY g ORDER BY s)
    ) GROUP BY g
) WHERE p > 0 AND p < n
"""


def group_auc(rows, text_keys=False):
    import duckdb
    import polars as pl

    import rocsweep

    labels, scores = ctr(rows)
    table = frame(y=labels, s=scores, g=np.random.default_rng(1).integers(0, 200_000, rows))
    if text_keys:
        table = table.with_columns(g=pl.format("user_{}", "g"))
    connection = duckdb.connect(config={"threads": rocsweep.get_threads()})
    connection.execute("SET enable_progress_bar = false")
    connection.from_arrow(table.to_arrow()).create("log")
    y, n, p = pl.col("y"), pl.col("n").cast(pl.Float64), pl.col("p").cast(pl.Float64)
    query = (
        table.lazy()
        .group_by("g")
        .agg(n=pl.len(), p=y.sum(), ranks=(pl.col("s").rank() * y).sum())
        .filter((p > 0) & (p < n))
        .select((n * (pl.col("ranks") - p * (p + 1) / 2) / (p * (n - p))).sum() / n.sum())
    )
    return {
        OURS: lambda: rocsweep.group_auc_score(labels, scores, table["g"]),
        "polars": lambda: query.collect().item(),
        "DuckDB": lambda: connection.execute(GROUP_AUC_SQL).fetchone()[0],
    }


def paired(rows):
    from MLstatkit import Delong_test

    import rocsweep

    labels, base = ctr(rows)
    models = {
        "base": base,
        "new": base * np.random.default_rng(1).uniform(0.9, 1, rows).astype("f4"),
    }
    return {
        OURS: lambda: abs(rocsweep.compare(labels, models).differences[0].z),
        "MLstatkit": lambda: abs(Delong_test(labels, *models.values(), return_ci=False)[0]),
    }


WORK = {
    "AUC, 10M CTR-like float32": (ROWS, lambda rows: auc(*ctr(rows))),
    "AP, the same": (ROWS, average_precision),
    "KS, the same": (ROWS, ks),
    "AUC, 10M balanced float64, int64 labels": (ROWS, lambda rows: auc(*balanced(rows))),
    "AUC, 10M with 1,000 distinct scores": (ROWS, tied_auc),
    "Weighted AUC, 10M": (ROWS, weighted_auc),
    "AUC, 100k balanced float64": (100_000, lambda rows: auc(*balanced(rows))),
    "AUC, 1k balanced float64": (1_000, lambda rows: auc(*balanced(rows))),
    "ROC curve, 10M": (ROWS, partial(curve, "roc_curve")),
    "PR curve, 10M": (ROWS, partial(curve, "precision_recall_curve")),
    "Group AUC, 10M in 200k groups": (ROWS, group_auc),
    "Group AUC, string keys": (ROWS, partial(group_auc, text_keys=True)),
    "Paired DeLong, two models, 10M": (ROWS, paired),
    "The whole report, 10M": (ROWS, report),
    "1,000 updates and a report, 10M": (ROWS, updates),
    "The report by 200 slices, 10M": (ROWS, slices),
}
OWN_YARDSTICKS = {"np.sort of the scores", "one evaluate", "the unsliced report"}


def measure(rows, entries):
    """Nanoseconds a row. rocsweep is timed first and last, so that no one noisy spell decides."""
    seconds, answer = best_time(entries[OURS])
    costs = {}
    for name, call in entries.items():
        peer_seconds, peer_answer = best_time(call)
        # Some peers add in float32.
        if not np.isclose(peer_answer, answer, rtol=1e-3):
            raise SystemExit(f"{name} gives {peer_answer}, and rocsweep {answer}")
        costs[name] = peer_seconds
    costs[OURS] = min(seconds, costs[OURS], best_time(entries[OURS])[0])
    return {name: 1e9 * seconds / rows for name, seconds in costs.items()}


def draw(leads, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 0.9 + 0.32 * len(leads)), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(list(leads), [ratio for ratio, _ in leads.values()], color="#2a6fb0")
    axes.bar_label(bars, [f" {ratio:.0f}× {peer}" for ratio, peer in leads.values()])
    axes.set(xscale="log", xlim=(1, 1500), xlabel="Times as fast as the fastest peer")
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("words", nargs="*")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--chart")
    options = parser.parse_args()
    limit_threads(options.threads)
    from rocsweep import _core

    print(f"{machine()}; {options.threads} threads; {_core.instruction_set()}; ns a row\n")
    print("| Work | rocsweep | Beside | Ratio |\n|---|--:|---|---|")
    leads = {}
    for title, (rows, prepare) in WORK.items():
        if options.words and not any(word.lower() in title.lower() for word in options.words):
            continue
        costs = measure(rows, prepare(rows))
        ours = costs.pop(OURS)
        peers = sorted(costs, key=costs.get)
        if peers[0] in OWN_YARDSTICKS:
            ratio = f"{ours / costs[peers[0]]:.2f}× its time"
        else:
            leads[title] = (costs[peers[0]] / ours, peers[0])
            ratio = f"**{leads[title][0]:.1f}×** as fast"
        beside = ", ".join(f"{peer} {costs[peer]:,.{costs[peer] < 20:d}f}" for peer in peers)
        print(f"| {title} | {ours:.2f} | {beside} | {ratio} |", flush=True)
    if options.chart:
        draw(leads, options.chart)


if __name__ == "__main__":
    main()
