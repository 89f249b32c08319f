"""From paths, globs, folders and URLs to the files that hold rows, each with its format."""

import errno
import os
import re
import sys
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, Literal, NamedTuple
from urllib.parse import unquote

from rocsweep import _core
from rocsweep._sources._ahead import ahead
from rocsweep._sources._listing import Entry, Lister
from rocsweep._sources.stores import DISK, REQUESTS_AT_ONCE, Status, Store, components, is_url

Format = Literal[
    "parquet", "ipc", "ipc_stream", "text", "compressed", "workbook", "sweep", "delta", "iceberg"
]

STDIN = "-"
MAGIC_BYTES = 16
COMPRESSIONS = {
    "gzip": rb"\x1f\x8b",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    "bz2": rb"BZh[1-9]1AY&SY",
    "lzma": rb"\xfd7zXZ\0",
}
_SIGNATURES: dict[Format, bytes] = {
    "parquet": rb"PAR1(?![\w ,;\t|])",
    "ipc": rb"ARROW1\0",
    "ipc_stream": rb"\xff\xff\xff\xff",
    # Every zip archive starts so, which is why `identified` looks inside.
    "workbook": rb"PK\x03\x04",
    "sweep": re.escape(_core.SAVED_MAGIC),
    "compressed": b"|".join(COMPRESSIONS.values()),
}
_UNREADABLE = {
    "an old .xls workbook, or a workbook with a password": rb"\xd0\xcf\x11\xe0",
    "an Avro file": rb"Obj\x01\x04",
    "an ORC file": rb"ORC[\0-\x08\x0a-\x1f]",
}


class ChangedError(ValueError):
    """A file is no longer the one that was listed."""


class Part(NamedTuple):
    path: str
    format: Format | None
    """The format is None until the part is `identified`."""
    size: int | None
    """A pipe or a table has no size."""
    version: object = None
    """Any change to the file alters this. It is None where changes cannot be seen."""
    store: Store = DISK

    @property
    def name(self) -> str:
        return "standard input" if self.path == STDIN else self.path

    @property
    def stored_bytes(self) -> int:
        """Its size, or a nominal one where that is unknown, so that progress can count it."""
        return self.size or 2**20

    @property
    def is_remote(self) -> bool:
        return is_url(self.path)

    @property
    def is_lake_table(self) -> bool:
        return self.format in ("delta", "iceberg")

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """Its bytes as they are stored, buffered. It can seek only where `size` is known."""
        if self.path == STDIN:
            yield sys.stdin.buffer
            return
        with self.store.open(self.path, self.size) as file:
            yield file

    def check_unchanged(self) -> None:
        try:
            if self.version is None or self.store.current_version(self.path) == self.version:
                return
            change = "changed"
        except FileNotFoundError:
            change = "was moved or deleted"
        raise ChangedError(
            f"{self.name} {change} while it was being read. Run again once it is finished, or "
            "read a copy."
        )

    def partition(self) -> dict[str, str | None]:
        """The columns that folders such as `day=2027-01-01` stand for."""
        names = components(self.path if self.is_remote else os.path.normpath(self.path))
        folders = names if self.format == "delta" else names[:-1]
        pairs = (folder.partition("=") for folder in folders)
        return {
            unquote(key): None if value in ("__HIVE_DEFAULT_PARTITION__", "") else unquote(value)
            for key, equals, value in pairs
            if key and equals
        }


def is_paths(data: Any) -> bool:
    items = data if isinstance(data, (list, tuple)) else [data]
    return all(isinstance(item, (str, os.PathLike)) for item in items)


def find_parts(data: Any) -> list[Part]:
    """Every table and non-empty file of the sources, once, in a fixed order."""
    return for_each(identified, list_parts(data))


