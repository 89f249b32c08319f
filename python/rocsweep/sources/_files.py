"""Paths and URLs to chunks: drop the folders that `where` rules out, then read each format."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial
from typing import Any

from rocsweep.sources import _parts
from rocsweep.sources._ahead import ahead
from rocsweep.sources._columnar import Table, TableReader, open_table, scan
from rocsweep.sources._engine import FAILURES, pl
from rocsweep.sources._faults import RequestError
from rocsweep.sources._keys import common_key_types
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


def read(data: Any, plan: Plan) -> Iterator[Chunk]:
    parts = _pruned(_parts.find(data), plan)
    for part in parts:
        if part.format == "sweep":
            raise RequestError(f"{part.name} is a saved sweep, with no columns. Use Sweep.load.")
    # Every footer is read first, so that a bad part fails the run at its start.
    if any(part.is_remote for part in parts):
        opened = list(ahead(partial(_open, plan=plan), parts, REQUESTS_AT_ONCE))
    else:
        opened = [_open(part, plan) for part in parts]
    texts = [one for one in opened if isinstance(one, Part)]
    tables = [one for one in opened if isinstance(one, Table)]
    types = [shape.types() for shape in {table.shape for table in tables}]
    if texts:
        types.append(dict.fromkeys(plan.names, pl.String()))
    table_reader = TableReader(plan, common_key_types(types, plan))

    is_pipe = any(part.size is None and not part.is_remote for part in parts)
    total = 0 if is_pipe else sum(part.weight for part in parts)
    done = 0
    for chunks in (table_reader.read(tables), TextReader(plan).read(texts)):
        with closing(chunks):
            for chunk in chunks:
                done += chunk.weight
                yield chunk._replace(done=min(done / total, 1.0) if total else None)
    for part in parts:
        part.check_unchanged()


def _pruned(parts: list[Part], plan: Plan) -> list[Part]:
    if plan.predicate is None:
        return parts
    excluded: dict[object, bool] = {(): False}
    only_in_path: set[str] | None = None
    kept = []
    for part in parts:
        values = plan.in_path(part, plan.tested)
        if values and only_in_path is None:
            only_in_path = _only_in_path(part, plan)
        values = {name: value for name, value in values.items() if name in (only_in_path or ())}
        if (key := tuple(values.items())) not in excluded:
            try:
                excluded[key] = plan.predicate.excludes(values)
            except (ValueError, *FAILURES):  # the scan knows the stored types, and will judge
                excluded[key] = False
        if not excluded[key]:
            kept.append(part)
    return kept


def _only_in_path(part: Part, plan: Plan) -> set[str] | None:
    """A file's own column comes before a folder of the same name. One part speaks for all."""
    if part.size is None and not part.is_remote:
        return None
    try:
        opened = _open(part, plan)
        constants = (
            TextReader(plan).constants(opened)
            if isinstance(opened, Part)
            else opened.shape.constants
        )
    except ValueError:  # perhaps in a folder that `where` is meant to avoid
        return set(plan.tested)
    return {name for name, _ in constants}


def _identified(part: Part) -> Part:
    """polars gives no first bytes of a URL, so its suffix tells, or else an attempt to read it."""
    if part.format is not None:
        return part
    for kind, suffixes in SUFFIXES.items():
        if part.path.lower().endswith(suffixes):
            return part._replace(format=kind)
    for candidate in (part._replace(format="parquet"), part._replace(format="ipc")):
        try:
            scan([candidate]).collect_schema()
        except (*FAILURES, OSError):
            continue
        return candidate
    return part._replace(format="text")


def _open(part: Part, plan: Plan) -> Part | Table:
    """A text part stays as it is until its turn."""
    part = _identified(part)
    return part if part.format in ("text", "compressed") else open_table(part, plan)
