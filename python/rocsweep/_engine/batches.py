"""From a call's arguments to batches of columns, and from a batch to the core's arrays."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from rocsweep import _core
from rocsweep import _sources as sources
from rocsweep._base.budget import Budget
from rocsweep._base.errors import POS_LABEL, InputError, RowError
from rocsweep._base.options import check_flag, check_text
from rocsweep._input.batch import Batch, Names
from rocsweep._input.columns import as_numbers
from rocsweep._input.containers import on_host, take_rows
from rocsweep._input.labels import Classes, Labels
from rocsweep._input.skipped import Skipped, find_missing
from rocsweep._sources import Request

if TYPE_CHECKING:
    from rocsweep._core import _Amounts, _Array, _Labels, _Summary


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
    check_flag("skip_missing", options["skip_missing"])
    check_text("separator", options["separator"])
    check_text("encoding", options["encoding"])
    return Request(labels, tuple(scores), *others, **options)


def refuse_without_data(
    where: object, separator: str | None, quote: str | None, encoding: str | None, header: bool
) -> None:
    if where is not None:
        raise ValueError("where filters the rows of data. Pass data, or filter the arrays first.")
    if (separator, quote, encoding) != (None, None, None) or not check_flag("header", header):
        raise ValueError(
            "separator, quote, encoding and header describe the files of data. Pass data."
        )


def feed_source(
    data: Any, request: Request, consume: Callable[[Batch], object], **reading: Any
) -> Skipped:
    """Give `consume` the rows of `data`, a batch at a time. `reading` is for `sources.feed`."""
    names, skipped = request.names(), Skipped()
    positive = Classes(request.pos_label).positive

    def feed_one(batch: Batch) -> None:
        skipped.add(feed_batch(batch, names, request.skip_missing, positive, consume))

    sources.feed(data, request, feed_one, **reading)
    return skipped


def feed_batch(
    batch: Batch,
    names: Names,
    skip_missing: bool,
    positive: Any,
    consume: Callable[[Batch], object],
) -> Skipped:
    """Give `consume` the rows that are not skipped. An error's row counts the skipped ones too."""
    dropped, skipped = None, Skipped()
    if check_flag("skip_missing", skip_missing):
        batch = batch.map(on_host)  # A tensor is read twice below, but copied only once.
        dropped, skipped = find_missing(batch, names, positive)
    if dropped is None:
        consume(batch)
    elif (keep := ~dropped).any():
        try:
            consume(batch.map(lambda column: take_rows(column, keep)))
        except RowError as error:
            raise error.at(int(np.flatnonzero(keep)[error.row])) from None
    return skipped


def summarize(
    batch: Batch, names: Names, classes: Classes, lower_is_positive: bool, budget: Budget
) -> _Summary:
    """One model's summary, with no copy of its columns."""

    def call(labels: _Labels, scores: list[_Array], amounts: _Amounts) -> _Summary:
        return _core.summarize(labels, scores[0], amounts, lower_is_positive, *budget)

    return hand_over(batch, names, classes, call)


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
    if batch.trials is None:
        labels = Labels.read(batch.labels, names.label, (weights, counts))
        amounts = weights, None, counts
        return classes.apply(labels, lambda pair: call(pair, scores, amounts), names)

    if classes.positive != 1:
        raise InputError(t"With trials, {names.label} counts the positives. Leave {POS_LABEL} out.")
    positives = as_numbers(batch.labels, names.label)
    trials = as_numbers(batch.trials, names.trials)
    try:
        return call((positives, None, None), scores, (weights, trials, counts))
    except _core.BadRow as error:
        raise names.row_error(error) from None


def check_any_rows(rows: int, weight: float, skipped_rows: int, where: object = None) -> None:
    if weight:
        return
    if rows:
        cause = "every row has a weight of zero, or zero trials"
    elif skipped_rows:
        cause = f"all {skipped_rows:,} rows have a missing value"
    elif where is None:
        cause = "there are no rows, or their counts are all zero"
    else:
        cause = f"no row passes {str(where)!r}"
    raise ValueError(f"Nothing to evaluate: {cause}.")
