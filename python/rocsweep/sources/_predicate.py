"""The predicate: the columns that it needs, and the rows and folders that it keeps."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from operator import and_
from typing import NamedTuple

from rocsweep._errors import RowError
from rocsweep.sources import _values
from rocsweep.sources._condition import COMPARISONS, Translator
from rocsweep.sources._engine import FAILURES, pl
from rocsweep.sources._faults import IncomparableError, RequestError, first_line
from rocsweep.sources._operands import FLOATS_EXACT_BELOW
from rocsweep.sources._syntax import Node, PredicateError, exp, names_in, operands, parse
from rocsweep.sources._terms import BOOLEAN, Term, joined
from rocsweep.sources._values import Dialect

MOST_SHOWN = 200
PASSES = "\0passes"  # no column of the user's can have this name
Columns = tuple[tuple[str, str, pl.DataType], ...]
"""Each as requested, as stored, and its type."""


class _Scan(NamedTuple):
    """The terms of a predicate's chain of ANDs, by when they can be judged."""

    pushed: pl.Expr
    """What polars applies as it reads, and holds against the statistics of row groups."""
    of_folder: list[Node]
    of_text: list[Node]


class Predicate:
    def __init__(self, where: object, by: str | None, dialect: Dialect) -> None:
        if not isinstance(where, (str, pl.Expr)):
            kind = type(where).__name__
            raise RequestError(f"where must be SQL text or a polars expression, not {kind}.")
        self._where = where
        self._dialect = dialect
        with self._refusing():
            self._tree = parse(where)
        self.names = names_in(self._tree)
        self._by = {name for name in self.names if name.casefold() == str(by).casefold()}
        self._scans: dict[object, _Scan] = {}

    @cached_property
    def float_names(self) -> frozenset[str]:
        """The columns that are only compared with plain numbers, so that floats serve for text."""
        compared: set[str] = set()
        others: set[str] = set()
        is_plain: dict[int, bool] = {}
        for column in self._tree.find_all(exp.Column):
            test = column.parent or column
            if isinstance(test, exp.Is) and isinstance(test.expression, exp.Null):
                continue
            if id(test) not in is_plain:
                is_plain[id(test)] = isinstance(test, (*COMPARISONS, exp.Between, exp.In)) and all(
                    one is column or _is_plain_number(one) for one in test.iter_expressions()
                )
            (compared if is_plain[id(test)] else others).add(column.parts[0].name)
        return frozenset(compared - others - self._by)

    def mask(self, columns: Mapping[str, pl.Series], height: int, dialect: Dialect) -> pl.Series:
        """Which rows pass. `dialect` is that of their own part."""
        return self._mask(
            [self._tree], {name: columns[name] for name in self.names}, height, dialect
        )

    def _mask(
        self, terms: list[Node], columns: Mapping[str, pl.Series], height: int, dialect: Dialect
    ) -> pl.Series:
        stored = {name: f"c{at}" for at, name in enumerate(columns)}
        frame = pl.DataFrame(
            {stored[name]: columns[name] for name in columns} or None, height=height
        )
        translator = Translator(frame, stored, self._by, partial(self._floats, dialect))
        with self._refusing():
            passes = joined(list(map(translator.condition, terms)), and_).passes
            return frame.with_columns(passes=passes)["passes"].fill_null(False)

    def _floats(self, dialect: Dialect, text: pl.Series) -> pl.Series:
        if dialect is not self._dialect:
            self._dialect.observe(text, text.name)
        return _values.numbers(text, text.name, dialect)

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
        pushed, of_folder, of_text = self._scans[key]
        with _unplaced():
            if of_folder and not self._holds_for(of_folder, partition):
                return source.filter(False)
        source = source.filter(pushed)
        if not of_text:
            return source
        needed = {name for node in of_text for name in names_in(node)}
        inputs = {
            name: pl.selectors.by_name(own).as_expr() for name, own, _ in columns if name in needed
        }
        test = partial(self._test_batch, of_text, list(inputs), partition)
        passes = pl.map_batches(list(inputs.values()), test, BOOLEAN, is_elementwise=True)
        # As a column, since polars would pickle a filter's function to hand it to an Arrow stream.
        return source.with_columns(passes.alias(PASSES)).filter(PASSES)

    def _scan(self, columns: Columns, in_path: frozenset[str]) -> _Scan:
        stored = {name: own for name, own, _ in columns}
        empty = pl.DataFrame(schema={own: dtype for _, own, dtype in columns})
        translator = Translator(empty, stored, self._by, partial(self._floats, self._dialect))
        pushed: list[Term] = []
        of_folder: list[Node] = []
        of_text: list[Node] = []
        with self._refusing():
            for node in operands(self._tree, exp.And):
                if not in_path.isdisjoint(names := names_in(node)):
                    (of_folder if in_path.issuperset(names) else of_text).append(node)
                    continue
                translator.has_read = False
                term = translator.condition(node)
                if translator.has_read and names:
                    of_text.append(node)
                if (
                    part := term.hint if translator.has_read and names else term.passes
                ) is not None:
                    pushed.append(Term(part, BOOLEAN))
            condition = joined(pushed, and_).expr if pushed else pl.lit(True)
            empty.filter(condition)  # so that a type that doesn't fit is the predicate's fault
        return _Scan(condition, of_folder, of_text)

    def _test_batch(
        self,
        terms: list[Node],
        names: list[str],
        partition: Mapping[str, str | None],
        batch: Sequence[pl.Series],
    ) -> pl.Series:
        height = len(batch[0])
        columns = dict(zip(names, batch, strict=True)) | _repeated(partition, height)
        with _unplaced():
            return self._mask(terms, columns, height, self._dialect)

    def _holds_for(self, terms: list[Node], partition: Mapping[str, str | None]) -> bool:
        return bool(self._mask(terms, _repeated(partition, 1), 1, self._dialect).item())

    def excludes(self, partition: Mapping[str, str | None]) -> bool:
        """Whether no row can pass in a folder with these values, so that it needn't be opened."""
        return not self._may_hold(self._tree, partition)

    def _may_hold(self, node: Node, partition: Mapping[str, str | None]) -> bool:
        is_known = [name in partition for name in names_in(node)]
        if all(is_known):
            return self._holds_for([node], partition)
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


@contextmanager
def _unplaced() -> Iterator[None]:
    """A scan doesn't tell which rows it hands over."""
    try:
        yield
    except RowError as error:
        raise IncomparableError(f"column {error.argument!r}: {error.problem}") from None


def _repeated(partition: Mapping[str, str | None], height: int) -> dict[str, pl.Series]:
    return {
        name: pl.Series([value], dtype=pl.String).new_from_index(0, height)
        for name, value in partition.items()
    }


def _is_plain_number(node: Node) -> bool:
    if isinstance(node, exp.Neg):
        node = node.this
    if not isinstance(node, exp.Literal) or node.is_string:
        return False
    return abs(float(node.this)) < FLOATS_EXACT_BELOW
