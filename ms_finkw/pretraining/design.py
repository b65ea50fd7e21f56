"""What model is to be pre-trained."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ms_finkw import defaults
from ms_finkw.checkpoints.cache import is_t5
from ms_finkw.checkpoints.t5_stored import read_sentencepiece
from ms_finkw.checkpoints.vocabulary import read_vocabulary
from ms_finkw.errors import InputError
from ms_finkw.models.config import MAX_TRAINING_TOKENS
from ms_finkw.pretraining.bert import BertOrigin
from ms_finkw.pretraining.origin import Origin
from ms_finkw.pretraining.t5 import T5Origin
from ms_finkw.pretraining.vocabulary import vocabulary_of
from ms_finkw.text.t5_tokenizer import ByWordPiece
from ms_finkw.training.recipe import check_length


@dataclass(frozen=True)
class Design:
    model: str | Path | None = None
    from_scratch: str | None = None  # bert, nezha or t5
    size: str | None = None
    vocab: Path | None = None
    max_length: int = MAX_TRAINING_TOKENS

    def __post_init__(self) -> None:
        if self.model and self.from_scratch:
            raise InputError("give --model or --from-scratch, not both")
        if (self.size or self.vocab) and not self.from_scratch:
            raise InputError("--size and --vocab need --from-scratch; a --model has its own")
        check_length(self.max_length)

    def origin(self, text: Iterable[str]) -> Origin:
        """``text`` is read only to make a vocabulary."""
        if not self.from_scratch:
            model = self.model or defaults.MODEL
            return T5Origin.of(model) if is_t5(model) else BertOrigin.of(model)
        size = self.size or "base"
        if self.from_scratch == "t5" and self.vocab and self.vocab.suffix == ".model":
            return T5Origin.new(size, read_sentencepiece(self.vocab))
        vocabulary = read_vocabulary(self.vocab) if self.vocab else vocabulary_of(text)
        if self.from_scratch == "t5":
            return T5Origin.new(size, ByWordPiece.for_new_model(vocabulary))
        return BertOrigin.new(self.from_scratch, size, vocabulary)
