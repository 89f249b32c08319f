"""Tables that their own libraries wrote and overwrote, on a disk and in a bucket."""

import contextlib
import json
import re
import shutil
import struct
import sys
import uuid
import zlib

import deltalake
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from log_files import CLEAN, command, log, pairs, rows_of, write
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.manifest import DataFile, DataFileContent, ManifestContent, ManifestWriterV2
from pyiceberg.typedef import Record
from pyroaring import BitMap

import rocsweep

DAYS = ["1", "2", "10", "北 京:%", None]


def rows(seed):
    return log(100, seed).with_columns(
        pl.col("click").cast(pl.Int32), day=pl.Series(DAYS * 20, dtype=pl.String)
    )


DEAD = rows(0)
LIVE = rows(1).filter(pl.col("hour") != 3)


def delta_options(place):
    return place.bucket and {"aws_endpoint_url": place.bucket.endpoint, "allow_http": "true"}


def write_delta(place, name="t"):
    options = delta_options(place)
    for frame in (DEAD, rows(1)):
        deltalake.write_deltalake(
            place / name, frame, mode="overwrite", partition_by="day", storage_options=options
        )
    deltalake.DeltaTable(place / name, storage_options=options).delete("hour = 3")
    return place / name


@contextlib.contextmanager
def new_iceberg(place):
    settings = {}
    if place.bucket:
        settings = {"s3.endpoint": place.bucket.endpoint, "s3.region": "us-east-1"}
        settings |= {"s3.access-key-id": "testing", "s3.secret-access-key": "testing"}
    with SqlCatalog("ads", uri="sqlite://", warehouse=place.root, **settings) as catalog:
        catalog.create_namespace("ads")
        yield catalog.create_table("ads.t", DEAD.to_arrow().schema, location=place / "t")


def write_iceberg(place):
    with new_iceberg(place) as table:
        with table.update_spec() as spec:
            spec.add_identity("day")
        table.append(DEAD.to_arrow())
        table.overwrite(rows(1).to_arrow())
        table.delete("hour = 3")
    return table


@pytest.fixture(scope="module", params=["Delta", "Iceberg"])
def table(request, new_place):
    """The kind, the folder, and the source that names the live rows."""
    place = new_place()
    is_delta = request.param == "Delta"
    source = write_delta(place) if is_delta else write_iceberg(place).metadata_location
    return request.param, place / "t", source


def test_only_live_rows_are_read(table):
    *_, source = table
    assert sorted(rows_of([source, source])) == sorted(pairs(LIVE))


def test_partition_columns_serve_by_and_where(table):
    *_, source = table
    report = rocsweep.evaluate("click", "pctr", data=source, by="day")
    assert {day: one.rows for day, one in report.slices.items()} == dict(
        LIVE["day"].value_counts().rows()
    )
    for where in ("day = '北 京:%' AND hour > 9", "day IS NULL", "day <> '1'"):
        assert sorted(rows_of(source, where=where)) == sorted(
            pairs(LIVE.filter(pl.sql_expr(where)))
        )


def test_the_command_line_reads_a_table(table):
    status, out, err = command(table[2], "--label", "click", "--score", "pctr", "--json")
    assert (status, err) == (0, "")
    report = json.loads(out)["reports"]["pctr"]
    assert report["rows"] == LIVE.height
    assert report["auc"] == rocsweep.roc_auc_score(LIVE["click"], LIVE["pctr"])


@pytest.mark.parametrize("inside", ["{}day=1", "{}day=*", "{}day=1/*", "**/*.parquet", "{}*/*.p*"])
def test_a_path_inside_a_table_is_refused(table, inside):
    kind, folder, _ = table
    inside = inside.format("data/" if kind == "Iceberg" else "")
    with pytest.raises(ValueError, match=re.escape(f"inside the {kind} table {folder},")):
        rows_of(f"{folder}/{inside}")


def test_a_missing_library_is_named(table, monkeypatch):
    kind, _, source = table
    library = {"Delta": "deltalake", "Iceberg": "pyiceberg"}[kind]
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(ImportError, match=f'{kind} table .* pip install "{library}'):
        rows_of(source)


def test_a_missing_column_names_the_table(table):
    with pytest.raises(ValueError, match=re.escape(f"{table[2]} has no column 'absent'")):
        rows_of(table[2], score="absent")


