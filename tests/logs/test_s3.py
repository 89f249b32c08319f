"""URLs, against servers on loopback."""

import bz2
import gzip
import io
import json
import os
import re
import subprocess
import sys
import threading
from compression import zstd

import flask
import polars as pl
import pytest
from log_files import CLEAN, command, log, pairs, rows_of, write
from werkzeug.serving import make_server

import rocsweep
from rocsweep._sources import _object_stores
from rocsweep._sources.parts import find_parts, list_parts

FRAMES = [log(100, seed) for seed in range(4)]


def parquet(frame):
    frame.write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


OBJECTS = {
    "logs/day=1/part-0.parquet": parquet(FRAMES[0]),
    "logs/day=1/000000_0": parquet(FRAMES[1]),
    "logs/day=2/part-0.csv.gz": gzip.compress(FRAMES[2].write_csv().encode()),
    "logs/day=2/000000_0": FRAMES[3].write_csv(separator="\x01").encode(),
    "logs/day=2/empty": b"",
    "logs/_SUCCESS": b"done",
    "logs/_temporary/0/part-0.csv": CLEAN.encode(),
    "logs-old/part-0.csv": CLEAN.encode(),
    "bad/short.csv": (CLEAN + "8,1").encode(),
    "bad/cut.parquet": parquet(FRAMES[0])[:-50],
    "bad/cut.csv.gz": gzip.compress(FRAMES[2].write_csv().encode())[:-200],
}


@pytest.fixture(scope="module", autouse=True)
def objects(bucket):
    for key, body in OBJECTS.items():
        bucket.put(key, body)


@pytest.mark.parametrize(
    ("url", "parts"),
    [
        ("s3://ads/logs", [0, 1, 2, 3]),
        ("s3://ads/logs/", [0, 1, 2, 3]),
        ("s3://ads/logs/day=*", [0, 1, 2, 3]),
        ("s3://ads/logs/*/*.parquet", [0]),
        ("s3://ads/logs/day=2/000000_0", [3]),
    ],
)
def test_prefixes_globs_and_objects(url, parts):
    assert sorted(rows_of(url)) == sorted(pairs(pl.concat(FRAMES[at] for at in parts)))


def test_the_command_line_slices_by_a_partition():
    status, out, err = command(
        "s3://ads/logs", "--label", "click", "--score", "pctr", "--by", "day", "--json"
    )
    assert status == 0, err
    slices = json.loads(out)["reports"]["pctr"]["slices"]
    second = pl.concat(FRAMES[2:])
    assert slices["2"]["auc"] == rocsweep.roc_auc_score(second["click"], second["pctr"])


@pytest.mark.parametrize("name", ["short.csv", "cut.parquet", "cut.csv.gz"])
def test_a_bad_object_is_named(name):
    with pytest.raises(ValueError, match=f"s3://ads/bad/{name}"):
        rows_of(f"s3://ads/bad/{name}")


@pytest.mark.parametrize("url", ["s3://ads/log", "s3://absent/logs"])
def test_nothing_there_is_an_error(url):
    with pytest.raises(OSError, match=url):
        rows_of(url)


def test_a_glob_lists_only_below_its_fixed_prefix(bucket):
    bucket.requests.clear()
    assert len(find_parts(["s3://ads/logs-*", "s3://ads/logs-*/*.csv"])) == 1
    deep = {query.get("prefix", "") for query in bucket.listings() if "delimiter" not in query}
    assert "logs-old/" in deep
    assert not [prefix for prefix in deep if "logs/day=1/".startswith(prefix)]


@pytest.mark.parametrize("pattern", ["", "/day=*", "/*/*/*.csv", "/**/*.csv", "/day=*/hour=0"])
def test_requests_do_not_grow_with_the_folders(bucket, pattern):
    for day in range(40):
        bucket.put(f"many/day={day}/hour=0/part.csv", b"a")
    bucket.requests.clear()
    assert len(list_parts(f"s3://ads/many{pattern}")) == 40
    assert len(bucket.requests) < 20


def test_a_partition_that_where_rules_out_is_not_fetched(bucket):
    bucket.requests.clear()
    assert len(rows_of("s3://ads/logs", where="day = 1")) == 200
    assert not [path for path, _ in bucket.requests if "day=2" in path]