def list_parts(data: Any) -> list[Part]:
    """The parts of `find_parts`, before any file is opened to tell its format."""
    sources = [os.fsdecode(s) for s in (data if isinstance(data, (list, tuple)) else [data])]
    if not sources:
        raise ValueError("The list of sources is empty.")
    listers = {"": Lister(DISK)}
    parts: dict[object, Part] = {}
    for source in sources:
        if source == STDIN:
            parts[STDIN] = Part(STDIN, "text", None)
            continue
        lister, path = _located(source, listers)
        if not (found := lister.find(path)):
            raise FileNotFoundError(errno.ENOENT, "No data file found", path)
        for one in found:
            identity, part = _part(one, lister.store)
            if (earlier := parts.setdefault(identity, part)) is not part:
                parts[identity] = _preferred(earlier, part)
    return [part for part in parts.values() if part.size != 0]


def for_each[Result](work: Callable[[Part], Result], parts: list[Part]) -> list[Result]:
    """A request to a server is mostly waiting, so several go at once."""
    if any(part.is_remote for part in parts):
        return list(ahead(work, parts, REQUESTS_AT_ONCE))
    return list(map(work, parts))


def identified(part: Part) -> Part:
    if part.format is not None:
        return part
    head = part.store.first_bytes(part.path, min(MAGIC_BYTES, part.size or 0))
    if (kind := format_of(head, part.name)) == "workbook" and not _holds_workbook(part):
        raise _unreadable(part.name, "a zip archive other than an .xlsx workbook")
    return part._replace(format=kind)


def format_of(head: bytes, name: str) -> Format:
    """The format that the first bytes show. Suffixes won't do, since Hive's parts have none."""
    for kind, signature in _UNREADABLE.items():
        if re.match(signature, head):
            raise _unreadable(name, kind)
    return next((kind for kind, start in _SIGNATURES.items() if re.match(start, head)), "text")


def _unreadable(name: str, kind: str) -> ValueError:
    return ValueError(f"{name} is {kind}, which is not read. Save it as CSV or Parquet.")


def _holds_workbook(part: Part) -> bool:
    try:
        with part.open() as file, zipfile.ZipFile(file) as archive:
            return any(re.fullmatch(r"xl/workbook\w*\.xml", name) for name in archive.namelist())
    except zipfile.BadZipFile:
        raise ValueError(f"{part.name} is a zip archive or an Excel workbook, cut short.") from None


def _located(source: str, listers: dict[str, Lister]) -> tuple[Lister, str]:
    """Sources in one store share a lister, and with it what is known of their folders."""
    if not is_url(source):
        return listers[""], _local_path(source)
    from rocsweep._sources._object_stores import ObjectStore, root_of

    if (root := root_of(source)) not in listers:
        listers[root] = Lister(ObjectStore(root))
    return listers[root], source


def _local_path(source: str) -> str:
    if not source.startswith("file://"):
        return os.path.expanduser(source)
    path = re.sub(r"^file://(localhost(?=/))?(/(?=[A-Za-z]:))?", "", source)
    return path if os.path.lexists(path) else unquote(path, errors="surrogateescape")


def _part(found: Entry, store: Store) -> tuple[object, Part]:
    """The identity that all the paths to the entry share, and its part."""
    path, what = found
    if isinstance(what, Status):
        # A pipe can be read only once, so its first bytes are left to the reader.
        kind: Format | None = "text" if what.size is None else None
        return what.identity, Part(path, kind, what.size, what.version, store)
    folder = path if what == "delta" else store.parent(path) or path
    return (what, store.real(folder)), Part(path, what, None, None, store)


def _preferred(first: Part, second: Part) -> Part:
    """Of two paths to one file, the one whose folders give the file's true columns."""
    if first.format == "iceberg" and components(first.path)[-1] != components(second.path)[-1]:
        raise ValueError(
            f"{first.name} and {second.name} are versions of one Iceberg table. Name only one."
        )

    def rank(part: Part) -> tuple[bool, int, bool]:
        real = part._replace(path=part.store.real(part.path))
        own, true = part.partition(), real.partition()
        agrees = all(true.get(name, value) == value for name, value in own.items())
        return agrees, len(own), real.path == os.path.abspath(part.path)

    return max(first, second, key=rank)
