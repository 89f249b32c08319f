import matplotlib
import pytest
from matplotlib import font_manager, pyplot

matplotlib.use("Agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.fixture
def cjk_font():
    if not any("CJK" in path for path in font_manager.findSystemFonts()):
        pytest.skip("needs a CJK font, such as Debian's fonts-noto-cjk")
