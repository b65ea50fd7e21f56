import pytest

from ms_finkw import InputError
from ms_finkw.inputs.prices import read_prices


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
    close = read_prices(file("prices.csv", text, encoding))["close"]
    assert close.set_axis(close.index.day).to_dict() == {1: 5418.78, 2: 5349.63}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("date;close\n2021-03-01;5.418\n2021-03-02;5.349\n", "decimal mark or a thousands"),
        ("", "found no table"),
        ("date,open\n2021-03-01,1\n2021-03-02,1\n", "no column is named close"),
        ("date,close\n2021-03-01,1\n2021-03-01,2\n", "2021-03-01 has two different closes"),
        ("date,close\n2021-03-01,1\n2021-03-02,high\n", "'high' is not a number"),
        ("date,close\n2021-03-01,1\n2021-03-02,5,349.63\n", "line 3: more cells"),
        ("date,close\n2021-01-31,1\n2021-02-28,2\n2021-03-31,3\n", "daily ones are needed"),
    ],
)
def test_a_refusal_names_the_file_and_the_cause(file, text, message):
    with pytest.raises(InputError, match=rf"prices\.csv.*{message}"):
        read_prices(file("prices.csv", text))


def test_high_low_and_volume_are_optional_one_by_one(file):
    text = "日期,最高价,最低价,收盘价,成交量\n20210301,9,7,8,1.2M\n20210302,9,-,8,2M\n"
    prices = read_prices(file("prices.csv", text))
    assert prices.count().to_dict() == {"close": 2, "high": 2, "low": 1, "volume": 0}
