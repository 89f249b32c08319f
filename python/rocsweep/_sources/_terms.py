"""Typed parts of a predicate, and the arithmetic and comparisons that need no text read."""

import math
import operator
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from rocsweep._input.exact import FLOATS_EXACT_BELOW
from rocsweep._sources._operands import TIME
from rocsweep._sources._polars import pl
from rocsweep._sources._syntax import PredicateError

Operator = Callable[[Any, Any], Any]
Number = int | Decimal
BOOLEAN = pl.Boolean()
WIDEST_BITS = 127
INTEGER_RANGES: dict[Any, tuple[int, int]] = {
    **{getattr(pl, f"Int{n}"): (-(2 ** (n - 1)), 2 ** (n - 1) - 1) for n in (8, 16, 32, 64, 128)},
    **{getattr(pl, f"UInt{n}"): (0, 2**n - 1) for n in (8, 16, 32, 64, 128)},
}
NARROW_FLOATS: dict[Any, Any] = {pl.Float16: np.float16, pl.Float32: np.float32}
EQUALITIES = (operator.eq, operator.ne)


class Term(NamedTuple):
    expr: pl.Expr
    dtype: pl.DataType
    name: str = ""
    """Errors call the term by this name."""
    constant: Any = None
    is_cell: bool = False
    """A cell is the source's own value, whose text may be a missing word or a number."""
    bits: int | None = None
    """An integer's magnitude is at most 2 to this power."""
    shortcut: pl.Expr | None = None
    """This is true exactly where the condition is, in a form that Parquet's statistics can test."""
    hint: pl.Expr | None = None
    """This is true wherever the condition is, and perhaps elsewhere. It needs no text read."""

    @property
    def passes(self) -> pl.Expr:
        return self.expr if self.shortcut is None else self.shortcut

    @property
    def is_text(self) -> bool:
        return isinstance(self.dtype, (pl.String, pl.Categorical, pl.Enum))

    @property
    def is_time(self) -> bool:
        return isinstance(self.dtype, (pl.Date, pl.Datetime))

    @property
    def is_number(self) -> bool:
        return self.dtype.is_numeric() or self.dtype == BOOLEAN

    @property
    def is_null(self) -> bool:
        return isinstance(self.dtype, pl.Null)

    @property
    def is_zoned(self) -> bool:
        return getattr(self.dtype, "time_zone", None) is not None


NULL = Term(pl.lit(None), pl.Null(), "NULL")
UNKNOWN = Term(pl.lit(None, BOOLEAN), BOOLEAN)


def constant(value: Number | str | date) -> Term:
    dtype: pl.DataType
    if isinstance(value, (str, bool, date)):
        dtype = pl.String() if isinstance(value, str) else pl.Series([value]).dtype
        return Term(pl.lit(value), dtype, repr(str(value)), value)
    if isinstance(value, int) and (bits := value.bit_length()) <= WIDEST_BITS:
        dtype = _integer_of(bits)
        return Term(pl.lit(value, dtype), dtype, str(value), value, bits=bits)
    return Term(pl.lit(float(Decimal(value))), pl.Float64(), str(value), value)


def guarded(condition: pl.Expr, is_present: pl.Expr) -> Term:
    return Term(pl.when(is_present).then(condition), BOOLEAN, shortcut=condition & is_present)


def joined(conditions: Sequence[Term], connect: Operator) -> Term:
    """A balanced tree of ANDs or ORs, since polars' planning grows with an expression's depth."""
    if len(conditions) == 1:
        return conditions[0]
    half = len(conditions) // 2
    left, right = joined(conditions[:half], connect), joined(conditions[half:], connect)
    return Term(
        connect(left.expr, right.expr),
        BOOLEAN,
        shortcut=connect(left.passes, right.passes),
        hint=None if left.hint is None or right.hint is None else connect(left.hint, right.hint),
    )


