import csv

import pytest
from support import FIXTURES

from ms_finkw import InputError
from ms_finkw.common import defaults
from ms_finkw.encoders.embedder import TextEncoder
from ms_finkw.keywords.extraction import word_similarities


@pytest.fixture(scope="module")
def encoder(bert_base):
    return TextEncoder(bert_base, defaults.LAYER)


def test_the_papers_table_3(encoder):
    with (FIXTURES / "table3.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    ours = [word_similarities(row["seed"], [row["candidate"]], encoder)[0] for row in rows]
    assert len(rows) == 12
    assert ours == pytest.approx([float(row["cosine"]) for row in rows], abs=5e-4)


def test_abbreviations_have_vectors_of_their_own(encoder):
    cpi, same = word_similarities("GDP", ["CPI", "ｇｄｐ"], encoder)
    assert cpi < 0.999
    assert same == pytest.approx(1)


@pytest.mark.parametrize(
    ("words", "message"),
    [(["𠀀", "股"], "knows no character of '𠀀'"), (["𠀀股", "𠀁股"], "differ only")],
)
def test_no_cosine_comes_from_unknown_characters(tiny_encoder, words, message):
    with pytest.raises(InputError, match=message):
        word_similarities(words[0], words[1:], tiny_encoder)
