import pytest
from support import GLOSSARY, VOCABULARY

from ms_finkw.text.wordpiece import WordPiece


def test_matches_transformers_when_that_lower_cases(bert_base):
    transformers = pytest.importorskip("transformers")
    vocabulary = {token: index for index, token in enumerate(bert_base.vocabulary)}
    theirs = transformers.BertTokenizer(vocabulary, do_lower_case=True)
    for line in GLOSSARY.read_text("utf-8").splitlines():
        assert bert_base.tokenizer(line).ids == theirs.encode(line, add_special_tokens=False)


def test_capitals_are_folded_only_for_a_vocabulary_without_them():
    uncased, cased = WordPiece(VOCABULARY), WordPiece([*VOCABULARY, "GDP"])
    assert uncased("ＧＤP").ids == uncased("gdp").ids
    assert uncased.unknown_share("GDP") == 0
    assert cased("GDP").ids == [len(VOCABULARY)]


def test_a_special_token_in_the_text_is_text():
    tokenizer = WordPiece(VOCABULARY)
    assert tokenizer.sep not in tokenizer("股[SEP]市").ids
