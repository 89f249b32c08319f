"""`where` selects the same rows from every format, and those that DuckDB selects."""

import datetime
import random
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest
from log_files import write

from rocsweep import _sources as sources
from rocsweep._base.errors import RequestError

START = datetime.datetime(2026, 12, 30)
FIRST_ID = 2**62
WORDS = ["US", "DE", "a b", "it's", "Zürich", "x,y", "NA"]
MISSING = [None, "", "NULL", "\\N", "nan", "N/A", "#N/A", "<NA>", ".", "#NULL!"]


def csv(frame, folder):
    return write(folder / "log.csv", frame.write_csv())


def folders(frame, folder):
    """Parts in two formats, whose paths hold their `day`."""
    for at, ((day,), part) in enumerate(frame.partition_by("day", as_dict=True).items()):
        part = part.drop("day")
        place = folder / "table" / f"day={day or '__HIVE_DEFAULT_PARTITION__'}" / "part"
        write(place, part.write_csv() if at % 2 else part)
    return folder / "table"


FORMS = {
    "polars": lambda frame, _: frame,
    "lazy": lambda frame, _: frame.lazy(),
    "pandas": lambda frame, _: frame.to_pandas(use_pyarrow_extension_array=True),
    "arrow": lambda frame, _: frame.to_arrow(),
    "parquet": lambda frame, folder: write(folder / "log.parquet", frame),
    "text in parquet": lambda frame, folder: write(folder / "text.parquet", frame.cast(pl.String)),
    "csv": csv,
    "json": lambda frame, folder: write(folder / "log.jsonl", frame.write_ndjson()),
}


def numbered(columns):
    frame = pl.DataFrame(columns, strict=False)
    return frame.with_columns(click=0, row=pl.int_range(frame.height))


def kept(data, where, **options):
    rows = []
    request = sources.Request("click", ("row",), where=where, **options)
    sources.feed(data, request, lambda batch: rows.extend(batch.scores[0]), memory=2**26)
    return sorted(map(int, rows))


def everywhere(columns, folder):
    frame = numbered(columns)
    return {name: form(frame, folder) for name, form in FORMS.items()}


def random_log(rng, rows=60):
    """The values as DuckDB gets them, and as stored: in narrow types, with NaN and with words."""

    def column(values, dtype):
        return pl.Series(
            [None if rng.random() < 0.1 else rng.choice(values) for _ in range(rows)], dtype=dtype
        )

    clean = numbered(
        {
            "hour": column(range(-3, 24), pl.Int64),
            "shown": column(range(1, 256), pl.Int64),
            "id": column(range(FIRST_ID, FIRST_ID + 6), pl.Int64),
            "other_id": column(range(FIRST_ID, FIRST_ID + 6), pl.Int64),
            "bid": column([-1.5, 0.1, 0.5, 2.0, 9.0, 10.0], pl.Float64),
            "share": column([0.1, 0.3, 0.7, 2.0, 9.0], pl.Float64),
            "price": column([0.1, 0.25, 9.0, 10.5], pl.Float64),
            "bot": column([True, False], pl.Boolean),
            "country": column(WORDS[:-1], pl.String),
            "home": column(WORDS[:-1], pl.String),
            "day": column([START.date() + datetime.timedelta(n) for n in range(4)], pl.Date),
            "at": column([START + datetime.timedelta(hours=9 * n) for n in range(9)], pl.Datetime),
        }
    )
    words = pl.Series([rng.choice(MISSING) for _ in range(rows)], dtype=pl.String)
    stored = clean.with_columns(
        pl.col("hour").cast(pl.Int8),
        pl.col("shown").cast(pl.UInt8),
        pl.col("other_id").cast(pl.UInt64),
        pl.col("bid").fill_null(float("nan")),
        pl.col("share").cast(pl.Float32),
        pl.col("price").cast(pl.Decimal(6, 2)),
        pl.col("country").fill_null(words),
        pl.col("home").cast(pl.Categorical),
        pl.col("at").dt.cast_time_unit("ns"),
    )
    return clean, stored


