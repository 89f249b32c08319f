import gzip
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from log_files import CLEAN, command, log, write
from typer.testing import CliRunner

import rocsweep
from rocsweep.cli import app

COLUMNS = ["--label", "click", "--score", "pctr"]
FRAME = log(2000)
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and terminals")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", os.environ.copy())
    write(tmp_path / "log.parquet", FRAME)
    write(tmp_path / "log.csv", CLEAN)
    return tmp_path


def call(*arguments):
    """In this process, which is quicker than `command` where no pipe or signal is involved."""
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    return result.exit_code, result.stdout, result.stderr


def report_of(*arguments):
    status, out, err = call(*arguments, "--json")
    assert status == 0, err
    [report] = json.loads(out)["reports"].values()
    return report


def test_json_is_the_librarys_comparison_and_nothing_else():
    options = ["--score", "other", "--group", "user", "--by", "country", "--where", "hour > 3"]
    status, out, err = command("log.parquet", *COLUMNS, *options, "--threads", "1", "--json")
    expected = rocsweep.compare(
        "click", ["pctr", "other"], data=FRAME, group="user", by="country", where="hour > 3"
    )
    assert (status, err) == (0, "")
    printed = json.loads(out)
    assert list(printed) == ["reports", "differences"]
    assert printed["differences"][0]["se"] == pytest.approx(expected.differences[0].se, abs=1e-12)
    assert (
        printed["reports"]["other"]["slices"]["JP"]["auc"]
        == expected.reports["other"].slices["JP"].auc
    )


def test_the_table_spells_out_control_characters(folder):
    write(folder / "odd.csv", CLEAN.replace("US", "\x1b[2J[bold]"))
    status, out, _ = call("odd.csv", *COLUMNS, "--by", "country")
    assert status == 0
    assert "0.7500" in out
    assert "[2J[bold]" in out
    assert "\x1b" not in out


@pytest.mark.parametrize("wrap", [bytes, gzip.compress])
def test_standard_input(wrap):
    frame = log(30_000)
    text = frame.write_csv(include_header=False, separator="\t").encode()
    options = ["--no-header", "--label", "2", "--score", "3", "--separator", r"\t", "--json"]
    status, out, err = command("-", *options, stdin=wrap(text))
    assert status == 0, err
    assert json.loads(out)["reports"]["3"]["auc"] == rocsweep.roc_auc_score(
        frame["click"], frame["pctr"]
    )


@pytest.mark.parametrize(
    ("labels", "positive"),
    [
        ([1, 2], "2"),
        ([1.0, 2.0], "2"),
        (["1", "2"], "2.0"),
        ([True, False], "false"),
        (["a", "b"], "b"),
        (["no", "1"], "1"),
    ],
)
def test_positive_matches_any_type_of_label(labels, positive, folder):
    frame = pl.DataFrame({"click": labels * 2, "pctr": [1, 2, 3, 4]})
    for path in (write(folder / "a.parquet", frame), write(folder / "a.csv", frame.write_csv())):
        assert report_of(path.name, *COLUMNS, "--positive", positive)["auc"] == 0.75


def test_weights_trials_direction_and_skipping(folder):
    write(folder / "counts.csv", "click,pctr,shown,w\n1,0.1,4,2\n3,0.2,4,1\n,0.3,1,1\n")
    options = ["--trials", "shown", "--weight", "w", "--lower-is-positive", "--skip-missing"]
    report = report_of("counts.csv", *COLUMNS, *options)
    assert (report["positives"], report["negatives"], report["skipped_rows"]) == (5, 7, 1)
    assert report["auc"] == pytest.approx((2 * 1 + (2 * 6 + 3 * 1) / 2) / 35)


def test_rows_must_pass_every_where():
    wheres = ["--where", "hour < 3 OR hour > 20", "--where", "country = 'US'"]
    passing = FRAME.filter(~pl.col("hour").is_between(3, 20), country="US")
    assert report_of("log.parquet", *COLUMNS, *wheres)["rows"] == passing.height


