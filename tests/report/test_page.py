import ast
import functools
import re
import shutil
import string

import pandas as pd
import pytest
from support import FIXTURES, ROOT

from ms_finkw import forecast, remake_report
from ms_finkw.forecasting.synthetic import synthetic_market
from ms_finkw.inputs.word_lists import read_words
from ms_finkw.report.notes import in_language
from ms_finkw.report.page import keywords_page
from ms_finkw.report.phrases import all_phrases

NASTY = '</script></textarea><b x="'
# What is the same in Chinese, apart from what stands in <code>.
NAMES = r"LSTM|Clark-West|Holm|Diebold-Mariano|--[a-z-]+|`[a-z ]+`|\S+\.(csv|txt|md)|word\d\d|hs300"


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def opened(browser):
    """Opens a page at a phone's width. It must fit, load nothing, and make no markup of text."""
    pages, problems = [], []

    def open_page(path):
        page = browser.new_page(offline=True, viewport={"width": 390, "height": 844})
        local = path.as_uri(), "data:", "blob:"
        page.on("request", lambda x: x.url.startswith(local) or problems.append(x.url))
        page.on("console", lambda message: message.type == "error" and problems.append(message))
        page.on("pageerror", lambda error: problems.append(error))
        page.goto(path.as_uri())
        pages.append(page)
        return page

    yield open_page
    assert not problems
    for page in pages:
        assert page.locator("b").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        assert page.locator(".wide").evaluate_all("x => x.every(t => t.scrollWidth <= 390)")


@pytest.fixture(scope="module")
def market():
    prices, search, planted, _, _ = synthetic_market(0, 600, 4, planted=0.2)
    return prices, search.rename(columns={planted: NASTY})


@pytest.fixture(scope="module")
def result(market):
    sets = {NASTY: [NASTY], "seeds": ["word00", "黄金"], "generated": ["word01", NASTY]}
    return forecast(*market, sets, models="ridge", market=NASTY)


@pytest.fixture
def words():
    rows = [(NASTY, NASTY, NASTY, 0.9), ("金价", "黄金", "金价上涨", 0.5), ("=1", "黄金", "", 0.7)]
    table = pd.DataFrame(rows, columns=["keyword", "seed", "context", "similarity"])
    return table.assign(importance=0.5, count=3)


def english_in(page):
    page.evaluate("document.querySelectorAll('code').forEach(x => x.remove())")
    text = page.locator("body").inner_text().replace(NASTY, "")
    return re.findall("[A-Za-z]{2,}", re.sub(NAMES, "", text))


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_report(opened, result, words, tmp_path, language):
    result.save(tmp_path, language, words)
    page = opened(tmp_path / "report.html")
    page.wait_for_selector("#lags-chart .ytick")
    answers = page.locator(".answers dd").all_inner_texts()
    assert answers == [answer for _, answer in result.findings(language).answers()]
    assert page.locator("h1").inner_text().startswith(NASTY)
    assert NASTY in page.locator("#lags-chart .ytick").all_text_contents()
    assert NASTY in page.locator("#attention-chart .legendtext").all_text_contents()
    assert page.locator(".map .leading").all_inner_texts() == [NASTY]
    assert not re.search("ridge:|last_value", page.locator("body").inner_text())

    for order in 1, -1:
        page.locator("#series th").nth(4).click()
        expected = list(result.screen.sort_values("correlation").index)[::order]
        assert page.locator("#series td:first-child").all_text_contents() == expected
    assert bool(english_in(page)) == (language == "en")


def test_words_are_struck_out_and_saved_for_exclude(opened, words, tmp_path):
    words.attrs["exclude"] = ["该股"]
    (tmp_path / "a.html").write_text(keywords_page(words, "zh"), "utf-8")
    page = opened(tmp_path / "a.html")
    for place, n in (".map", 1), (".map", 2), ("#keywords", 0), ("#keywords", 0):
        page.locator(f"{place} button").nth(n).click()
    assert page.locator("#keywords [aria-pressed=true]").all_inner_texts() == ["金价", "=1"]
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(tmp_path / "exclude.txt")
    assert read_words(tmp_path / "exclude.txt") == ["该股", "金价", "=1"]
    assert not english_in(page)


