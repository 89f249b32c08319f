"""A text part, in any compression and encoding, as pieces of whole UTF-8 lines."""

import bz2
import codecs
import lzma
import re
import select
import sys
import zlib
from collections.abc import Callable, Generator, Iterator
from compression import zstd
from functools import partial
from itertools import chain
from typing import Any, BinaryIO, NamedTuple

from rocsweep import _core
from rocsweep._base.errors import InputError, Option
from rocsweep._sources.faults import first_line
from rocsweep._sources.parts import COMPRESSIONS, MAGIC_BYTES, Part, format_of

LINE_LIMIT = 16 * 2**20
# No budget changes the pieces, so none changes what a part's first piece shows.
PIECE_BYTES = 2**18

_CODECS: dict[str, tuple[Callable[[], Any], type[Exception], bytes]] = {
    "gzip": (partial(zlib.decompressobj, 16 + zlib.MAX_WBITS), zlib.error, b"\0"),
    "bz2": (bz2.BZ2Decompressor, OSError, b""),
    "lzma": (partial(lzma.LZMADecompressor, lzma.FORMAT_XZ), lzma.LZMAError, b"\0"),
    "zstd": (zstd.ZstdDecompressor, zstd.ZstdError, b""),
}
"""Each has a decompressor of one stream, the error that it raises, and what may pad streams."""


class Piece(NamedTuple):
    part: Part
    first_line: int
    data: bytes
    stored_bytes: int
    """The piece came from about this many of the part's bytes, before decompression."""
    is_last: bool

    def line_at(self, offset: int) -> int:
        return self.first_line + _core.lines_above(self.data, offset)


def read_pieces(part: Part, encoding: str | None) -> Generator[Piece]:
    with part.open() as file:
        blocks = _as_utf8(_decompressed(_stored(part, file), part), encoding, part)
        line, reported = 1, 0
        held: list[bytes | memoryview] = [next(blocks)]
        for block in blocks:
            end = block.find(b"\n") + 1
            held.append(block[: end or None])
            if end or sum(map(len, held)) > LINE_LIMIT:
                position = max(file.tell() - PIECE_BYTES, 0) if part.size else 0
                piece = Piece(part, line, b"".join(held), position - reported, False)
                if len(piece.data) > LINE_LIMIT:
                    raise ValueError(
                        f"{part.name}, line {piece.line_at(LINE_LIMIT)} is longer than the limit "
                        f"of {LINE_LIMIT >> 20} MiB. A log has one row a line."
                    )
                line, reported = piece.line_at(len(piece.data)), position
                held = [memoryview(block)[end:]]
                yield piece
        yield Piece(part, line, b"".join(held), part.stored_bytes - reported, True)


def _stored(part: Part, file: BinaryIO) -> Iterator[bytes]:
    if part.size is not None or sys.platform == "win32":
        yield from iter(partial(file.read, PIECE_BYTES), b"")
        return
    # Under polars' signal handler a read resumes after Ctrl-C, but a poll never does.
    pipe = select.poll()
    pipe.register(file, select.POLLIN)
    while pipe.poll() and (block := file.read1(PIECE_BYTES)):  # type: ignore[attr-defined]
        yield block


def _start(blocks: Iterator[bytes], size: int) -> tuple[bytes, Iterator[bytes]]:
    """The first bytes, and all the blocks again."""
    head = b""
    while len(head) < size and (block := next(blocks, None)) is not None:
        head += block
    return head[:size], chain([head[:size], head[size:]], blocks)


def _decompressed(blocks: Iterator[bytes], part: Part) -> Iterator[bytes]:
    head, blocks = _start(blocks, MAGIC_BYTES)
    name = next((name for name, start in COMPRESSIONS.items() if re.match(start, head)), "")
    if name:
        head, blocks = _start(_streams(blocks, name, part), MAGIC_BYTES)
    if format_of(head, part.name) != "text":
        raise ValueError(
            f"{part.name} is not text. Other formats cannot be read from a pipe or from inside a "
            "compressed file: pass the plain file."
        )
    return blocks


def _streams(blocks: Iterator[bytes], compression: str, part: Part) -> Iterator[bytes]:
    """`bz2.open` and `lzma.open` stop in silence at a later stream that they can't read."""
    new, failure, padding = _CODECS[compression]
    stream = new()
    for data in blocks:
        has_more = False
        while has_more or (data := data.lstrip(padding) if stream.eof else data):
            stream = new() if stream.eof else stream
            try:
                text = stream.decompress(data, PIECE_BYTES)
            except failure as error:
                raise _damaged(part, first_line(error)) from None
            yield text
            has_more = bool(text) and not stream.eof
            data = stream.unused_data if stream.eof else getattr(stream, "unconsumed_tail", b"")
    if not stream.eof:
        raise _damaged(part, "its last stream has no end")


def _damaged(part: Part, reason: str) -> ValueError:
    return ValueError(f"{part.name} cannot be decompressed; it is damaged or cut short: {reason}.")


def _as_utf8(blocks: Iterator[bytes], encoding: str | None, part: Part) -> Iterator[bytes]:
    """The blocks as UTF-8, with no byte-order mark, and with lines that end in a newline."""
    try:
        if encoding is not None:
            blocks = (text.encode() for text in codecs.iterdecode(blocks, encoding))
        head, blocks = _start(blocks, PIECE_BYTES)
        if b"\r" in head[:-1] and b"\n" not in head:
            blocks = (block.replace(b"\r", b"\n") for block in blocks)
        yield next(blocks).removeprefix(codecs.BOM_UTF8)
        yield from blocks
    except UnicodeError as error:
        problem = f"{part.name} is not {encoding} text ({error})."
        raise InputError(
            t"{problem} Name its encoding with the {Option('encoding')} option."
        ) from None
