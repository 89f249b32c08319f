"""Train five ensembles on the Wisconsin breast-cancer data, then evaluate and chart them.

    python examples/breast_cancer.py [--language zh] [--output FOLDER]

The data (Wolberg, Street and Mangasarian, 1995) come with scikit-learn. Every row is scored by a
model that was trained without it, and a malignant tumour counts as positive.
"""

import argparse
from pathlib import Path

from matplotlib import pyplot
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    GradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from xgboost import XGBClassifier

import rocsweep

MODELS = {
    "Bagging": BaggingClassifier(n_estimators=20, random_state=0),
    "AdaBoost": AdaBoostClassifier(random_state=0),
    "Gradient boosting": GradientBoostingClassifier(max_features="sqrt", random_state=0),
    "Random forest": RandomForestClassifier(n_estimators=50, random_state=0),
    "XGBoost": XGBClassifier(n_estimators=50, n_jobs=1, random_state=0),
}
CHINESE_NAMES = {"Gradient boosting": "梯度提升", "Random forest": "随机森林"}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--language", choices=["en", "zh"], default="en", help="of the charts")
    parser.add_argument("--output", type=Path, default=Path("output"), help="the charts' folder")
    options = parser.parse_args()
    language = options.language

    features, benign = load_breast_cancer(return_X_y=True)
    malignant = 1 - benign
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    reports = {}
    print(f"{'Model':18} {'AUC':>7} {'KS':>7} {'AP':>7}")
    for name, model in MODELS.items():
        scores = cross_val_predict(model, features, malignant, cv=folds, method="predict_proba")
        report = rocsweep.evaluate(malignant, scores[:, 1])
        print(f"{name:18} {report.auc:7.4f} {report.ks:7.4f} {report.average_precision:7.4f}")
        reports[CHINESE_NAMES.get(name, name) if language == "zh" else name] = report

    charts = {
        "roc": rocsweep.plot.roc(reports, language=language),
        "ks": rocsweep.plot.ks({"XGBoost": reports["XGBoost"]}, language=language),
        "pr": rocsweep.plot.pr(reports, language=language),
        "learning_curve": rocsweep.plot.learning_curve(
            MODELS["XGBoost"],
            features,
            malignant,
            cv=folds,
            language=language,
            shuffle=True,
            random_state=0,
        ),
    }
    options.output.mkdir(parents=True, exist_ok=True)
    print()
    for name, ax in charts.items():
        path = options.output / f"{name}.png"
        ax.figure.savefig(path, dpi=150)
        pyplot.close(ax.figure)
        print(f"Saved {path}")


if __name__ == "__main__":
    main()
