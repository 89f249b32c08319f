"""The SQL predicate: the columns it needs, the types it gives to text, and the rows it keeps."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from rocsweep.sources._engine import FAILURES, pl
from rocsweep.sources._faults import RequestError, first_line
from rocsweep.sources._operands import as_type

Types = dict[str, pl.DataType]
ROW = "\0row"  # no column of the user's can have this name
_BARE_USER = re.compile(r"""('[^']*'|"[^"]*"|`[^`]*`)|\buser\b""", re.IGNORECASE)


class Predicate:
    def __init__(self, sql: str) -> None:
        self.sql = sql
        # To SQL a bare `user` is a function, and in a log it is a column.
        self._statement = _BARE_USER.sub(lambda found: found[1] or f'"{found[0]}"', sql)
        try:
            self._expression = pl.sql_expr(self._statement)
        except FAILURES as error:
            raise self._refusal(first_line(error)) from None
        self.names = list(dict.fromkeys(self._expression.meta.root_names()))
        self._types: dict[tuple[tuple[str, pl.DataType], ...], Types] = {}
        for node in _bottom_up(self._expression):
            with suppress(*FAILURES):  # polars can't tell for an operator that awaits its types
                if node.meta.root_names() and not node.meta.is_row_separable():
                    raise self._refusal("it must judge each row alone, with no aggregate or window")

    def types(self, stored: Mapping[str, pl.DataType]) -> Types:
        """How to read each column: text takes the type of what it is compared with."""
        key = tuple(stored.items())
        if key not in self._types:
            types = dict(stored)
            if pl.String in types.values():
                for node in _bottom_up(self._expression):
                    types = self._fit(node, types)
                if isinstance(_type_of(self._expression, types), pl.String):
                    types = _retyped(types, self.names, pl.Boolean())
            try:
                self.apply(_nulls(types).lazy()).collect()
            except FAILURES as error:
                raise self._refusal(first_line(error)) from None
            self._types[key] = types
        return self._types[key]

    def apply(self, query: pl.LazyFrame) -> pl.LazyFrame:
        # Unlike a bare expression, a statement sees the schema, and so reads '2027-01-01' as a day.
        return query.sql(f"SELECT * FROM self WHERE ({self._statement}\n)")

    def rows(self, columns: Mapping[str, pl.Series], height: int) -> pl.Series:
        """The numbers of the rows that pass."""
        types = self.types({name: columns[name].dtype for name in self.names})
        typed = {name: as_type(columns[name], name, types[name]) for name in self.names}
        frame = pl.DataFrame({ROW: pl.int_range(height, dtype=pl.UInt32, eager=True), **typed})
        try:
            return self.apply(frame.lazy()).select(ROW).collect().to_series()
        except FAILURES as error:
            raise self._refusal(first_line(error)) from None

    def excludes(self, partition: Mapping[str, str | None]) -> bool:
        """Whether no row can pass in a folder with these values, so that it needn't be opened."""
        types = self.types(dict.fromkeys(self.names, pl.String()))
        for term in _terms(self._expression):
            names = term.meta.root_names()
            if names and all(name in partition for name in names):
                texts = {name: pl.Series([partition[name]], dtype=pl.String) for name in names}
                typed = {name: as_type(texts[name], name, types[name]) for name in texts}
                if not pl.DataFrame(typed).select(term).item():
                    return True
        return False

    def _fit(self, node: pl.Expr, types: Types) -> Types:
        operands = [(child, _type_of(child, types)) for child in node.meta.pop()]
        text = [
            name
            for child, dtype in operands
            if isinstance(dtype, pl.String)
            for name in child.meta.root_names()
        ]
        if not text:
            return types
        wanted = [_counterpart(child, dtype) for child, dtype in operands]
        if _is_logic(node):
            wanted = [pl.Boolean()]
        elif _type_of(node, types) is None or (
            len(operands) == 2 and _orders(node, [child for child, _ in operands], types)
        ):
            wanted.append(pl.Float64())
        for dtype in wanted:
            if dtype is not None and _type_of(node, tried := _retyped(types, text, dtype)):
                return tried
        return types

    def _refusal(self, reason: str) -> RequestError:
        return RequestError(f"Cannot apply the SQL predicate {self.sql!r}: {reason}")


def _counterpart(operand: pl.Expr, dtype: pl.DataType | None) -> pl.DataType | None:
    """The type that text takes beside this operand."""
    if isinstance(dtype, pl.List):
        dtype = pl.Series(dtype=dtype.inner).dtype
    if dtype is not None and dtype.is_numeric():
        # A double cannot tell one 64-bit id from the next.
        is_id = (
            not dtype.is_float() and not operand.meta.root_names() and _largest(operand) >= 2**53
        )
        return pl.Int128() if is_id else pl.Float64()
    if isinstance(dtype, pl.Boolean) and operand.meta.is_literal():
        return dtype
    return dtype if isinstance(dtype, (pl.Date, pl.Datetime)) else None


def _largest(constant: pl.Expr) -> float:
    value = pl.select(constant).row(0)[0]
    return float(max(abs(one or 0) for one in (value if isinstance(value, list) else [value])))


def _bottom_up(node: pl.Expr) -> Iterator[pl.Expr]:
    for child in node.meta.pop():
        yield from _bottom_up(child)
    yield node


def _terms(node: pl.Expr) -> list[pl.Expr]:
    """The parts of a chain of ANDs."""
    children = node.meta.pop()
    if len(children) == 2 and node.meta.eq(children[1] & children[0]):
        return [term for child in children for term in _terms(child)]
    return [node]


def _is_logic(node: pl.Expr) -> bool:
    first, last = node.meta.pop()[-1], node.meta.pop()[0]
    return any(map(node.meta.eq, (first.cast(pl.Boolean), first & last, first | last)))


def _nulls(types: Types) -> pl.DataFrame:
    return pl.DataFrame([pl.Series(name, [None], dtype) for name, dtype in types.items()])


def _type_of(node: pl.Expr, types: Types) -> pl.DataType | None:
    """None where the operands' types don't fit."""
    try:
        return _nulls(types).select(node).dtypes[0]
    except FAILURES:
        return None


def _retyped(types: Types, names: Iterable[str], dtype: pl.DataType) -> Types:
    return types | {name: dtype for name in names if isinstance(types[name], pl.String)}


def _orders(node: pl.Expr, operands: list[pl.Expr], types: Types) -> bool:
    """Whether this is the like of `bid > floor`, which as text would put 9 above 10."""
    if not all(operand.meta.is_column() for operand in operands):
        return False
    first, second = (operand.meta.output_name() for operand in operands)
    if not isinstance(_type_of(node, types), pl.Boolean) or types[first] != types[second]:
        return False
    return pl.DataFrame({first: ["1", "2"], second: ["2", "1"]}).select(node).n_unique() == 2
