"""Which rows are positive. The core checks every label; this finds the pair to give it."""

import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rocsweep import _core
from rocsweep._base.errors import MISSING, POS_LABEL, InputError, Message, RowError, listed
from rocsweep._input.batch import DEFAULT_NAMES, Names
from rocsweep._input.columns import as_column, as_numbers, refuse_nulls
from rocsweep._input.exact import to_core_type
from rocsweep._input.keys import MOST_CODES, distinct_values

if TYPE_CHECKING:
    from rocsweep._core import _Labels


# This many rows show the usual labels, and cost nothing beside a sweep.
_FIRST_BLOCK = 256
_LARGEST_BLOCK = 2**18


class Labels(NamedTuple):
    """A label column as numbers: the user's own, in place, or codes for anything else."""

    array: NDArray[Any]
    values: list[Any] | None
    """Code i stands for `values[i]`. This is None where the array holds the labels themselves."""

    name: str

    amounts: Sequence[NDArray[Any] | None] = ()
    """A row whose weight or count is zero is absent, so searches pass over its label."""

    @classmethod
    def read(cls, values: Any, name: str, amounts: Sequence[NDArray[Any] | None] = ()) -> Labels:
        column = as_column(values, name, keep_codes=True)
        if column.pick is None and column.data.dtype.kind not in "OSUTmM":
            return cls(as_numbers(column, name), None, name, amounts)
        return cls._encode(column, name)._replace(amounts=amounts)

    def coded(self) -> Labels:
        """The same labels with all their `values` known, which takes a pass over numbers."""
        return self._encode(self.array, self.name) if self.values is None else self

    @classmethod
    def _encode(cls, column: Any, name: str) -> Labels:
        found = distinct_values(column, MOST_CODES, name)
        if found is None:
            raise ValueError(f"{name} has more than {MOST_CODES:,} different labels.")
        codes, labels = found
        if None in labels:
            refuse_nulls(codes == labels.index(None), name)
        return cls(codes, labels, name)

    def plain(self) -> Labels:
        """The same labels, spelt so that they compare with those of other batches."""
        return self if self.values is None else self._replace(values=[*map(_plain, self.values)])

    def at(self, row: int) -> Any:
        item = self.array.item(row)
        return item if self.values is None else self.values[item]

    def code(self, label: Any) -> int | float | None:
        """The number that stands for `label` in the array; None where none can."""
        if self.values is not None:
            return self.values.index(label) if label in self.values else None
        if isinstance(label, np.generic):
            label = label.item()
        if label in (0, 1):
            return int(label)
        if not isinstance(label, (int, float)):
            return None
        dtype = self.array.dtype
        if dtype.kind == "f":
            fits = abs(label) <= float(np.finfo(dtype).max) and float(dtype.type(label)) == label
            return float(label) if fits else None
        bits = 8 * dtype.itemsize
        low = -(2 ** (bits - 1)) if dtype.kind == "i" else 0
        fits = dtype.kind != "b" and low <= label < low + 2**bits and label == int(label)
        return int(label) if fits else None

    def first_row_without(self, labels: list[Any], start: int = 0) -> int | None:
        """The first row with some other label. Blocks grow, so an early one is found at once."""
        element = self.array.dtype.type
        codes = [element(code) for code in map(self.code, labels) if code is not None]
        size = _FIRST_BLOCK
        while start < len(self.array):
            rows = slice(start, start + size)
            block = self.array[rows]
            other = block != codes[0] if codes else np.ones(len(block), np.bool_)
            for code in codes[1:]:
                other &= block != code
            for amount in self.amounts:
                if amount is not None:
                    other &= amount[rows] != 0
            if other[row := int(other.argmax())]:
                return start + row
            start, size = start + size, min(size * 4, _LARGEST_BLOCK)
        return None

    def first_labels(self, most: int) -> list[Any]:
        """Up to `most` different labels, in order of appearance. NaN or infinity is an error."""
        found: list[Any] = []
        row: int | None = 0
        while len(found) < most and (row := self.first_row_without(found, row or 0)) is not None:
            found.append(self.checked(row))
        return found

    def first_two(self) -> list[Any]:
        """The labels of a column that has two at most. The core finds any third."""
        # Rows sorted by class show both at their ends, where a search would read half of them.
        first, last = self.checked(0), self.at(-1)
        differ = first != last and last == last and last not in (np.inf, -np.inf)
        if not all(amount is None or (amount[0] and amount[-1]) for amount in self.amounts):
            return self.first_labels(2)
        if differ:
            return [first, last]
        row = self.first_row_without([first])
        return [first] if row is None else [first, self.checked(row)]

    def checked(self, row: int) -> Any:
        label = self.at(row)
        if label != label:
            raise RowError(self.name, row, MISSING)
        if label in (np.inf, -np.inf):
            raise RowError(self.name, row, "the label is infinite. Drop or relabel such rows.")
        return label


class LabelError(RowError):
    """A label is neither of the two classes."""


