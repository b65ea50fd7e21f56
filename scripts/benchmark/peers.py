"""Other ways from seeds to keywords. Each is built from the paragraphs, and called with seeds."""

import functools
import itertools
import os
import random
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import jieba
import jieba.analyse
import jieba.posseg
import numpy as np
import torch
import transformers
from gensim.models import Word2Vec
from keybert import KeyBERT
from keybert.backend import BaseEmbedder
from sklearn.feature_extraction.text import CountVectorizer

from ms_finkw.common import defaults
from ms_finkw.inputs.paragraphs import Paragraph
from ms_finkw.keywords.candidates import is_noun_or_verb
from ms_finkw.keywords.settings import PAPER_THRESHOLD
from ms_finkw.keywords.signals import cosine_similarity
from ms_finkw.text.dictionary import is_term
from ms_finkw.text.folding import fold
from ms_finkw.text.phrases import join_phrases, non_duplicate_mask
from ms_finkw.text.stream import segment_all
from ms_finkw.text.whole_words import texts_containing

MIN_PARAGRAPHS = 3


class Peer:
    note = ""
    seconds_not_spent = 0.0  # what the whole would have taken beyond a sample

    def __init__(self, paragraphs: Sequence[Paragraph]) -> None:
        self.paragraphs, self.texts = paragraphs, [fold(x.text) for x in paragraphs]

    def __call__(self, seeds: list[str]) -> Iterable[str]:
        raise NotImplementedError

    @functools.cached_property
    def tokens(self) -> list[list[str]]:
        return [jieba.lcut(text) for text in self.texts]

    @functools.cached_property
    def words(self) -> list[str]:
        spread = Counter(word for tokens in self.tokens for word in set(tokens))
        return sorted(word for word, n in spread.items() if n >= MIN_PARAGRAPHS and is_term(word))

    def with_seeds(self, seeds: list[str]) -> list[str]:
        return [self.texts[n] for n in np.unique(texts_containing(self.texts, seeds).indices)]


class TfIdf(Peer):
    def __call__(self, seeds: list[str]) -> Iterable[str]:
        return filter(is_term, jieba.analyse.extract_tags("\n".join(self.with_seeds(seeds)), None))


class TextRank(Peer):
    def __call__(self, seeds: list[str]) -> Iterable[str]:
        ranker = jieba.analyse.TextRank()
        ranker.tokenizer = self
        return filter(is_term, ranker.textrank(self.with_seeds(seeds), None))

    def cut(self, texts: list[str]) -> Iterator[Any]:
        return (pair for text in texts for pair in _tagged(text))


class SkipGram(Peer):
    @functools.cached_property
    def vectors(self) -> Any:
        return skip_gram(self.tokens).wv

    def __call__(self, seeds: list[str]) -> Iterable[str]:
        centre = self.vectors.get_mean_vector(seeds)  # better than the nearest seed
        return _nearest(self.words, self.vectors[self.words], centre[None])


class SkipGramOnTerms(SkipGram):
    """With finkw's own nouns, verbs and phrases, which the themes' lists favour."""

    @functools.cached_property
    def tokens(self) -> list[list[str]]:
        words = segment_all(self.texts)
        stream, _ = join_phrases(words, non_duplicate_mask(words.ids))
        places = np.flatnonzero(np.array(list(map(is_noun_or_verb, stream.words)))[stream.ids])
        paragraphs = itertools.groupby(places, stream.paragraphs.__getitem__)
        return [[stream.words[n] for n in stream.ids[list(its)]] for _, its in paragraphs]


class KeyBert(Peer):
    SAMPLE = 600
    note = f"votes of {SAMPLE} random paragraphs, which is all that is timed"

    @functools.cached_property
    def model(self) -> KeyBERT:
        return KeyBERT(Bert())

    def sample(self, seeds: list[str]) -> list[str]:
        return random.Random(0).sample(self.texts, self.SAMPLE)

    def __call__(self, seeds: list[str]) -> Iterable[str]:
        sample = self.sample(seeds)
        words = CountVectorizer(analyzer=lambda text: list(filter(is_term, jieba.cut(text))))
        found = self.model.extract_keywords(sample, vectorizer=words, seed_keywords=seeds)
        return dict(Counter(word for row in found for word, _ in row).most_common())


