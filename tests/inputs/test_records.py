"""Finding the text and the dates of documents, in tables and JSON as people have them."""

import datetime
import json

import pandas as pd
import pytest

from ms_finkw import InputError
from ms_finkw.inputs.documents import documents_in
from ms_finkw.inputs.options import Calendar, TableOptions
from ms_finkw.inputs.publication import date_within, day_of, time_in

POSTS = ["北向资金今天又流出了", "券商板块午后拉升，明天看高一线", "融资余额连续三天下降", "摘要"]
DAYS = ["2021-03-01", "2021-03-02", "2021-03-13", "2021-03-14"]
TABLE = pd.DataFrame(
    {"编号": [1614556800, 1614556801, 3, 4], "研报": POSTS, "作者": "某某", "日期": DAYS}
)
EXPECTED = list(zip(POSTS, DAYS, strict=True))


def read(path, **columns):
    documents = documents_in(path, TableOptions(columns), dated=True)
    return [(x.text or x.title, x.time and str(day_of(x.time, Calendar()))) for x in documents]


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize(("name", "separator"), [("a.csv", ","), ("a.csv", ";"), ("a.txt", "\t")])
def test_the_only_prose_is_the_text(file, monkeypatch, name, separator, header, streamed):
    if streamed:
        monkeypatch.setattr("ms_finkw.inputs.grids.HEAD_BYTES", 100)
        monkeypatch.setattr("ms_finkw.inputs.files.HEAD_BYTES", 100)
    text = "股吧帖子\n\n" + TABLE.to_csv(sep=separator, header=header, index=False)
    assert read(file(name, text, "gbk")) == EXPECTED


def test_other_formats_of_any_size(tmp_path, monkeypatch):
    monkeypatch.setattr("ms_finkw.inputs.grids.HEAD_BYTES", 100)
    monkeypatch.setattr("ms_finkw.inputs.documents.MAX_TABLE_BYTES", 100)
    table = TABLE.assign(日期=pd.to_datetime(DAYS))
    table.to_excel(tmp_path / "a.xlsx", startrow=2)
    table.to_parquet(tmp_path / "a.parquet")
    TABLE.assign(日期=table["日期"].astype("datetime64[ms]").astype(int)).to_json(
        tmp_path / "a.json", orient="records", lines=True
    )
    for path in tmp_path.glob("a.*"):
        assert read(path) == EXPECTED, path


def test_doubts_name_the_flag_that_settles_them(file):
    path = file("a.csv", TABLE.assign(点评=POSTS[::-1], 入库日期="2030-01-01").to_csv())
    with pytest.raises(InputError, match=r"研报.*点评.*--column text=NAME"):
        read(path)
    with pytest.raises(InputError, match=r"日期.*入库日期.*--column text-date=NAME"):
        read(path, text="研报")
    assert read(path, text="研报", **{"text-date": "日期"}) == EXPECTED


def test_a_table_without_prose_is_refused(file):
    with pytest.raises(InputError, match="none holds prose"):
        read(file("a.csv", "date,close\n2021-03-01,5000\n2021-03-02,5001\n"))


def test_the_time_of_publication_wins_over_a_bare_date_and_a_later_time(file):
    record = {
        "date": "2021-03-01",
        "ctime": 1614558600,
        "crawl_time": "2024-01-01 10:00",
        "text": "股市",
    }
    [document] = documents_in(file("a.jsonl", json.dumps(record)), TableOptions(), dated=True)
    assert document.time.isoformat() == "2021-03-01T00:30:00+00:00"


def test_a_late_row_settles_day_and_month(file):
    rows = ["01/03/2021,北向资金今天又流出了"] * 200
    assert read(file("a.csv", "\n".join([*rows, "13/03/2021,好的"])))[0][1] == "2021-03-01"
    with pytest.raises(InputError, match="cannot tell day from month"):
        read(file("a.csv", "\n".join(rows)))


