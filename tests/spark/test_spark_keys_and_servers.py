"""Text keys mean what they do in files, and a client asks no more than its server can do."""

import pytest
from pyspark.sql.connect.dataframe import DataFrame as ConnectFrame

import rocsweep


def frame_of(session, key):
    return session.range(12).selectExpr("id % 2 as y", "double(id) as p", f"{key} as key")


@pytest.mark.parametrize("role", ["by", "group"])
@pytest.mark.parametrize("collation", ["UTF8_LCASE", "UNICODE_CI_AI", "de_AI", "UTF8_BINARY_RTRIM"])
def test_a_collation_that_joins_spellings_is_refused(either, role, collation):
    frame = frame_of(either, f"if(id < 6, 'US', 'us') collate {collation}")
    with pytest.raises(ValueError, match=f"key has the collation {collation}"):
        rocsweep.evaluate("y", "p", data=frame, **{role: "key"})


def test_the_advice_on_collations_gives_one_key(spark):
    key = "cast(lower(if(id < 6, 'US', 'us') collate UTF8_LCASE) as string collate UTF8_BINARY)"
    assert list(rocsweep.evaluate("y", "p", data=frame_of(spark, key), by="key").slices) == ["us"]


@pytest.mark.parametrize("collation", ["UTF8_BINARY", "UNICODE", "tr"])
def test_missing_words_make_the_null_slice(spark, collation):
    key = f"array('NA', 'None', ' NULL', 'n/a', '\\\\N', null)[int(id / 2)] collate {collation}"
    slices = rocsweep.evaluate("y", "p", data=frame_of(spark, key), by="key").slices
    assert {name: one.rows for name, one in slices.items()} == {"NA": 2, "None": 2, None: 8}


def test_a_new_client_on_a_server_of_4_0(connect, monkeypatch):
    def unknown_to_the_server(*_):
        raise AssertionError("repartitionById came with Spark 4.1")

    monkeypatch.setattr(type(connect), "version", "4.0.1")
    monkeypatch.setattr(ConnectFrame, "repartitionById", unknown_to_the_server, raising=False)
    assert rocsweep.evaluate("y", "p", data=frame_of(connect, "1")).auc == pytest.approx(21 / 36)
