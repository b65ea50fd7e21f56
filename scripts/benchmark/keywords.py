"""``finkw expand`` beside its peers."""

import contextlib
import itertools
import os
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import psutil
from gensim.models import Word2Vec

from ms_finkw.inputs.corpus import Corpus
from ms_finkw.keywords.candidates import is_noun_or_verb
from ms_finkw.keywords.graph import best_resolution, louvain_clusters
from ms_finkw.keywords.paper import SHORT_PARAGRAPH
from ms_finkw.keywords.settings import ExpandSettings
from ms_finkw.keywords.word_graph import cooccurrence_matrix
from ms_finkw.text.folding import fold
from ms_finkw.text.stream import segment_all

from . import peers
from .measures import SEED_SETS, SEEDS, measures

PEERS = {
    "jieba TF-IDF": peers.TfIdf,
    "jieba TextRank": peers.TextRank,
    "Word2Vec": peers.SkipGram,
    "KeyBERT": peers.KeyBert,
    "the paper in transformers": peers.PlainPaper,
}
# A small process in between, as a child's peak memory starts from its parent's.


class Run(NamedTuple):
    words: list[str]
    seconds: float
    gigabytes: float = 0


def compare(data: Path) -> None:
    def report(name: str, run: Callable[[list[str]], Run]) -> None:
        first, odd, even = map(run, SEED_SETS)
        print(
            f"{name}: {measures(data, [first.words, odd.words, even.words])}, "
            f"{first.seconds:.1f} s, then {odd.seconds:.1f} s with half of the seeds\n"
            f"  {' '.join(first.words)}",
            flush=True,
        )

    for method in "blend", "paper", "graph":
        with tempfile.TemporaryDirectory() as folder:
            ours = Command(method, data / "corpus", Path(folder))
            report(method, ours)
            print(f"  {ours(SEEDS).seconds:.1f} s with the same seeds again", flush=True)
    paragraphs = Corpus.of_files([data / "corpus"]).paragraphs(SHORT_PARAGRAPH)
    for name, kind in PEERS.items():
        peer = kind(paragraphs)
        report(name, _timed(peer))
        print(f"  {peer.note}" * bool(peer.note), flush=True)


def graph_against_word2vec(data: Path) -> None:
    """Both get the nouns and verbs of at least 3 paragraphs."""
    stream = segment_all(
        [
            paragraph.text
            for paragraph in Corpus.of_files([data / "corpus"]).paragraphs(SHORT_PARAGRAPH)
        ]
    )
    spread = np.diff(stream.counts().indptr)
    kept = (spread >= peers.MIN_PARAGRAPHS) & np.array(list(map(is_noun_or_verb, stream.words)))
    nodes = np.where(kept, np.cumsum(kept) - 1, -1)[stream.ids]
    places = itertools.groupby(np.flatnonzero(nodes >= 0), stream.paragraphs.__getitem__)
    tokens = [[stream.words[stream.ids[place]] for place in its] for _, its in places]
    resolution = best_resolution(cooccurrence_matrix(nodes, stream.paragraphs, kept.sum()))
    jobs = {
        "building and clustering the graph": lambda: louvain_clusters(
            cooccurrence_matrix(nodes, stream.paragraphs, kept.sum()), resolution
        ),
        "skip-gram, 10 epochs": lambda: peers.skip_gram(tokens),
        "Word2Vec with gensim's defaults": lambda: Word2Vec(tokens),
    }
    print(f"{(nodes >= 0).sum()} tokens, resolution {resolution}; the best of 3")
    for name, job in jobs.items():
        print(f"{name}: {min(timeit.repeat(job, number=1, repeat=3)):.2f} s", flush=True)


@dataclass
class Command:
    """``finkw expand`` as users run it, with a cache that starts empty."""

    method: str
    corpus: Path
    folder: Path

    def __call__(self, seeds: list[str]) -> Run:
        (path := self.folder / "seeds.txt").write_text("\n".join(seeds), "utf-8")
        flags = {"method": self.method, "seeds": path, "corpus": self.corpus, "out": self.folder}
        command = [
            sys.executable,
            "-m",
            "ms_finkw",
            "expand",
            *(f"--{k}={v}" for k, v in flags.items()),
        ]
        start, peak = time.perf_counter(), 0
        variables = os.environ | {"FINKW_CACHE": str(self.folder / "cache")}
        with psutil.Popen(command, env=variables, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:  # the memory of the command and its workers together
                with contextlib.suppress(psutil.Error):
                    family = [process, *process.children(recursive=True)]
                    peak = max(peak, sum(x.memory_info().rss for x in family))
                time.sleep(0.1)
        seconds = time.perf_counter() - start
        words = pd.read_csv(self.folder / "keywords.csv")["keyword"]
        return Run(list(map(fold, words)), seconds, peak / 1e9)


def _timed(peer: peers.Peer) -> Callable[[list[str]], Run]:
    def run(seeds: list[str]) -> Run:
        seeds, start = list(map(fold, seeds)), time.perf_counter()
        new: Iterable[str] = (word for word in peer(seeds) if word not in seeds)
        words = list(itertools.islice(new, ExpandSettings.top))
        return Run(words, time.perf_counter() - start + peer.seconds_not_spent)

    return run
