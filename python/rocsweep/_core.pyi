"""The Rust core. Arrays are 1-D, in native byte order, with any stride, and are read in place."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Protocol, TypedDict, final, type_check_only

import numpy as np
from numpy.typing import NDArray

from rocsweep._sources._dialect import Layout, Syntax

__all__ = [
    "SAVED_MAGIC",
    "VERSION",
    "ArrowColumn",
    "BadRow",
    "BadText",
    "Inbox",
    "Outbox",
    "Study",
    "Sweep",
    "curve",
    "cut_scores",
    "default_memory",
    "default_spill_dir",
    "factorize",
    "find_words",
    "first_rows",
    "from_list",
    "get_threads",
    "group_auc",
    "instruction_set",
    "lines_above",
    "mark_quotes",
    "partial_auc",
    "read_delimited",
    "read_json_lines",
    "replace_file",
    "scalar",
    "scalar_columns",
    "set_threads",
    "summarize",
    "validate",
]

type _Array = NDArray[Any]
"""bool, any integer type, or float16/32/64."""

type _Floats = NDArray[np.float64]

type _Score = int | float
"""A score in the user's units: an int for integer scores, infinite for "flag nothing"."""

type _Labels = tuple[_Array, int | float | None, int | float | None]
"""(values, positive, negative). A positive of None matches no row; a negative of None matches
every other finite value. With `trials`, the values count positives and the pair is ignored."""

type _Amounts = tuple[_Array | None, _Array | None, _Array | None]
"""(weights, trials, counts)."""

type _Pair = tuple[float, float]
"""(of the positives, of the negatives)."""

type _Mark = tuple[_Score, float, float]
"""(threshold, tp, fp)."""

type _Bin = tuple[int, _Score, _Score, float, float, float]
"""(index, most positive score, least positive score, positives, negatives, sum of scores).
Empty bins are left out. At given edges, the index is how many of them lie before the bin."""

@type_check_only
class _ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...

type _Keys = NDArray[Any] | _ArrowStream
"""Keys, compared exactly: an array of bools, integers or fixed-width text (`S`, `U`), or an Arrow
column of strings or binary values."""

@type_check_only
class _Groups(TypedDict):
    groups: int
    groups_used: int
    rows_used: float  # weighted total of the groups that hold both classes
    effective_groups_used: float  # Kish's
    rows: float  # this and the next three: group AUC under that weighting, NaN with no usable group
    positives: float
    uniform: float
    pairs: float

@type_check_only
class _Summary(TypedDict):
    """What one sweep yields. A figure that is undefined is NaN."""

    rows: int
    exact: bool  # no weights, so every count is a whole number
    positives: float
    negatives: float
    auc: float
    evidence: tuple[_Pair, _Pair, _Pair | None, float]  # the fields of `Evidence`
    average_precision: float
    pr_auc: float
    break_even: float
    ks: float  # signed: negative where the widest gap has FPR above TPR
    ks_mark: _Mark
    f1_mark: _Mark
    losses: tuple[float, float, float] | None  # log loss, Brier, sum of scores
    improbable: float  # the weight of the scores outside [0, 1], where higher is positive
    bins: list[_Bin]  # deciles
    curve: tuple[_Floats, _Floats, _Floats]  # thresholds, tp, fp; from (0, 0), with both marks
    curve_error: tuple[float, float]  # most that a dropped point differs in a rate; in precision
    groups: _Groups | None
    ungrouped: int  # observations with no group key

@type_check_only
class _Contrast(TypedDict):
    """A later model against the first."""

    auc_variance: float  # of the difference
    gauc_variance: float  # of the difference; NaN without groups

type _Outcome = tuple[list[_Summary], list[_Contrast]]

class BadRow(ValueError):
    """The first bad row of a call. `args` is (column, model, row, problem).

    column: "label", "score", "weight", "trials" or "counts". model: which score column.
    problem: "missing" (NaN or null), "infinite", "negative", "fractional", "unknown" (a label
    that is neither class) or "excess" (more positives than trials).
    """

def set_threads(n: int) -> None: ...
def get_threads() -> int: ...
def instruction_set() -> Literal["scalar", "avx2", "avx512"]: ...
def default_memory() -> int:
    """Half of what the machine or container allows, in bytes."""

def default_spill_dir() -> Path:
    """The temporary folder, unless that lives in memory and a folder on a disk is at hand."""

def replace_file(path: str | os.PathLike[str], content: bytes) -> None:
    """An earlier file stays whole until the new one is on the disk."""

