"""What large text costs: segmenting, ``finkw expand`` and ``finkw mentions``."""

import functools
import json
import operator
import random
import tempfile
import time
import timeit
from collections import Counter
from pathlib import Path

import jieba
import numpy as np
import pandas as pd
import rjieba

import ms_finkw
from ms_finkw.inputs.corpus import Corpus
from ms_finkw.keywords.paper import SHORT_PARAGRAPH
from ms_finkw.text.dictionary import dictionary, is_term
from ms_finkw.text.folding import fold
from ms_finkw.text.segmenter import LATIN_LETTER, cut

from .keywords import Command

GIGABYTES = 0.2, 2
WORDS = 1000


def segmenters(data: Path) -> None:
    """Print how often rjieba's cuts are jieba's, as it comes and as ``cut`` calls it."""
    theirs = jieba.Tokenizer()
    for word in filter(LATIN_LETTER.search, dictionary().counts):
        theirs.add_word(word, dictionary().count(word))
    corpus = Corpus.of_files([data / name for name in ("corpus", "telegrams", "headlines")])
    texts = random.Random(0).sample([fold(x.text) for x in corpus.paragraphs()], 50_000)
    expected = None
    for name, segment in {"jieba": theirs.lcut, "rjieba": rjieba.cut, "finkw": cut}.items():
        segment("股市")
        start, found = time.perf_counter(), list(map(segment, texts))
        seconds, expected = time.perf_counter() - start, expected or found
        print(
            f"{name}: {seconds:.1f} s, {np.mean(list(map(operator.eq, found, expected))):.3%} agree"
        )


def ten_times_the_text(data: Path) -> None:
    """Time ``expand`` on one file of JSON Lines, and then with other seeds.

    The text is synthetic: real paragraphs, each with its runs of three words in a random order.
    """
    real = Corpus.of_files([data / "corpus", data / "telegrams"]).paragraphs(SHORT_PARAGRAPH)
    runs = [
        ["".join(x[n : n + 3]) for n in range(0, len(x), 3)]
        for x in (cut(fold(y.text)) for y in real)
    ]
    for size in GIGABYTES:
        with tempfile.TemporaryDirectory() as folder:
            shuffler = random.Random(0)
            with (corpus := Path(folder) / "news.json").open("wb") as file:
                while file.tell() < size * 1e9:
                    paragraphs = (
                        "".join(shuffler.sample(x, len(x))) for x in shuffler.choices(runs, k=8)
                    )
                    record = json.dumps({"content": "\n".join(paragraphs)}, ensure_ascii=False)
                    file.write(record.encode() + b"\n")
            command = Command("blend", corpus, Path(folder))
            for seeds in ["房地产", "房价", "按揭"], ["汇率", "人民币", "外汇"]:
                words, seconds, gigabytes = command(seeds)
                print(f"{size} GB: {seconds:.0f} s, {gigabytes:.2f} GB,", *words[:10], flush=True)


def mentions_against_pandas(data: Path) -> None:
    """Count random words of the text by day, from its files and from a DataFrame.

    pandas only searches, where ``mentions`` also folds the text and drops its reprints.
    """
    readers = {
        "headlines": lambda file: pd.read_csv(file, names=["text", "date", "month"]),
        "telegrams": lambda file: pd.read_json(file, lines=True, convert_dates=False).rename(
            columns={"content": "text"}
        ),
    }
    for name, read in readers.items():
        start = time.perf_counter()
        frame = pd.concat(map(read, sorted((data / name).iterdir())))[["date", "text"]]
        reading = time.perf_counter() - start
        terms = Counter(filter(is_term, cut(fold("\n".join(frame["text"])))))
        words = random.Random(0).sample([word for word, _ in terms.most_common(10 * WORDS)], WORDS)

        start, texts = time.perf_counter(), frame["text"].astype(str).str.lower()
        found = pd.DataFrame({x: texts.str.contains(x, regex=False).to_numpy() for x in words})
        found.groupby(frame["date"].to_numpy()).sum()
        theirs = time.perf_counter() - start
        for source, corpus, extra in ("DataFrame", frame, 0.0), ("files", data / name, reading):
            count = functools.partial(ms_finkw.mentions, corpus, words)
            ours = min(timeit.repeat(count, number=1, repeat=2))
            print(f"{name}, {source}: {ours:.1f} s, pandas {theirs + extra:.1f} s")
