"""Against moto on loopback. Every setting is explicit, so that no client looks any further."""

import gzip
import io
import json
import os

import boto3
import polars as pl
import pytest
from log_files import CLEAN, command, log, pairs, rows_of
from moto.server import ThreadedMotoServer

import rocsweep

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
def bucket():
    server = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
    server.start()
    endpoint = "http://{}:{}".format(*server.get_host_and_port())
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.upper().startswith("AWS_")]:
            patch.delenv(name)
        settings = {
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_REGION": "us-east-1",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "testing",
            "AWS_SECRET_ACCESS_KEY": "testing",
            "AWS_ALLOW_HTTP": "true",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }
        for name, value in settings.items():
            patch.setenv(name, value)
        client = boto3.client("s3", endpoint_url=endpoint)
        client.create_bucket(Bucket="ads")
        for key, body in OBJECTS.items():
            client.put_object(Bucket="ads", Key=key, Body=body)
        client.close()
        yield
    server.stop()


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
