import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlwt

from ms_finkw import InputError
from ms_finkw.inputs.options import MarketOptions
from ms_finkw.inputs.prices import as_prices, read_prices


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("date,close\n2021-03-01,5418.78\n2021-03-02,5349.63\n", "utf-8"),
        ("Close;Date\r\n5349,63;2021/3/2\r\n;\r\n5418,78;2021/3/1\r\n", "utf-8-sig"),
        (
            "日线\n日期\t前收盘\t收盘价\n20210301\t1\t5418.78\n20210302\t2\t5349.63\n来源\n",
            "gbk",
        ),
        ('日期,收盘\n2021年3月1日,"5,418.78"\n2021年3月2日,"5,349.63"\n2021年3月3日,-\n', "utf-16"),
    ],
)
def test_one_table_as_people_save_it(file, text, encoding):
    close = read_prices(file("prices.csv", text, encoding)).bars["close"]
    assert close.set_axis(close.index.day).to_dict() == {1: 5418.78, 2: 5349.63}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("date;close\n2021-03-01;5.418\n2021-03-02;5.349\n", "decimal mark or a thousands"),
        ("", "found no table"),
        ("date,close\n2021-03-O1,1\n2021-03-02,2\n2021-03-03,2\n", "line 2: '2021-03-O1' is not"),
        ("date,close\n2021-03-01,1\n9999-12-31,2\n", "'9999-12-31' is not a date"),
        ("date,open,close\n20210301,1,2\ndate,close,open\n20210302,1,2\n", "line 3: another table"),
        ("日期,收盘市盈率\n2021-03-01,1\n2021-03-02,2\n", "no column is named close"),
        ("date,open\n2021-03-01,1\n2021-03-02,1\n", "no column is named close"),
        ("date,close\n2021-03-01,1\n2021-03-01,2\n", "2021-03-01 has two different closes"),
        ("date,close\n2021-03-01,1\n2021-03-02,high\n", "'high' is not a number"),
        ("date,close\n2021-03-01,1\n2021-03-02,5,349.63\n", "line 3: more cells"),
        ("date,close\n2021-01-31,1\n2021-04-30,2\n2021-07-31,3\n", "weekly or monthly ones"),
    ],
)
def test_a_refusal_names_the_file_and_the_cause(file, text, message):
    with pytest.raises(InputError, match=rf"prices\.csv.*{message}"):
        read_prices(file("prices.csv", text))


def test_high_low_and_volume_are_optional_one_by_one(file):
    text = "日期,最高价,最低价,收盘价,成交量\n20210301,9,7,8,少\n20210302,9,-,8,多\n"
    prices = read_prices(file("prices.csv", text)).bars
    assert prices.count().to_dict() == {"close": 2, "high": 2, "low": 1, "volume": 0}


def closes(path, **hints):
    close = read_prices(path, MarketOptions(**hints)).bars["close"]
    return close.set_axis(close.index.day).to_dict()


@pytest.mark.parametrize(
    "head",
    [
        "日期Date,前收盘PreClose,收盘Close",
        "Iddate,Idpreclose,Idclose",
        "Trddt,Idxtrd01,Idxtrd05\n交易日期,开盘指数,收盘指数\n没有单位,点,点",
        "Price,Open,Close\nTicker,000300.SS,000300.SS\nDate,,",
        "起始,2021-03-01\n截止,2021-03-02\n日期,开盘,收盘",
        "指标名称,沪深300:开盘价,沪深300:收盘价\n频率,日,日\n更新时间,2024-05-08,2024-05-08",
        ",open,close",
        "Date,PX_OPEN,PX_LAST",
        "<DATE>,<OPEN>,<CLOSE>",
        "000300 沪深300 日线\n  日期\t  开盘\t  收盘",
    ],
)
def test_headers_of_many_vendors(file, head):
    assert closes(file("a.csv", f"{head}\n2021-03-01,9,1\n2021-03-02,9,2\n")) == {1: 1, 2: 2}


