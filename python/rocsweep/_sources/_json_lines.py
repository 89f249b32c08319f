"""JSON Lines to chunks.

Spark and others leave out the keys of nulls, so a key that a line lacks is null there. No line
speaks for another, which makes the order of lines and parts, and the size of pieces, irrelevant.
"""

import io
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from itertools import groupby, islice

from rocsweep import _core
from rocsweep._base.errors import SKIP_MISSING
from rocsweep._sources import _values
from rocsweep._sources._plan import Constants, ReadPlan
from rocsweep._sources._polars import pl
from rocsweep._sources._streams import Piece
from rocsweep._sources.names import MOST_LISTED, match_columns, no_such_columns
from rocsweep._sources.parts import Part
from rocsweep._sources.request import KEY_ROLES, Chunk

JSON_START = re.compile(rb'\s*(\[\s*)?(\{\s*)?$|\s*\[?\s*\{\s*["}]')
"""This matches the first non-blank line of a JSON file."""

_ESCAPES = re.compile(rb"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)", re.IGNORECASE)

_Parsed = tuple[dict[str, pl.Series], tuple[str, ...]]
"""Parsing gives a column for each wanted key, and all the keys that the lines have."""


class JsonLines:
    """The JSON Lines parts of one source. Several threads may call `chunk` at once."""

    def __init__(self, plan: ReadPlan) -> None:
        self._plan = plan
        self._style = _values.NumberStyle()
        # True means that a key is parsed as text. Other spellings of the names join as they appear.
        self._wanted = {name: name in plan.text_names for name in plan.names}
        self._spellings: dict[tuple[str, str], str] = {}
        self._present: set[str] = set()
        self._keys: dict[str, None] = {}
        self._parts: set[str] = set()

    def chunk(self, pieces: Sequence[Piece]) -> Chunk:
        """The rows of these pieces that pass the predicate."""
        self._parts.update(piece.part.name for piece in pieces)
        runs = groupby(pieces, _shared_folder)
        parsed = [self._columns(*one) for _, run in runs for one in self._parse_run(list(run))]
        columns = {name: _joined([own[name] for own, _ in parsed]) for name in self._plan.names}
        chunk = self._plan.filtered_chunk(columns, partial(_place, pieces), self._style)
        if chunk.height and not self._plan.request.skip_missing:
            keys = list(dict.fromkeys(key for _, keys in parsed for key in keys))
            self._refuse_absent_numbers(pieces[0], keys)
        return chunk

    def check_names(self) -> None:
        """Call it after the last chunk, since any line may be the first to have a key."""
        if self._parts and (lacking := [n for n in self._plan.names if n not in self._present]):
            source = min(self._parts) if len(self._parts) == 1 else "The log"
            raise no_such_columns(lacking, list(self._keys), source)

    def constants(self, first: Piece) -> Constants:
        """The needed columns that a part has in its path, and not in its first lines."""
        _, keys = self._parse(first)
        others = [name for name in self._plan.names if not _spelt(name, keys)]
        return self._plan.in_path(first.part, others)

    def _parse_run(self, run: list[Piece]) -> list[tuple[Part, _Parsed]]:
        """Small parts are parsed together, unless a fault or a spelling must be traced to one."""
        if len(run) > 1:
            with suppress(ValueError):
                parsed = self._parse(run[0]._replace(data=b"\n".join(one.data for one in run)))
                if all(_spelt(name, parsed[1]) in ([], [name]) for name in self._plan.names):
                    return [(run[0].part, parsed)]
        return [(piece.part, self._parse(piece)) for piece in run]

    def _columns(self, part: Part, parsed: _Parsed) -> tuple[dict[str, pl.Series], list[str]]:
        """A column for each name, and all the keys of the lines and of the path."""
        plan, (by_key, keys) = self._plan, parsed
        in_path = plan.in_path(part, plan.names)
        columns = {}
        for name in plan.names:
            column = self._column(name, _spelt(name, keys), by_key, part)
            if column.null_count() and in_path.get(name) is not None:
                column = column.cast(pl.String).fill_null(in_path[name])
            columns[name] = column
        self._present.update(in_path)
        found = [*keys, *part.partition()]
        if len(self._keys) <= MOST_LISTED:
            self._keys.update(dict.fromkeys(found))
        return columns, found

    def _parse(self, piece: Piece) -> _Parsed:
        plan, wanted = self._plan, self._wanted
        columns, keys = _read(piece, wanted)
        if new := [key for name in plan.names for key in _spelt(name, keys) if key not in wanted]:
            as_text = {key for name in plan.text_names for key in _spelt(name, keys)}
            self._wanted = wanted = wanted | {key: key in as_text for key in new}
            columns, keys = _read(piece, wanted)
        return dict(zip(wanted, map(pl.Series, columns), strict=True)), keys

    def _column(
        self, name: str, keys: Sequence[str], by_key: dict[str, pl.Series], part: Part
    ) -> pl.Series:
        """As in a header, the exact name comes first, and a part has one spelling of it.

        Where a line has only `ID` and another has `id`, they may be one key or two.
        """
        column = exact = by_key[name]
        for key in keys:
            self._present.add(name)
            if key == name or (exact.is_null() & by_key[key].is_not_null()).any():
                column = by_key[key]
                if (other := self._spellings.setdefault((part.path, name), key)) != key:
                    first, second = sorted([key, other])
                    raise ValueError(
                        f"{part.name} has {first!r} in some lines and {second!r} in others, "
                        "which may be one key or two. Spell them alike, or rename one."
                    )
        return column

    def _refuse_absent_numbers(self, first: Piece, keys: list[str]) -> None:
        """These rows would stop the run as missing values, but a misspelt name is likelier."""
        names = [name for role, name in self._plan.roles.items() if role not in KEY_ROLES]
        if lacking := [name for name in dict.fromkeys(names) if not _spelt(name, tuple(keys))]:
            advice = t" If the value is missing only from some lines, use {SKIP_MISSING}."
            source = f"{first.part.name}, at line {first.first_line},"
            raise no_such_columns(lacking, keys, source, advice)


