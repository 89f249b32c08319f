"""Matching the names that the user gave to a source's columns."""

from collections.abc import Iterable, Sequence
from typing import Any

from rocsweep._base.errors import Message, RequestError, listed

MOST_LISTED = 50


def match_columns(names: Iterable[str], found: Sequence[Any], source: str) -> dict[str, int]:
    """The position of each name that is present. An exact match beats one of another case."""
    positions = {}
    for name in names:
        matches = [at for at, column in enumerate(found) if column == name] or [
            at for at, column in enumerate(found) if _loose(column) == _loose(name)
        ]
        if len(matches) > 1:
            raise ValueError(
                f"{source} has {len(matches)} columns named {name!r}. Rename all but one."
            )
        if matches:
            positions[name] = matches[0]
    return positions


def require_columns(names: Sequence[str], found: Sequence[Any], source: str) -> dict[str, int]:
    positions = match_columns(names, found, source)
    if lacking := [name for name in names if name not in positions]:
        raise no_such_columns(lacking, found, source)
    return positions


def no_such_columns(
    lacking: Sequence[str], found: Sequence[Any], source: str, advice: Message = ""
) -> RequestError:
    return RequestError(
        t"{source} has no column {listed(lacking)}. "
        t"The columns found are {listed(found, MOST_LISTED) or 'none'}.{advice}"
    )


def _loose(name: Any) -> str:
    # NumPy writes its header behind a "#".
    return str(name).lstrip("# ").strip().casefold()
