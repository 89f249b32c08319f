"""What a caller asks of a source, and what it gets back."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from rocsweep._input.batch import Batch, Names
from rocsweep._sources.faults import Place


@dataclass(frozen=True)
class Request:
    """The columns to read, the rows to keep, and how text files are written."""

    label: str
    scores: tuple[str, ...]
    weight: str | None = None
    trials: str | None = None
    group: str | None = None
    by: str | None = None
    counts: str | None = None
    where: Any = None
    pos_label: Any = None
    skip_missing: bool = False
    separator: str | None = None
    quote: str | None = None
    encoding: str | None = None
    header: bool = True

    def names(self) -> Names:
        others = self.weight, self.trials, self.group, self.by, self.counts
        return Names(self.label, self.scores, *map(str, others))

    def roles(self) -> dict[str, str]:
        """The column of each role in use. One column may serve several."""
        roles = {
            "label": self.label,
            **{f"score{model}": score for model, score in enumerate(self.scores)},
            "weight": self.weight,
            "trials": self.trials,
            "group": self.group,
            "by": self.by,
            "counts": self.counts,
        }
        return {role: column for role, column in roles.items() if column is not None}


KEY_ROLES = ("group", "by")


class Chunk(NamedTuple):
    """Rows that passed `where`, as a column for each role."""

    columns: dict[str, Any]
    place: Place
    stored_bytes: int = 0
    """Progress counts this many bytes of the source as read with these rows."""
    done: float | None = None
    """This share of the source has been read, where that is known."""

    @property
    def height(self) -> int:
        return len(self.columns.get("label", ()))

    def batch(self) -> Batch:
        get = self.columns.get
        scores = [column for role, column in self.columns.items() if role.startswith("score")]
        return Batch(get("label"), scores, *map(get, ("weight", "trials", "group", "by", "counts")))