def find_words(keys: _Keys, words: Sequence[str]) -> NDArray[np.bool_] | None:
    """The rows that hold one of these lower-case words, in any case or padding; None for none."""

def factorize(keys: _Keys, limit: int) -> tuple[NDArray[np.uint32], list[int]] | None:
    """Codes in order of first appearance, and each code's first row; None past `limit` keys.

    Also takes float, datetime and object arrays. Objects are compared as a dict compares them.
    Nulls share a code, as do a float array's NaNs.
    """

def from_list(items: list[Any]) -> _Array | None:
    """None unless the items are all floats, all bools, or all ints that int64 holds."""

def validate(labels: _Labels, scores: Sequence[_Array], amounts: _Amounts) -> float:
    """Raise what a computing call would raise for these rows, or return their total weight.

    `scores` has one column or more. Nothing is ordered, copied or kept.
    """

def scalar(
    metric: Literal["auc", "average_precision", "ks"],
    labels: _Labels,
    scores: _Array,
    weights: _Array | None,
) -> tuple[float, float, float]:
    """(value, positives, negatives). The value is NaN where a class that it needs is absent."""

def partial_auc(
    labels: _Labels, scores: _Array, weights: _Array | None, max_fpr: float
) -> tuple[float, float, float]:
    """(raw area, positives, negatives)."""

def scalar_columns(
    metric: Literal["auc", "average_precision"],
    labels: _Labels,
    scores: _Array,
    weights: _Array | None,
    max_fpr: float | None,
) -> tuple[_Floats, _Floats, _Floats]:
    """`scalar`, or with `max_fpr` `partial_auc`, for each column of 2-D labels and scores."""

def curve(
    shape: Literal["roc", "pr", "counts"],
    labels: _Labels,
    scores: _Array,
    weights: _Array | None,
    drop_intermediate: bool,
) -> tuple[_Floats, _Floats, _Array, float, float]:
    """Two columns, the thresholds, positives and negatives.

    roc: fpr, tpr and float64 thresholds, from (0, 0, inf); an absent class gives NaN rates.
    pr: precision and recall by rising threshold, ending in (1, 0); with no positives, recall is 1.
    counts: fp and tp by falling threshold; `drop_intermediate` drops as for pr.
    Thresholds of pr and counts hold the scores exactly, in a type of 4 or 8 bytes.
    """

def group_auc(
    labels: _Labels, scores: _Array, weights: _Array | None, groups: _Keys
) -> _Groups: ...
def summarize(
    labels: _Labels,
    scores: _Array,
    amounts: _Amounts,
    lower_is_positive: bool,
    memory: int,
    spill_dir: str | os.PathLike[str] | None,
) -> _Summary:
    """One model's summary, with no copy of the arrays."""

@final
class Sweep:
    """Thread-safe. A call that fails leaves the state as it was."""

    def __new__(
        cls, lower_is_positive: bool, memory: int, spill_dir: str | os.PathLike[str] | None
    ) -> Sweep: ...
    @property
    def lower_is_positive(self) -> bool: ...
    def totals(self) -> tuple[int, float, float, bool]:
        """(rows, positives, negatives, exact)."""

    def empty_like(self) -> Sweep:
        """An empty sweep on the same budget, in which to stage several batches."""

    def update(self, labels: _Labels, scores: _Array, amounts: _Amounts) -> None: ...
    def merge(self, other: Sweep) -> None: ...
    def summarize(self, keep_order: bool) -> _Summary:
        """`keep_order` stores the ordered state, so that later questions don't sort again."""

    def at(self, threshold: _Score) -> tuple[float, float]:
        """(tp, fp)."""

    def best(
        self,
        goal: Literal["youden", "f1", "top_left", "cost", "precision", "recall"],
        min_precision: float | None,
        min_recall: float | None,
        max_fpr: float | None,
        max_flagged: float | None,
        fp_cost: float,
        fn_cost: float,
    ) -> _Mark | None:
        """None where no threshold meets the constraints. Flagging nothing has no precision."""

    def partial_auc(self, min_fpr: float, max_fpr: float) -> float: ...
    def equal_bins(self, count: int) -> list[_Bin]:
        """Bins of equal weight. A tie stays whole, and one heavier than a bin has its own."""

    def bins_at(self, edges: Sequence[_Score]) -> list[_Bin]:
        """Edges run from the most positive. Bin i holds what edge i flags and edge i-1 doesn't."""

    def save(self, path: str | os.PathLike[str], note: str) -> None:
        """Write atomically. `note` is the caller's own text, which `load` gives back."""

    def to_bytes(self, note: str) -> bytes: ...
    @staticmethod
    def load(
        source: str | os.PathLike[str] | bytes,
        memory: int,
        spill_dir: str | os.PathLike[str] | None,
    ) -> tuple[Sweep, str]:
        """`bytes` are the content itself."""

