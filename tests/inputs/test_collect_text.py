import http.server
import json
import threading
from urllib.parse import parse_qsl, quote, urlsplit

import pytest

from ms_finkw.common.errors import InputError
from ms_finkw.inputs import collect_text as mediawiki
from ms_finkw.inputs.collect_text import MediaWiki
from ms_finkw.inputs.corpus import Corpus

PAGES = {1: "股票市場", 2: "股票", 3: "債券", 4: "利率", 5: "ISBN"}
REDIRECTS, TRADITIONAL = {"股市": "股票市場"}, {"债券": "債券"}
LINKS = {1: [2, "紅鏈", 3, 4, 5], 3: [4, 5]}
SIMPLIFIED = str.maketrans("場債", "场债")


def answer(asked):
    """As much of the API as is used, two links at a time."""
    if asked["action"] == "parse":
        title = PAGES[int(asked["pageid"])]
        title = title.translate(SIMPLIFIED) if asked.get("variant") == "zh-cn" else title
        links = (PAGES.get(n, n) for n in LINKS.get(int(asked["pageid"]), ()))
        anchors = "".join(f"<a href='/wiki/{quote(x)}#a'></a>" for x in links if x != "ISBN")
        box = f"<div class='navbox'><a href='/wiki/ISBN'>{'导航' * 30}</a></div>"
        text = f"<p>{title * 30}{anchors}</p>{box}"
        page = f"<div class='mw-parser-output'>{text}</div>"
        return {"parse": {"displaytitle": f"<span>{title}</span>", "revid": 7, "text": page}}
    if "titles" in asked:
        title = TRADITIONAL.get(asked["titles"]) if "converttitles" in asked else None
        title = title or ("redirects" in asked and REDIRECTS.get(asked["titles"]))
        found, more = [n for n in PAGES if PAGES[n] == (title or asked["titles"])] or ["无"], {}
    else:
        start, links = int(asked.get("gplcontinue", 0)), LINKS[int(asked["pageids"])]
        found, more = (
            links[start : start + 2],
            {"gplcontinue": start + 2, "continue": "gplcontinue||"},
        )
        more = {"continue": more} if links[start + 2 :] else {}
    pages = [
        {"ns": 0, "title": PAGES.get(n, n), "pageid" if n in PAGES else "missing": n} for n in found
    ]
    return {"query": {"pages": pages}, **more}


@pytest.fixture
def wiki(monkeypatch):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked = dict(parse_qsl(urlsplit(self.path).query))
            httpd.asked.append(asked | {"agent": self.headers["User-Agent"]})
            status, body = httpd.trouble(asked) or (200, answer(asked))
            self.send_response(status)
            self.send_header("Retry-After", "42")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        httpd.asked, httpd.waits, httpd.trouble = [], [], lambda _: None
        monkeypatch.setattr(mediawiki.time, "sleep", httpd.waits.append)
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield httpd
        httpd.shutdown()


@pytest.fixture
def collect(finkw, file, wiki, tmp_path):
    seeds, site = (
        file("seeds.txt", "股市\n债券\n黑马\n"),
        f"http://127.0.0.1:{wiki.server_port}/api.php",
    )
    flags = [
        "--seeds",
        seeds,
        "--site",
        site,
        "--contact",
        "me@example.org",
        "--out",
        tmp_path / "out",
    ]
    return lambda *more: finkw("collect", "text", *flags, *more)


def entries(tmp_path):
    return {
        min(x.titles, key=len): x.text[:2] for x in Corpus.of_files([tmp_path / "out"]).paragraphs()
    }


EVERYTHING = {"股市": "股票", "债券": "债券", "股票": "股票", "利率": "利率"}


def test_entries_and_their_links_become_a_corpus(collect, wiki, tmp_path):
    status, _, err = collect()
    assert (status, entries(tmp_path)) == (0, EVERYTHING)
    assert "no entry for 黑马" in err
    assert all("me@example.org" in x["agent"] and x["maxlag"] == "5" for x in wiki.asked)
    assert sum(wait > 0.5 for wait in wiki.waits) == len(wiki.asked) - 1


def test_the_most_linked_entries_come_first(collect, tmp_path):
    collect("--max-linked", 1)
    assert set(entries(tmp_path)) == {"股市", "债券", "利率"}


@pytest.mark.parametrize("trouble", [(429, {}), (200, {"error": {"code": "maxlag"}})])
def test_it_waits_as_long_as_it_is_asked_to(collect, wiki, tmp_path, trouble):
    wiki.trouble = lambda _: trouble if len(wiki.asked) == 2 else None
    assert (collect().status, entries(tmp_path)) == (0, EVERYTHING)
    assert wiki.waits.count(42) == 1


def test_a_stopped_run_resumes_without_fetching_anything_twice(collect, wiki, tmp_path):
    wiki.trouble = lambda asked: (503, {}) if asked.get("pageid") == "2" else None
    status, _, err = collect()
    assert status == 2
    assert "HTTP 503. The same command goes on" in err
    wiki.asked, wiki.trouble = [], lambda _: None
    assert (collect().status, entries(tmp_path)) == (0, EVERYTHING)
    assert [x.get("titles") or x["pageid"] for x in wiki.asked] == ["黑马", "2"]


@pytest.mark.parametrize("contact", ["me", "you@example.org"])
def test_wikimedia_needs_a_real_contact(contact):
    with pytest.raises(InputError, match="your own email address"):
        MediaWiki("https://zh.wikipedia.org/w/api.php", contact, 0)  # which sends nothing yet
