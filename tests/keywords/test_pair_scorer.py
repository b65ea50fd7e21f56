from hypothesis import given
from hypothesis import strategies as st
from support import VOCABULARY

from ms_finkw.keywords.pair_scorer import PairMaker
from ms_finkw.text.whole_words import occurrences
from ms_finkw.text.wordpiece import WordPiece

TOKENIZER = WordPiece(VOCABULARY)


def spelled(text, keyword, max_length):
    pair = PairMaker(text, TOKENIZER, max_length)(keyword, occurrences(keyword, text))
    return pair and [
        "".join(VOCABULARY[token] for token in pair.ids[pair.segments == n]) for n in (0, 1)
    ]


def test_the_papers_layout():
    assert spelled("利率上升", "利率", 16) == ["[CLS]利率上升[SEP]", "利率[SEP]"]


@given(st.integers(0, 300), st.integers(0, 300), st.integers(16, 64))
def test_the_text_is_shortened_around_the_keyword(before, after, max_length):
    text, keyword = spelled("的" * before + "债券市场" + "的" * after, "债券市场", max_length)
    assert keyword == "债券市场[SEP]"
    assert "债券市场" in text
    tokens = len(text.replace("[UNK]", "…")) - len("[CLS][SEP]")
    assert tokens <= max_length - 7
    assert ("[UNK]" in text) == (before + 4 + after > max_length - 7)


def test_every_use_of_the_keyword_is_kept_with_its_neighbours():
    text = "利率上升" + "的" * 50 + "市场利率下降" + "的" * 50
    assert spelled(text, "利率", 20)[0] == "[CLS]利率上升[UNK]市场利率下降[UNK][SEP]"


def test_a_keyword_is_never_shortened():
    assert spelled("利率上升", "股" * 12, 16) == ["[CLS]利[SEP]", "股" * 12 + "[SEP]"]
    assert spelled("利率上升", "股" * 13, 16) is None
