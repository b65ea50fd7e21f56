"""Fetching the seeds' entries from a MediaWiki site, such as Chinese Wikipedia.

Each entry is one JSON file, written atomically. A run resumes by skipping the files that exist.
"""

import email.utils
import json
import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urljoin

import requests

from ms_finkw import __version__
from ms_finkw.common.cache import hash_text
from ms_finkw.common.errors import InputError
from ms_finkw.common.outputs import as_json, check_writable, write_files
from ms_finkw.common.progress import log, short_list, track
from ms_finkw.inputs.html_page import page_links, page_text

ATTEMPTS = 6
FIRST_WAIT = 5  # seconds; it doubles with each attempt
LONGEST_WAIT = 900
TIMEOUT = 60
BUSY = ("maxlag", "ratelimited", "internal_api_error")
BASE_PARAMETERS = {"format": "json", "formatversion": 2, "maxlag": 5}

Answer = dict[str, Any]

WIKIMEDIA = re.compile(r"https?://[\w.-]*\b(wikipedia|wikimedia|wiktionary|wikinews)\.org\b", re.I)
CONTACT = re.compile(r"\w@[\w-]+\.\w|https?://[\w-]+\.\w", re.I)
MADE_UP = re.compile(r"[@/.]example\.(com|net|org)\b", re.I)
NOT_IN_TITLES = set("#<>[]|{}")
AROUND_TITLE = re.compile(r".*?(index\.php[/?](title=)?)|^/[^/]+/|^\./|#.*")  # in a link's address
GONE = ("nosuchpageid", "missingtitle", "permissiondenied")

Entry = dict[str, Any]


class ApiError(InputError):
    def __init__(self, site: str, error: Answer) -> None:
        super().__init__(f"{site} answers: {error.get('info')}")
        self.code = error.get("code")


class MediaWiki:
    """A client of MediaWiki's API that pauses between requests and retries temporary errors."""

    def __init__(self, site: str, contact: str, pause: float) -> None:
        self.site, self.pause, self._last = site, pause, -pause
        self._is_wikimedia = bool(WIKIMEDIA.match(site))
        if self._is_wikimedia and not (CONTACT.search(contact) and not MADE_UP.search(contact)):
            raise InputError(
                "--contact must be your own email address or URL; Wikimedia throttles any other"
            )
        self._session = requests.Session()
        agent = f"ms-finkw/{__version__} ({contact}) {self._session.headers['User-Agent']!s}"
        self._session.headers["User-Agent"] = agent

    def query(self, **parameters: Any) -> Iterator[Answer]:
        """Yield each part of a query's result, following the API's ``continue`` values."""
        more: Answer = {}
        while True:
            answer = self.ask(action="query", **parameters, **more)
            yield answer.get("query", {})
            if not (more := answer.get("continue", {})):
                return

    def ask(self, **parameters: Any) -> Answer:
        """Return the answer to one request, and retry with longer waits while the site is busy."""
        for attempt in range(ATTEMPTS):
            time.sleep(max(self._last + self.pause - time.monotonic(), 0))
            answer, trouble, asked = self._get(parameters)
            self._last = time.monotonic()
            if answer is not None:
                return answer
            if (wait := max(asked, FIRST_WAIT * 2**attempt)) > LONGEST_WAIT:
                trouble += f", and it asks for a pause of {wait:.0f} s"
                break
            if attempt + 1 < ATTEMPTS:
                log.info("%s: %s; trying again in %.0f s", self.site, trouble, wait)
                time.sleep(wait)
        raise InputError(f"{self.site}: {trouble}. The same command goes on from here")

    def _get(self, parameters: Answer) -> tuple[Answer | None, str, float]:
        """Send one request. Return the answer or None, a temporary error, and seconds to wait."""
        try:
            response = self._session.get(
                self.site, params=BASE_PARAMETERS | parameters, timeout=TIMEOUT
            )
        except ValueError as error:
            raise InputError(f"cannot ask {self.site}: {error}") from error
        except requests.RequestException as error:
            hint = "; mainland China blocks it, so see --site" if self._is_wikimedia else ""
            return None, f"no answer ({type(error).__name__}){hint}", 0
        wait = _seconds_to_wait(response.headers.get("Retry-After", "0"))
        if response.status_code == 429 or response.status_code >= 500:
            return None, f"HTTP {response.status_code}", wait
        if response.status_code == 403:
            raise InputError(f"{self.site} refuses us (HTTP 403); check --contact, and any proxy")
        if not response.ok or not response.text.lstrip().startswith("{"):
            raise InputError(
                f"{self.site} gives HTTP {response.status_code} and no answer of MediaWiki's API; "
                "--site is an address that ends in api.php"
            )
        try:
            answer = response.json()
        except ValueError:
            return None, "half an answer", wait
        if "error" not in answer:
            return answer, "", 0
        if answer["error"].get("code", "").startswith(BUSY):
            return None, "the site is busy", wait
        raise ApiError(self.site, answer["error"])


