"""Every usual kind of column gives the plain array's result, and no score is narrowed."""

from decimal import Decimal
from fractions import Fraction

import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from rocsweep import evaluate, group_auc_score, ks_score, roc_auc_score
from rocsweep._input.columns import as_numbers, missing_rows
from rocsweep._input.containers import take_rows
from rocsweep._input.keys import distinct_values, group_keys

Y, S = [0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4]
BOOLS, TEXT = [False, True] * 2, ["view", "click"] * 2
DECIMALS = [Decimal(str(score)) for score in S]


def packed(values):
    records = np.zeros(len(values), [("flag", "u1"), ("value", np.array(values).dtype)])
    records["value"] = values
    return records["value"]


def read_only(values):
    return np.frombuffer(np.array(values).tobytes(), np.array(values).dtype)


CONTAINERS = {
    "tuple": tuple,
    "strided": lambda v: np.repeat(v, 3)[::3],
    "reversed": lambda v: np.array(v[::-1])[::-1],
    "read-only": read_only,
    "big-endian": lambda v: np.array(v, np.array(v).dtype.newbyteorder(">")),
    "packed": packed,
    "column": lambda v: np.c_[v],
    "nested": lambda v: [[x] for x in v],
    "objects": lambda v: np.array(v, dtype=object),
    "unmasked": lambda v: np.ma.array(v, mask=False),
    "pandas": pd.Series,
    "pandas index": pd.Index,
    "pandas nullable": pd.array,
    "pandas objects": lambda v: pd.Series(v, dtype=object),
    "pandas categorical": lambda v: pd.Series(pd.Categorical(v, list(dict.fromkeys(v))[::-1])),
    "pandas arrow": lambda v: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(v))),
    "pandas frame": lambda v: pd.DataFrame({"v": v}),
    "polars": pl.Series,
    "polars chunks": lambda v: pl.concat([pl.Series(v[:1]), pl.Series(v[1:])], rechunk=False),
    "polars frame": lambda v: pl.DataFrame({"v": v}),
    "arrow": pa.array,
    "arrow slice": lambda v: pa.array([None, *v])[1:],
    "arrow chunks": lambda v: pa.chunked_array([v[:1], v[1:]]),
    "arrow dictionary": lambda v: pa.chunked_array(
        [pa.array(part).dictionary_encode() for part in (v[:1], v[1:])]
    ),
}
each_container = pytest.mark.parametrize("wrap", CONTAINERS.values(), ids=CONTAINERS)


@each_container
def test_containers(wrap):
    for labels in (Y, BOOLS, [-1.0, 1.0] * 2):
        assert roc_auc_score(wrap(labels), wrap(S), sample_weight=wrap([2, 2, 2, 2])) == 0.75
        assert ks_score(wrap(labels), wrap(S)) == 0.5
    assert roc_auc_score(wrap(TEXT), S, pos_label="click") == 0.75
    assert ks_score(wrap(TEXT), S, pos_label="click") == 0.5
    assert roc_auc_score(Y, wrap([2**53 + step for step in range(4)])) == 0.75


@each_container
def test_text_is_no_score(wrap):
    with pytest.raises(ValueError, match=r"y_score.* Convert"):
        roc_auc_score(Y, wrap(TEXT))


@pytest.mark.parametrize(
    "labels",
    [
        pl.Series(TEXT, dtype=pl.Categorical),
        pl.Series(TEXT, dtype=pl.Enum(["other", "click", "view"])),
        pd.Series(TEXT, dtype="string[python]"),
        pa.array(TEXT, pa.string_view()),
        pa.DictionaryArray.from_arrays([0, 1, 2, 1], ["view", "click", "view", None]),
        pa.DictionaryArray.from_arrays([0, 1, 2, 1], ["view", "click", "view"]),
    ],
)
def test_text_labels(labels):
    assert roc_auc_score(labels, S, pos_label="click") == 0.75


