"""A predicate's syntax tree, from SQL or from a polars expression."""

import operator
from collections.abc import Callable, Iterator
from datetime import date, datetime
from decimal import Decimal
from functools import partial
from itertools import pairwise
from typing import Any

from rocsweep._base.optional import require
from rocsweep._sources._polars import pl
from rocsweep._sources.faults import first_line

require("sqlglot", "Applying `where`")

from sqlglot import Parser, Tokenizer, TokenType, errors, exp  # noqa: E402

__all__ = ["exp"]

Node = exp.Expr
NOT_BY_ROW = "it must judge each row alone, with no aggregate, window or subquery"


class PredicateError(Exception):
    """Why a predicate cannot be applied."""


class _Tokenizer(Tokenizer):
    IDENTIFIERS = ['"', "`"]  # noqa: RUF012
    KEYWORDS = Tokenizer.KEYWORDS | {
        "//": TokenType.DIV,
        "~": TokenType.RLIKE,
        "<=>": TokenType.NULLSAFE_EQ,
        "DIV": TokenType.VAR,
    }
    HEX_STRINGS = [("x'", "'"), ("X'", "'")]  # noqa: RUF012


# These keep the names and arguments that the user wrote, since polars runs them. The parser cannot
# be subclassed to that end where sqlglot is compiled, so their names are disguised from it.
_KNOWN_CALLS = {*Parser.FUNCTIONS, *Parser.FUNCTION_PARSERS} - {
    *("CAST", "TRY_CAST", "EXTRACT", "POSITION", "SUBSTRING", "TRIM"),
    *("AND", "OR", "LIKE", "ILIKE", "IF", "CASE"),
}
_DISGUISE = "\0"


def parse(where: str | pl.Expr) -> Node:
    if isinstance(where, pl.Expr):
        if where.meta.has_multiple_outputs():
            raise PredicateError("it must name each of its columns")
        return _from_polars(where.meta.undo_aliases())
    try:
        tokens = _Tokenizer().tokenize(where)
        for token, following in pairwise(tokens):
            if following.token_type is TokenType.L_PAREN and token.text.upper() in _KNOWN_CALLS:
                token.token_type, token.text = TokenType.VAR, _DISGUISE + token.text
        tree, *more = Parser().parse(tokens, where)
    except errors.SqlglotError as error:
        raise PredicateError(first_line(error)) from None
    if tree is None or more or tree.find(exp.Alias):
        raise PredicateError("it must be one condition, such as hour > 9")
    if tree.find(exp.Query, exp.Window, exp.Star):
        raise PredicateError(NOT_BY_ROW)
    if _compares_before_is([token.token_type for token in tokens]):
        raise PredicateError("put what IS tests in parentheses, as in (a > 1) IS TRUE")
    for call in tree.find_all(exp.Anonymous):
        call.set("this", call.name.removeprefix(_DISGUISE))
    return tree


def _compares_before_is(kinds: list[TokenType]) -> bool:
    """sqlglot would take `a > b IS TRUE` for `a > (b IS TRUE)`."""
    has_compared = [False]  # Each depth of parentheses has an entry.
    for kind in kinds:
        if kind is TokenType.L_PAREN:
            has_compared.append(False)
        elif kind is TokenType.R_PAREN:
            has_compared.pop()
        elif kind in Parser.EQUALITY or kind in Parser.COMPARISON:
            has_compared[-1] = True
        elif kind.name in ("AND", "OR", "COMMA", "WHEN", "THEN", "ELSE"):
            has_compared[-1] = False
        elif kind is TokenType.IS and has_compared[-1]:
            return True
    return False


def polars_sql(node: Node) -> str:
    return node.transform(_as_polars_spells).sql(comments=False, copy=False)


def _as_polars_spells(node: Node) -> Node:
    def sql(key: str) -> str:
        return polars_sql(node.args[key])

    if isinstance(node, exp.Interval) and node.unit and isinstance(node.this, exp.Literal):
        return exp.var(f"INTERVAL {exp.Literal.string(f'{node.name} {node.unit.name}').sql()}")
    if isinstance(node, exp.Trim) and node.expression:
        side = node.args.get("position") or "BOTH"
        return exp.var(f"TRIM({side} {sql('expression')} FROM {sql('this')})")
    if isinstance(node, exp.StrPosition):
        return exp.var(f"STRPOS({sql('this')}, {sql('substr')})")
    if isinstance(node, exp.RegexpILike):
        return exp.var(f"({sql('this')} ~* {sql('expression')})")
    if isinstance(node, exp.Any):
        return exp.var(f"ANY({polars_sql(node.this.unnest())})")
    if isinstance(node, exp.Array):
        return exp.var(f"ARRAY[{', '.join(map(polars_sql, node.expressions))}]")
    return exp.var(f"x'{node.name}'") if isinstance(node, exp.HexString) else node


