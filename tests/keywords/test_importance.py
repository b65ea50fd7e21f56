from hypothesis import given
from hypothesis import strategies as st

from ms_finkw.keywords.importance import greedy_cover
from ms_finkw.text.sentences import sentence_around

CONTEXTS = st.dictionaries(st.text("abc", min_size=1), st.sets(st.integers(0, 11), min_size=1))


@given(CONTEXTS, st.lists(st.integers(1, 9), min_size=12, max_size=12), st.integers(1, 3))
def test_every_word_gets_its_share_of_its_own_contexts(contexts, costs, per_word):
    chosen = greedy_cover(contexts, costs, per_word)
    for word, own in contexts.items():
        given_to_it = {paragraph for paragraph, words in chosen.items() if word in words}
        assert given_to_it <= own
        assert len(given_to_it) == min(per_word, len(own))


def test_a_shared_paragraph_is_preferred():
    assert greedy_cover({"a": [0, 3], "b": [1, 3], "c": [2, 3]}, [5] * 4, 1) == {3: ["a", "b", "c"]}


def test_a_quote_is_the_sentence_around_the_word():
    assert sentence_around("一句。央行降准了！三句。", 5, 7) == "央行降准了！"
    assert (
        sentence_around("x" * 100 + "降准" + "y" * 100, 100, 102) == f"…{'x' * 60}降准{'y' * 60}…"
    )
