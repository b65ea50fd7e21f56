import re

import numpy as np
import pandas as pd
import pytest
from simulate_files import downloads

from ms_finkw import InputError
from ms_finkw.inputs.options import MarketOptions
from ms_finkw.inputs.search import as_search, read_search

LONG = (
    "date,keyword,value\n2021-03-01,A股,1\n2021-03-02,ａ股,2\n"
    "2021-03-01,牛市,3\n2021-03-02,牛市,4\n"
)
EXPECTED = {"A股": [1, 2], "牛市": [3, 4]}


@pytest.mark.parametrize(
    "text",
    [
        LONG,
        "百度指数,全国,每日,PC\n日期,A股,牛市\n20210301,1,3\n20210302,2,4\n",
        ",A股,牛市\nDate,M001,M002\n20210301,1,3\n20210302,2,4\n",
        "index,date,A股,牛市,year\n0,20210301,1,3,2021\n1,20210302,2,4,2021\n",
        "date,word,type,value\n20210301,A股,all,1\n20210302,A股,all,2\n20210302,A股,pc,9\n"
        "20210301,牛市,pc,3\n20210302,牛市,pc,4\n",
        "日期,牛市,Ａ股,area,备注\n2021/3/2,4,2,0,已核对\n2021/3/1,3,1,0,\n",
        "keyword,type,date,index\n['A股'],all,2021-03-01,1\n['A股'],all,2021-03-02,2\n"
        "['A股'],pc,2021-03-02,9\n['牛市'],all,2021-03-01,3\n['牛市'],all,2021-03-02,4\n",
    ],
)
def test_long_and_wide(file, text):
    assert read_search([file("search.csv", text)]).values.to_dict("list") == EXPECTED


def test_a_folder_with_a_file_for_each_word(file, tmp_path):
    file("A股.csv", "date,value\n2021-03-01,1\n2021-03-02,2\n")
    file("牛市.csv", "date,value\n2021-03-01,3\n2021-03-02,4\n")
    assert read_search([tmp_path]).values.to_dict("list") == EXPECTED


def test_two_values_for_one_day(file):
    with pytest.raises(InputError, match="2021-03-02 牛市 has two different values"):
        read_search([file("search.csv", LONG + "2021-03-02,牛市,5\n")])


def test_google_trends(file, caplog):
    caplog.set_level("INFO")
    text = "类别：所有类别\n\n周,股市: (中国)\n2021-03-07,<1\n2021-03-14,9\n"
    assert read_search([file("a.csv", text)]).values.to_dict("list") == {"股市": [0.5, 9]}
    assert "weekly: 股市" in caplog.text


def test_prices_and_other_dates_in_the_same_file_are_no_series(file):
    rows = (f"2021-03-{day:02} {day} 2021-03-{day + 8} 99" for day in (7, 14))
    path = file("a.dat", "\n".join(['"Start Date" debt "Dow Date" "Dow Closing Price"', *rows]))
    with pytest.raises(InputError, match="--column search-date="):
        read_search([path])
    hints = MarketOptions({"search-date": "start date"})
    assert read_search([path], hints).values.to_dict("list") == {"debt": [7, 14]}


