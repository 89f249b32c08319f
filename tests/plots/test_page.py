import base64
import json
import re
import shutil
import subprocess
from html import unescape
from xml.etree import ElementTree

import numpy as np
import pytest
from chart_samples import AWKWARD_NAMES, clicks, comparison

import rocsweep
from rocsweep.plot.page import render


def cells(page):
    rows = [re.split("<t[dh].*?>", row)[1:] for row in re.findall("<tr[ >].*?</tr>", page)]
    return [[unescape(re.sub("<.*?>", "", cell)) for cell in row] for row in rows]


def pictures(page):
    return re.findall(r'<img src="data:image/svg\+xml;base64,([^"]*)" alt="([^"]*)"', page)


@pytest.fixture(scope="module")
def result():
    keys = np.resize(AWKWARD_NAMES, 4_000)
    return comparison(["$x^$", '"><img src=x>'], by=keys, group=np.arange(4_000) % 49)


@pytest.fixture(scope="module")
def page(result):
    return render(result)


def test_the_page_holds_the_figures_the_comparison_and_the_slices(result, page):
    rows, (base, new), (d,) = cells(page), result.reports.values(), result.differences
    # The page and the terminal render the same tables.
    printed = [list(row) for grid in result.grids()[1:3] for row in grid.rows]
    assert len(printed) > 15
    assert all(row in rows for row in printed)
    assert ["Group AUC", f"{base.gauc:.4f}", f"{new.gauc:.4f}"] in rows
    for key in AWKWARD_NAMES:
        of_base, _, of_new = [row for row in rows if row[0] == key]
        assert f"{base.slices[key].auc:.4f}" in of_base
        assert f"{d.slices[key].auc_difference:+.4f}" in of_new
    assert len(pictures(page)) == 9
    for content, _ in pictures(page):
        assert ElementTree.fromstring(base64.b64decode(content)).tag.endswith("svg")


def test_the_page_refers_to_nothing_else_and_names_stay_text(page):
    assert page.count("<script") == 1
    assert page.count("<img") == len(pictures(page))
    assert set(re.findall(r'(?:src|href)="([a-z]*)', page)) == {"data"}
    assert "url(" not in page


def test_the_chinese_page_has_no_english_labels(cjk_font):
    result = comparison(["甲", "乙"], by=np.arange(4_000) % 3, group=np.arange(4_000) % 49)
    body = render(result, language="zh").partition("<body>")[2].partition("<script>")[0]
    words = set(re.findall("[A-Za-z]{2,}", unescape(re.sub("(?s)<.*?>", " ", body))))
    assert words == {"AUC", "AP", "KS", "PCOC", "Brier", "ROC", "PR"}


def test_one_class_gives_a_page_that_says_so():
    with pytest.warns(UserWarning, match="positive"):
        result = rocsweep.compare([0, 0, 0], {"new": [1.0, 2.0, 3.0]})
    page = render(result)
    assert "The AUC is undefined: no positive rows." in page
    assert pictures(page) == []


USE_THE_TABLE = """<script>
const names = () => [...document.querySelectorAll(".slices tbody th")].map(th => th.textContent);
const seen = { first: names() }, filter = document.querySelector("input");
document.querySelector(".more").click();
seen.more = names();
[...document.querySelectorAll("th button")].find(b => b.textContent === "AUC").click();
seen.sorted = names();
filter.value = "SITE 199";
filter.dispatchEvent(new Event("input"));
seen.filtered = names();
document.body.textContent = JSON.stringify(seen);
</script>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_thousands_of_slices_can_be_paged_sorted_and_filtered(tmp_path):
    labels, logits = clicks(60_000)
    keys = np.char.add("site ", np.r_[np.full(2_000, 7), np.arange(58_000) % 2_000].astype(str))
    result = rocsweep.compare(labels, {"new": logits}, by=keys)
    report = result.reports["new"]
    path = tmp_path / "page.html"
    path.write_text(render(result) + USE_THE_TABLE, encoding="utf-8")
    browser = ["chromium", "--headless", "--no-sandbox", f"--user-data-dir={tmp_path / 'profile'}"]
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    dom = subprocess.run(
        [*browser, *offline, "--dump-dom", path.as_uri()], capture_output=True, timeout=60
    ).stdout.decode()
    seen = json.loads(re.search(r"<body>(\{.*\})", dom)[1])

    assert (seen["first"][0], len(seen["first"]), len(seen["more"])) == ("site 7", 25, 100)
    best = sorted((round(part.auc, 4) for part in report.slices.values() if part.auc), reverse=True)
    assert [round(report.slices[name].auc, 4) for name in seen["sorted"]] == best[:100]
    assert sorted(seen["filtered"]) == ["site 199", *(f"site 199{digit}" for digit in range(10))]
