"""The learning curve, on scikit-learn's."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from rocsweep._base.optional import require
from rocsweep._text.formats import fixed
from rocsweep._text.words import Language, Words
from rocsweep.plot._chart import Chart

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from rocsweep.plot._chart import ChartAxes


def learning_curve(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    scoring: Any = "roc_auc",
    cv: Any = None,
    n_jobs: int | None = None,
    train_sizes: ArrayLike = (0.1, 0.2, 0.4, 0.6, 0.8, 1.0),
    ax: Axes | None = None,
    language: Language = "en",
    **options: Any,
) -> ChartAxes:
    """Training and cross-validation scores against training size, with one standard deviation.

    `scoring` is a name that `rocsweep.scorer` knows, or anything that scikit-learn accepts.
    Further `options`, such as `shuffle` and `groups`, go to scikit-learn's `learning_curve`.
    """
    from sklearn import model_selection

    from rocsweep._scorer import NAMES, scorer
    from rocsweep._selection import SELECTABLE

    # A bad language or a missing library must fail before the fits, which can take long.
    say = Words(language)
    require("matplotlib", "A chart")
    name = scoring if isinstance(scoring, str) else ""
    sizes, training, validation, *_ = model_selection.learning_curve(
        estimator,
        X,
        y,
        scoring=scorer(name) if name in NAMES else scoring,
        cv=cv,
        n_jobs=n_jobs,
        train_sizes=train_sizes,
        **{"error_score": "raise"} | options,
    )

    # The scorer negated this figure.
    if name in SELECTABLE and SELECTABLE[name].better != "higher":
        training, validation = -training, -validation
    chart = Chart(ax, language)
    for index, (part, scores) in enumerate(
        [("Training", training), ("Cross-validation", validation)]
    ):
        mean, deviation, colour = scores.mean(axis=1), scores.std(axis=1), chart.colour(index)
        band = mean - deviation, mean + deviation
        chart.ax.fill_between(sizes, *band, color=colour, alpha=0.15, linewidth=0)
        text = f"{say(part)}: {fixed(mean[-1])}"
        chart.model_line(sizes, mean, text, color=colour, marker="o", markersize=4.5)
    band_key = {"linestyle": "-", "linewidth": 7, "alpha": 0.3, "solid_capstyle": "butt"}
    chart.guide([], [], say("One standard deviation"), **band_key)
    score_name = SELECTABLE[name].label(say) if name in SELECTABLE else name or say("Score")
    if name in SELECTABLE and SELECTABLE[name].better == "nearer 1":
        score_name = f"|{score_name} - 1|"
    return chart.finish(say("Learning curve"), say("Training rows"), score_name)
