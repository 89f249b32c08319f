"""What the lister asks of a place that holds files, and the local disk's answers."""

import errno
import os
import re
import stat
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple, Protocol

REQUESTS_AT_ONCE = 16


class Status(NamedTuple):
    size: int | None
    """A pipe has no size."""
    version: object
    """Any change to the file alters this."""
    identity: object
    """This is the same for every path that leads to the file."""
    is_link: bool = False


class Children(NamedTuple):
    """The names in a folder."""

    folders: list[str]
    files: list[str]


class Store(Protocol):
    def status(self, path: str) -> Status:
        """A file's status, perhaps as it was when its folder was listed."""

    def current_version(self, path: str) -> object: ...

    def is_file(self, path: str) -> bool: ...

    def is_folder(self, path: str) -> bool: ...

    def children(self, folder: str) -> Children: ...

    def prepare(self, folders: list[str]) -> None:
        """Everything below these folders may soon be asked for."""

    def parent(self, path: str) -> str | None:
        """The folder above, or None at the top of the disk or the bucket."""

    def is_link(self, path: str) -> bool: ...

    def real(self, path: str) -> str:
        """The one spelling of a path, without links."""

    def open(self, path: str, size: int | None) -> BinaryIO: ...

    def first_bytes(self, path: str, count: int) -> bytes: ...


class Disk:
    def status(self, path: str) -> Status:
        found = os.lstat(path)
        if is_link := stat.S_ISLNK(found.st_mode):
            found = os.stat(path)
        # Some network drives give every file the number 0.
        identity = (found.st_dev, found.st_ino) if found.st_ino else os.path.realpath(path)
        if not stat.S_ISREG(found.st_mode):
            return Status(None, None, identity)
        return Status(found.st_size, _version(found), identity, is_link)

    def current_version(self, path: str) -> object:
        return _version(os.stat(path))

    def is_file(self, path: str) -> bool:
        return os.path.lexists(path) and not os.path.isdir(path)

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path or os.curdir)

    def children(self, folder: str) -> Children:
        found = Children([], [])
        with os.scandir(folder or os.curdir) as entries:
            for entry in entries:
                try:
                    (found.folders if entry.is_dir() else found.files).append(entry.name)
                except OSError as error:
                    if error.errno != errno.ELOOP:  # A ring of links leads to no data.
                        raise
        return found

    def prepare(self, folders: list[str]) -> None:
        pass

    def parent(self, path: str) -> str | None:
        head, name = os.path.split(path)
        if name in ("", os.curdir, os.pardir):
            head, name = os.path.split(os.path.realpath(path))
        return (head or os.getcwd()) if name else None

    def is_link(self, path: str) -> bool:
        return os.path.islink(path)

    def real(self, path: str) -> str:
        return os.path.realpath(path)

    def open(self, path: str, size: int | None) -> BinaryIO:
        return open(path, "rb")

    def first_bytes(self, path: str, count: int) -> bytes:
        with open(path, "rb", buffering=0) as file:
            return file.read(count)


DISK = Disk()


def _version(found: os.stat_result) -> object:
    return found.st_ino, found.st_size, found.st_mtime_ns


def is_url(path: str) -> bool:
    return re.match(r"(?!file:)[a-z][a-z0-9]+://", path) is not None


def components(path: str) -> list[str]:
    return path.replace(os.sep, "/").split("/")


def join(folder: str, name: str) -> str:
    """The path with a slash, which Windows also takes. The working folder is the empty string."""
    return f"{folder}/{name}" if folder and not folder.endswith("/") else folder + name


def above(store: Store, path: str) -> Iterator[str]:
    while (parent := store.parent(path)) is not None:
        yield (path := parent)
