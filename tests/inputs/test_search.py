import re

import numpy as np
import pandas as pd
import pytest

from ms_finkw import InputError
from ms_finkw.inputs.hints import Hints
from ms_finkw.inputs.search import read_search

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
    assert read_search([file("search.csv", text)]).to_dict("list") == EXPECTED


def test_a_folder_with_a_file_for_each_word(file, tmp_path):
    file("A股.csv", "date,value\n2021-03-01,1\n2021-03-02,2\n")
    file("牛市.csv", "date,value\n2021-03-01,3\n2021-03-02,4\n")
    assert read_search([tmp_path]).to_dict("list") == EXPECTED


def test_two_values_for_one_day(file):
    with pytest.raises(InputError, match="2021-03-02 牛市 has two different values"):
        read_search([file("search.csv", LONG + "2021-03-02,牛市,5\n")])


def test_google_trends(file, caplog):
    caplog.set_level("INFO")
    text = "类别：所有类别\n\n周,股市: (中国)\n2021-03-07,<1\n2021-03-14,9\n"
    assert read_search([file("a.csv", text)]).to_dict("list") == {"股市": [0.5, 9]}
    assert "weekly: 股市" in caplog.text


def test_prices_and_other_dates_in_the_same_file_are_no_series(file):
    rows = (f"2021-03-{day:02} {day} 2021-03-{day + 8} 99" for day in (7, 14))
    path = file("a.dat", "\n".join(['"Start Date" debt "Dow Date" "Dow Closing Price"', *rows]))
    with pytest.raises(InputError, match="--column search-date="):
        read_search([path])
    hints = Hints({"search-date": "start date"})
    assert read_search([path], hints).to_dict("list") == {"debt": [7, 14]}


def test_odd_series_are_named(file, caplog):
    caplog.set_level("INFO")
    day = np.arange(200)
    series = {
        "padded": (day + 1) * (day % 7 == 0),
        "turning": np.where(day < 100, day + 1, day // 7 * 7),
        "empty": day * 0,
        "sparse": (day + 1) * (day % 5 < 3),
    }
    read_search([file("a.csv", pd.DataFrame(series, pd.date_range("2021", periods=200)).to_csv())])
    for said in "padded to daily: padded", "never used: empty", "zeros: padded, sparse":
        assert said in caplog.text
    assert re.search(r"weekly from 2021-0[45]-\d\d: turning", caplog.text)
