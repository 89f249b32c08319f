import pickle
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose
from scipy.stats import ks_2samp
from sklearn import metrics
from sklearn.datasets import load_iris, make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    TunedThresholdClassifierCV,
    cross_val_score,
    cross_validate,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC

import rocsweep
from rocsweep._results.figures import FIGURES

X, Y = make_classification(600, n_informative=4, weights=[0.8], flip_y=0.1, random_state=0)
WEIGHTS = np.random.default_rng(0).exponential(size=600)
WORDS = np.where(Y, "bad", "good")  # the rare class sorts first
RANKING = ("decision_function", "predict_proba")


def scipy_ks(y, scores):
    return ks_2samp(scores[y == 1], scores[y == 0]).statistic


def plain_gini(y, scores):
    return 2 * metrics.roc_auc_score(y, scores) - 1


REFERENCES = {
    "roc_auc": "roc_auc",
    "average_precision": "average_precision",
    "ks": metrics.make_scorer(scipy_ks, response_method=RANKING),
    "gini": metrics.make_scorer(plain_gini, response_method=RANKING),
}


def scores(estimator, y, scoring, features=X, **options):
    return cross_val_score(estimator, features, y, scoring=scoring, error_score="raise", **options)


@pytest.mark.parametrize("name", REFERENCES)
@pytest.mark.parametrize("estimator", [GaussianNB(), LinearSVC()], ids=["proba", "decision"])
def test_cross_val_score_matches_the_reference(name, estimator):
    scorer = pickle.loads(pickle.dumps(rocsweep.scorer(name)))
    assert_allclose(scores(estimator, Y, scorer), scores(estimator, Y, REFERENCES[name]), 1e-12)


@pytest.mark.parametrize(
    "name", ["roc_auc_ovr", "roc_auc_ovo", "roc_auc_ovr_weighted", "roc_auc_ovo_weighted"]
)
def test_multiclass_names_match_scikit_learn(name):
    features, species = (column[20:] for column in load_iris(return_X_y=True))
    ours, theirs = (
        scores(GaussianNB(), species, scoring, features[:, :2])
        for scoring in (rocsweep.scorer(name), name)
    )
    assert_allclose(ours, theirs, 1e-12)


@pytest.mark.parametrize("name", ["roc_auc", "ks", "gini"])
@pytest.mark.parametrize("labels", [WORDS, pd.Series(WORDS, dtype="category"), Y + 1])
def test_symmetric_scorers_need_no_positive_label(name, labels):
    ours = scores(LinearSVC(), labels, rocsweep.scorer(name))
    assert_allclose(ours, scores(LinearSVC(), Y, REFERENCES[name]), 1e-9)


@pytest.mark.parametrize("name", [name for name in FIGURES if name != "gauc"])
@pytest.mark.parametrize("labels", [Y, WORDS], ids=["numbers", "the lesser word"])
def test_every_figure_is_a_scorer(name, labels):
    model, positive = GaussianNB().fit(X, labels), labels[Y == 1][0]
    chances = model.predict_proba(X)[:, list(model.classes_).index(positive)]
    value = getattr(rocsweep.evaluate(Y, chances), name)
    expected = {"higher": value, "lower": -value, "nearer 1": -abs(value - 1)}[FIGURES[name].better]
    assert rocsweep.scorer(name, pos_label=positive)(model, X, labels) == pytest.approx(expected)


@pytest.mark.parametrize(("name", "theirs"), [("log_loss",) * 2, ("brier", "brier_score")])
def test_losses_match_scikit_learn_for_any_labels(name, theirs):
    expected = scores(LogisticRegression(), Y, f"neg_{theirs}")
    assert_allclose(scores(LogisticRegression(), WORDS, rocsweep.scorer(name)), expected, 1e-6)


def test_a_loss_is_refused_where_one_class_hides_whose_probability_it_has():
    with pytest.raises(ValueError, match="needs both classes"):
        rocsweep.scorer("log_loss")(GaussianNB().fit(X, WORDS), X[Y == 1], WORDS[Y == 1])


def test_pickles_of_the_first_release_open():
    path = Path(__file__).parents[1] / "results" / "fixtures" / "objects-v1.pickle"
    saved, model = pickle.loads(path.read_bytes()), GaussianNB().fit(X, Y)
    assert saved["sweep"].report().auc == 0.75
    assert saved["callback"]([0, 1, 0, 1], np.array([0.1, 0.2, 0.3, 0.4])) == 0.5
    del saved["scorers"]["group_auc"]
    for name, scorer in saved["scorers"].items():
        assert scorer(model, X, Y) == rocsweep.scorer(name)(model, X, Y) > 0.1


def test_scorers_of_opposite_classes_share_one_search():
    scoring = {
        "auc": rocsweep.scorer("roc_auc"),
        "bad": rocsweep.scorer("average_precision", pos_label="bad"),
        "good": rocsweep.scorer("average_precision", pos_label="good"),
    }
    found = cross_validate(GaussianNB(), X, WORDS, scoring=scoring, error_score="raise")
    assert_allclose(found["test_auc"], scores(GaussianNB(), Y, "roc_auc"), 1e-9)
    assert_allclose(found["test_bad"], scores(GaussianNB(), Y, "average_precision"), 1e-9)
    assert_allclose(found["test_good"], scores(GaussianNB(), 1 - Y, "average_precision"), 1e-9)


