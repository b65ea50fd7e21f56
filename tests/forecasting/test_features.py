import numpy as np
import pandas as pd
import pytest

from ms_finkw.forecasting.features import search_features
from ms_finkw.forecasting.timing import Periods, periods_of
from ms_finkw.inputs.frequency import (
    by_last_day,
    measured,
    only_daily,
    steady_from,
    without_false_zeros,
)
from ms_finkw.inputs.prices import as_prices
from ms_finkw.inputs.search import SearchVolumes, as_search

DATES = pd.date_range("2020-01-05", periods=700)  # from a Sunday
CALENDAR = DATES[DATES.day_of_week < 5]
VOLUMES = pd.Series(np.exp(np.random.default_rng(0).normal(7, 0.1, 700)), DATES)
WEEKLY = VOLUMES[::7]


def features(volumes, calendar=CALENDAR, delay=0, seams=()):
    periods = periods_of(as_prices(pd.Series(1.0, calendar)), calendar)
    search = SearchVolumes(volumes.to_frame("x"), {"x": seams} if len(seams) else {})
    return search_features(search, periods, [delay])[0]


def level(volumes, calendar=CALENDAR, **how):
    return pd.Series(features(volumes, calendar, **how).values[:, 0, 0], calendar)


def first_to_know(volumes, day, **how):
    changed = volumes.mask(volumes == volumes[day], volumes[day] * 2)
    return f"{(level(changed, **how) != level(volumes, **how)).idxmax():%Y-%m-%d}"


@pytest.mark.parametrize(
    ("day", "delay", "expected"),
    [
        ("2021-03-02", 0, "2021-03-03"),
        ("2021-03-02", 1, "2021-03-04"),
        ("2021-03-06", 0, "2021-03-08"),  # a Saturday counts before Monday's open
        ("2021-03-07", 1, "2021-03-09"),
    ],
)
def test_a_volume_is_used_from_the_first_open_after_it_is_out(day, delay, expected):
    assert first_to_know(VOLUMES, day, delay=delay) == expected


def test_a_holiday_counts_before_the_next_open():
    calendar = CALENDAR.difference(pd.date_range("2021-10-01", "2021-10-07"))
    assert first_to_know(VOLUMES, "2021-10-04", calendar=calendar) == "2021-10-08"


@pytest.mark.parametrize(
    "volumes",
    [
        WEEKLY,
        WEEKLY.reindex(DATES, fill_value=0),
        WEEKLY.reindex(DATES).ffill(),
        pd.concat([VOLUMES[:210], WEEKLY[30:]]),
    ],
    ids=["plain", "padded with zeros", "repeated", "daily at first"],
)
def test_a_week_waits_for_its_end(volumes):
    assert first_to_know(volumes, "2021-03-07") == "2021-03-15"
    assert features(volumes).known["x"][250:].all()
    assert steady_from(volumes, 5) == DATES[231 if len(volumes) == 280 else 7]


@pytest.mark.parametrize("period", ["W", "M"])
def test_a_mean_repeated_on_trading_days_is_never_used_before_its_period_ends(period):
    """Holidays make its changes come at uneven times."""
    days = CALENDAR[np.random.default_rng(0).random(len(CALENDAR)) > 0.1]
    periods = days.to_period(period)
    means = VOLUMES[days].groupby(periods).transform("mean")
    ends = dict(zip(means, periods.end_time.normalize(), strict=True))
    used = by_last_day(measured(means.asfreq("D")))[DATES[14] :]
    assert all(day >= ends[value] for day, value in used.items())
    assert len(used) > 90 if period == "W" else used.empty
    assert only_daily(means)["2020-03":].empty


def test_a_daily_series_is_left_as_it_is():
    assert by_last_day(VOLUMES).equals(VOLUMES[1:])


def test_a_gap_is_filled_briefly_and_from_the_past():
    gap = level(VOLUMES.drop(pd.date_range("2021-03-02", "2021-04-01")))
    assert gap["2021-03-02":"2021-03-08"].to_numpy() == pytest.approx(gap["2021-03-02"], rel=0.1)
    assert not gap["2021-03-09":"2021-04-02"].any()


