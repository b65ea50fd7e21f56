import shutil
import string

import pandas as pd
import pytest

from ms_finkw import forecast
from ms_finkw.forecasting.synthetic import synthetic_market
from ms_finkw.report.phrases import _phrases

NASTY = "</script><b>x"


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="module")
def result():
    prices, search, planted, _, _ = synthetic_market(0, 600, 4, planted=0.2)
    return forecast(
        prices, search.rename(columns={planted: NASTY}), {NASTY: [NASTY]}, models="ridge"
    )


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_report_in_a_browser(browser, result, tmp_path, language):
    row = dict.fromkeys(("keyword", "seed", "context"), NASTY)
    words = pd.DataFrame([row | {"similarity": 0.9, "importance": 0.5, "count": 3}])
    result.save(tmp_path, language, words)
    page, url = browser.new_page(offline=True), (tmp_path / "report.html").as_uri()
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(url)
    page.wait_for_selector("#lag-map .ytick")

    assert page.locator("p").first.inner_text() == result.verdict(language)
    assert page.locator("b").count() == 0
    assert NASTY in page.locator("#lag-map .ytick").all_text_contents()
    assert f"ridge:{NASTY}" in page.locator("#gain-chart .legendtext").all_text_contents()
    assert page.locator("td.context").inner_text() == NASTY

    assert ("次拟合中入选" in page.locator("#series").inner_text()) == (language == "zh")

    page.locator("#series th").nth(4).click()
    expected = list(result.screen.sort_values("correlation").index)
    assert page.locator("#series td:first-child").all_text_contents() == expected
    assert ([x for x in requests if not x.startswith("data:")], errors) == ([url], [])


def test_both_languages_take_the_same_values():
    for key, texts in _phrases().items():
        english, chinese = (
            {part[1] for part in string.Formatter().parse(x)} - {None} for x in texts
        )
        assert english == chinese, key
