import json
import pickle
from xml.etree import ElementTree

import numpy as np
import pytest

from rocsweep import Sweep, compare, evaluate

Y = [0, 1, 0, 1] * 50
S = [0.1, 0.2, 0.3, 0.4] * 50
HOSTILE = "<script>alert(1)</script>\x1b[2J\r\n\u202e$x^$"


def test_the_summary():
    assert str(evaluate(Y, S)).splitlines() == [
        "Rows                200",
        "Positives           100 (50.00%)",
        "Negatives           100",
        "AUC                 0.7500 (95%: {:.4f} to {:.4f})".format(*evaluate(Y, S).auc_interval()),
        "Gini                0.5000",
        "Average precision   0.8333",
        "KS                  0.5000 at score >= 0.4",
        "KS band             strong",
        "Best F1             0.8000 at score >= 0.2",
        "Break-even          0.5000",
        "Log loss            0.7469",
        "Normalized entropy  1.0776",
        "Brier               0.2750",
        "PCOC                0.5000",
        "Calibration error   0.4500",
    ]


def test_a_score_that_runs_the_other_way_is_pointed_out():
    assert "try with lower_is_positive" in str(evaluate(Y, S[::-1]))
    assert "try without lower_is_positive" in evaluate(Y, S, lower_is_positive=True)._repr_html_()
    assert evaluate(Y[:4], S[:4][::-1]).notes() == []
    [note] = compare(Y, {"right": S, "wrong": S[::-1]}).notes()
    assert note.startswith("wrong: The AUC is clearly under 0.5")


def results():
    by = [HOSTILE] * 100 + ["plain"] * 100
    comparison = compare(Y, {"old": S, HOSTILE: np.negative(S)}, by=by, group=np.arange(200) // 5)
    return [comparison, comparison.reports["old"], comparison.differences[0]]


def test_users_text_stays_text():
    for result in results():
        assert str(result).replace("\n", "").isprintable()
        assert r"</script>\x1b[2J\r\n\u202e" in str(result)
        page = ElementTree.fromstring(result._repr_html_())
        assert page.find(".//script") is None
        assert "<script>alert(1)</script>" in "".join(page.itertext())


def test_results_pickle_and_are_strict_json():
    for result in results():
        assert pickle.loads(pickle.dumps(result)) == result
        assert json.loads(json.dumps(result.to_dict(), allow_nan=False)) == result.to_dict()


def test_what_is_undefined_is_null():
    with pytest.warns(UserWarning, match="no standard error"):
        figures = evaluate([0, 1, 0], [2, 2, 2]).to_dict()
    assert figures["auc"] == 0.5
    assert {figures[name] for name in ("auc_se", "auc_low", "ks_threshold", "log_loss")} == {None}
    assert figures["curve"]["precision"] == [None, 1 / 3]


def test_columns_line_up_under_wide_characters():
    _, slices = evaluate(Y, S, by=["日本"] * 100 + ["US"] * 100).grids()
    assert len({len(line.replace("日本", "1234")) for line in slices.text().splitlines()}) == 1


def test_of_many_slices_the_largest_are_shown():
    report = evaluate(Y, S, by=np.minimum(np.arange(200), 59))
    grid = report.grids()[1]
    assert (grid.title, len(grid.rows)) == ("The largest 40 of 60 slices", 40)
    assert grid.rows[-1][:2] == ["59", "141"]
    assert len(report.grids(max_slices=None)[1].rows) == 60


def test_a_small_difference_keeps_its_digits():
    y, trials = [3000, 1, 0, 1000], [4000, 1, 20, 6000]
    comparison = compare(y, {"old": [4, 2, 3, 1], "new": [4, 3, 2, 1]}, trials=trials)
    assert dict(comparison.summary())["new against old: AUC difference"].startswith("+8.3e-07 (95%")


@pytest.mark.parametrize("kind", ["gains", "calibration"])
def test_tables_print_aligned_and_as_html(kind):
    table = getattr(Sweep(Y, S), kind)([0.9, 0.25])
    lines = str(table).splitlines()
    assert len(set(map(len, lines))) == 1
    assert lines[0].split() == list(table)
    assert lines[2].split()[:4] == ["0.3", "0.4", "100", "50"]
    cells = [[cell.text for cell in row] for row in ElementTree.XML(table._repr_html_()).iter("tr")]
    assert cells == [line.split() for line in lines]
