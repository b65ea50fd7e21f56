"""``finkw causes extract --out``: a corpus in, a ranked table and a page out."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from ms_finkw.causes.extractor import Extractor
from ms_finkw.causes.pairs import as_table, distinct_sentences, ranked_pairs, statements_in
from ms_finkw.inputs.files import CAUSE_FILES
from ms_finkw.outputs import as_csv, write_files
from ms_finkw.progress import log
from ms_finkw.report.causes import render

FILES = TABLE, PAGE = CAUSE_FILES


def write_digest(
    texts: Iterable[str], extractor: Extractor, effects: Sequence[str], out: Path, language: str
) -> pd.DataFrame:
    sentences = distinct_sentences(texts)
    pairs = ranked_pairs(statements_in(sentences, extractor, effects))
    table = as_table(pairs)
    page = render(pairs, len(sentences), effects, language)
    write_files(out, {TABLE: as_csv(table), PAGE: page})
    log.info("wrote %d pairs to %s and %s", len(pairs), out / TABLE, out / PAGE)
    return table
