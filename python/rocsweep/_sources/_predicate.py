"""The predicate: the columns that it needs, and the rows and folders that it keeps."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, partial, reduce
from operator import and_
from typing import NamedTuple

from rocsweep._base.errors import RequestError, RowError
from rocsweep._input.exact import FLOATS_EXACT_BELOW
from rocsweep._sources import _values
from rocsweep._sources._condition import COMPARISONS, Translator
from rocsweep._sources._operands import repeats
from rocsweep._sources._polars import FAILURES, pl, repeated
from rocsweep._sources._syntax import Node, PredicateError, exp, names_in, operands, parse
from rocsweep._sources._terms import BOOLEAN, Term, joined
from rocsweep._sources._values import NumberStyle
from rocsweep._sources.faults import first_line, unplaced

MOST_SHOWN = 200
MOST_PUSHED = 16  # polars' planning time grows with the square of a filter's ANDs.
PASSES = "\0passes"  # No column of the user's can have this name.
Columns = tuple[tuple[str, str, pl.DataType], ...]
"""Each column has its requested name, its stored name and its type."""


class _Named(NamedTuple):
    node: Node
    names: frozenset[str]


class _Scan(NamedTuple):
    """The terms of a predicate's chain of ANDs, by when they can be judged."""

    pushed: pl.Expr
    """polars applies this as it reads, and tests it against the statistics of row groups."""
    of_folder: list[_Named]
    of_batch: list[_Named]
    """These terms need text read as another type, so they are judged a batch at a time."""