class Predicates:
    def __init__(self, rng):
        self.pick = rng.choice

    def quoted(self):
        return "'" + self.pick(WORDS).replace("'", "''") + "'"

    def constant(self):
        return self.pick(
            ["0", "2", "9", "9.0", "0.1", "0.3", "-1.5", "10.25", "300", "0.100000001"]
        )

    def number(self, depth=2):
        column = self.pick(["hour", "shown", "bid", "share", "price"])
        if not depth or self.pick([0, 1]):
            return column
        first, second = self.number(depth - 1), self.number(depth - 1)
        return self.pick(
            [
                f"({first} {self.pick('+-*')} {self.pick([second, '60', '2.5'])})",
                f"({first} / shown)",
                f"(hour {self.pick(['%', '//'])} {self.pick(['2', '-4', 'shown'])})",
                f"{self.pick(['GREATEST', 'LEAST', 'COALESCE'])}({first}, {second})",
                f"{self.pick(['ABS', 'FLOOR', '-'])}({first})",
                f"CASE WHEN {self.test(0)} THEN {first} ELSE {second} END",
                f"EXTRACT({self.pick(['DAY', 'MONTH'])} FROM {self.time()})",
            ]
        )

    def time(self):
        return self.pick(["day", '"at"'])

    def test(self, depth):
        compare = self.pick(["=", "!=", "<", "<=", ">", ">="])
        no = self.pick(["", "NOT "])
        text = self.pick(["country", "home"])
        day = self.pick(["'2026-12-31'", "'2027-01-01'"])
        moment = self.pick([day, f"DATE {day}", "TIMESTAMP '2026-12-31 12:00:00'"])
        an_id = FIRST_ID + self.pick(range(6))
        return self.pick(
            [
                f"{self.number(depth)} {compare} {self.constant()}",
                f"{self.constant()} {compare} {self.number(depth)}",
                f"{self.number(depth)} {compare} {self.number(depth)}",
                f"{self.number(depth)} {no}BETWEEN {self.constant()} AND {self.number(0)}",
                f"{self.number(0)} {no}IN ({self.constant()}, {self.pick(['9', 'NULL', 'hour'])})",
                f"{self.pick([self.number(depth), text, self.time(), 'bot'])} IS {no}NULL",
                f"{self.number(0)} IS {no}DISTINCT FROM {self.number(0)}",
                f"{self.pick(['id', 'other_id - 1'])} {compare} {self.pick([an_id, 'other_id'])}",
                self.pick(
                    [f"id % 3 {compare} 1", f"id {no}IN ({an_id}, 7)", f"id // 2 = {an_id // 2}"]
                ),
                f"{text} {compare} {self.pick([self.quoted(), 'home'])}",
                f"{text} {no}IN ({self.quoted()}, {self.quoted()})",
                self.pick([f"{text} {no}LIKE '%S'", f"LOWER({text}) {compare} 'de'"]),
                f"{self.time()} {compare} {self.pick([moment, self.time()])}",
                self.pick(["bot", f"bot {compare} true", f"bot IS {no}FALSE", "bot = 1"]),
            ]
        )

    def condition(self, depth=2):
        if not depth or self.pick([0, 1]):
            return self.test(2)
        first, second = self.condition(depth - 1), self.condition(depth - 1)
        return self.pick(
            [f"({first}) AND ({second})", f"({first}) OR ({second})", f"NOT ({first})"]
        )


@pytest.mark.parametrize("seed", range(3))
def test_random_predicates_keep_the_rows_that_duckdb_keeps(seed, tmp_path):
    rng = random.Random(seed)
    clean, stored = random_log(rng)
    reference = duckdb.from_arrow(clean.to_arrow())
    forms = {name: form(stored, tmp_path) for name, form in (FORMS | {"folders": folders}).items()}
    predicates, sizes = Predicates(rng), set()
    for _ in range(30):
        where = predicates.condition()
        expected = [row for (row,) in reference.filter(where).select('"row"').fetchall()]
        sizes.add(len(expected))
        for name, data in forms.items():
            assert kept(data, where) == expected, (name, where)
    assert len(sizes) > 10


NUMBERS = {"bid": [9, 2, 10], "fee": [1.5, 1.0, 0.0], "cap": [10, 20, 9], "paid": [9.0, 2.5, 1.0]}
TIMES = {"at": [datetime.datetime(2027, 1, day, hour) for day, hour in [(1, 23), (2, 0), (2, 5)]]}
IN_SHANGHAI = {"at": pl.Series(TIMES["at"]).dt.replace_time_zone("Asia/Shanghai")}
NAMES = {"country": ["US", "NA", "None", "null", "N/A", None, "DE"]}
col = pl.col


