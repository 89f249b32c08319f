"""Names, fonts, crowds of curves, and what a chart leaves alone."""

import io
import subprocess
import sys
import warnings
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from chart_samples import AWKWARD_NAMES, CHARTS, clicks, comparison, legend_texts, report, sigmoid
from matplotlib import font_manager, pyplot
from matplotlib.figure import Figure
from sklearn.naive_bayes import GaussianNB

import rocsweep
from rocsweep import plot

REPORT = report()
LABELS, LOGITS = clicks()


def rendered_text(figure):
    """Rendering warns of any missing glyph, and a warning fails the test."""
    svg = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg, format="svg")
    texts = ElementTree.fromstring(svg.getvalue()).findall(".//{*}text")
    return "\n".join("".join(text.itertext()) for text in texts)


@pytest.mark.parametrize("name", CHARTS)
def test_a_chart_draws_on_the_given_axes_and_changes_nothing_else(name, monkeypatch, cjk_font):
    monkeypatch.setattr(pyplot, "show", lambda: pytest.fail("show was called"))
    settings, ax = matplotlib.rcParams.copy(), Figure().add_subplot()
    assert getattr(plot, name)(REPORT, ax=ax, language="zh") is ax
    assert not rendered_text(ax.figure).isascii()
    assert matplotlib.rcParams == settings
    assert pyplot.get_fignums() == []
    assert list(ax.figure.get_size_inches()) == settings["figure.figsize"]


@pytest.mark.parametrize("name", CHARTS)
def test_names_stay_text(name):
    ax = getattr(plot, name)(dict.fromkeys([*AWKWARD_NAMES, "bell\a"], REPORT))
    text = rendered_text(ax.figure)
    assert all(awkward in text for awkward in [*AWKWARD_NAMES, r"bell\x07"])


def test_names_stay_text_in_an_overview_which_pyplot_never_sees():
    keys = np.resize(AWKWARD_NAMES, 4_000)
    text = rendered_text(plot.overview(comparison(["$x^$", "_$y^$"], by=keys)))
    assert all(name in text for name in [*AWKWARD_NAMES, "Difference from $x^$", "_$y^$: AUC"])
    assert pyplot.get_fignums() == []


def test_long_names_lose_their_middle_and_leave_the_charts_room():
    names = [f"{'gradient_boosting_' * 5}{depth}" for depth in (4, 8)]
    figure = plot.overview(comparison(names, by=np.resize([f"{name}!" for name in names], 4_000)))
    text = rendered_text(figure)
    assert all(end in text for end in ["boosting_4:", "boosting_8:", "ing_4!", "ing_8!"])
    figure.draw_without_rendering()
    assert min(ax.bbox.width for ax in figure.axes) > 2.5 * figure.dpi


def test_a_second_call_adds_to_the_axes():
    _, ax = pyplot.subplots()
    ax.plot([0.2], [0.6], "k*", label="in production")
    plot.roc({"_first": REPORT}, ax=ax)
    plot.roc({"second": report(seed=1)}, ax=ax)
    names = [text.split(":")[0] for text in legend_texts(ax)]
    assert names == ["_first", "second", "in production", "Chance"]
    assert len({line.get_color() for line in ax.get_legend().get_lines()}) == 4


def test_chinese_labels(cjk_font):
    text = rendered_text(plot.overview(REPORT, language="zh"))
    assert all(word in text for word in ["ROC曲线", "命中率", "误判率", "查准率", "查全率"])
    ax = plot.learning_curve(GaussianNB(), LOGITS[:, None], LABELS, cv=2, language="zh")
    assert "学习曲线" in rendered_text(ax.figure)


def test_cjk_names_get_a_font_under_english_labels(cjk_font):
    result = comparison(["随机森林", "ブースト"], by=np.resize(["北京", "서울"], 4_000))
    text = rendered_text(plot.overview(result))
    assert all(name in text for name in ["随机森林", "ブースト", "北京", "서울", "ROC curve"])


