import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import GLOSSARY

from ms_finkw.text import stream as module
from ms_finkw.text.folding import fold
from ms_finkw.text.segmenter import segment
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


def test_one_runs_seeds_do_not_reach_another_through_the_cache():
    assert "北向资金" in words_of(segment_all(["北向资金流入"], SEEDS))
    assert "北向资金" not in words_of(segment_all(["北向资金流入"]))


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


def test_several_cores_give_the_words_of_one(monkeypatch):
    monkeypatch.setattr(module, "CHARACTERS_PER_WORKER", 1000)
    monkeypatch.setattr(module, "CHARACTERS_PER_TASK", 500)
    texts = GLOSSARY.read_text("utf-8").splitlines()
    expected = [word for text in texts for word in [*(x.text for x in segment(text)), "\n"]]
    assert words_of(segment_all(texts)) == expected
