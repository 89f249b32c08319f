"""Text cells as the numbers, times and truths that a predicate takes them for."""

import re
from collections.abc import Callable, Sequence

from rocsweep._input.exact import FLOATS_EXACT_BELOW
from rocsweep._input.missing import MISSING_WORDS
from rocsweep._sources._polars import pl
from rocsweep._sources.faults import refuse

ToFloats = Callable[[pl.Series], pl.Series]
"""Such a function reads text as floats, in the source's `NumberStyle`."""

TIME = pl.Datetime("us")

_DAY = r"\d{4}-\d\d?-\d\d?|\d{4}/\d\d?/\d\d?"
_CLOCK = r"[T ]\d\d?:\d\d(?::\d\d(?:\.\d+)?)?"
_ZONE = r" ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?)"
ISO_TIME = rf"^(?:{_DAY})(?:{_CLOCK}(?:{_ZONE})?)?$"
ZONED = rf"({_CLOCK})({_ZONE})$"
DAY_OR_MONTH_FIRST = (
    r"^(?:\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?[-/]\d\d?[-/]\d\d|\d\d\.\d\d\.\d\d)(?:$|[T ])"
)
AMBIGUOUS_DATE = (
    "is ambiguous as a date: its day or its month may come first. "
    "Write dates as 2027-01-31, or name their order, as in STRPTIME(day, '%d/%m/%Y')."
)
_NUMBER = r"^[+-]?(?i:(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?%?|inf|infinity|true|false)$"


def any_of(words: frozenset[str]) -> str:
    """A pattern for these words, in any case and with any padding."""
    return rf"^\s*(?i:{'|'.join(map(re.escape, sorted(words)))})\s*$"


MISSING = any_of(MISSING_WORDS)


def numbers(text: pl.Series, to_floats: ToFloats) -> pl.Series:
    """The cells as integers if all are, since a float cannot tell one 64-bit id from the next."""
    integers = text.cast(pl.Int64, strict=False)
    others = text.filter(integers.is_null()).drop_nulls()
    if all(cells.str.contains(MISSING).all() for cells in (others.head(100), others)):
        return integers
    if others.head(100).str.contains(rf"^[+-]?\d+$|{MISSING}").all():
        integers = text.cast(pl.Int128, strict=False)
        if text.filter(integers.is_null()).str.contains(MISSING).all():
            return integers
    floats = to_floats(text).fill_nan(None)
    if (large := floats.abs() >= FLOATS_EXACT_BELOW).any():
        problem = "would be rounded, since its column also holds fractions."
        refuse(large & text.str.contains(r"^[+-]?\d+$"), text, problem)
    return floats


def repeats(text: pl.Series) -> bool:
    sample = text.head(1000)
    return sample.n_unique() * 10 < len(sample)


def truths(values: pl.Series) -> pl.Series:
    problem = "is not true, false, 1 or 0, so it is no condition. Compare it with something."
    refuse((values != 0) & (values != 1), values, problem)
    return values == 1


def times(text: pl.Series, *, in_utc: bool, or_text: str | None = None) -> pl.Series:
    """A date is its midnight. Cells that match `or_text` are null, and no error.

    A time with a zone is what its own clock shows, unless it is wanted `in_utc`.
    """
    is_repetitive = repeats(text)
    cells = text.unique().drop_nulls() if is_repetitive else text
    parsed = _times(cells.str.strip_chars(), in_utc)
    if not (unread := cells.filter(parsed.is_null()).drop_nulls()).is_empty():
        ambiguous = unread.filter(unread.str.contains(DAY_OR_MONTH_FIRST))
        refuse(text.is_in(ambiguous.implode()), text, AMBIGUOUS_DATE)
        wrong = unread.filter(~unread.str.contains(f"{MISSING}|{or_text or MISSING}"))
        problem = "is not a date such as 2027-01-31, which the predicate needs."
        refuse(text.is_in(wrong.implode()), text, problem)
    if is_repetitive:
        return text.replace_strict(cells, parsed, default=None, return_dtype=parsed.dtype)
    return parsed