class Predicate:
    def __init__(self, where: object, by: str | None, style: NumberStyle) -> None:
        if not isinstance(where, (str, pl.Expr)):
            kind = type(where).__name__
            raise RequestError(f"where must be SQL text or a polars expression, not {kind}.")
        self._where = where
        self._style = style
        with self._refusing():
            self._tree = parse(where)
        self.names = names_in(self._tree)
        self._by = {name for name in self.names if name.casefold() == str(by).casefold()}
        self._terms = [
            _Named(node, frozenset(names_in(node))) for node in operands(self._tree, exp.And)
        ]
        self._translated: dict[object, pl.Expr] = {}
        self._scans: dict[object, _Scan] = {}

    @cached_property
    def float_names(self) -> frozenset[str]:
        """The columns for which a reader may give floats, where those hold each cell exactly."""
        compared: set[str] = set()
        others: set[str] = set()
        is_plain: dict[int, bool] = {}
        for column in self._tree.find_all(exp.Column):
            test = column.parent or column
            if isinstance(test, exp.Is) and isinstance(test.expression, exp.Null):
                continue
            if id(test) not in is_plain:  # A long list is examined only once.
                is_plain[id(test)] = _compares_numbers(test)
            (compared if is_plain[id(test)] else others).add(column.parts[0].name)
        return frozenset(compared - others - self._by)

    def mask(self, columns: Mapping[str, pl.Series], height: int, style: NumberStyle) -> pl.Series:
        """The rows that pass. `style` is that of the part that they came from."""
        return self._mask(self._terms, columns, height, style)

    def _mask(
        self, terms: list[_Named], columns: Mapping[str, pl.Series], height: int, style: NumberStyle
    ) -> pl.Series:
        by_names: dict[frozenset[str], list[Node]] = {}
        for node, names in terms:
            by_names.setdefault(names, []).append(node)
        masks = []
        for names, nodes in by_names.items():
            needed = {name: columns[name] for name in sorted(names)}
            mask = self._by_distinct(nodes, needed, style)
            masks.append(self._by_row(nodes, needed, height, style) if mask is None else mask)
        return reduce(and_, masks)

    def _by_distinct(
        self, nodes: list[Node], columns: Mapping[str, pl.Series], style: NumberStyle
    ) -> pl.Series | None:
        """Text such as a day or a country repeats itself, so each value is read only once."""
        if len(columns) != 1:
            return None
        ((name, column),) = columns.items()
        if column.dtype != pl.String or not repeats(column):
            return None
        distinct = column.unique()
        try:
            passes = self._by_row(nodes, {name: distinct}, len(distinct), style)
        except RowError:
            return None  # The test by row raises the error again, with the right row.
        if passes.all() or not passes.any():
            return passes.new_from_index(0, len(column))
        is_minority = passes.sum() * 2 < len(passes)
        found = column.is_in(distinct.filter(passes == is_minority).implode(), nulls_equal=True)
        return found if is_minority else ~found

    def _by_row(
        self, nodes: list[Node], columns: Mapping[str, pl.Series], height: int, style: NumberStyle
    ) -> pl.Series:
        stored = {name: f"c{at}" for at, name in enumerate(columns)}
        frame = pl.DataFrame(
            {stored[name]: columns[name] for name in columns} or None, height=height
        )
        key = *map(id, nodes), *frame.dtypes
        with self._refusing():
            if (passes := self._translated.get(key)) is None:
                translator = Translator(frame, stored, self._by, partial(self._floats, style))
                passes = joined(list(map(translator.condition, nodes)), and_).passes
                if not translator.has_read:
                    self._translated[key] = passes
            return frame.with_columns(passes=passes)["passes"].fill_null(False)

    def _floats(self, style: NumberStyle, text: pl.Series) -> pl.Series:
        if style is not self._style:
            self._style.observe(text)
        return _values.numbers(text, style)

    def apply(
        self,
        source: pl.LazyFrame,
        columns: Columns,
        partition: Mapping[str, str | None],
    ) -> pl.LazyFrame:
        """The rows that pass, of a scan of these columns in a folder with these values."""
        partition = {name: value for name, value in partition.items() if name in self.names}
        if (key := (columns, frozenset(partition))) not in self._scans:
            self._scans[key] = self._scan(columns, frozenset(partition))
        pushed, of_folder, of_batch = self._scans[key]
        with unplaced():
            if of_folder and not self._holds_for(of_folder, partition):
                return source.filter(False)
        source = source.filter(pushed)
        if not of_batch:
            return source
        needed = {name for term in of_batch for name in term.names}
        inputs = {
            name: pl.selectors.by_name(own).as_expr() for name, own, _ in columns if name in needed
        }
        test = partial(self._test_batch, of_batch, list(inputs), partition)
        passes = pl.map_batches(list(inputs.values()), test, BOOLEAN, is_elementwise=True)
        # The test is a column, since polars would pickle a filter's function for an Arrow stream.
        return source.with_columns(passes.alias(PASSES)).filter(PASSES)

    def _scan(self, columns: Columns, in_path: frozenset[str]) -> _Scan:
        stored = {name: own for name, own, _ in columns}
        empty = pl.DataFrame(schema={own: dtype for _, own, dtype in columns})
        translator = Translator(empty, stored, self._by, partial(self._floats, self._style))
        pushed: list[Term] = []
        of_folder: list[_Named] = []
        of_batch: list[_Named] = []
        with self._refusing():
            for named in self._terms:
                if not in_path.isdisjoint(named.names):
                    (of_folder if named.names <= in_path else of_batch).append(named)
                    continue
                translator.has_read = False
                term = translator.condition(named.node)
                part: pl.Expr | None = term.passes
                if named.names and (translator.has_read or len(pushed) >= MOST_PUSHED):
                    of_batch.append(named)
                    part = term.hint if len(pushed) < MOST_PUSHED else None
                if part is not None:
                    pushed.append(Term(part, BOOLEAN))
            condition = joined(pushed, and_).expr if pushed else pl.lit(True)
            # A type that doesn't fit fails here, where the predicate takes the blame.
            empty.filter(condition)
        return _Scan(condition, of_folder, of_batch)

    def _test_batch(
        self,
        terms: list[_Named],
        names: list[str],
        partition: Mapping[str, str | None],
        batch: Sequence[pl.Series],
    ) -> pl.Series:
        height = len(batch[0])
        columns = dict(zip(names, batch, strict=True)) | repeated(partition, height)
        with unplaced():
            return self._mask(terms, columns, height, self._style)

    def _holds_for(self, terms: list[_Named], partition: Mapping[str, str | None]) -> bool:
        return bool(self._mask(terms, repeated(partition, 1), 1, self._style).item())

    def excludes(self, partition: Mapping[str, str | None]) -> bool:
        """Whether no row can pass in a folder with these values, so that it needn't be opened."""
        return not self._may_hold(self._tree, partition)

    def _may_hold(self, node: Node, partition: Mapping[str, str | None]) -> bool:
        names = frozenset(names_in(node))
        is_known = [name in partition for name in names]
        if all(is_known):
            return self._holds_for([_Named(node, names)], partition)
        if not any(is_known) or not isinstance(node := node.unnest(), (exp.And, exp.Or)):
            return True
        holds = (self._may_hold(term, partition) for term in operands(node, type(node)))
        return all(holds) if isinstance(node, exp.And) else any(holds)

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except (PredicateError, RecursionError, *FAILURES) as error:
            is_deep = isinstance(error, RecursionError)
            reason = "it is nested too deeply" if is_deep else first_line(error)
            text = str(self._where)
            shown = text if len(text) <= MOST_SHOWN else text[:MOST_SHOWN] + "..."
            raise RequestError(f"Cannot apply the predicate {shown!r}: {reason}") from None


def _compares_numbers(test: Node) -> bool:
    """Whether this is the like of `hour IN (1, 2)`, or of `bid > floor`."""
    others = [one for one in test.iter_expressions() if not _is_plain_number(one)]
    if not all(isinstance(one, exp.Column) for one in others):
        return False
    if isinstance(test, (exp.EQ, exp.NEQ, exp.In)):
        return len(others) == 1
    return isinstance(test, (*COMPARISONS, exp.Between))


def _is_plain_number(node: Node) -> bool:
    if isinstance(node, exp.Neg):
        node = node.this
    if not isinstance(node, exp.Literal) or node.is_string:
        return False
    return abs(float(node.this)) < FLOATS_EXACT_BELOW