def _seconds_to_wait(retry_after: str) -> float:
    """Return the seconds to wait for a Retry-After header, which is a number or a date."""
    if retry_after.isdecimal():
        return int(retry_after)
    date = email.utils.parsedate_tz(retry_after)
    return email.utils.mktime_tz(date) - time.time() if date else 0


def collect_text(
    seeds: Sequence[str], out: Path, wiki: MediaWiki, variant: str, max_linked: int | None = None
) -> int:
    """Save the seeds' entries and those they link to, and return how many are now saved.

    The entries that the most seeds link to are fetched first.
    """
    check_writable(out, ())

    def path_of(kind: str, key: object) -> Path:
        """Return the JSON file in which the entry of this kind and key is saved."""
        return out / f"{kind}-{hash_text(f'{wiki.site} {variant} {key}')[:16]}.json"

    entries = {}
    for seed in track(seeds, "the seeds' entries"):
        path = path_of("seed", seed)
        if entry := _load_entry(path) or _save_entry(path, _entry_of_seed(wiki, seed, variant)):
            entries[seed] = entry
    if not entries:
        raise InputError(f"{wiki.site} has no entry for any of {short_list(seeds)}")
    if missing := [seed for seed in seeds if seed not in entries]:
        log.warning("no entry for %s", short_list(missing, 30))

    own = {entry["pageid"] for entry in entries.values()}
    links = Counter(
        page for entry in entries.values() for page in entry["links"] if page not in own
    )
    paths = {page: path_of("linked", page) for page, _ in links.most_common(max_linked)}
    wanted = [page for page, path in paths.items() if not _load_entry(path)]
    log.info("%d linked entries to fetch, of %d", len(wanted), len(paths))
    for page in track(wanted, "linked entries"):
        if parsed := _fetch_page(wiki, page, variant):
            _save_entry(paths[page], _entry(wiki, page, parsed))
    return len(entries) + sum(path.exists() for path in paths.values())


def _entry_of_seed(wiki: MediaWiki, seed: str, variant: str) -> Entry | None:
    """Fetch a seed's entry, titled with the seed even after a redirect or change of script."""
    if NOT_IN_TITLES.intersection(seed):
        return None
    pages = _page_ids(wiki, titles=seed, prop="pageprops", ppprop="disambiguation")
    if not pages or not (parsed := _fetch_page(wiki, page := next(iter(pages.values())), variant)):
        return None
    links = _page_ids(wiki, pageids=page, generator="links", gplnamespace=0, gpllimit="max")
    # The API also lists the links of every template, such as ISBN and whole boxes of navigation.
    addresses = (AROUND_TITLE.sub("", unquote(x)) for x in page_links(parsed["text"]))
    in_text = [links[x] for address in addresses if (x := address.replace("_", " ")) in links]
    return _entry(wiki, page, parsed) | {"title": seed, "links": list(dict.fromkeys(in_text))}


def _page_ids(wiki: MediaWiki, **which: Any) -> dict[str, int]:
    """Return each existing article's id, by its title and by the titles that redirect to it."""
    pages, leads = {}, []
    for part in wiki.query(redirects=1, converttitles=1, **which):
        leads += [*part.get("redirects", ()), *part.get("converted", ())]
        for page in part.get("pages", ()):
            if "pageid" in page and page["ns"] == 0 and "pageprops" not in page:
                pages[page["title"]] = page["pageid"]
    return pages | {lead["from"]: pages[lead["to"]] for lead in leads if lead["to"] in pages}


def _fetch_page(wiki: MediaWiki, page: int, variant: str) -> Entry | None:
    """Fetch a page's rendered HTML, or return None if the page is deleted or hidden."""
    asked = {"pageid": page, "prop": "text|displaytitle|revid", "variant": variant}
    try:
        return dict(wiki.ask(action="parse", **asked)["parse"])
    except ApiError as error:
        if error.code not in GONE:
            raise
        log.warning("%s", error)
        return None


def _entry(wiki: MediaWiki, page: int, parsed: Entry) -> Entry:
    """Return the title, id, permanent URL and paragraphs of a page that the wiki has parsed."""
    title = "".join(page_text(parsed["displaytitle"])[1])
    return {
        "title": title,
        "page": title,
        "pageid": page,
        "url": urljoin(wiki.site, f"index.php?oldid={parsed['revid']}"),
        "text": list(filter(None, page_text(parsed["text"])[1])),
    }


def _load_entry(path: Path) -> Entry | None:
    """Return the entry saved at ``path``, or None if it is missing or damaged."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError):
        return None


def _save_entry(path: Path, entry: Entry | None) -> Entry | None:
    """Write the entry as JSON unless it is empty, and return it."""
    if entry:
        write_files(path.parent, {path.name: as_json(entry)})
    return entry
