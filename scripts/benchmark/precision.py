"""What int8 costs in quality, against fp32."""

from pathlib import Path

import numpy as np

from ms_finkw import expand, extract
from ms_finkw.inputs.corpus import Corpus
from ms_finkw.keywords.extraction import keyword_f1
from ms_finkw.tasks.scorer.documents import read_keyworded

from .themes import THEMES


def compare(data: Path) -> None:
    texts, true = zip(*read_keyworded(data / "csl" / "test.tsv"), strict=True)
    corpora = {theme.corpus: Corpus.of_files([data / theme.corpus]) for theme in THEMES}
    for precision in "int8", "fp32":
        found = [[x.word for x in row] for row in extract(texts, precision=precision)]
        print(f"{precision}: F1@5 {keyword_f1(found, true):.2f}", end=", ", flush=True)
        lists = (expand(x.seeds, corpora[x.corpus], precision=precision)["keyword"] for x in THEMES)
        counts = [theme.counts(words) for theme, words in zip(THEMES, lists, strict=True)]
        print("{:.2f} on theme, {:.2f} fresh".format(*np.mean(counts, axis=0)), flush=True)
