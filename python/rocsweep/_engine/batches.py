"""From a call's arguments to batches of columns, and from a batch to the core's arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rocsweep import _core
from rocsweep import _sources as sources
from rocsweep._base.errors import RowError
from rocsweep._base.options import check_flag, check_text
from rocsweep._input.columns import as_numbers, check_aligned, take_rows
from rocsweep._input.containers import on_host
from rocsweep._input.labels import Classes
from rocsweep._input.skipped import Skipped, find_missing
from rocsweep._sources import Batch, Request

if TYPE_CHECKING:
    from rocsweep._core import _Amounts, _Array, _Labels


class Names(NamedTuple):
    """What errors call each column."""

    label: str = "y_true"
    scores: Sequence[str] = ("y_score",)
    weight: str = "sample_weight"
    trials: str = "trials"
    group: str = "group"
    by: str = "by"
    counts: str = "counts"

    @classmethod
    def of(cls, request: Request) -> Names:
        others = request.weight, request.trials, request.group, request.by, request.counts
        return cls(request.label, request.scores, *map(str, others))


ARGUMENTS = Names()


def request_for(named: Batch, **options: Any) -> Request:
    """With `data`, each argument of `named` is a column's name."""
    labels, scores, *others = named
    for column in (labels, *scores, *(other for other in others if other is not None)):
        if not isinstance(column, (str, int)) or isinstance(column, bool):
            raise ValueError(
                f"With data, name each column with a string, not {type(column).__name__}. "
                "To pass the values themselves, leave data out."
            )
    check_flag("header", options["header"])
    check_text("separator", options["separator"])
    check_text("encoding", options["encoding"])
    return Request(labels, tuple(scores), *others, **options)


def refuse_without_data(
    where: str | None, separator: str | None, quote: str | None, encoding: str | None, header: bool
) -> None:
    if where is not None:
        raise ValueError("where filters the rows of data. Pass data, or filter the arrays first.")
    if (separator, quote, encoding) != (None, None, None) or not check_flag("header", header):
        raise ValueError(
            "separator, quote, encoding and header describe the files of data. Pass data."
        )


def feed_arrays(
    batch: Batch,
    names: Names,
    skip_missing: bool,
    positive: Any,
    consume: Callable[[Batch], object],
) -> Skipped:
    """Give `consume` the caller's own columns, once they are known to pair up."""
    if not _plain_and_aligned(batch):
        _check_aligned(batch, names)
    return feed(batch, names, check_flag("skip_missing", skip_missing), positive, consume)


def feed_source(
    data: Any, request: Request, consume: Callable[[Batch], object], **reading: Any
) -> Skipped:
    """Give `consume` the rows of `data`, a batch at a time. `reading` is for `sources.feed`."""
    names, skipped = Names.of(request), Skipped()
    skip_missing = check_flag("skip_missing", request.skip_missing)
    positive = Classes(request.pos_label).positive
    sources.feed(
        data,
        request,
        lambda batch: skipped.add(feed(batch, names, skip_missing, positive, consume)),
        **reading,
    )
    return skipped


def feed(
    batch: Batch,
    names: Names,
    skip_missing: bool,
    positive: Any,
    consume: Callable[[Batch], object],
) -> Skipped:
    """Give `consume` the rows that are not skipped, if any remain. Errors count from all rows."""
    dropped, skipped = None, Skipped()
    if skip_missing:
        batch = _each(batch, on_host)  # each column is read twice below
        dropped, skipped = find_missing(batch, names, positive)
    if dropped is None:
        consume(batch)
    elif (keep := ~dropped).any():
        try:
            consume(_each(batch, lambda column: take_rows(column, keep)))
        except RowError as error:
            row = int(np.flatnonzero(keep)[error.row])
            raise RowError(error.argument, row, error.problem) from None
    return skipped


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
    check_aligned(**columns)


def hand_over[T](
    batch: Batch,
    names: Names,
    classes: Classes,
    call: Callable[[_Labels, list[_Array], _Amounts], T],
) -> T:
    """The result of `call` on the core's labels, scores and amounts."""
    scores = list(map(as_numbers, batch.scores, names.scores, strict=True))
    weights = None if batch.weights is None else as_numbers(batch.weights, names.weight)
    counts = None if batch.counts is None else as_numbers(batch.counts, names.counts)
    called: dict[str, Any] = {
        "scores": names.scores,
        "weight": names.weight,
        "counts": names.counts,
    }
    if batch.trials is None:
        return classes.apply(
            batch.labels,
            names.label,
            lambda labels: call(labels, scores, (weights, None, counts)),
            (weights, counts),
            **called,
        )

    if classes.positive != 1:
        raise ValueError(f"With trials, {names.label} counts the positives. Leave pos_label out.")
    positives = as_numbers(batch.labels, names.label)
    trials = as_numbers(batch.trials, names.trials)
    try:
        return call((positives, None, None), scores, (weights, trials, counts))
    except _core.BadRow as error:
        raise RowError.from_core(error, label=names.label, trials=names.trials, **called) from None


def check_any_rows(rows: int, weight: float, skipped_rows: int, where: str | None = None) -> None:
    if weight:
        return
    if rows:
        cause = "every row has a weight of zero, or zero trials"
    elif skipped_rows:
        cause = f"all {skipped_rows:,} rows have a missing value"
    else:
        cause = (
            "there are no rows, or their counts are all zero"
            if where is None
            else f"no row passes {str(where)!r}"
        )
    raise ValueError(f"Nothing to evaluate: {cause}.")