def _shared_folder(piece: Piece) -> object:
    """A key that is equal for whole parts in one folder, whose paths give the same columns."""
    is_whole = piece.first_line == 1 and piece.is_last
    return os.path.dirname(piece.part.path) if is_whole else object()


def _read(piece: Piece, wanted: dict[str, bool]) -> tuple[list[_core.ArrowColumn], tuple[str, ...]]:
    try:
        columns, keys = _core.read_json_lines(piece.data, list(wanted.items()))
    except ValueError as error:
        # JavaScript cuts emoji in half, and the parser refuses the halves. They stay as written.
        escaped = _ESCAPES.sub(lambda found: b"\\" + found[1] if found[1] else found[0], piece.data)
        if escaped != piece.data:
            return _read(piece._replace(data=escaped), wanted)
        line, problem = error.args
        raise ValueError(f"{piece.part.name}, line {piece.first_line + line} {problem}") from None
    return columns, tuple(keys)


@lru_cache(maxsize=32)
def _spelt(name: str, keys: tuple[str, ...]) -> list[str]:
    """The keys that are this name, in any case."""
    return [key for key in keys if match_columns([name], [key], "")]


def _joined(columns: list[pl.Series]) -> pl.Series:
    if len({column.dtype for column in columns}) > 1:
        columns = [column.cast(pl.String) for column in columns]
    return pl.concat(columns, rechunk=True) if len(columns) > 1 else columns[0]


def _place(pieces: Sequence[Piece], row: int) -> str:
    return next(islice(_places(pieces), row, None))


def _places(pieces: Sequence[Piece]) -> Iterator[str]:
    for part, first_line, data, *_ in pieces:
        for number, line in enumerate(io.BytesIO(data), first_line):
            if line.strip():
                yield f"{part.name}, line {number}"
