import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from support import sentences

from ms_finkw.text.folding import fold
from ms_finkw.text.phrases import DUPLICATE_RUN, join_phrases, neighbour_counts, non_duplicate_mask
from ms_finkw.text.stream import segment_all


def phrases_in(texts):
    words = segment_all(texts)
    stream, _ = join_phrases(words, non_duplicate_mask(words.ids))
    assert "".join(stream.words[n] for n in stream.ids) == fold(stream.text)
    return {stream.words[n] for n in stream.ids} - set(words.words)


def test_a_term_is_joined_whole_and_chance_neighbours_are_not():
    terms = ["北向资金", "股权分置改革", "沪深300"]
    assert phrases_in(sentences([*terms, "股票", "债券", "利率", "黄金", "原油"])) == set(terms)


def test_a_date_is_no_phrase():
    assert phrases_in(sentences(["5月30日", "6月30日", "股票", "债券"])) == set()


def test_a_repeated_notice_makes_no_phrase():
    notice = "本公司董事会及全体董事保证本公告内容不存在任何虚假记载、误导性陈述或者重大遗漏。"
    texts = [text + notice for text in sentences(["股票", "债券", "利率"])]
    assert phrases_in(texts) == set()


@given(st.lists(st.integers(0, 1), max_size=80))
def test_the_mask_of_duplicates_against_brute_force(ids):
    runs = [tuple(ids[n : n + DUPLICATE_RUN]) for n in range(len(ids) - DUPLICATE_RUN + 1)]
    again = {n + k for n, run in enumerate(runs) if run in runs[:n] for k in range(DUPLICATE_RUN)}
    assert non_duplicate_mask(np.array(ids, np.int32)).tolist() == [
        n not in again for n in range(len(ids))
    ]


def test_part_of_a_menu_is_bound():
    stream = segment_all(sentences(["(行情 论坛)", "股票", "债券", "利率", "黄金"]))
    counts = neighbour_counts(stream, np.ones(len(stream.ids), bool))
    bound = counts["with_neighbour"] / counts["uses"].clip(1)
    assert bound[stream.index["论坛"]] > 0.9
    assert bound[stream.index["股票"]] < 0.3
