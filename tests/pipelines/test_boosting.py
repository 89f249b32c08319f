import pickle
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import lightgbm
import numpy as np
import pytest
import xgboost
from sklearn import metrics

import rocsweep
from rocsweep._results.figures import FIGURES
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
    return [[*one.values()][-1] for one in log.values()], model.best_iteration - 1, model.predict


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


@pytest.mark.parametrize("name", [name for name in FIGURES if name != "gauc"])
@pytest.mark.parametrize(
    ("kind", "train"), [(LightGBMMetric, lightgbm_native), (XGBoostMetric, xgboost_classifier)]
)
def test_every_figure_stops_training_at_its_best(kind, train, name):
    histories, best, predict = train(kind(name), [s.weights for s in SETS])
    choose = np.argmax if FIGURES[name].better == "higher" else np.argmin
    assert any(choose(history) == best for history in histories)
    for history, s in zip(histories, SETS, strict=True):
        report = rocsweep.evaluate(s.labels, predict(s.features), sample_weight=s.weights)
        value = getattr(report, name)
        assert history[best] == pytest.approx(abs(value - (name == "pcoc")), abs=1e-6)


def test_a_loss_of_margins_is_refused():
    with pytest.raises(ValueError, match="log_loss needs probabilities"):
        XGBoostMetric("log_loss")([0, 1], np.array([-2.0, 3.0]))


@pytest.mark.parametrize("kind", [LightGBMMetric, XGBoostMetric])
def test_a_custom_objective_gives_no_loss(kind):
    def objective(labels, margins):
        chances = 1 / (1 + np.exp(-margins))
        return chances - labels, chances * (1 - chances)

    options = {"objective": objective, "n_estimators": 1, "learning_rate": 0.01}
    with pytest.raises(ValueError, match="gives a metric its margins"):  # noqa: PT012
        if kind is XGBoostMetric:
            model = xgboost.XGBClassifier(base_score=0.6, eval_metric=kind("brier"), **options)
            model.fit(*TRAIN[:2], eval_set=[SETS[0][:2]])
        else:
            valid = {"eval_X": SETS[0].features, "eval_y": SETS[0].labels}
            model = lightgbm.LGBMClassifier(verbose=-1, **options)
            model.fit(*TRAIN[:2], eval_metric=kind("brier"), **valid)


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


def xgboost_log(interface, params, metric, valid=SETS[0]):
    """Three rounds on `valid`, with its weights."""
    train = xgboost.DMatrix(*TRAIN[:2])
    if interface == "classifier":
        model = xgboost.XGBClassifier(n_estimators=3, eval_metric=metric, **params)
        sets = {"eval_set": [valid[:2]], "sample_weight_eval_set": [valid.weights]}
        return model.fit(*TRAIN[:2], **sets, verbose=False).evals_result()["validation_0"]
    if interface == "cv":
        features, labels = (np.concatenate([TRAIN[at], valid[at]]) for at in (0, 1))
        weights = np.concatenate([np.ones(len(TRAIN.labels)), valid.weights])
        both = xgboost.DMatrix(features, labels, weight=weights)
        folds = [tuple(np.split(np.arange(len(labels)), [len(TRAIN.labels)]))]
        log = xgboost.cv(params, both, 3, folds=folds, custom_metric=metric, as_pandas=False)
        return {key[5:-5]: log[key] for key in log if key[:5] + key[-5:] == "test--mean"}
    log, sets = {}, [(xgboost.DMatrix(*valid[:2], weight=valid.weights), "a")]
    xgboost.train(params, train, 3, evals=sets, custom_metric=metric, evals_result=log)
    return log["a"]


def lightgbm_log(interface, params, metric, valid=SETS[0]):
    """Three rounds on `valid`, with its weights."""
    if interface == "classifier":
        model = lightgbm.LGBMClassifier(n_estimators=3, **params)
        sets = {"eval_X": valid.features, "eval_y": valid.labels}
        model.fit(*TRAIN[:2], **sets, eval_sample_weight=[valid.weights], eval_metric=metric)
        return model.evals_result_["valid_0"], model.booster_
    log, sets = {}, [lightgbm.Dataset(*valid[:2], weight=valid.weights)]
    record = [lightgbm.record_evaluation(log)]
    model = lightgbm.train(
        params, lightgbm.Dataset(*TRAIN[:2]), 3, sets, feval=metric, callbacks=record
    )
    return log["valid_0"], model


