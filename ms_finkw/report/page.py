"""Rendering report.html, a single file that opens offline."""

import functools
import re
from collections.abc import Callable
from typing import Any, NamedTuple, cast

import pandas as pd
import plotly.offline

from ms_finkw.report import charts, numbers
from ms_finkw.report.phrases import translated
from ms_finkw.report.templates import environment_for
from ms_finkw.text.folding import fold


class ForecastPage(NamedTuple):
    """All that the page shows of a forecast. The tables are those of ``ms_finkw.forecast``."""

    verdict: str  # in the page's language
    helping: list[str]  # the names of the forecasts whose keywords help
    metrics: dict[str, Any]
    forecasts: pd.DataFrame
    half_widths: pd.DataFrame
    drivers: pd.DataFrame
    lags: pd.DataFrame
    screen: pd.DataFrame
    factors: pd.DataFrame
    notes: list[str]


def render(
    result: ForecastPage,
    language: str = "en",
    keywords: pd.DataFrame | None = None,
    notice: str = "",
) -> str:
    """Return the forecast report as one HTML page, with its charts embedded."""
    environment = environment_for(language)
    say = cast(Callable[..., str], environment.globals["say"])
    metrics = result.metrics
    member_of: dict[str, list[str]] = {}
    for name, found in metrics["sets"].items():
        for keyword in found["with_series"] if name != "all" else ():
            member_of.setdefault(keyword, []).append(name)
    series = set(map(fold, result.screen.index))
    environment.tests["tracked"] = lambda word: fold(word) in series
    environment.filters.update(
        said=functools.partial(translated, language=language),
        amount=functools.partial(numbers.amount, target=metrics["target"]),
        reasons=lambda why: re.sub("[a-z]+", lambda name: say(f"why_{name[0]}"), why),
        percent=numbers.percent,
        p=numbers.p_value,
    )
    period = say(metrics["period"])
    shown = [*result.helping, *(x for x in metrics["forecasts"] if x.endswith(":all"))][0]
    level = f"{metrics['next_day']['level']:.0%}"
    labels = say("actual"), say("interval", level=level), say(f"unit_{metrics['target']}")
    expansion = {} if keywords is None else dict(keywords.attrs)
    return environment.get_template("report.html.jinja").render(
        notice=notice,
        result=result,
        metrics=metrics,
        level=level,
        period=period,
        plotly=plotly.offline.get_plotlyjs(),
        forecast_chart=charts.forecast_chart(
            result.forecasts, result.half_widths[shown], shown, labels
        ),
        gain_chart=charts.gain_chart(result.forecasts),
        lag_map=charts.lag_map(result.lags, say("lag_axis", period=period)),
        drivers=result.drivers.to_dict("records"),
        screen=result.screen.reset_index().to_dict("records"),
        member_of=member_of,
        keywords=[] if keywords is None else list(keywords.to_dict("index").items()),
        notes=[*expansion.pop("notes", []), *result.notes],
        expansion=expansion,
    )
