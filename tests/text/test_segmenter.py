import jieba
from hypothesis import given
from hypothesis import strategies as st
from support import GLOSSARY

from ms_finkw.text.folding import fold
from ms_finkw.text.segmenter import segment


def test_the_words_are_jiebas_own(tmp_path):
    theirs = jieba.Tokenizer()
    theirs.tmp_dir = tmp_path
    for line in GLOSSARY.read_text("utf-8").splitlines():
        chinese = fold("".join(c for c in line if not c.isascii()))
        assert [word.text for word in segment(chinese)] == theirs.lcut(chinese)


@given(st.lists(st.sampled_from(["Ａ股", "股市", "，", " ", "\n", "İ", "3.5%", "😀"])) | st.text())
def test_the_words_tile_the_text(pieces):
    text = "".join(pieces)
    words = segment(text)
    assert "".join(word.text for word in words) == fold(text)
    assert all(fold(text)[start:end] == word for word, start, end in words)
    assert len(fold(text)) == len(text)