def test_trend_and_weekday_are_gone():
    shaped = level(VOLUMES * np.exp(np.arange(700) / 300 - (DATES.day_of_week == 2)))[250:]
    assert shaped.groupby(shaped.index.day_of_week).mean().abs().max() < 0.5
    assert shaped.corr(level(VOLUMES)) > 0.95


@pytest.mark.parametrize("value", [0.0, 500.0])
def test_a_series_that_never_changes_says_nothing(value):
    assert not level(pd.Series(value, DATES)).any()


def test_a_zero_is_a_gap_only_amid_large_values():
    search = pd.DataFrame({"busy": [900, 950, 0, 940], "rare": [0, 5, 0, 0]}, CALENDAR[:4])
    assert without_false_zeros(search).isna().sum().to_dict() == {"busy": 1, "rare": 0}


def test_zeros_on_closed_days_are_as_absent_rows():
    trading = VOLUMES[CALENDAR]
    assert level(trading.reindex(DATES, fill_value=0))[100:].corr(level(trading)) > 0.98


def test_the_first_week_of_a_series_that_turns_weekly_waits_too():
    assert first_to_know(pd.concat([VOLUMES[:420], WEEKLY[60:]]), "2021-02-28") == "2021-03-08"


def test_a_fortnight_waits_for_its_end():
    assert first_to_know(VOLUMES[::14], "2021-02-28") == "2021-03-15"


def test_a_long_gap_that_was_interpolated_is_a_gap():
    with_gap = VOLUMES.drop(DATES[400:420])
    assert level(with_gap.asfreq("D").interpolate()).equals(level(with_gap))


def test_a_signed_series_keeps_its_negative_half():
    signed = (VOLUMES - VOLUMES.mean()) / VOLUMES.std()
    assert features(signed).known["x"][20:].all()
    assert level(signed)[50:].corr(level(VOLUMES)) > 0.98


def test_a_code_for_missing_is_a_gap():
    missing = DATES[[100, 300, 301]]
    assert level(VOLUMES.mask(DATES.isin(missing), -1)).equals(level(VOLUMES.drop(missing)))


def test_the_scales_on_either_side_of_a_seam_do_not_matter():
    scales = np.repeat([1, 30, 0.1, 4], 175)
    scaled, plain = (level(x, seams=DATES[175::175]) for x in (VOLUMES * scales, VOLUMES))
    np.testing.assert_allclose(scaled, plain, atol=1e-4)
    assert plain.corr(level(VOLUMES)) > 0.9


def features_of_mentions(counts, documents=100):
    days = pd.date_range("2020-01-01", periods=len(counts), name="date")
    rows = pd.DataFrame(
        {"keyword": "股市", "value": 0, "count": counts, "documents": documents}, days
    )
    trading = pd.bdate_range(days[0], days[-1])
    return search_features(as_search(rows), Periods(trading, trading, trading[:0]))[0]


def test_a_rare_words_mentions_stay_small_and_a_common_words_have_unit_size():
    random = np.random.default_rng(0)
    rare, common = (features_of_mentions(random.poisson(x, 1500)).values for x in (0.01, 20))
    assert np.abs(rare).max() < 3 and rare.std() < 0.4
    assert common.std() == pytest.approx(1, abs=0.1)


def test_mentions_look_only_back_and_a_day_without_documents_is_a_gap():
    counts = np.random.default_rng(0).poisson(5, 400)
    before = features_of_mentions(counts)
    after = features_of_mentions(np.r_[counts[:301], counts[301:] + 30])
    row = before.known.index.get_loc("2020-10-28")  # the day of the first changed count
    np.testing.assert_array_equal(after.values[: row + 1], before.values[: row + 1])
    assert after.values[row + 1, 0, 0] > 3

    is_open = np.arange(400) // 30 != 5
    gap = features_of_mentions(counts * is_open, 100 * is_open)
    assert not gap.known.loc["2020-06-10":"2020-06-25"].any(axis=None)
