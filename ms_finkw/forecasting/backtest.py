"""The backtest: it runs a protocol on prices and search volumes, and collects the results."""

import contextlib
import dataclasses
import functools
import hashlib
import platform
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from ms_finkw.common.errors import InputError, error_context
from ms_finkw.common.progress import capture_messages, log, short_list
from ms_finkw.common.settings import check_type, takes_settings
from ms_finkw.forecasting import paper, walk_forward
from ms_finkw.forecasting.models import ForecastModel, chosen_models
from ms_finkw.forecasting.result import Forecast, Markets
from ms_finkw.forecasting.scores import (
    INTERVAL_LEVEL,
    Outcome,
    compare_sets,
    conformal_half_widths,
    score,
)
from ms_finkw.forecasting.settings import ForecastSettings
from ms_finkw.forecasting.significance import MIN_GAIN, MIN_PERIODS
from ms_finkw.forecasting.study import Study, make_study
from ms_finkw.forecasting.timing import price_copies
from ms_finkw.inputs.prices import Prices, as_prices
from ms_finkw.inputs.search import SearchVolumes, as_search, word_of
from ms_finkw.inputs.search_tables import check_count
from ms_finkw.inputs.word_lists import as_words
from ms_finkw.report.phrases import Phrase
from ms_finkw.runtime.device import CARDS, on_the_cpu, use_device
from ms_finkw.text.folding import fold

AnyPrices: TypeAlias = pd.DataFrame | pd.Series | Prices | str | Path
AnySearch: TypeAlias = pd.DataFrame | SearchVolumes | str | Path

PROTOCOLS = {"walk-forward": walk_forward.run, "paper": paper.run}
PACKAGES = ("ms-finkw", "mindspore", "numpy", "pandas", "scipy", "statsmodels")


@takes_settings(ForecastSettings)
def forecast(
    prices: AnyPrices | Mapping[str, AnyPrices],
    search: AnySearch | None = None,
    keywords: Mapping[str, Iterable[str]] | None = None,
    **settings: Any,
) -> Any:
    """Test whether search volumes help to forecast a market.

    Each test period is forecast without keywords, with each set of them, and with all the series.

    Args:
        prices: By date, the ``close`` and perhaps the ``high``, ``low`` and ``volume``; or a
            file of them. For several markets, a mapping from their names to such tables.
        search: By date, a column for each keyword, or the columns ``keyword`` and ``value``; or a
            file or folder of them.
        keywords: The sets of words to test, by their names.
        **settings

    Returns:
        The forecasts, their ``metrics`` and the ``verdict()``, with ``plot()`` and ``save()``.
        For several markets, a mapping of such results, with a ``summary`` table and a ``save()``.

    Example:
        >>> result = ms_finkw.forecast(prices, search, {"mine": ["股市", "牛市"]}, target="volume")
        >>> print(result.verdict())
    """
    markets = prices if isinstance(prices, Mapping) else {"": prices}
    results = backtest(markets, search, keywords, ForecastSettings.from_keywords(settings))
    return results if isinstance(prices, Mapping) else results[""]


class Trial(NamedTuple):
    """One market's forecasts, before they are judged together with those of the others."""

    prices: Prices
    study: Study
    sets: dict[str, dict[str, list[str]]]
    outcome: Outcome
    notes: list[str]


def backtest(
    markets: Mapping[str, AnyPrices],
    search: AnySearch | None,
    keywords: Mapping[str, Iterable[str]] | None,
    settings: ForecastSettings,
) -> Markets:
    """Do what ``forecast`` does, with its settings as one object."""
    check_type("keywords", keywords, Mapping | None)
    check_set_names(keywords or ())
    models, sets = chosen_models(settings), {k: as_words(x) for k, x in (keywords or {}).items()}
    prices, warnings = {}, {}
    for name, given in markets.items():
        with capture_messages() as warnings[name], _about(name):
            prices[name] = as_prices(given, settings.timezone)
    zone = shared_timezone(prices.values())
    with capture_messages() as shared_warnings:
        series = None if search is None else as_search(search, zone)
    check_count(series.values.shape[1] if series else 0)

    job = functools.partial(_forecast_all, prices, series, sets, settings)
    if any(model.needs_mindspore for model in models):
        if settings.device in CARDS:
            use_device(settings.device)  # which refuses an absent one, as every command does
        results = on_the_cpu(job)  # the LSTM is too small to gain from a card
    else:
        log.info("forecasting on cpu")
        results = job()
    for name, result in zip(prices, results.values(), strict=True):
        result.notes[:0] = [*warnings[name], *shared_warnings]
    return results


