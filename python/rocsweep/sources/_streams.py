"""A text part as a stream of UTF-8 bytes, and that stream cut into pieces of whole records.

polars parses the pieces. It is not given the file, because it would map all of it into memory,
read all of a pipe before starting, and lose count of the lines.
"""

import codecs
import importlib
import io
import lzma
import re
import signal
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from rocsweep._optional import require
from rocsweep.sources import _parts
from rocsweep.sources._faults import first_line

LINE_LIMIT = 16 * 2**20
BUFFER = 2**16
ENCODING_ADVICE = "If the file is not UTF-8, name its encoding with encoding=."


class Piece(NamedTuple):
    """Whole lines of one part."""

    source: str
    first_line: int
    lines: int
    spans: list[bytes]
    weight: int
    """The share of the part's weight that this piece stands for."""
    is_last: bool
    has_quotes: bool = False

    def text_lines(self) -> Iterator[str]:
        for number, line in enumerate(io.BytesIO(b"".join(self.spans)), self.first_line):
            try:
                yield line.decode()
            except UnicodeDecodeError:
                place = f"{self.source}, line {number}"
                raise ValueError(
                    f"{place} holds bytes that are not text. {ENCODING_ADVICE}"
                ) from None


class Lines:
    """An open part, which knows the number of its next line."""

    def __init__(self, part: _parts.Part, stream: Any, file: Any) -> None:
        self.part = part
        self.number = 1
        self._stream = stream
        self._file = file
        self._unread: list[bytes] = []

    def next(self, begun: int = 0) -> bytes:
        """The next line, or the rest of one of which `begun` bytes were read. Empty at the end."""
        line: bytes = self._stream.readline(LINE_LIMIT + 1)
        if begun + len(line) > LINE_LIMIT:
            raise ValueError(
                f"{self.part.name}, line {self.number} is longer than the limit of "
                f"{LINE_LIMIT >> 20} MiB. A log has one row a line."
            )
        self.number += bool(line or begun)
        return line

    def put_back(self, lines: list[bytes]) -> None:
        self._unread = lines
        self.number -= len(lines)

    def pieces(self, size: int, quoted: bool) -> Iterator[Piece]:
        reported = 0
        is_last = False
        while not is_last:
            first = self.number
            spans, self._unread = self._unread, []
            self.number += len(spans)
            spans.append(block := self._stream.read(size))
            self.number += count(block, b"\n")
            spans.append(self.next(len(block) - block.rfind(b"\n") - 1))
            if has_quotes := quoted and any(b'"' in span for span in spans):
                self._close_quote(spans)
            spans = [span for span in spans if span]
            is_last = not self._stream.peek(1)
            if spans and not spans[-1].endswith(b"\n"):
                spans.append(b"\n")
            position = self.part.weight if is_last else self._file.tell() if self.part.size else 0
            yield Piece(
                self.part.name,
                first,
                self.number - first,
                spans,
                position - reported,
                is_last,
                has_quotes,
            )
            reported = position

    def _close_quote(self, spans: list[bytes]) -> None:
        """Go on to the end of a field that holds line breaks. A stray quote has no end."""
        is_open = sum(count(span, b'"') for span in spans) % 2
        rest = bytearray()
        while is_open and len(rest) < LINE_LIMIT and (line := self.next()):
            rest += line
            is_open ^= line.count(b'"') % 2
        spans.append(bytes(rest))


def count(data: bytes, byte: bytes) -> int:
    """As `data.count`, many times faster and without holding the GIL."""
    view, step = np.frombuffer(data, np.uint8), 2**18
    return sum(
        int(np.count_nonzero(view[at : at + step] == byte[0])) for at in range(0, len(view), step)
    )


@contextmanager
def open_lines(part: _parts.Part, encoding: str | None) -> Iterator[Lines]:
    failures: tuple[type[BaseException], ...] = (EOFError, OSError, zlib.error, lzma.LZMAError)
    with ExitStack() as stack:
        file: Any = None
        try:
            file = stack.enter_context(part.open())
            stream = file
            head = file.read(_parts.MAGIC_BYTES)
            if part.size is None:
                stream = _joined(chain([head], _drain(file)))
            else:
                file.seek(0)
            if (module := _decompressor(head)) is not None:
                failures += (getattr(module, "ZstdError", EOFError),)
                stream = stack.enter_context(module.open(stream))
                head = stream.peek(_parts.MAGIC_BYTES)
            if _parts.format_of(head, part.name) != "text":
                raise ValueError(
                    f"{part.name} is not text. Parquet, Arrow and saved sweeps cannot be read "
                    "from a pipe or from inside a compressed file: pass the plain file."
                )
            yield Lines(part, _as_utf8(stream, encoding, stack), file)
        except UnicodeError as error:
            problem = f"{part.name} is not {encoding or 'UTF-8'} text ({error})."
            raise ValueError(f"{problem} Name its encoding with encoding=.") from None
        except (FileNotFoundError, PermissionError):
            raise
        except failures as error:
            raise ValueError(
                f"{part.name} cannot be read; it may be cut short: {first_line(error)}"
            ) from None


def _decompressor(head: bytes) -> Any:
    name = next(
        (name for name, start in _parts.COMPRESSIONS.items() if re.match(start, head)), None
    )
    if name == "zstd":
        if sys.version_info < (3, 14):
            return require("backports.zstd", "Reading zstd")
        name = "compression.zstd"
    return None if name is None else importlib.import_module(name)


def _as_utf8(stream: Any, encoding: str | None, stack: ExitStack) -> Any:
    """With no byte-order mark, and with lines that end in a newline."""
    head = stream.peek(BUFFER)
    ends_in_returns = b"\r" in head[:-1] and b"\n" not in head
    if encoding is not None or ends_in_returns:
        text = stack.enter_context(io.TextIOWrapper(stream, encoding or "utf-8"))
        stream = _joined(block.encode() for block in iter(partial(text.read, BUFFER), ""))
    if stream.peek(3).startswith(codecs.BOM_UTF8):
        stream.read(3)
    return stream


def _drain(pipe: Any) -> Iterator[bytes]:
    if sys.platform != "win32":
        # polars' own handler resumes an interrupted read, so Ctrl-C would wait for a quiet pipe.
        signal.siginterrupt(signal.SIGINT, True)
    return iter(partial(pipe.read1, BUFFER), b"")


def _joined(blocks: Iterator[bytes]) -> Any:
    return io.BufferedReader(_Blocks(blocks), BUFFER)


class _Blocks(io.RawIOBase):
    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks = blocks
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._rest:
            self._rest = memoryview(next(self._blocks, b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size
