"""report.html: one file that opens offline."""

from typing import TYPE_CHECKING

import jinja2
import pandas as pd
import plotly.offline

from ms_finkw import __version__
from ms_finkw.report.charts import forecast_chart
from ms_finkw.text.folding import fold

if TYPE_CHECKING:
    from ms_finkw.forecasting.result import Forecast


def render(result: "Forecast", keywords: pd.DataFrame | None = None, notice: str = "") -> str:
    """``keywords`` are rows of ``expand``'s table; ``notice`` goes above everything else."""
    sets = result.metrics["sets"]
    member_of: dict[str, list[str]] = {}
    for name, found in sets.items():
        for keyword in found["with_series"] if name != "all" else ():
            member_of.setdefault(keyword, []).append(name)
    series = set(map(fold, result.screen.index))
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ms_finkw.report", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["tracked"] = lambda word: fold(word) in series
    return environment.get_template("report.html.jinja").render(
        version=__version__,
        notice=notice,
        result=result,
        metrics=result.metrics,
        charts={
            name: forecast_chart(result.forecasts, f"lstm:{name}", f"chart-{number}")
            for number, name in enumerate(sets)
        },
        plotly=plotly.offline.get_plotlyjs(),
        screen=result.screen.reset_index().to_dict("records"),
        member_of=member_of,
        keywords=[] if keywords is None else list(keywords.to_dict("index").items()),
        expansion={} if keywords is None else keywords.attrs,
    )
