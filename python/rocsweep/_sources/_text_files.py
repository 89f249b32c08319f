"""Text parts to chunks: pieces are read in order, and parsed on other threads meanwhile."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import chain, islice
from typing import NamedTuple

from rocsweep._sources import _delimited
from rocsweep._sources._ahead import ahead
from rocsweep._sources._dialect import Layout
from rocsweep._sources._json_lines import JSON_START, JsonLines
from rocsweep._sources._plan import Constants, ReadPlan
from rocsweep._sources._streams import PIECE_BYTES, Piece, read_pieces
from rocsweep._sources.parts import Part
from rocsweep._sources.request import Chunk

# Smaller blocks spend more time in Python for each row, and larger ones take fresh pages.
MOST_BLOCK_BYTES = 2**21
# Each byte in flight is held as raw text, as columns of text, and as typed columns.
BUDGET_PER_BYTE = 8
MOST_WORKERS = 16


class _Block(NamedTuple):
    layout: Layout | JsonLines | None  # Blank lines at a part's start have no layout.
    pieces: list[Piece]


class TextReader:
    def __init__(self, plan: ReadPlan) -> None:
        self._plan = plan
        self._json = JsonLines(plan)
        in_flight = plan.memory // BUDGET_PER_BYTE
        self._workers = max(min(plan.threads, MOST_WORKERS, in_flight // 2**21), 1)
        share = in_flight // (2 * self._workers + 2)
        self._block_bytes = min(max(share - PIECE_BYTES, PIECE_BYTES), MOST_BLOCK_BYTES)

    def read(self, parts: list[Part]) -> Generator[Chunk]:
        with closing(self._blocks(parts)) as blocks:
            yield from ahead(self._chunk, self._gathered(blocks), self._workers)
        self._json.check_names()

    def constants(self, part: Part) -> Constants:
        with closing(self._part_blocks(part)) as blocks:
            layout, [first] = next(blocks)
        if isinstance(layout, JsonLines):
            return layout.constants(first)
        return {} if layout is None else layout.constants

    def _blocks(self, parts: list[Part]) -> Generator[_Block]:
        if len(parts) == 1 or all(part.format == "text" and not part.is_remote for part in parts):
            for part in parts:
                yield from self._part_blocks(part)
            return
        # Decompressing or fetching one part is serial, so several take turns, in a fixed order.
        waiting = map(self._part_blocks, parts)
        with ThreadPoolExecutor(self._workers, "rocsweep-read") as pool:
            lanes = deque((b, pool.submit(next, b, None)) for b in islice(waiting, self._workers))
            try:
                while lanes:
                    block = lanes[0][1].result()
                    blocks, _ = lanes.popleft()
                    for lane in islice(waiting, 1) if block is None else [blocks]:
                        lanes.append((lane, pool.submit(next, lane, None)))
                    if block is not None:
                        yield block
            finally:
                pool.shutdown(cancel_futures=True)
                for blocks, _ in lanes:
                    blocks.close()

    def _part_blocks(self, part: Part) -> Generator[_Block]:
        with closing(read_pieces(part, self._plan.request.encoding)) as pieces:
            for head in pieces:
                if not (text := head.data.lstrip()):
                    yield _Block(None, [head])
                elif JSON_START.match(text.partition(b"\n")[0]):
                    yield from (_Block(self._json, [piece]) for piece in chain([head], pieces))
                else:
                    for layout, piece in _delimited.split(head, pieces, self._plan):
                        yield _Block(layout, [piece])

    def _gathered(self, blocks: Iterable[_Block]) -> Iterator[_Block]:
        """Join pieces that are written alike, since each chunk has a fixed cost."""
        held, size = None, 0
        for block in blocks:
            if held is not None and held.layout == block.layout and size < self._block_bytes:
                held.pieces.extend(block.pieces)
            else:
                if held is not None:
                    yield held
                held, size = block, 0
            size += len(block.pieces[0].data)
        if held is not None:
            yield held

    def _chunk(self, block: _Block) -> Chunk:
        layout, pieces = block
        if layout is None:
            chunk = Chunk({}, str)
        elif isinstance(layout, JsonLines):
            chunk = layout.chunk(pieces)
        else:
            chunk = _delimited.chunk(layout, pieces, self._plan)
        return chunk._replace(stored_bytes=sum(piece.stored_bytes for piece in pieces))