@pytest.mark.parametrize(
    "scores",
    [
        np.array(S, ml_dtypes.bfloat16),
        np.array(S, np.longdouble),
        np.arange(4).astype("datetime64[D]"),
        DECIMALS,
        [Fraction(n, 7) for n in range(4)],
        [1, 2.5, np.float32(3), 2**60],
        [2**63 + step for step in range(4)],
        [-1, 2**63, 2**64, 2**80],
        pd.array([2**64 - 4 + step for step in range(4)], dtype="UInt64"),
        pd.arrays.SparseArray(S),
        pl.Series(DECIMALS),
        pl.Series([2**60 + step for step in range(4)], dtype=pl.Decimal(38, 0)),
        pl.Series([2**63 + step for step in range(4)], dtype=pl.Int128),
        pl.Series(S, dtype=pl.Float16),
        pa.array(DECIMALS),
    ],
)
def test_unusual_score_types(scores):
    assert roc_auc_score(Y, scores) == 0.75


CLOSE_DECIMALS = [Decimal("0.1"), Decimal("0.10000000000000000001")]


@pytest.mark.parametrize(
    "scores",
    [
        [2.0**53, 2**53 + 1],
        [-1, 2**63 + 1],
        [0, 10**400],
        CLOSE_DECIMALS,
        pl.Series(CLOSE_DECIMALS),
        pa.array(CLOSE_DECIMALS),
        pytest.param(
            1 + np.finfo(np.longdouble).eps * np.arange(2),
            marks=pytest.mark.skipif(np.finfo(np.longdouble).nmant < 53, reason="no wider type"),
        ),
    ],
)
def test_scores_that_float64_would_change_are_refused(scores):
    with pytest.raises(ValueError, match=r"y_score.*float64"):
        roc_auc_score([0, 1], scores)


WITH_NULLS = {
    "list": list,
    "masked": lambda v: np.ma.array([v[0] if x is None else x for x in v], mask=[0, 0, 1, 0]),
    "distinct NaNs": lambda v: np.array([float("nan") if x is None else x for x in v], object),
    "pandas NA": lambda v: np.array([pd.NA if x is None else x for x in v], object),
    "pandas": pd.Series,
    "pandas nullable": pd.array,
    "pandas categorical": pd.Categorical,
    "polars": pl.Series,
    "arrow": pa.array,
    "arrow dictionary": lambda v: pa.array(v).dictionary_encode(),
    "arrow null entry": lambda v: pa.array(v).dictionary_encode(null_encoding="encode"),
}


@pytest.mark.parametrize("wrap", WITH_NULLS.values(), ids=WITH_NULLS)
@pytest.mark.parametrize("values", [Y, BOOLS, [0.0, 1.0] * 2, TEXT], ids=str)
def test_nulls(wrap, values):
    column = wrap([*values[:2], None, values[3]])
    with pytest.raises(ValueError, match=r"y_true, row 2: .* missing"):
        roc_auc_score(column, S)
    assert group_keys(column, "user")[1].tolist() == [False, False, True, False]
    if values is not TEXT:
        with pytest.raises(ValueError, match=r"y_score, row 2: .* missing"):
            roc_auc_score(Y, column)
        with pytest.raises(ValueError, match=r"sample_weight, row 2: .* missing"):
            roc_auc_score(Y, S, sample_weight=column)
    absent = missing_rows(column)
    assert absent.tolist() == [False, False, True, False]
    kept = take_rows(column, ~absent)
    assert missing_rows(kept) is None
    assert roc_auc_score(kept, [2, 1, 3], pos_label=values[1]) == 0.5
    codes, found = distinct_values(column, 3)
    assert [found[code] for code in codes] == [*values[:2], None, values[3]]
    assert distinct_values(column, 2) is None