def test_tables_are_found_below_a_folder_and_share_keys_with_files(new_place):
    place = new_place()
    write_delta(place, "region=eu")
    place.put("region=us/part.csv", DEAD.write_csv())
    for pattern in ("", "*", "region=*", "**/*", "*/*"):
        assert sorted(rows_of(place / pattern)) == sorted(pairs(pl.concat([LIVE, DEAD])))
    report = rocsweep.evaluate("click", "pctr", data=place.root, group="user", by="region")
    assert report.groups == len({*LIVE["user"], *DEAD["user"]})
    assert report.slices["eu"].rows == LIVE.height
    assert rows_of(place.root, where="region = 'us'") == pairs(DEAD)
    assert rows_of(place / "**/*.csv") == pairs(DEAD)


def test_deletion_vectors_are_applied(new_place):
    """deltalake reads them and doesn't write them, so this one follows the protocol by hand."""
    place, frame, deleted = new_place(), log(50_000), [0, 7, 20_000, 40_001]
    settings = {"storage_options": delta_options(place)}
    deltalake.write_deltalake(
        place.root,
        frame.with_columns(day=pl.lit("a b:")),
        partition_by="day",
        configuration={"delta.enableDeletionVectors": "true"},
        **settings,
    )
    (file,) = pl.DataFrame(
        deltalake.DeltaTable(place.root, **settings).get_add_actions()
    ).to_dicts()
    bitmap = struct.pack("<IQI", 1681511377, 1, 0) + BitMap(deleted).serialize()
    stored = struct.pack(">BI", 1, len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap))
    place.put(f"deletion_vector_{uuid.UUID(int=0)}.bin", stored)
    vector = {"storageType": "u", "pathOrInlineDv": "0" * 20, "offset": 1}
    vector |= {"sizeInBytes": len(bitmap), "cardinality": len(deleted)}
    remove = {"path": file["path"], "dataChange": True}
    add = remove | {"size": file["size_bytes"], "modificationTime": 0, "deletionVector": vector}
    add |= {"partitionValues": {"day": "a b:"}, "stats": json.dumps({"numRecords": frame.height})}
    place.put(
        f"_delta_log/{1:020}.json", "\n".join(map(json.dumps, [{"remove": remove}, {"add": add}]))
    )
    live = frame.with_row_index().filter(~pl.col("index").is_in(deleted))
    assert rows_of(place.root) == pairs(live)
    assert rows_of(place.root, where="hour > 9") == pairs(live.filter(pl.col("hour") > 9))


def add_delete_file(table, content, columns, monkeypatch):
    """pyiceberg has no call that writes one, so its writer of data manifests is relabelled."""
    fields = [
        pa.field(name, pa.array(values).type, False, {"PARQUET:field_id": str(number)})
        for name, (number, values) in columns.items()
    ]
    deletes = pa.table([values for _, values in columns.values()], pa.schema(fields))
    output = table.io.new_output(f"{table.location()}/data/{uuid.uuid4()}.parquet")
    with output.create() as stream:
        pq.write_table(deletes, stream)
    file = DataFile.from_args(
        content=content,
        file_path=output.location,
        file_format="PARQUET",
        partition=Record(),
        record_count=len(deletes),
        file_size_in_bytes=len(output),
        equality_ids=[1] if content == DataFileContent.EQUALITY_DELETES else None,
    )
    file.spec_id = 0
    with monkeypatch.context() as patch:
        patch.setattr(ManifestWriterV2, "content", lambda _: ManifestContent.DELETES)
        with table.transaction() as change, change.update_snapshot().fast_append() as append:
            append.append_data_file(file)


def test_icebergs_delete_files_are_applied_or_refused(new_place, monkeypatch):
    with new_iceberg(new_place()) as table:
        table.append(DEAD.to_arrow())
        (task,) = table.scan().plan_files()
        positions = {
            "file_path": (2147483546, [task.file.file_path] * 2),
            "pos": (2147483545, [0, 99]),
        }
        add_delete_file(table, DataFileContent.POSITION_DELETES, positions, monkeypatch)
        assert rows_of(table.metadata_location) == pairs(DEAD[1:99])
        add_delete_file(table, DataFileContent.EQUALITY_DELETES, {"user": (1, [3])}, monkeypatch)
        with pytest.raises(ValueError, match=r"Iceberg table .* equality deletes"):
            rows_of(table.metadata_location)


def test_an_iceberg_table_after_a_rename_and_a_rollback(new_place):
    with new_iceberg(new_place()) as table:
        assert rows_of(table.metadata_location) == []
        table.append(LIVE.to_arrow())
        first = table.current_snapshot().snapshot_id
        table.append(DEAD.to_arrow())
        table.manage_snapshots().rollback_to_snapshot(first).commit()
        with table.update_schema() as schema:
            schema.rename_column("pctr", "score")
    assert rows_of(table.metadata_location, score="score") == pairs(LIVE)


