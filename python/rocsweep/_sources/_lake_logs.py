"""Folders in which a log says which files count: Delta, Iceberg, Hudi and Spark's streams."""

import json
import re
from contextlib import suppress
from functools import cache
from typing import Literal
from urllib.parse import unquote

from rocsweep._sources.stores import Store, components, join

LakeFormat = Literal["delta", "iceberg"]
_Log = Literal["Delta", "Iceberg", "Hudi", "Spark"]

_LOG_FOLDERS: dict[str, _Log] = {
    "_delta_log": "Delta",
    ".hoodie": "Hudi",
    "_spark_metadata": "Spark",
}
# A catalog's versions carry a random id. Those of a table that needs no catalog are just numbered.
_ICEBERG_VERSION = re.compile(
    r"(?:v(?P<plain>\d+)|(?:(?P<number>\d+)-)?[0-9a-f-]{36})(?:\.gz)?\.metadata\.json(?:\.gz)?"
)
_SPARK_BATCH = re.compile(r"(\d+)(\.compact)?")


class LakeLogs:
    """The logs of one store. Each folder is examined once."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._log_in = cache(self._find_log)
        self._around = cache(self._find_around)
        self._committed = cache(self._read_commits)

    def kind(self, folder: str) -> _Log | None:
        """The folder's kind of table, if its files cannot be read one by one."""
        log = self._log_in(folder)
        return None if log == "Spark" else log

    def entry(self, table: str) -> tuple[str, LakeFormat]:
        """The path that a table's library opens."""
        if self.kind(table) == "Hudi":
            raise _refusal("Hudi", table, table)
        if self.kind(table) == "Delta":
            return table or ".", "delta"
        return self._current_version(table), "iceberg"

    def is_iceberg_version(self, path: str) -> bool:
        return _ICEBERG_VERSION.fullmatch(components(path)[-1]) is not None

    def admits(self, file: str, is_link: bool) -> bool:
        """Whether a file counts. One that belongs to a table is an error."""
        found = self._find_around(file, is_file=True) if is_link else self._above(file)
        if found is None:
            return True
        log, table = found
        if log != "Spark":
            raise _refusal(log, table, file)
        return components(self._store.real(file) if is_link else file)[-1] in self._committed(table)

    def _above(self, path: str) -> tuple[_Log, str] | None:
        parent = self._store.parent(path)
        return None if parent is None else self._around(parent)

    def _find_around(self, path: str, is_file: bool = False) -> tuple[_Log, str] | None:
        """The nearest log, at a path or above it, on either side of a link."""
        if not is_file and (log := self._log_in(path)) is not None:
            return log, path
        beyond = self._above(self._store.real(path)) if self._store.is_link(path) else None
        return beyond or self._above(path)

    def _find_log(self, folder: str) -> _Log | None:
        # The right to read a folder doesn't bring the right to list those above it.
        with suppress(PermissionError):
            for name, log in _LOG_FOLDERS.items():
                if self._store.is_folder(join(folder, name)):
                    return log
            if self._store.is_folder(join(folder, "metadata")) and self._versions(folder):
                return "Iceberg"
        return None

    def _versions(self, table: str) -> list[tuple[int, str]]:
        names = self._store.children(join(table, "metadata")).files
        matches = filter(None, map(_ICEBERG_VERSION.fullmatch, names))
        return sorted((int(match["plain"] or match["number"] or 0), match[0]) for match in matches)

    def _current_version(self, table: str) -> str:
        """Without a catalog, a version is committed by getting its name, so the last is current."""
        versions = self._versions(table)
        newest = join(join(table, "metadata"), versions[-1][1])
        if all(name.startswith("v") for _, name in versions):
            return newest
        raise ValueError(
            f"{table or '.'} is an Iceberg table whose current version only its catalog knows: the "
            "newest may have failed to commit, or been rolled back. Name the metadata file to read "
            f"in place of the folder. The newest is {newest}. In Python, you can also pass "
            "polars.scan_iceberg(catalog.load_table(name))."
        )

    def _read_commits(self, table: str) -> set[str]:
        """The names of a stream's files. Each has a random id, which holds if the folder moves."""
        folder = join(table, "_spark_metadata")
        matches = filter(None, map(_SPARK_BATCH.fullmatch, self._store.children(folder).files))
        batches = sorted((int(match[1]), bool(match[2]), match[0]) for match in matches)
        # A compacted batch repeats all those before it.
        first = max((number for number, is_compact, _ in batches if is_compact), default=0)
        batches = [batch for batch in batches if batch[0] >= first]
        if absent := set(range(first, batches[-1][0] if batches else 0)) - {b[0] for b in batches}:
            raise ValueError(f"{folder} lacks batch {min(absent)}, so its rows cannot be told.")
        names = set()
        for *_, batch in batches:
            path = join(folder, batch)
            with self._store.open(path, self._store.status(path).size) as log:
                try:
                    if next(log, b"").strip() != b"v1":
                        raise ValueError
                    for entry in map(json.loads, log):
                        name = unquote(entry["path"].rpartition("/")[2])
                        names.add(name) if entry["action"] == "add" else names.discard(name)
                except ValueError, KeyError, TypeError:
                    raise ValueError(f"{path} is not a whole log of a Spark stream.") from None
        return names


def _refusal(log: _Log, table: str, path: str) -> ValueError:
    if log == "Hudi":
        return ValueError(
            f"{table or '.'} is a Hudi table, whose files include deleted rows. Read it with its "
            "own reader, and pass the result as `data`."
        )
    return ValueError(
        f"{path} is inside the {log} table {table}, whose files include deleted rows. "
        f"Name {table} itself, and choose its rows with `where`."
    )
