"""One cluster of two executor processes on loopback, reached directly and through Spark Connect."""

import os
import socket
import sys
from functools import partial
from pathlib import Path

import pytest
from pyspark.sql import SparkSession

import rocsweep
from rocsweep import _spark

LOOPBACK = "127.0.0.1"


@pytest.fixture(scope="session")
def connect_port():
    with socket.socket() as unused:
        unused.bind((LOOPBACK, 0))
        return unused.getsockname()[1]


@pytest.fixture(scope="session")
def spark(connect_port, tmp_path_factory):
    folder = tmp_path_factory.mktemp("spark")
    environment = {
        "SPARK_LOCAL_IP": LOOPBACK,
        "SPARK_LOCAL_HOSTNAME": LOOPBACK,
        "SPARK_SCALA_VERSION": "2.13",
        "SPARK_LOCAL_DIRS": str(folder),
        "PYSPARK_PYTHON": sys.executable,
        "PYTHONPATH": str(Path(rocsweep.__file__).parents[1]),
        # More than a task's share, which tasks must not take.
        "ROCSWEEP_THREADS": "3",
    }
    settings = {
        "spark.driver.host": LOOPBACK,
        "spark.driver.bindAddress": LOOPBACK,
        "spark.driver.maxResultSize": "2m",
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": LOOPBACK,
        "spark.connect.grpc.binding.port": connect_port,
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.locality.wait": 0,
        "spark.shuffle.io.maxRetries": 0,
        "spark.sql.shuffle.partitions": 2,
        "spark.sql.session.timeZone": "Europe/Berlin",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
    }
    os.environ.update(environment)
    session = SparkSession.builder.master("local-cluster[2,1,2048]").config(map=settings)
    session = session.getOrCreate()
    yield session
    session.stop()


@pytest.fixture
def connect(spark, connect_port, monkeypatch):
    # A process has one kind of session as a rule, and pyspark's functions go by this variable.
    monkeypatch.setenv("SPARK_CONNECT_MODE_ENABLED", "1")
    from pyspark.sql.connect.session import SparkSession as ConnectSession

    session = ConnectSession.builder.remote(f"sc://{LOOPBACK}:{connect_port}").create()
    yield session
    session.stop()


@pytest.fixture(params=["spark", "connect"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def small_tasks(monkeypatch):
    """A few thousand rows then cross as many borders between ranges as billions would."""
    small = partial(_spark.Job, fewest_task_rows=1, most_task_rows=2_500, rows_per_sample=16)
    monkeypatch.setattr(_spark, "Job", small)
