"""From one path, folder or glob to its files and tables, by the same rules in every store."""

import glob
import heapq
import os
import re
from collections.abc import Callable, Iterator
from fnmatch import translate
from pathlib import Path
from typing import NamedTuple

from rocsweep._sources._lake_logs import LakeFormat, LakeLogs
from rocsweep._sources.stores import Children, Status, Store, above, components, join

# Alone, `.tmp` and `.part` may well end the name of a finished file.
_UNFINISHED = re.compile(
    r"\.(_COPYING_|crdownload|filepart|gstmp)$"
    r"|\.(csv|tsv|txt|jsonl?|ndjson|parquet|arrow|feather|xlsx|sweep|gz|zst|bz2|xz)"
    r"\.(tmp|part|partial|inprogress)$"
)


class Entry(NamedTuple):
    path: str
    what: Status | LakeFormat


class Lister:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._logs = LakeLogs(store)

    def find(self, source: str) -> list[Entry]:
        """The source's entries in order of their paths. A file with several paths may repeat."""
        found = list(self._named(source.rstrip("/" + os.sep) or source))
        if not found and glob.has_magic(source):
            files, folders = self._expand(source)
            self.store.prepare(folders)
            found = [one for path in files for one in self._file(path)]
            found += self._contents(folders)
        return sorted(found, key=lambda one: components(one.path))

    def _named(self, path: str) -> Iterator[Entry]:
        """In a bucket, a name can be both an object and the start of others."""
        is_file = self.store.is_file(path)
        if is_file:
            yield from self._file(path, is_named=True)
        try:
            is_folder = bool(path) and self.store.is_folder(path)
        except PermissionError:
            if is_file or glob.has_magic(path):
                return
            raise
        if is_folder:
            yield from self._contents([path])

    def _file(self, path: str, is_named: bool = False) -> Iterator[Entry]:
        if is_named and self._logs.is_iceberg_version(path):
            yield Entry(path, "iceberg")
            return
        status = self.store.status(path)
        if self._logs.admits(path, status.is_link):
            yield Entry(path, status)

    def _contents(self, roots: list[str]) -> Iterator[Entry]:
        for folder, children in self._walk(roots, stop=self._logs.kind):
            if children is None:
                yield Entry(*self._logs.entry(folder))
                continue
            for name in children.files:
                if not _is_marker(name):
                    yield from self._file(join(folder, name))

    def _walk(
        self, roots: list[str], stop: Callable[[str], object] = lambda folder: False
    ) -> Iterator[tuple[str, Children | None]]:
        """Every folder at or below the roots. One at which `stop` holds comes without children."""
        store = self.store
        self.store.prepare([root for root in roots if not stop(root)])
        pending = list(roots)
        # Links are followed last, so a folder goes by its own path, or else the link with most "=".
        links: list[tuple[int, str, str]] = []
        followed: set[str] = set()
        while pending or links:
            if not pending:
                _, link, target = heapq.heappop(links)
                if target not in followed:
                    followed.add(target)
                    pending.append(link)
            elif stop(folder := pending.pop()):
                yield folder, None
            else:
                yield folder, (children := store.children(folder))
                for path in (join(folder, n) for n in children.folders if not _is_marker(n)):
                    if not store.is_link(path):
                        pending.append(path)
                    elif not self._is_loop(path, real := store.real(path)):
                        heapq.heappush(links, (-path.count("="), path, real))

    def _is_loop(self, link: str, target: str) -> bool:
        """A link to a folder that holds it would bring the same files again, or unnamed ones."""
        holders = (Path(folder).resolve() for folder in above(self.store, link))
        return any(holder.is_relative_to(target) for holder in holders)

    def _expand(self, pattern: str) -> tuple[list[str], list[str]]:
        """The files and the folders that a glob matches."""
        names = components(pattern)
        fixed = next(at for at, name in enumerate(names) if glob.has_magic(name))
        start = "/".join(names[:fixed]) or ("/" if fixed else "")
        steps = [name for name in names[fixed:] if name]
        only_folders = not names[-1]
        # A folder that matches is read whole, so `t/**/*` is `t`, which may be a table.
        if not only_folders and steps[-1] in ("*", "**"):
            steps.pop()
            while steps and steps[-1] == "**":
                steps.pop()
            only_folders = True
        files: list[str] = []
        folders = [start] if self.store.is_folder(start) else []
        for at, step in enumerate(steps):
            if at:
                self.store.prepare(folders)
            if step == "**":
                files, folders = [], [folder for folder, _ in self._walk(folders)]
            else:
                files, folders = self._step(folders, step)
        return [] if only_folders else files, folders

    def _step(self, parents: list[str], step: str) -> tuple[list[str], list[str]]:
        store = self.store
        if not glob.has_magic(step):
            paths = [join(parent, step) for parent in parents]
            return list(filter(store.is_file, paths)), list(filter(store.is_folder, paths))
        matches = re.compile(translate(step)).match
        spells_marker = _is_marker(step)

        def chosen(parent: str, names: list[str]) -> list[str]:
            return [
                join(parent, name)
                for name in names
                if matches(name) and (spells_marker or not _is_marker(name))
            ]

        files, folders = [], []
        for parent in parents:
            children = store.children(parent)
            files += chosen(parent, children.files)
            folders += (below := chosen(parent, children.folders))
            if len(below) > 1 and len(below) == sum(not _is_marker(n) for n in children.folders):
                store.prepare([parent])  # One listing of the parent serves all its folders.
        return files, folders


def _is_marker(name: str) -> bool:
    """Whether a name marks no data: Hadoop's `_SUCCESS` or `.crc`, a lock, or a partial copy."""
    return (
        name.startswith((".", "~$"))
        or (name.startswith("_") and "=" not in name)
        or _UNFINISHED.search(name) is not None
    )