def _forecast_all(
    prices: Mapping[str, Prices],
    search: SearchVolumes | None,
    sets: Mapping[str, Sequence[str]],
    settings: ForecastSettings,
) -> Markets:
    """Run the protocol on each market, and judge all the forecasts together."""
    models, trials = chosen_models(settings), {}
    for name in prices:
        with _about(name):
            trials[name] = _trial(prices[name], search, sets, models, settings)
    flags, results = _as_flags(settings, models) | {"device": "cpu"}, {}
    for name, trial in trials.items():
        others = [
            p for x in trials.values() if x is not trial for p in x.outcome.p_values().values()
        ]
        results[str(name)] = _judged(trial, others, settings, flags, len(trials))
        own = trial.prices.name or str(name)
        results[str(name)].metrics["market"] = (settings.market or own) if len(trials) == 1 else own
    return Markets(results)


def shared_timezone(markets: Iterable[Prices]) -> str:
    """Return the markets' time zone. The days of the searches are those of one zone."""
    if len(zones := {prices.timezone for prices in markets}) != 1:
        raise InputError(
            f"a run needs markets in one time zone, and has {short_list(sorted(zones)) or 'none'}"
        )
    return zones.pop()


def _about(market: str) -> contextlib.AbstractContextManager[None]:
    """Name the market in an error, if it has a name."""
    return error_context(market) if market else contextlib.nullcontext()


def _trial(
    prices: Prices,
    search: SearchVolumes | None,
    keywords: Mapping[str, Sequence[str]],
    models: Sequence[ForecastModel],
    settings: ForecastSettings,
) -> Trial:
    """Run the protocol on one market."""
    copies = price_copies(search, prices.bars) if search else []
    if search and copies:
        search = dataclasses.replace(search, values=search.values.drop(columns=copies))
    study, series = make_study(prices, search, settings), list(search.values) if search else []
    sets = {
        name: _split_by_series(words, series)
        for name, words in {**keywords, "all": list(map(word_of, series))}.items()
    }
    members = {name: found["with_series"] for name, found in sets.items()}
    outcome = PROTOCOLS[settings.protocol](study, models, members, settings)
    notes: list[str] = [Phrase("note_price_copies", words=short_list(copies))] if copies else []
    notes += [*_notes(study, sets, prices, settings), *outcome.notes]
    for note in notes:
        log.warning("%s", note)
    return Trial(prices, study, sets, outcome, notes)


def _judged(
    trial: Trial,
    other_tests: Sequence[float],
    settings: ForecastSettings,
    flags: dict[str, Any],
    markets: int,
) -> Forecast:
    """Score one market's forecasts. ``other_tests`` are the p-values of the other markets."""
    prices, study, sets, outcome, notes = trial
    if settings.protocol != "paper":
        flags = flags | {"refit_every": settings.refit_every or study.frequency.per_year}
    target, days = study.target, slice(study.first_test, None)
    means = {name: fitted.fits.mean(axis=0) for name, fitted in outcome.forecasts.items()}
    table = pd.DataFrame({"actual": target.actual.iloc[days], **means})
    errors, spread = table.iloc[:, 1:].sub(table["actual"], axis=0), target.spread.iloc[days]
    widths = errors.apply(
        lambda x: conformal_half_widths(x.to_numpy(), spread.to_numpy(), target.horizon)
    )
    tested = table.dropna()
    metrics = {
        "format_version": 1,
        "protocol": settings.protocol,
        "target": settings.target,
        "from_returns": bool(target.from_returns) and settings.target == "volatility",
        "train_days": int(target.actual.iloc[study.train].count()),
        "train_from": f"{study.days[study.train][0]:%Y-%m-%d}",
        "period": prices.period,
        "horizon": target.horizon,
        "markets": markets,
        "test_days": len(tested),
        "test_from": f"{tested.index[0]:%Y-%m-%d}",
        "test_to": f"{tested.index[-1]:%Y-%m-%d}",
        "forecasts": score(table, widths, outcome, study, other_tests),
        "min_gain": MIN_GAIN,
        "min_periods": MIN_PERIODS,
        "comparisons": compare_sets(table, spread, outcome.forecasts, target.horizon),
        "next_day": _next_day(table.iloc[-1], widths.iloc[-1]),
        "sets": sets,
        "mentions": list(study.search.documents),
        "settings": flags,
        "versions": dict(_versions()),
        "inputs": [
            {"name": f"{name}, as read", "sha256": _digest(data)}
            for name, data in (("prices", prices.bars), ("search", study.search.values))
            if len(data.columns)
        ],
    }
    tables = tested, widths.loc[tested.index], outcome.drivers, outcome.lags, outcome.screen
    return Forecast(*tables, outcome.factors, outcome.attention, metrics, notes)


