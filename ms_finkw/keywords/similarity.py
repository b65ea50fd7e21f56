"""The cosine of two words."""

from collections.abc import Sequence

import numpy as np

from ms_finkw.encoders.embedder import Embedder
from ms_finkw.errors import InputError
from ms_finkw.progress import listed, log
from ms_finkw.text.folding import fold


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


def cosines(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """[N, D] and [M, D] -> [N, M]."""
    return np.clip(unit(rows) @ unit(columns).T, -1, 1)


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
