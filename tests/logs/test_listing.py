"""Which files a source names, by the same rules on a disk and in a bucket."""

import glob
import io
import json
import os
import zipfile

import polars as pl
import pytest
from log_files import CLEAN, SMALL_BUDGET, command, log, rows_of, write

import rocsweep
from rocsweep import _sources as sources
from rocsweep._sources.parts import find_parts

FOLDERS = ["day=1", "day=2", "day=10", "day=12", "day=北京", "day=1%3A2", "day=~a", "day=a#b"]
FOLDERS += ["day=a b", "day=a+b", "day=[1]", "day=1/hour=11", "day=1/hour=11/deep"]
FILES = [f"{folder}/part.{suffix}" for folder in FOLDERS for suffix in ("csv", "parquet")]
NOT_DATA = ["_SUCCESS", "_temporary/0/part.csv", "day=1/.part.csv.crc", "day=1/~$part.xlsx"]
NOT_DATA += ["day=1/part-0.csv._COPYING_", "day=2/part.csv.tmp", "day=2/part.csv.crdownload"]


def as_bytes(frame, suffix):
    if suffix == "csv":
        return frame.write_csv().encode()
    frame.write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


def scores(data, **options):
    return sorted(row[1] for row in rows_of(data, **options))


@pytest.fixture(scope="module")
def tree(new_place):
    """Each file has one row, whose score is the file's place in FILES."""
    place = new_place()
    for at, name in enumerate(FILES):
        row = pl.DataFrame({"click": [1], "pctr": [float(at)]})
        place.put(name, as_bytes(row, name.rpartition(".")[2]))
    for name in NOT_DATA:
        place.put(name, "click,pctr\n1,-1\n")
    return place


@pytest.fixture(scope="module")
def only_data(tmp_path_factory):
    root = tmp_path_factory.mktemp("only_data")
    for name in FILES:
        write(root / name, "")
    return root


@pytest.mark.parametrize(
    "pattern",
    [
        *["", "*", "**", "**/*", "*/", "*/*", "*/*/", "**/*.csv", "**/deep", "day=1/**/part.*"],
        *["day=[!1]", "day=?", "day=??", "*=1?/*", "day=[0-9]*/*.parquet", "*/part.csv"],
        *["day=北*", "*%3A*", "day=~*", "*#*", "* *", "*+*", "day=[[]1]", "day=1/*/**", "**/**/p*"],
    ],
)
def test_a_glob_matches_as_pythons_own_does(tree, only_data, pattern):
    matches = [m.rstrip("/") for m in glob.glob(f"{only_data}/{pattern}", recursive=True)]
    expected = [
        at
        for at, name in enumerate(FILES)
        if any(f"{only_data}/{name}/".startswith(f"{match}/") for match in matches)
    ]
    assert expected
    assert scores(tree / pattern) == expected


@pytest.mark.parametrize("folder", FOLDERS[4:11])
def test_an_odd_name_is_taken_as_it_is_and_gives_its_column(tree, folder):
    at, day = FILES.index(f"{folder}/part.csv"), folder[4:].replace("%3A", ":")
    assert sorted(rows_of(tree / folder, by="day")) == [(1, at, day), (1, at + 1, day)]
    assert rows_of(tree / f"{folder}/part.parquet", by="day") == [(1, at + 1, day)]


@pytest.mark.parametrize("name", ["_temporary", "_t*", "*/*._COPYING_", "day=2/part.csv.tmp"])
def test_a_marker_is_read_where_it_is_spelt_out(tree, name):
    assert scores(tree / name) == [-1]


def test_overlapping_sources_count_each_file_once(tree):
    overlapping = [tree / "**/*.csv", tree.root, tree / "day=1*", tree / FILES[0], tree / FILES[0]]
    assert scores(overlapping) == list(range(len(FILES)))


@pytest.mark.parametrize("name", ["day=3", "day=", "day=3*", "day=1/part.csv/*", "*/absent"])
def test_no_match_is_an_error(tree, name):
    with pytest.raises(FileNotFoundError):
        rows_of(tree / name)


@pytest.fixture
def days(tmp_path):
    for day in (1, 2):
        write(tmp_path / "logs" / f"day={day}" / "part.csv", f"click,pctr\n1,{day}\n")
    return tmp_path / "logs"


BY_DAY = [(1, 1, "1"), (1, 2, "2")]


@pytest.mark.parametrize("link", ["latest", "current", "day=0", "day=latest", "day=1/next"])
@pytest.mark.parametrize("pattern", ["", "/*", "/*/*.csv", "/**/*.csv"])
def test_a_link_to_a_sibling_gives_way_to_the_real_folder(days, link, pattern):
    (days / link).symlink_to(days / "day=2")
    assert sorted(rows_of(f"{days}{pattern}", by="day")) == BY_DAY


def test_links_to_files_give_way_too(days):
    (days / "a.csv").symlink_to(days / "day=2" / "part.csv")
    os.link(days / "day=1" / "part.csv", days / "b.csv")
    assert sorted(rows_of(days, by="day")) == BY_DAY


def test_a_linked_partition_keeps_its_column(days):
    (days / "day=2").rename(elsewhere := days.parent / "elsewhere")
    (days / "day=2").symlink_to(elsewhere)
    (days / "current").symlink_to("day=2")
    assert sorted(rows_of(days, by="day")) == BY_DAY


