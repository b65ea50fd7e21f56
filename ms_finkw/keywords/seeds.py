"""Where the seeds are in a corpus, and which of them can be used."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ms_finkw.common import defaults
from ms_finkw.common.errors import InputError
from ms_finkw.common.progress import log, short_list
from ms_finkw.encoders import load_encoder
from ms_finkw.encoders.embedder import Embedder
from ms_finkw.inputs.corpus import Paragraph
from ms_finkw.keywords.settings import ExpandRequest
from ms_finkw.text.folding import fold, simplified
from ms_finkw.text.stream import nonzero_columns
from ms_finkw.text.whole_words import texts_containing

MIN_PASSAGES = 5


class UsableSeeds(NamedTuple):
    """The seeds that can be used, with their paragraphs and the encoder."""

    words: list[str]
    texts: sparse.csr_array  # [seeds, paragraphs]
    encoder: Embedder
    notes: list[str]  # about the seeds that are absent, or that the encoder does not know


def find_seeds(request: ExpandRequest, paragraphs: Sequence[Paragraph]) -> UsableSeeds:
    """Find the seeds in the corpus, load the encoder, and return the seeds that can be used.

    The paper's method needs a text for each seed. A blend also uses the embedding of a seed that
    has none, and takes paragraphs that are already in simplified script.
    """
    as_paper, words = request.method == "paper", np.array(request.seeds)
    keys = list(map(fold if as_paper else simplified, request.seeds))
    texts = seed_texts(paragraphs, keys, entry_alone=as_paper)
    present = np.diff(texts.indptr) > 0
    notes = absent_seeds(request.seeds, present)
    layer = defaults.LAYER if as_paper else defaults.BLEND_LAYER
    encoder = load_encoder(request.model, layer=layer, device=request.device)
    unknown = np.array([encoder.tokenizer.unknown_share(key) for key in keys])
    notes += _warn_about(
        "seeds left out, as the encoder knows none of their characters", words[unknown == 1]
    )
    partly = (unknown > 0) & (unknown < 1)
    notes += _warn_about("seeds with a character that the encoder does not know", words[partly])
    if not (present & (unknown < 1)).any():
        raise InputError("; ".join(["no seed can be used", *notes]))
    usable = np.flatnonzero((present | (not as_paper)) & (unknown < 1))
    return UsableSeeds(words[usable].tolist(), texts[usable], encoder, notes)


def in_simplified_script(paragraphs: Iterable[Paragraph]) -> list[Paragraph]:
    """Return the paragraphs folded and simplified, as a blend compares them."""
    titles = functools.cache(lambda names: frozenset(map(simplified, names)))
    return [Paragraph(simplified(x.text), titles(x.titles)) for x in paragraphs]


def thin_seeds(seeds: UsableSeeds, passages: Sequence[Paragraph]) -> list[str]:
    """Warn about the seeds that have too little text to go on, and return the note."""
    has_many_documents = len({passage.titles for passage in passages}) > 10 * MIN_PASSAGES
    thin = []
    for row, seed in enumerate(seeds.words):
        found = nonzero_columns(seeds.texts, row)
        documents = {passages[n].titles for n in found[:1000]}
        if 0 < len(found) < MIN_PASSAGES:
            thin.append(f"{seed} ({len(found)} passage{'s' if len(found) > 1 else ''})")
        elif has_many_documents and len(documents) == 1 and all(documents):
            thin.append(f"{seed} (one document)")
    return _warn_about("seeds with too little text to go on", thin)


def seed_texts(
    paragraphs: Sequence[Paragraph], seeds: Sequence[str], entry_alone: bool = False
) -> sparse.csr_array:
    """Return a matrix [seeds, paragraphs] that is 1 for the paragraphs that belong to a seed.

    These are the entry titled with the seed, and the paragraphs that use the seed. With
    ``entry_alone``, as in the paper, the latter count only for a seed without an entry.
    """
    entries: defaultdict[str, set[int]] = defaultdict(set)
    uses: defaultdict[str, set[int]] = defaultdict(set)
    for index, paragraph in enumerate(paragraphs):
        for title in paragraph.titles:
            entries[title].add(index)
    for index, seed in texts_containing([fold(paragraph.text) for paragraph in paragraphs], seeds):
        uses[seed].add(index)
    rows = [
        sorted(entries[seed] or uses[seed] if entry_alone else entries[seed] | uses[seed])
        for seed in map(fold, seeds)
    ]
    columns = np.fromiter((column for row in rows for column in row), np.int32)
    starts = np.cumsum([0, *map(len, rows)])
    return sparse.csr_array((np.ones_like(columns), columns, starts), (len(rows), len(paragraphs)))


def seed_nodes(seeds: Sequence[str], words: Sequence[str], counts: np.ndarray) -> np.ndarray:
    """Return each seed's index in ``words``, or -1 if it is absent.

    If a seed occurs only inside longer words, the most frequent of them takes its place.
    """
    best: dict[str, tuple[bool, int, int]] = {}
    for index, seed in texts_containing(words, seeds):
        if counts[index]:
            entry = words[index] == seed, counts[index], index
            best[seed] = max(entry, best.get(seed, entry))
    return np.array([best[seed][-1] if seed in best else -1 for seed in map(fold, seeds)], int)


def absent_seeds(seeds: Sequence[str], present: np.ndarray, where: str = "the corpus") -> list[str]:
    """Warn about the seeds that are not ``present``, and return the note. Raise if none is."""
    if not present.any():
        raise InputError(f"no seed occurs in {where}: {short_list(seeds)}")
    return _warn_about(f"seeds that are not in {where}", np.array(seeds)[~present])


def _warn_about(what: str, words: Iterable[str]) -> list[str]:
    """Log a warning that lists ``words``, if there are any, and return it as a list of notes."""
    if not (names := short_list(words, 30)):
        return []
    log.warning("%s: %s", what, names)
    return [f"{what}: {names}"]
