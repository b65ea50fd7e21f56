import jieba
from hypothesis import given
from hypothesis import strategies as st
from support import GLOSSARY

from ms_finkw.text.folding import fold
from ms_finkw.text.segmenter import segment


def test_the_words_are_jiebas_own(tmp_path):
    theirs = jieba.Tokenizer()
    theirs.tmp_dir = tmp_path
    for word in "a股", "b股", "h股":
        theirs.add_word(word, 3)
    codes = "F-35与1.6T光模块，600000.SH在2006-03-06涨3.5%，见1.2.2节的a_b和A股"
    for line in map(fold, [*GLOSSARY.read_text("utf-8").splitlines(), codes]):
        assert [word.text for word in segment(line)] == theirs.lcut(line)


@given(st.lists(st.sampled_from(["Ａ股", "股市", "，", " ", "\n", "İ", "3.5%", "😀"])) | st.text())
def test_the_words_tile_the_text(pieces):
    text = "".join(pieces)
    words = segment(text)
    assert "".join(word.text for word in words) == fold(text)
    assert all(fold(text)[start:end] == word for word, start, end in words)
    assert len(fold(text)) == len(text)
