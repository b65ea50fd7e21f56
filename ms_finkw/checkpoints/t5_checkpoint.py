"""A T5 as our cells need it, and as a Hugging Face folder again."""

import functools
import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from ms_finkw.checkpoints.cache import open_model
from ms_finkw.checkpoints.formats.safetensors_file import METADATA
from ms_finkw.checkpoints.save import signature
from ms_finkw.checkpoints.t5_stored import StoredT5, name_table, other_files
from ms_finkw.errors import InputError
from ms_finkw.models.config import T5Config
from ms_finkw.text.t5_tokenizer import T5Tokenizer


class T5Checkpoint:
    def __init__(self, name: str | Path) -> None:
        self.name, stored = str(name), open_model(str(name))
        if not isinstance(stored, StoredT5):
            raise InputError(f"{name} is an encoder, and this needs a T5")
        self._stored, self.config, self.tokenizer = stored, stored.config, stored.tokenizer

    def weights(self) -> Iterator[tuple[str, np.ndarray]]:
        """In fp32, by their names in ``T5``."""
        for ours, stack in name_table(self.config).items():
            yield ours, self._stored.read(stack.names[0])

    @functools.cached_property
    def identity(self) -> str:
        """A hash of all that it computes with, whatever the format of its files."""
        digest = hashlib.sha256(repr(self.config).encode() + self.tokenizer.content)
        for _, value in self.weights():
            digest.update(value.data)
        return digest.hexdigest()


def t5_files(
    config: T5Config,
    tokenizer: T5Tokenizer,
    weights: Mapping[str, np.ndarray],
    provenance: Mapping[str, Any],
    **about: Any,
) -> dict[str, str | bytes]:
    tensors = {stack.names[0]: weights[ours] for ours, stack in name_table(config).items()}
    rest = other_files(config, tokenizer, {"finkw": signature(provenance, **about)})
    return {"model.safetensors": safetensors.numpy.save(tensors, METADATA), **rest}