@pytest.fixture
def only_bundled_fonts_listed(monkeypatch):
    fonts = font_manager.fontManager
    bundled = [font for font in fonts.ttflist if font.fname.startswith(matplotlib.get_data_path())]
    monkeypatch.setattr(fonts, "ttflist", bundled)


@pytest.mark.parametrize(("results", "language"), [(REPORT, "zh"), ({"模型": REPORT}, "en")])
def test_without_a_font_a_warning_says_how_to_get_one(
    results, language, only_bundled_fonts_listed, monkeypatch
):
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        plot.roc(results, language=language)
    assert "apt-get install fonts-noto-cjk" in str(caught[0].message)
    assert caught[0].filename == __file__


def test_a_font_installed_after_matplotlib_listed_them_is_found(
    cjk_font, only_bundled_fonts_listed
):
    assert "ROC曲线" in rendered_text(plot.roc(REPORT, language="zh").figure)


@pytest.mark.parametrize("name", CHARTS)
def test_slices_with_one_class_and_a_null_key(name):
    keys = np.resize(np.array(["None", None], dtype=object), 4_000)
    keys[np.flatnonzero(~LABELS)[:50]] = "quiet"
    slices = rocsweep.evaluate(LABELS, sigmoid(LOGITS), by=keys).slices
    text = rendered_text(getattr(plot, name)(slices).figure)
    assert "null" in text
    assert "None" in text
    assert "quiet" in text
    assert ("no positive rows" in text) == (name != "calibration")


def test_of_a_thousand_slices_the_largest_are_named():
    labels, logits = clicks(60_000)
    keys = np.r_[np.full(10_000, 777), np.arange(50_000) % 1_000]
    slices = rocsweep.evaluate(labels, logits, by=keys).slices
    texts = legend_texts(plot.roc(slices))
    assert len(texts) == 9
    assert any(text.startswith("777: ") for text in texts)
    assert "993 others (200 drawn)" in texts
    assert plot.intervals(slices).get_title() == "AUC\n(largest 20 of 1,000)"


@pytest.mark.parametrize("name", ["roc", "pr", "ks"])
def test_twenty_models_have_their_own_colours_and_a_legend_clear_of_the_curves(name):
    ax = getattr(plot, name)({f"model {number}": REPORT for number in range(20)})
    ax.figure.draw_without_rendering()
    assert len({line.get_color() for line in ax.get_legend().get_lines()[:20]}) == 20
    legend, page = ax.get_legend().get_window_extent(), ax.figure.bbox
    assert not legend.overlaps(ax.bbox)
    assert page.contains(*legend.p0)
    assert page.contains(*legend.p1)
    assert ax.bbox.height > 3.5 * ax.figure.dpi


def test_wrong_calls_are_explained_and_leave_no_figure():
    with pytest.raises(TypeError, match=r"rocsweep\.evaluate"):
        plot.roc(LOGITS)
    with pytest.raises(TypeError, match=r"results\['a'\]"):
        plot.pr({"a": 0.7})
    with pytest.raises(ValueError, match="nothing to draw"):
        plot.ks({})
    with pytest.raises(ValueError, match="'en' or 'zh'"):
        plot.lift(REPORT, language="fr")
    with pytest.raises(TypeError, match="Comparison"):
        plot.differences(REPORT)
    assert pyplot.get_fignums() == []


def test_without_matplotlib_imports_work_and_a_chart_names_the_install_command():
    program = (
        "import sys; sys.modules['matplotlib'] = sys.modules['sklearn'] = None\n"
        "from rocsweep import *\n"
        "plot.roc(evaluate([0, 1, 0, 1], [1, 2, 3, 4]))"
    )
    ran = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    last = ran.stderr.splitlines()[-1]
    assert last.startswith("ModuleNotFoundError")
    assert 'pip install ".[plot]"' in last
