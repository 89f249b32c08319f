"""Every way in which the bindings read foreign memory, for scripts/fuzz to run under valgrind.

Each layout ends at the last byte of its allocation, so that a read past it shows.
"""

import pickle
import warnings

import numpy as np
import pyarrow as pa

import rocsweep

TYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
ARROW_TYPES = ["string", "large_string", "string_view", "binary", "large_binary", "binary_view"]
rng = np.random.default_rng(0)


def layouts(values):
    """The same values: plain, backwards, strided, unaligned, and a field of packed records."""
    unaligned = np.empty(values.nbytes + 1, np.uint8)[1:].view(values.dtype).reshape(values.shape)
    records = np.empty(values.shape, [("pad", "u1"), ("value", values.dtype)])
    unaligned[:] = records["value"] = values
    return [
        values.copy(),
        values[::-1].copy()[::-1],
        values.repeat(3, 0)[2::3],
        unaligned,
        records["value"],
    ]


def agree(results):
    first, *others = results
    assert others == [first] * len(others), (first, others)


def numbers(rows):
    y, scores = np.arange(rows) % 3 == 0, rng.integers(1, 100, rows)
    for dtype in TYPES:
        columns = [layouts(column.astype(dtype)) for column in (y, scores, scores[::-1])]
        agree(
            [
                rocsweep.roc_auc_score(labels, values),
                rocsweep.roc_curve(labels, values)[1].tolist(),
                rocsweep.evaluate(labels, values, sample_weight=other, group=other, by=labels).auc,
            ]
            for labels, values, other in zip(*columns, strict=True)
        )


def text(rows):
    y, scores = np.arange(rows) % 3 == 0, rng.random(rows)
    words = np.resize(["", "a", "é", "用户", "longer than twelve bytes."], rows)
    keys = [*layouts(words), *layouts(np.char.encode(words)), words.astype(object)]
    keys += [np.repeat(words.astype(object), 2)[::2]]
    for name in ARROW_TYPES:
        whole = pa.array([None, *words.tolist()], getattr(pa, name)())
        keys.append(pa.chunked_array([whole[1:4], whole[4:4], whole[4:]]))
    reports = (rocsweep.evaluate(y, scores, group=key, by=key) for key in keys)
    agree((round(report.gauc, 12), len(report.slices)) for report in reports)


def matrices(rows, columns):
    y = np.add.outer(np.arange(rows), np.arange(columns)) % 2
    for dtype in ("f2", "f4", "f8"):
        scores = rng.random((rows, columns)).astype(dtype)
        forms = [[*layouts(matrix), np.asfortranarray(matrix)] for matrix in (y, scores)]
        for average in ("macro", "samples"):
            agree(
                rocsweep.roc_auc_score(*pair, average=average) for pair in zip(*forms, strict=True)
            )


def threads_and_stored_rows(rows):
    y, scores = rng.random(rows) < 0.3, rng.random(rows)
    sweep = rocsweep.Sweep(y, scores).update(y, scores).merge(rocsweep.Sweep(y, scores))
    agree([pickle.loads(pickle.dumps(sweep)).report().auc, rocsweep.roc_auc_score(y, scores)])


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "The AUC has no standard error")
    for rows in (17, 1_025):
        numbers(rows)
        text(rows)
    matrices(33, 11)
    threads_and_stored_rows(70_001)
    print("The bindings agree on", rocsweep._core.instruction_set())
