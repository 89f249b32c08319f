"""Checks of options, so that a value of the wrong type never passes for another."""

from collections.abc import Hashable, Mapping, Sequence
from collections.abc import Set as AbstractSet
from numbers import Real
from typing import Any

import numpy as np

from rocsweep._base.errors import listed

type Directions = bool | Sequence[str] | AbstractSet[str] | Mapping[str, bool]
"""Low scores mean the positive class for all models, or for those that this names."""


def check_flag(name: str, value: Any) -> bool:
    if not isinstance(value, (bool, np.bool_)):
        raise ValueError(f"{name} must be True or False, not {listed([value])}.")
    return bool(value)


def check_number(name: str, value: Any) -> float:
    """A narrow float becomes the decimal that it prints as, which is what its writer meant."""
    if getattr(value, "ndim", None) == 0 and not isinstance(value, np.generic):
        value = np.asarray(value)[()]
    if isinstance(value, bool) or not (
        isinstance(value, Real) or hasattr(value, "as_integer_ratio")
    ):
        raise ValueError(f"{name} must be a number, not {listed([value])}.")
    if isinstance(value, int):
        return value
    return float(str(value) if isinstance(value, (np.float16, np.float32)) else value)


def check_text(name: str, value: Any) -> None:
    if not (value is None or isinstance(value, str)):
        raise ValueError(f"{name} must be text, not {listed([value])}.")


def directions(lower_is_positive: Any, models: Sequence[Hashable]) -> list[bool]:
    """For each model, whether its low scores mean the positive class."""
    if isinstance(lower_is_positive, (bool, np.bool_)):
        return [bool(lower_is_positive)] * len(models)
    if isinstance(lower_is_positive, Mapping):
        named = {
            model: check_flag(f"lower_is_positive[{model!r}]", flag)
            for model, flag in lower_is_positive.items()
        }
    elif isinstance(lower_is_positive, (list, tuple, AbstractSet)) and all(
        isinstance(model, Hashable) and not isinstance(model, (bool, np.bool_))
        for model in lower_is_positive
    ):
        named = dict.fromkeys(lower_is_positive, True)
    else:
        raise ValueError(
            "lower_is_positive must be True, False or a list of the models that run the other "
            f"way, not {listed([lower_is_positive])}. The models are {listed(models)}."
        )
    if unknown := [model for model in named if model not in models]:
        raise ValueError(
            f"lower_is_positive names {listed(unknown)}, but the models are {listed(models)}."
        )
    return [named.get(model, False) for model in models]