ROWS = [["日期", "收盘价(元)"], [datetime.date(2021, 3, 1), 1.5], [44257, 2], [], ["数据来源"]]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_every_kind_of_table_whatever_its_suffix(file, tmp_path):
    old = xlwt.Workbook()
    sheet = old.add_sheet("行情")
    for line, row in enumerate(ROWS):
        for column, value in enumerate(row):
            sheet.write(line, column, value)
    old.save(tmp_path / "a.xls")
    frame = pd.DataFrame({"close": [1.5, 2]}, pd.date_range("2021-03-01", periods=2))
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_csv(tmp_path / "a.csv.gz")
    file("text.xls", frame.to_csv(sep="\t"), "gbk")
    file("page.xls", frame.to_html())
    workbook(tmp_path / "a.xlsx", 说明=[["无"]], 行情=ROWS)
    for path in tmp_path.iterdir():
        assert closes(path) == {1: 1.5, 2: 2}, path


def test_two_sheets_need_a_choice(tmp_path):
    path = workbook(tmp_path / "a.xlsx", 沪=ROWS, 深=[ROWS[0], [44256, 7], [44257, 8]])
    with pytest.raises(InputError, match=r"沪, 深 each hold a table.*--sheet"):
        closes(path)
    assert closes(path, sheets=["深"]) == {1: 7, 2: 8}


def test_stacked_indexes_need_a_choice(file):
    rows = [
        f"{code},2021-03-0{day},{day * n}" for n, code in ((1, 300), (5, 399006)) for day in (1, 2)
    ]
    path = file("a.csv", "\n".join(["Indexcd,date,close", *rows]))
    with pytest.raises(InputError, match=r"several indexes: 300, 399006.*--code"):
        closes(path)
    assert closes(path, code="000300.SH") == {1: 1, 2: 2}
    with pytest.raises(InputError, match=r"no row is of 000001\.SH"):
        closes(file("b.csv", "code,date,close\n000001.SZ,2021-03-01,1\n"), code="000001.SH")


def test_two_columns_need_a_choice(file):
    path = file("a.csv", "date,close,close\n2021-03-01,1,5\n2021-03-02,2,6\n")
    with pytest.raises(InputError, match=r"close \(column 3\).*--column close="):
        closes(path)
    assert closes(path, columns={"close": "3"}) == {1: 5, 2: 6}


@pytest.mark.parametrize("extra", [["2021-03-06"], pd.date_range("2021-03-01", "2021-04-30")])
def test_closes_carried_over_to_weekends_are_dropped_and_named(file, caplog, extra):
    true = pd.Series(range(1, 46), pd.bdate_range("2021-03-01", "2021-04-30"), name="close")
    padded = true.reindex(true.index.union(pd.DatetimeIndex(extra))).ffill()
    assert list(read_prices(file("a.csv", padded.to_csv())).bars.index) == list(true.index)
    assert "2021-03-06" in caplog.text


@pytest.mark.parametrize(
    "stamp",
    [
        "{before} 16:00:00+00:00",
        "{before}T16:00:00.000Z",
        "{before} 16:00:00",  # UTC without its zone, which shows by the Sundays
        "{day} 07:00 UTC",
        "{day} 00:00:00+09:00",
        "{day} 00:00:00-05:00",
        "{day} 16:00:00",
        "{before} 15:00:00Z",  # midnight in Tokyo
        "{day} 16:00:00-05:00",  # New York's close, which is the next morning in Shanghai
        "{day}T23:59:59.999Z",
    ],
)
def test_stamps_in_any_zone_give_the_markets_day(file, stamp):
    days = pd.bdate_range("2021-03-01", periods=10)
    stamps = [stamp.format(day=x.date(), before=(x - pd.Timedelta(days=1)).date()) for x in days]
    path = file("a.csv", pd.DataFrame({"date": stamps, "close": range(50, 60)}).to_csv(index=False))
    assert list(read_prices(path).bars.index) == list(days)


