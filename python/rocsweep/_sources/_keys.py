"""Group and slice keys, which match by value across parts and formats."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from rocsweep._input.exact import FLOATS_EXACT_BELOW
from rocsweep._input.keys import group_keys
from rocsweep._sources import _operands
from rocsweep._sources._polars import Types, pl
from rocsweep._sources.faults import refuse, unplaced
from rocsweep._sources.request import KEY_ROLES

TRUTHS = {"True": "true", "TRUE": "true", "False": "false", "FALSE": "false"}
WHOLE = r"^-?(?:0|[1-9]\d*)\.0+$"
# The sign tells a float from a hexadecimal id, and so does the point in Java's 1.2345678E7.
EXPONENT = r"^-?[1-9](?:(?:\.\d+)?[eE]\+|\.\d+E)\d+$"
# A spreadsheet shortens a number of twelve digits or more to six.
SHORTENED = r"^-?\d\.\d{1,5}E\+(?:1[1-9]|[2-9]\d)$"
ROUNDED = (
    "was written from a float, which may have merged it with other keys. "
    'Write the ids as text, or as integers with nulls, such as pandas\' "Int64".'
)


def common_key_types(parts: list[Types], roles: Mapping[str, str]) -> Types:
    """One type for each kind of key, in which equal keys of all parts are equal and no others."""
    keys = [role for role in KEY_ROLES if role in roles]
    return {role: _common({types[roles[role]] for types in parts}) for role in keys}


def _common(types: set[pl.DataType]) -> pl.DataType:
    types = {dtype for dtype in types if not isinstance(dtype, pl.Null)}
    if any(dtype.is_decimal() or dtype in (pl.Int128, pl.UInt128) for dtype in types):
        return pl.String()
    if len(types) == 1:
        return types.pop()
    if types and all(dtype.is_unsigned_integer() for dtype in types):
        return pl.UInt64()
    # The core compares bit patterns, by which 2^64 - 1 would be -1.
    if types and all(dtype.is_integer() and dtype != pl.UInt64 for dtype in types):
        return pl.Int64()
    return pl.String()


def as_key(column: pl.Expr, name: str, stored: pl.DataType, common: pl.DataType) -> pl.Expr:
    if common == pl.String and (stored.is_float() or stored.is_decimal() or stored.is_temporal()):
        return column.map_batches(partial(_unplaced_text, name), common, is_elementwise=True)
    return column.cast(common)


def _unplaced_text(name: str, keys: pl.Series) -> pl.Series:
    with unplaced():
        return as_text(keys.alias(name))


def for_role(keys: pl.Series, role: str) -> pl.Series:
    """Slices keep their spelling, to be shown, and are matched by their `meanings`."""
    if role == "by" and keys.dtype.is_float():
        _refuse_rounded(keys)
    if role == "group" and keys.dtype in (pl.String, pl.Categorical, pl.Enum):
        return respelled(keys.cast(pl.String))
    return keys


def _refuse_rounded(floats: pl.Series) -> None:
    group_keys(floats.set(floats.is_infinite().fill_null(False), None), floats.name)


def as_text(keys: pl.Series) -> pl.Series:
    """Keys of any type, as the text that `respelled` gives for them."""
    if keys.dtype.is_float():
        _refuse_rounded(keys)
        whole = keys.cast(pl.Int64, strict=False).cast(pl.String)
        is_whole = (keys % 1 == 0).fill_null(False)
        return whole.zip_with(is_whole, keys.fill_nan(None).cast(pl.String))
    text = keys.cast(pl.String)
    if getattr(keys.dtype, "scale", 0):
        return text.str.strip_chars_end("0").str.strip_suffix(".")
    return respelled(text) if isinstance(keys.dtype, pl.Datetime) else text


def respelled(keys: pl.Series) -> pl.Series:
    """One spelling for each whole number, truth and time. Any other text stays as it is."""
    # One search of all the text is several times as fast as one for each key.
    everything = keys.str.join("").item()
    if ("T" in everything or "F" in everything) and keys.is_in(list(TRUTHS)).any():
        keys = keys.replace(TRUTHS)
    if "." in everything or "+" in everything:
        keys = _whole_numbers(keys)
    if ":" in everything or "/" in everything:
        keys = _times(keys)
    return keys


def _whole_numbers(keys: pl.Series) -> pl.Series:
    """pandas writes a part's integer ids as floats if one of them is missing."""
    is_float = keys.str.contains(f"{WHOLE}|{EXPONENT}").fill_null(False)
    if not is_float.any():
        return keys
    floats = keys.set(~is_float, None).cast(pl.Float64)
    is_decimal = keys.str.ends_with("00") & keys.str.contains(WHOLE)
    is_rounded = (floats.abs() >= FLOATS_EXACT_BELOW) & ~is_decimal
    refuse(is_rounded | keys.str.contains(SHORTENED), keys, ROUNDED)
    whole = floats.cast(pl.Int64, strict=False).cast(pl.String)
    if is_decimal.any():
        whole = keys.str.replace(r"\.0+$", "").zip_with(is_decimal.fill_null(False), whole)
    return whole.zip_with((floats == floats.floor()).fill_null(False), keys)


def _times(keys: pl.Series) -> pl.Series:
    """One spelling of each time, in UTC if it has a zone. pandas writes midnight as a date."""
    is_time = keys.str.contains(_operands.ISO_TIME).fill_null(False)
    if not is_time.any():
        return keys
    times = _operands.times(keys.set(~is_time, None), in_utc=True, or_text="(?s:.)")
    fraction = keys.str.extract(r"(\.\d*[1-9])").fill_null("")
    text = times.dt.to_string("%Y-%m-%d %H:%M:%S") + fraction
    return text.str.strip_suffix(" 00:00:00").fill_null(keys)


def meanings(keys: list[Any], name: str) -> list[Any]:
    """For each key, a value that is equal for all its spellings."""
    texts = pl.Series(name, [key if isinstance(key, str) else None for key in keys], pl.String)
    return [text or key for text, key in zip(respelled(texts), keys, strict=True)]