def test_the_summary_links_to_each_market(opened, market, tmp_path):
    other = synthetic_market(1, 600, 1).prices
    markets = forecast({NASTY: market[0], "中证 500": other}, market[1], models="ridge")
    markets.save(tmp_path, "zh")
    page = opened(tmp_path / "summary.html")
    assert page.locator(".verdict").inner_text() == "在 2 个市场中，对 1 个有帮助。"
    links = page.locator("#markets a").evaluate_all("x => x.map(a => decodeURI(a.pathname))")
    assert sorted(links) == sorted(map(str, tmp_path.glob("*/report.html")))
    assert not english_in(page)
    assert markets.plot().data[0].x[0] == markets[NASTY].metrics["forecasts"]["ridge:all"]["gain"]
    assert "<b " not in markets._repr_html_()


def test_the_pages_are_made_again_from_the_saved_results(result, words, tmp_path):
    result.save(tmp_path, "en", words, "A synthetic index")
    before = {path: path.read_bytes() for path in tmp_path.iterdir() if path.suffix != ".html"}
    assert remake_report(tmp_path, "zh") == [tmp_path / "report.html"]
    expected = result.files("zh", words, "A synthetic index")["report.html"]
    rounded = functools.partial(re.sub, r"(\.\d{3})\d+", r"\1")  # the files have twelve digits
    is_same = rounded((tmp_path / "report.html").read_text("utf-8")) == rounded(expected)
    assert is_same
    assert all(path.read_bytes() == content for path, content in before.items())


@pytest.mark.parametrize("name", ["run", "paper"])
def test_the_results_of_0_1_0_get_todays_pages(opened, finkw, tmp_path, name):
    folder = shutil.copytree(FIXTURES / "version1" / "results" / name, tmp_path / name)
    pages = finkw("report", folder, "--language", "zh").out.split()
    assert len(pages) == (2 if name == "run" else 1)
    page = opened(folder / "report.html")
    assert page.locator("h1").inner_text().startswith("沪深300：")
    assert not english_in(page)
    assert finkw("report", folder).status == 0
    (folder / "drivers.csv").unlink()
    assert "not whole" in finkw("report", folder).err


def test_the_first_screen_speaks_in_everyday_units(market):
    found = forecast(*market, models="ridge", target="volatility", market="hs300_daily").findings()
    (_, where), (_, words), _, _, (_, following) = found.answers()
    assert found.title == "CSI 300: do keywords help to forecast the daily range?"
    assert where.startswith("CSI 300 (hs300_daily), over ")
    assert words == "In all 4, by their search volumes."
    ranges = (market[0]["high"] / market[0]["low"] - 1)[-60:]
    value, low, high = (float(x) / 100 for x in re.findall(r"([\d.]+)%", following))
    assert low < ranges.median() < high and ranges.min() < value < ranges.max()


def test_a_notebook_gets_html_without_a_script_and_figures(result):
    assert "What is the next forecast?" in result._repr_html_()
    assert "<script" not in result._repr_html_()
    assert [line.name for line in result.plot().data][:2] == ["Actual", "Pooled index"]


def test_both_languages_take_the_same_values():
    for key, texts in all_phrases().items():
        english, chinese = (
            {part[1] for part in string.Formatter().parse(x)} - {None} for x in texts
        )
        assert english == chinese, key


def test_every_warning_of_the_readers_has_its_chinese():
    paths = [*ROOT.glob("ms_finkw/inputs/*.py"), ROOT / "ms_finkw/keywords/mentions.py"]
    trees = (ast.parse(x.read_text("utf-8")) for x in paths if "collect" not in x.name)
    calls = (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Call))
    texts = [call.args[0].value for call in calls if ast.unparse(call.func) == "log.warning"]
    assert len(texts) > 20
    for text in texts:
        text = text.replace("the %s is", "the high is").replace("skipped %s", "skipped 7: %s", 1)
        said = in_language(re.sub("%[sd]", "7", text), "zh")
        assert not re.search("[A-Za-z]{2}", re.sub(NAMES, "", said)), text
