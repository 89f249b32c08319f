"""A syntax tree as a polars expression, with one meaning for text and for stored types."""

import operator
import re
from collections.abc import Callable, Container, Mapping
from datetime import UTC, date
from decimal import Decimal
from functools import lru_cache, partial, reduce
from typing import Any, cast

from rocsweep._base.errors import RowError, worded
from rocsweep._input.missing import MISSING_WORDS, NOT_NAMES
from rocsweep._sources import _operands, _terms
from rocsweep._sources._polars import FAILURES, pl
from rocsweep._sources._syntax import (
    NOT_BY_ROW,
    Node,
    PredicateError,
    exp,
    names_in,
    operands,
    polars_sql,
)
from rocsweep._sources._terms import BOOLEAN, EQUALITIES, NULL, UNKNOWN, Operator, Term

CONNECTORS: dict[type[Node], Operator] = {exp.And: operator.and_, exp.Or: operator.or_}
COMPARISONS: dict[type[Node], Operator] = {
    exp.EQ: operator.eq,
    exp.NEQ: operator.ne,
    exp.LT: operator.lt,
    exp.LTE: operator.le,
    exp.GT: operator.gt,
    exp.GTE: operator.ge,
}
MIRRORED = {
    operator.lt: operator.gt,
    operator.le: operator.ge,
    operator.gt: operator.lt,
    operator.ge: operator.le,
}
ARITHMETIC: dict[Any, Operator] = {
    exp.Add: operator.add,
    exp.Sub: operator.sub,
    exp.Mul: operator.mul,
    exp.Div: operator.truediv,
    exp.IntDiv: _terms.truncated_div,
    exp.Mod: _terms.truncated_mod,
    "DIV": _terms.truncated_div,
    "MOD": _terms.truncated_mod,
    "FLOOR_DIV": operator.floordiv,
    "FLOOR_MOD": operator.mod,
}
# These functions need a text column read as numbers or times. All others take it as text.
TAKES_NUMBERS = re.compile(
    r"ABS|CEIL(ING)?|FLOOR|ROUND|SIGN|TRUNC(ATE)?|BIT_?(AND|OR|XOR|NOT|COUNT)"
)
TAKES_FLOATS = re.compile(
    r"EXP|LN|LOG(2|10|1P)?|POW(ER)?|SQRT|CBRT|DEGREES|RADIANS|A?(SIN|COS|TAN|COT)2?D?"
)
TAKES_TIMES = re.compile(
    r"DATE_?(PART|TRUNC)|STRFTIME|YEAR|QUARTER|MONTH|WEEK|DAY(OF\w+)?|HOUR|MINUTE|SECOND"
)
BITWISE = (exp.BitwiseAnd, exp.BitwiseOr)


