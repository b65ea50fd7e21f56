import gzip
import json
from email.message import EmailMessage

import docx
import pandas as pd
import pytest
from reportlab.pdfbase import cidfonts, pdfmetrics
from reportlab.pdfgen.canvas import Canvas

from ms_finkw.inputs.corpus import Corpus
from ms_finkw.inputs.options import TableOptions

FIRST = "股市是买卖股票的地方，" * 5 + "其中A股的涨幅为3.5%。"
SECOND = "利率上升的时候，债券的价格往往会下跌，" * 6 + "反过来也是一样。"
LINKED = FIRST.replace("股票", "<a href='/item/x'>股票</a>").replace("。", "。<sup>[1-2]</sup>")
MENU = "<ul>" + f"<li><a>{'热门词条' * 20}</a></li>" * 2 + "</ul>"
PAGES = {
    "old": f"<div class='para'>{LINKED}</div><div class='para'>\n{SECOND[:9]}\n{SECOND[9:]}</div>"
    f"<div class='side'>{'广告' * 40}</div>",
    "new": f"<div class='para_aB1x content_Z'><span>{LINKED}</span></div>"
    f"<div class='para_aB1x'>{SECOND}<span class='supWrap_q'>编辑</span></div>",
    "plain": f"{MENU}<script>{'脚本' * 40}</script>{LINKED}<br>{SECOND}",
}


def read(path, **hints):
    return [
        (x.text, "股市" in x.titles)
        for x in Corpus.of_files([path], TableOptions(**hints)).paragraphs(50)
    ]


EXPECTED = [(FIRST, True), (SECOND, True)]


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
@pytest.mark.parametrize("body", PAGES.values(), ids=PAGES)
def test_saved_pages(file, body, encoding):
    page = (
        f"<html><head><title>股市（经济学术语）_百度百科</title></head><body>{body}</body></html>"
    )
    assert read(file("1.html", page, encoding)) == EXPECTED


def test_a_page_saved_as_a_single_file(tmp_path):
    message = EmailMessage()
    message.add_related(f"<h1>股市</h1>{PAGES['new']}", subtype="html", cte="quoted-printable")
    (tmp_path / "1.mhtml").write_bytes(bytes(message))
    assert read(tmp_path / "1.mhtml") == EXPECTED


def test_records_in_every_format(tmp_path):
    scraped = (
        FIRST.replace("股票", "\n股票\n", 1).replace("A股", "Ａ股").replace("3.5%", "３．５％")
    )
    rows = [{"标题": "股市", "正文": text} for text in (f"{scraped}\n{SECOND}", None, SECOND)]
    table = pd.DataFrame(rows)
    table.to_csv(tmp_path / "a.csv", encoding="gbk")
    table.to_csv(tmp_path / "a.tsv.gz", sep="\t")
    table.to_excel(tmp_path / "a.xlsx", startrow=2)
    table.to_parquet(tmp_path / "a.parquet")
    table.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    (tmp_path / "a.json").write_text(json.dumps(rows, indent=2))
    (tmp_path / "股市.txt.gz").write_bytes(gzip.compress(f"{FIRST}\n{SECOND}".encode()))
    for path in tmp_path.iterdir():
        assert read(path) == EXPECTED, path


def test_a_word_document_with_a_table(tmp_path):
    document = docx.Document()
    document.add_paragraph(FIRST[:9]).add_run(FIRST[9:])
    document.add_table(1, 1).cell(0, 0).text = SECOND
    document.save(tmp_path / "股市.docx")
    assert read(tmp_path / "股市.docx") == EXPECTED


def write_pdf(path, lines):
    pdfmetrics.registerFont(cidfonts.UnicodeCIDFont("STSong-Light"))
    canvas = Canvas(str(path))
    for page, start in enumerate(range(0, len(lines), 4), 1):
        canvas.setFont("STSong-Light", 12)
        for n, line in enumerate(["某公司年度报告", *lines[start : start + 4], f"第 {page} 页"]):
            canvas.drawString(50, 800 - 20 * n, line)
        canvas.showPage()
    canvas.save()
    return path


def test_a_pdfs_lines_become_paragraphs_across_pages(tmp_path):
    lines = [text[n : n + 25] for text in ("概述", FIRST, SECOND) for n in range(0, len(text), 25)]
    assert read(write_pdf(tmp_path / "股市.pdf", lines)) == EXPECTED


def test_what_is_skipped_is_named_with_the_reason(file, tmp_path, caplog):
    file("股市.txt", FIRST)
    file("cut.txt.gz", "not packed")
    file("cut.jsonl", '{"text": "a"}\n{"text": "b')
    file("cut.pdf", "%PDF-1.7")
    write_pdf(tmp_path / "scan.pdf", [""] * 9)
    assert read(tmp_path) == EXPECTED[:1]
    for said in "gz: not a whole gzip", "jsonl: line 2", "cut.pdf: not a PDF", "needs OCR":
        assert said in caplog.text
