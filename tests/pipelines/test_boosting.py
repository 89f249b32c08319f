import pickle
from typing import NamedTuple

import lightgbm
import numpy as np
import pytest
import xgboost
from sklearn import metrics

from rocsweep.callbacks import LightGBMMetric, XGBoostMetric

NAMES = ["roc_auc", "average_precision", "ks", "group_auc"]
LIGHTGBM = {"objective": "binary", "metric": "None", "verbose": -1, "num_threads": 1}
XGBOOST = {"objective": "binary:logistic", "nthread": 1}
PATIENCE, MOST_ROUNDS = 4, 200


class Rows(NamedTuple):
    features: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    users: np.ndarray


def rows(seed, count=1_200):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(count, 8))
    labels = (features.sum(axis=1) + rng.logistic(size=count) > 1).astype(int)
    weights = rng.exponential(size=count).astype(np.float32)
    return Rows(features, labels, weights, np.char.add("u", rng.integers(0, 6, count).astype(str)))


TRAIN = rows(0)
SETS = [rows(1), rows(2)]  # of one length, which therefore can't tell them apart


def oracle(name, labels, scores, weights, users):
    weights = np.ones(len(labels)) if weights is None else weights.astype(float)
    if name == "group_auc":
        masks = [users == user for user in np.unique(users)]
        each = [oracle("roc_auc", labels[m], scores[m], weights[m], None) for m in masks]
        return np.average(each, weights=[weights[m].sum() for m in masks])
    if name == "ks":
        fpr, tpr, _ = metrics.roc_curve(labels, scores, sample_weight=weights)
        return np.abs(tpr - fpr).max()
    return getattr(metrics, f"{name}_score")(labels, scores, sample_weight=weights)


def lightgbm_native(metric, weights):
    train, log = lightgbm.Dataset(TRAIN.features, TRAIN.labels), {}
    sets = [
        train.create_valid(s.features, s.labels, weight=w)
        for s, w in zip(SETS, weights, strict=True)
    ]
    callbacks = [lightgbm.early_stopping(PATIENCE, verbose=False), lightgbm.record_evaluation(log)]
    model = lightgbm.train(LIGHTGBM, train, MOST_ROUNDS, sets, feval=metric, callbacks=callbacks)
    return [one[metric.name] for one in log.values()], model.best_iteration - 1, model.predict


def lightgbm_classifier(metric, weights):
    model = lightgbm.LGBMClassifier(n_estimators=MOST_ROUNDS, metric="None", verbose=-1, n_jobs=1)
    model.fit(
        TRAIN.features,
        TRAIN.labels,
        eval_X=tuple(s.features for s in SETS),
        eval_y=tuple(s.labels for s in SETS),
        eval_sample_weight=weights,
        eval_metric=metric,
        callbacks=[lightgbm.early_stopping(PATIENCE, verbose=False)],
    )
    history = [one[metric.name] for one in model.evals_result_.values()]
    return history, model.best_iteration_ - 1, model.booster_.predict


def xgboost_native(metric, weights):
    sets = [
        (xgboost.DMatrix(s.features, s.labels, weight=w), name)
        for s, w, name in zip(SETS, weights, "ab", strict=True)
    ]
    log = {}
    model = xgboost.train(
        XGBOOST,
        xgboost.DMatrix(TRAIN.features, TRAIN.labels),
        MOST_ROUNDS,
        evals=sets,
        custom_metric=metric,
        early_stopping_rounds=PATIENCE,
        evals_result=log,
        verbose_eval=False,
    )
    best = model.best_iteration
    return [one[metric.__name__] for one in log.values()], best, model[: best + 1].inplace_predict


def xgboost_classifier(metric, weights):
    model = xgboost.XGBClassifier(
        n_estimators=MOST_ROUNDS, eval_metric=metric, early_stopping_rounds=PATIENCE, n_jobs=1
    )
    sets = [(s.features, s.labels) for s in SETS]
    model.fit(
        TRAIN.features, TRAIN.labels, eval_set=sets, sample_weight_eval_set=weights, verbose=False
    )
    model = pickle.loads(pickle.dumps(model))
    history = [one[metric.__name__] for one in model.evals_result().values()]
    return history, model.best_iteration, lambda features: model.predict_proba(features)[:, 1]


@pytest.mark.parametrize("weighted", [False, True], ids=["plain", "weighted"])
@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("kind", "train", "tolerance"),
    [
        (LightGBMMetric, lightgbm_native, 1e-12),
        (LightGBMMetric, lightgbm_classifier, 1e-12),
        (XGBoostMetric, xgboost_native, 1e-6),  # it logs six decimals
        (XGBoostMetric, xgboost_classifier, 1e-6),
    ],
)
def test_training_stops_at_the_highest_value(kind, train, tolerance, name, weighted):
    groups = [(s.labels, s.users) for s in reversed(SETS)] if name == "group_auc" else []
    weights = [s.weights if weighted else None for s in SETS]
    histories, best, predict = train(kind(name, groups=groups), weights)

    assert len(histories[0]) == best + PATIENCE + 1 < MOST_ROUNDS
    assert best > 0
    assert any(np.argmax(history) == best for history in histories)
    for history, s, w in zip(histories, SETS, weights, strict=True):
        expected = oracle(name, s.labels, predict(s.features), w, s.users)
        assert history[best] == pytest.approx(expected, abs=tolerance)