@pytest.mark.parametrize("wrap", [list, pl.Series, pa.array, lambda v: pd.array(v, dtype="Int64")])
def test_dropping_nulls_keeps_large_integers_whole(wrap):
    column = wrap([2**53, None, 2**53 + 1])
    assert roc_auc_score([0, 1], take_rows(column, ~missing_rows(column))) == 1


@pytest.mark.parametrize(
    "items",
    [
        [0.5, 1, 2],
        [1, 2, 0.5],
        [True, False, 2],
        [0, 1, True],
        [2**63 - 1, -(2**63), 2**53 + 1],
        [1, 2**63 + 1, 2**63 + 2],
        [np.float64(0.1), 1e300, 2.0**53],
    ],
)
def test_a_list_keeps_every_value(items):
    assert as_numbers(items, "scores").tolist() == items


def test_columns_are_read_in_place(tmp_path):
    mapped = np.memmap(tmp_path / "scores", "f4", "w+", shape=4)
    mapped[:] = S
    assert roc_auc_score(Y, mapped) == 0.75
    plain = np.array(mapped)
    for source, column in [
        (mapped, mapped),
        (plain, plain[::-2]),
        (plain, plain[:, None]),
        (plain, pd.Series(plain, copy=False)),
        (plain, pd.arrays.FloatingArray(plain, np.zeros(4, bool))),
        (plain, pl.Series(plain)),
        (plain, pa.array(plain)),
    ]:
        assert np.shares_memory(as_numbers(column, "y_score"), source), type(column)


@pytest.mark.parametrize(
    "keys",
    [
        ["007", "7", "007", "七"],
        ["7", 7, "7", b"7"],
        ["a", "a\0", "a", ""],
        [2**64 - 2, 2**64 - 1, 2**64 - 2, 0],
        [2**80, 2**80 + 1, 2**80, -1],
        [0.0, 0.5, -0.0, 1.0],
    ],
)
def test_keys_stay_distinct(keys):
    first, second, again, last = group_keys(keys, "group")[0].tolist()
    assert first == again
    assert len({first, second, last}) == 3


@pytest.mark.parametrize(
    "wrap",
    [
        lambda keys: np.array(keys, object),
        lambda keys: pd.Series(keys, dtype=pd.CategoricalDtype(["unused", "b", "a"])),
        lambda keys: pl.Series(keys, dtype=pl.Categorical),
        lambda keys: pl.Series(keys, dtype=pl.Enum(["b", "a"])),
    ],
)
def test_codes_stand_in_for_group_keys(wrap):
    labels, scores = [0, 1, 0, 1, 1], [0.1, 0.2, 0.4, 0.3, 0.5]
    assert group_auc_score(labels, scores, wrap(["a", "a", "b", "b", "b"])) == pytest.approx(0.7)
    assert group_auc_score(labels, scores, wrap(["a", "a", "b", None, "b"])) == 1


def test_torch_tensors():
    torch = pytest.importorskip("torch")
    for device in ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]:
        for dtype in (torch.float64, torch.float16, torch.bfloat16):
            scores = torch.tensor(S, dtype=dtype, device=device, requires_grad=True)
            assert roc_auc_score(torch.tensor(Y, device=device), scores[:, None]) == 0.75
        matrix = torch.eye(3, device=device, requires_grad=True)
        assert roc_auc_score(torch.arange(3, device=device), matrix, multi_class="ovr") == 1


def test_an_object_field_of_a_packed_record():
    frame = pd.DataFrame({"flag": np.int8([1] * 4), "y": TEXT, "s": S, "key": list("aabb")})
    records = frame.to_records(index=False)
    assert records["y"].strides[0] % 8
    for order in (slice(None), slice(None, None, -1)):
        y, s, key = (records[name][order] for name in ("y", "s", "key"))
        assert roc_auc_score(y, s, pos_label=TEXT[1]) == 0.75
        report = evaluate(y, s, pos_label=TEXT[1], group=key, by=key)
        assert (report.auc, report.gauc, list(report.slices)) == (0.75, 1, ["a", "b"])