@pytest.mark.parametrize(
    ("columns", "cases"),
    [
        (
            NUMBERS,
            [
                ("bid + fee > cap", [0, 2]),
                ("GREATEST(bid, fee) > cap", [2]),
                ("bid = paid", [0]),
                ("bid / 4 = 0.5", [1]),
                ("POW(bid, 40) > 1e39", [2]),
                ("CAST(paid AS INT) = 9", [0]),
                ("fee = 1.1 + 0.4", [0]),
                ("1 = 1", [0, 1, 2]),
                ("(bid > cap) IS NOT TRUE AND DIV(bid, 2) = 4", [0]),
                (col("bid") + col("fee") > col("cap"), [0, 2]),
                (col("bid").is_in([9, 10]) & ~col("paid").is_between(0, 2), [0]),
                ((-col("bid") % 4 == 3) | (col("paid").sqrt() < 1.5), [0, 2]),
                (col("bid").is_in(pl.Series([2, 3]).implode()), [1]),
                (pl.max_horizontal("bid", "fee") > col("cap"), [2]),
            ],
        ),
        (
            {"hour": pl.Series([0, 1, 3, -128], dtype=pl.Int8)},
            [("hour * 60 >= 60", [1, 2]), ("ABS(hour) > 3", [3]), (col("hour") * 60 >= 60, [1, 2])],
        ),
        (
            {"id": [2**62 + 1, 2**62 + 2, 2**40 + 1], "next": [2**62 + 1] * 3},
            [
                ("id > next", [1]),
                ("id * 2654435761 * 3 % 2 = 1", [0, 2]),
                (col("id") == 2**62 + 1, [0]),
            ],
        ),
        (
            {"bid": [2.0, float("nan"), 0.5, None]},
            [
                ("bid > 1", [0]),
                ("NOT bid < 1", [0]),
                ("bid IS NULL", [1, 3]),
                (col("bid") > 1, [0]),
            ],
        ),
        (
            {"p": pl.Series([0.1, 0.3], dtype=pl.Float32)},
            [("p = 0.1", [0]), ("p > 0.1", [1]), ("p < 0.100000001", [0]), ("p * 2 <= 0.2", [0])],
        ),
        (
            {"a": ["x", "007", "v10", "3fa"], "b": ["x", "7", "v9", "3fa"]},
            [
                ("a = b", [0, 3]),
                ("a < b", [2]),
                ("a || b = 'xx'", [0]),
                ("a ~ '^v'", [2]),
                ("TRIM(BOTH '0' FROM a) = b AND POSITION('7' IN a) = 3", [1]),
                ("a ~* 'X' OR LEFT(a, 2) LIKE ('%)''--')", [0]),
            ],
        ),
        (
            TIMES,
            [
                ("at >= DATE '2027-01-02'", [1, 2]),
                ("at <= '2027-01-02'", [0, 1]),
                ("at = '2027-01-02 05:00'", [2]),
                ("CAST(at AS DATE) = '2027-01-02'", [1, 2]),
                ("at + INTERVAL '2 hours' < DATE '2027-01-02' + INTERVAL '2 hours'", [0]),
                ("EXTRACT(HOUR FROM at) = 5", [2]),
                (col("at") > datetime.date(2027, 1, 2), [2]),
                (col("at").dt.hour() == 5, [2]),
            ],
        ),
        (
            NAMES,
            [
                ("country IS NULL", [1, 2, 3, 4, 5]),
                ("country = 'NA'", [1]),
                ("country = ''", [5]),
                ("REPLACE(country, 'D', '') != 'US'", [1, 2, 6]),
                ("country != 'US'", [1, 2, 6]),
                ("country NOT IN ('US', 'DE')", [1, 2]),
                ("country LIKE 'N%'", [1, 2]),
                ("country IN ('N/A', 'DE')", [4, 6]),
                ("UPPER(country) = 'NULL'", [3]),
                ("COALESCE(country, 'US') = 'US'", [0, 1, 2, 3, 4, 5]),
                (col("country").str.starts_with("N"), [1, 2]),
            ],
        ),
        (
            {"day": ["2027-1-2", "2027-01-9", "2027-01-13", "2027-1-20", "2027-9-1", "20270301"]},
            [
                ("day >= '2027-01-10'", [2, 3, 4, 5]),
                ("day < '2027-1-10'", [0, 1]),
                ("day < '20270110'", [0, 1]),
                ("day = '2027-01-09'", [1]),
                ("day <= DATE '2027-01-20'", [0, 1, 2, 3]),
                ("day < '2027-10-01'", [0, 1, 2, 3, 4, 5]),
            ],
        ),
        ({"bid": ["1", "NA", "none", ".", "3"]}, [("bid != 3", [0]), ("bid IS NULL", [1, 2, 3])]),
    ],
)
def test_a_value_has_one_meaning(columns, cases, tmp_path):
    for name, data in everywhere(columns, tmp_path).items():
        for where, expected in cases:
            assert kept(data, where) == expected, (name, where)


