"""Pieces of JSON Lines to columns."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

from rocsweep.sources import _names
from rocsweep.sources._engine import FAILURES, pl
from rocsweep.sources._streams import Piece
from rocsweep.sources._where import Types


class JsonLines:
    def __init__(self, keys: dict[str, str]) -> None:
        self.keys = keys
        self.names = list(keys)

    def parse(self, pieces: list[Piece], types: Types) -> dict[str, pl.Series] | None:
        """None where a value is not of its type, or a line is not an object."""
        # polars would cut a JSON 0.5 to an integer 0.
        schema = {
            key: pl.String() if types[name] == pl.String else pl.Float64()
            for name, key in self.keys.items()
        }
        if len(schema) < len(self.keys):
            schema = dict.fromkeys(schema, pl.String())
        data = b"".join([b"\n", *(span for piece in pieces for span in piece.spans)])
        try:
            frame = pl.scan_ndjson(data, schema=schema).collect()
        except FAILURES:
            return None
        return {name: frame[key] for name, key in self.keys.items()}

    def parse_slowly(self, pieces: list[Piece]) -> dict[str, pl.Series]:
        """Finds the bad line, and reads the NaN that Python's json module writes."""
        cells: dict[str, list[str | None]] = {name: [] for name in self.names}
        for piece in pieces:
            for _, record in _records(piece):
                for name, key in self.keys.items():
                    value = record.get(key)
                    is_text = value is None or isinstance(value, str)
                    cells[name].append(value if is_text else json.dumps(value))
        return {name: pl.Series(column, dtype=pl.String) for name, column in cells.items()}

    def place(self, pieces: list[Piece], row: int) -> str:
        places = ((piece.source, line) for piece in pieces for line, _ in _records(piece))
        return "{}, line {}".format(*next(islice(places, row, None)))

    def check_end(self, piece: Piece) -> None:
        """Nothing can follow the records."""


def find_keys(
    piece: Piece, names: list[str], needed: list[str]
) -> tuple[dict[str, str], list[str]]:
    """The key of each name, and all keys seen. Spark leaves out nulls, so one line may not do."""
    found: dict[str, None] = {}
    positions: dict[str, int] = {}
    for _, record in _records(piece):
        if not found.keys() >= record.keys():
            found |= dict.fromkeys(record)
            positions = _names.match(names, list(found), piece.source)
            if all(name in positions for name in needed):
                break
    keys = list(found)
    return {name: keys[at] for name, at in positions.items()}, keys


def _records(piece: Piece) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(piece.text_lines(), piece.first_line):
        if not line.strip():
            continue
        try:
            record = json.loads(line, parse_constant=_constant, parse_float=_number)
        except (ValueError, RecursionError) as error:
            record = error
        if not isinstance(record, dict):
            reason = f" ({record.msg})" if isinstance(record, json.JSONDecodeError) else ""
            raise ValueError(
                f"{piece.source}, line {number} is not a whole JSON object{reason}. "
                "JSON Lines has one object on each line."
            )
        yield number, record


def _constant(text: str) -> str | None:
    return None if text == "NaN" else text


def _number(text: str) -> int | float:
    """As polars spells it, so that the key 7.0 is the same on both paths."""
    number = float(text)
    return int(number) if number.is_integer() and abs(number) < 2**53 else number