@pytest.mark.parametrize("pattern", ["", "/**/*.csv"])
def test_loops_of_links_end_and_add_nothing(days, pattern):
    write(days.parent / "outside.csv", CLEAN)
    for link, target in {"here": ".", "up": "..", "out": "../..", "ring": "ring"}.items():
        (days / "day=1" / link).symlink_to(target)
    for first in range(12):
        (days / f"web{first}").mkdir()
        for second in range(12):
            (days / f"web{first}" / str(second)).symlink_to(f"../web{second}")
    assert sorted(rows_of(f"{days}{pattern}", by="day")) == BY_DAY


def test_a_link_to_nothing_is_an_error(days):
    (days / "day=3").symlink_to("unmounted")
    with pytest.raises(FileNotFoundError, match="day=3"):
        rows_of(days)


def test_relative_paths(days, monkeypatch):
    monkeypatch.chdir(days)
    for data in (".", "*", "**/*.csv", ["day=1", "./day=1/", "day=1/../day=2", days]):
        assert sorted(rows_of(data, by="day")) == BY_DAY


@pytest.mark.parametrize(("folder", "day"), [("day=北 京", "北 京"), ("day=1%3A2", "1:2")])
def test_a_file_uri_of_a_partition(folder, day, tmp_path):
    path = write(tmp_path / folder / "part.csv", "click,pctr\n1,2\n")
    for uri in (path.parent.as_uri(), path.as_uri().replace("//", "//localhost"), f"file://{path}"):
        assert rows_of(uri, by="day") == [(1, 2, day)]


def test_a_sweep_named_twice_is_merged_once(tmp_path):
    rocsweep.Sweep().update([0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4]).save(saved := tmp_path / "a.sweep")
    status, out, err = command(saved, saved, tmp_path, "--json")
    assert status == 0, err
    assert json.loads(out)["reports"]["score"]["rows"] == 4


def zipped(*names):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, CLEAN)
    return buffer.getvalue()


def test_a_workbook_is_told_from_other_archives(new_place):
    place = new_place()
    log(3).write_excel(book := io.BytesIO())
    place.put("book", book.getvalue())
    assert [part.format for part in find_parts(place / "book")] == ["workbook"]
    for body, cause in [
        (zipped("log.csv"), "a zip archive other than"),
        (zipped("[Content_Types].xml", "word/document.xml"), "a zip archive other than"),
        (book.getvalue()[:-100], "a zip archive or an Excel workbook, cut short"),
        (b"\xd0\xcf\x11\xe0" + bytes(100), "an old .xls"),
    ]:
        place.put("other", body)
        with pytest.raises(ValueError, match=f"other is {cause}"):
            rows_of(place / "other")


def read_with_change(data, change):
    """The change comes after the first batch."""
    changes = [change]
    request = sources.Request("click", ("pctr",))
    sources.feed(data, request, lambda _: changes and changes.pop()(), memory=SMALL_BUDGET)


@pytest.fixture(scope="module")
def long_logs():
    return [log(200_000, seed).select("click", "pctr") for seed in range(2)]


@pytest.mark.parametrize("rows", [200_000, 10])
def test_a_parquet_file_that_is_replaced_is_an_error(long_logs, rows, tmp_path):
    old, new = write(tmp_path / "log", long_logs[0]), write(tmp_path / "new", long_logs[1][:rows])
    with pytest.raises(ValueError, match="log changed while it was being read"):
        read_with_change(old, lambda: os.replace(new, old))


@pytest.mark.parametrize("ending", [None, "1,0.5\n", "1", "1,half"])
def test_text_that_is_cut_or_grows_is_an_error(long_logs, ending, tmp_path):
    path = write(tmp_path / "log", long_logs[0].write_csv())

    def change():
        with path.open("a") as file:
            file.truncate(3_000_000) if ending is None else file.write(ending)

    with pytest.raises(ValueError, match="log changed while it was being read"):
        read_with_change(path, change)


def test_a_bad_row_that_a_change_brought_is_blamed_on_it(long_logs, tmp_path):
    path = write(tmp_path / "log", long_logs[0].write_csv())

    def spoil(*_):
        with path.open("r+") as file:
            file.write(long_logs[0].write_csv() + "1,inf\n")

    with pytest.raises(ValueError, match="log changed while it was being read"):
        rocsweep.evaluate("click", "pctr", data=path, memory="24MB", progress=spoil)


def test_a_file_that_vanishes_is_an_error(long_logs, tmp_path):
    write(tmp_path / "a", long_logs[0])
    with pytest.raises(ValueError, match="b was moved or deleted while"):
        read_with_change(tmp_path, write(tmp_path / "b", CLEAN).unlink)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("rows", [200_000, 10])
def test_an_object_that_is_overwritten_is_an_error(bucket, long_logs, suffix, rows):
    bucket.put("changing", as_bytes(long_logs[0], suffix))
    new = as_bytes(long_logs[0].reverse()[:rows], suffix)
    with pytest.raises(ValueError, match="s3://ads/changing changed while it was being read"):
        read_with_change("s3://ads/changing", lambda: bucket.put("changing", new))