def test_a_time_is_on_its_own_clock_unless_compared_with_one_that_has_a_zone(tmp_path):
    forms = everywhere(IN_SHANGHAI, tmp_path)
    for name, data in forms.items():
        assert kept(data, "at >= DATE '2027-01-02'") == [1, 2], name
        assert kept(data, "at > '2027-01-01T16:00:00Z'") == [2], name


def test_the_names_of_slices_are_not_null(tmp_path):
    for name, data in everywhere(NAMES, tmp_path).items():
        assert kept(data, "country IS NULL", by="country") == [3, 4, 5], name


def test_text_that_repeats_itself(tmp_path):
    days = ["2027-01-01", "2027/1/2", None, "2027-01-03", "NULL"] * 40
    for name, data in everywhere({"day": days}, tmp_path).items():
        assert kept(data, "day > '2027-01-02'") == list(range(3, 200, 5)), name
        assert len(kept(data, "day != '2027-01-02' OR day IS NULL")) == 160, name
        assert kept(data, "YEAR(day) = 2026") == [], name
    with pytest.raises(ValueError, match="line 202, column 'day': 'soon' is not a date"):
        kept(csv(numbered({"day": [*days, "soon"]}), tmp_path), "day > '2027-01-02'")


@pytest.mark.parametrize(
    ("values", "where"),
    [
        ([1, 2**64 - 1, None], f"value = {2**64 - 1}"),
        ([1, 1.5, float("nan")], "value > 1"),
        ([1, "2", None], "value > 1"),
        ([1, Decimal("1.5"), None], "value > 1"),
        ([False, True, float("nan")], "value"),
        ([START.date(), START.replace(hour=5), None], "value > '2026-12-30'"),
    ],
)
def test_pandas_objects_of_several_types(values, where):
    frame = pd.DataFrame({"click": 0, "row": range(3), "value": pd.Series(values, dtype=object)})
    assert kept(frame, where) == [1]


def test_pandas_own_types():
    frame = numbered(NAMES | {"bid": [1, None, 3, 4, 5, 6, 7]}).to_pandas()
    for dtype in (object, "category", "string"):
        assert kept(frame.astype({"country": dtype}), "country != 'US' AND bid > 0") == [2, 6]


@pytest.mark.parametrize(
    "where", ["day < DATE '2027-01-05'", "day >= '2027-01-05'", "MONTH(day) = 1", "day < other"]
)
def test_a_date_whose_month_may_come_first_is_an_error(where, tmp_path):
    days = [f"01/{day:02}/2027" for day in range(1, 11)]
    for data in everywhere({"day": days, "other": days[::-1]}, tmp_path).values():
        with pytest.raises(ValueError, match=r"'day': '01/../2027' is ambiguous.* STRPTIME"):
            kept(data, where)
        assert kept(data, "STRPTIME(day, '%m/%d/%Y') < DATE '2027-01-03'") == [0, 1]