def test_query_groups_serve_as_groups():
    sizes, query_weights = [200, 400, 600], np.array([3.0, 1.0, 2.0])
    users, weights = np.repeat([0, 1, 2], sizes), np.repeat(query_weights, sizes)
    scores = TRAIN.features[:, 0]
    expected = pytest.approx(oracle("group_auc", TRAIN.labels, scores, weights, users))
    dataset = lightgbm.Dataset(*TRAIN[:2], weight=weights, group=sizes, params=LIGHTGBM)
    assert LightGBMMetric("group_auc")(scores, dataset.construct())[1] == expected
    matrix = xgboost.DMatrix(*TRAIN[:2], weight=query_weights, group=sizes)
    assert XGBoostMetric("group_auc")(scores, matrix)[1] == expected


def test_both_cross_validations_stop_at_the_highest_mean():
    stop = [lightgbm.early_stopping(PATIENCE, verbose=False)]
    dataset = lightgbm.Dataset(*TRAIN[:2])
    log = lightgbm.cv(LIGHTGBM, dataset, 50, nfold=2, feval=LightGBMMetric("ks"), callbacks=stop)
    assert log["valid ks-mean"][-1] == max(log["valid ks-mean"]) > log["valid ks-mean"][0]

    options = {"custom_metric": XGBoostMetric("ks"), "early_stopping_rounds": PATIENCE}
    log = xgboost.cv(XGBOOST, xgboost.DMatrix(*TRAIN[:2]), 50, nfold=2, as_pandas=False, **options)
    means = log["test-prefer_high_ks-mean"]
    assert means[-1] == max(means) > means[0]


@pytest.mark.filterwarnings("ignore:.*eval_set")  # its successor, eval_y, takes no text
def test_a_set_with_text_labels_is_recognized():
    words, valid = np.array(["no", "yes"]), SETS[0]
    metric = LightGBMMetric("group_auc", groups=[(words[valid.labels], valid.users)])
    model = lightgbm.LGBMClassifier(n_estimators=3, verbose=-1, n_jobs=1)
    sets = {"eval_set": [(valid.features, words[valid.labels])]}
    model.fit(TRAIN.features, words[TRAIN.labels], eval_metric=metric, **sets)
    scores = model.booster_.predict(valid.features)
    expected = oracle("group_auc", valid.labels, scores, None, valid.users)
    assert model.evals_result_["valid_0"]["group_auc"][-1] == pytest.approx(expected)


@pytest.mark.parametrize("name", NAMES)
def test_the_greater_label_is_the_positive_one(name):
    """LightGBM passes `eval_y` on as it was given, with the scores of the greater class."""
    valid = SETS[0]
    groups = [(valid.labels + 1, valid.users)] if name == "group_auc" else []
    model = lightgbm.LGBMClassifier(n_estimators=3, metric="None", verbose=-1, n_jobs=1)
    sets = {"eval_X": valid.features, "eval_y": valid.labels + 1}
    metric = LightGBMMetric(name, groups=groups)
    model.fit(TRAIN.features, TRAIN.labels + 1, eval_metric=metric, **sets)
    expected = oracle(name, valid.labels, model.booster_.predict(valid.features), None, valid.users)
    assert model.evals_result_["valid_0"][name][-1] == pytest.approx(expected)


def test_a_set_without_positives_is_recognized():
    metric = XGBoostMetric("group_auc", groups=[([0, 0], ["a", "b"])])
    with pytest.warns(Warning, match="no group holds both classes"):
        assert np.isnan(metric(np.zeros(2), np.array([0.1, 0.2])))


def test_the_xgboost_ranker_is_refused():
    queries = np.arange(len(TRAIN.labels)) // 40
    model = xgboost.XGBRanker(n_estimators=2, eval_metric=XGBoostMetric(), n_jobs=1)
    with pytest.raises(ValueError, match=r"XGBRanker would average .* xgboost\.train"):
        model.fit(*TRAIN[:2], qid=queries, eval_set=[TRAIN[:2]], eval_qid=[queries], verbose=False)


def test_no_set_is_scored_with_the_groups_of_another():
    first, second = SETS
    with pytest.raises(ValueError, match="No groups are known"):
        lightgbm_native(LightGBMMetric("group_auc", groups=[first[1::2]]), [None, None])
    twins = [(first.labels, first.users), (first.labels, second.users)]
    with pytest.raises(ValueError, match="cannot be told apart"):
        xgboost_native(XGBoostMetric("group_auc", groups=twins), [None, None])


def test_wrong_calls_are_explained():
    with pytest.raises(ValueError, match="no metric 'auc'"):
        LightGBMMetric("auc")
    with pytest.raises(TypeError, match="pairs"):
        LightGBMMetric("group_auc", groups=TRAIN.users)
    with pytest.raises(ValueError, match="groups is for"):
        XGBoostMetric("ks", groups=[(TRAIN.labels, TRAIN.users)])
    with pytest.raises(ValueError, match="keys"):
        XGBoostMetric("group_auc", groups=[([0, 1], ["a", None])])
    with pytest.raises(ValueError, match="two classes"):
        XGBoostMetric()(np.arange(3), np.eye(3))
    with pytest.raises(ValueError, match="Soft and graded labels"):
        XGBoostMetric("ks")(np.array([0.1, 0.5, 0.9]), np.arange(3))
    with pytest.raises(ValueError, match="weighting must be"):
        LightGBMMetric("group_auc", weighting="users")
