"""Measure cause taggers beside a trigger-word rule, on text without causes, and on the keywords.

python -m scripts.benchmark.causes data ckpt/causes [ckpt/causes-plain]
"""

import os
import random
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import typer

from ms_finkw import expand
from ms_finkw.checkpoints.config import read_json
from ms_finkw.common import defaults
from ms_finkw.inputs.corpus import Corpus
from ms_finkw.tasks.causes.extractor import CauseExtractor
from ms_finkw.tasks.causes.marked import read_marked
from ms_finkw.tasks.causes.pairs import distinct_sentences, statements_in
from ms_finkw.tasks.causes.task import TaggerTask, span_scores, split_sentences
from ms_finkw.text.folding import fold
from ms_finkw.text.sentences import ends_sentence
from ms_finkw.text.whole_words import WordFinder

from .measures import SEED_SETS, measures
from .trigger_rule import TriggerRule

EXAMPLE = "石油工人罢工导致油价上涨"
# A sentence with any of these, even inside another word, has causal wording.
CAUSAL = """因 由于 所以 于是 从而 进而 以致 致 使 令 让 故 造成 引起 引发 诱发 触发 带来
带动 推动 拉动 促进 刺激 影响 支撑 拖累 助推 有助 有利 利好 利空 意味 说明 表明 随着
受 得益 源于 缘于 结果 决定 取决"""


def main(data: Path, models: list[Path]) -> None:
    parts = split_sentences(read_marked([data / "causes" / "train.txt"])[0], defaults.TEST_SHARE)
    rule = TriggerRule(parts.train + parts.dev)
    _print_row("the rule", span_scores(parts.test, [rule(text) for text, _ in parts.test]))
    for model in models:
        _print_row(str(model), read_json(model / str(TaggerTask.scores_file))["test"])

    corpus = Corpus.of_files([data / "corpus"]).paragraphs()
    sentences = distinct_sentences(paragraph.text for paragraph in corpus)
    sentences = [x for x in sentences if len(x) >= 15 and ends_sentence(x)]
    random.Random(0).shuffle(sentences)
    causal = WordFinder(CAUSAL.split())
    with tempfile.TemporaryDirectory() as os.environ["FINKW_CACHE"]:
        extractor = CauseExtractor(models[0])
        (found,) = extractor.spans([EXAMPLE])
        print(*(f"{EXAMPLE[a:b]} ({role}, {sure:.2f})" for (a, b, role), _, sure in found))
        start, timed = time.perf_counter(), sentences[-500:]
        extractor.spans(timed)
        speed, size = len(timed) / (time.perf_counter() - start), sum(map(len, timed)) / len(timed)
        print(f"{speed:.1f} sentences a second, of {size:.0f} characters on average")
        plain = [x for x in sentences if not causal.is_in(x)][:200]
        _print_false("without causal wording", plain, extractor)
        written = Path(__file__).with_name("no_cause.txt").read_text("utf-8").splitlines()[1:]
        _print_false("with 影响 or 带来 and no cause", written, extractor)
        for tagger in None, models[0]:
            lists = [
                expand(seeds, corpus, causes=tagger)["keyword"].map(fold) for seeds in SEED_SETS
            ]
            print(f"--causes {tagger}: {measures(data, lists)}\n ", *lists[0])


def _print_row(name: str, scores: dict[str, Any]) -> None:
    roles = ", ".join(f"{role} {x['f1']:.1f}" for role, x in scores["spans"].items())
    print(f"{name}: accuracy {scores['accuracy']:.2f}; F1: {roles}")


def _print_false(kind: str, sentences: Sequence[str], extractor: CauseExtractor) -> None:
    wrong = {statement.sentence: statement for statement in statements_in(sentences, extractor)}
    print(f"{len(wrong)} of {len(sentences)} sentences {kind} get a pair")
    for x in wrong.values():
        print(f"  {x.confidence:.2f} {x.words(x.cause)} → {x.words(x.effect)}: {x.sentence}")


if __name__ == "__main__":
    main.__doc__ = __doc__
    typer.run(main)
