import runpy
import sys
from pathlib import Path

import pytest
from matplotlib.image import imread

EXAMPLE = Path(__file__).parents[2] / "examples" / "breast_cancer.py"


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_example_prints_five_models_and_saves_four_charts(
    language, tmp_path, monkeypatch, capsys, request
):
    folder, options = tmp_path / "output", []
    if language == "zh":
        request.getfixturevalue("cjk_font")
        folder = tmp_path / "new" / "charts"
        options = ["--language", "zh", "--output", str(folder)]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [str(EXAMPLE), *options])
    runpy.run_path(str(EXAMPLE), run_name="__main__")

    rows = [line.rsplit(maxsplit=3) for line in capsys.readouterr().out.splitlines()[1:6]]
    names = ["Bagging", "AdaBoost", "Gradient boosting", "Random forest", "XGBoost"]
    assert [name for name, *_ in rows] == names
    assert all(0.85 < float(figure) < 1 for _, *figures in rows for figure in figures)
    for name in ["roc", "ks", "pr", "learning_curve"]:
        assert imread(folder / f"{name}.png")[..., :3].std() > 0.05