def widened(term: Term) -> Term:
    """A number as it is once written as text and read again: a wide integer, or a float64."""
    expr, dtype = term.expr, term.dtype
    if term.bits is not None:
        return term
    if dtype.is_integer() or dtype == BOOLEAN or getattr(dtype, "scale", None) == 0 or term.is_null:
        most = INTEGER_RANGES[dtype.base_type()][1] if dtype.is_integer() else 1
        bits = WIDEST_BITS if dtype.is_decimal() else most.bit_length()
        return Term(expr.cast(_integer_of(bits)), _integer_of(bits), term.name, bits=bits)
    if dtype != pl.Float64:  # The float32 that prints as 0.1 means 0.1.
        expr = expr.cast(pl.String).cast(pl.Float64)
    return Term(expr.fill_nan(None), pl.Float64(), term.name, bits=0)


def _integer_of(bits: int) -> pl.DataType:
    return pl.Int64() if bits < 63 else pl.Int128()


def alike(numbers: Sequence[Term]) -> list[Term]:
    """Numbers in one type."""
    wide = [widened(number) for number in numbers]
    bits = max(number.bits or 0 for number in wide)
    dtype = pl.Float64() if any(one.dtype.is_float() for one in wide) else _integer_of(bits)
    return [Term(one.expr.cast(dtype), dtype, one.name, bits=bits) for one in wide]


def truncated_div(left: Any, right: Any) -> Any:
    return left.abs() // right.abs() * left.sign() * right.sign()


def truncated_mod(left: Any, right: Any) -> Any:
    return left.abs() % right.abs() * left.sign()


def arithmetic(operate: Operator, left: Term, right: Term) -> Term:
    """Integers never wrap, and `/` keeps the fraction."""
    can_grow = operate in (operator.add, operator.sub, operator.mul)
    if can_grow and left.constant is not None and right.constant is not None:
        # Decimals keep 0.1 + 0.2 equal to 0.3.
        return constant(operate(left.constant, right.constant))
    left, right = widened(left), widened(right)
    if operate is operator.truediv or left.dtype.is_float() or right.dtype.is_float():
        first, second = left.expr.cast(pl.Float64), right.expr.cast(pl.Float64)
        if not can_grow and operate is not operator.truediv:
            second = second.replace(0.0, None)  # A zero divisor gives null, as for integers.
        return Term(operate(first, second).fill_nan(None), pl.Float64(), left.name, bits=0)
    sizes = left.bits or 0, right.bits or 0
    bits = sum(sizes) if operate is operator.mul else max(sizes) + can_grow
    dtype = _integer_of(bits)
    pair = [left.expr.cast(dtype), right.expr.cast(dtype)]
    if bits < WIDEST_BITS or not can_grow:
        return Term(operate(*pair), dtype, left.name, bits=bits)

    def checked(sides: Sequence[pl.Series]) -> pl.Series:
        if (operate(*(side.cast(pl.Float64) for side in sides)).abs() >= 2.0**WIDEST_BITS).any():
            raise ValueError("The predicate's integers pass 2^127. Multiply by 1.0 to use floats.")
        return pl.Series(operate(*sides))

    result = pl.map_batches(pair, checked, dtype, is_elementwise=True)
    return Term(result, dtype, left.name, bits=WIDEST_BITS)


def _nearest(term: Term, number: Number) -> tuple[Any, Any]:
    """The closest value of a term's type, and the number that it stands for."""
    dtype = term.dtype
    if dtype.is_integer():
        least, most = INTEGER_RANGES[dtype.base_type()]
        whole = math.floor(min(max(number, least), most))
        return whole, whole
    if isinstance(dtype, pl.Decimal):
        most = 10 ** (dtype.precision or 38) - 1
        bound = Decimal(f"{most}e-{dtype.scale}")
        exact = Decimal(f"{min(max(Decimal(number), bound.copy_negate()), bound):.{dtype.scale}f}")
        return exact, exact
    if (narrow := NARROW_FLOATS.get(dtype.base_type())) is None:
        return float(Decimal(number)), number
    with np.errstate(over="ignore"):
        stored = narrow(Decimal(number))
    return float(stored), Decimal(str(stored))


