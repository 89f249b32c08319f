"""rocsweep beside Spark's own exact AUC, on one warm cluster of two executors with a core each.

    python benches/spark.py [--rows 10_000_000 100_000_000] [--no-peer] [--options] [--small]

The rows are an ad log in Parquet. A time is the median of the calls after the first. The JVMs
compile for several calls, so the first size gets three. Spark's evaluator runs once, on that size,
after a call on a sample. Beside each time are the bytes a row that were shuffled, and that the
snapshot took on the executors' disks.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial

from pyspark.ml.evaluation import BinaryClassificationEvaluator
from pyspark.sql import SparkSession

import rocsweep

PARTITION_ROWS = 5_000_000
SMALL = [(10_000, 2), (100_000, 2), (1_000_000, 2), (1_000_000, 200), (4_000_000, 200)]
"""Rows and partitions. 200 is what Spark makes of a join, unless it merges them."""
OPTIONS = {
    "float32 scores": (["new32"], {}),
    "sample_weight": (["new"], {"sample_weight": "weight"}),
    "by, 200 slices": (["new"], {"by": "country"}),
    "two models": (["old", "new"], {}),
    "group, integers": (["new"], {"group": "user"}),
    "group, one score": (["fallback"], {"group": "user"}),
    "group, text": (["new"], {"group": "cookie"}),
}


def start():
    os.environ.update(
        SPARK_LOCAL_IP="127.0.0.1", SPARK_SCALA_VERSION="2.13", PYSPARK_PYTHON=sys.executable
    )
    settings = {
        "spark.executor.memory": "4g",
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.ui.liveUpdate.period": 0,
    }
    builder = SparkSession.builder.master("local-cluster[2,1,4096]").config(map=settings)
    return builder.getOrCreate()


def generated(spark, rows, partitions, with_options=False):
    """3% clicks, log-normal odds, and 20 rows a user."""
    frame = spark.range(rows, numPartitions=partitions).selectExpr(
        "randn(1) - 3.9 as odds", f"bigint(rand(2) * {rows // 20}) as user"
    )
    columns = ["int(rand(3) < 1 / (1 + exp(-odds))) as click", "1 / (1 + exp(-odds)) as new"]
    if with_options:
        columns += [
            "float(1 / (1 + exp(-odds))) as new32",
            "1 / (1 + exp(-odds - randn(4))) as old",
            "if(rand(6) < 0.9, 0.02, 1 / (1 + exp(-odds))) as fallback",
            "rand(5) as weight",
            "int(user % 200) as country",
            "left(md5(string(user)), 16) as cookie",
            "user",
        ]
    return frame.selectExpr(*columns)


def ad_log(spark, rows, path, with_options):
    generated(spark, rows, max(rows // PARTITION_ROWS, 2), with_options).write.parquet(path)
    return spark.read.parquet(path)


def timed(call):
    begun = time.perf_counter()
    result = call()
    return time.perf_counter() - begun, result


def executors_total(spark, figure):
    executors = spark.sparkContext._jsc.sc().statusStore().executorList(True)
    return sum(getattr(executors.apply(at), figure)() for at in range(executors.size()))


def traffic(spark, call):
    """The bytes shuffled, and the most that were kept on disk."""
    before, kept = executors_total(spark, "totalShuffleWrite"), 0
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(call)
        while wait([running], timeout=0.1).not_done:
            kept = max(kept, executors_total(spark, "diskUsed"))
        running.result()
    return executors_total(spark, "totalShuffleWrite") - before, kept


def measure(spark, name, frame, rows, scores, options, calls=1):
    call = partial(rocsweep.compare, "click", scores, data=frame, **options)
    first, (shuffled, kept) = timed(partial(traffic, spark, call))
    times, (comparison, *_) = zip(*(timed(call) for _ in range(calls)), strict=True)
    seconds = statistics.median(times)
    print(
        f"{name:<18}{rows:>13,} rows {seconds:7.2f} s {1e9 * seconds / rows:7.0f} ns a row "
        f"{shuffled / rows:6.1f} B shuffled {kept / rows:6.1f} B kept (first call {first:.1f} s)",
        flush=True,
    )
    return seconds, comparison.reports[scores[-1]].auc


def exact_evaluator():
    return BinaryClassificationEvaluator(labelCol="click", rawPredictionCol="new", numBins=0)


def measure_small(spark, rows, partitions):
    """Cached frames, as a cross-validation has them. Medians of five calls each, taking turns."""
    frame = generated(spark, rows, partitions).cache()
    frame.count()
    calls = [
        partial(rocsweep.evaluate, "click", "new", data=frame),
        partial(exact_evaluator().evaluate, frame),
    ]
    turns = [[timed(call)[0] for call in calls] for _ in range(5)]
    own, peer = map(statistics.median, zip(*turns, strict=True))
    print(
        f"{partitions:>3} partitions    {rows:>13,} rows {own:7.2f} s; Spark, numBins=0: "
        f"{peer:.2f} s, {peer / own:.1f} times as long",
        flush=True,
    )
    frame.unpersist()


def measure_peer(frame, rows, own_seconds, own_auc):
    peer = exact_evaluator()
    peer.evaluate(frame.sample(0.02, seed=0))
    seconds, auc = timed(partial(peer.evaluate, frame))
    print(
        f"{'Spark, numBins=0':<18}{rows:>13,} rows {seconds:7.2f} s: {seconds / own_seconds:.1f} "
        f"times as long, and {abs(auc - own_auc):.0e} apart in AUC",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000_000, 100_000_000])
    parser.add_argument("--no-peer", action="store_true", help="leave out Spark's evaluator")
    parser.add_argument("--options", action="store_true", help="also time groups, slices and more")
    parser.add_argument("--small", action="store_true", help="also time small frames")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, start() as spark:
        for at, rows in enumerate(arguments.rows):
            options = OPTIONS if arguments.options and at == 0 else {}
            frame = ad_log(spark, rows, f"{folder}/{at}", bool(options))
            seconds, auc = measure(spark, "evaluate", frame, rows, ["new"], {}, 1 if at else 3)
            if at == 0 and not arguments.no_peer:
                measure_peer(frame, rows, seconds, auc)
            for name, call in options.items():
                measure(spark, name, frame, rows, *call)
        for rows, partitions in SMALL if arguments.small else []:
            measure_small(spark, rows, partitions)


if __name__ == "__main__":
    main()
