"""`evaluate` and `compare`: from any source of rows to results, by the cheapest route."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from rocsweep import _core
from rocsweep import _sources as sources
from rocsweep._base.budget import check_share, parse_memory
from rocsweep._base.errors import listed
from rocsweep._base.optional import require
from rocsweep._base.options import Directions, directions
from rocsweep._engine.batches import (
    ARGUMENTS,
    Names,
    check_any_rows,
    feed_arrays,
    feed_source,
    hand_over,
    refuse_without_data,
    request_for,
)
from rocsweep._engine.state import Path, Tally
from rocsweep._engine.study import Study
from rocsweep._input.containers import is_instance
from rocsweep._input.labels import Classes
from rocsweep._input.skipped import Skipped
from rocsweep._input.slices import SliceNumbers
from rocsweep._results.comparison import Comparison, build_comparison
from rocsweep._results.report import Report, warn_of_gaps
from rocsweep._results.stowed import check_room, shelf_for
from rocsweep._sources import Batch, Progress, Request

if TYPE_CHECKING:
    from rocsweep._core import _Outcome


class _Found(NamedTuple):
    whole: _Outcome
    slices: Iterable[tuple[Hashable, _Outcome]] = ()
    slice_count: int = 0


_NOTHING = _Found(([], []))


def evaluate(
    y_true: Any,
    y_score: Any,
    *,
    data: Any = None,
    pos_label: Any = None,
    sample_weight: Any = None,
    trials: Any = None,
    counts: Any = None,
    group: Any = None,
    by: Any = None,
    where: str | None = None,
    lower_is_positive: Directions = False,
    skip_missing: bool = False,
    memory: str | int | None = None,
    spill_dir: Path | None = None,
    progress: Progress = None,
    separator: str | None = None,
    quote: str | None = None,
    encoding: str | None = None,
    header: bool = True,
) -> Report:
    """Every figure of one model, exactly, from one read of the rows.

    Args:
        y_true, y_score: Arrays; with `data`, column names, as are the next five.
        sample_weight: Sampling weights. Scaling them all changes no rate and no standard error.
        trials: For aggregated rows: `y_true` then counts the positives among each row's trials.
        counts: Each row stands for this many equal rows.
        group: A key such as the user. Adds group AUC, and clusters the standard error. A row with
            no key counts in every other figure, as a cluster of its own.
        by: A key of at most 10,000 values, such as the country. Adds a report for each.
        data: A pandas, polars or Spark frame, an Arrow stream, or paths, globs, folders and URLs.
        pos_label: The positive label, unless labels are {0, 1}, {-1, 1} or booleans.
        where: A SQL predicate on the columns of `data`.
        lower_is_positive: Low scores mean the positive class, as scorecard points do.
        skip_missing: Drop and count rows with a missing label, score or amount. The default is an
            error.
        memory: A budget such as "2GB". The default is half of what the machine allows.
            On Spark it is each task's, and 512 MB by default.
        spill_dir: Where rows go past the budget. The default is the temporary directory.
        progress: True draws a bar while `data` is read. A function is told the rows so far, and
            the share read where that is known.
        separator, quote, encoding, header: How the text files of `data` are written. `quote` is
            "standard" (a quote inside quotes is doubled), "backslash" or "none".
    """
    models = ARGUMENTS.scores if data is None else [y_score]
    comparison = _compare(
        ARGUMENTS.scores,
        Batch(y_true, [y_score], sample_weight, trials, group, by, counts),
        ARGUMENTS,
        data,
        _Options(directions(lower_is_positive, models), memory, spill_dir, progress),
        pos_label=pos_label,
        skip_missing=skip_missing,
        where=where,
        separator=separator,
        quote=quote,
        encoding=encoding,
        header=header,
    )
    [report] = comparison.reports.values()
    return report


def compare(
    y_true: Any,
    y_scores: Mapping[str, Any] | Sequence[str],
    *,
    data: Any = None,
    pos_label: Any = None,
    sample_weight: Any = None,
    trials: Any = None,
    counts: Any = None,
    group: Any = None,
    by: Any = None,
    where: str | None = None,
    lower_is_positive: Directions = False,
    skip_missing: bool = False,
    memory: str | int | None = None,
    spill_dir: Path | None = None,
    progress: Progress = None,
    separator: str | None = None,
    quote: str | None = None,
    encoding: str | None = None,
    header: bool = True,
) -> Comparison:
    """Several models on the same rows, each later one tested against the first.

    `y_scores` maps names to arrays. With `data` it lists column names, or maps names to them. A row
    that is skipped for one model is skipped for all. The options are those of `evaluate`, and
    `lower_is_positive` may list the models that run the other way.
    """
    models, scores = _models(y_scores, named_columns=data is not None)
    return _compare(
        models,
        Batch(y_true, scores, sample_weight, trials, group, by, counts),
        Names(scores=[f"y_scores[{model!r}]" for model in models]),
        data,
        _Options(directions(lower_is_positive, models), memory, spill_dir, progress),
        pos_label=pos_label,
        skip_missing=skip_missing,
        where=where,
        separator=separator,
        quote=quote,
        encoding=encoding,
        header=header,
    )


def run(
    data: Any,
    request: Request,
    *,
    lower_is_positive: Directions,
    memory: str | int | None,
    spill_dir: Path | None,
    progress: Progress,
    kept: Tally | None = None,
) -> Comparison:
    """The models of `request`, without warnings. The rows of a lone model also go to `kept`."""
    options = _Options(directions(lower_is_positive, request.scores), memory, spill_dir, progress)
    found, skipped = _read(data, request, options, kept)
    return _results(request.scores, found, skipped, options, request.where)


class _Options:
    def __init__(
        self,
        lower_is_positive: list[bool],
        memory: str | int | None,
        spill_dir: Path | None,
        progress: Progress,
    ) -> None:
        self.lower_is_positive = lower_is_positive
        self.memory = parse_memory(memory)
        self.memory_is_set = memory is not None
        self.spill_dir = spill_dir
        self.progress = progress

    def for_sweep(self, memory: int) -> tuple[bool, int, Path | None]:
        return self.lower_is_positive[0], check_share(memory, self.memory), self.spill_dir

    def check_slices(self, count: int) -> None:
        check_room(count, len(self.lower_is_positive), self.memory)

    def study(
        self, memory: int, classes: Classes, names: Names, slices: SliceNumbers | None = None
    ) -> Study:
        core = _core.Study(self.lower_is_positive, *self.for_sweep(memory)[1:])
        return Study(core, classes, names, slices)


def _models(y_scores: Any, *, named_columns: bool) -> tuple[list[str], list[Any]]:
    if hasattr(y_scores, "items") and getattr(y_scores, "ndim", 2) == 2:  # or a pandas frame
        pairs = list(y_scores.items())
    elif is_instance(y_scores, "polars", "DataFrame"):
        pairs = list(y_scores.to_dict().items())
    elif named_columns and not isinstance(y_scores, (str, set, frozenset)):
        pairs = [(column, column) for column in y_scores]
    else:
        raise ValueError(
            'y_scores must map names to arrays, as in {"old": old_scores, "new": new_scores}, '
            "or with data be a list of column names."
        )
    if not pairs:
        raise ValueError("y_scores names no model.")
    models = [model for model, _ in pairs]
    if not named_columns and len(set(models)) < len(models):
        raise ValueError(f"Each model needs a name of its own, but they are {listed(models)}.")
    return models, [scores for _, scores in pairs]


def _compare(
    models: Sequence[str], batch: Batch, names: Names, data: Any, options: _Options, **reading: Any
) -> Comparison:
    where = reading["where"]
    if data is None:
        classes, skip_missing = Classes(reading.pop("pos_label")), reading.pop("skip_missing")
        refuse_without_data(**reading)
        outcomes = [_NOTHING]
        skipped = feed_arrays(
            batch,
            names,
            skip_missing,
            classes.positive,
            lambda kept: outcomes.append(_one_batch(kept, names, classes, options)),
        )
        found = outcomes.pop()
    else:
        read = _read_spark if is_instance(data, "pyspark.sql", "DataFrame") else _read
        found, skipped = read(data, request_for(batch, **reading), options)
    comparison = _results(models, found, skipped, options, where)
    warn_of_gaps(comparison.reports[models[0]])
    return comparison


def _one_batch(batch: Batch, names: Names, classes: Classes, options: _Options) -> _Found:
    if len(batch.scores) == 1 and batch.groups is None and batch.by is None:
        summary = hand_over(
            batch,
            names,
            classes,
            lambda labels, scores, amounts: _core.summarize(
                labels, scores[0], amounts, *options.for_sweep(options.memory)
            ),
        )
        return _Found(([summary], []))
    study = options.study(options.memory, classes, names)
    study.add(batch, only_batch=True)
    options.check_slices(study.slice_count)
    return _Found(*study.finish(), study.slice_count)


def _read(
    data: Any, request: Request, options: _Options, kept: Tally | None = None
) -> tuple[_Found, Skipped]:
    names = Names.of(request)
    for_reader, for_core = sources.split_memory(options.memory)
    study = tally = None
    numbers = SliceNumbers(names.by, meanings=None if sources.is_frame(data) else sources.meanings)
    if len(request.scores) > 1 or request.group is not None or request.by is not None:
        for_core //= 1 if kept is None else 2
        study = options.study(for_core, Classes(request.pos_label), names, numbers)
    if kept is not None:
        tally = kept.stage(check_share(for_core, options.memory))
    elif study is None:
        tally = Tally.empty(Classes(request.pos_label), *options.for_sweep(for_core))

    def consume(batch: Batch) -> None:
        if study is not None:
            study.add(batch, only_batch=sources.is_frame(data))
            options.check_slices(study.slice_count)
        if tally is not None:
            tally.add(batch, names)

    skipped = feed_source(data, request, consume, memory=for_reader, progress=options.progress)
    if study is not None:
        found = _Found(*study.finish(), study.slice_count)
        skipped = skipped.renamed(numbers.slices_of(skipped.slices))
    elif tally is not None:
        found = _Found(([tally.core.summarize(False)], []))
    if kept is not None and tally is not None:
        tally.skipped = replace(skipped, slices={})
        kept.absorb(tally)
    return found, skipped


def _read_spark(frame: Any, request: Request, options: _Options) -> tuple[_Found, Skipped]:
    require("pyspark", "A Spark frame")
    from rocsweep import _spark

    memory = options.memory if options.memory_is_set else None
    job = _spark.Job(request, options.lower_is_positive, memory, options.spill_dir)
    whole, slices, skipped = _spark.read(frame, job)
    return _Found(whole, (slices or {}).items()), skipped


def _results(
    models: Sequence[str], found: _Found, skipped: Skipped, options: _Options, where: str | None
) -> Comparison:
    whole, slices, slice_count = found
    summaries, _ = whole
    rows, weight = 0, 0.0
    if summaries:  # a study that met no batch knows of no model
        rows, weight = summaries[0]["rows"], summaries[0]["positives"] + summaries[0]["negatives"]
    check_any_rows(rows, weight, skipped.rows, where)
    shelf = shelf_for(slice_count, len(models), options.memory, options.spill_dir)
    return build_comparison(models, options.lower_is_positive, whole, slices, skipped, shelf)