def check_set_names(names: Iterable[str], reserved: Iterable[str] = ("none", "all")) -> None:
    """Raise an InputError if a keyword set has one of the ``reserved`` names."""
    if taken := set(names).intersection(reserved):
        raise InputError(f"the set {min(taken)} is always there; give yours another name")


def _split_by_series(words: Iterable[str], series: Sequence[str]) -> dict[str, list[str]]:
    """Split the words into those that have a search series and those that do not."""
    have: defaultdict[str, list[str]] = defaultdict(list)
    for name in series:
        have[fold(word_of(name))].append(name)
    spelled = {fold(word): word for word in as_words(words)}
    return {
        "with_series": [name for key in spelled for name in have.get(key, ())],
        "without_series": [word for key, word in spelled.items() if key not in have],
    }


def _notes(
    study: Study,
    sets: Mapping[str, Mapping[str, list[str]]],
    prices: Prices,
    settings: ForecastSettings,
) -> list[Phrase]:
    """Return the report's notes about the prices, the target and the words without a series."""
    notes = [Phrase("note_from_returns")] if study.target.from_returns else []
    if prices.period == "week" and not prices.dated_by and len(study.search.values.columns):
        notes.append(Phrase("note_week_ending"))
    if prices.finished_bars.index[-1] > study.days[-2] and not settings.test_to:
        notes.append(Phrase("note_later_prices", day=f"{study.days[-2]:%Y-%m-%d}"))
    lacking = study.target.actual.iloc[study.train.start : study.test.stop].isna()
    if lacking.any():
        days = short_list(lacking.index[lacking].date, 3)
        notes.append(Phrase("note_no_target", count=int(lacking.sum()), days=days))
    for name, found in sets.items():
        if missing := found["without_series"]:
            count, words = len(missing), short_list(missing, 8)
            total = count + len(set(map(word_of, found["with_series"])))
            notes.append(Phrase("note_no_series", set=name, count=count, total=total, words=words))
    return notes


def _next_day(values: pd.Series, widths: pd.Series) -> dict[str, Any]:
    """Return each forecast for the day after the test, with its interval."""

    def bounds(value: float, width: float) -> dict[str, float | None]:
        """Return the value with the ends of its interval, which are None if unknown."""
        ends = {"low": value - width, "high": value + width}
        return {"value": value} | {k: None if np.isnan(x) else x for k, x in ends.items()}

    forecasts = {name: bounds(float(values[name]), float(width)) for name, width in widths.items()}
    return {"date": f"{values.name:%Y-%m-%d}", "level": INTERVAL_LEVEL, "forecasts": forecasts}


def _as_flags(settings: ForecastSettings, models: Sequence[ForecastModel]) -> dict[str, Any]:
    """Return the settings as the flags that would repeat the run."""
    names = ",".join(model.name for model in models if model.takes_keywords)
    values = dataclasses.asdict(settings) | {"models": names}
    dates = {k: str(values[k]) for k in ("train_from", "test_from", "test_to") if values[k]}
    return {name: value for name, value in (values | dates).items() if value is not None}


@functools.cache
def _versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {x: metadata.version(x) for x in PACKAGES}


def _digest(table: pd.DataFrame) -> str:
    """Return the SHA-256 of a table's columns, dates and values."""
    digest = hashlib.sha256("\n".join(table.columns).encode())
    digest.update(table.index.to_numpy("datetime64[D]").tobytes())
    digest.update(table.fillna(-1).to_numpy(float).tobytes())
    return digest.hexdigest()
