"""A bucket in moto on loopback. Every setting is explicit, so that no client looks any further."""

import os
import re
import threading
import uuid

import boto3
import pytest
from log_files import write
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug import Request, Response
from werkzeug.serving import make_server


class Bucket:
    """`s3://ads`, which notes who asks for what."""

    def __init__(self):
        self.requests = []
        self.signers = set()
        self.only_below = ""
        self._moto = DomainDispatcherApplication(create_backend_app)
        self.server = make_server("127.0.0.1", 0, self._answer, threaded=True)
        self.endpoint = f"http://127.0.0.1:{self.server.port}"

    def put(self, key, body):
        self.client.put_object(Bucket="ads", Key=key, Body=body)

    def listings(self):
        return [query for _, query in self.requests if "list-type" in query]

    def _answer(self, environ, start):
        request = Request(environ, shallow=True)
        self.requests.append((request.path, request.args.to_dict()))
        signature = request.headers.get("Authorization", "")
        self.signers.update(re.findall(r"Credential=(\w+)/\d+/([\w-]+)", signature))
        key = request.args.get("prefix", request.path.removeprefix("/ads/"))
        allowed = key.startswith(self.only_below)
        return (self._moto if allowed else Response(status=403))(environ, start)


@pytest.fixture(scope="session")
def served():
    """One server for all modules, since polars keeps its client for a bucket."""
    bucket = Bucket()
    threading.Thread(target=bucket.server.serve_forever, args=(0.01,), daemon=True).start()
    yield bucket
    bucket.server.shutdown()
    bucket.server.server_close()


@pytest.fixture(scope="module")
def bucket(served):
    bucket = served
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.upper().startswith("AWS_")]:
            patch.delenv(name)
        settings = {
            "AWS_ENDPOINT_URL": bucket.endpoint,
            "AWS_REGION": "us-east-1",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "testing",
            "AWS_SECRET_ACCESS_KEY": "testing",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_EC2_METADATA_SERVICE_ENDPOINT": bucket.endpoint,
            "AWS_METADATA_ENDPOINT": bucket.endpoint,
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }
        for name, value in settings.items():
            patch.setenv(name, value)
        bucket.client = boto3.client("s3", endpoint_url=bucket.endpoint)
        bucket.client.create_bucket(Bucket="ads")
        yield bucket
        bucket.client.close()


class Place:
    """An empty folder, on the disk or in the bucket."""

    def __init__(self, root, bucket=None):
        self.root = str(root)
        self.bucket = bucket
        self._folder = root

    def __truediv__(self, name):
        return f"{self.root}/{name}"

    def put(self, name, body):
        body = body.encode() if isinstance(body, str) else body
        if self.bucket is None:
            write(self._folder / name, body)
        else:
            self.bucket.put((self / name).removeprefix("s3://ads/"), body)


@pytest.fixture(scope="module", params=["disk", "s3"])
def new_place(request, tmp_path_factory):
    if request.param == "disk":
        return lambda: Place(tmp_path_factory.mktemp("place"))
    bucket = request.getfixturevalue("bucket")
    return lambda: Place(f"s3://ads/{uuid.uuid4().hex}", bucket)