@pytest.mark.parametrize("where", ["bid > 2", "bid + 0 > 2"])
def test_a_point_that_may_mark_thousands_is_an_error(where, tmp_path):
    path = write(tmp_path / "log.csv", "click;row;bid\n0;0,25;1.500\n1;0,5;3\n")
    with pytest.raises(ValueError, match=r"line 2, column 'bid': '1.500' is ambiguous"):
        kept(path, where)


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("0.5", "0.5 is no condition"),
        ("bid + 1", "is no condition"),
        ("'yes'", "is no condition"),
        ("bid", "column 'bid': .* is not true, false, 1 or 0"),
        (col("bid") * 2, "is no condition"),
        (col("bid") > col("bid").mean(), "each row alone"),
        (col("bid") > pl.len() / 2, "each row alone"),
        ("cap > '01.05.2027'", "is ambiguous as a date|without quotes"),
        ("bid IN (SELECT 1)", "each row alone"),
        ("bid > cap IS NOT TRUE", "in parentheses"),
        ("bid > 1; bid > 2", "one condition"),
        ("", "one condition"),
        ("bid > 'x' + 1", "without quotes"),
        ("NO_SUCH(bid) > 1", "(?i)no_such"),
        ("bid * 9000000000000000000 * 9000000000000000000 > 0", r"pass 2\^127"),
        ("(" * 500 + "bid > 1" + ")" * 500, "recursion depth|too deeply"),
        ("bid" + " + 1" * 2000 + " > 1", "nested too deeply"),
        (True, "SQL text or a polars expression, not bool"),
        (["bid > 1"], "not list"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_cannot_be_applied_is_refused(where, message, tmp_path):
    for data in everywhere(NUMBERS, tmp_path).values():
        with pytest.raises(ValueError, match=message):
            kept(data, where)


def test_an_id_is_not_looked_for_among_floats():
    with pytest.raises(RequestError, match="cannot tell 9007199254740993 from the next"):
        kept(numbered({"id": [2.0**53]}), f"id = {2**53 + 1}")


def test_polars_is_not_left_to_compare_numbers_as_text(tmp_path):
    where = pl.when(col("bid") > col("cap")).then(True).otherwise(False)
    assert kept(numbered(NUMBERS), where) == [2]
    with pytest.raises(RequestError, match=r"is text, .* Write it in SQL"):
        kept(csv(numbered(NUMBERS), tmp_path), where)


@pytest.mark.parametrize("form", ["polars", "parquet", "csv"])
def test_thousands_of_terms(form, tmp_path):
    data = FORMS[form](numbered({"user": [1, 2, 3998, 4000]}), tmp_path)
    even = range(0, 4000, 2)
    assert kept(data, " OR ".join(f"user = {user}" for user in even)) == [1, 2]
    assert kept(data, " AND ".join(f"user != {user}" for user in even)) == [0, 3]
    assert kept(data, f"user IN {tuple(even)}") == [1, 2]


def test_folders_are_ruled_out_by_any_function_of_their_values(tmp_path):
    write(tmp_path / "day=2027-01-31" / "part", numbered({"hour": [1, 2]}))
    write(tmp_path / "day=2027-02-01" / "part", b"PAR1\0damaged")
    for where in (
        "EXTRACT(MONTH FROM day) = 1 AND hour > 1",
        "(day = '2027-01-31' AND hour = 2) OR (day < DATE '2027-01-02' AND hour = 1)",
        (col("day") < datetime.date(2027, 2, 1)) & (col("hour") > 1),
    ):
        assert kept(tmp_path, where) == [1]


@pytest.mark.parametrize(
    ("early", "late", "where"),
    [
        (1, 5, "value > 2.5"),
        (1, 5, "value IN (5, 6) AND row % 1 = 0"),
        (1, 5, "value = 5 OR value = 7"),
        (1, 5, col("value") > 2),
        (9.5, 5.5, "value < 6"),
        (Decimal("1.5"), Decimal("5.5"), "value BETWEEN 2 AND 6"),
        ("DE", "US", "value = 'US'"),
        ("DE", "US", "value > 'F'"),
        ("2027-01-01", "2027-01-05", "value >= '2027-01-05'"),
        ("2027-02-09", "2027-01-05", "value = '2027-01-05'"),
        (datetime.date(2027, 1, 1), datetime.date(2027, 1, 5), "value >= '2027-01-05'"),
        (TIMES["at"][1], TIMES["at"][2], "value > TIMESTAMP '2027-01-02 04:00:00'"),
    ],
)
def test_row_groups_are_skipped_by_their_statistics(early, late, where, tmp_path):
    path = tmp_path / "log.parquet"
    frame = numbered({"value": [early] * 100 + [late] * 100}).select("row", "click", "value")
    pq.write_table(frame.to_arrow(), path, row_group_size=100)
    first = pq.read_metadata(path).row_group(0)
    size = sum(first.column(at).total_compressed_size for at in range(3))
    write(path, (data := path.read_bytes())[:4] + bytes(size) + data[4 + size :])
    assert kept(path, where) == list(range(100, 200))
    with pytest.raises(ValueError, match="cannot be read"):
        kept(path, None)
