import pytest
from hypothesis import given
from hypothesis import strategies as st

from ms_finkw.text.folding import fold
from ms_finkw.text.stream import segment_all

SEEDS = ["*ST舜船", "S&P 500", "M2/GDP", "Ａ股", "北向资金", "大盘"]
TEXTS = st.lists(st.sampled_from([*SEEDS, "股市", "，", " ", "İ", "3.5%", "😀"])).map("".join)


def words_of(stream):
    return [stream.words[n] for n in stream.ids]


@pytest.mark.parametrize("seed", [*SEEDS, "a股", "A股"])
def test_a_seed_stays_whole(seed):
    assert fold(seed) in words_of(segment_all([f"今天{seed}再度走高。"], SEEDS))


def test_a_seed_is_not_cut_out_of_other_words():
    assert {"大盘", "经济"}.isdisjoint(
        words_of(segment_all(["扩大盘子的经济学"], ["大盘", "经济"]))
    )


@given(st.lists(TEXTS | st.text(), min_size=1, max_size=4))
def test_every_word_is_where_the_stream_says(texts):
    stream = segment_all(texts, SEEDS)
    assert "".join(words_of(stream)) == fold("\n".join([*texts, ""]))
    counts = stream.counts().toarray()
    for number, text in enumerate(texts):
        assert stream.paragraph(number) == text
        for word, key in enumerate(stream.words):
            found = [fold(text + "\n")[a:b] for a, b in stream.spans(word, number)]
            assert found == [key] * counts[word, number]
