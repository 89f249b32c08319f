"""JSON Lines give one outcome, in any order of lines and parts and at any budget."""

import json
import math
import random
import struct

import pytest
from log_files import SMALL_BUDGET, rows_of, write

import rocsweep
from rocsweep._base.errors import RequestError

ROWS = [{"y": y, "s": s} for y, s in [(0, 0.1), (1, 0.2), (0, 0.3), (1, 0.4)]]
FILLER = "x" * 4_000  # so that a hundred lines fill several blocks


def lines(records):
    return "".join(f"{one if isinstance(one, str) else json.dumps(one)}\n" for one in records)


def having(**keys):
    return [row | keys for row in ROWS]


@pytest.fixture(params=["two parts", "parts reversed", "one file", "reversed", "shuffled"])
def arrange(request, tmp_path):
    """Writes two lists of records as a log."""

    def written(first, second):
        parts = [second, first] if "reversed" in request.param else [first, second]
        if "parts" not in request.param:
            parts = [parts[0] + parts[1]]
        if request.param == "shuffled":
            random.Random(0).shuffle(parts[0])
        for number, records in enumerate(parts):
            write(tmp_path / f"{number}.jsonl", lines(one | {"pad": FILLER} for one in records))
        return tmp_path

    return written


def read(data, **options):
    small, large = (rows_of(data, "y", "s", size, **options) for size in (SMALL_BUDGET, 2**30))
    assert sorted(small, key=repr) == sorted(large, key=repr)
    return sorted(small, key=repr)


def test_a_key_that_a_line_lacks_is_null(arrange):
    log = arrange(ROWS * 40, having(hour=10, user="ann"))
    assert len(read(log, where="hour > 9")) == 4
    assert len(read(log, where="hour IS NULL")) == 160
    assert [row[2] for row in read(log, by="user")].count(None) == 160


@pytest.mark.parametrize("blank", [{"y": 1}, {"y": 1, "s": None}, {"y": 1, "s": math.nan}])
def test_lines_without_scores(arrange, blank):
    log = arrange([blank] * 160, ROWS)
    assert read(log, skip_missing=True) == [(0, 0.1), (0, 0.3), (1, 0.2), (1, 0.4)]
    with pytest.raises(ValueError, match=r"jsonl, (at )?line \d+.*'s'.*value is missing"):
        rocsweep.evaluate("y", "s", data=log)


@pytest.mark.parametrize("skip_missing", [False, True])
@pytest.mark.parametrize(
    "typo", [{"where": "huor > 9"}, {"where": "huor IS NULL"}, {"group": "huor"}, {"by": "huor"}]
)
def test_a_key_that_no_line_has_is_an_error(arrange, typo, skip_missing):
    log = arrange(ROWS, having(hour=10))
    with pytest.raises(RequestError, match=r"no column 'huor'.* found are 'y', 's', .*'hour'"):
        rocsweep.evaluate("y", "s", data=log, skip_missing=skip_missing, **typo)
    with pytest.raises(RequestError, match=r"no column 'score'.* found are 'y', 's'"):
        rocsweep.evaluate("y", "score", data=log, skip_missing=skip_missing)


def test_a_folder_speaks_for_lines_without_the_key(tmp_path):
    write(tmp_path / "day=1" / "a.jsonl", lines(ROWS))
    write(tmp_path / "day=2" / "a.jsonl", lines([*ROWS, {"y": 1, "s": 0.5, "day": 3}]))
    report = rocsweep.evaluate("y", "s", data=tmp_path / "day=*", where="day < 3", by="day")
    assert [one.auc for one in report.slices.values()] == [0.75, 0.75]
    assert len(read(tmp_path, where="day = 2")) == 4


def test_names_match_in_any_case_and_the_exact_one_first(tmp_path):
    write(tmp_path / "a.jsonl", lines({"Y": row["y"], "S": row["s"]} for row in ROWS))
    write(tmp_path / "b.jsonl", lines(having(S=9)))
    assert read(tmp_path) == sorted([(row["y"], row["s"]) for row in ROWS] * 2)


