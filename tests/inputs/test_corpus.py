import re

import pytest
from support import GLOSSARY, sentences

from ms_finkw import InputError
from ms_finkw.inputs.corpus import Corpus
from ms_finkw.inputs.files import read_text
from ms_finkw.inputs.paragraphs import strip_markup


def texts_in(path):
    return [paragraph.text for paragraph in Corpus.of_files([path]).paragraphs()]


def test_paragraphs_are_distinct_and_may_be_short(file):
    path = file("a.txt", "\n".join(["股市涨了", "债" * 51, "", "  " + "债" * 51]))
    assert texts_in(path) == ["股市涨了", "债" * 51]
    assert [x.text for x in Corpus.of_files([path]).paragraphs(50)] == ["债" * 51]


@pytest.mark.parametrize("width", [20, 38, 50])
@pytest.mark.parametrize(("between", "indent"), [("\n\n", ""), ("\n", "\u3000\u3000")])
def test_hard_wrapped_text_is_joined_again(file, width, between, indent):
    paragraphs = [x for x in GLOSSARY.read_text("utf-8").splitlines() if len(x) > 50]
    wrapped = ("\n".join(re.findall(f".{{1,{width}}}", indent + x)) for x in paragraphs)
    found = texts_in(file("a.txt", between.join(wrapped)))
    assert [x.replace(" ", "") for x in found] == [x.replace(" ", "") for x in paragraphs]


@pytest.mark.parametrize("ending", ["", "。"])
def test_posts_of_one_length_are_not_joined(file, ending):
    posts = [f"第{n}只股票今天又涨停了真是让人高兴{ending}" for n in range(100, 140)]
    assert texts_in(file("a.txt", "\n".join(posts))) == posts


@pytest.mark.parametrize("unit", ["股市上涨。", "股市上涨，", "股"])
def test_a_report_on_one_line_is_cut_and_loses_nothing(file, unit):
    text = "".join(f"{n}{unit}" for n in range(20_000))
    found = texts_in(file("a.txt", text))
    assert "".join(found) == text and max(map(len, found)) < 4000


def test_a_method_that_holds_all_text_refuses_too_much(file, monkeypatch):
    monkeypatch.setattr("ms_finkw.inputs.corpus.MAX_IN_MEMORY", 10)
    with pytest.raises(InputError, match="take any size"):
        texts_in(file("a.txt", "股市" * 6))


def test_titles_come_from_file_names_and_headings(file, tmp_path):
    file("股市_百度百科.txt", "股" * 60)
    file("wiki.md", f"# GDP\n{'债' * 60}\n## 小节\n{'率' * 60}\n")
    titles = {
        paragraph.text[0]: paragraph.titles
        for paragraph in Corpus.of_files([tmp_path]).paragraphs()
    }
    assert "股市" in titles["股"]
    assert titles["债"] == titles["率"] == {"wiki", "gdp"}


def test_markup_goes_and_comparisons_stay():
    line = (
        "- **[股票](https://a.example/x)**![图](y.png)<br>见https://b.example/z ，a<b且c>d&amp;[1]"
    )
    assert strip_markup(line) == "股票见 ，a<b且c>d&"


def test_an_empty_corpus_says_what_was_skipped(file, tmp_path):
    file("report.pptx", "股" * 60)
    with pytest.raises(InputError, match=r"no text to use.*report\.pptx: not text"):
        Corpus.of_files([tmp_path]).paragraphs()


def test_a_file_over_the_limit(file):
    with pytest.raises(InputError, match="larger than the limit of 1 MiB"):
        read_text(file("a.txt", "a" * (2**20 + 1)), 2**20)


def test_utf_8_is_never_taken_for_gbk(file):
    text = "Sië Tâdé-Raçdôrö,股市\n" * 20
    assert read_text(file("a.txt", text)) == text


def test_lines_of_about_one_length_that_seldom_end_a_sentence_are_not_joined(file):
    lines = sentences(["股票", "债券", "利率"], 300)
    assert texts_in(file("a.txt", "\n".join(lines))) == lines
