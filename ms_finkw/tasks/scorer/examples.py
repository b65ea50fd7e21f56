"""Turning documents into a scorer's examples: true keywords, each with a pseudo-keyword."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ms_finkw.keywords.pair_scorer import PairMaker
from ms_finkw.keywords.terms import Passage, Term, find_terms
from ms_finkw.runtime.batching import pad
from ms_finkw.tasks.scorer.documents import KeywordedDocument, document_hash
from ms_finkw.tasks.scorer.head import labelled_windows
from ms_finkw.tasks.scorer.settings import ScorerSettings
from ms_finkw.text.folding import fold
from ms_finkw.text.segmenter import Word, segment
from ms_finkw.text.whole_words import occurrences
from ms_finkw.text.wordpiece import WordPiece
from ms_finkw.training.batches import dropout_draws


class ScorerExample(NamedTuple):
    """One pass of the encoder, with a label and a weight for each logit that it gives."""

    ids: np.ndarray
    segments: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    spans: tuple[np.ndarray, ...] = ()  # for the one-pass scorer: first, last, features
    later: tuple[Any, ...] = ()  # the examples that take this one's place in the later epochs


def make_examples(
    document: KeywordedDocument,
    scorer: ScorerSettings,
    tokenizer: WordPiece,
    seed: int,
    draws: int = 1,
) -> Iterator[ScorerExample]:
    """Yield an example for each window (one-pass scorer) or each drawn word (pair scorer).

    A pseudo-keyword is drawn so many times, so that each epoch has a fresh one.
    """
    if scorer.kind == "one-pass":
        for window, labels, weights in labelled_windows(document, tokenizer, scorer.length):
            ids = np.array(window.ids, np.int32)
            spans = window.first, window.last, window.features
            yield ScorerExample(ids, np.zeros(len(ids), np.int8), labels, weights, spans)
        return
    maker, text = PairMaker(document.text, tokenizer, scorer.length), fold(document.text)

    def example(word: str, is_keyword: bool) -> ScorerExample | None:
        pair = maker(word, occurrences(word, text))
        return pair and ScorerExample(*pair, np.array([is_keyword], "f4"), np.ones(1, "f4"))

    for drawn in zip(*itertools.islice(_draws(document, scorer.pairs, seed), draws), strict=True):
        first, *later = (example(*word) for word in dict.fromkeys(drawn))
        if first:
            yield first._replace(later=tuple(filter(None, later)))


def batch_inputs(examples: Sequence[ScorerExample]) -> list[np.ndarray]:
    """Return ids, segments and mask, then any spans as positions in the flattened batch."""
    ids, mask = pad([example.ids for example in examples])
    inputs = [ids, pad([example.segments for example in examples])[0], mask]
    if examples[0].spans:
        first, last, features = map(np.concatenate, zip(*(e.spans for e in examples), strict=True))
        rows = np.repeat(np.arange(len(examples)), [len(example.labels) for example in examples])
        shift = (rows * ids.shape[1]).astype(np.int32)
        inputs += [first + shift, last + shift, features]
    return inputs


def batch_targets(examples: Sequence[ScorerExample]) -> list[np.ndarray]:
    """Return the labels and the weights of all the batch's logits."""
    labels, weights = zip(*((e.labels, e.weights) for e in examples), strict=True)
    return [np.concatenate(labels), np.concatenate(weights)]


def collate(
    examples: Sequence[ScorerExample], randoms: Sequence[np.random.Generator]
) -> list[np.ndarray]:
    """Return the inputs of the loss: labels, weights, dropout draws and ``batch_inputs``."""
    draws = dropout_draws((len(example.ids) for example in examples), randoms)
    return [*batch_targets(examples), draws, *batch_inputs(examples)]


class LabelledWord(NamedTuple):
    word: str
    is_keyword: bool


def draw_pairs(document: KeywordedDocument, style: str, seed: int) -> list[LabelledWord]:
    """Return true keywords and as many pseudo-keywords, none of which is a true one.

    The style ``paper`` pairs every true keyword with a random single jieba word, so
    ``rule_says_keyword`` tells most of them apart without a model. The style ``hard`` takes the
    true keywords that are in the text, and pairs each with a term of as many characters and, where
    there is one, as many words.
    """
    return next(_draws(document, style, seed))


def _draws(document: KeywordedDocument, style: str, seed: int) -> Iterator[list[LabelledWord]]:
    """Yield such lists without end. They have the same true keywords, in the same places."""
    random = np.random.default_rng([seed, document_hash(document)])
    words, draw = segment(document.text), {"paper": _paper_pairs, "hard": _hard_pairs}[style]
    while True:
        yield [
            pair
            for true, false in draw(document, words, random)
            for pair in (LabelledWord(true, True), LabelledWord(false, False))
        ]


def rule_says_keyword(text: str, word: str) -> bool:
    """Guess without a model: a keyword is several jieba words, or is not in the text."""
    return len(segment(word)) > 1 or not occurrences(word, fold(text))


def _paper_pairs(
    document: KeywordedDocument, words: list[Word], random: np.random.Generator
) -> Iterator[tuple[str, str]]:
    """Pair each true keyword with a random other word of the text."""
    true = set(map(fold, document.keywords))
    spellings = {word.text: document.text[word.start : word.end] for word in words}
    others = [
        spelling for key, spelling in spellings.items() if key not in true and key[0].isalnum()
    ]
    shuffled = (others[index] for index in random.permutation(len(others)))
    return zip(document.keywords, shuffled, strict=False)


def _hard_pairs(
    document: KeywordedDocument, words: list[Word], random: np.random.Generator
) -> Iterator[tuple[str, str]]:
    """Pair each true keyword that is in the text with a random other term of its length."""
    true, text = set(map(fold, document.keywords)), fold(document.text)
    passage = Passage(document.text, find_terms(words))
    by_length: defaultdict[int, list[Term]] = defaultdict(list)
    for term in passage.terms:
        if term.key not in true:
            by_length[len(term.key)].append(term)
    for keyword in document.keywords:
        if (same_length := by_length[len(keyword)]) and occurrences(keyword, text):
            count = len(segment(keyword))
            alike = [term for term in same_length if len(term.words) == count] or same_length
            term = alike[random.integers(len(alike))]
            same_length.remove(term)
            yield keyword, passage.spelling(term)
