import json

import pytest

from ms_finkw import InputError
from ms_finkw.tasks.scorer.documents import read_keyworded, split_keywords

EXPECTED = [("央行 宣布降准", ("降准", "A股")), ("利率下行", ("利率",))]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        '{"news_id": "1", "keywords": "降准，A股", "title": "央行", "content": "宣布降准"}\n\n'
        '{"keywords": "利率 利率", "title": "", "content": "利率下行"}\n',
        '{"Text": "央行 宣布降准", "Keywords": ["降准", "A股"]}\r\n'
        '{"text": "利率下行", "tags": "利率"}',
        "to keywords\t央行 宣布降准\t降准_A股\nto keywords\t利率下行\t利率\n",
        'CSL\n"央行 宣布降准"\t"降准_A股"\t"to keywords"\n利率下行\t利率\n',
        '新闻导出\n\n关键词,标题,正文\n"降准,A股",央行,宣布降准\n,,\n利率,,利率下行\n',
        'Keywords;Text\r\n降准、A股;"央行\r\n宣布降准"\r\n利率;利率下行\r\n',
    ],
)
def test_the_same_documents_in_every_form(file, text, encoding):
    assert list(read_keyworded(file("train.txt", text, encoding))) == EXPECTED


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ("['降准', 'S&P 500']", ["降准", "S&P 500"]),
        ("GDP CPI　股市", ["GDP", "CPI", "股市"]),
        ("S&P 500,股市 楼市，债市", ["S&P 500", "股市", "楼市", "债市"]),
    ],
)
def test_spaces_split_keywords_but_not_a_name_between_commas(cell, words):
    assert split_keywords(cell) == words


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n", "is empty"),
        ("sentence\tlabel\n沪深300涨1%\t1\n", "expected JSON"),
        ("只是一段文字\n", "expected JSON"),
        ('{"text": "a", "keywords": "a"}\n{"text": "b', "line 2 is not a whole JSON object"),
        ('{"text": "a", "label": 1}\n', "needs keywords .* has text, label"),
        ("text,keywords\n央行降准,降准,央行\n", "line 2: more cells"),
        ('text,keywords\n"央行降准,降准\n利率,利率\n', "unexpected end of data"),
        ("text,keywords\n" + "a" * 2_000_001, "over the limit"),
    ],
    ids=range(8),
)
def test_a_refusal_names_the_file_and_the_cause(file, text, message):
    with pytest.raises(InputError, match=rf"train\.txt.*{message}"):
        list(read_keyworded(file("train.txt", text)))


def test_a_record_may_lack_a_field(file):
    text = '{"text": "一"}\n{"title": NaN, "text": "二", "keywords": "二"}\n'
    assert list(read_keyworded(file("train.txt", text))) == [("一", ()), ("二", ("二",))]


def test_a_tab_separated_text_may_begin_with_a_quotation(file):
    text = 'text\tkeywords\n"双减"政策落地\t双减\n"""双减""政策落地"\t双减\n'
    assert list(read_keyworded(file("train.txt", text))) == [('"双减"政策落地', ("双减",))] * 2


@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_array(file, indent):
    records = [{"text": "股市上涨", "keywords": ["股市"]}, {"content": "降息", "keywords": "降息"}]
    found = read_keyworded(file("a.json", json.dumps(records, indent=indent), "utf-8-sig"))
    assert list(found) == [("股市上涨", ("股市",)), ("降息", ("降息",))]
