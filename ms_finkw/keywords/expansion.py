"""Stages 1 and 2 of the paper: seeds and text in, ranked keywords out."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from ms_finkw import defaults
from ms_finkw.encoders import Embedder, TextEncoder, load_encoder
from ms_finkw.errors import InputError
from ms_finkw.inputs.corpus import Paragraph, as_paragraphs
from ms_finkw.inputs.seeds import as_seeds
from ms_finkw.keywords.candidates import find_candidates, seed_texts
from ms_finkw.keywords.importance import importances
from ms_finkw.keywords.scorers import Scorer, load_scorer
from ms_finkw.keywords.similarity import similar_candidates
from ms_finkw.progress import listed, log
from ms_finkw.text.segmenter import Segmenter

COLUMNS = ["keyword", "score", "seed", "similarity", "importance", "count", "context"]


def expand(
    seeds: Iterable[str] | Mapping[str, str],
    texts: Iterable[str | Paragraph],
    *,
    method: str = "paper",
    top: int | None = defaults.TOP,
    threshold: float = defaults.THRESHOLD,
    min_paragraphs: int | None = None,
    model: str | Path = defaults.MODEL,
    scorer: str | Path | Scorer | None = None,
    scorer_encoder: str | Path | None = None,
    device: str = "auto",
) -> pd.DataFrame:
    """The ``top`` keywords (all of them for None), best first, in ``COLUMNS`` and ``group``.

    ``seeds`` are words, or a mapping from each word to its group. A line of ``texts`` is a
    paragraph. The table's ``attrs`` hold the settings, the models' names and notes on the seeds.
    """
    if method != "paper":
        raise InputError(f"unknown method {method!r}: choose paper")
    if top is not None and top < 1:
        raise InputError("top must be at least 1")
    groups, paragraphs = as_seeds(seeds), as_paragraphs(texts)
    if min_paragraphs is None:
        min_paragraphs = default_min_paragraphs(len(paragraphs))
    words = list(groups)
    own_texts, encoder, usable, notes = check_seeds(words, paragraphs, model, device)
    if scorer is None or isinstance(scorer, str | Path):
        at_hand = encoder.checkpoint if isinstance(encoder, TextEncoder) else None
        scorer = load_scorer(scorer, encoder=scorer_encoder, at_hand=at_hand, device=device)

    segmenter = Segmenter(words)
    on_topic = own_texts.sum(axis=0) > 0
    candidates = find_candidates(paragraphs, on_topic, segmenter, words, min_paragraphs)
    used = [words[index] for index in usable]
    similar = similar_candidates(candidates, used, own_texts[usable], encoder, threshold)
    if not similar:
        raise InputError(
            f"no word has a cosine above {threshold} with its seed; lower --threshold, or add text"
        )
    contexts = {candidates.keys[found.candidate]: found.contexts for found in similar}
    important = importances(contexts, [p.text for p in paragraphs], segmenter, scorer)

    counts = candidates.counts.sum(axis=1)
    rows = []
    for word, seed, cosine, _ in similar:
        score, quote = important[candidates.keys[word]]
        rows.append(
            (candidates.spellings[word], score, used[seed], cosine, score, counts[word], quote)
        )
    table = pd.DataFrame(rows, columns=COLUMNS)
    table["group"] = table["seed"].map(groups)
    table = table.sort_values("score", ascending=False, kind="stable", ignore_index=True)[:top]
    table.attrs = {
        "method": method,
        "similarity_encoder": encoder.name,
        **scorer.describe(),
        "device": encoder.device,
        "threshold": threshold,
        "min_paragraphs": min_paragraphs,
        "seeds": len(words),
        "paragraphs": len(paragraphs),
        "candidates": len(candidates.keys),
        "similar": len(similar),
        "notes": notes,
    }
    return table


def default_min_paragraphs(paragraphs: int) -> int:
    """In a large corpus, a word seen once or twice is mostly a slip of the segmenter."""
    return min(1 + paragraphs // 2000, 3)


def check_seeds(
    seeds: Sequence[str], paragraphs: Sequence[Paragraph], model: str | Path, device: str
) -> tuple[sparse.csr_array, Embedder, np.ndarray, list[str]]:
    """The seeds' texts, the encoder, the indices of the seeds that can be used, and why not."""
    own_texts = seed_texts(paragraphs, seeds)
    in_corpus = np.diff(own_texts.indptr) > 0
    if not in_corpus.any():
        raise InputError(f"no seed occurs in the corpus: {listed(seeds)}")
    encoder = load_encoder(model, device=device)
    unknown = np.array([encoder.tokenizer.unknown_share(seed) for seed in seeds])
    usable = np.flatnonzero(in_corpus & (unknown < 1))
    notes = [
        f"{what}: {listed(np.array(seeds)[which], 30)}"
        for what, which in (
            ("seeds that are not in the corpus", ~in_corpus),
            ("seeds left out, as the encoder knows none of their characters", unknown == 1),
            (
                "seeds with a character that the encoder does not know",
                (unknown > 0) & (unknown < 1),
            ),
        )
        if which.any()
    ]
    if not len(usable):
        raise InputError("; ".join(["no seed can be used", *notes]))
    for note in notes:
        log.warning(note)
    return own_texts, encoder, usable, notes