def groups_for(name, *sets):
    return [(s.labels, s.users) for s in sets] if name == "group_auc" else []


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("interface", ["train", "cv", "classifier"])
@pytest.mark.parametrize("objective", ["multi:softmax", "multi:softprob", "binary:hinge"])
def test_xgboost_is_judged_by_scores_and_never_by_decisions(objective, interface, name):
    valid = SETS[0]
    params = XGBOOST | {"objective": objective} | ({"num_class": 2} if "multi" in objective else {})
    metric = XGBoostMetric(name, groups=groups_for(name, TRAIN, valid))
    logged = xgboost_log(interface, params, metric)[metric.__name__]

    model = xgboost.train(params, xgboost.DMatrix(*TRAIN[:2]), 3)
    margins = model.inplace_predict(valid.features, predict_type="margin").astype(float)
    scores = margins if margins.ndim == 1 else margins[:, 1] - margins[:, 0]
    assert len(np.unique(scores)) > 2
    assert logged[-1] == pytest.approx(oracle(name, valid.labels, scores, *valid[2:]), abs=1e-5)


def test_decisions_are_refused_where_their_rows_are_unknown():
    def first_rows(scores, matrix):
        return "auc_head", XGBoostMetric()(matrix.get_label()[:100], scores[:100])

    with pytest.raises(ValueError, match="binary:hinge predicts classes"):
        xgboost_log("train", XGBOOST | {"objective": "binary:hinge"}, first_rows)


def test_scores_that_happen_to_be_0_and_1_are_evaluated():
    matrix = xgboost.DMatrix(np.array([[0.0], [1.0], [1.0], [1.0]]), [0, 1, 1, 0])
    params = {"eta": 1, "lambda": 0, "base_score": 0, "nthread": 1}
    model = xgboost.train(params, matrix.slice([0, 1]), 1)
    assert model.predict(matrix).tolist() == [0, 1, 1, 1]
    assert model.eval_set([(matrix, "a")], 0, XGBoostMetric(), False).endswith("auc_roc:0.750000")


@pytest.mark.parametrize(
    "params",
    [
        {"objective": "multi:softmax", "num_class": 3},
        {"objective": "multi:softprob", "num_class": 3},
        {"objective": "reg:quantileerror", "quantile_alpha": [0.4, 0.5]},
    ],
)
def test_other_outputs_are_refused_though_the_set_has_two_labels(params):
    with pytest.raises(ValueError, match="several outputs"):
        xgboost_log("train", XGBOOST | params, XGBoostMetric())


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("interface", ["train", "classifier"])
def test_lightgbm_may_treat_two_classes_as_many(interface, name):
    valid, params = SETS[0], LIGHTGBM | {"objective": "multiclass", "num_class": 2}
    metric = LightGBMMetric(name, groups=groups_for(name, valid))
    log, model = lightgbm_log(interface, params, metric)
    scores = model.predict(valid.features)
    expected = pytest.approx(oracle(name, valid.labels, scores[:, 1], *valid[2:]))
    assert log[name][-1] == expected
    assert metric(valid.labels, scores.ravel("F"), valid.weights)[1] == expected  # as LightGBM 3


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("stray", [255, -1, 0.5])
@pytest.mark.parametrize("interface", ["train", "classifier"])
def test_a_row_of_no_weight_may_have_any_label(interface, stray, name):
    absent = np.arange(len(SETS[0].labels)) % 7 == 0
    clean = SETS[0]._replace(weights=np.where(absent, 0, SETS[0].weights))
    dirty = clean._replace(labels=np.where(absent, stray, clean.labels))

    def logs(valid):
        groups = groups_for(name, SETS[1], valid)
        light = lightgbm_log(interface, LIGHTGBM, LightGBMMetric(name, groups=groups), valid)
        metric = XGBoostMetric(name, groups=groups)
        return light[0][name], xgboost_log(interface, XGBOOST, metric, valid)[metric.__name__]

    assert logs(dirty) == logs(clean)
    with pytest.raises(ValueError, match="must be two at most"):
        logs(dirty._replace(weights=SETS[0].weights))


def test_a_row_of_no_weight_does_not_choose_the_positive_class():
    with pytest.warns(UserWarning, match="no positives"):
        assert XGBoostMetric("average_precision")([-1, 0, 0], [0.1, 0.2, 0.3], [0, 1, 1]) == 0


@pytest.mark.parametrize("interface", ["train", "classifier"])
def test_group_aucs_of_one_lightgbm_run_keep_apart(interface):
    valid = SETS[0]
    several = [
        LightGBMMetric("group_auc", groups=[(valid.labels, keys)], weighting=weighting)
        for keys, weighting in [
            (valid.users, "rows"),
            (valid.users, "uniform"),
            (valid.users == "u0", "uniform"),
        ]
    ]
    alone = [lightgbm_log(interface, LIGHTGBM, one)[0]["group_auc"] for one in several]
    names = ["group_auc", "group_auc_uniform", "group_auc_uniform_3"]
    assert lightgbm_log(interface, LIGHTGBM, several)[0] == dict(zip(names, alone, strict=True))