class Classes:
    """The two labels of one evaluation, which must stay the same from batch to batch.

    In {0, 1}, {-1, 1} and booleans, 1 is positive. For any other pair without a `pos_label`,
    `policy` decides: "named" refuses it, and "greater" takes the greater label, as models do.
    """

    def __init__(
        self, pos_label: Any = None, policy: Literal["named", "greater"] = "named"
    ) -> None:
        if isinstance(pos_label, (list, tuple, set, dict)) or (
            pos_label is not None and np.ndim(pos_label)
        ):
            raise ValueError(f"pos_label must be one label, not {listed([pos_label])}.")
        self.pos_label = _plain(pos_label)
        self.policy = policy
        self.negative: Any = None  # The first batch that holds it sets it.
        self._lock = threading.Lock()

    @property
    def positive(self) -> Any:
        return 1 if self.pos_label is None else self.pos_label

    def to_dict(self) -> dict[str, Any]:
        """The pair in a form that JSON holds and `from_dict` reads."""
        return {"pos_label": self.pos_label, "negative": self.negative}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Classes:
        classes = cls(saved["pos_label"])
        classes.negative = saved["negative"]
        return classes

    def __reduce__(self) -> tuple[Any, ...]:
        return Classes.from_dict, (self.to_dict(),)

    def merged(self, other: Classes) -> Classes:
        """The classes of both evaluations together. It is an error if they disagree."""
        negatives = [c.negative for c in (self, other) if c.negative is not None]
        if self.positive != other.positive or len(set(negatives)) > 1:
            ours, theirs = ([c.positive, c.negative] for c in (self, other))
            raise ValueError(
                f"Cannot merge different labels: the positive and the negative are {listed(ours)} "
                f"on one side and {listed(theirs)} on the other. Label both alike."
            )
        pos_label = other.pos_label if self.pos_label is None else self.pos_label
        return Classes.from_dict({"pos_label": pos_label, "negative": (*negatives, None)[0]})

    def apply[T](
        self, labels: Labels, call: Callable[[_Labels], T], names: Names = DEFAULT_NAMES
    ) -> T:
        """The result of `call` on the core's labels. A failed call leaves the pair as it was."""
        labels = labels.plain()
        with self._lock:  # Two threads must not each settle on a negative of their own.
            if self.negative is None:
                positive, negative = self.resolve(labels)
                result = self._run(labels, (positive, negative), call, names)
                self.negative = negative
                return result
        return self._run(labels, (self.positive, self.negative), call, names)

    def resolve(self, labels: Labels) -> tuple[Any, Any]:
        """The positive and the negative label. The negative is None where no row shows it."""
        found = labels.first_two() if len(labels.array) else []
        positive = self._positive_among(found)
        negative = next((label for label in found if label != positive), None)
        if len(found) == 2 and positive not in found:
            raise self._refusal(labels)
        if self.pos_label is None and self.policy == "named" and negative not in (None, 0, -1):
            raise self._refusal(labels)
        return positive, negative

    def positive_rows(self, labels: Labels) -> tuple[NDArray[np.bool_], bool]:
        """Which rows are positive, and whether theirs is the lesser of two labels."""
        labels = labels.plain()
        positive, negative = self.resolve(labels)
        if labels.first_row_without([positive, negative]) is not None:
            raise self._refusal(labels)
        code = labels.code(positive)
        rows = np.zeros(len(labels.array), np.bool_) if code is None else labels.array == code
        return rows, negative is not None and code is not None and positive < negative

    def _positive_among(self, found: list[Any]) -> Any:
        if self.pos_label is not None or self.policy == "named" or found in ([], [0], [-1]):
            return self.positive
        try:
            return max(found)
        except TypeError:
            raise InputError(
                t"The labels {listed(found)} have no order. Name the positive with {POS_LABEL}."
            ) from None

    def _run[T](
        self, labels: Labels, pair: tuple[Any, Any], call: Callable[[_Labels], T], names: Names
    ) -> T:
        positive, negative = pair
        code = None if negative is None else labels.code(negative)
        # The core reads a negative of None as "all the rest", which would let a third label in.
        if code is None and labels.first_row_without([positive]) is not None:
            raise self._refusal(labels)
        try:
            return call((labels.array, labels.code(positive), code))
        except _core.BadRow as error:
            if error.args[3] == "unknown":
                raise self._refusal(labels) from None
            raise names._replace(label=labels.name).row_error(error) from None

    def _refusal(self, labels: Labels) -> LabelError:
        """The error for the first row that is neither the positive nor a fitting negative."""
        found = labels.first_labels(7)
        positive, negative = self._positive_among(found[:2]), self.negative
        others = [label for label in found if label != positive]
        is_free = self.pos_label is not None or self.policy == "greater"
        if negative is None:
            negative = next((label for label in others if is_free or label in (0, -1)), None)
        accepted = [positive, negative] if positive in found or len(found) < 3 else found[:2]
        row = labels.first_row_without(accepted) or 0
        advice: Message = t"{POS_LABEL} is {listed([self.pos_label])}, but must be one of them."
        if negative is not None and negative not in found:
            advice = f"The negative label of earlier rows is {listed([negative])}: keep to it."
        elif len(found) > 2:
            advice = "There must be two at most: drop the other rows, or map them to a class."
        elif self.pos_label is None:
            advice = t"Name the positive one with {POS_LABEL}."
        problem = f"unexpected label {listed([labels.checked(row)])}."
        return LabelError(
            labels.name, row, t"{problem} The labels found are {listed(found)}. {advice}"
        )


def _plain(label: Any) -> Any:
    """A value that JSON holds, and that is equal for equal labels."""
    # NumPy's scalars and a tensor's elements have no dimensions.
    if getattr(label, "ndim", None) == 0:
        label = label.item()
    if label is None or isinstance(label, (str, int, float)):
        return label
    if hasattr(label, "as_integer_ratio"):
        return to_core_type(np.array([label], dtype=object), "the label").item()
    return label.decode("utf-8", "backslashreplace") if isinstance(label, bytes) else str(label)