def test_odd_series_are_named(file, caplog):
    caplog.set_level("INFO")
    day = np.arange(200)
    series = {
        "padded": (day + 1) * (day % 7 == 0),
        "turning": np.where(day < 100, 1 + day**2 % 97, day // 7 * 7),
        "lines": np.interp(day, day[::7], day[::7] ** 2 % 97 * 50),
        "empty": day * 0,
        "sparse": (1 + day**2 % 97) * (day % 5 < 3),
    }
    read_search([file("a.csv", pd.DataFrame(series, pd.date_range("2021", periods=200)).to_csv())])
    for said in (
        "padded to daily: padded",
        "never used: empty",
        "interpolated: lines",
        "zeros: padded, sparse",
    ):
        assert said in caplog.text
    assert re.search(r"weekly from 2021-0[45]-\d\d: turning", caplog.text)


def both_ways(file, frame):
    """What is read from the frame as a file, which must be what is taken from the frame itself."""
    search = read_search([file("a.csv", frame.to_csv())])
    pd.testing.assert_frame_equal(as_search(frame).values, search.values, check_freq=False)
    return search


@pytest.mark.parametrize(
    ("stamp", "day"),
    [
        ("2014-01-05T16:00:00Z", 6),
        ("2014-01-05 16:00:00", 6),  # it may be UTC
        ("2014-01-06 00:00:00+00:00", 6),
        ("2014-01-06 15:00:00+08:00", 6),
        ("2014-01-05T15:00:00Z", 6),  # midnight in Tokyo
        ("2014-01-06 00:00:00+09:00", 6),
        ("2014-01-06 00:00:00-05:00", 7),  # that day ends at 13:00 on the 7th in Shanghai
    ],
)
def test_a_stamp_counts_for_the_markets_day(file, stamp, day):
    frame = pd.DataFrame({"股市": [5]}, pd.DatetimeIndex([stamp], name="date"))
    assert list(both_ways(file, frame).values.index.day) == [day]


@pytest.mark.parametrize("name", ["week ending", "Week_End", "End Date", "截止日期"])
def test_a_header_that_says_last_day_moves_weeks_and_not_days(file, name):
    for step, first in ("7D", "2021-03-07"), ("D", "2021-03-13"):
        frame = pd.DataFrame(
            {"股市": [5, 7, 6]}, pd.date_range("2021-03-13", periods=3, freq=step, name=name)
        )
        assert both_ways(file, frame).values.index[0] == pd.Timestamp(first)


def test_an_unfinished_week_is_left_out(file, caplog):
    weeks = pd.date_range("2021-04-11", periods=3, freq="7D", name="date")
    frame = pd.DataFrame({"股市": [65, 66, 9], "isPartial": [False, False, True]}, weeks)
    assert both_ways(file, frame).values.to_dict("list") == {"股市": [65, 66]}
    assert "unfinished period of 2021-04-25" in caplog.text


@pytest.mark.parametrize(
    ("names", "close", "kept"),
    [
        (["Close", "Open", "Volume", "next_return", "股市"], 10, ["股市"]),
        (["收盘价", "成交量", "明日涨跌幅", "股市"], 10.5, ["股市"]),
        (["收盘价", "成交量"], 10, ["成交量", "收盘价"]),
    ],
)
def test_market_data_in_the_same_sheet_is_no_series(file, names, close, kept):
    frame = pd.DataFrame(close, pd.date_range("2021-03-01", periods=2, name="date"), names)
    assert list(both_ways(file, frame).values) == kept


TRUE = pd.DataFrame(
    np.exp(np.random.default_rng(0).normal(0, 0.2, (730, 2)) + np.arange(730)[:, None] / 300),
    pd.date_range("2020-01-01", periods=730, name="date"),
    ["牛市", "股市"],
)


@pytest.mark.parametrize("pasted", [False, True])
def test_downloads_that_overlap_are_put_on_one_scale(file, pasted):
    pieces = downloads(TRUE, 150, 20)
    pieces = [pd.concat(pieces)] if pasted else pieces[::-1]
    search = read_search([file(f"{n}.csv", piece.to_csv()) for n, piece in enumerate(pieces)])
    assert np.log(search.values / TRUE).std().max() < 0.02
    assert not search.seams


def test_downloads_that_only_meet_have_seams(file):
    pieces = downloads(TRUE, 100)
    expected = {word: list(TRUE.index[100::100]) for word in TRUE}
    assert (
        read_search([file(f"{n}.csv", x.to_csv()) for n, x in enumerate(pieces)]).seams == expected
    )
    assert both_ways(file, pd.concat(pieces)).seams == expected

    quarters = TRUE.groupby(TRUE.index.to_period("Q"))
    together = pd.concat((100 * x / x.max(axis=None)).round() for _, x in quarters)
    assert as_search(together).seams["股市"] == list(pd.date_range("2020-04", "2021-10", freq="QS"))
    assert not as_search(*downloads(TRUE, 730)).seams


def test_downloads_that_disagree_in_more_than_scale_are_refused(file):
    first, second = TRUE[:100], TRUE[50:] * np.random.default_rng(1).uniform(1, 2, (680, 2))
    with pytest.raises(InputError, match="2020-02-20 牛市 has two different values"):
        read_search([file("a.csv", first.to_csv()), file("b.csv", second.to_csv())])


def test_one_word_from_two_sources_gives_two_series(file):
    path = file("a.csv", "date,agoda,Agoda\n2011-1,5,70\n2011-2,6,90\n2011-3,8,20\n")
    found = read_search([path]).values
    assert found.to_dict("list") == {"agoda": [5, 6, 8], "Agoda (2)": [70, 90, 20]}
