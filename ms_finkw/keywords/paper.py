"""``--method paper``: stages 1 and 2 of the paper's Algorithm 1, similarity and then importance."""

import numpy as np
import pandas as pd

from ms_finkw.common.errors import InputError
from ms_finkw.inputs.corpus import Corpus
from ms_finkw.keywords.candidates import candidate_mask, expected_counts, is_english
from ms_finkw.keywords.importance import score_importance
from ms_finkw.keywords.scorers import resolve_scorer
from ms_finkw.keywords.seeds import seeds_in_paragraphs
from ms_finkw.keywords.settings import COLUMNS, PAPER_THRESHOLD, ExpandRequest
from ms_finkw.keywords.signals import cosine_similarity
from ms_finkw.text.stream import TokenStream, nonzero_columns, segment_all

SHORT_PARAGRAPH = 50  # the paper keeps paragraphs longer than this, in characters
MIN_KEYNESS = 3


def rank_by_paper(request: ExpandRequest, corpus: Corpus) -> pd.DataFrame:
    """Keep the words whose cosine with a seed exceeds the threshold, and score their importance."""
    paragraphs = corpus.paragraphs(SHORT_PARAGRAPH)
    seeds, [texts], encoder, notes = seeds_in_paragraphs(request, paragraphs, corpus.extent)
    scorer = resolve_scorer(encoder, request.scorer, request.scorer_encoder, request.hardware)

    stream = segment_all([paragraph.text for paragraph in paragraphs], request.whole)
    counts, fewest = stream.counts(), request.fewest_paragraphs(len(paragraphs))
    on_topic = counts @ (texts.sum(axis=0) > 0)
    wanted = candidate_mask(stream.words, np.diff(counts.indptr), fewest, request)
    vouched = np.array([word in request.dictionary_words for word in stream.words])
    wanted &= (on_topic > 0) & (vouched | ~_is_everyday(stream, on_topic))
    spellings = {word: stream.spelling(word) for word in np.flatnonzero(wanted).tolist()}
    words = [
        word
        for word, spelling in spellings.items()
        if (vouched[word] or not is_english(spelling))
        and not encoder.tokenizer.unknown_share(spelling)
    ]

    threshold = PAPER_THRESHOLD if request.threshold is None else request.threshold
    seed_vectors = encoder.embed_once(seeds)
    in_text, seeds_in = (counts @ texts.T).tocsr(), texts.T.tocsr()
    closest, contexts = {}, {}
    for word, vector in zip(words, encoder.embed_once([spellings[n] for n in words]), strict=True):
        its_seeds = np.sort(nonzero_columns(in_text, word))
        values = cosine_similarity(vector[None], seed_vectors[its_seeds])[0]
        if close := set(its_seeds[values > threshold]):
            closest[word] = seeds[its_seeds[values.argmax()]], float(values.max())
            contexts[word] = [
                n
                for n in nonzero_columns(counts, word)
                if close.intersection(nonzero_columns(seeds_in, n))
            ]
    if not closest:
        raise InputError(
            f"no word has a cosine above {threshold} with its seed; lower --threshold, or add text"
        )

    totals = counts.sum(axis=1)
    table = pd.DataFrame(
        [
            (spellings[word], score, *closest[word], score, totals[word], sentence)
            for word, (score, sentence) in score_importance(contexts, stream, scorer).items()
        ],
        columns=COLUMNS,
    )
    table.attrs = {
        "similarity_encoder": encoder.name,
        **scorer.describe(),
        **encoder.hardware._asdict(),
        "threshold": threshold,
        "min_paragraphs": fewest,
        "paragraphs": len(paragraphs),
        "candidates": len(words),
        "similar": len(closest),
        "notes": notes,
    }
    return table


def _is_everyday(stream: TokenStream, counts: np.ndarray) -> np.ndarray:
    """Return, for each word, whether it is hardly more frequent here than in general Chinese.

    BERT puts 景象 and 手续 above 0.9 with 政策, and no fixed stop list holds all such words. A text
    too short to expect the word even once says nothing either way.
    """
    expected = expected_counts(stream.words, counts @ stream.is_word)
    return (expected >= 1) & (counts < MIN_KEYNESS * expected)
