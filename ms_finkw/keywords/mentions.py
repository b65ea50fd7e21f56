"""Counting, day by day, the documents that mention each word."""

import datetime
import functools
import io
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ms_finkw.common.errors import InputError
from ms_finkw.common.outputs import MENTION_COLUMNS, escape_formula
from ms_finkw.common.parallel import map_shards
from ms_finkw.common.progress import log, track_shares
from ms_finkw.inputs.corpus import Corpus
from ms_finkw.inputs.options import Calendar
from ms_finkw.inputs.paragraphs import MAY_HAVE_MARKUP, paragraphs_of, strip_markup
from ms_finkw.inputs.publication import day_of
from ms_finkw.inputs.records import Document
from ms_finkw.keywords.settings import MentionSettings
from ms_finkw.text.folding import simplified
from ms_finkw.text.whole_words import texts_containing

MAX_CELLS = 20_000_000  # of days times words
NOT_PLAIN = re.compile(rf"[\0\r\n]|{MAY_HAVE_MARKUP.pattern}")
NO_DATES = (
    "no document has a date with its year. Dates come from a column, which --column text-date=NAME "
    "can name, from a JSON field, or from the file's name"
)

Variants = Mapping[str, Sequence[str]]  # each keyword's other spellings


class Searched(NamedTuple):
    """What was found in the dated documents of one shard."""

    days: np.ndarray  # as ordinals
    hashes: np.ndarray  # equal for a text and its reprints
    found: sparse.csr_array  # [documents, keywords]
    undated: int  # how many documents were left out


def count_mentions(corpus: Corpus, keywords: Variants, settings: MentionSettings) -> pd.DataFrame:
    """Return a row for each keyword and each day that has documents, as in mentions.csv.

    What stays in memory is a count for each such row, and 8 bytes a document to know reprints by.
    """
    seen: dict[int, np.ndarray] = {}
    counts: defaultdict[int, np.ndarray] = defaultdict(lambda: np.zeros(len(keywords), np.int32))
    search, undated = functools.partial(_search, keywords=keywords, calendar=settings), 0
    shards = track_shares(corpus.shards(dated=True), "counting mentions")
    for shard in map_shards(search, shards, settings.cluster):
        undated += shard.undated
        for day, rows in pd.Series(shard.days).groupby(shard.days).indices.items():
            hashes, first = np.unique(shard.hashes[rows], return_index=True)
            is_new = ~np.isin(hashes, earlier := seen.get(day, hashes[:0]))
            seen[day] = np.r_[earlier, hashes[is_new]]
            words = shard.found[rows[first[is_new]]].indices
            counts[day] += np.bincount(words, minlength=len(keywords))
        if len(seen) * len(keywords) > MAX_CELLS:
            raise InputError(f"the days times the words are over the limit of {MAX_CELLS:,}")
    corpus.report(len(seen) + undated)
    if not (days := sorted(seen)):
        raise InputError(f"{corpus.name}: {NO_DATES}")
    if undated:
        log.warning("left out %d documents that have no date", undated)

    documents = np.array([len(seen[day]) for day in days])
    dates = pd.DatetimeIndex(list(map(datetime.date.fromordinal, days))).as_unit("ns")
    log.info(
        "mentions: %d documents on %d days, %s to %s",
        documents.sum(),
        len(days),
        *dates[[0, -1]].date,
    )
    if np.median(documents) == 1:
        log.warning(
            "most days have one document, so a share is 0 or 1; a text file is one document"
        )
    table = np.stack([counts[day] for day in days])
    columns = (
        dates.repeat(len(keywords)),
        pd.Categorical.from_codes(np.tile(np.arange(len(keywords)), len(days)), list(keywords)),
        (table / documents[:, None]).ravel(),
        table.ravel(),
        documents.repeat(len(keywords)),
    )
    return pd.DataFrame(dict(zip(MENTION_COLUMNS, columns, strict=True)), copy=False)


def _search(documents: Sequence[Document], keywords: Variants, calendar: Calendar) -> Searched:
    """Find the keywords in the titles and texts of one shard's documents."""
    dated = [document for document in documents if document.time]
    days = [day_of(document.time, calendar).toordinal() for document in dated if document.time]
    joined = simplified("\0".join(map(_plain_text, dated)))
    texts = joined.split("\0")[: len(dated)]
    squeezed = "".join(joined.split()).split("\0")[: len(dated)]
    hashes = pd.util.hash_array(np.array(squeezed, object), categorize=False)

    spellings = [[word, *variants] for word, variants in keywords.items()]
    owners = np.repeat(np.arange(len(spellings)), list(map(len, spellings)))
    of_keyword = sparse.csr_array((np.ones(len(owners), bool), (np.arange(len(owners)), owners)))
    found = texts_containing(texts, [simplified(x) for its in spellings for x in its])
    return Searched(
        np.array(days, int), hashes, (found.T @ of_keyword).tocsr(), len(documents) - len(dated)
    )


def _plain_text(document: Document) -> str:
    """Return the title and the text without markup. Most posts and headlines need no cleaning."""
    title, text, *_ = document
    if NOT_PLAIN.search(text) or (title and NOT_PLAIN.search(title)):
        title, text = strip_markup(title), "\n".join(paragraphs_of(document))
    return f"{title}\n{text}"


def mentions_csv(table: pd.DataFrame) -> bytes:
    """Return the table as CSV. Arrow writes its millions of rows far faster than pandas."""
    import pyarrow as pa
    import pyarrow.csv

    words = table["keyword"].cat.rename_categories(escape_formula)
    rows = pa.Table.from_pandas(table.assign(keyword=words))
    content = io.BytesIO(",".join(MENTION_COLUMNS).encode("utf-8-sig") + b"\n")
    content.seek(0, io.SEEK_END)
    rows = rows.set_column(0, "date", rows["date"].cast(pa.date32()))
    pyarrow.csv.write_csv(rows, content, pyarrow.csv.WriteOptions(include_header=False))
    return content.getvalue()
