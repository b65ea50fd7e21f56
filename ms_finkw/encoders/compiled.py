"""A checkpoint, its tokenizer and a compiled graph."""

import dataclasses
import functools
from typing import TYPE_CHECKING

import numpy as np

from ms_finkw.checkpoints.checkpoint import Checkpoint
from ms_finkw.encoders.embedder import Embedder
from ms_finkw.runtime.batching import TOKEN_INPUTS
from ms_finkw.runtime.device import checked, use_device
from ms_finkw.text.wordpiece import WordPiece

if TYPE_CHECKING:
    from ms_finkw.runtime.graph import Graph


class TextEncoder(Embedder):
    """The states of one layer. The layers above it are neither loaded nor computed."""

    tokenizer: WordPiece

    def __init__(self, checkpoint: Checkpoint, layer: float, device: str = "auto") -> None:
        self.checkpoint, self.name = checkpoint, checkpoint.name
        self.tokenizer = checkpoint.tokenizer
        self.config = checkpoint.config_to(checkpoint.depth(layer))
        self.width, self.max_tokens = self.config.hidden_size, self.config.max_tokens
        self._device = checked(device)

    @property
    def device(self) -> str:
        return use_device(self._device)

    @property
    def identity(self) -> tuple[object, ...]:
        return self.checkpoint.digest, self.config

    @functools.cached_property
    def graph(self) -> "Graph":
        """One graph for every batch size and length."""
        from ms_finkw.models.encoder import Encoder
        from ms_finkw.runtime.graph import Graph, set_weights

        quicker = self.device == "cpu" and self.config.gelu == "erf"
        cell = Encoder(dataclasses.replace(self.config, gelu="fit") if quicker else self.config)
        set_weights(cell, self.checkpoint.weights(self.config.num_hidden_layers))
        return Graph(cell, *TOKEN_INPUTS)

    def _run(self, ids: np.ndarray, mask: np.ndarray) -> np.ndarray:
        return self.graph(ids, np.zeros_like(ids), mask)
