"""A comparison as JSON text, a slice at a time, since all of it can be far larger than memory."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from rocsweep._results.comparison import Comparison, Difference
from rocsweep._results.report import Report
from rocsweep._text.formats import key_names


def json_pieces(comparison: Comparison) -> Iterator[str]:
    """Pieces of text that add up to the JSON of `comparison.to_dict()`."""
    yield '{"reports": '
    yield from _mapping(comparison.reports)
    yield ', "differences": ['
    yield from _joined(map(_result, comparison.differences))
    yield "]}"


def _result(result: Report | Difference, prefix: str = "") -> Iterator[str]:
    own = json.dumps(result._without_slices(), allow_nan=False)
    yield f'{prefix}{own.removesuffix("}")}, "slices": '
    yield from ["null"] if result.slices is None else _mapping(result.slices)
    yield "}"


def _mapping(results: Mapping[Any, Report | Difference]) -> Iterator[str]:
    yield "{"
    prefixes = (f"{json.dumps(name)}: " for name in key_names(results))
    yield from _joined(map(_result, results.values(), prefixes, strict=True))
    yield "}"


def _joined(items: Iterable[Iterator[str]]) -> Iterator[str]:
    for at, item in enumerate(items):
        yield ", " if at else ""
        yield from item
