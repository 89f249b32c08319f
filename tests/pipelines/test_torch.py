"""Skipped without torch. scripts/test-torch installs a CPU build and runs these."""

import datetime
import importlib
import inspect
import pickle
import sys

import numpy as np
import pytest

import rocsweep

torch = pytest.importorskip("torch")


def logits_and_labels(rows=20_000):
    random = torch.Generator().manual_seed(0)
    logits = torch.randn(rows, generator=random)
    return logits, torch.rand(rows, generator=random) < torch.sigmoid(logits - 1)


def all_pairs_auc(labels, scores):
    scores = scores.detach().double()
    lead = scores[labels][:, None] - scores[~labels][None, :]
    return ((lead > 0).sum().item() + (lead == 0).sum().item() / 2) / lead.numel()


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32", "float64", "int32"])
@pytest.mark.parametrize("label_dtype", ["bool", "int64", "float32", "bfloat16"])
def test_tensors_of_each_type(dtype, label_dtype):
    logits, labels = logits_and_labels(2_000)
    scores = (logits * 10).to(getattr(torch, dtype))
    given = labels.to(getattr(torch, label_dtype))
    expected = pytest.approx(all_pairs_auc(labels, scores), abs=1e-15)
    assert rocsweep.roc_auc_score(given, scores) == expected
    assert rocsweep.evaluate(given, scores).auc == expected


def test_bfloat16_keeps_scores_beyond_the_range_of_float16():
    scores = torch.tensor([1e-30, 2e-30, 1e30, 2e30], dtype=torch.bfloat16)
    report = rocsweep.evaluate(torch.tensor([0, 1, 0, 1]), scores)
    assert report.auc == 0.75
    assert report.ks_threshold == scores[3].item()


@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
def test_a_model_output_is_read_and_still_trains(dtype):
    logits, labels = logits_and_labels(2_000)
    weight = torch.ones(1, 1, requires_grad=True)
    output = (logits[:, None] @ weight).to(getattr(torch, dtype))
    sweep = rocsweep.Sweep()
    sweep.update(labels, output, sample_weight=torch.ones(2_000, requires_grad=True))
    assert sweep.report().auc == pytest.approx(all_pairs_auc(labels, output[:, 0]), abs=1e-12)
    output.sum().backward()
    assert weight.grad.item() == pytest.approx(logits.sum().item(), rel=1e-3)


def test_a_strided_column_and_group_keys():
    logits, labels = logits_and_labels(2_000)
    column = torch.stack([-logits, logits], dim=1).softmax(dim=1)[:, 1]
    users = torch.arange(2_000) % 10
    each = [all_pairs_auc(labels[users == user], column[users == user]) for user in range(10)]
    assert rocsweep.group_auc_score(labels, column, users) == pytest.approx(np.mean(each))


def test_a_diverged_model_is_an_error():
    scores = torch.tensor([0.1, 0.2, torch.nan, 0.4], dtype=torch.bfloat16)
    with pytest.raises(ValueError, match="y_score"):
        rocsweep.roc_auc_score(torch.tensor([0, 1, 0, 1]), scores)


class HostCopies(torch.overrides.TorchFunctionMode):
    """Counts the calls that bring a tensor's values from another device to the host."""

    count = 0

    def __torch_function__(self, function, types, arguments=(), options=None):
        result = function(*arguments, **(options or {}))
        if arguments and torch.is_tensor(arguments[0]) and not arguments[0].is_cpu:
            is_read = function.__name__ in ("numpy", "tolist", "item", "__array__")
            self.count += is_read or (torch.is_tensor(result) and result.is_cpu)
        return result


@pytest.fixture(scope="module", params=["lazy", "cuda"])
def device(request):
    """The lazy device needs no hardware, yet NumPy cannot read it, just as it cannot a GPU."""
    if request.param == "lazy":
        importlib.import_module("torch._lazy.ts_backend").init()
    elif not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    return request.param


def columns_on(device, dtype):
    logits, labels = logits_and_labels(300)
    rows = torch.arange(300)
    scores = {
        "score": logits,
        "holey": logits.where(rows != 3, torch.nan),
        "weight": logits.abs(),
        "matrix": torch.stack([logits, -logits, logits.abs()], dim=1),
    }
    columns = {name: column.to(getattr(torch, dtype)) for name, column in scores.items()}
    columns = {name: column.to(device).requires_grad_() for name, column in columns.items()}
    # Each goes on its own, since the lazy device misreads a stack of views.
    columns["listed"] = [score.to(device) for score in columns["score"].cpu()]
    return columns | {"label": labels.to(device), "key": (rows % 3).to(device)}


