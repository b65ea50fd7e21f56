"""Marked sentences as the tagger's examples, and examples as batches."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ms_finkw.causes.network import TRANSITIONS, crf, grammar_of
from ms_finkw.causes.passages import Passage, passages_of
from ms_finkw.causes.tags import runs_of, tags_of
from ms_finkw.finetuning.scores import percentages
from ms_finkw.inputs.causal import Marked
from ms_finkw.runtime.batching import pad
from ms_finkw.text.wordpiece import WordPiece
from ms_finkw.training.batches import draws_for, inference_batches
from ms_finkw.training.frozen import FrozenLayers
from ms_finkw.training.learner import Learner


class Example(NamedTuple):
    passage: Passage
    tags: np.ndarray  # with O for [CLS] and [SEP]

    def length(self) -> int:
        return len(self.tags)


def examples_of(
    sentences: Iterable[Marked], tokenizer: WordPiece, length: int, counts: Counter[str]
) -> Iterator[Example]:
    for text, spans in sentences:
        lost = len(spans)
        for passage in passages_of(text, tokenizer, length):
            tags = tags_of(spans, passage.offsets)
            lost -= len(runs_of(tags))
            yield Example(passage, np.pad(tags, 1))
        counts["spans that are in no one passage"] += lost


def inputs_of(frozen: FrozenLayers, examples: Sequence[Example]) -> list[np.ndarray]:
    passages = [example.passage for example in examples]
    return [*frozen.inputs([passage.ids for passage in passages]), *grammar_of(passages)]


def collate(
    frozen: FrozenLayers, examples: Sequence[Example], randoms: Sequence[np.random.Generator]
) -> list[np.ndarray]:
    draws = draws_for(map(Example.length, examples), randoms)
    return [pad([example.tags for example in examples])[0], draws, *inputs_of(frozen, examples)]


def held_out_scores(
    frozen: FrozenLayers, examples: Sequence[Example], learner: Learner
) -> dict[str, float]:
    """The mean loss, and the scores of exact spans."""
    if not examples:
        return {}
    (viterbi, surprise), transitions = crf(), learner.weights()[TRANSITIONS]
    loss, counts = 0.0, np.zeros(3)
    for chosen in inference_batches(examples, Example.length, learner.device):
        labels, mask = pad([example.tags for example in chosen])
        emissions = learner.predict(*inputs_of(frozen, chosen))
        loss += float(surprise(emissions, transitions, mask, labels).sum())
        if np.isfinite(loss):
            paths = viterbi(emissions, transitions, mask)
            found, true = (set(runs_of(np.pad(x, 1).ravel())) for x in (paths, labels))
            counts += len(found & true), len(found), len(true)
    return {"loss": loss / len(examples), **percentages(*counts.tolist())}