@pytest.mark.parametrize("order", [1, -1], ids=["ours last", "ours first"])
@pytest.mark.parametrize("estimator", [GaussianNB(), LinearSVC()], ids=["proba", "decision"])
def test_beside_a_scorer_of_the_lesser_class(estimator, order):
    scoring = [("theirs", "average_precision"), ("ours", rocsweep.scorer("roc_auc"))][::order]
    found = cross_validate(estimator, X, 2 - Y, scoring=dict(scoring), error_score="raise")
    assert_allclose(found["test_ours"], scores(estimator, Y, "roc_auc"), 1e-9)
    assert_allclose(found["test_theirs"], scores(estimator, Y, "average_precision"), 1e-9)


def test_our_scorers_share_one_prediction():
    calls = []

    class Counted(GaussianNB):
        def predict_proba(self, features):
            calls.append(len(features))
            return super().predict_proba(features)

    scoring = {name: rocsweep.scorer(name) for name in REFERENCES}
    cross_validate(Counted(), X, Y, scoring=scoring, cv=2, error_score="raise")
    assert calls == [300, 300]


@pytest.mark.parametrize("dtype", ["uint8", "bool"])
def test_tuning_a_threshold_for_the_lesser_class(dtype):
    def best(labels):
        scoring = rocsweep.scorer("average_precision", pos_label=0)
        tuned = TunedThresholdClassifierCV(GaussianNB(), scoring=scoring, cv=2).fit(X, labels)
        return tuned.best_threshold_, tuned.best_score_

    assert best((1 - Y).astype(dtype)) == best(1 - Y)


@pytest.mark.parametrize(
    ("scorer", "labels", "message"),
    [
        (rocsweep.scorer("average_precision"), WORDS, "Name the positive one"),
        (rocsweep.scorer("roc_auc", pos_label="Bad"), WORDS, "must be one of them"),
        (rocsweep.scorer("ks"), np.arange(600) % 3, "two classes"),
        (rocsweep.scorer("roc_auc"), np.arange(600) % 3, "use roc_auc_ovr"),
        (rocsweep.scorer("group_auc"), Y, "received no groups"),
    ],
)
def test_what_cannot_be_scored_is_explained(scorer, labels, message):
    with pytest.raises(ValueError, match=message):
        scorer(GaussianNB().fit(X, labels), X, labels)


def test_a_wrong_call_fails_before_any_fit():
    with pytest.raises(ValueError, match="auc, gini, average_precision"):
        rocsweep.scorer("accuracy")
    with pytest.raises(ValueError, match="no pos_label"):
        rocsweep.scorer("roc_auc_ovr", pos_label=1)
    with pytest.raises(ValueError, match="weighting is for"):
        rocsweep.scorer("ks", weighting="pairs")


@pytest.mark.parametrize("routing", [True, False])
@pytest.mark.parametrize("name", ["roc_auc", "average_precision"])
def test_grid_search_in_two_processes_scores_with_weights(name, routing):
    def mean_scores(scorer, **fit):
        model = LogisticRegression()
        if routing:
            model.set_fit_request(sample_weight=True)
            scorer.set_score_request(sample_weight=True)
        search = GridSearchCV(model, {"alpha": [1, 1e-3]}, scoring=scorer, n_jobs=2).fit(
            X, Y, **fit
        )
        return pickle.loads(pickle.dumps(search)).cv_results_["mean_test_score"]

    with sklearn.config_context(enable_metadata_routing=routing):
        ours = mean_scores(rocsweep.scorer(name), sample_weight=WEIGHTS)
        assert_allclose(ours, mean_scores(metrics.get_scorer(name), sample_weight=WEIGHTS), 1e-12)
        assert not np.allclose(ours, mean_scores(rocsweep.scorer(name)))


@pytest.mark.parametrize("weighting", ["rows", "uniform"])
def test_group_auc_receives_routed_groups(weighting):
    users, train, test = np.minimum(np.arange(600) % 6, 3), np.arange(300), np.arange(300, 600)
    with sklearn.config_context(enable_metadata_routing=True):
        scorer = rocsweep.scorer("group_auc", weighting=weighting).set_score_request(group=True)
        found = scores(GaussianNB(), Y, scorer, cv=[(train, test)], params={"group": users})
    predicted = GaussianNB().fit(X[train], Y[train]).predict_proba(X)[:, 1]
    each = [test[users[test] == user] for user in range(4)]
    aucs = [metrics.roc_auc_score(Y[at], predicted[at]) for at in each]
    weights = [len(at) if weighting == "rows" else 1 for at in each]
    assert_allclose(found, np.average(aucs, weights=weights))


def test_workers_share_the_cores(monkeypatch):
    def threads_after_scoring(estimator, features, labels):
        rocsweep.scorer("roc_auc")(estimator, features, labels)
        return rocsweep.get_threads()

    monkeypatch.delenv("ROCSWEEP_THREADS", raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    threads = scores(GaussianNB(), Y, threads_after_scoring, n_jobs=2)
    assert set(threads) == {max(joblib.cpu_count() // 2, 1)}
