"""Text parts to chunks: pieces are read in order, and parsed on other threads meanwhile."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import islice
from typing import NamedTuple

from rocsweep.sources import _values
from rocsweep.sources._ahead import ahead
from rocsweep.sources._delimited import Delimited
from rocsweep.sources._dialect import read_header
from rocsweep.sources._engine import pl
from rocsweep.sources._faults import placed
from rocsweep.sources._json_lines import JSON_START, JsonBlock, JsonLines
from rocsweep.sources._parts import Part
from rocsweep.sources._plan import Constants, Plan
from rocsweep.sources._request import KEY_ROLES, Chunk
from rocsweep.sources._streams import Piece, open_lines
from rocsweep.sources._where import Types

MOST_PIECE_BYTES = 2**23
FEWEST_PIECE_BYTES = 2**18
# Memory for each byte in flight: the piece, its joined copy, and its columns as text and typed.
BUDGET_PER_BYTE = 8
MOST_WORKERS = 16


class _Layout:
    """How the parts that share a header are parsed, and what their rows have shown so far."""

    def __init__(self, parser: Delimited, plan: Plan) -> None:
        self.parser = parser
        self.dialect = _values.Dialect()
        text = dict.fromkeys(plan.names, pl.String())
        tested = plan.predicate.types({n: text[n] for n in plan.tested}) if plan.predicate else {}
        stay_text = {name for name, dtype in tested.items() if dtype != pl.Float64}
        stay_text |= {name for role, name in plan.roles.items() if role in KEY_ROLES}
        label = plan.roles["label"]
        if isinstance(plan.request.pos_label, str):
            stay_text.add(label)
        floats: Types = {n: pl.String() if n in stay_text else pl.Float64() for n in plan.names}
        is_only_label = [*plan.roles.values(), *tested, *stay_text].count(label) == 1
        # From the fastest to the most forgiving. All give the same values.
        self._attempts = [floats | {label: pl.Int32()}] if is_only_label else []
        self._attempts += [floats, dict(text)]

    def parse(self, pieces: list[Piece]) -> dict[str, pl.Series]:
        attempts = self._attempts
        for failures, types in enumerate(attempts):
            if (columns := self.parser.parse(pieces, types)) is not None:
                if failures:
                    self._attempts = attempts[failures:]
                return columns
        return self.parser.parse_slowly(pieces)


class _Block(NamedTuple):
    layout: _Layout | JsonLines | None  # None for a part with no lines
    constants: Constants
    pieces: list[Piece]


class TextReader:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._layouts: dict[object, _Layout] = {}
        self._json = JsonLines(plan)
        self._json_parts: dict[str, Part] = {}
        in_flight = plan.memory // BUDGET_PER_BYTE
        self._workers = max(min(plan.threads, MOST_WORKERS, in_flight // 2**22), 1)
        share = in_flight // (2 * self._workers + 2)
        self._piece_bytes = min(max(share, FEWEST_PIECE_BYTES), MOST_PIECE_BYTES)

    def read(self, parts: list[Part]) -> Generator[Chunk, None, None]:
        with closing(self._blocks(parts)) as blocks:
            yield from ahead(self._chunk, self._gathered(blocks), self._workers)
        self._json.check_names()

    def constants(self, part: Part) -> Constants:
        with closing(self._part_blocks(part)) as blocks:
            layout, constants, [first] = next(blocks)
            return self._json.constants(self._lines(first)) if layout is self._json else constants

    def _lines(self, piece: Piece) -> JsonBlock:
        return JsonBlock(self._json_parts[piece.source], piece.first_line, b"".join(piece.spans))

    def _blocks(self, parts: list[Part]) -> Generator[_Block, None, None]:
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

    def _part_blocks(self, part: Part) -> Generator[_Block, None, None]:
        plan = self._plan
        with open_lines(part, plan.request.encoding) as lines:
            while (first := lines.next()).isspace():
                pass
            if not first:
                yield _Block(None, (), [Piece(part.name, 1, 0, [], part.weight, True)])
                return
            if JSON_START.match(first):
                lines.put_back([first])
                pieces = lines.pieces(self._piece_bytes, quoted=False)
                self._json_parts[part.name] = part
                layout: _Layout | JsonLines = self._json
                constants: Constants = ()
            else:
                header, constants = read_header(first, lines, plan)
                layout = self._layout(header, Delimited(header))
                pieces = lines.pieces(self._piece_bytes, header.quoted)
            for piece in pieces:
                yield _Block(layout, constants, [piece])

    def _layout(self, key: object, parser: Delimited) -> _Layout:
        if key not in self._layouts:
            self._layouts[key] = _Layout(parser, self._plan)
        return self._layouts[key]

    def _gathered(self, blocks: Iterable[_Block]) -> Iterator[_Block]:
        """Join the pieces of small parts, since each parse has a fixed cost."""
        held, size = None, 0
        for block in blocks:
            if held is not None and held[:2] != block[:2]:
                yield held
                held, size = None, 0
            if held is None:
                held = block
            else:
                held.pieces.extend(block.pieces)
            size += sum(len(span) for piece in block.pieces for span in piece.spans)
            if size >= self._piece_bytes // 2:
                yield held
                held, size = None, 0
        if held is not None:
            yield held

    def _chunk(self, block: _Block) -> Chunk:
        layout, constants, pieces = block
        plan = self._plan
        weight = sum(piece.weight for piece in pieces)
        if layout is None or not any(piece.spans for piece in pieces):
            return Chunk({}, str, weight)
        if isinstance(layout, JsonLines):
            return layout.chunk(list(map(self._lines, pieces)))._replace(weight=weight)
        for piece in pieces:
            if piece.is_last:
                layout.parser.check_end(piece)
        columns = layout.parse(pieces)
        height = len(next(iter(columns.values())))
        for name, column in columns.items():
            if isinstance(column.dtype, pl.String):
                columns[name] = self._tidy(name, column, pieces)
        for name, value in constants:
            columns[name] = pl.repeat(value, height, dtype=pl.String, eager=True)

        in_block = partial(layout.parser.place, pieces)
        by_role = {role: columns[name] for role, name in plan.roles.items()}
        if plan.predicate is None:
            return plan.chunk(by_role, in_block, layout.dialect)._replace(weight=weight)
        # In text NaN marks a missing value, which polars would rank above every number.
        floats = [name for name in plan.tested if columns[name].dtype.is_float()]
        tested = columns | {name: columns[name].fill_nan(None) for name in floats}
        with placed(in_block):
            kept = plan.predicate.rows(tested, height)
        by_role = {role: column.gather(kept) for role, column in by_role.items()}
        chunk = plan.chunk(by_role, lambda row: in_block(kept[row]), layout.dialect)
        return chunk._replace(weight=weight)

    def _tidy(self, name: str, column: pl.Series, pieces: list[Piece]) -> pl.Series:
        """Text without its padding, and with null for the marks of a missing value."""
        roles = {role for role, own in self._plan.roles.items() if own == name}
        # Python on Windows is apt to end lines in two returns, and polars drops only one.
        if any(b" " in s or s.endswith(b"\r\r\n") for piece in pieces for s in piece.spans):
            column = column.str.strip_chars(" \r")
        return _values.without(column, _values.MISSING if roles - {"by"} else _values.NULLS)
