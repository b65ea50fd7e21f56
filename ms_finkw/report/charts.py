"""Plotly figures. The browser draws them, so Chinese needs no font here."""

import html

import pandas as pd
import plotly.graph_objects as go

ACTUAL, FORECAST, BASELINE = "#c0392b", "#1f5fa8", "#9aa0a6"


def forecast_chart(forecasts: pd.DataFrame, name: str, element_id: str) -> str:
    """The paper's Figures 6 and 7: the true close in red, the forecast in blue."""
    figure = go.Figure()
    days = list(pd.DatetimeIndex(forecasts.index).strftime("%Y-%m-%d"))
    for column, colour in (("last_value", BASELINE), ("actual", ACTUAL), (name, FORECAST)):
        figure.add_scatter(
            x=days,
            y=forecasts[column].round(2).tolist(),
            name=html.escape(column, quote=False),  # Plotly reads tags in a name
            line={"color": colour, "width": 1.5},
            visible="legendonly" if column == "last_value" else True,
        )
    figure.update_layout(
        template="plotly_white",
        height=320,
        margin={"l": 60, "r": 10, "t": 30, "b": 30},
        legend={"orientation": "h", "y": 1.12},
        hovermode="x unified",
        yaxis_title="close",
    )
    config = {"displayModeBar": False, "responsive": True}
    return str(figure.to_html(config, full_html=False, include_plotlyjs=False, div_id=element_id))