def _times(text: pl.Series, in_utc: bool) -> pl.Series:
    if (text.str.len_bytes() == 8).any():
        text = text.str.replace(r"^(\d{4})(\d\d)(\d\d)$", "$1-$2-$3")
    text = text.set(~text.str.contains(ISO_TIME).fill_null(False), None)
    text = text.str.replace_all("/", "-", literal=True)
    if (text.str.len_bytes() <= 10).all():
        return text.str.to_date("%Y-%m-%d", strict=False).cast(TIME)
    is_zoned = text.str.contains(ZONED).any()
    clock = text.str.replace(ZONED, "$1") if is_zoned else text
    clock = clock.str.replace("T", " ", literal=True)
    parsed = clock.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
    for shorter in ("%Y-%m-%d %H:%M", "%Y-%m-%d"):
        if parsed.null_count() > text.null_count():
            parsed = parsed.fill_null(clock.str.to_datetime(shorter, time_unit="us", strict=False))
    if not (in_utc and is_zoned):
        return parsed
    zone = text.str.extract(ZONED, 2).str.replace_all(r"[^-\d]", "")
    digits = zone.str.strip_prefix("-").str.pad_end(4, "0").cast(pl.Int64).fill_null(0)
    sign = 1 - 2 * zone.str.starts_with("-").fill_null(False).cast(pl.Int64)
    minutes = sign * (digits // 100 * 60 + digits % 100)
    return parsed - (minutes * 60_000_000).cast(pl.Duration("us"))


def order(left: pl.Series, right: pl.Series, to_floats: ToFloats, ranks: bool) -> pl.Series:
    """-1, 0 or 1 for each pair of cells: by value where both are numbers or times, else as text.

    Where the order `ranks` them, a number beside a word is an error. Elsewhere they just differ,
    and so do codes such as 007 and 7.
    """
    pair = left, right
    if ranks and all(_is_all_numbers(side.head(100)) and _is_all_numbers(side) for side in pair):
        return _number_signs(pair, to_floats)
    signs = _signs(left, right)
    if ranks:
        timely = _either(pair, f"{ISO_TIME}|{DAY_OR_MONTH_FIRST}")
        numeric = _either(pair, _NUMBER) & ~timely
    elif left.str.contains(r"^[-+.,\dTFtf]").any():
        timely = _both(pair, ISO_TIME)
        numeric = _both(pair, _NUMBER) & ~_either(pair, r"^0\d|^\d{39}")
    else:
        return signs
    if (numeric := numeric.fill_null(False)).any():
        by_value = _number_signs([side.set(~numeric, None) for side in pair], to_floats)
        signs = by_value.zip_with(numeric, signs)
    if (timely := timely.fill_null(False)).any():
        values = [times(side.set(~timely, None), in_utc=True) for side in pair]
        signs = _signs(*values).zip_with(timely, signs)
    return signs


def _is_all_numbers(text: pl.Series) -> bool:
    return text.cast(pl.Float64, strict=False).null_count() == text.null_count()


def _either(pair: Sequence[pl.Series], pattern: str) -> pl.Series:
    return pair[0].str.contains(pattern) | pair[1].str.contains(pattern)


def _both(pair: Sequence[pl.Series], pattern: str) -> pl.Series:
    first = pair[0].str.contains(pattern)
    return first & pair[1].str.contains(pattern) if first.any() else first


def _number_signs(pair: Sequence[pl.Series], to_floats: ToFloats) -> pl.Series:
    values = [numbers(side, to_floats) for side in pair]
    if any(side.dtype.is_float() for side in values):
        values = [side.cast(pl.Float64) for side in values]
    return _signs(*values)


def _signs(left: pl.Series, right: pl.Series) -> pl.Series:
    return (left > right).cast(pl.Int8) - (left < right).cast(pl.Int8)
