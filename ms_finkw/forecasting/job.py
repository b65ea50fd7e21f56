"""Prices and search volumes in, tested forecasts out."""

import dataclasses
import hashlib
import platform
from collections.abc import Iterable, Mapping, Sequence
from importlib import metadata
from typing import Any

import numpy as np
import pandas as pd

from ms_finkw.errors import InputError
from ms_finkw.forecasting import intervals, paper, walk_forward
from ms_finkw.forecasting.result import Forecast
from ms_finkw.forecasting.scores import compare_sets, score
from ms_finkw.forecasting.settings import Settings
from ms_finkw.forecasting.significance import MIN_GAIN, MIN_PERIODS
from ms_finkw.forecasting.study import Study, align
from ms_finkw.forecasting.timing import price_copies
from ms_finkw.inputs.prices import Prices, as_prices
from ms_finkw.inputs.search import SearchVolumes, as_search
from ms_finkw.progress import keeping_messages, listed, log
from ms_finkw.report.phrases import Phrase
from ms_finkw.runtime.device import use_device
from ms_finkw.text.folding import fold

PROTOCOLS = {"walk-forward": walk_forward.run, "paper": paper.run}
PACKAGES = ("ms-finkw", "mindspore", "numpy", "pandas", "scipy", "statsmodels")
MAX_SERIES = 5000


def forecast(
    prices: pd.DataFrame | pd.Series | Prices,
    search: pd.DataFrame | SearchVolumes | None = None,
    keywords: Mapping[str, Iterable[str]] | None = None,
    *,
    device: str = "auto",
    **settings: Any,
) -> Forecast:
    """Forecast each test day with no keywords, with each set of them, and with all.

    ``prices`` has ``close`` and perhaps ``high``, ``low`` and ``volume``; ``search`` has a column
    for each keyword. Both are indexed by date. ``keywords`` maps the name of a set to its words.
    ``settings`` are the fields of ``Settings``, which are named as the flags are.
    """
    chosen = Settings(**settings)
    check_set_names(keywords or ())
    with keeping_messages() as warnings:
        prices = as_prices(prices, chosen.timezone)
        search = None if search is None else as_search(search, chosen.timezone)
    copies = []
    if search:
        if (count := search.values.shape[1]) > MAX_SERIES:
            raise InputError(f"there are {count} series, and the limit is {MAX_SERIES}")
        copies = price_copies(search.values, prices.bars)
        search = dataclasses.replace(search, values=search.values.drop(columns=copies))
    study = align(prices, search, chosen)
    device = use_device(device) if "lstm" in chosen.models else "cpu"
    series = list(study.search.values)
    sets = {
        name: _sort_out(words, series)
        for name, words in {**(keywords or {}), "all": series}.items()
    }

    members = {name: found["with_series"] for name, found in sets.items()}
    outcome = PROTOCOLS[chosen.protocol](study, members, chosen)
    notes = [Phrase("note_price_copies", words=listed(copies))] if copies else []
    notes += [*_notes(study, sets, prices, chosen), *outcome.notes]
    for note in notes:
        log.warning("%s", note)

    target, days = study.target, slice(study.first_test, None)
    table = pd.DataFrame({"actual": target.actual, "last_value": target.last_value}).iloc[days]
    table = table.assign(**{name: fits.mean(axis=0) for name, fits in outcome.fits.items()})
    errors, spread = table.iloc[:, 1:].sub(table["actual"], axis=0), target.spread.iloc[days]
    widths = errors.apply(lambda x: intervals.half_widths(x.to_numpy(), spread.to_numpy()))
    tested = table.dropna()
    compared = [x for x in keywords or () if outcome.evidence[f"{chosen.models[0]}:{x}"].tested]
    metrics = {
        "format_version": 1,
        "protocol": chosen.protocol,
        "target": chosen.target,
        "train_days": int(target.actual.iloc[study.train].count()),
        "train_from": f"{study.days[study.train][0]:%Y-%m-%d}",
        "period": "week" if prices.is_weekly else "day",
        "test_days": len(tested),
        "test_from": f"{tested.index[0]:%Y-%m-%d}",
        "test_to": f"{tested.index[-1]:%Y-%m-%d}",
        "forecasts": score(table, widths, outcome),
        "min_gain": MIN_GAIN,
        "min_periods": MIN_PERIODS,
        "comparisons": compare_sets(table, spread, chosen.models, compared),
        "next_day": _next_day(table.iloc[-1], widths.iloc[-1]),
        "sets": sets,
        "settings": _as_flags(chosen) | {"device": device},
        "versions": {"python": platform.python_version()}
        | {x: metadata.version(x) for x in PACKAGES},
        "inputs": [
            {"name": f"{name}, as read", "sha256": _digest(data)}
            for name, data in (("prices", prices.bars), ("search", search and search.values))
            if data is not None
        ],
    }
    tables = tested, widths.loc[tested.index], outcome.drivers, outcome.lags, outcome.screen
    return Forecast(*tables, metrics, [*warnings, *notes])


