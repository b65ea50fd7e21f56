import numpy as np
import pytest

from ms_finkw.keywords.candidates import is_clause_piece, is_company, is_english
from ms_finkw.keywords.direction import agreement_with, seed_directions


@pytest.mark.parametrize(
    ("words", "opens", "closes", "is_piece"),
    [
        ("现货 黄金 日内", 10, 0, True),
        ("期 临床试验", 2, 8, True),
        ("深 300 指数", 8, 8, True),
        ("一张 债券", 8, 8, True),
        ("债券 发行 时", 8, 8, True),
        ("黄金 板块 领涨", 8, 8, True),
        ("房价 上涨", 8, 8, False),
        ("隐含 波动 率", 8, 1, False),
        ("逆 回购", 1, 8, False),
        ("沪深 300", 8, 8, False),
        ("现货 白银", 10, 0, False),
    ],
)
def test_pieces_of_clauses(words, opens, closes, is_piece):
    assert is_clause_piece(words.split(), 10, opens, closes) == is_piece


def test_plain_english_and_institutions():
    assert [x for x in ("Data", "Rate", "rate", "GDP", "QoQ", "etf") if is_english(x)] == [
        "Data",
        "Rate",
        "rate",
    ]
    assert is_company("招商银行", 10, 0, 0) and not is_company("中国人民银行", 10, 0, 0)


@pytest.mark.parametrize(
    ("seeds", "same", "opposite"),
    [
        ("股灾 暴跌 熔断", "大跌 跌停 熊市 走弱 跌幅加深 高位暴跌", "暴涨 反弹 飙升 走强 止跌回升"),
        ("牛市", "上涨", "熊市"),
        ("降息", "降准 降息", "加息"),
        ("净流入", "资金流入", "净流出"),
    ],
)
def test_a_seeds_direction(seeds, same, opposite):
    directions = seed_directions(seeds.split(), opposite.split())
    same, opposite = same.split(), opposite.split()
    found = np.sign(agreement_with(same + opposite, directions))
    assert found.tolist() == [1] * len(same) + [-1] * len(opposite)


def test_a_character_that_points_nowhere_in_its_word_does_not_count():
    assert not agreement_with(["恐慌加剧", "强制平仓", "高盛"], seed_directions(["暴跌"])).any()


@pytest.mark.parametrize(
    "seeds", ["牛奶 高铁 航空 新加坡 增值税 高速公路 市盈率 拼多多", "上涨 下跌", "涨跌幅", "黄金"]
)
def test_seeds_without_a_direction(seeds):
    assert not seed_directions(seeds.split()).any()