@pytest.fixture
def delta(tmp_path):
    for frame in (DEAD, LIVE):
        deltalake.write_deltalake(tmp_path / "t", frame, mode="overwrite", partition_by="day")
    return tmp_path / "t"


def test_no_link_or_relative_path_reaches_dead_rows(delta, tmp_path, monkeypatch):
    (tmp_path / "folder").symlink_to(delta / "day=1")
    (tmp_path / "file").symlink_to(next(delta.glob("day=1/*")))
    monkeypatch.chdir(delta / "day=1")
    for data in (tmp_path / "folder", tmp_path / "file", tmp_path, ".", "*.parquet", "../day=2"):
        with pytest.raises(ValueError, match="inside the Delta table"):
            rows_of(data)
    (tmp_path / "alias").symlink_to(delta)
    assert sorted(rows_of(["..", tmp_path / "alias", delta.as_uri()])) == sorted(pairs(LIVE))


def test_a_table_that_lacks_a_live_file_is_an_error(delta):
    shutil.rmtree(delta / "day=2")
    with pytest.raises(ValueError, match=r"Delta table .* cannot be read.*day=2"):
        rows_of(delta)


def test_a_damaged_log_is_an_error(tmp_path):
    write(tmp_path / "part-0.parquet", DEAD)
    write(tmp_path / "_delta_log" / f"{0:020}.json", "{")
    with pytest.raises(ValueError, match=r"Delta table .* cannot be read"):
        rows_of(tmp_path)


def test_a_bad_row_names_its_table(tmp_path):
    deltalake.write_deltalake(tmp_path, pl.DataFrame({"click": [0, 1], "pctr": [0.5, None]}))
    with pytest.raises(ValueError, match=re.escape(f"{tmp_path}, row 1, column 'pctr'")):
        rocsweep.evaluate("click", "pctr", data=tmp_path)


def test_an_iceberg_folder_is_read_only_where_no_catalog_holds_its_version(new_place):
    table = write_iceberg(place := new_place())
    for pattern in ("t", "t/*", "t/**"):
        with pytest.raises(ValueError, match="only its catalog knows") as refusal:
            rows_of(place / pattern)
        assert f"The newest is {table.metadata_location}." in str(refusal.value)

    files = [entry.metadata_file for entry in table.metadata.metadata_log]
    files.append(table.metadata_location)
    for number, file in enumerate(files, 12 - len(files)):
        with table.io.new_input(file).open() as stream:
            place.put(f"t/metadata/v{number}.metadata.json", stream.read())
        table.io.delete(file)
    place.put("t/metadata/version-hint.text", "9")  # the hint is written after the commit
    assert sorted(rows_of(place / "t")) == sorted(pairs(LIVE))
    with pytest.raises(ValueError, match="versions of one Iceberg table"):
        rows_of([place / "t", place / "t/metadata/v10.metadata.json"])


def test_a_plain_folder_named_metadata_is_no_table(tmp_path):
    write(tmp_path / "metadata" / "model.metadata.json", "{}")
    assert len(rows_of(write(tmp_path / "data" / "log.csv", CLEAN))) == 4


@pytest.mark.parametrize("inside", ["", "day=1", "*/*.csv"])
def test_hudi_is_refused(new_place, inside):
    place = new_place()
    place.put(".hoodie/hoodie.properties", "hoodie.table.name=t")
    place.put("day=1/part.csv", CLEAN)
    with pytest.raises(ValueError, match=re.escape(f"{place.root} is a Hudi table")):
        rows_of(place / inside)


@pytest.mark.parametrize("inside", ["", "day=1", "*/*.csv"])
def test_a_spark_stream_gives_only_committed_files(new_place, inside):
    place = new_place()
    names = [f"day=1/part-00000-{uuid.uuid4()}.c000.csv" for _ in range(4)]
    for at, name in enumerate(names):
        place.put(name, f"click,pctr\n1,{at}\n")
    # The first file has expired from the log, and the last was never committed.
    for batch, name in zip(["8", "9.compact", "10", ".11.tmp"], names, strict=True):
        entry = json.dumps({"path": f"file:///moved/{name}", "action": "add"})
        place.put(f"_spark_metadata/{batch}", f"v1\n{entry}")
    assert sorted(rows_of(place / inside)) == [(1, 1), (1, 2)]
    place.put("_spark_metadata/12", "v1")
    with pytest.raises(ValueError, match="lacks batch 11"):
        rows_of(place / inside)
    place.put("_spark_metadata/11", 'v1\n{"path"')
    with pytest.raises(ValueError, match="11 is not a whole log"):
        rows_of(place / inside)
