"""Encodings, and refusals that name the true cause."""

import pytest

from ms_finkw import InputError
from ms_finkw.inputs import files
from ms_finkw.inputs.prices import read_prices
from ms_finkw.inputs.search import read_search
from ms_finkw.tasks.scorer.documents import read_keyworded

NEWS = "央行宣布下调存款准备金率，市场普遍认为这将释放长期资金"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("恒生指數\n匯率\n通貨膨脹\n", "cp950"),
        ("日期,收盤價\n" + "2021-03-01,5000\n" * 50, "cp950"),
        *((word, "gbk") for word in ("股票", "黄金\n", "降息", "A股", "通货膨胀")),
    ],
)
def test_big5_and_one_word_of_gbk(file, text, encoding):
    assert files.read_text(file("a.txt", text, encoding)) == text


def test_a_named_encoding_settles_what_no_detector_can(finkw, file):
    for word, encoding in ("联通", "gbk"), ("日経平均", "shift_jis"), ("股票", "utf-8"):
        path = file("a.txt", word, encoding)
        flag = "gbk" if encoding == "utf-8" else encoding  # files in UTF-8 stay so
        assert finkw("inspect", "--seeds", path, "--csv", "--encoding", flag).out.split()[1] == word
    assert "takes a name such as" in finkw("inspect", "--seeds", path, "--encoding", "zip").err


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
@pytest.mark.parametrize("streamed", [False, True])
def test_a_bad_byte_is_named_by_its_line(tmp_path, monkeypatch, encoding, streamed):
    monkeypatch.setattr(files, "HEAD_BYTES", 1000 if streamed else 2**20)
    line, path = f"{NEWS}。\r\n".encode(encoding), tmp_path / "a.txt"
    path.write_bytes(line * 500 + b"\xff\n" + line)
    with pytest.raises(InputError, match=r"line 501 is not .* --encoding"):
        list(files.stream_lines(path))


@pytest.mark.parametrize("read", [lambda path: read_search([path]), read_prices])
def test_news_is_no_series(file, read):
    rows = "".join(f'2021-03-01,{n},"{NEWS}{n}\n2021-03-02,转载"\n' for n in range(9))
    with pytest.raises(InputError, match=r"column content holds text.*--corpus"):
        read(file("a.csv", "date,likes,content\n" + rows))


def test_too_many_series_are_refused_before_their_rows_are_read(file):
    header, row = ",".join(f"w{n}" for n in range(5001)), ",".join(["7"] * 5001)
    path = file("a.csv", f"date,{header}\n2021-03-01,{row}\n2021-03-02,{row}\n2021-13-45,{row}\n")
    with pytest.raises(InputError, match="5,001 series, and the limit is 5,000"):
        read_search([path])


@pytest.mark.parametrize("column", ["volume", "涨跌幅", "开盘价"])
def test_a_lone_column_that_is_named_otherwise_is_no_close(file, column):
    with pytest.raises(InputError, match="--column close=NAME"):
        read_prices(file("a.csv", f"date,{column}\n2021-03-01,5\n2021-03-02,7\n"))


def test_swapped_text_and_keywords(file):
    with pytest.raises(InputError, match="Are the two columns swapped"):
        list(read_keyworded(file("a.tsv", f"text\tkeywords\n央行,降准\t{NEWS}\n")))
