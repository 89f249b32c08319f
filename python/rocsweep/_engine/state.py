"""One model's rows in the core, with what Python remembers beside them."""

import copy
import json
import os
import sys
import threading
import weakref
from typing import TYPE_CHECKING, NoReturn

from rocsweep import _core
from rocsweep._base.budget import Path
from rocsweep._engine.batches import hand_over
from rocsweep._input.batch import Batch, Names
from rocsweep._input.labels import Classes
from rocsweep._input.skipped import Skipped

if TYPE_CHECKING:
    from rocsweep._core import _Amounts, _Array, _Labels


class SweepState:
    """The core's sweep, the label pair and the skipped rows. They change together, under `lock`."""

    def __init__(
        self, core: _core.Sweep, classes: Classes, memory: int, spill_dir: Path | None
    ) -> None:
        self.core = core
        self.classes = classes
        self.skipped = Skipped()
        self.memory = memory
        self.spill_dir = spill_dir
        self.lock: threading.RLock | _Abandoned = threading.RLock()
        _STATES.add(weakref.ref(self, _STATES.discard))

    @classmethod
    def empty(
        cls, classes: Classes, lower_is_positive: bool, memory: int, spill_dir: Path | None
    ) -> SweepState:
        return cls(_core.Sweep(lower_is_positive, memory, spill_dir), classes, memory, spill_dir)

    @classmethod
    def load(cls, source: Path | bytes, memory: int, spill_dir: Path | None) -> SweepState:
        core, note = _core.Sweep.load(source, memory, spill_dir)
        try:
            remembered = json.loads(note)
            state = cls(core, Classes.from_dict(remembered["labels"]), memory, spill_dir)
            causes = dict(remembered.get("skipped_by_column", {}))
            positives, negatives = map(float, remembered.get("skipped_by_class", (0, 0)))
            state.skipped = Skipped(
                int(remembered["skipped_rows"]), causes, {}, (positives, negatives)
            )
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError("This saved sweep does not record its labels.") from error
        return state

    def to_note(self) -> str:
        remembered = {"labels": self.classes.to_dict(), "skipped_rows": self.skipped.rows}
        if self.skipped.by_column:
            remembered["skipped_by_column"] = dict(sorted(self.skipped.by_column.items()))
            remembered["skipped_by_class"] = self.skipped.by_class
        return json.dumps(remembered)

    def add(self, batch: Batch, names: Names) -> None:
        with self.lock:
            hand_over(batch, names, self.classes, self._update)

    def _update(self, labels: _Labels, scores: list[_Array], amounts: _Amounts) -> None:
        self.core.update(labels, scores[0], amounts)

    def new_draft(self, memory: int) -> SweepState:
        """An empty state for several batches, which `merge` then takes all at once or not at all.

        The two share one lock and one budget, which first shrinks to `memory` to leave room for
        a reader.
        """
        with self.lock:
            if memory < self.memory:
                smaller = _core.Sweep(self.core.lower_is_positive, memory, self.spill_dir)
                smaller.merge(self.core)
                self.core, self.memory = smaller, memory
            classes = copy.copy(self.classes)
            draft = SweepState(self.core.empty_like(), classes, self.memory, self.spill_dir)
            draft.lock = self.lock
            return draft

    def merge(self, other: SweepState) -> None:
        # All threads lock in one order, so that a.merge(b) beside b.merge(a) cannot deadlock.
        first, second = sorted((self.lock, other.lock), key=id)
        with first, second:
            if self.core.lower_is_positive != other.core.lower_is_positive:
                raise ValueError(
                    "Cannot merge sweeps whose scores run opposite ways: only one of them has "
                    "lower_is_positive."
                )
            if self._is_blank() or other._is_blank():
                classes = copy.copy((other if self._is_blank() else self).classes)
            else:
                classes = self.classes.merged(other.classes)
            skipped = copy.deepcopy(self.skipped)
            skipped.add(other.skipped)
            self.core.merge(other.core)
            self.classes, self.skipped = classes, skipped

    def _is_blank(self) -> bool:
        """A bare `Sweep()` agrees with any labels, so that it can start a sum of sweeps."""
        return self.classes.pos_label is None and not self.core.totals()[0]


class _Abandoned:
    """This replaces a lock whose holder a fork left behind, perhaps halfway through a change."""

    def __enter__(self) -> NoReturn:
        raise RuntimeError(
            "Another thread was using this sweep when the process forked, so the child's copy is "
            "incomplete. Fork between calls, or give the child a copy.copy of the sweep."
        )

    def __exit__(self, *_: object) -> None: ...


def _refuse_abandoned_states() -> None:
    for state in [reference() for reference in list(_STATES)]:
        if state is None or isinstance(state.lock, _Abandoned):
            continue
        if state.lock.acquire(blocking=False):
            state.lock.release()
        else:
            state.lock = _Abandoned()


# A WeakSet runs Python code as a state dies, and a Ctrl-C that lands there is lost.
_STATES: set[weakref.ref[SweepState]] = set()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_refuse_abandoned_states)