def names_in(node: Node) -> list[str]:
    """`a.b` is the field `b` of the column `a`."""
    return list(dict.fromkeys(one.parts[0].name for one in node.find_all(exp.Column, bfs=False)))


def operands(node: Node, connector: type[Node]) -> Iterator[Node]:
    """The terms of a chain of ANDs or of ORs, which may be too long for recursion."""
    waiting = [node]
    while waiting:
        if isinstance(node := waiting.pop().unnest(), connector):
            waiting += node.expression, node.this
        else:
            yield node


def _binary(kind: type[Node], left: Node, right: Node) -> Node:
    return kind(this=left, expression=right)


def _call(name: str, *arguments: Node) -> Node:
    return exp.Anonymous(this=name, expressions=list(arguments))


def _is_null(node: Node) -> Node:
    return exp.Is(this=node, expression=exp.Null())


def _is_not_null(node: Node) -> Node:
    return exp.Not(this=_is_null(node))


_OPERATORS: dict[Any, type[Node]] = {
    operator.eq: exp.EQ,
    operator.ne: exp.NEQ,
    operator.lt: exp.LT,
    operator.le: exp.LTE,
    operator.gt: exp.GT,
    operator.ge: exp.GTE,
    operator.add: exp.Add,
    operator.sub: exp.Sub,
    operator.mul: exp.Mul,
    operator.truediv: exp.Div,
    operator.xor: exp.Xor,
    pl.Expr.eq_missing: exp.NullSafeEQ,
    pl.Expr.ne_missing: exp.NullSafeNEQ,
}
# Each maps polars' way to build an operation to its node. The outer key counts the operands.
_OPERATIONS: dict[int, dict[Any, Callable[..., Node]]] = {
    1: {
        operator.invert: lambda node: exp.Not(this=node),
        operator.neg: lambda node: exp.Neg(this=node),
        operator.abs: partial(_call, "ABS"),
        pl.Expr.is_null: _is_null,
        pl.Expr.is_nan: _is_null,
        pl.Expr.is_not_null: _is_not_null,
        pl.Expr.is_not_nan: _is_not_null,
    },
    2: {
        **{build: partial(_binary, kind) for build, kind in _OPERATORS.items()},
        operator.mod: partial(_call, "FLOOR_MOD"),
        operator.floordiv: partial(_call, "FLOOR_DIV"),
        pl.Expr.fill_null: partial(_call, "COALESCE"),
        pl.max_horizontal: partial(_call, "GREATEST"),
        pl.min_horizontal: partial(_call, "LEAST"),
    },
    3: {pl.Expr.is_between: lambda node, low, high: exp.Between(this=node, low=low, high=high)},
}


def _from_polars(expression: pl.Expr) -> Node:
    """polars doesn't say which operation an expression is, but tells whether two are the same."""
    meta = expression.meta
    if meta.is_column():
        return exp.column(meta.output_name(), quoted=True)
    is_constant = not meta.root_names() and meta.is_row_separable()
    if is_constant and (constant := _constant(pl.select(expression).item())):
        return constant
    for build, connector in ((operator.and_, exp.And), (operator.or_, exp.Or)):
        if len(terms := _chain(expression, build)) > 1:
            tree, *others = map(_from_polars, terms)
            for other in others:
                tree = _binary(connector, tree, other)
            return tree
    inputs = meta.pop()[::-1]
    for make, node in _OPERATIONS.get(len(inputs), {}).items():
        if meta.eq(make(*inputs)):
            return node(*map(_from_polars, inputs))
    if len(inputs) == 2 and not inputs[1].meta.root_names() and meta.eq(pl.Expr.is_in(*inputs)):
        values = pl.select(inputs[1]).to_series()
        values = (values.explode() if values.dtype.is_nested() else values).drop_nulls()
        if all(members := [_constant(value) for value in values]):
            return exp.In(this=_from_polars(inputs[0]), expressions=members)
    if not meta.is_row_separable():
        raise PredicateError(NOT_BY_ROW)
    opaque = _call("", *(exp.column(name, quoted=True) for name in meta.root_names()))
    opaque.meta["polars"] = expression
    return opaque


def _chain(expression: pl.Expr, connect: Callable[..., pl.Expr]) -> list[pl.Expr]:
    waiting, terms = [expression], []
    while waiting:
        inputs = (term := waiting.pop()).meta.pop()
        if len(inputs) == 2 and term.meta.eq(connect(*inputs[::-1])):
            waiting += inputs
        else:
            terms.append(term)
    return terms


def _constant(value: Any) -> Node | None:
    if value is None or value != value:
        return exp.Null()
    if isinstance(value, bool):
        return exp.Boolean(this=value)
    if isinstance(value, (int, float, Decimal)):
        return exp.Literal(this=str(value), is_string=False)
    if isinstance(value, str):
        return exp.Literal.string(value)
    if isinstance(value, date):
        kind = "TIMESTAMP" if isinstance(value, datetime) else "DATE"
        return exp.cast(exp.Literal.string(value.isoformat()), kind)
    return None
