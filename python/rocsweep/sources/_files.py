"""Paths and URLs to chunks: drop the folders that `where` rules out, then read each format."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any

from rocsweep.sources import _columnar, _parts
from rocsweep.sources._engine import FAILURES, pl
from rocsweep.sources._faults import RequestError
from rocsweep.sources._parts import Format, Part
from rocsweep.sources._plan import Plan
from rocsweep.sources._request import Chunk
from rocsweep.sources._text import TextReader

REQUESTS_AT_ONCE = 16
SUFFIXES: dict[Format, tuple[str, ...]] = {
    "parquet": (".parquet", ".pq"),
    "ipc": (".arrow", ".feather", ".ipc"),
    "text": (".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", ".gz", ".zst"),
}


def read(data: Any, plan: Plan, measure: bool) -> Iterator[Chunk]:
    parts = _pruned(_parts.find(data), plan)
    for part in parts:
        if part.format == "sweep":
            raise RequestError(f"{part.name} is a saved sweep, with no columns. Use Sweep.load.")
    # Every footer is read first, so that a bad part fails the run at its start.
    if any(part.is_remote for part in parts):
        with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
            shaped = list(pool.map(lambda part: _shaped(_identified(part), plan), parts))
    else:
        shaped = [_shaped(part, plan) for part in parts]
    texts = [part for part, shape in shaped if shape is None]
    tables = [(part, shape) for part, shape in shaped if shape is not None]
    types = [shape.types() for shape in {shape for _, shape in tables}]
    if texts:
        types.append(dict.fromkeys(plan.names, pl.String()))
    key_types = _columnar.common_key_types(types, plan)

    is_pipe = any(part.size is None and not part.is_remote for part in parts)
    total = 0 if is_pipe else sum(part.weight for part in parts)
    done = 0
    for chunks in (
        _columnar.read_parts(tables, plan, key_types, measure),
        TextReader(plan).read(texts),
    ):
        with closing(chunks):
            for chunk in chunks:
                done += chunk.weight
                yield chunk._replace(done=min(done / total, 1.0) if total else None)


def _pruned(parts: list[Part], plan: Plan) -> list[Part]:
    if plan.predicate is None:
        return parts
    excluded: dict[object, bool] = {(): False}
    kept = []
    for part in parts:
        values = plan.in_path(part, plan.tested)
        if (key := tuple(values.items())) not in excluded:
            try:
                excluded[key] = plan.predicate.excludes(values)
            except (ValueError, *FAILURES):  # the scan knows the stored types, and will judge
                excluded[key] = False
        if not excluded[key]:
            kept.append(part)
    return kept


def _identified(part: Part) -> Part:
    """polars gives no first bytes of a URL, so its suffix tells, or else an attempt to read it."""
    if part.format is not None:
        return part
    for kind, suffixes in SUFFIXES.items():
        if part.path.lower().endswith(suffixes):
            return part._replace(format=kind)
    for candidate in (part._replace(format="parquet"), part._replace(format="ipc")):
        try:
            _columnar.scan([candidate]).collect_schema()
        except (*FAILURES, OSError):
            continue
        return candidate
    return part._replace(format="text")


def _shaped(part: Part, plan: Plan) -> tuple[Part, _columnar.Shape | None]:
    is_text = part.format in ("text", "compressed")
    return part, None if is_text else _columnar.shape_of(part, plan)