@pytest.mark.parametrize("interface", ["train", "cv"])
def test_group_aucs_of_one_xgboost_run_keep_apart(interface):
    groups = groups_for("group_auc", TRAIN, SETS[0])

    def metrics_of(*weightings):
        return lambda *given: [
            XGBoostMetric("group_auc", groups=groups, weighting=one)(*given) for one in weightings
        ]

    log = xgboost_log(interface, XGBOOST, metrics_of("rows", "pairs"))
    for name, weighting in [("auc_group", "rows"), ("auc_group_pairs", "pairs")]:
        assert log[name] == xgboost_log(interface, XGBOOST, metrics_of(weighting))["auc_group"]


@pytest.mark.parametrize("interface", ["train", "cv", "classifier"])
def test_xgboost_1_is_refused(interface, monkeypatch):
    monkeypatch.setattr(xgboost, "__version__", "1.7.6")
    with pytest.raises(ImportError, match=r"needs xgboost 2\.0 or later, but 1\.7\.6"):
        xgboost_log(interface, XGBOOST, XGBoostMetric("ks"))
    monkeypatch.setattr(xgboost, "__version__", "10.0.0rc1")
    assert xgboost_log(interface, XGBOOST, XGBoostMetric("ks"))["prefer_high_ks"]


def test_a_cv_that_loses_the_weights_of_queries_is_refused():
    def cross_validate(weights):
        matrix = xgboost.DMatrix(*TRAIN[:2], weight=weights, group=[300] * 4)
        return xgboost.cv(XGBOOST, matrix, 1, nfold=2, custom_metric=XGBoostMetric("group_auc"))

    assert cross_validate([2, 2, 2, 2]).equals(cross_validate(None))
    with pytest.raises(ValueError, match="drops the weights of query groups"):
        cross_validate([1, 2, 3, 40])


def test_distributed_xgboost_is_refused():
    tracker = xgboost.RabitTracker(n_workers=2, host_ip="127.0.0.1")
    tracker.start()

    def work(valid):
        with (
            xgboost.collective.CommunicatorContext(**tracker.worker_args()),
            pytest.raises(ValueError, match="mean of the workers' values"),
        ):
            xgboost_log("train", XGBOOST, XGBoostMetric(), valid)

    with ThreadPoolExecutor(2) as workers:
        list(workers.map(work, SETS))
    tracker.wait_for(30)


def test_lightgbm_on_several_dask_workers_is_refused():
    def _train_part(num_machines):
        return LightGBMMetric()([0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4])[1]

    # This stands in for LightGBM's function of that name, which needs a cluster.
    assert "num_machines" in lightgbm.dask._train_part.__code__.co_varnames
    worker = type(_train_part)(_train_part.__code__, globals() | {"__name__": "lightgbm.dask"})
    assert worker(1) == 0.75
    with pytest.raises(ValueError, match="one worker's rows"):
        worker(2)


def test_no_set_is_scored_with_the_groups_of_another():
    first, second = SETS
    with pytest.raises(ValueError, match="No groups are known"):
        lightgbm_native(LightGBMMetric("group_auc", groups=[first[1::2]]), [None, None])
    twins = [(first.labels, first.users), (first.labels, second.users)]
    with pytest.raises(ValueError, match="cannot be told apart"):
        xgboost_native(XGBoostMetric("group_auc", groups=twins), [None, None])


def test_wrong_calls_are_explained():
    with pytest.raises(ValueError, match="no figure 'accuracy'"):
        LightGBMMetric("accuracy")
    with pytest.raises(TypeError, match="pairs"):
        LightGBMMetric("group_auc", groups=TRAIN.users)
    with pytest.raises(ValueError, match="groups is for"):
        XGBoostMetric("ks", groups=[(TRAIN.labels, TRAIN.users)])
    with pytest.raises(ValueError, match="keys"):
        XGBoostMetric("group_auc", groups=[([0, 1], ["a", None])])
    with pytest.raises(ValueError, match="two classes"):
        XGBoostMetric()(np.arange(3), np.eye(3))
    with pytest.raises(ValueError, match="must be two at most"):
        XGBoostMetric("ks")(np.array([0.1, 0.5, 0.9]), np.arange(3))
    with pytest.raises(ValueError, match="weighting must be"):
        LightGBMMetric("group_auc", weighting="users")
