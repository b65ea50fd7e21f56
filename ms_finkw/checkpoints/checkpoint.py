"""A model as our cells need it."""

import dataclasses
import functools
import hashlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ms_finkw.cache import remembered
from ms_finkw.checkpoints import names
from ms_finkw.checkpoints.cache import digest_of, open_model
from ms_finkw.checkpoints.stored import StoredModel
from ms_finkw.errors import InputError
from ms_finkw.models.config import EncoderConfig
from ms_finkw.text.wordpiece import WordPiece


class Checkpoint:
    """An encoder and its heads, at a path or on the hub."""

    def __init__(self, name: str | Path, stored: StoredModel | None = None) -> None:
        self.name = str(name)
        if not isinstance(found := stored or open_model(self.name), StoredModel):
            raise InputError(f"{name} is a T5, and this needs BERT or NEZHA")
        self._stored = found
        self.config, self.vocabulary = self._stored.config, self._stored.vocabulary
        self.tokenizer = WordPiece(self.vocabulary)

    def depth(self, layer: float) -> int:
        return depth_of(layer, self.config.num_hidden_layers, self.name)

    def config_to(self, depth: int) -> EncoderConfig:
        return dataclasses.replace(self.config, num_hidden_layers=depth)

    def weights(self, depth: int, prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
        """The parameters of the first ``depth`` layers in fp32, by their names in ``Encoder``."""
        for ours, stack in names.name_table(self.config_to(depth)).items():
            yield prefix + ours, np.concatenate([self._stored.read(name) for name in stack.names])

    def shape_of(self, name: str) -> tuple[int, ...] | None:
        """Of a head's tensor, by its name in our cells."""
        return self._stored.shape(names.head_name(name))

    def head(self, shapes: names.Shapes) -> dict[str, np.ndarray]:
        self._stored.check({names.head_name(name): shape for name, shape in shapes.items()})
        return {name: self._stored.read(names.head_name(name)) for name in shapes}

    def fingerprint(self, depth: int) -> str:
        """A hash of the vocabulary and the first ``depth`` layers, whatever their stored names."""

        def compute(_: list[int]) -> Iterator[bytes]:
            digest = hashlib.sha256("\n".join(self.vocabulary).encode())
            for _name, value in self.weights(depth):
                digest.update(value.data)
            yield digest.digest()

        return remembered(["fingerprint", depth], [self.digest], compute)[0].hex()

    def identity(self, depth: int) -> str:
        """``fingerprint``, with the settings that change what the same weights compute."""
        it = self.config
        shape = it.num_attention_heads, it.positions, it.gelu, it.max_relative_position
        return hashlib.sha256(f"{self.fingerprint(depth)} {shape}".encode()).hexdigest()

    @functools.cached_property
    def digest(self) -> str:
        """A hash of its files."""
        return digest_of(self._stored.files)


def depth_of(layer: float, layers: int, model: str) -> int:
    """How many layers give ``layer``, counted as transformers does: 0 is the embeddings.

    A fraction between 0 and 1 is that share of the layers.
    """
    if 0 < layer < 1:
        return round(layer * layers)
    if not -layers - 1 <= layer <= layers:
        raise InputError(f"{model} has {layers} layers, so there is no layer {layer}")
    return int(layer) % (layers + 1)