@pytest.mark.parametrize(
    ("head", "last"),
    [
        ("Date,High,Low,Close,Adj Close", (10, 10)),
        ("日期,最高,最低,收盘价,收盘价(后复权)", (10, 10)),
        ("date,high,low,close,close_qfq", (10, 10)),
        ("trade_date,high,low,close,adj_factor", (0.5, 1)),
    ],
)
def test_adjusted_prices_are_taken_and_the_range_is_scaled_alike(file, head, last):
    path = file("a.csv", f"{head}\n20210301,22,18,20,{last[0]}\n20210302,11,9,10,{last[1]}\n")
    assert read_prices(path).bars.iloc[:, :3].to_numpy().tolist() == [[10, 11, 9]] * 2
    assert closes(path, columns={"close": "4"}) == {1: 20, 2: 10}


def test_a_crash_is_no_split():
    close = pd.Series(100.0 + np.arange(40) % 2, pd.bdate_range("2021-03-01", periods=40))
    close.iloc[30:] *= 0.7
    split = pd.DataFrame({"close": close, "high": close * 1.01, "low": close * 0.99})
    crash = split.assign(high=np.maximum(split["high"], close.shift().bfill()))
    assert [list(as_prices(x).splits) for x in (split, crash)] == [[close.index[30]], []]


def test_a_change_of_unit_that_lasts_is_undone_and_a_locked_day_is_not():
    days = pd.bdate_range("2021-03-01", periods=60)
    bars = pd.DataFrame({"close": 10.0, "high": 11.0, "low": 9.0, "volume": 5e6}, days)
    bars.iloc[20] = 10, 10, 10, 4e4
    changed = bars.assign(volume=bars["volume"] / np.repeat([1, 100], 30))
    np.testing.assert_allclose(as_prices(changed).bars["volume"], bars["volume"])


@pytest.mark.parametrize(
    ("step", "last", "unfinished"),
    [
        ("B", "2021-04-30 10:31", True),
        ("B", "2021-04-30 15:00", False),
        ("W-FRI", "2021-05-05", True),
        ("W-FRI", "2021-05-07", False),
    ],
)
def test_a_last_bar_that_was_still_trading(step, last, unfinished):
    days = pd.date_range(
        end=pd.Timestamp(last).normalize() - pd.Timedelta(days=1), periods=20, freq=step
    )
    close = pd.Series(np.arange(100.0, 121), days.append(pd.DatetimeIndex([last])))
    assert as_prices(close).ends_unfinished == unfinished


def test_parquet_keeps_its_zone(tmp_path):
    days = pd.bdate_range("2021-03-01", periods=3)
    stamps = days.tz_localize("Asia/Shanghai").tz_convert("UTC")
    pd.DataFrame({"close": [1, 2, 3]}, stamps).to_parquet(tmp_path / "a.parquet")
    assert closes(tmp_path / "a.parquet") == {1: 1, 2: 2, 3: 3}


@pytest.mark.parametrize("volume_is_adjusted", [False, True])
def test_the_volume_has_no_step_at_a_split(volume_is_adjusted):
    shares = pd.Series(np.repeat([1.0, 4], 30), pd.bdate_range("2021-03-01", periods=60))
    bars = pd.DataFrame(
        {
            "close": 40 / shares,
            "Adj Close": 10,
            "volume": 1e6 * (1 if volume_is_adjusted else shares),
        }
    )
    np.testing.assert_allclose(as_prices(bars).bars["volume"], 1e6)


@pytest.mark.parametrize("form", ["%Y-%m", "%Y年%m月", "%Y%m", "%b %Y", "%m/%d/%Y", "%d/%m/%Y"])
def test_a_monthly_rate_in_any_spelling(file, form):
    months = pd.date_range("2019-01-01", periods=30, freq="MS")
    rows = "".join(f"{month:{form}},{n - 3}\n" for n, month in enumerate(months))
    closes = read_prices(file("cpi.csv", "月份,close\n" + rows)).bars["close"]
    assert list(closes.index) == list(months) and list(closes) == list(range(-3, 27))