@pytest.mark.parametrize(
    ("name", "day"),
    [
        *((x, "2021-03-01") for x in ("20210301_研报.txt", "news-2021-3-1.md", "2021年3月1日.txt")),
        ("20210101-20210301.txt", "2021-03-01"),
        *((x, None) for x in ("2021-03.txt", "600519.txt", "20211399.txt", "1202103015.txt")),
    ],
)
def test_a_date_in_a_files_name(name, day):
    assert date_within(name) == (day and datetime.datetime.fromisoformat(day))


@pytest.mark.parametrize(
    ("stamp", "how", "day"),
    [
        ("2021-03-01T17:00:00Z", {}, 2),
        ("2021-03-02T08:30:00+08:00", {}, 2),
        ("2021-03-02T08:30:00+08:00", {"until_open": True}, 1),
        ("2021-03-02T09:00:00+08:00", {"until_open": True}, 2),
        ("2021-03-02 07:30", {"until_open": True}, 2),  # which may be 15:30, written in UTC
        ("2021/3/2 7:30", {"until_open": True, "text_timezone": "Asia/Shanghai"}, 1),
        ("2021/3/2 3:30:00 下午", {"until_open": True, "text_timezone": "Asia/Shanghai"}, 2),
        ("2021年03月02日8时30分", {"until_open": True, "text_timezone": "Asia/Shanghai"}, 1),
        ("Mon Mar 01 20:30:00 +0000 2021", {}, 2),
        ("2021-03-01 20:30", {"text_timezone": "UTC"}, 2),
        ("1614643200", {"until_open": True}, 2),  # midnight in UTC, and so a bare date
        ("1614643200", {"timezone": "America/New_York"}, 2),
        ("1614614400000", {"until_open": True}, 2),  # midnight in Shanghai
        ("2021-03-02", {"until_open": True, "text_timezone": "UTC"}, 2),
    ],
)
def test_the_day_that_a_document_counts_for(stamp, how, day):
    assert day_of(time_in(stamp), Calendar(**how)) == datetime.date(2021, 3, day)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.csv", "post_title,post_content\n降息了,好", ("降息了", "好", None)),
        ("a.csv", "标题,机构\n降息了,中信证券股份有限公司", ("", "降息了", None)),
        ("a.csv", "标题,摘要,正文\n降息了,好,", ("降息了", "好", None)),
        ("a.csv", f"2021-03-01,降息来了,{POSTS[1]}", ("降息来了", POSTS[1], "2021-03-01")),
        ("a.csv", "报告期,标题,更新时间\n2020-12-31,好,2021-03-01", ("", "好", "2021-03-01")),
        ("20210301.csv", "发帖时间,标题\n03-05 10:30,好", ("", "好", None)),
        ("20210301.csv", "时间,标题\n10:30,好", ("", "好", "2021-03-01")),
        (
            "a.json",
            '{"msg": "获取数据成功了", "data": {"list": [{"text": "好"}]}}',
            ("", "好", None),
        ),
        (
            "a.json",
            '{"date": {"0": "2021-03-01", "1": ""}, "text": {"0": "好", "1": ""}}',
            ("", "好", "2021-03-01"),
        ),
        (
            "a.txt",
            (diary := "2021年3月1日,央行降息了,券商板块午后拉升了不少\n" * 2),
            ("", diary, None),
        ),
    ],
)
def test_what_is_the_title_the_text_and_the_date(file, name, text, expected):
    title, body, time, _ = next(documents_in(file(name, text), TableOptions(), dated=True))
    assert (title, body, time and str(time.date())) == expected


def test_each_sheet_has_its_own_columns(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as writer:
        TABLE.rename(columns={"研报": "内容"})[:2].to_excel(writer, sheet_name="新闻")
        TABLE.rename(columns={"研报": "标题"})[2:].to_excel(writer, sheet_name="股吧")
    assert read(tmp_path / "a.xlsx") == EXPECTED


def test_an_open_quotation_mark_is_refused(file):
    with pytest.raises(InputError, match="after line 2, a stray quotation mark"):
        read(file("a.csv", 'date,text\n2021-03-01,好\n2021-03-02,"明天\n2021-03-03,好\n'))
