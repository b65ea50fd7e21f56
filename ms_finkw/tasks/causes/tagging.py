"""The tagger's tags, inputs and networks, for both training and prediction."""

import bisect
import functools
import string
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ms_finkw.models.config import EncoderConfig
from ms_finkw.runtime.batching import Signature, pad
from ms_finkw.tasks.causes.marked import ROLES, Span
from ms_finkw.text.segmenter import parts_of_speech
from ms_finkw.text.sentences import sentence_spans
from ms_finkw.text.wordpiece import WordPiece
from ms_finkw.training.settings import TrainingArguments

if TYPE_CHECKING:
    from ms_finkw.models.tagger import CauseHead
    from ms_finkw.runtime.graph import Graph
    from ms_finkw.training.graph_learner import Network


TAGS = ["O", *(f"{place}-{role}" for role in ROLES for place in "BIES")]
# LEGAL[i, j]: whether tag j may follow tag i.
LEGAL = np.array(
    [
        [b[0] in "IE" and a[2:] == b[2:] if a[0] in "BI" else b[0] in "OBS" for b in TAGS]
        for a in TAGS
    ]
)

Offsets = Sequence[tuple[int, int]]

FLAGS = ["[PAD]", *string.ascii_lowercase, "[CLS]", "[SEP]"]

UNITS = 128
# One layer of self-attention over the part-of-speech flags. Its segment ids mark where words begin.
GRAMMAR = EncoderConfig(len(FLAGS), 32, 1, 2, 64, "sinusoidal", "tanh", max_relative_position=8)
TRANSITIONS = "cause_head.transitions"
PER_TOKEN: Signature = (None, None), "int32"
MASK: Signature = (None, None), "float32"


def spans_to_tags(spans: Iterable[Span], offsets: Offsets) -> np.ndarray:
    """Return a BIOES tag for each token. A span covers the tokens that begin within it.

    A span that reaches outside the range of ``offsets`` is left out.
    """
    tags, starts = np.zeros(len(offsets), np.int32), [start for start, _ in offsets]
    for start, end, role in spans:
        if start < starts[0] or end > offsets[-1][1]:
            continue
        first, stop = bisect.bisect_left(starts, start), bisect.bisect_left(starts, end)
        size = stop - first
        places = "S" * size if size < 2 else "B" + "I" * (size - 2) + "E"
        tags[first:stop] = [TAGS.index(f"{place}-{role}") for place in places]
    return tags


def tags_to_spans(tags: np.ndarray) -> list[Span]:
    """Return the spans of a valid tag sequence, with offsets in tokens."""
    names = [TAGS[tag] for tag in tags]
    firsts = (n for n, name in enumerate(names) if name[0] in "BS")
    lasts = (n for n, name in enumerate(names) if name[0] in "ES")
    return [Span(a, b + 1, names[a][2:]) for a, b in zip(firsts, lasts, strict=True)]


def in_characters(run: Span, offsets: Offsets) -> Span:
    """Convert a span's offsets from tokens to characters."""
    return Span(offsets[run.start][0], offsets[run.end - 1][1], run.role)


class TaggerInput(NamedTuple):
    """One tokenized passage. The arrays include [CLS] and [SEP], and ``offsets`` does not."""

    offsets: list[tuple[int, int]]  # of each token, in the whole text
    ids: np.ndarray
    flags: np.ndarray  # the first letter of each token's part of speech
    openings: np.ndarray  # 1 where a word begins


def tagger_inputs(text: str, tokenizer: WordPiece, length: int) -> Iterator[TaggerInput]:
    """Yield a passage for each sentence. Cut one over ``length`` tokens, at clauses if any."""
    for begin, end in sentence_spans(text):
        sentence = text[begin:end]
        ids, offsets = tokenizer(sentence)
        words = list(parts_of_speech(sentence))
        flags = [FLAGS.index(tag[0]) for word, tag in words for _ in word]
        openings = [n == 0 for word, _ in words for n in range(len(word))]
        starts = [start for start, _ in offsets]
        for part in _split_at_clauses("".join(sentence[start] for start in starts), length - 2):
            yield TaggerInput(
                [(begin + start, begin + stop) for start, stop in offsets[part]],
                np.array(tokenizer.framed(ids[part]), np.int32),
                np.array([len(FLAGS) - 2, *(flags[n] for n in starts[part]), len(FLAGS) - 1], "i1"),
                np.array([1, *(openings[n] for n in starts[part]), 1], np.int8),
            )


def _split_at_clauses(initials: str, most: int) -> Iterator[slice]:
    """Yield slices of at most ``most`` tokens, which end at a punctuation mark where possible.

    ``initials`` has each token's first character.
    """
    start = 0
    while len(initials) - start > most:
        ends = (initials.rfind(mark, start + most // 3, start + most) + 1 for mark in "；;，,、")
        end = next(filter(None, ends), start + most)
        yield slice(start, end)
        start = end
    if initials:
        yield slice(start, None)


def build_head(width: int, part_of_speech: bool, dropout: float = 0.0) -> "CauseHead":
    """Build the GRU and CRF tagging head for encoder states of size ``width``."""
    from ms_finkw.models.tagger import CauseHead

    return CauseHead(width, UNITS, GRAMMAR if part_of_speech else None, len(TAGS), dropout)


def build_tagger(
    config: EncoderConfig,
    part_of_speech: bool,
    arguments: TrainingArguments,
    tokens: Sequence[Signature],
) -> "Network":
    """Build the encoder with its tagging head, and the CRF loss, without weights."""
    from ms_finkw.models.encoder import Encoder
    from ms_finkw.models.heads import WithoutDropout
    from ms_finkw.models.tagger import Tagger, TaggerLoss
    from ms_finkw.training.graph_learner import Network

    head = build_head(config.hidden_size, part_of_speech, arguments.dropout)
    model = Tagger(Encoder(config, arguments.dropout, arguments.freeze), head)
    fresh = [name for name, _ in model.parameters_and_names() if not name.startswith("encoder.")]
    inputs = [*tokens, PER_TOKEN, PER_TOKEN]
    batch = [PER_TOKEN, PER_TOKEN, *inputs]  # after the labels and the draws
    return Network(model, TaggerLoss(model, LEGAL), batch, WithoutDropout(model), inputs, fresh)


def batch_parts_of_speech(passages: Sequence[TaggerInput]) -> list[np.ndarray]:
    """Return the passages' padded part-of-speech flags and word openings."""
    return [pad([x.flags for x in passages])[0], pad([x.openings for x in passages])[0]]


@functools.cache
def crf_graphs() -> tuple["Graph", "Graph"]:
    """Compile ``Viterbi`` and ``CrfLoss``. The transitions are an input, so models share them."""
    from ms_finkw.models.crf import CrfLoss, Viterbi
    from ms_finkw.runtime.graph import Graph

    tags = len(TAGS)
    inputs: list[Signature] = [((None, None, tags), "float32"), ((tags, tags), "float32"), MASK]
    return Graph(Viterbi(LEGAL), *inputs), Graph(CrfLoss(LEGAL), *inputs, PER_TOKEN)
