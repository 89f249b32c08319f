"""The user's frame is cut down to a column for each role, of a type that Arrow carries exactly."""

import re
from typing import NamedTuple

from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame, types
from pyspark.sql import functions as sql

from rocsweep._base.errors import RequestError
from rocsweep._input.exact import DECIMALS_MERGE
from rocsweep._input.missing import ALSO_NAMES, MISSING_WORDS
from rocsweep._sources import Request
from rocsweep._sources.faults import first_line
from rocsweep._sources.names import require_columns
from rocsweep._sources.request import KEY_ROLES
from rocsweep._sources.vectors import NOT_A_PAIR, positive_entry

HASH = "hash"
"""This column holds a text key's hash, which decides the task that numbers the key."""

_NUMBERS = (types.BooleanType, types.IntegralType, types.FloatType, types.DoubleType)
_TEXTS = (types.StringType, types.VarcharType, types.CharType)
_NESTED = (types.ArrayType, types.MapType, types.StructType, types.UserDefinedType)
# These collations ignore case, accents or trailing spaces.
_LOOSE_COLLATION = re.compile(r"_(LCASE|CI|AI|RTRIM)(_|$)", re.IGNORECASE)
_TOO_MANY_DIGITS = "float64 cannot hold all of this decimal's digits. Cast the column first."

_Checked = tuple[Column, tuple[Column, str | None] | None]
"""Values may come with a check, and the problem that the check finds."""


class Check(NamedTuple):
    """A check is a further column, which is false in a bad row."""

    column: str
    argument: str
    problem: str | None
    """Rounded decimal scores have none, since rounding matters only if two become one."""


def select(
    frame: DataFrame, request: Request, groups_as_text: bool
) -> tuple[DataFrame, list[Check]]:
    frame, found = _located(frame, request)
    columns, checks = {}, []
    for role, name in request.roles().items():
        (column, kind), check = found[name], None
        if role in KEY_ROLES:
            _refuse_loose_collation(kind, name)
        if role.startswith("score"):
            column, check = _score(column, kind, name, request)
        elif isinstance(kind, _NESTED):
            raise ValueError(f"{name} must hold one value a row, but is {kind.simpleString()}.")
        elif role == "group" and (groups_as_text or not isinstance(kind, _NUMBERS)):
            column = _text(column, kind)
            columns[HASH] = sql.hash(column)
        elif role == "by" and isinstance(kind, _TEXTS):
            column = _slice_names(column)
        elif role == "label" and isinstance(kind, types.DecimalType):
            column, check = _decimal(column, kind, _TOO_MANY_DIGITS)
        elif role != "by" and isinstance(kind, types.DecimalType):
            column = column.cast("double")
        columns[role] = column
        if check is not None:
            checks.append(Check(f"sound {role}", name, check[1]))
            columns[checks[-1].column] = check[0]
    return frame.select(*(column.alias(role) for role, column in columns.items())), checks


def refuse_merging_decimals(frame: DataFrame, request: Request, name: str) -> None:
    """No task sees all the scores, so this takes a job of its own."""
    frame, found = _located(frame, request)
    decimals, _ = found[name]
    apart = (sql.min(decimals) != sql.max(decimals)).alias("apart")
    if frame.groupBy(decimals.cast("double")).agg(apart).where("apart").take(1):
        raise ValueError(DECIMALS_MERGE.format(name=name))


def _located(
    frame: DataFrame, request: Request
) -> tuple[DataFrame, dict[str, tuple[Column, types.DataType]]]:
    """Return the rows that pass, and their columns by position, so that no name is parsed."""
    names, fields = list(request.roles().values()), frame.schema.fields
    positions = require_columns(names, [field.name for field in fields], "The frame")
    frame = _passing(frame, request.where).toDF(*(f"c{at}" for at in range(len(fields))))
    return frame, {name: (sql.col(f"c{at}"), fields[at].dataType) for name, at in positions.items()}


def _passing(frame: DataFrame, where: str | None) -> DataFrame:
    if where is None:
        return frame
    try:
        passing = frame.where(where)
        _ = passing.select("*").schema  # Spark Connect reads the predicate only now
    except AnalysisException as error:
        raise RequestError(f"Spark cannot filter by {where!r}: {first_line(error)}") from None
    return passing


def _refuse_loose_collation(kind: types.DataType, name: str) -> None:
    """Keys are compared by their bytes, and Spark has no public way to give equal keys the same."""
    if _LOOSE_COLLATION.search(collation := getattr(kind, "collation", None) or ""):
        raise ValueError(
            f"{name} has the collation {collation}, by which different spellings are one key. "
            "Give each key one spelling, as with lower(), and cast the column to "
            "'string collate UTF8_BINARY'."
        )


def _slice_names(text: Column) -> Column:
    word = sql.lower(sql.trim(text))
    return sql.when(~word.isin(sorted(MISSING_WORDS - ALSO_NAMES)), text)


def _text(column: Column, kind: types.DataType) -> Column:
    if isinstance(kind, types.TimestampType):  # as local time, an hour a year would occur twice
        column = sql.unix_micros(column)
    elif isinstance(kind, (types.FloatType, types.DoubleType)):  # NaN is missing, and -0.0 is 0.0
        column = sql.nanvl(column, sql.lit(None)) + 0.0
    return column if isinstance(kind, types.BinaryType) else column.cast("string")


def _decimal(column: Column, kind: types.DecimalType, problem: str | None) -> _Checked:
    if kind.scale == 0 and kind.precision <= 18:
        return column.cast("long"), None
    floats = column.cast("double")
    # Such a round trip shows that different decimals stay different.
    return floats, (floats.try_cast(kind) == column, problem)


def _score(column: Column, kind: types.DataType, name: str, request: Request) -> _Checked:
    if isinstance(kind, _NUMBERS):
        return column, None
    if isinstance(kind, types.DecimalType):
        return _decimal(column, kind, None)
    if kind.simpleString() == "vector":
        from pyspark.ml.functions import vector_to_array

        column = sql.when(column.isNotNull(), vector_to_array(column))
    elif not (isinstance(kind, types.ArrayType) and isinstance(kind.elementType, _NUMBERS)):
        raise ValueError(
            f"{name} is {kind.simpleString()}, where real numbers are needed. Convert it first."
        )
    entry = positive_entry(name, request.pos_label)
    return sql.get(column, entry), (sql.array_size(column) == 2, NOT_A_PAIR)