def test_advice_names_the_command_lines_options(folder):
    write(folder / "wide.csv", CLEAN.encode("utf-16"))
    write(folder / "bare.csv", "0,0.1\n1,0.2\n")
    assert "with the --encoding option" in call("wide.csv", *COLUMNS)[2]
    assert "use --no-header" in call("bare.csv", *COLUMNS)[2]
    assert "--lower-is-positive" in call("log.parquet", *COLUMNS, "--positive", "0")[1]


def test_saved_days_merge_into_a_week():
    for name, where in (("mon", "hour < 9"), ("tue", "hour >= 9")):
        assert call("log.parquet", *COLUMNS, "--where", where, "--save", f"{name}.sweep")[0] == 0
    week, whole = report_of("*.sweep", "--save", "week"), report_of("log.parquet", *COLUMNS)
    assert (week["rows"], week["auc"], week["ks"]) == (whole["rows"], whole["auc"], whole["ks"])
    assert rocsweep.Sweep.load("week").report().auc == whole["auc"]
    for wrong in (["--where", "hour > 1"], ["--lower-is-positive"], ["log.csv", *COLUMNS]):
        assert call("week", *wrong)[0] == 2
    write(Path("week"), Path("week").read_bytes()[:-5])
    assert call("week")[0] == 1


def test_the_picture_and_the_page(folder):
    status, _, err = call("log.parquet", *COLUMNS, "--plot", "a.png", "--html", "a.html")
    assert status == 0, err
    assert (folder / "a.png").read_bytes().startswith(b"\x89PNG")
    auc = rocsweep.roc_auc_score(FRAME["click"], FRAME["pctr"])
    assert f"{auc:.4f}" in (folder / "a.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["log.csv"], "--label click --score pctr"),
        (["absent.csv", *COLUMNS], "absent.csv"),
        (["log.csv", *COLUMNS, "--by", "contry"], "'country'"),
        (["log.csv", *COLUMNS, "--by", "user", "--by", "country"], "--by takes one"),
        (["log.csv", *COLUMNS, "--group", "user", "--group", "country"], "--group takes one"),
        (["log.csv", *COLUMNS, "--where", "1 +"], "predicate"),
        (["log.csv", *COLUMNS, "--memory", "lots"], "--memory"),
        (["log.csv", *COLUMNS, "--threads", "0"], "--threads"),
        (["log.csv", *COLUMNS, "--separator", "::"], "separator"),
        (["log.csv", *COLUMNS, "--encoding", "utf-9"], "encoding"),
        (["log.csv", *COLUMNS, "--language", "fr"], "--language"),
        (["log.csv", *COLUMNS, "--spill-dir", "absent"], "--spill-dir"),
        (["log.csv", *COLUMNS, "--score", "pctr"], "another column"),
        (["log.csv", *COLUMNS, "--score", "user", "--save", "a"], "one --score"),
        (["log.csv", *COLUMNS, "--html", "absent/a.html"], "cannot write"),
        (["log.csv", *COLUMNS, "--html", "."], "is a folder"),
        (["log.csv", *COLUMNS, "--plot", "a.csv"], ".png"),
        (["log.csv", *COLUMNS, "--html", "a", "--save", "./a"], "of its own"),
        (["log.csv", *COLUMNS, "--html", "./log.csv"], "overwrite a source"),
        ([".", *COLUMNS, "--save", "log.csv"], "overwrite a source"),
    ],
)
def test_a_wrong_call_is_status_2_and_writes_nothing(arguments, message, folder):
    status, out, err = call(*arguments)
    assert (status, out) == (2, "")
    assert message in err
    assert sorted(os.listdir()) == ["log.csv", "log.parquet"]
    assert (folder / "log.csv").read_text() == CLEAN


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "8,1,NA,US\n", "bad.csv, line 6, column 'pctr'"),
        (CLEAN + "8,1,NA,US\n", "--skip-missing"),
        (CLEAN.replace(",0,", ",2,"), "--positive"),
        ("click,pctr\n", "no rows"),
    ],
)
def test_bad_data_is_status_1(content, message, folder):
    status, out, err = call(write(folder / "bad.csv", content).name, *COLUMNS, "--save", "a")
    assert (status, out) == (1, "")
    assert message in err
    assert not (folder / "a").exists()


