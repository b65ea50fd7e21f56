"""Stage 1: the candidates that are close to a seed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ms_finkw.encoders.embedder import Embedder
from ms_finkw.errors import InputError
from ms_finkw.keywords.candidates import Candidates
from ms_finkw.progress import listed, log
from ms_finkw.text.folding import fold


class Similar(NamedTuple):
    candidate: int
    seed: int  # the closest of those in whose text the candidate is
    cosine: float
    contexts: list[int]  # its paragraphs in the texts of all the seeds that it is close to


def cosines(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """[N, D] and [M, D] -> [N, M]."""
    rows, columns = (x / np.linalg.norm(x, axis=1, keepdims=True) for x in (rows, columns))
    return np.clip(rows @ columns.T, -1, 1)


def similar_candidates(
    candidates: Candidates,
    seeds: Sequence[str],
    texts: sparse.csr_array,
    encoder: Embedder,
    threshold: float,
) -> list[Similar]:
    """The words of each seed's text (``texts``: [seeds, paragraphs]) above ``threshold`` with it.

    A word with a character that the encoder does not know is left out: its vector is not its own.
    """
    in_text = (candidates.counts @ texts.T).tocsr()  # [words, seeds]
    words = [
        int(word)
        for word in np.flatnonzero(np.diff(in_text.indptr))
        if not encoder.tokenizer.unknown_share(candidates.keys[word])
    ]
    log.info("similarity: %d words on %s", len(words), encoder.name)
    vectors = encoder.embed([*seeds, *(candidates.spellings[word] for word in words)])
    seed_vectors, word_vectors = np.split(vectors, [len(seeds)])
    seeds_of_paragraph = texts.T.tocsr()

    kept = []
    for word, vector in zip(words, word_vectors, strict=True):
        its_seeds = np.sort(_columns(in_text, word))
        values = cosines(vector[None], seed_vectors[its_seeds])[0]
        if close := set(its_seeds[values > threshold]):
            contexts = [
                int(paragraph)
                for paragraph in _columns(candidates.counts, word)
                if not close.isdisjoint(_columns(seeds_of_paragraph, paragraph))
            ]
            kept.append(
                Similar(word, int(its_seeds[values.argmax()]), float(values.max()), contexts)
            )
    return kept


def word_similarities(word: str, others: Sequence[str], encoder: Embedder) -> np.ndarray:
    """The cosine with each of ``others``. One that would come from [UNK] alone is refused."""
    words, tokenizer, model = [word, *others], encoder.tokenizer, encoder.name
    shares = {word: tokenizer.unknown_share(word) for word in words}
    if unknown := [repr(word) for word, share in shares.items() if share == 1]:
        raise InputError(f"{model} knows no character of {listed(unknown)}")
    partly = [word for word, share in shares.items() if share]
    seen: dict[tuple[int, ...], str] = {}
    for word in partly:
        twin = seen.setdefault(tuple(tokenizer.ids(word)), word)
        if fold(twin) != fold(word):
            raise InputError(f"{twin} and {word} differ only in characters unknown to {model}")
    if partly:
        log.warning("%s does not know every character of %s", model, listed(partly))
    vectors = encoder.embed(words)
    return cosines(vectors[:1], vectors[1:])[0]


def _columns(matrix: sparse.csr_array, row: int) -> np.ndarray:
    return matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]]
