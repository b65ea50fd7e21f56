import numpy as np

from ms_finkw.inputs.corpus import Paragraph
from ms_finkw.keywords.candidates import find_candidates, seed_texts
from ms_finkw.text.segmenter import Segmenter


def test_candidates_are_words_with_their_counts():
    paragraphs = [
        Paragraph("我们的GDP和债券，2006年3.5%，股票"),
        Paragraph("GDP，gdp，利率，Product"),
    ]
    found = find_candidates(paragraphs, np.ones(2, bool), Segmenter(["股票"]), ["股票"], 1)
    counts = dict(zip(found.spellings, found.counts.toarray().tolist(), strict=True))
    assert counts == {"GDP": [1, 2], "债券": [1, 0], "利率": [0, 1]}
    assert find_candidates(paragraphs, np.ones(2, bool), Segmenter(), [], 2).keys == ["gdp"]


def test_an_everyday_word_goes_only_where_there_is_text_enough_to_tell():
    paragraphs = [Paragraph("消息，利率"), Paragraph("债券，" * 9000)]
    for on_topic, kept in (([True, True], False), ([True, False], True)):
        keys = find_candidates(paragraphs, np.array(on_topic), Segmenter(), [], 1).keys
        assert ("消息" in keys, "利率" in keys) == (kept, True)


def test_a_seeds_text_is_its_entry_or_else_the_paragraphs_with_it():
    paragraphs = [
        Paragraph("一种有价证券", frozenset({"股票"})),
        Paragraph("股票与利率, the best"),
        Paragraph("ST公司的利率"),
    ]
    texts = seed_texts(paragraphs, ["股票", "利率", "ST", "黄金"])
    assert texts.toarray().tolist() == [[1, 0, 0], [0, 1, 1], [0, 0, 1], [0, 0, 0]]