@pytest.mark.parametrize(
    ("name", "pack"),
    [
        ("misnamed.parquet.gz", parquet),
        ("text.parquet", lambda frame: frame.write_csv().encode()),
        ("bz2", lambda frame: bz2.compress(frame.write_csv().encode())),
        (
            "skippable",
            lambda frame: b"\x50\x2a\x4d\x18\2\0\0\0hi" + zstd.compress(frame.write_csv().encode()),
        ),
        ("arrow", lambda frame: frame.write_ipc(None).getvalue()),
        ("arrows", lambda frame: frame.write_ipc_stream(None).getvalue()),
    ],
)
def test_an_object_is_told_by_its_first_bytes(bucket, name, pack):
    bucket.put(f"formats/{name}", pack(FRAMES[0]))
    assert rows_of(f"s3://ads/formats/{name}") == pairs(FRAMES[0])


def test_an_object_is_streamed_in_ranges_and_can_seek(bucket, monkeypatch):
    monkeypatch.setattr(_object_stores, "REQUEST_BYTES", 300_001)
    bucket.put("long", body := b"text" + os.urandom(1_000_000))
    (part,) = find_parts("s3://ads/long")
    with part.open() as file:
        assert (part.size, file.read(), file.tell()) == (len(body), body, len(body))
        file.seek(-900_000, io.SEEK_END)
        assert file.read(400_000) == body[-900_000:-500_000]


def test_an_object_is_counted_once(bucket):
    urls = ["s3://ads/logs/day=1", "s3a://ads/logs/*/*.parquet", "s3://ads/logs/day=1/000000_0"]
    assert sorted(rows_of(urls)) == sorted(pairs(pl.concat(FRAMES[:2])))


def test_an_object_and_a_prefix_of_one_name_are_both_read(bucket):
    for key, frame in zip(["both/a", "both/a/b"], FRAMES, strict=False):
        bucket.put(key, parquet(frame))
    bucket.put("both/", b"")
    for url in ("s3://ads/both", "s3://ads/both/a", "s3://ads/both/[a]"):
        assert rows_of(url) == pairs(pl.concat(FRAMES[:2]))


def test_one_who_may_list_only_a_prefix_can_read_it(bucket, monkeypatch):
    monkeypatch.setattr(bucket, "only_below", "logs/day=1/")
    assert len(rows_of("s3://ads/logs/day=1")) == 200
    with pytest.raises(PermissionError, match="s3://ads/logs/day=2"):
        rows_of("s3://ads/logs/day=2")


def test_a_profile_gives_the_settings(bucket, tmp_path, monkeypatch):
    profile = "[profile ads]\nregion=eu-west-1\naws_access_key_id=ann\naws_secret_access_key=x\n"
    config = write(tmp_path / "config", f"{profile}endpoint_url={bucket.endpoint}\n")
    for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "REGION", "DEFAULT_REGION"):
        monkeypatch.delenv(f"AWS_{name}")
    # The variable stays on loopback, at a path where nothing is served.
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"{bucket.endpoint}/absent")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(config))
    monkeypatch.setenv("AWS_PROFILE", "ads")
    bucket.signers.clear()
    status, out, err = command("s3://ads/logs", "--label", "click", "--score", "pctr", "--json")
    assert status == 0, err
    assert json.loads(out)["reports"]["pctr"]["rows"] == 400
    assert bucket.signers == {("ann", "eu-west-1")}


def test_the_variables_suffice_without_boto3(tmp_path):
    program = (
        "import sys; sys.modules['boto3'] = sys.modules['botocore'] = None; import rocsweep; "
        "print(rocsweep.evaluate('click', 'pctr', data='s3://ads/logs').rows)"
    )
    home = os.environ | {"HOME": str(tmp_path)}
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, env=home)
    assert result.stdout.strip() == b"400", result.stderr


@pytest.mark.parametrize("name", ["a%20b.csv", "a%20b.csv?signature=x%2F*", "c?signature=x"])
def test_a_web_address_is_one_file(name, tmp_path):
    write(tmp_path / "a b.csv", FRAMES[0].write_csv())
    write(tmp_path / "c", FRAMES[0])
    site = flask.Flask("site", static_folder=tmp_path, static_url_path="")
    server = make_server("127.0.0.1", 0, site, threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    try:
        assert rows_of(f"http://127.0.0.1:{server.port}/{name}") == pairs(FRAMES[0])
        with pytest.raises(FileNotFoundError, match="absent"):
            rows_of(f"http://127.0.0.1:{server.port}/absent")
    finally:
        server.shutdown()
        server.server_close()


def test_an_unknown_scheme_is_named():
    with pytest.raises(ValueError, match=re.escape("ftp:// is not read")):
        rows_of("ftp://127.0.0.1/log.csv")
