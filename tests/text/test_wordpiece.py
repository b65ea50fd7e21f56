import string

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support import GLOSSARY, VOCABULARY

from ms_finkw.text.wordpiece import WordPiece

CHARACTERS = "股市GDPgdp5019.%$，。[]#—“ \t\n\u200b\xa0\x00\u2028éİßΣがパ한😀𠀀①\u0301\ue000"


@pytest.mark.parametrize("cased", [False, True])
def test_ids_and_offsets_match_transformers(bert_base, file, cased):
    transformers = pytest.importorskip("transformers")
    vocabulary = bert_base.tokenizer.vocabulary + ["GDP", "G", "##D", "é", "が"] * cased
    ours, path = WordPiece(vocabulary, cased), file("vocab.txt", "\n".join(vocabulary))
    theirs = transformers.BertTokenizerFast(str(path), do_lower_case=not cased)

    @given(st.text(CHARACTERS, min_size=20))
    @example(GLOSSARY.read_text("utf-8"))
    @example(f"{'a' * 100} {'a' * 101}")
    def check(text):
        expected = theirs(text, add_special_tokens=False, return_offsets_mapping=True)
        assert ours(text) == (expected["input_ids"], expected["offset_mapping"])

    check()


def test_capitals_are_folded_only_for_a_vocabulary_without_them():
    uncased = WordPiece([*VOCABULARY, "IPO", "A"])
    cased = WordPiece([*VOCABULARY, "GDP", *string.ascii_uppercase])
    assert uncased("ＧＤP").ids == uncased("gdp").ids
    assert uncased.unknown_share("GDP") == 0
    assert cased("GDP").ids == [len(VOCABULARY)]


def test_a_special_token_in_the_text_is_text():
    tokenizer = WordPiece(VOCABULARY)
    assert tokenizer.sep not in tokenizer("股[SEP]市").ids
