"""`evaluate` and `compare`: from any source of rows to results, by the cheapest route."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from rocsweep import _core, _sources
from rocsweep._base.budget import Budget, Path, parse_memory
from rocsweep._base.errors import listed
from rocsweep._base.optional import require
from rocsweep._base.options import Directions, directions
from rocsweep._engine.batches import (
    check_any_rows,
    feed_batch,
    feed_source,
    refuse_without_data,
    request_for,
    summarize,
)
from rocsweep._engine.state import SweepState
from rocsweep._engine.study import Outcomes, Study
from rocsweep._input.batch import DEFAULT_NAMES, Batch, Names
from rocsweep._input.containers import is_instance
from rocsweep._input.labels import Classes
from rocsweep._input.skipped import Skipped
from rocsweep._input.slices import MAX_SLICES, SliceNumbers
from rocsweep._results.comparison import Comparison, build_comparison
from rocsweep._results.curve_file import CurveFile
from rocsweep._results.report import Report, warn_of_gaps
from rocsweep._sources import Progress, Request

if TYPE_CHECKING:
    from polars import Expr


class Settings(NamedTuple):
    """The options that say nothing of which rows to read."""

    lower_is_positive: list[bool]
    memory: str | int | None
    spill_dir: Path | None
    progress: Progress

    @property
    def budget(self) -> Budget:
        return Budget(parse_memory(self.memory), self.spill_dir)

    def study(self, memory: int, classes: Classes, names: Names, slices: SliceNumbers) -> Study:
        core = _core.Study(self.lower_is_positive, memory, self.spill_dir)
        return Study(core, classes, names, slices)

    def check_slices(self, count: int) -> None:
        self.budget.check_results(count, MAX_SLICES, len(self.lower_is_positive))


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
    where: str | Expr | None = None,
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
        data: A pandas, polars or Spark frame, an Arrow stream, or paths, globs, folders and URLs;
            or any iterable of batches, each a frame or a mapping of names to arrays or tensors.
        pos_label: The positive label, unless labels are {0, 1}, {-1, 1} or booleans.
        where: A predicate on the columns of `data`: SQL, or a polars expression.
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
    models = DEFAULT_NAMES.scores if data is None else [y_score]
    comparison = _compare(
        DEFAULT_NAMES.scores,
        Batch(y_true, [y_score], sample_weight, trials, group, by, counts),
        DEFAULT_NAMES,
        data,
        Settings(directions(lower_is_positive, models), memory, spill_dir, progress),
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
    where: str | Expr | None = None,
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
        Settings(directions(lower_is_positive, models), memory, spill_dir, progress),
        pos_label=pos_label,
        skip_missing=skip_missing,
        where=where,
        separator=separator,
        quote=quote,
        encoding=encoding,
        header=header,
    )


def run(data: Any, request: Request, settings: Settings, saved: SweepState | None) -> Comparison:
    """The models of `request`, without warnings. The rows of a lone model also go to `saved`."""
    return _results(request.scores, *_read(data, request, settings, saved), settings, request.where)


def _models(y_scores: Any, *, named_columns: bool) -> tuple[list[str], list[Any]]:
    # A pandas frame passes too.
    if hasattr(y_scores, "items") and getattr(y_scores, "ndim", 2) == 2:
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
    models: Sequence[str], batch: Batch, names: Names, data: Any, settings: Settings, **reading: Any
) -> Comparison:
    if data is None:
        found, skipped = _read_arrays(batch, names, settings, **reading)
    else:
        read = _read_spark if is_instance(data, "pyspark.sql", "DataFrame") else _read
        found, skipped = read(data, request_for(batch, **reading), settings)
    comparison = _results(models, found, skipped, settings, reading["where"])
    warn_of_gaps(comparison.reports[models[0]])
    return comparison


def _read_arrays(
    batch: Batch,
    names: Names,
    settings: Settings,
    pos_label: Any,
    skip_missing: bool,
    **for_data: Any,
) -> tuple[Outcomes, Skipped]:
    refuse_without_data(**for_data)
    batch.check_aligned(names)
    classes, budget, found = Classes(pos_label), settings.budget, Outcomes()

    def consume(kept: Batch) -> None:
        nonlocal found
        if len(kept.scores) == 1 and kept.groups is None and kept.by is None:
            summary = summarize(kept, names, classes, settings.lower_is_positive[0], budget)
            found = Outcomes(([summary], []))
        else:
            study = settings.study(budget.total, classes, names, SliceNumbers(names.by))
            study.add(kept, only_batch=True)
            settings.check_slices(len(study.slices))
            found = study.finish()

    skipped = feed_batch(batch, names, skip_missing, classes.positive, consume)
    return found, skipped


def _read(
    data: Any, request: Request, settings: Settings, saved: SweepState | None = None
) -> tuple[Outcomes, Skipped]:
    names, classes, budget = request.names(), Classes(request.pos_label), settings.budget
    is_frame = _sources.is_frame(data)
    in_memory = is_frame or _sources.is_batches(data)
    slices = SliceNumbers(names.by, meanings=None if in_memory else _sources.meanings)
    needs_study = len(request.scores) > 1 or request.group is not None or request.by is not None
    memory = budget.beside_reader(sweeps=2 if needs_study and saved is not None else 1)
    study = settings.study(memory, classes, names, slices) if needs_study else None
    state = None if saved is None else saved.new_draft(memory)
    if study is None and state is None:
        state = SweepState.empty(classes, settings.lower_is_positive[0], memory, budget.spill_dir)

    def consume(batch: Batch) -> None:
        if study is not None:
            study.add(batch, only_batch=is_frame)
            settings.check_slices(len(study.slices))
        if state is not None:
            state.add(batch, names)

    skipped = feed_source(data, request, consume, memory=budget.total, progress=settings.progress)
    if study is not None:
        found = study.finish()
        skipped = skipped.renamed(slices.slices_of(skipped.slices))
    elif state is not None:
        found = Outcomes(([state.core.summarize(False)], []))
    if saved is not None and state is not None:
        state.skipped = replace(skipped, slices={})
        saved.merge(state)
    return found, skipped


def _read_spark(frame: Any, request: Request, settings: Settings) -> tuple[Outcomes, Skipped]:
    require("pyspark", "A Spark frame")
    from rocsweep import _spark

    memory = None if settings.memory is None else settings.budget.total
    job = _spark.Job(request, settings.lower_is_positive, memory, settings.spill_dir)
    overall, slices, skipped = _spark.read(frame, job)
    return Outcomes(overall, (slices or {}).items()), skipped


def _results(
    models: Sequence[str], found: Outcomes, skipped: Skipped, settings: Settings, where: object
) -> Comparison:
    overall, slices, count = found
    rows, weight = 0, 0.0
    if summaries := overall[0]:  # A study that met no batch has no summary.
        rows, weight = summaries[0]["rows"], summaries[0]["positives"] + summaries[0]["negatives"]
    check_any_rows(rows, weight, skipped.rows, where)
    fits = not count or settings.budget.holds_curves(count * len(models))
    file = None if fits else CurveFile(settings.spill_dir)
    return build_comparison(models, settings.lower_is_positive, overall, slices, skipped, file)
