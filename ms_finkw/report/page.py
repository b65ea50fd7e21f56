"""Rendering the pages. Each is a single file that opens offline."""

import functools
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from ms_finkw.inputs.search import word_of
from ms_finkw.report import charts, numbers
from ms_finkw.report.findings import Findings
from ms_finkw.report.notes import in_language
from ms_finkw.report.phrases import Phrase
from ms_finkw.report.templates import environment_for
from ms_finkw.text.folding import fold


class ForecastPage(NamedTuple):
    """All that the report shows of a forecast. The tables are those of ``ms_finkw.forecast``."""

    forecasts: pd.DataFrame
    half_widths: pd.DataFrame
    drivers: pd.DataFrame
    lags: pd.DataFrame
    screen: pd.DataFrame
    factors: pd.DataFrame
    attention: pd.DataFrame
    metrics: dict[str, Any]
    notes: list[str]


def report_page(
    result: ForecastPage, language: str, keywords: pd.DataFrame | None = None, notice: str = ""
) -> str:
    """Return the report on one market, with its charts embedded."""
    found, metrics = Findings(result.metrics, result.drivers, language), result.metrics
    figures = {kind: draw(result, found) for kind, draw in charts.KINDS.items()}
    expansion = {} if keywords is None else keywords.attrs
    status = dict.fromkeys((fold(word_of(x)) for x in result.screen.index), "tested")
    status |= {fold(word_of(x)): "leading" for x in found.leading_words() if found.helps}
    return _render(
        "report",
        language,
        found=found,
        metrics=metrics,
        notice=notice,
        plotly=charts.script(),
        charts={kind: charts.as_html(x, f"{kind}-chart") for kind, x in figures.items() if x},
        series=_series_rows(result, found),
        keywords=_keyword_rows(keywords, status),
        expansion=expansion,
        notes=[*expansion.get("notes", []), *result.notes],
    )


def summary_page(
    markets: Mapping[str, Findings], folders: Mapping[str, str], language: str, notice: str = ""
) -> str:
    """Return the page on several markets, which links to the report in each one's folder."""
    return _render("summary", language, markets=markets, folders=folders, notice=notice)


def keywords_page(keywords: pd.DataFrame, language: str) -> str:
    """Return the page of ``expand``, on which words can be struck out."""
    rows, notes = _keyword_rows(keywords, {}), keywords.attrs.get("notes", [])
    return _render("keywords", language, keywords=rows, expansion=keywords.attrs, notes=notes)


def notebook_html(markets: Mapping[str, Findings]) -> str:
    """Return one market's first screen and errors, or a summary of several, without any script."""
    return _render("notebook", "en", markets=markets)


def _render(name: str, language: str, **values: Any) -> str:
    environment = environment_for(language)

    def reasons(why: str) -> str:
        named = re.sub("[a-z]+", lambda x: Phrase(f"why_{x[0]}").text(language), why)
        return named.replace(", ", "，") if language == "zh" else named

    environment.filters.update(
        said=functools.partial(in_language, language=language),
        reasons=reasons,
        amount=numbers.amount,
        percent=numbers.percent,
        p=numbers.p_value,
    )
    return environment.get_template(f"{name}.html.jinja").render(values)


def _series_rows(result: ForecastPage, found: Findings) -> list[dict[str, Any]]:
    """Return a row for each series, with its part in the leading forecast's gain, largest first."""
    sets = {x: set(its["with_series"]) for x, its in result.metrics["sets"].items() if x != "all"}
    table = result.screen.assign(gain=found.gains())
    table = table.sort_values("gain", ascending=False, kind="stable").reset_index()
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    return [row | {"sets": [x for x in sets if row["keyword"] in sets[x]]} for row in rows]


def _keyword_rows(keywords: pd.DataFrame | None, status: Mapping[str, str]) -> list[dict[str, Any]]:
    """Return the table's rows with each word's rank, theme and ``status``."""
    if keywords is None:
        return []
    themes = keywords.attrs.get("themes", [])
    theme_of = {fold(x): theme for theme in themes for x in theme} if len(themes) > 3 else {}
    rows = []
    for rank, row in keywords.to_dict("index").items():
        seeds = theme_of.get(fold(row["seed"]), [row["seed"]])
        theme = "、".join(seeds[:4]) + ("…" if seeds[4:] else "")
        its = {"rank": rank + 1, "theme": theme, "status": status.get(fold(row["keyword"]), "")}
        rows.append(row | its)
    return rows
