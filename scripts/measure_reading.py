"""The peak memory of reading 50,000 and 500,000 pairs, each in a process of its own.

    python scripts/measure_reading.py

The documents are synthetic: the demo glossary's sentences, with some of their words as keywords.
"""

import itertools
import json
import multiprocessing
import resource
import tempfile
import time
from pathlib import Path

from ms_finkw.checkpoints.loading import load_checkpoint
from ms_finkw.common import defaults
from ms_finkw.common.defaults import ASSETS
from ms_finkw.inputs.corpus import Corpus
from ms_finkw.keywords.terms import find_terms
from ms_finkw.tasks.scorer.settings import DocumentSources, ScorerSettings
from ms_finkw.tasks.scorer.task import read_examples
from ms_finkw.text.segmenter import segment

KEYWORDS = 5


def write_documents(path: Path, count: int) -> None:
    texts = [paragraph.text for paragraph in Corpus.of_files([ASSETS / "glossary.md"]).paragraphs()]
    words = {text: [term.key for term in find_terms(segment(text))] for text in texts}
    with path.open("w", encoding="utf-8") as file:
        for number, text in zip(range(count), itertools.cycle(texts)):
            record = {
                "keywords": ",".join(words[text][:KEYWORDS]),
                "title": number,
                "content": text,
            }
            print(json.dumps(record, ensure_ascii=False), file=file)


def measure(path: Path, documents: int) -> None:
    start, tokenizer = time.perf_counter(), load_checkpoint(defaults.MODEL).tokenizer
    sources = DocumentSources([path], max_documents=documents + DocumentSources.hold_out)
    examples, *_ = read_examples(sources, ScorerSettings(pairs="paper"), tokenizer, seed=0)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024  # Linux counts in KiB
    print(f"{len(examples)} pairs: {peak:.0f} MiB, {time.perf_counter() - start:.0f} s", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        news = Path(folder, "news.jsonl")
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            pool.apply(write_documents, (news, 51_000))
            for pairs in (50_000, 500_000):
                pool.apply(measure, (news, pairs // (2 * KEYWORDS)))
