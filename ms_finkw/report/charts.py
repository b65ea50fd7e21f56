"""Plotly figures. The browser draws them, so Chinese needs no font here."""

import html
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

ACTUAL, BASELINE, BAND = "#c0392b", "#9aa0a6", "rgba(31, 95, 168, 0.15)"
COLOURS = ("#1f5fa8", "#e08a00", "#2e8b57", "#8e44ad", "#00a0b0", "#7f5539", "#d45087")
MAP_ROWS = 30
BY_DAY = {"hovermode": "x unified", "xaxis_tickformat": "%Y-%m-%d"}


def forecast_chart(
    forecasts: pd.DataFrame, half_widths: pd.Series, shown: str, labels: Sequence[str]
) -> str:
    """Draw the paper's Figures 6 and 7. ``labels`` name the actual values, band and axis."""
    figure, days = go.Figure(), _days(forecasts)
    for sign in (-1, 1):
        figure.add_scatter(
            x=days,
            y=_numbers(forecasts[shown] + sign * half_widths),
            name=labels[1],
            line={"width": 0},
            fill="tonexty" if sign > 0 else None,
            fillcolor=BAND,
            legendgroup="band",
            showlegend=sign > 0,
            hoverinfo="skip",
        )
    for name in dict.fromkeys(["actual", shown, *forecasts.columns]):
        colour = {"actual": ACTUAL, "last_value": BASELINE, shown: COLOURS[0]}.get(name)
        figure.add_scatter(
            x=days,
            y=_numbers(forecasts[name]),
            name=labels[0] if name == "actual" else _text(name),
            line={"color": colour, "width": 1.2},
            visible=name in ("actual", shown) or "legendonly",
        )
    return _as_html(figure, "forecast-chart", 380, yaxis_title=labels[2], **BY_DAY)


def gain_chart(forecasts: pd.DataFrame) -> str:
    """Draw the cumulative squared error that keywords save, or return "" if they change nothing."""
    figure, squares = go.Figure(), forecasts.sub(forecasts["actual"], axis=0) ** 2
    for name in forecasts.columns[2:]:
        without = squares[f"{name.partition(':')[0]}:none"]
        if (saved := without - squares[name]).any():
            y = _numbers(saved.cumsum() / without.sum())
            figure.add_scatter(x=_days(forecasts), y=y, name=_text(name), line={"width": 1.5})
    layout = {"yaxis_tickformat": ".1%", "showlegend": True, **BY_DAY}
    return _as_html(figure, "gain-chart", 300, **layout) if figure.data else ""


def lag_map(lags: pd.DataFrame, axis: str) -> str:
    """Draw a heat map of the strongest keywords' correlations by lag, or return "" if empty."""
    strongest = lags.abs().max(axis=1).dropna().nlargest(MAP_ROWS)
    if strongest.empty:
        return ""
    figure = go.Figure(
        go.Heatmap(
            z=[_numbers(lags.loc[word]) for word in strongest.index],
            x=list(lags.columns),
            y=[_text(word) for word in strongest.index],
            zmid=0,
            colorscale="RdBu_r",
            xgap=1,
            ygap=1,
            colorbar={"title": "r", "thickness": 12},
            hovertemplate="%{y}, %{x}: %{z:.3f}<extra></extra>",
        )
    )
    xaxis = {"title": axis, "dtick": 1, "showgrid": False}
    yaxis = {"type": "category", "autorange": "reversed", "dtick": 1, "showgrid": False}
    return _as_html(figure, "lag-map", 110 + 20 * max(len(strongest), 4), xaxis=xaxis, yaxis=yaxis)


def _as_html(figure: go.Figure, element: str, height: int, **layout: Any) -> str:
    """Apply the report's style to the figure, and return it as a div with the id ``element``."""
    figure.update_layout(
        template="plotly_white",
        colorway=COLOURS,
        height=height,
        margin={"l": 60, "r": 10, "t": 30, "b": 30},
        legend={"orientation": "h", "y": 1.02, "yanchor": "bottom", "traceorder": "normal"},
        **layout,
    )
    config = {"displayModeBar": False, "responsive": True}
    return str(figure.to_html(config, full_html=False, include_plotlyjs=False, div_id=element))


def _text(name: str) -> str:
    """Escape a name, so that Plotly shows it literally."""
    return html.escape(name, quote=False)  # Plotly reads tags in a name


def _days(table: pd.DataFrame) -> list[str]:
    """Return the dates of the table's index as YYYY-MM-DD strings."""
    return list(pd.DatetimeIndex(table.index).strftime("%Y-%m-%d"))


def _numbers(values: pd.Series) -> list[float | None]:
    """Round the values to seven significant digits, with None for NaN."""
    return [None if np.isnan(x) else float(f"{x:.7g}") for x in values]
