import pytest
from hypothesis import given
from hypothesis import strategies as st

from ms_finkw.text.folding import fold
from ms_finkw.text.segmenter import Segmenter

SEEDS = ["*ST舜船", "S&P 500", "M2/GDP", "Ａ股", "北向资金", "大盘"]


@pytest.fixture(scope="module")
def segmenter():
    return Segmenter(SEEDS)


@pytest.mark.parametrize("seed", [*SEEDS, "a股", "A股"])
def test_a_seed_stays_whole(segmenter, seed):
    assert fold(seed) in [word.text for word in segmenter(f"今天{seed}再度走高。")]


def test_a_seed_is_not_found_across_two_words(segmenter):
    assert "大盘" not in [word.text for word in segmenter("继续扩大盘子")]


def test_one_segmenters_seeds_do_not_reach_another(segmenter):
    assert "北向资金" not in [word.text for word in Segmenter()("北向资金流入")]


@given(st.lists(st.sampled_from([*SEEDS, "股市", "，", " ", "\n", "İ", "3.5%", "😀"])) | st.text())
def test_the_words_tile_the_text(segmenter, pieces):
    text = "".join(pieces)
    words = segmenter(text)
    assert "".join(word.text for word in words) == fold(text)
    assert all(fold(text)[start:end] == word for word, start, end in words)
    assert len(fold(text)) == len(text)