class Translator:
    """Text that must be read as something else is read at once, from the rows of `frame`.

    The result is then for those rows alone, as `has_read` tells. Otherwise it holds for any rows of
    the same types.
    """

    def __init__(
        self,
        frame: pl.DataFrame,
        stored: Mapping[str, str],
        by: Container[str],
        to_floats: _operands.ToFloats,
    ) -> None:
        self.has_read = False
        self._frame = frame
        self._by = by
        self._to_floats = to_floats
        self._columns = {
            name: Term(pl.selectors.by_name(own).as_expr(), frame[own].dtype, name, is_cell=True)
            for name, own in stored.items()
        }
        self._readings: dict[tuple[int, object], tuple[Term, Term]] = {}
        self._calls: dict[object, Term] = {}
        self._quoted: frozenset[str] = frozenset()

    def condition(self, node: Node) -> Term:
        term = self._term(node)
        if term.dtype == BOOLEAN or term.is_null:
            return UNKNOWN if term.is_null else term
        if not (term.is_cell and (term.is_text or term.is_number)):
            raise PredicateError(f"{polars_sql(node)} is no condition. Compare it with something")
        return self._read(self._number(term), "truth", _operands.truths)

    def _term(self, node: Node) -> Term:
        node = node.unnest()
        if (connect := CONNECTORS.get(type(node))) is not None:
            return _terms.joined(list(map(self.condition, operands(node, type(node)))), connect)
        if not isinstance(node, (exp.Predicate, exp.RegexpLike, exp.RegexpILike)):
            return self._value(node)
        # A missing word that a comparison quotes is an ordinary value within it.
        outer = self._quoted
        quoted = (one.name.lower() for one in node.iter_expressions() if one.is_string)
        self._quoted = MISSING_WORDS.intersection(quoted)
        term = self._test(node)
        self._quoted = outer
        is_negated = node.args.get("negate") and isinstance(node, (exp.Is, exp.In, exp.Between))
        return _terms.negated(term) if is_negated else term

    def _test(self, node: Node) -> Term:
        if isinstance(node.expression, (exp.Any, exp.All)):
            return self._call(node)
        if (compare := COMPARISONS.get(type(node))) is not None:
            if isinstance(node.expression, exp.Interval) and isinstance(
                node.this.unnest(), exp.Sub
            ):
                node.this.unnest().meta["of_times"] = True
            return self._compare(compare, self._term(node.this), self._term(node.expression))
        if isinstance(node, exp.Between) and not node.args.get("symmetric"):
            term, low, high = (self._term(node.args[key]) for key in ("this", "low", "high"))
            bounds = self._compare(operator.ge, term, low), self._compare(operator.le, term, high)
            return _terms.joined(bounds, operator.and_)
        if isinstance(node, exp.In) and not any(map(node.args.get, ("field", "unnest"))):
            return self._among(self._term(node.this), node.expressions)
        if isinstance(node, exp.Is) and isinstance(node.expression, exp.Null):
            return Term(self._is_missing(self._term(node.this)), BOOLEAN)
        if isinstance(node, exp.Is) and isinstance(node.expression, exp.Boolean):
            return Term(self.condition(node.this).expr.eq_missing(node.expression.this), BOOLEAN)
        if isinstance(node, (exp.NullSafeEQ, exp.NullSafeNEQ)):
            left, right = self._term(node.this), self._term(node.expression)
            neither = self._is_missing(left) & self._is_missing(right)
            same = Term(self._compare(operator.eq, left, right).expr.fill_null(neither), BOOLEAN)
            return same if isinstance(node, exp.NullSafeEQ) else _terms.negated(same)
        return self._call(node)

    def _value(self, node: Node) -> Term:
        if isinstance(node, exp.Column):
            return reduce(_field, node.parts[1:], self._columns[node.parts[0].name])
        if isinstance(node, exp.Null):
            return NULL
        if isinstance(node, exp.Boolean) or node.is_string:
            return _terms.constant(node.this)
        if isinstance(node, exp.Literal):
            return _terms.constant(_literal(node))
        if isinstance(node, exp.Not):
            return _terms.negated(self.condition(node.this))
        if isinstance(node, exp.Xor):
            left, right = self.condition(node.this), self.condition(node.expression)
            return Term(left.expr ^ right.expr, BOOLEAN)
        if isinstance(node, exp.Neg):
            negative = self._number(self._term(node.this))
            return _terms.arithmetic(operator.sub, _terms.constant(0), negative)
        if isinstance(node, (exp.Case, exp.If)):
            return self._case(node)
        if isinstance(node, exp.Cast) and not isinstance(node, exp.TryCast):
            return self._cast(node)
        if type(node) in ARITHMETIC:
            return self._arithmetic(node, ARITHMETIC[type(node)], node.this, node.expression)
        if isinstance(node, exp.Anonymous):
            return self._function(node, node.name.upper(), node.expressions)
        return self._call(node)

    def _function(self, node: Node, name: str, arguments: list[Node]) -> Term:
        if "polars" in node.meta:
            return self._foreign(node.meta["polars"])
        if name in ARITHMETIC and len(arguments) == 2:
            return self._arithmetic(node, ARITHMETIC[name], *arguments)
        if name in ("COALESCE", "IFNULL") and arguments:
            terms = self._alike([self._present(self._term(one)) for one in arguments])
            return terms[0]._replace(expr=pl.coalesce(term.expr for term in terms))
        if name in ("GREATEST", "LEAST") and arguments:
            compare = operator.ge if name == "GREATEST" else operator.le
            terms = self._alike([self._present(self._term(one)) for one in arguments])
            return reduce(partial(self._extreme, compare), terms)
        if name == "NULLIF" and len(arguments) == 2:
            term, other = map(self._term, arguments)
            is_same = self._compare(operator.eq, term, other).expr.fill_null(False)
            return Term(
                pl.when(~is_same).then(term.expr), term.dtype, term.name, is_cell=term.is_cell
            )
        if name in ("DATE", "TIMESTAMP", "DATETIME") and len(arguments) == 1:
            return self._cast(exp.Cast(this=arguments[0].copy(), to=exp.DataType.build(name)))
        return self._call(node)

    def _extreme(self, compare: Operator, left: Term, right: Term) -> Term:
        if not left.is_text:
            pick = pl.max_horizontal if compare is operator.ge else pl.min_horizontal
            return left._replace(expr=pick(left.expr, right.expr))
        is_left = self._compare(compare, left, right).expr.fill_null(right.expr.is_null())
        chosen = left._replace(expr=pl.when(is_left).then(left.expr).otherwise(right.expr))
        return left._replace(expr=pl.lit(self._cells(chosen)))

    def _case(self, node: Node) -> Term:
        branches = node.args.get("ifs") or [node]
        if isinstance(node, exp.Case) and node.this:
            subject = self._term(node.this)
            tests = [self._compare(operator.eq, subject, self._term(one.this)) for one in branches]
        else:
            tests = [self.condition(one.this) for one in branches]
        otherwise = node.args.get("default") or node.args.get("false") or exp.Null()
        results = [*(one.args["true"] for one in branches), otherwise]
        *terms, last = self._alike(list(map(self._term, results)))
        expr = last.expr
        for test, term in reversed(list(zip(tests, terms, strict=True))):
            expr = pl.when(test.expr).then(term.expr).otherwise(expr)
        return last._replace(expr=expr)

    def _cast(self, node: exp.Cast) -> Term:
        if node.to.is_type("boolean") and names_in(node):
            number = self._number(self._term(node.this))
            return _terms.against_number(operator.ne, number, 0)
        if node.to.is_type(*exp.DataType.NUMERIC_TYPES):
            return self._call(node, self._number)
        is_day = node.to.is_type("date")
        if not (is_day or node.to.is_type("timestamp", "datetime", "timestamptz")):
            return self._call(node)
        term = self._time(self._term(node.this))
        if term.constant is not None:
            return _terms.constant(_terms.naive(term.constant).date() if is_day else term.constant)
        dtype = pl.Date() if is_day else _operands.TIME
        return Term(_terms.on_clock(term, in_utc=False).cast(dtype), dtype, term.name)

    def _arithmetic(self, node: Node, operate: Operator, *sides: Node) -> Term:
        terms = list(map(self._term, sides))
        for at, term in enumerate(terms):
            # polars would drop the hours that are added to a date.
            if isinstance(sides[1 - at], exp.Interval) and (term.is_text or term.is_time):
                moment = exp.Cast(this=sides[at].copy(), to=exp.DataType.build("timestamp"))
                return self._call(type(node)(this=moment, expression=sides[1 - at].copy()))
        if node.meta.get("of_times") or any(term.dtype.is_temporal() for term in terms):
            return self._call(node, lambda term: self._time(term) if term.is_text else term)
        result = _terms.arithmetic(operate, *map(self._number, terms))
        # The overflow check needs the actual rows.
        self.has_read |= result.bits == _terms.WIDEST_BITS
        return result

    def _compare(self, compare: Operator, left: Term, right: Term) -> Term:
        if left.is_null or right.is_null:
            return UNKNOWN
        if left.constant is not None and right.constant is None:
            compare, left, right = MIRRORED.get(compare, compare), right, left
        if left.is_text and isinstance(right.constant, str):
            return self._against_text(compare, left, [right.constant])
        if left.is_text and right.is_text:
            if not (left.is_cell and right.is_cell):
                return Term(compare(self._text(left).expr, self._text(right).expr), BOOLEAN)
            first, second = (self._cells(self._text(term)) for term in (left, right))
            signs = _operands.order(first, second, self._to_floats, compare not in EQUALITIES)
            return Term(pl.lit(compare(signs, 0)), BOOLEAN)
        if left.is_time or right.is_time:
            if right.constant is not None:
                return self._against_times(compare, left, [self._time(right).constant])
            sides = (_terms.on_clock(self._time(one, True), in_utc=True) for one in (left, right))
            return Term(compare(*sides), BOOLEAN)
        if left.dtype == BOOLEAN and str(right.constant).lower() in ("true", "false"):
            right = _terms.constant(str(right.constant).lower() == "true")
            return Term(compare(left.expr, right.expr), BOOLEAN)
        if left.is_number or right.is_number:
            left, right = self._number(left), self._number(right)
            if right.constant is not None:
                return _terms.against_number(compare, left, right.constant)
            return Term(compare(*(term.expr for term in _terms.alike([left, right]))), BOOLEAN)
        if isinstance(left.dtype, pl.Time) or isinstance(right.dtype, pl.Time):
            left, right = (
                term._replace(expr=self._present(term).expr.str.to_time()) if term.is_text else term
                for term in (left, right)
            )
        elif left.is_text or (right.is_text and right.constant is None):
            raise PredicateError(
                f"{left.name} and {right.name} cannot be compared, since one is text"
            )
        return Term(compare(left.expr, right.expr), BOOLEAN)

    def _among(self, term: Term, members: list[Node]) -> Term:
        # A list may be long, so no `Term` is built for its literals.
        others = [self._term(one) for one in members if not isinstance(one, exp.Literal)]
        values = [_literal(one) for one in members if isinstance(one, exp.Literal)]
        values += [other.constant for other in others if other.constant is not None]
        tests = [self._compare(operator.eq, term, one) for one in others if one.constant is None]
        if term.is_null:
            return UNKNOWN
        texts = [value for value in values if isinstance(value, str)]
        times = [value for value in values if isinstance(value, date)]
        if numbers := [value for value in values if isinstance(value, (int, Decimal))]:
            tests.append(_terms.among_numbers(self._number(term), numbers))
        if term.is_time:
            times += map(_quoted_time, texts)
        elif term.is_text and texts:
            tests.append(self._against_text(operator.eq, term, texts))
        else:
            tests += (self._compare(operator.eq, term, _terms.constant(text)) for text in texts)
        if times:
            tests.append(self._against_times(operator.eq, term, times))
        return _terms.joined(tests or [_terms.constant(False)], operator.or_)

    def _against_text(self, compare: Operator, term: Term, texts: list[str]) -> Term:
        """The comparison with one text or, given several, the test of being among them."""
        column = term.expr.cast(pl.String)
        if term.is_cell and "" in texts:
            column = _blank_for_null(column)
        ranks = compare not in EQUALITIES
        if ranks:
            if re.match(_operands.DAY_OR_MONTH_FIRST, texts[0]):
                raise PredicateError(f"{texts[0]!r} {_operands.AMBIGUOUS_DATE}")
            passes = compare(column, pl.lit(texts[0]))
        else:
            # pandas writes True, and a spreadsheet TRUE.
            truths = [text for text in texts if text.lower() in ("true", "false")]
            cases = [case(text) for text in truths for case in (str.lower, str.title, str.upper)]
            passes = _terms.among(column, [*texts, *cases], pl.String())
        if compare is operator.ne:
            passes = ~passes
        if not term.is_cell:
            return Term(passes, BOOLEAN)
        is_present = ~column.str.contains(_operands.any_of(NOT_NAMES))
        if quoted := [text for text in texts if text.strip().lower() in NOT_NAMES]:
            is_present |= column.is_in(quoted)
        found = _terms.guarded(passes, is_present)
        if compare is operator.eq:
            found = found._replace(shortcut=passes)
        times = [_quoted_time(text) for text in texts if re.match(_operands.ISO_TIME, text)]
        if not times:
            # Eight digits may be a date or a code, so cells that are no dates meet them as text.
            if not (days := list(filter(None, map(_compact_day, texts)))):
                return found
            by_day = self._against_times(compare, term, days, "(?s:.)").expr
            return Term(by_day.fill_null(found.expr), BOOLEAN)
        # Text such as 2027-01-31-09, which is no time, still sorts among those that are.
        by_time = self._against_times(compare, term, times, r"^\d{4}-" if ranks else "(?s:.)")
        hint = by_time.hint if len(times) == len(texts) else None
        expr = by_time.expr.fill_null(found.expr)
        return Term(expr, BOOLEAN, hint=hint)

    def _against_times(
        self, compare: Operator, term: Term, times: list[date], or_text: str | None = None
    ) -> Term:
        zoned = {getattr(time, "tzinfo", None) is not None for time in times}
        if len(zoned) > 1:
            raise PredicateError("either all of a list's times have a zone, or none")
        in_utc = zoned.pop()
        clock = _terms.on_clock(self._time(term, in_utc, or_text), in_utc=in_utc)
        values = list(map(_terms.naive, times))
        if compare is operator.eq:
            expr = _terms.among(clock, values, _operands.TIME)
        else:
            expr = compare(clock, pl.lit(values[0], _operands.TIME))
        is_stored = term is self._columns.get(term.name) and (
            term.is_time or term.dtype == pl.String
        )
        hint = _terms.time_hint(compare, term, times) if is_stored else None
        if hint is None or term.is_text:
            return Term(expr, BOOLEAN, hint=hint)
        return Term(expr, BOOLEAN, shortcut=hint & expr)

    def _call(self, node: Node, read: Callable[[Term], Term] | None = None) -> Term:
        """An operation that is left to polars' SQL, once its operands have their types."""
        key = polars_sql(node), self._quoted
        # A polars expression has no SQL that could key the cache, so it is never looked up.
        if key in self._calls and not any(one.meta for one in node.find_all(exp.Anonymous)):
            return self._calls[key]
        name = node.name.upper() if isinstance(node, exp.Anonymous) else ""
        if read is None and (TAKES_TIMES.fullmatch(name) or isinstance(node, exp.Extract)):
            read = self._time
        elif TAKES_NUMBERS.fullmatch(name) or isinstance(node, BITWISE):
            read = self._number
        elif TAKES_FLOATS.fullmatch(name):
            read = self._float
        inputs: dict[str, pl.Series] = {}
        call = node.copy()
        waiting = list(call.iter_expressions())
        for operand in waiting:
            if isinstance(operand, (exp.Any, exp.All, exp.Array, exp.Tuple)):
                waiting += operand.iter_expressions()
            elif names_in(operand):
                term = self._term(operand)
                inputs[own := f"c{len(inputs)}"] = self._cells(
                    self._tidy(read(term) if read else term)
                )
                operand.replace(exp.column(own))
        frame = pl.DataFrame(inputs or {"c0": [0]})
        if inputs and _is_aggregate(polars_sql(call)):
            raise PredicateError(NOT_BY_ROW)
        result = frame.sql(f"SELECT {polars_sql(call)} AS result FROM self").to_series()
        if inputs:
            term = Term(pl.lit(result), result.dtype, key[0])
        elif isinstance(result.item(), (str, date, int)):
            term = _terms.constant(result.item())
        else:
            term = Term(pl.lit(result).first(), result.dtype, key[0])
        self._calls[key] = term
        return term

    def _foreign(self, expr: pl.Expr) -> Term:
        """A part of a polars expression that we cannot look into."""
        terms = {name: self._columns[name] for name in expr.meta.root_names()}
        texts = [name for name, term in terms.items() if term.is_text]
        if texts and len(terms) > 1:
            raise PredicateError(
                f"{texts[0]!r} is text, and {expr} doesn't show what to read it as. Write it in SQL"
            )
        if not terms:
            return Term(expr, pl.select(expr).dtypes[0], str(expr))
        readings: list[Callable[[Term], Term]] = [self._tidy, self._float, self._timestamp]
        if texts:
            dtypes = pl.String(), pl.Float64(), _operands.TIME
            fits = (_runs(expr, texts[0], dtype) for dtype in dtypes)
            readings = [read for read, ok in zip(readings, fits, strict=True) if ok] or readings
        cells = {name: self._cells(readings[0](term)) for name, term in terms.items()}
        result = pl.DataFrame(cells).select(expr).to_series()
        return Term(pl.lit(result), result.dtype, str(expr))

    def _alike(self, terms: list[Term]) -> list[Term]:
        """The choices of a CASE or the like, in one type."""
        known = [term for term in terms if not term.is_null] or terms
        name = next((term.name for term in known if term.is_cell), known[0].name)
        if any(term.is_number and term.dtype != BOOLEAN for term in known):
            return [one._replace(name=name) for one in _terms.alike(list(map(self._number, terms)))]
        dtype = next((term.dtype for term in known if not term.is_text), pl.String())
        if any(term.is_time for term in known):
            dtype, exprs = _operands.TIME, [self._timestamp(term).expr for term in terms]
        elif dtype == BOOLEAN:
            exprs = [self._number(term).expr.cast(dtype) for term in terms]
        else:
            exprs = [term.expr.cast(dtype) for term in terms]
        is_cell = any(term.is_cell for term in terms)
        return [Term(expr, dtype, name, is_cell=is_cell) for expr in exprs]

    def _is_missing(self, term: Term) -> pl.Expr:
        if term.is_text and term.is_cell:
            words = NOT_NAMES if term.name in self._by else MISSING_WORDS
            return term.expr.cast(pl.String).str.contains(_operands.any_of(words)).fill_null(True)
        if term.dtype.is_float():
            return term.expr.is_null() | term.expr.is_nan()
        return term.expr.is_null()

    def _present(self, term: Term) -> Term:
        """The term, with null wherever IS NULL holds."""
        if not (term.is_text and term.is_cell):
            return term
        expr = pl.when(~self._is_missing(term)).then(term.expr.cast(pl.String))
        return term._replace(expr=expr, dtype=pl.String())

    def _text(self, term: Term) -> Term:
        expr = term.expr.cast(pl.String)
        if term.is_cell and "" in self._quoted:
            expr = _blank_for_null(expr)
        if term.is_cell and (words := NOT_NAMES - self._quoted):
            expr = pl.when(~expr.str.contains(_operands.any_of(words))).then(expr)
        return Term(expr, pl.String(), term.name)

    def _tidy(self, term: Term) -> Term:
        if term.is_text:
            return self._text(term)
        return _terms.widened(term) if term.dtype.is_numeric() else term

    def _number(self, term: Term) -> Term:
        if term.is_text and term.constant is None:
            return self._read(term, "number", partial(_operands.numbers, to_floats=self._to_floats))
        if not (term.is_number or term.is_null):
            advice = ". Write a number without quotes" if term.is_text else ""
            raise PredicateError(f"{term.name} is {term.dtype}, where a number is needed{advice}")
        return term

    def _float(self, term: Term) -> Term:
        return _terms.alike([self._number(term), _terms.constant(Decimal(0))])[0]

    def _time(self, term: Term, in_utc: bool = False, or_text: str | None = None) -> Term:
        if isinstance(term.constant, str):
            return _terms.constant(_quoted_time(term.constant))
        if term.is_text:
            read = partial(_operands.times, in_utc=in_utc, or_text=or_text)
            return self._read(term, ("time", in_utc, or_text), read)
        if not (term.dtype.is_temporal() or term.is_null):
            raise PredicateError(f"{term.name} is {term.dtype}, where a date or a time is needed")
        if term.is_null:
            return term._replace(expr=term.expr.cast(pl.Date), dtype=pl.Date())
        return term

    def _timestamp(self, term: Term) -> Term:
        return Term(_terms.on_clock(self._time(term), in_utc=False), _operands.TIME, term.name)

    def _read(self, term: Term, kind: object, read: Callable[[pl.Series], pl.Series]) -> Term:
        self.has_read = True
        if (key := (id(term), kind)) not in self._readings:
            cells = read(self._cells(term))
            # The term is kept, so that no other can take its id.
            self._readings[key] = term, Term(pl.lit(cells), cells.dtype, term.name)
        return self._readings[key][1]

    def _cells(self, term: Term) -> pl.Series:
        self.has_read = True
        expr = term.expr.cast(pl.String) if term.is_text else term.expr
        cells = self._frame.with_columns(expr.alias("\0"))["\0"].alias(term.name)
        return cells.fill_nan(None) if cells.dtype.is_float() else cells