VERSION: str

SAVED_MAGIC: bytes
"""The first bytes of a saved sweep."""

@final
class Study:
    """Rows kept whole, for several models, groups or slices. Every batch has the same columns."""

    def __new__(
        cls,
        lower_is_positive: Sequence[bool],
        memory: int,
        spill_dir: str | os.PathLike[str] | None,
    ) -> Study: ...
    def update(
        self,
        labels: _Labels,
        scores: Sequence[_Array],
        amounts: _Amounts,
        groups: _Keys | None,
        ungrouped: NDArray[np.uint8] | None,
        slices: NDArray[np.uint32] | None,
    ) -> None:
        """`ungrouped` marks the rows with no group key. `slices` are numbers from 0 that mean
        the same in every batch.
        """

    def whole(self) -> _Outcome: ...
    def slices(self, start: int, stop: int) -> list[_Outcome]:
        """The outcomes of these slice numbers."""

    def deal(self, sender: int, reducers: int, plan: Sequence[Sequence[_Edges]]) -> Outbox:
        """Pack the rows into parcels for the ranges of scores on a cluster.

        `plan` has each model's edges for all rows, then for each slice number. Placements go to
        addresses under `reducers`, of which `sender` is one. A text key must have one sender.
        Where any sender has ungrouped rows, no integer key may lie under -2^61 as an int64.
        """

type _Edges = tuple[int, bytes]
"""The address of a topic's first range comes with the edges that `cut_scores` gave."""

def cut_scores(
    sample: _Array, lower_is_positive: bool, ranges: int, placements: bool
) -> tuple[bytes, int]:
    """Cut a sample into about `ranges` equal parts. Return the edges, and the ranges they make.

    With `placements`, several ranges share the rows of a tie that is too large for one.
    """

@final
class Outbox:
    """This yields (address, parcel) pairs. A parcel with no address is for the last task."""

    def __iter__(self) -> Outbox: ...
    def __next__(self) -> tuple[int | None, bytes]: ...

@final
class Inbox:
    """This takes the parcels of one address, by sender and in the order sent."""

    def __new__(cls, memory: int, spill_dir: str | os.PathLike[str] | None) -> Inbox: ...
    def receive(self, parcel: bytes) -> None: ...
    def sweep(self) -> Outbox:
        """A range sends its folds to the last task, and any placements to the reducers."""

    def reduce(self) -> Outbox:
        """A reducer sends its sums over groups or paired rows to the last task."""

    def outcomes(self) -> dict[int, _Outcome]:
        """The last task gives all rows' outcome under 0, and a slice's under its number + 1."""

@final
class ArrowColumn:
    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]: ...

def read_json_lines(
    data: bytes, wanted: Sequence[tuple[str, bool]]
) -> tuple[list[ArrowColumn], list[str]]:
    """A column for each wanted (key, as text), and all the keys that these lines have.

    A column is text also where it holds a string, or a number from 2^53 on. A ValueError's
    arguments are the line, counted from 0, and the rest of a sentence about it.
    """

class BadText(ValueError):
    """Holds its kind, piece, line from 0, a count or a column, and whether a field is quoted."""

def mark_quotes(text: bytes, syntax: Syntax, is_last: bool) -> bytes | None:
    """The whole records of UTF-8 text, with 0xff for each quote around a field, if it has any."""

def lines_above(marked: bytes, offset: int) -> int:
    """The line ends before `offset`, and those that directly follow it."""

def first_rows(marked: bytes, syntax: Syntax, line: int, most: int) -> list[tuple[int, list[str]]]:
    """The line and the cells of records that are not blank. A run of spaces is one separator."""

def read_delimited(
    pieces: Sequence[bytes],
    layout: Layout,
    as_text: Sequence[bool],
    words: Sequence[tuple[str, float]],
    stop_at_row: int | None,
) -> list[tuple[ArrowColumn, int | None]]:
    """Each column of the marked pieces, with its first row like `1.500`.

    It stops for "text" at a cell that is neither a number below 2^53 nor one of the `words`.
    """
