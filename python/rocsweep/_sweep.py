"""`Sweep`: one model's exact state, to add rows to and to question."""

from __future__ import annotations

import copy
import os
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from rocsweep._base.budget import Budget, Path, parse_memory
from rocsweep._base.options import check_flag, check_number
from rocsweep._engine.batches import (
    check_any_rows,
    feed_batch,
    feed_source,
    refuse_without_data,
    request_for,
)
from rocsweep._engine.bins import Bins, as_threshold, cut
from rocsweep._engine.state import SweepState
from rocsweep._engine.thresholds import Constraints, Goal, Point, best_point, check_search, point_at
from rocsweep._input.batch import DEFAULT_NAMES, Batch
from rocsweep._input.labels import Classes
from rocsweep._results.report import Report, absent_class, build_report, warn_of_gaps
from rocsweep._results.table import Table

if TYPE_CHECKING:
    from polars import Expr


class Sweep:
    """Every score of one model, kept exactly, in memory or past `memory` on disk.

    Batches and merges in any order give the results of one call on all rows. A row is flagged when
    `score >= threshold`, or `<=` under `lower_is_positive`. Threads may share a sweep, and a call
    that fails leaves it as it was.

    Args:
        y_true, y_score, sample_weight, trials, counts: A first batch, as for `update`.
        pos_label: The positive label, unless labels are {0, 1}, {-1, 1} or booleans.
        lower_is_positive: Low scores mean the positive class, as scorecard points do.
        memory: A budget such as "2GB". The default is half of what the machine allows.
        spill_dir: Where the state goes past the budget. The default is the temporary directory.
    """

    def __init__(
        self,
        y_true: Any = None,
        y_score: Any = None,
        *,
        pos_label: Any = None,
        sample_weight: Any = None,
        trials: Any = None,
        counts: Any = None,
        lower_is_positive: bool = False,
        memory: str | int | None = None,
        spill_dir: Path | None = None,
    ) -> None:
        # It is kept as given, so that a pickle takes the default of the machine that loads it.
        self._memory = memory
        budget = parse_memory(memory)
        lower_is_positive = check_flag("lower_is_positive", lower_is_positive)
        self._state = SweepState.empty(Classes(pos_label), lower_is_positive, budget, spill_dir)
        if any(column is not None for column in (y_true, y_score, sample_weight, trials, counts)):
            self.update(y_true, y_score, sample_weight=sample_weight, trials=trials, counts=counts)

    @property
    def lower_is_positive(self) -> bool:
        with self._state.lock:
            return self._state.core.lower_is_positive

    @property
    def rows(self) -> int:
        """How many input rows have been added, each as many times as `counts` says."""
        with self._state.lock:
            return self._state.core.totals()[0]

    def update(
        self,
        y_true: Any,
        y_score: Any,
        *,
        sample_weight: Any = None,
        trials: Any = None,
        counts: Any = None,
        data: Any = None,
        where: str | Expr | None = None,
        skip_missing: bool = False,
        separator: str | None = None,
        quote: str | None = None,
        encoding: str | None = None,
        header: bool = True,
    ) -> Sweep:
        """Add rows: arrays, or with `data` the named columns of frames and files. See `evaluate`.

        With `trials`, `y_true` counts the positives among each row's trials. With `counts`, each
        row stands for that many equal ones.
        """
        batch = Batch(y_true, [y_score], sample_weight, trials, None, None, counts)
        state = self._state
        if data is None:
            refuse_without_data(where, separator, quote, encoding, header)
            batch.check_aligned(DEFAULT_NAMES)
            with state.lock:
                positive = state.classes.positive
                add = partial(state.add, names=DEFAULT_NAMES)
                state.skipped.add(feed_batch(batch, DEFAULT_NAMES, skip_missing, positive, add))
            return self

        request = request_for(
            batch,
            where=where,
            pos_label=state.classes.pos_label,
            skip_missing=skip_missing,
            separator=separator,
            quote=quote,
            encoding=encoding,
            header=header,
        )
        budget = Budget(parse_memory(self._memory))
        draft = state.new_draft(budget.beside_reader())
        add = partial(draft.add, names=request.names())
        draft.skipped = feed_source(data, request, add, memory=budget.total)
        state.merge(draft)
        return self

    def merge(self, other: Sweep) -> Sweep:
        """Add the rows of `other`, which stays as it is. Direction and labels must agree."""
        if not isinstance(other, Sweep):
            raise TypeError(f"merge takes a Sweep, not {type(other).__name__}.")
        self._state.merge(other._state)
        return self

    def report(self) -> Report:
        """Every figure of the rows so far."""
        state = self._state
        with state.lock:
            self._require_rows()
            summary, skipped = state.core.summarize(True), copy.deepcopy(state.skipped)
        report = build_report(summary, self.lower_is_positive, skipped)
        warn_of_gaps(report)
        return report

    def at(self, threshold: float) -> Point:
        """The counts and rates of flagging at `threshold`, which need not be an observed score."""
        with self._state.lock:
            self._require_rows()
            return point_at(self._state.core, as_threshold(threshold))

    def best(
        self,
        goal: Goal,
        *,
        min_precision: float | None = None,
        min_recall: float | None = None,
        max_fpr: float | None = None,
        max_flagged: float | None = None,
        fp_cost: float = 1.0,
        fn_cost: float = 1.0,
    ) -> Point:
        """The best threshold among those that meet the constraints.

        Where optima tie, the one that flags the fewest rows wins, except that equal precision goes
        to the higher recall. The threshold is infinite where flagging nothing is best.

        Args:
            goal: "youden" (TPR - FPR), "f1", "top_left" (nearest to (0, 1) on the ROC curve),
                "cost" (least `fp_cost * fp + fn_cost * fn`), "precision" or "recall".
            max_flagged: A share of all rows.

        Raises:
            ValueError: No threshold meets the constraints. It names the nearest value reachable.
        """
        limits = Constraints.checked(min_precision, min_recall, max_fpr, max_flagged)
        fp_cost, fn_cost = check_number("fp_cost", fp_cost), check_number("fn_cost", fn_cost)
        check_search(goal, fp_cost, fn_cost)
        with self._state.lock:
            self._require_both_classes("The best threshold")
            return best_point(self._state.core, goal, limits, fp_cost, fn_cost)

    def partial_auc(self, max_fpr: float, *, min_fpr: float = 0.0) -> float:
        """The raw area under the ROC curve between two false positive rates."""
        min_fpr, max_fpr = check_number("min_fpr", min_fpr), check_number("max_fpr", max_fpr)
        if not 0 <= min_fpr <= max_fpr <= 1:
            raise ValueError(
                f"The range needs 0 <= min_fpr <= max_fpr <= 1, not {min_fpr!r} to {max_fpr!r}."
            )
        with self._state.lock:
            self._require_both_classes("The partial AUC")
            return self._state.core.partial_auc(min_fpr, max_fpr)

    def gains(self, bins: Bins = 10) -> Table:
        """The gains table: a count of equal bins that never split a tie, or a table's `edges`."""
        return self._table("gains", bins)

    def calibration(self, bins: Bins = 10) -> Table:
        """Mean score beside the observed rate, in bins as for `gains`. Scores are probabilities."""
        if self.lower_is_positive:
            raise ValueError("Calibration needs probabilities, which lower_is_positive rules out.")
        return self._table("calibration", bins)

    def _table(self, kind: Literal["gains", "calibration"], bins: Bins) -> Table:
        with self._state.lock:
            self._require_rows()
            found, edges = cut(self._state.core, bins, of_probabilities=kind == "calibration")
            exact = self._state.core.totals()[3]
        table = Table(kind, found, exact, edges, self.lower_is_positive)
        lowest, highest = table.score_range()
        if kind == "calibration" and (lowest < 0 or highest > 1):
            raise ValueError(
                f"Calibration needs probabilities, but the scores run from {lowest} to {highest}."
            )
        return table

    def _require_rows(self) -> None:
        rows, positives, negatives, _ = self._state.core.totals()
        check_any_rows(rows, positives + negatives, self._state.skipped.rows)

    def _require_both_classes(self, wanted: str) -> None:
        self._require_rows()
        if reason := absent_class(*self._state.core.totals()[1:3]):
            raise ValueError(f"{wanted} needs both classes, but there are {reason}.")

    def save(self, path: Path) -> None:
        """Write the state to a file. An earlier file stays whole until the new one is complete."""
        with self._state.lock:
            self._state.core.save(os.fsdecode(path), self._state.to_note())

    @classmethod
    def load(
        cls, path: Path, *, memory: str | int | None = None, spill_dir: Path | None = None
    ) -> Sweep:
        """Read what `save` wrote. A damaged file, or a newer version's, is a `ValueError`."""
        sweep = cls.__new__(cls)
        sweep.__setstate__((os.fsdecode(path), memory, spill_dir))
        return sweep

    def __getstate__(self) -> tuple[bytes, str | int | None, Path | None]:
        state = self._state
        with state.lock:
            return state.core.to_bytes(state.to_note()), self._memory, state.spill_dir

    def __setstate__(self, state: tuple[bytes | str, str | int | None, Path | None]) -> None:
        source, self._memory, spill_dir = state
        self._state = SweepState.load(source, parse_memory(self._memory), spill_dir)

    def __copy__(self) -> Sweep:
        """Unlike a pickle, a copy need not hold a spilled state in memory."""
        twin = type(self)(
            pos_label=self._state.classes.pos_label,
            lower_is_positive=self.lower_is_positive,
            memory=self._memory,
            spill_dir=self._state.spill_dir,
        )
        return twin.merge(self)

    def __deepcopy__(self, memo: dict[int, Any]) -> Sweep:
        return self.__copy__()

    def __repr__(self) -> str:
        direction = ", lower is positive" if self.lower_is_positive else ""
        return f"<Sweep of {self.rows:,} rows{direction}>"


def state_of(sweep: Sweep) -> SweepState:
    """The private state of a sweep, for a reader that fills it beside its own results."""
    return sweep._state
