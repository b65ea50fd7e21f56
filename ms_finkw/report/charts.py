"""Plotly figures. The browser draws them, so Chinese needs no font here."""

import html
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import plotly.offline

from ms_finkw.report import units
from ms_finkw.report.findings import Findings

if TYPE_CHECKING:
    from ms_finkw.report.page import ForecastPage

ACTUAL, BASELINE, BAND = "#57606a", "#b4bac1", "rgba(31, 95, 168, 0.15)"
COLOURS = ("#1f5fa8", "#e08a00", "#2e8b57", "#8e44ad", "#00a0b0", "#7f5539", "#d45087")
MAP_ROWS = 30
SMOOTHING = {"day": 20, "week": 4, "month": 1}  # about a month
BY_DAY = {"hovermode": "x unified", "xaxis_hoverformat": "%Y-%m-%d", "xaxis_tickformat": "%Y-%m"}


def attention_chart(result: "ForecastPage", found: Findings) -> go.Figure | None:
    """Draw the target above the pooled index and the attention to the leading words."""
    lines = {found.say("pooled_index"): result.factors.get(found.lead.partition(":")[2])}
    words = found.leading_words() or list(result.attention)[:3]
    lines |= {found.series_name(word): result.attention.get(word) for word in words}
    if not (lines := {name: x for name, x in lines.items() if x is not None and x.count()}):
        return None
    window, kind = SMOOTHING[result.metrics["period"]], units.quantity(result.metrics)
    figure, days = go.Figure(), result.forecasts.index

    def add(values: pd.Series, name: str, axis: str, **line: Any) -> None:
        smooth = values.reindex(days).rolling(window, min_periods=window // 2 + 1).mean()
        figure.add_scatter(x=_days(days), y=_numbers(smooth), name=name, yaxis=axis, line=line)

    actual = units.natural(result.forecasts["actual"], kind)
    add(actual, found.say("actual"), "y2", color=ACTUAL, width=1.6)
    for (name, values), colour in zip(lines.items(), COLOURS, strict=False):
        add(values, _text(name), "y", color=colour, width=2 if colour == COLOURS[0] else 1)
    lower = {"domain": [0, 0.52], "title": found.say("attention_axis")}
    upper = {"domain": [0.58, 1], **_target_axis(found, result.forecasts["actual"])}
    return _styled(figure, 460, yaxis=lower, yaxis2=upper, **BY_DAY)


def forecast_chart(result: "ForecastPage", found: Findings) -> go.Figure:
    """Draw the paper's Figures 6 and 7: the forecasts and the actual values."""
    table, shown, kind = result.forecasts, found.advised, units.quantity(result.metrics)
    figure, days = go.Figure(), _days(table.index)
    for sign in (-1, 1) if shown in result.half_widths else ():
        figure.add_scatter(
            x=days,
            y=_numbers(units.natural(table[shown] + sign * result.half_widths[shown], kind)),
            name=found.say("interval_90"),
            line={"width": 0},
            fill="tonexty" if sign > 0 else None,
            fillcolor=BAND,
            legendgroup="band",
            showlegend=sign > 0,
            hoverinfo="skip",
        )
    for name in dict.fromkeys(["actual", shown, found.lead]):
        colour = {"actual": BASELINE, shown: COLOURS[0]}.get(name, COLOURS[1])
        figure.add_scatter(
            x=days,
            y=_numbers(units.natural(table[name], kind)),
            name=found.say("actual") if name == "actual" else _text(found.label(name)),
            line={"color": colour, "width": 1.2},
            visible=name in ("actual", shown) or "legendonly",
        )
    return _styled(figure, 380, yaxis=_target_axis(found, table["actual"]), **BY_DAY)


def gain_chart(result: "ForecastPage", found: Findings) -> go.Figure | None:
    """Draw the squared error that each set has saved so far, if keywords change anything."""
    table, figure = result.forecasts, go.Figure()
    squares = table.sub(table["actual"], axis=0) ** 2
    for name in found.by_set.values():
        without = squares[f"{name.partition(':')[0]}:none"]
        if (saved := without - squares[name]).any():
            y, label = _numbers(saved.cumsum() / without.sum()), _text(found.label(name))
            figure.add_scatter(x=_days(table.index), y=y, name=label, line={"width": 1.5})
    axis = {"tickformat": ".1%", "title": found.say("gain_axis")}
    return _styled(figure, 340, yaxis=axis, showlegend=True, **BY_DAY) if figure.data else None


def lag_chart(result: "ForecastPage", found: Findings) -> go.Figure | None:
    """Draw a heat map of the strongest keywords' correlations by lag."""
    lags = result.lags
    if (strongest := lags.abs().max(axis=1).dropna().astype(float).nlargest(MAP_ROWS)).empty:
        return None
    heat = go.Heatmap(
        z=[_numbers(lags.loc[word]) for word in strongest.index],
        x=list(lags.columns),
        y=[_text(found.series_name(word)) for word in strongest.index],
        zmid=0,
        colorscale="RdBu_r",
        xgap=1,
        ygap=1,
        colorbar={"thickness": 12},
        hovertemplate="%{y}, %{x}: %{z:.3f}<extra></extra>",
    )
    xaxis = {"title": found.say(f"lag_in_{result.metrics['period']}s"), "dtick": 1}
    yaxis = {"type": "category", "autorange": "reversed", "dtick": 1}
    figure = _styled(go.Figure(heat), 90 + 20 * max(len(strongest), 4), xaxis=xaxis, yaxis=yaxis)
    return figure.update_xaxes(showgrid=False).update_yaxes(showgrid=False)


# Each gives None if there is nothing for it to show.
KINDS: dict[str, Callable[["ForecastPage", Findings], go.Figure | None]] = {
    "attention": attention_chart,
    "gain": gain_chart,
    "forecast": forecast_chart,
    "lags": lag_chart,
}


def markets_chart(markets: dict[str, Findings]) -> go.Figure:
    """Draw the gain of each market's leading forecast. Those that help are green."""
    bars = go.Bar(
        x=[found.scores[found.lead]["gain"] for found in markets.values()],
        y=list(map(_text, markets)),
        orientation="h",
        marker_color=[COLOURS[2] if found.helps else BASELINE for found in markets.values()],
    )
    xaxis = {"tickformat": ".1%", "title": next(iter(markets.values())).say("gain_axis")}
    yaxis = {"type": "category", "autorange": "reversed"}
    return _styled(go.Figure(bars), 120 + 28 * len(markets), xaxis=xaxis, yaxis=yaxis)


def script() -> str:
    """Return Plotly's JavaScript, which a page holds so that it needs no network."""
    return str(plotly.offline.get_plotlyjs())


def as_html(chart: go.Figure, element: str) -> str:
    """Return a figure as a div with the id ``element``."""
    config = {"displayModeBar": False, "responsive": True, "showTips": False}
    return str(chart.to_html(config, full_html=False, include_plotlyjs=False, div_id=element))


def _styled(chart: go.Figure, height: int, **layout: Any) -> go.Figure:
    return chart.update_layout(
        template="plotly_white",
        colorway=COLOURS,
        height=height,
        margin={"l": 50, "r": 10, "t": 10, "b": 30},
        legend={"orientation": "h", "y": 1.02, "yanchor": "bottom", "traceorder": "normal"},
        **layout,
    )


def _target_axis(found: Findings, actual: pd.Series) -> dict[str, Any]:
    """Return the settings of an axis in the target's natural units."""
    kind, name = units.quantity(found.metrics), units.quantity_name(found.metrics)
    axis: dict[str, Any] = {"title": name.text(found.language).removeprefix("the ")}
    if kind in ("range", "move"):
        return axis | {"tickformat": ".1%"}
    if found.language == "zh" and (top := units.natural(actual.max(), kind)) >= 1e6:
        step = 10 ** np.floor(np.log10(top))  # Plotly would write M and B
        ticks = np.arange(1, 40) * (step if top / step > 3 else step / 2)
        texts = [units.in_words(x, "figure", "zh") for x in ticks]
        return axis | {"tickvals": ticks.tolist(), "ticktext": texts, "hoverformat": ",.0f"}
    return axis | ({"tickformat": ",~f"} if found.language == "zh" else {})


def _text(name: str) -> str:
    """Escape a name, so that Plotly shows it literally."""
    return html.escape(name, quote=False)  # Plotly reads tags in a name


def _days(index: pd.Index) -> list[str]:
    return list(pd.DatetimeIndex(index).strftime("%Y-%m-%d"))


def _numbers(values: pd.Series) -> list[float | None]:
    """Round the values to seven significant digits, with None for NaN."""
    return [float(f"{x:.7g}") if np.isfinite(x) else None for x in values]
