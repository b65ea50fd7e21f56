import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from support import VOCABULARY

from ms_finkw.keywords.one_pass import split_into_windows
from ms_finkw.keywords.terms import Passage, find_terms
from ms_finkw.text.segmenter import segment
from ms_finkw.text.wordpiece import WordPiece

TOKENIZER = WordPiece(VOCABULARY)
PIECES = st.sampled_from(["股票", "利率", "债券市场", "GDP", "，", "的", " "])


@given(st.lists(PIECES, max_size=150).filter(lambda pieces: pieces.count("GDP") < 4))
def test_every_occurrence_is_in_one_window_with_its_own_tokens(pieces):
    text = "".join(pieces)
    terms = find_terms(segment(text))
    seen = np.zeros(len(terms), int)
    for window in split_into_windows(Passage(text, terms), TOKENIZER, 82):
        assert len(window.ids) <= 82
        for term, first, last in zip(window.terms, window.first, window.last, strict=True):
            assert window.ids[first : last + 1] == TOKENIZER(terms[term].key).ids
            seen[term] += 1
    assert seen.tolist() == [len(term.spans) for term in terms]