# A parameter's name picks its column.
CALLS = {
    "auc": lambda label, score, weight: rocsweep.roc_auc_score(label, score, sample_weight=weight),
    "partial auc": lambda label, score: rocsweep.roc_auc_score(label, score, max_fpr=0.5),
    "ks": lambda label, score: rocsweep.ks_score(label, score),
    "curve": lambda label, score: np.stack(rocsweep.roc_curve(label, score)).tolist(),
    "multiclass": lambda key, matrix: rocsweep.average_precision_score(key, matrix),
    "group auc": lambda label, score, key: rocsweep.group_auc_score(label, score, key),
    "psi": lambda score, weight: rocsweep.psi(score, weight),
    "slices": lambda label, score, key: rocsweep.evaluate(label, score, by=key).to_dict(),
    "compare": lambda label, score, weight, key: rocsweep.compare(
        label, {"a": score, "b": weight}, group=key
    ).to_dict(),
    "skipping": lambda label, holey: rocsweep.evaluate(label, holey, skip_missing=True).to_dict(),
    "nothing to skip": lambda label, score: (
        rocsweep.Sweep().update(label, score, skip_missing=True).report().to_dict()
    ),
    "a list of elements": lambda label, listed: rocsweep.roc_auc_score(label, listed),
    "a list, skipping": lambda label, listed: (
        rocsweep.evaluate(label, listed, skip_missing=True).auc
    ),
}


@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
@pytest.mark.parametrize("name", CALLS)
def test_tensors_on_a_device_are_copied_once_each(device, name, dtype):
    call, needed = CALLS[name], inspect.signature(CALLS[name]).parameters
    on_device, on_host = columns_on(device, dtype), columns_on("cpu", dtype)
    with HostCopies() as copies:
        found = call(*map(on_device.get, needed))
    assert found == call(*map(on_host.get, needed))
    assert copies.count == len(needed)


def test_an_element_of_a_tensor_names_the_positive_label():
    labels, scores = torch.tensor([2, 5, 2, 5]), torch.tensor([0.1, 0.2, 0.3, 0.4])
    assert rocsweep.evaluate(labels, scores, pos_label=labels.max()).auc == 0.75


def test_elements_of_two_types_are_not_rounded():
    scores = [torch.tensor(2.0**24), torch.tensor(2**24 + 1)]
    assert rocsweep.roc_auc_score([0, 1], scores) == 1


def run_rank(rank, folder):
    distributed = torch.distributed
    distributed.init_process_group(
        "gloo",
        init_method=(folder / "rendezvous").as_uri(),
        rank=rank,
        world_size=2,
        timeout=datetime.timedelta(seconds=60),
    )
    logits, labels = logits_and_labels()
    # Unequal shards, of which one has a single class: no mean of per-rank AUCs would do.
    mine = (~labels & (logits < 0)) == bool(rank)
    sweep = rocsweep.Sweep()
    for batch in zip(labels[mine].split(999), logits[mine].bfloat16().split(999), strict=True):
        sweep.update(*batch)

    gathered = [None] * distributed.get_world_size()
    distributed.all_gather_object(gathered, sweep)
    whole = rocsweep.Sweep()
    for part in gathered:
        whole.merge(part)
    (folder / f"report{rank}").write_bytes(pickle.dumps(whole.report()))
    distributed.destroy_process_group()


def test_sweeps_merged_across_two_ranks_equal_one_process(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    torch.multiprocessing.spawn(run_rank, args=(tmp_path,), nprocs=2)
    logits, labels = logits_and_labels()
    single = rocsweep.evaluate(labels, logits.bfloat16())
    for rank in range(2):
        merged = pickle.loads((tmp_path / f"report{rank}").read_bytes())
        assert (merged.rows, merged.auc, merged.ks) == (20_000, single.auc, single.ks)
        assert merged.average_precision == pytest.approx(single.average_precision, abs=1e-12)


class ShardSweeps(torch.utils.data.Dataset):
    """Shards large enough that each worker starts threads of its own."""

    def __len__(self):
        return 4

    def __getitem__(self, shard):
        logits, labels = logits_and_labels(400_000)
        return rocsweep.Sweep(labels[shard::4], logits[shard::4])


@pytest.mark.filterwarnings("ignore:.*(multi-threaded|worker processes)")
@pytest.mark.parametrize("start", torch.multiprocessing.get_all_start_methods())
def test_data_loader_workers_return_sweeps(start):
    logits, labels = logits_and_labels(400_000)
    expected = rocsweep.roc_auc_score(labels, logits)
    whole = rocsweep.Sweep()
    for part in torch.utils.data.DataLoader(
        ShardSweeps(), batch_size=None, num_workers=2, multiprocessing_context=start, timeout=120
    ):
        whole.merge(part)
    assert whole.report().auc == expected


def test_a_data_loader_is_a_source():
    draw = torch.Generator().manual_seed(0)
    scores, users = torch.rand(500, generator=draw), torch.arange(500) % 7
    labels = torch.rand(500, generator=draw) < scores
    rows = [{"y": y, "s": s, "user": u} for y, s, u in zip(labels, scores, users, strict=True)]
    loader = torch.utils.data.DataLoader(rows, batch_size=64)
    found = rocsweep.evaluate("y", "s", data=loader, group="user")
    expected = rocsweep.evaluate(labels, scores, group=users)
    assert (found.auc, found.gauc) == (expected.auc, pytest.approx(expected.gauc))
