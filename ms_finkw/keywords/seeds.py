"""Where the seeds are in a corpus, and which of them can be used."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from ms_finkw.common import defaults
from ms_finkw.common.errors import InputError
from ms_finkw.common.progress import log, short_list, track
from ms_finkw.encoders import load_encoder
from ms_finkw.encoders.embedder import Embedder
from ms_finkw.inputs.paragraphs import Paragraph
from ms_finkw.keywords.settings import ExpandRequest
from ms_finkw.keywords.shards import Shard
from ms_finkw.text.folding import fold, simplified
from ms_finkw.text.stream import nonzero_columns
from ms_finkw.text.whole_words import texts_containing

MIN_PASSAGES = 5


class UsableSeeds(NamedTuple):
    """The seeds that can be used, with their texts and the encoder."""

    words: list[str]
    texts: list[sparse.csr_array]  # [seeds, texts], for each shard of the corpus
    encoder: Embedder
    notes: list[str]  # about the seeds that are absent, or that the encoder does not know

    @property
    def sizes(self) -> np.ndarray:
        """The number of texts that each seed has."""
        return np.sum([np.diff(texts.indptr) for texts in self.texts], axis=0)


def seeds_in_paragraphs(
    request: ExpandRequest, paragraphs: Sequence[Paragraph], where: str
) -> UsableSeeds:
    """Find the seeds as the paper does: a seed's text is its entry, or else where it is used."""
    keys = list(map(fold, request.seeds))
    entries = _entries(pa.array([list(x.titles) for x in paragraphs], pa.list_(pa.string())), keys)
    uses = texts_containing([fold(x.text) for x in paragraphs], keys)
    has_no_entry = np.diff(entries.indptr) == 0
    texts = (entries + uses.multiply(has_no_entry[:, None])).tocsr()
    return _usable(request, keys, [texts.astype(np.int32)], where)


def seeds_in_shards(request: ExpandRequest, shards: Sequence[Shard], where: str) -> UsableSeeds:
    """Find each seed's passages: those of its entry, and those that use it in either script."""
    keys, texts = list(map(simplified, request.seeds)), []
    for shard in track(shards, "finding the seeds"):
        uses = texts_containing(list(map(simplified, shard.passages("text").to_pylist())), keys)
        texts.append(uses + _entries(shard.passages("titles"), keys))
    return _usable(request, keys, texts, where)


def _entries(titles: pa.ListArray, keys: Sequence[str]) -> sparse.csr_array:
    """Return a matrix [keys, texts] that is true where a key is one of a text's titles."""
    codes, distinct = pd.factorize(titles.flatten().to_pandas())
    ones, shape = np.ones(len(codes), bool), (len(titles), len(distinct) + 1)
    has_title = sparse.csr_array((ones, codes, titles.offsets.to_numpy()), shape)
    return has_title[:, distinct.get_indexer(keys)].T.tocsr()  # -1 takes the last, empty column


def _usable(
    request: ExpandRequest, keys: Sequence[str], texts: list[sparse.csr_array], where: str
) -> UsableSeeds:
    """Load the encoder, and return the seeds that can be used.

    The paper's method needs a text for each seed. A blend also uses the embedding of one with none.
    """
    as_paper, words = request.method == "paper", np.array(request.seeds)
    present = np.any([np.diff(x.indptr) for x in texts], axis=0)
    notes = absent_seeds(request.seeds, present, where)
    layer = defaults.LAYER if as_paper else defaults.BLEND_LAYER
    encoder = load_encoder(request.model, layer=layer, pooling="mean", **request.hardware._asdict())
    unknown = np.array([encoder.tokenizer.unknown_share(key) for key in keys])
    notes += _warn_about(
        "seeds left out, as the encoder knows none of their characters", words[unknown == 1]
    )
    partly = (unknown > 0) & (unknown < 1)
    notes += _warn_about("seeds with a character that the encoder does not know", words[partly])
    if not (present & (unknown < 1)).any():
        raise InputError("; ".join(["no seed can be used", *notes]))
    usable = np.flatnonzero((present | (not as_paper)) & (unknown < 1))
    return UsableSeeds(words[usable].tolist(), [x[usable] for x in texts], encoder, notes)


def thin_seeds(seeds: UsableSeeds, shards: Sequence[Shard]) -> list[str]:
    """Warn about the seeds that have too little text to go on, and return the note."""
    documents = [set[tuple[str, ...]]() for _ in seeds.words]
    for shard, texts in zip(shards, seeds.texts, strict=True):
        titles = shard.passages("titles")
        for row, found in enumerate(documents):
            if len(found) < 2:
                found.update(
                    map(tuple, titles.take(nonzero_columns(texts, row)[:1000]).to_pylist())
                )
    has_many_documents = len(titles.flatten().unique()) > 10 * MIN_PASSAGES
    thin = []
    for seed, size, found in zip(seeds.words, seeds.sizes, documents, strict=True):
        if 0 < size < MIN_PASSAGES:
            thin.append(f"{seed} ({size} passage{'s' if size > 1 else ''})")
        elif has_many_documents and len(found) == 1 and all(found):
            thin.append(f"{seed} (one document)")
    return _warn_about("seeds with too little text to go on", thin)


def seed_nodes(seeds: Sequence[str], words: Sequence[str], counts: np.ndarray) -> np.ndarray:
    """Return each seed's index in ``words``, or -1 if it is absent.

    If a seed occurs only inside longer words, the most frequent of them takes its place.
    """
    holders, nodes = texts_containing(words, seeds), []
    for row, seed in enumerate(map(fold, seeds)):
        found = [
            (words[n] == seed, counts[n], n) for n in nonzero_columns(holders, row) if counts[n]
        ]
        nodes.append(max(found)[-1] if found else -1)
    return np.array(nodes, int)


def absent_seeds(seeds: Sequence[str], present: np.ndarray, where: str) -> list[str]:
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
