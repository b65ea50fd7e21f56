"""Documents as a scorer's examples: true keywords, each against a pseudo-keyword."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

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


def make_examples(
    document: KeywordedDocument, scorer: ScorerSettings, tokenizer: WordPiece, seed: int
) -> Iterator[ScorerExample]:
    if scorer.kind == "one-pass":
        for window, labels, weights in labelled_windows(document, tokenizer, scorer.length):
            ids, spans = (
                np.array(window.ids, np.int32),
                (window.first, window.last, window.features),
            )
            yield ScorerExample(ids, np.zeros(len(ids), np.int8), labels, weights, spans)
        return
    maker, text = PairMaker(document.text, tokenizer, scorer.length), fold(document.text)
    for word, is_keyword in draw_pairs(document, scorer.pairs, seed):
        if pair := maker(word, occurrences(word, text)):
            yield ScorerExample(*pair, np.array([is_keyword], np.float32), np.ones(1, np.float32))


def batch_inputs(examples: Sequence[ScorerExample]) -> list[np.ndarray]:
    """Ids, segments and mask; then the spans, counted through the rows of the padded batch."""
    ids, mask = pad([example.ids for example in examples])
    inputs = [ids, pad([example.segments for example in examples])[0], mask]
    if examples[0].spans:
        first, last, features = map(np.concatenate, zip(*(e.spans for e in examples), strict=True))
        rows = np.repeat(np.arange(len(examples)), [len(example.labels) for example in examples])
        shift = (rows * ids.shape[1]).astype(np.int32)
        inputs += [first + shift, last + shift, features]
    return inputs


def batch_targets(examples: Sequence[ScorerExample]) -> list[np.ndarray]:
    labels, weights = zip(*((e.labels, e.weights) for e in examples), strict=True)
    return [np.concatenate(labels), np.concatenate(weights)]


def collate(
    examples: Sequence[ScorerExample], randoms: Sequence[np.random.Generator]
) -> list[np.ndarray]:
    """Labels, weights, each token's draw for dropout, and the inputs."""
    draws = dropout_draws((len(example.ids) for example in examples), randoms)
    return [*batch_targets(examples), draws, *batch_inputs(examples)]


class LabelledWord(NamedTuple):
    word: str
    is_keyword: bool


def draw_pairs(document: KeywordedDocument, style: str, seed: int) -> list[LabelledWord]:
    """As many pseudo-keywords as true ones, and never a true one among them.

    ``paper`` sets all true keywords against any single jieba words. ``rule_says_keyword`` tells most
    apart without reading. ``hard`` takes the true keywords that are in the text, and matches each
    with a term of as many characters and, where there is one, as many words.
    """
    random = np.random.default_rng([seed, document_hash(document)])
    words = segment(document.text)
    drawn = {"paper": _paper, "hard": _hard}[style](document, words, random)
    return [
        pair
        for true, false in drawn
        for pair in (LabelledWord(true, True), LabelledWord(false, False))
    ]


def rule_says_keyword(text: str, word: str) -> bool:
    """The rule that needs no model: a keyword is several jieba words, or is not in the text."""
    return len(segment(word)) > 1 or not occurrences(word, fold(text))


def _paper(
    document: KeywordedDocument, words: list[Word], random: np.random.Generator
) -> Iterator[tuple[str, str]]:
    true = set(map(fold, document.keywords))
    spellings = {word.text: document.text[word.start : word.end] for word in words}
    others = [
        spelling for key, spelling in spellings.items() if key not in true and key[0].isalnum()
    ]
    shuffled = (others[index] for index in random.permutation(len(others)))
    return zip(document.keywords, shuffled, strict=False)


def _hard(
    document: KeywordedDocument, words: list[Word], random: np.random.Generator
) -> Iterator[tuple[str, str]]:
    true, text = set(map(fold, document.keywords)), fold(document.text)
    passage = Passage(document.text, find_terms(words))
    by_length: defaultdict[int, list[Term]] = defaultdict(list)
    for term in passage.terms:
        if term.key not in true:
            by_length[len(term.key)].append(term)
    for keyword in document.keywords:
        if (as_long := by_length[len(keyword)]) and occurrences(keyword, text):
            count = len(segment(keyword))
            alike = [term for term in as_long if len(term.words) == count] or as_long
            term = alike[random.integers(len(alike))]
            as_long.remove(term)
            yield keyword, passage.spelling(term)