def check_set_names(names: Iterable[str], reserved: Iterable[str] = ("none", "all")) -> None:
    if taken := set(names).intersection(reserved):
        raise InputError(f"the set {min(taken)} is always there; give yours another name")


def _sort_out(words: Iterable[str], series: Sequence[str]) -> dict[str, list[str]]:
    have = {fold(keyword): keyword for keyword in series}
    spelled = {fold(word): word for word in ([words] if isinstance(words, str) else words)}
    return {
        "with_series": [have[key] for key in spelled if key in have],
        "without_series": [word for key, word in spelled.items() if key not in have],
    }


def _notes(
    study: Study,
    sets: Mapping[str, Mapping[str, list[str]]],
    prices: Prices,
    settings: Settings,
) -> list[Phrase]:
    notes = [Phrase("note_from_returns")] if study.target.from_returns else []
    if prices.is_weekly:
        notes.append(Phrase("note_weekly_prices"))
        if not prices.dated_by and len(study.search.values.columns):
            notes.append(Phrase("note_week_ending"))
    if prices.finished_bars.index[-1] > study.days[-2] and not settings.test_to:
        notes.append(Phrase("note_later_prices", day=f"{study.days[-2]:%Y-%m-%d}"))
    lacking = study.target.actual.iloc[study.train.start : -1].isna()
    if lacking.any():
        days = listed(lacking.index[lacking].date, 3)
        notes.append(Phrase("note_no_target", count=int(lacking.sum()), days=days))
    for name, found in sets.items():
        if missing := found["without_series"]:
            total = len(missing) + len(found["with_series"])
            notes.append(
                Phrase(
                    "note_no_series",
                    set=name,
                    count=len(missing),
                    total=total,
                    words=listed(missing, 8),
                )
            )
    return notes


def _next_day(values: pd.Series, widths: pd.Series) -> dict[str, Any]:
    def bounds(value: float, width: float) -> dict[str, float | None]:
        ends = {"low": value - width, "high": value + width}
        return {"value": value} | {k: None if np.isnan(x) else x for k, x in ends.items()}

    forecasts = {name: bounds(float(values[name]), float(width)) for name, width in widths.items()}
    return {"date": f"{values.name:%Y-%m-%d}", "level": intervals.LEVEL, "forecasts": forecasts}


def _as_flags(settings: Settings) -> dict[str, Any]:
    values = dataclasses.asdict(settings) | {"models": ",".join(settings.models)}
    dates = {k: str(values[k]) for k in ("train_from", "test_from", "test_to") if values[k]}
    return {name: value for name, value in (values | dates).items() if value is not None}


def _digest(table: pd.DataFrame) -> str:
    digest = hashlib.sha256("\n".join(table.columns).encode())
    digest.update(table.index.to_numpy("datetime64[D]").tobytes())
    digest.update(table.fillna(-1).to_numpy(float).tobytes())
    return digest.hexdigest()
