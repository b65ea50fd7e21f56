import pytest

from ms_finkw.inputs.corpus import Paragraph
from ms_finkw.keywords.seeds import seed_texts


@pytest.mark.parametrize(("entry_alone", "first"), [(True, [1, 0, 0]), (False, [1, 1, 0])])
def test_a_seeds_text_is_its_entry_and_the_paragraphs_with_it(entry_alone, first):
    paragraphs = [
        Paragraph("一种有价证券", frozenset({"股票"})),
        Paragraph("股票与利率, the best"),
        Paragraph("ST公司的利率"),
    ]
    texts = seed_texts(paragraphs, ["股票", "利率", "ST", "黄金"], entry_alone)
    assert texts.toarray().tolist() == [first, [0, 1, 1], [0, 0, 1], [0, 0, 0]]
