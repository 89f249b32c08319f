"""From a call's arguments to batches of columns, and from a batch to the core's arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from rocsweep import _columns, _core
from rocsweep._errors import RowError
from rocsweep._labels import Classes
from rocsweep._libraries import on_host
from rocsweep.sources import Batch, Request

if TYPE_CHECKING:
    from rocsweep._core import _Array, _Labels

_T = TypeVar("_T")


class Names(NamedTuple):
    """What errors call each column."""

    label: str = "y_true"
    scores: Sequence[str] = ("y_score",)
    weight: str = "sample_weight"
    trials: str = "trials"
    group: str = "group"
    by: str = "by"

    @classmethod
    def of(cls, request: Request) -> Names:
        others = request.weight, request.trials, request.group, request.by
        return cls(request.label, request.scores, *map(str, others))


ARGUMENTS = Names()


def request_for(named: Batch, **options: Any) -> Request:
    """With `data`, each argument of `named` is a column's name."""
    labels, scores, *others = named
    for column in (labels, *scores, *(other for other in others if other is not None)):
        if not isinstance(column, (str, int)):
            raise ValueError(
                f"With data, name each column with a string, not {type(column).__name__}. "
                "To pass the values themselves, leave data out."
            )
    return Request(labels, tuple(scores), *others, **options)


def refuse_without_data(
    where: str | None, separator: str | None, encoding: str | None, header: bool
) -> None:
    if where is not None:
        raise ValueError("where filters the rows of data. Pass data, or filter the arrays first.")
    if separator is not None or encoding is not None or not header:
        raise ValueError("separator, encoding and header describe the files of data. Pass data.")


def feed_arrays(
    batch: Batch, names: Names, skip_missing: bool, consume: Callable[[Batch], _T]
) -> tuple[_T, int]:
    """The result of `consume` on the caller's own columns, and how many rows were skipped."""
    if not _plain_and_aligned(batch):
        _check_aligned(batch, names)
    if not skip_missing:
        return consume(batch), 0
    batch = _each(batch, on_host)  # each column is read twice below
    if (dropped := _missing_rows(batch, names)) is None:
        return consume(batch), 0

    keep = ~dropped
    kept = _each(batch, lambda column: _columns.take(column, keep))
    try:
        return consume(kept), int(np.count_nonzero(dropped))
    except RowError as error:
        row = int(np.flatnonzero(keep)[error.row])
        raise RowError(error.argument, row, error.problem) from None


def _each(batch: Batch, change: Callable[[Any], Any]) -> Batch:
    others = (None if column is None else change(column) for column in batch[2:])
    return Batch(change(batch.labels), list(map(change, batch.scores)), *others)


def _plain_and_aligned(batch: Batch) -> bool:
    """The usual case, which a loop of small updates meets thousands of times."""
    labels, scores, *others = batch
    if type(labels) is not np.ndarray or labels.ndim != 1:
        return False
    shape = labels.shape
    for column in scores:
        if type(column) is not np.ndarray or column.shape != shape:
            return False
    for column in others:
        if column is not None and (type(column) is not np.ndarray or column.shape != shape):
            return False
    return True


def _named(batch: Batch, names: Names) -> dict[str, Any]:
    scores = dict(zip(names.scores, batch.scores, strict=True))
    return {names.label: batch.labels, **scores, **dict(zip(names[2:], batch[2:], strict=True))}


def _check_aligned(batch: Batch, names: Names) -> None:
    columns = _named(batch, names)
    for name in (names.label, *names.scores):
        if columns[name] is None:
            raise ValueError(f"{name} must be a column of values, not None.")
    for name, column in columns.items():
        if isinstance(column, str):
            raise ValueError(f"{name} is the text {column!r}. To name a column, pass data too.")
    _columns.check_aligned(**columns)


def _missing_rows(batch: Batch, names: Names) -> _Array | None:
    """A missing `by` is a slice of its own, so it drops no row."""
    dropped = None
    for name, column in _named(batch._replace(by=None), names).items():
        if column is not None and (missing := _columns.missing(column, name)) is not None:
            dropped = missing if dropped is None else dropped | missing
    return dropped


def hand_over(
    batch: Batch,
    names: Names,
    classes: Classes,
    call: Callable[[_Labels, list[_Array], _Array | None, _Array | None], _T],
) -> _T:
    """The result of `call` on the core's labels, scores, weights and trials."""
    scores = list(map(_columns.numbers, batch.scores, names.scores))
    weights = None if batch.weights is None else _columns.numbers(batch.weights, names.weight)
    if batch.trials is None:
        return classes.apply(
            batch.labels,
            names.label,
            lambda labels: call(labels, scores, weights, None),
            scores=names.scores,
            weight=names.weight,
            group=names.group,
        )

    if classes.positive != 1:
        raise ValueError(f"With trials, {names.label} counts the positives. Leave pos_label out.")
    counts = _columns.numbers(batch.labels, names.label)
    trials = _columns.numbers(batch.trials, names.trials)
    try:
        return call((counts, None, None), scores, weights, trials)
    except _core.BadRow as error:
        raise RowError.from_core(
            error,
            label=names.label,
            scores=names.scores,
            weight=names.weight,
            trials=names.trials,
            group=names.group,
        ) from None


def check_any_rows(rows: int, weight: float, skipped_rows: int, where: str | None = None) -> None:
    if weight:
        return
    if rows:
        cause = "every row has a weight of zero, or zero trials"
    elif skipped_rows:
        cause = f"all {skipped_rows:,} rows have a missing value"
    else:
        cause = "there are no rows" if where is None else f"no row passes {where!r}"
    raise ValueError(f"Nothing to evaluate: {cause}.")
