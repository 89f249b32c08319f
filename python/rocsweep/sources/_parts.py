"""From paths, globs, folders and URLs to the files that hold rows, each with its format."""

import errno
import glob
import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from typing import Any, BinaryIO, Literal, NamedTuple
from urllib.parse import unquote

from rocsweep import _core
from rocsweep.sources._faults import first_line

Format = Literal["parquet", "ipc", "ipc_stream", "text", "compressed", "workbook", "sweep"]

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
    "sweep": re.escape(_core.SAVED_MAGIC),
    "compressed": b"|".join(COMPRESSIONS.values()),
}
_UNREADABLE = {
    "a zip archive or an Excel workbook": rb"PK\x03\x04",
    "an Excel workbook": rb"\xd0\xcf\x11\xe0",
    "an Avro file": rb"Obj\x01\x04",
    "an ORC file": rb"ORC[\0-\x08\x0a-\x1f]",
}


class Part(NamedTuple):
    path: str
    format: Format | None
    """None for a URL until it is opened."""
    size: int | None
    """None for a pipe or a URL."""
    version: object = None
    """What a change to the file would alter. None for a pipe."""

    @property
    def name(self) -> str:
        return "standard input" if self.path == STDIN else self.path

    @property
    def weight(self) -> int:
        """Its share of the work, for progress. Parts of unknown size count alike."""
        return self.size or 2**20

    @property
    def is_remote(self) -> bool:
        return is_url(self.path)

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """Its bytes as they are stored, buffered. It can seek only where `size` is known."""
        if self.path == STDIN:
            yield sys.stdin.buffer
            return
        with open(self.path, "rb") as file:
            yield file

    def check_unchanged(self) -> None:
        if self.version is not None and _version(os.stat(self.path)) != self.version:
            raise ValueError(f"{self.name} changed while it was being read.")

    def partition(self) -> dict[str, str | None]:
        """The columns that folders such as `day=2027-01-01` stand for."""
        pairs = (folder.partition("=") for folder in _components(self.path)[:-1])
        return {
            unquote(key): None if value in ("__HIVE_DEFAULT_PARTITION__", "") else unquote(value)
            for key, equals, value in pairs
            if key and equals
        }


def is_paths(data: Any) -> bool:
    items = data if isinstance(data, (list, tuple)) else [data]
    return all(isinstance(item, (str, os.PathLike)) for item in items)


def find(data: Any) -> list[Part]:
    """Every non-empty file of the sources, in a fixed order."""
    sources = [os.fsdecode(s) for s in (data if isinstance(data, (list, tuple)) else [data])]
    if not sources:
        raise ValueError("The list of sources is empty.")
    parts = []
    for source in sources:
        if source == STDIN:
            parts.append(Part(STDIN, "text", None))
            continue
        source = source.removeprefix("file://")
        paths = _remote(source) if is_url(source) else _local(os.path.expanduser(source))
        if not paths:
            raise FileNotFoundError(errno.ENOENT, "No data file found", source)
        parts += [part for part in map(_inspect, paths) if part.size != 0]
    return parts


def format_of(head: bytes, name: str) -> Format:
    """Told by the first bytes, since Hive's parts have no suffix."""
    for kind, signature in _UNREADABLE.items():
        if re.match(signature, head):
            raise ValueError(f"{name} is {kind}, which is not read. Save it as CSV or Parquet.")
    return next((kind for kind, start in _SIGNATURES.items() if re.match(start, head)), "text")


def _inspect(path: str) -> Part:
    if is_url(path):
        return Part(path, None, None)
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):  # a pipe can be read only once
        return Part(path, "text", None)
    with open(path, "rb", buffering=0) as file:
        return Part(path, format_of(file.read(MAGIC_BYTES), path), status.st_size, _version(status))


def _version(status: os.stat_result) -> object:
    return status.st_ino, status.st_size, status.st_mtime_ns


def _local(source: str) -> list[str]:
    if os.path.lexists(source):
        return list(_walk(source))
    matches = _unmarked(sorted(glob.glob(source, recursive=True)), source)
    # `**` matches both a folder and the files in it.
    return list(dict.fromkeys(os.path.normpath(p) for match in matches for p in _walk(match)))


def _walk(path: str) -> Iterator[str]:
    if not os.path.isdir(path):
        yield path
        return
    names = sorted(os.listdir(path))
    _refuse_table(names, path)
    for name in names:
        if not _is_marker(name):
            yield from _walk(os.path.join(path, name))


def _remote(url: str) -> list[str]:
    from rocsweep.sources._engine import FAILURES, list_urls

    if url.startswith(("http://", "https://")):
        return [url]
    # An object store has no folders: the URL is an object, or the start of several.
    root = url.rstrip("/")
    try:
        below = list_urls(root + "/**/*")
        is_bucket = "/" not in root.partition("://")[2]
        pattern = root if glob.has_magic(root) else root + "*"
        named = [] if is_bucket or (below and pattern != root) else list_urls(pattern)
    except (*FAILURES, OSError) as error:
        raise OSError(f"Cannot list {url}: {first_line(error)}") from None
    _refuse_table({name for path in below for name in _components(path)}, url)
    matches = [path for path in named if pattern == root or path == root]
    return _unmarked(sorted({*below, *matches}), root)


def _refuse_table(names: Iterable[str], folder: str) -> None:
    if not {"_delta_log", ".hoodie"}.isdisjoint(names):
        raise ValueError(
            f"{folder} is a Delta or Hudi table, whose files include deleted rows. Read it with "
            "its own reader, such as polars.scan_delta, and pass the result as `data`."
        )


def _unmarked(paths: list[str], pattern: str) -> list[str]:
    """Leave out markers, but not one whose prefix the user spelt out."""
    spelt = [name for name in _components(pattern) if _is_marker(name)]
    return [
        path
        for path in paths
        if not any(
            _is_marker(name) and not any(fnmatchcase(name, s) for s in spelt)
            for name in _components(path)
        )
    ]


def _is_marker(name: str) -> bool:
    """Hadoop's rule for what is not data: `_SUCCESS`, `_temporary`, `.part-0.crc`."""
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def _components(path: str) -> list[str]:
    return path.replace(os.sep, "/").split("/")


def is_url(path: str) -> bool:
    return re.match(r"(?!file:)[a-z][a-z0-9]+://", path) is not None
