"""The seeds' entries in a wiki, and those that they link to, as a folder for ``--corpus``.

Each entry is a JSON file, written whole. So what is there is done, and a run resumes from that.
"""

import json
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urljoin

from ms_finkw.cache import digest_of
from ms_finkw.collecting.mediawiki import ApiError, Wiki
from ms_finkw.errors import InputError
from ms_finkw.inputs.html_page import page_links, page_text
from ms_finkw.outputs import as_json, check_writable, write_files
from ms_finkw.progress import listed, log, track

NOT_IN_TITLES = set("#<>[]|{}")
AROUND_TITLE = re.compile(r".*?(index\.php[/?](title=)?)|^/[^/]+/|^\./|#.*")  # in a link's address
GONE = ("nosuchpageid", "missingtitle", "permissiondenied")

Entry = dict[str, Any]


def collect_text(
    seeds: Sequence[str], out: Path, wiki: Wiki, variant: str, max_linked: int | None = None
) -> int:
    """How many entries there now are. Those that the most seeds link to come first."""
    check_writable(out, ())

    def path_of(kind: str, key: object) -> Path:
        return out / f"{kind}-{digest_of(f'{wiki.site} {variant} {key}')[:16]}.json"

    entries = {}
    for seed in track(seeds, "the seeds' entries"):
        path = path_of("seed", seed)
        if entry := _stored(path) or _store(path, _entry_of_seed(wiki, seed, variant)):
            entries[seed] = entry
    if not entries:
        raise InputError(f"{wiki.site} has no entry for any of {listed(seeds)}")
    if missing := [seed for seed in seeds if seed not in entries]:
        log.warning("no entry for %s", listed(missing, 30))

    own = {entry["pageid"] for entry in entries.values()}
    links = Counter(
        page for entry in entries.values() for page in entry["links"] if page not in own
    )
    paths = {page: path_of("linked", page) for page, _ in links.most_common(max_linked)}
    wanted = [page for page, path in paths.items() if not _stored(path)]
    log.info("%d linked entries to fetch, of %d", len(wanted), len(paths))
    for page in track(wanted, "linked entries"):
        if parsed := _parsed(wiki, page, variant):
            _store(paths[page], _entry(wiki, page, parsed))
    return len(entries) + sum(path.exists() for path in paths.values())


def _entry_of_seed(wiki: Wiki, seed: str, variant: str) -> Entry | None:
    """Titled with the seed, whatever redirect or change of script leads to it."""
    if NOT_IN_TITLES.intersection(seed):
        return None
    pages = _pages(wiki, titles=seed, prop="pageprops", ppprop="disambiguation")
    if not pages or not (parsed := _parsed(wiki, page := next(iter(pages.values())), variant)):
        return None
    links = _pages(wiki, pageids=page, generator="links", gplnamespace=0, gpllimit="max")
    # The API also lists the links of every template, such as ISBN and whole boxes of navigation.
    addresses = (AROUND_TITLE.sub("", unquote(x)) for x in page_links(parsed["text"]))
    in_text = [links[x] for address in addresses if (x := address.replace("_", " ")) in links]
    return _entry(wiki, page, parsed) | {"title": seed, "links": list(dict.fromkeys(in_text))}


def _pages(wiki: Wiki, **which: Any) -> dict[str, int]:
    """The id of each article that exists, by its title and by those that lead to it."""
    pages, leads = {}, []
    for part in wiki.query(redirects=1, converttitles=1, **which):
        leads += [*part.get("redirects", ()), *part.get("converted", ())]
        for page in part.get("pages", ()):
            if "pageid" in page and page["ns"] == 0 and "pageprops" not in page:
                pages[page["title"]] = page["pageid"]
    return pages | {lead["from"]: pages[lead["to"]] for lead in leads if lead["to"] in pages}


def _parsed(wiki: Wiki, page: int, variant: str) -> Entry | None:
    asked = {"pageid": page, "prop": "text|displaytitle|revid", "variant": variant}
    try:
        return dict(wiki.ask(action="parse", **asked)["parse"])
    except ApiError as error:
        if error.code not in GONE:
            raise
        log.warning("%s", error)
        return None


def _entry(wiki: Wiki, page: int, parsed: Entry) -> Entry:
    title = "".join(page_text(parsed["displaytitle"])[1])
    return {
        "title": title,
        "page": title,
        "pageid": page,
        "url": urljoin(wiki.site, f"index.php?oldid={parsed['revid']}"),
        "text": list(filter(None, page_text(parsed["text"])[1])),
    }


def _stored(path: Path) -> Entry | None:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError):
        return None


def _store(path: Path, entry: Entry | None) -> Entry | None:
    if entry:
        write_files(path.parent, {path.name: as_json(entry)})
    return entry
