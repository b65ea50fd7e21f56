"""The encoder that a plan starts from: a checkpoint, or a new one with a vocabulary of its own."""

import string
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ms_finkw import defaults
from ms_finkw.cache import digest_of
from ms_finkw.checkpoints.checkpoint import Checkpoint
from ms_finkw.checkpoints.names import PRETRAINING_HEADS
from ms_finkw.checkpoints.vocabulary import read_vocabulary
from ms_finkw.errors import InputError
from ms_finkw.models.config import MAX_TRAINING_TOKENS, EncoderConfig
from ms_finkw.text.wordpiece import MASK, SPECIAL, words_of

# Width, layers and heads.
SIZES = {"tiny": (128, 2, 2), "small": (256, 4, 4), "base": (768, 12, 12), "large": (1024, 24, 16)}
MAX_VOCABULARY = 32000
FEWEST_USES = 3  # of a character; a whole word needs ten times as many


@dataclass(frozen=True)
class Design:
    model: str | Path | None = None
    from_scratch: str | None = None  # bert or nezha
    size: str | None = None
    vocab: Path | None = None
    max_length: int = MAX_TRAINING_TOKENS

    def __post_init__(self) -> None:
        if self.model and self.from_scratch:
            raise InputError("give --model or --from-scratch, not both")
        if (self.size or self.vocab) and not self.from_scratch:
            raise InputError("--size and --vocab need --from-scratch; a --model has its own")
        if not 16 <= self.max_length <= MAX_TRAINING_TOKENS:
            raise InputError(f"--max-length must be from 16 to {MAX_TRAINING_TOKENS}")


@dataclass(frozen=True)
class Origin:
    name: str
    config: EncoderConfig
    vocabulary: Sequence[str]
    checkpoint: Checkpoint | None = None

    @classmethod
    def of(cls, model: str | Path) -> "Origin":
        checkpoint = Checkpoint(model)
        return cls(checkpoint.name, checkpoint.config, checkpoint.vocabulary, checkpoint)

    @property
    def identity(self) -> str:
        if self.checkpoint:
            return self.checkpoint.identity(self.config.num_hidden_layers)
        return digest_of("\n".join([self.name, *self.vocabulary]))

    @property
    def predicts_words(self) -> bool:
        return bool(self.checkpoint and self.checkpoint.shape_of("transform.weight"))

    def weights(self, shapes: Mapping[str, tuple[int, ...]]) -> dict[str, np.ndarray]:
        """Those of ``shapes`` that it has."""
        if not (checkpoint := self.checkpoint):
            return {}
        heads = {name: shapes[name] for name in PRETRAINING_HEADS if checkpoint.shape_of(name)}
        encoder = checkpoint.weights(self.config.num_hidden_layers, "encoder.")
        return dict(encoder) | checkpoint.head(heads)


def origin_of(design: Design, text: Iterable[str]) -> Origin:
    """``text`` is read only to make a vocabulary."""
    if not design.from_scratch:
        origin = Origin.of(design.model or defaults.MODEL)
    else:
        vocabulary = read_vocabulary(design.vocab) if design.vocab else vocabulary_of(text)
        width, layers, heads = SIZES[size := design.size or "base"]
        config = EncoderConfig(
            *(len(vocabulary), width, layers, heads, 4 * width),
            positions="absolute" if design.from_scratch == "bert" else "sinusoidal",
            gelu="tanh",  # as both were trained
        )
        origin = Origin(f"a new {size} {design.from_scratch.upper()}", config, vocabulary)
    if MASK not in origin.vocabulary or origin.config.type_vocab_size < 2:
        raise InputError(
            f"{design.vocab or origin.name}: pre-training needs {MASK} and two segments"
        )
    return origin


def vocabulary_of(paragraphs: Iterable[str]) -> list[str]:
    """Characters, and the commonest longer words, which are those not in Chinese. Case is kept."""
    words = Counter[str]()
    for paragraph in paragraphs:
        words.update(word for word, _ in words_of(paragraph, cased=True))
        if len(words) > 20 * MAX_VOCABULARY:  # mostly numbers, of which there is no end
            words = Counter(dict(words.most_common(10 * MAX_VOCABULARY)))
    uses = Counter[str]()
    for word, count in words.items():
        for piece in word[0], *(f"##{character}" for character in word[1:]):
            uses[piece] += 10 * count
        uses[word] += count
    latin = string.ascii_letters + string.digits
    basics = ["[PAD]", *SPECIAL, MASK, *latin, *(f"##{character}" for character in latin)]
    common = (token for token, count in uses.most_common() if count >= 10 * FEWEST_USES)
    return list(dict.fromkeys([*basics, *common]))[:MAX_VOCABULARY]
