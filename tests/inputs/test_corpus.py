import pytest

from ms_finkw import InputError
from ms_finkw.inputs.corpus import read_corpus, strip_markup
from ms_finkw.inputs.files import read_text


def test_paragraphs_are_distinct_and_over_50_characters(file):
    path = file("a.txt", "\n".join(["股" * 50, "债" * 51, "", "  " + "债" * 51]))
    assert [paragraph.text for paragraph in read_corpus([path])] == ["债" * 51]


def test_titles_come_from_file_names_and_headings(file, tmp_path):
    file("股市_百度百科.txt", "股" * 60)
    file("wiki.md", f"# GDP\n{'债' * 60}\n## 小节\n{'率' * 60}\n")
    titles = {paragraph.text[0]: paragraph.titles for paragraph in read_corpus([tmp_path])}
    assert "股市" in titles["股"]
    assert titles["债"] == titles["率"] == {"wiki", "gdp"}


def test_markup_goes_and_comparisons_stay():
    line = (
        "- **[股票](https://a.example/x)**![图](y.png)<br>见https://b.example/z ，a<b且c>d&amp;[1]"
    )
    assert strip_markup(line) == "股票见 ，a<b且c>d&"


def test_an_empty_corpus_says_what_was_skipped(file, tmp_path):
    file("report.docx", "股" * 60)
    with pytest.raises(InputError, match=r"no text to use.*report\.docx: not text"):
        read_corpus([tmp_path])


def test_a_file_over_the_limit(file):
    with pytest.raises(InputError, match="larger than the limit of 1 MiB"):
        read_text(file("a.txt", "a" * (2**20 + 1)), 2**20)


def test_utf_8_is_never_taken_for_gbk(file):
    text = "Sië Tâdé-Raçdôrö,股市\n" * 20
    assert read_text(file("a.txt", text)) == text