class KeyBertNearSeeds(KeyBert):
    """For a narrow theme, which few random paragraphs would touch."""

    SAMPLE = 30

    def sample(self, seeds: list[str]) -> list[str]:
        texts = self.with_seeds(seeds)
        return random.Random(0).sample(texts, min(self.SAMPLE, len(texts)))


class PlainPaper(Peer):
    """Having no fine-tuned scorer, it ranks by the cosine. The pairs are run for their time."""

    SAMPLE = 128

    @functools.cached_property
    def bert(self) -> "Bert":
        return Bert()

    def __call__(self, seeds: list[str]) -> Iterable[str]:
        vectors = self.bert.embed(self.words), self.bert.embed(seeds)
        self.seconds_not_spent = 0
        if not self.note:
            self._time_pairs(seeds, cosine_similarity(*vectors) > PAPER_THRESHOLD)
        return _nearest(self.words, *vectors)

    def _time_pairs(self, seeds: list[str], close: np.ndarray) -> None:
        texts, pairs = texts_containing(self.texts, seeds), set()
        for seed, paragraph in zip(*texts.nonzero(), strict=True):
            words = {self.words[n] for n in np.flatnonzero(close[:, seed])}
            pairs |= {
                (self.texts[paragraph], x) for x in words.intersection(self.tokens[paragraph])
            }
        sample, start = random.Random(0).sample(sorted(pairs), self.SAMPLE), time.perf_counter()
        self.bert.states(sample, max_length=128)
        self.seconds_not_spent = (time.perf_counter() - start) * (len(pairs) / self.SAMPLE - 1)
        self.note = f"{len(pairs)} pairs, timed on {self.SAMPLE} of them in the first run alone"


class Bert(BaseEmbedder):
    """transformers in fp32, on batches sorted by length, reading each distinct text once."""

    def __init__(self) -> None:
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(defaults.MODEL)
        self.model = transformers.BertModel.from_pretrained(defaults.MODEL).eval()
        self.known: dict[str, np.ndarray] = {}

    def embed(self, documents: Sequence[str], verbose: bool = False) -> np.ndarray:
        new = sorted(set(documents) - self.known.keys())
        self.known.update(zip(new, self.states(new), strict=True))
        return np.array([self.known[text] for text in documents])

    @torch.inference_mode()
    def states(self, texts: Sequence[Any], max_length: int = 512) -> list[np.ndarray]:
        """The mean of the layer before the last."""
        ids = (
            self.tokenizer(texts, truncation=True, max_length=max_length).input_ids if texts else []
        )
        order, means = sorted(range(len(ids)), key=lambda n: len(ids[n])), dict[int, np.ndarray]()
        while order:
            size = max(1024 // len(ids[order[-1]]), 1)
            batch, order = order[-size:], order[:-size]
            inputs = self.tokenizer.pad({"input_ids": [ids[n] for n in batch]}, return_tensors="pt")
            states = self.model(**inputs, output_hidden_states=True).hidden_states[defaults.LAYER]
            mask = inputs["attention_mask"][..., None]
            means.update(zip(batch, ((states * mask).sum(1) / mask.sum(1)).numpy(), strict=True))
        return [means[n] for n in range(len(ids))]


def skip_gram(tokens: list[list[str]]) -> Word2Vec:
    return Word2Vec(tokens, sg=1, epochs=10, min_count=MIN_PARAGRAPHS, workers=os.cpu_count())


def _nearest(words: list[str], vectors: np.ndarray, seeds: np.ndarray) -> list[str]:
    return [words[n] for n in np.argsort(-cosine_similarity(vectors, seeds).max(axis=1))]


_tagged = functools.cache(jieba.posseg.lcut)