def _literal(node: Node) -> Any:
    text = node.name
    return text if node.is_string else int(text) if text.lstrip("-").isdigit() else Decimal(text)


def _field(term: Term, field: Node) -> Term:
    fields = dict(term.dtype.to_schema()) if isinstance(term.dtype, pl.Struct) else {}
    if field.name not in fields:
        raise PredicateError(f"the column {term.name!r} has no field {field.name!r}")
    name, dtype = f"{term.name}.{field.name}", pl.Series(dtype=fields[field.name]).dtype
    return Term(term.expr.struct.field(field.name), dtype, name, is_cell=True)


def _blank_for_null(text: pl.Expr) -> pl.Expr:
    """A CSV cannot tell null from empty or blank text, so '' matches them in every format."""
    return pl.when(text.str.strip_chars() != "").then(text).otherwise(pl.lit(""))


def _runs(expr: pl.Expr, name: str, dtype: pl.DataType) -> bool:
    try:
        pl.DataFrame({name: pl.Series([None], dtype=dtype)}).select(expr)
    except FAILURES:
        return False
    return True


def _is_aggregate(call: str) -> bool:
    try:
        return not pl.sql_expr(call).meta.is_row_separable()
    except FAILURES:  # polars cannot tell until the operation's types are known.
        return False


def _compact_day(text: str) -> date | None:
    try:
        return date.fromisoformat(text) if re.fullmatch(r"(19|20)\d{6}", text) else None
    except ValueError:
        return None


@lru_cache(2**14)
def _quoted_time(text: str) -> date:
    try:
        time = _operands.times(pl.Series([text]), in_utc=True).item()
    except RowError as error:
        raise PredicateError(worded(error.problem)) from None
    if time is None:
        raise PredicateError(f"{text!r} is not a date")
    is_zoned = re.search(_operands.ZONED, text)
    return cast(date, time.replace(tzinfo=UTC) if is_zoned else time)