def _refuse_rounded(term: Term, number: Number) -> None:
    if term.dtype.is_float() and isinstance(number, int) and abs(number) >= FLOATS_EXACT_BELOW:
        raise PredicateError(
            f"{term.name} holds floats, which cannot tell {number} from the next integer. "
            "Read ids as integers or as text"
        )


def against_number(compare: Operator, term: Term, number: Number) -> Term:
    """The column keeps its stored type, so that its statistics apply."""
    if term.dtype == BOOLEAN:
        term = widened(term)
    if compare in EQUALITIES:
        found = among_numbers(term, [number])
        return found if compare is operator.eq else negated(found)
    stored, meant = _nearest(term, number)
    if meant != number:
        above, below = (operator.gt, operator.le) if meant < number else (operator.ge, operator.lt)
        compare = above if compare(1, 0) else below
    return _but_nan(compare(term.expr, pl.lit(stored, term.dtype)), term)


def among_numbers(term: Term, numbers: Sequence[Number]) -> Term:
    if term.dtype == BOOLEAN:
        term = widened(term)
    members = []
    for number in numbers:
        _refuse_rounded(term, number)
        stored, meant = _nearest(term, number)
        if meant == number:
            members.append(stored)
    return _but_nan(among(term.expr, members, term.dtype), term)


def among(expr: pl.Expr, members: Sequence[Any], dtype: pl.DataType) -> pl.Expr:
    if len(members) == 1:
        return expr == pl.lit(members[0], dtype)
    return expr.is_in(pl.Series(members, dtype=dtype).implode())


def _but_nan(condition: pl.Expr, term: Term) -> Term:
    if term.dtype.is_float():
        return guarded(condition, term.expr.is_not_nan())
    return Term(condition, BOOLEAN)


def negated(condition: Term) -> Term:
    return Term(~condition.expr, BOOLEAN)


def on_clock(term: Term, *, in_utc: bool) -> pl.Expr:
    """A date or a time in microseconds: in UTC, or as its own zone's clock shows it."""
    expr = term.expr
    if term.is_zoned:
        expr = (expr.dt.convert_time_zone("UTC") if in_utc else expr).dt.replace_time_zone(None)
    return expr.cast(TIME)


def naive(time: date) -> datetime:
    if not isinstance(time, datetime):
        return datetime(time.year, time.month, time.day)
    return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time


def time_hint(compare: Operator, term: Term, times: Sequence[date]) -> pl.Expr | None:
    """A range of stored values that holds every time that can pass."""
    first, last = min(map(naive, times)), max(map(naive, times))
    if compare is operator.ne or not 2001 <= first.year <= last.year < 2099:
        return None
    # No zone is a day away from another.
    is_local = term.is_text or getattr(term.dtype, "time_zone", None) not in (None, "UTC")
    slack = timedelta(days=1) if is_local else timedelta(milliseconds=1)
    first, last, column = first - slack, last + slack, term.expr
    if term.is_text:
        # Only text such as 2027-01-31 sorts by time. 2027-01-5 sorts later in its month, and
        # 2027-1-5, 2027/01/05 and 20270105 later in their year.
        year = last.year
        from_first = (column >= f"{first:%Y-%m-%d}") | (column < "2000")
        to_last = (column < f"{last:%Y-%m}.") | (column >= "21")
        to_last |= (column >= f"{year}-1-") & (column < f"{year}-1.")
        to_last |= (column >= f"{year}-2") & (column < str(year + 1))
    else:
        zoned = (time.replace(tzinfo=UTC) if term.is_zoned else time for time in (first, last))
        low, high = pl.Series(list(zoned)).cast(term.dtype)
        from_first, to_last = column >= pl.lit(low, term.dtype), column <= pl.lit(high, term.dtype)
    if compare is operator.eq:
        return from_first & to_last
    return from_first if compare(1, 0) else to_last
