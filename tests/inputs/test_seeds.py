from collections import Counter

import pytest

from ms_finkw import InputError
from ms_finkw.common.defaults import ASSETS
from ms_finkw.inputs.word_lists import read_seeds, read_words


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "股票\n利率\nA股\n",
        "# mine\r\n股票 \r\n\r\n利率\r\nＡ股\r\na股",
        "股票、利率，A股",
        "keyword,score,seed\n股票,1,x\n利率,1,y\nA股,1,z\n",
    ],
)
def test_one_list_as_people_save_it(file, text, encoding):
    assert list(read_seeds(file("seeds.txt", text, encoding))) == ["股票", "利率", "A股"]


@pytest.mark.parametrize(
    "text",
    [
        "[macro]\n利率\n[micro]\nS&P 500\n",
        "利率\tmacro\nS&P 500\tmicro\n",
        "Group;Word\nmacro;利率\nmicro;S&P 500\n",
    ],
)
def test_groups(file, text):
    assert read_seeds(file("seeds.txt", text)) == {"利率": "macro", "S&P 500": "micro"}


def test_the_built_in_list_has_the_papers_87():
    groups = Counter(read_seeds(ASSETS / "seeds.txt").values())
    assert (set(groups), groups.total()) == ({"macro", "micro"}, 87)


@pytest.mark.parametrize(("text", "message"), [("\n\n", "no words"), ("股" * 41, "not a word")])
def test_what_is_no_list_of_words(file, text, message):
    with pytest.raises(InputError, match=message):
        read_seeds(file("seeds.txt", text))


def test_a_word_list_may_be_a_jieba_dictionary_or_empty(file):
    text = "北向资金 20 n\n融资融券 5\n科创板 nz\n5G 100\n沪深300 9 n\n降准\n"
    words = ["北向资金", "融资融券", "科创板", "5G", "沪深300", "降准"]
    assert read_words(file("words.txt", text)) == words
    assert read_words(file("plain.txt", "S&P 500\n降准\n")) == ["S&P 500", "降准"]
    assert read_words(file("none.txt", "# none so far\n")) == []


def test_numbers_and_comments_go_and_a_word_like_a_header_stays(file):
    text = "1. 股市 # 注释\n2、基金\n  # 注释\nterm\n债券\n"
    assert list(read_seeds(file("seeds.txt", text))) == ["股市", "基金", "term", "债券"]