@pytest.mark.parametrize("other", [{"ID": 2}, {"id": None, "ID": 2}])
@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("memory", [SMALL_BUDGET, 2**30])
def test_two_spellings_in_one_part_are_refused(tmp_path, other, step, memory):
    records = having(id=1, pad=FILLER) * 40 + having(**other)
    path = write(tmp_path / "a.jsonl", lines(records[::step]))
    with pytest.raises(ValueError, match="'ID' in some lines and 'id' in others"):
        rows_of(path, "y", "s", memory, group="id")


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ('{"y": 1, "s": 0.1, "s": 0.9}', 'the key "s" twice'),
        ('{"y": 1, "s": null, "\\u0073": 0.9}', 'the key "s" twice'),
        ('{"y": 1, "s": [0.1, 0.9]}', 'a list or an object under the key "s"'),
        ('{"y": 1, "s": 0.5, "user": {"id": 7}}', 'a list or an object under the key "user"'),
        ('{"y": 1, "s": 0.5}{"y": 0, "s": 0.6}', "not a whole JSON object"),
        ('{"y": 1, "s": 0.5, "other": [1, }', "not a whole JSON object"),
        ("null", "not a whole JSON object"),
        ('{"y": 1, "s": "high"}', "'high' is not a number"),
        ('{"y": 1, "s": Infinity}', "infinite"),
        ('{"y": 1, "s": 0.5, "user": "José"}', "encoding="),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, problem):
    text = lines([*having(user=1, pad=FILLER) * 25, "", line, *ROWS])
    path = write(tmp_path / "a.jsonl", text.encode("latin-1"))
    with pytest.raises(ValueError, match=rf"a\.jsonl, line 102\b.*{problem}"):
        rocsweep.evaluate("y", "s", data=path, group="user", memory="22MB")


def test_other_keys_may_hold_anything(tmp_path):
    rest = '"x": 1, "x": {"s": 9, "y": [NaN]}, "cut": "\\ud83d", "big": 1e999'
    path = write(tmp_path / "a.jsonl", lines(f"{json.dumps(row)[:-1]}, {rest}}}" for row in ROWS))
    assert rocsweep.evaluate("y", "s", data=path).auc == 0.75


def test_keys_keep_every_digit_and_equal_numbers_are_one_key(tmp_path):
    same = [
        ["7", "7.0", "70e-1", '"7"'],
        ["1.1", "1.10"],
        ["0", "-0.0"],
        ['"😀"', '"\\ud83d\\ude00"'],
    ]
    apart = [2**53, 2**53 + 1, 2**64 - 1, 2**64 - 2, -(2**63), '"007"', '"\\ud83d"', '"\\ud83e"']
    users = same + [[key] for key in apart]
    records = [
        f'{{"y": 1, "s": {number}, "user": {key}}}'
        for number, spellings in enumerate(users)
        for key in spellings
    ]
    path = write(tmp_path / "a.jsonl", lines(records))
    found = {(key, score) for key, _, score in read(path, group="user")}
    assert len(found) == len({key for key, _ in found}) == len(users)


def test_64_bit_ids_in_a_predicate(tmp_path):
    path = write(tmp_path / "a.jsonl", lines(having(id=2**62) + having(id=2**62 + 1)[:1]))
    assert read(path, where=f"id = {2**62 + 1}") == [(0, 0.1)]


def test_scores_are_the_same_doubles_beside_any_neighbour(tmp_path):
    draw = random.Random(0)
    scores = [struct.unpack("d", struct.pack("Q", draw.getrandbits(62)))[0] for _ in range(300)]
    scores += [draw.random() for _ in range(300)]
    records = [f'{{"y": true, "s": {score:{form}}}}' for score in scores for form in ("", ".20e")]
    for neighbour, value in [("0", 0), ('"0.5"', 0.5), ("1e300", 1e300)]:
        path = write(tmp_path / "a.jsonl", lines([*records, f'{{"y": "1", "s": {neighbour}}}']))
        assert sorted(read(path)) == sorted((1, score) for score in [*scores, *scores, value])


@pytest.mark.parametrize("spelling", ["{}", '"{}"'])
def test_scores_that_a_double_would_tie_are_refused(tmp_path, spelling):
    scores = [spelling.format(2**53 + step) for step in (0, 1)]
    records = [f'{{"y": {y}, "s": {score}}}' for y, score in enumerate(scores)]
    with pytest.raises(ValueError, match=r"line 2, column 's'.*float64"):
        rocsweep.evaluate("y", "s", data=write(tmp_path / "a.jsonl", lines(records)))


def test_small_parts_keep_their_own_lines_and_folders(tmp_path):
    for name in ("day=1/a", "day=1/b", "day=2/a", "day=2/b"):
        write(tmp_path / f"{name}.jsonl", lines(ROWS).rstrip())
    assert [row[2] for row in read(tmp_path, by="day")].count("2") == 8
    for bad, problem in [("{", "is not a whole"), ('{"y": 1}', "missing")]:
        write(tmp_path / "day=2/b.jsonl", lines([*ROWS, bad]))
        with pytest.raises(ValueError, match=rf"b\.jsonl, line 5\b.*{problem}"):
            rocsweep.evaluate("y", "s", data=tmp_path)