@pytest.mark.parametrize(
    ("library", "extra"),
    [("typer", "logs"), ("polars", "logs"), ("jinja2", "logs"), ("matplotlib", "plot")],
)
def test_a_missing_library_names_its_install_command(library, extra, folder):
    write(folder / "site" / "sitecustomize.py", f"import sys; sys.modules[{library!r}] = None")
    status, out, err = command("log.csv", *COLUMNS, "--html", "a", env={"PYTHONPATH": "site"})
    assert (status, out) == (2, "")
    assert f'pip install ".[{extra}]"' in err
    assert "Traceback" not in err


def test_help_has_examples_and_loads_nothing_heavy():
    status, out, err = command("--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert status == 0
    assert "  rocsweep mon.sweep tue.sweep" in out
    assert "typer" in err
    assert "polars" not in err
    assert "matplotlib" not in err


@posix_only
def test_a_terminal_shows_progress_and_ctrl_c_is_status_130(folder):
    import pty

    screen, terminal = pty.openpty()
    with subprocess.Popen(
        [sys.executable, "-m", "rocsweep", "-", *COLUMNS, "--save", "a"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
    ) as process:
        os.close(terminal)
        os.set_blocking(screen, False)
        process.stdin.write(b"click,pctr\n")
        shown = b""
        with open(screen, "rb", buffering=0) as display:
            for _ in range(1000):
                process.stdin.write(b"0,0.125\n1,0.375\n" * 2**16)
                if b"rows/s" in (shown := shown + (display.read(2**16) or b"")):
                    break
            process.stdin.flush()
            process.send_signal(signal.SIGINT)
            assert process.wait(20) == 130
        assert b"rows/s" in shown
        assert process.stdout.read() == b""
    assert not (folder / "a").exists()


def test_the_example_log_shows_its_new_model_to_be_better():
    script = Path(__file__).parents[2] / "examples" / "ad_log.py"
    subprocess.run([sys.executable, script, "logs", "--rows", "300_001"], check=True)
    models = ["--score", "pctr_base", "--score", "pctr_new"]
    status, out, err = call(
        "logs", "--label", "click", *models, "--group", "user", "--by", "day", "--json"
    )
    assert status == 0, err
    printed = json.loads(out)
    new = printed["reports"]["pctr_new"]
    assert (new["rows"], len(new["slices"])) == (300_001, 7)
    assert new["pcoc"] == pytest.approx(1, abs=0.1)
    assert printed["differences"][0]["low"] > 0


@pytest.mark.parametrize("flag", ["--label", "--weight", "--positive", "--memory", "--language"])
def test_a_flag_of_one_value_cannot_be_repeated(flag, tmp_path):
    path = write(tmp_path / "log.csv", CLEAN)
    status, out, err = command(path, "--score", "pctr", flag, "en", f"{flag}=zh")
    assert (status, out) == (2, "")
    assert f"{flag} takes one value" in err


@pytest.mark.parametrize(
    ("words", "aucs"),
    [
        (["--lower-is-positive=points", "log.csv"], [0.75, 0.75]),
        (["--lower-is-positive", "points", "log.csv"], [0.75, 0.75]),
        (["--lower-is-positive", "log.csv"], [0.25, 0.75]),
    ],
)
def test_counts_and_a_direction_for_each_model(words, aucs, tmp_path):
    write(tmp_path / "log.csv", "y,pd,points,n\n0,.1,4,2\n1,.2,3,3\n0,.3,2,2\n1,.4,1,3\n")
    columns = ["--label", "y", "--score", "pd", "--score=points", "--counts", "n", "--json"]
    status, out, err = command(*words, *columns, cwd=tmp_path)
    assert status == 0, err
    assert [(r["auc"], r["rows"]) for r in json.loads(out)["reports"].values()] == [
        (auc, 10) for auc in aucs
    ]
