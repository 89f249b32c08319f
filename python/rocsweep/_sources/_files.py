"""Paths and URLs to chunks: drop the folders that `where` rules out, then read each format."""

from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from functools import partial
from typing import Any

from rocsweep._base.errors import RequestError
from rocsweep._sources import _lake_scans, _workbook
from rocsweep._sources._columnar import ColumnarFile, ColumnarReader, open_columnar
from rocsweep._sources._keys import common_key_types
from rocsweep._sources._lake_scans import LakeTable
from rocsweep._sources._plan import ReadPlan
from rocsweep._sources._polars import FAILURES, pl
from rocsweep._sources._text_files import TextReader
from rocsweep._sources.faults import Place
from rocsweep._sources.parts import ChangedError, Part, for_each, identified, list_parts
from rocsweep._sources.request import Chunk


def read(data: Any, plan: ReadPlan) -> Iterator[Chunk]:
    parts = _pruned(list_parts(data), plan)
    is_pipe = any(part.size is None for part in parts)
    total = 0 if is_pipe else sum(part.stored_bytes for part in parts)
    done = 0
    try:
        with closing(_chunks(parts, plan)) as chunks:
            for chunk in chunks:
                done += chunk.stored_bytes
                yield chunk._replace(
                    place=partial(_place, parts, chunk.place),
                    done=min(done / total, 1.0) if total else None,
                )
    except (ValueError, OSError, *FAILURES) as error:
        if not isinstance(error, ChangedError):
            _blame_change(parts)
        raise
    for_each(Part.check_unchanged, parts)


def _chunks(parts: list[Part], plan: ReadPlan) -> Generator[Chunk]:
    # Every footer is read first, so that a bad part fails the run at its start.
    opened = for_each(partial(_open, plan=plan), parts)
    columnar = [one for one in opened if isinstance(one, ColumnarFile)]
    lake_tables = [one for one in opened if isinstance(one, LakeTable)]
    others = [one for one in opened if isinstance(one, Part)]
    types = [shape.types() for shape in {file.shape for file in columnar}]
    types += [table.types for table in lake_tables]
    if others:
        types.append(dict.fromkeys(plan.names, pl.String()))
    key_types = common_key_types(types, plan.roles)

    yield from ColumnarReader(plan, key_types).read(columnar)
    for table in lake_tables:
        yield from _lake_scans.read(table, plan, key_types)
    yield from TextReader(plan).read([part for part in others if part.format != "workbook"])
    for part in others:
        if part.format == "workbook":
            yield from _workbook.read(part, plan)


def _blame_change(parts: list[Part]) -> None:
    """A file that changes under its reader looks damaged, so the change is named first."""
    with suppress(OSError):  # The failure at hand says more than a server that is still down.
        for_each(Part.check_unchanged, parts)


def _place(parts: list[Part], place: Place, row: int) -> str:
    """Only a bad row is asked for its place, and that may be half of a line being written."""
    _blame_change(parts)
    return place(row)


def _pruned(parts: list[Part], plan: ReadPlan) -> list[Part]:
    if plan.predicate is None:
        return parts
    excluded: dict[object, bool] = {(): False}
    only_in_path: set[str] | None = None
    kept = []
    for part in parts:
        values = {} if part.is_lake_table else plan.in_path(part, plan.tested)
        if values and only_in_path is None:
            only_in_path = _only_in_path(part, plan)
        values = {name: value for name, value in values.items() if name in (only_in_path or ())}
        if (key := tuple(values.items())) not in excluded:
            try:
                excluded[key] = plan.predicate.excludes(values)
            except (ValueError, *FAILURES):  # The scan knows the stored types, so it decides.
                excluded[key] = False
        if not excluded[key]:
            kept.append(part)
    return kept


def _only_in_path(part: Part, plan: ReadPlan) -> set[str] | None:
    """The tested columns that only the path holds. The first part stands for all the others."""
    if part.size is None:
        return None
    try:
        opened = _open(part, plan)
        if isinstance(opened, ColumnarFile):
            return {name for name, _ in opened.shape.constants}
        if isinstance(opened, Part) and opened.format != "workbook":
            return set(TextReader(plan).constants(opened))
    except ValueError:  # The bad file may lie in a folder that `where` is meant to avoid.
        return set(plan.tested)
    return set()


def _open(part: Part, plan: ReadPlan) -> Part | ColumnarFile | LakeTable:
    """The part, with its footer or log read. Text and workbooks wait for their turn."""
    part = identified(part)
    if part.format == "sweep":
        raise RequestError(f"{part.name} is a saved sweep, with no columns. Use Sweep.load.")
    if part.is_lake_table:
        return _lake_scans.open_lake_table(part, plan)
    return part if part.format in ("text", "compressed", "workbook") else open_columnar(part, plan)
