"""Buckets and web servers, through obstore. A bucket's keys are presented as folders and files."""

import errno
import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import TYPE_CHECKING, Any, BinaryIO

from rocsweep._base.errors import RequestError
from rocsweep._base.optional import require
from rocsweep._sources import _credentials
from rocsweep._sources._ahead import ahead
from rocsweep._sources.faults import first_line
from rocsweep._sources.stores import REQUESTS_AT_ONCE, Children, Status

if TYPE_CHECKING:
    import obstore
else:
    obstore = require("obstore", "Reading a URL")

KEYS_PER_PAGE = 1000
# Short requests can be retried, and a slow reader keeps no connection waiting for long.
REQUEST_BYTES = 2**24
BLOCK_BYTES = 2**18
CLIENT = {"allow_http": True, "timeout": timedelta(minutes=10)}
RETRIES = {"max_retries": 5, "retry_timeout": timedelta(minutes=15)}


def root_of(url: str) -> str:
    """The bucket. A web address is one file, which stands alone."""
    return url if is_web(url) else "/".join(url.split("/")[:3])


def is_web(url: str) -> bool:
    return url.startswith(("http://", "https://"))


class ObjectStore:
    """It remembers what it has listed, so each listing of the sources needs a new one."""

    def __init__(self, root: str) -> None:
        self._root = root
        with _failing_as(root):
            self._client = _client(root)
        self._files: dict[str, Status] = {}
        self._listed: dict[str, tuple[set[str], set[str]]] = {}
        self._complete: set[str] = set()
        """Everything below these folders has been listed."""

    def status(self, path: str) -> Status:
        if path not in self._files:
            self._files[path] = self._status(self._describe(path))
        return self._files[path]

    def current_version(self, path: str) -> object:
        return self._status(self._describe(path)).version

    def is_file(self, path: str) -> bool:
        if is_web(path):
            return True
        parent, _, name = path.rpartition("/")
        if parent in self._listed:
            return name in self._listed[parent][1]
        # One who may list only some prefixes is refused, and not told that a key is absent.
        with suppress(FileNotFoundError, PermissionError):
            return path != self._root and self.status(path) is not None
        return False

    def is_folder(self, path: str) -> bool:
        if path == self._root or is_web(path):
            return not is_web(path)
        parent, _, name = path.rpartition("/")
        if parent in self._listed:
            return name in self._listed[parent][0]
        with _failing_as(path):
            return bool(next(iter(self._client.list(self._key(path), chunk_size=1)), None))

    def children(self, folder: str) -> Children:
        if folder not in self._listed:
            with _failing_as(folder):
                found = self._client.list_with_delimiter(self._key(folder))
            below = {key.rpartition("/")[2] for key in found["common_prefixes"]}
            self._listed[folder] = below, set()
            self._record(folder, found["objects"])
        folders, files = self._listed[folder]
        return Children(list(folders), list(files))

    def prepare(self, folders: list[str]) -> None:
        """One request lists a thousand keys at any depth. A walk takes one for each folder."""
        folders = [folder for folder in folders if folder not in self._complete]
        for folder, objects in zip(
            folders, ahead(self._below, folders, REQUESTS_AT_ONCE), strict=True
        ):
            self._listed[folder] = set(), set()
            self._complete.add(folder)
            self._record(folder, objects)

    def parent(self, path: str) -> str | None:
        return None if path == self._root or is_web(path) else path.rpartition("/")[0]

    def is_link(self, path: str) -> bool:
        return False

    def real(self, path: str) -> str:
        return _credentials.canonical(path)

    def open(self, path: str, size: int | None) -> BinaryIO:
        return io.BufferedReader(_Download(self, path, size or 0), BLOCK_BYTES)

    def first_bytes(self, path: str, count: int) -> bytes:
        return b"".join(self.blocks(path, 0, count))

    def blocks(self, path: str, start: int, end: int) -> Iterator[bytes]:
        with _failing_as(path):
            for at in range(start, end, REQUEST_BYTES):
                span = at, min(at + REQUEST_BYTES, end)
                yield from self._client.get(self._key(path), options={"range": span}).stream(
                    BLOCK_BYTES
                )

    def _below(self, folder: str) -> Any:
        with _failing_as(folder):
            return self._client.list(self._key(folder), chunk_size=KEYS_PER_PAGE).collect()

    def _record(self, top: str, objects: Any) -> None:
        seen = {top}
        for found in objects:
            path = f"{self._root}/{found['path']}"
            if path == top:  # A web console marks a folder with an empty object.
                continue
            self._files[path] = self._status(found)
            folder, _, name = path.rpartition("/")
            self._listed.setdefault(folder, (set(), set()))[1].add(name)
            while folder not in seen:
                seen.add(folder)
                self._complete.add(folder)
                folder, _, name = folder.rpartition("/")
                self._listed.setdefault(folder, (set(), set()))[0].add(name)

    def _describe(self, path: str) -> Any:
        with _failing_as(path):
            if is_web(path):  # A signed address allows only GET.
                return self._client.get("", options={"range": (0, 1)}).meta
            return self._client.head(self._key(path))

    def _status(self, found: Any) -> Status:
        # Azure quotes a tag in a header, and not in a listing.
        tag = (found["e_tag"] or "").strip('"') or found["last_modified"]
        identity = _credentials.canonical(self._root), found["path"]
        return Status(found["size"], (found["size"], tag), identity)

    def _key(self, path: str) -> str:
        return path[len(self._root) + 1 :]


class _Download(io.RawIOBase):
    def __init__(self, store: ObjectStore, path: str, size: int) -> None:
        self._store = store
        self._path = path
        self._size = size
        self._position = 0
        self.seek(0)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise OSError(f"{self._path} has no byte before its first.")
        self._position = position
        self._blocks = self._store.blocks(self._path, position, self._size)
        self._rest = memoryview(b"")
        return position

    def readinto(self, buffer: Any) -> int:
        if not self._rest:
            self._rest = memoryview(next(self._blocks, b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        self._position += size
        return size


def _client(root: str) -> Any:
    options: dict[str, Any] = {"client_options": CLIENT, "retry_config": RETRIES}
    if is_web(root):
        return obstore.store.HTTPStore.from_url(root, **options)
    if (cloud := _credentials.cloud_of(root)) is None:
        raise RequestError(
            f"{root.partition('/')[0]}// is not read. A URL starts with s3, gs, az, abfss or "
            "https. For any other, pass a polars LazyFrame that reads it."
        )
    if cloud == "s3":
        options["config"] = _credentials.s3_settings()
    options["credential_provider"] = _credentials.provider(cloud)
    return obstore.store.from_url(_credentials.canonical(root), **options)


@contextmanager
def _failing_as(path: str) -> Iterator[None]:
    """Raise a store's failures as the errors that a disk would give."""
    errors = obstore.exceptions
    try:
        yield
    except FileNotFoundError:
        raise FileNotFoundError(errno.ENOENT, "No data file found", path) from None
    except errors.PermissionDeniedError, errors.UnauthenticatedError:
        raise PermissionError(errno.EACCES, "Access is denied", path) from None
    except errors.BaseError as error:
        reason = first_line(error)
        # A refused listing has no class of its own.
        kind = PermissionError if "403 Forbidden" in str(error) else OSError
        raise kind(f"Cannot read {path}: {reason}") from None
