"""T5's encoder and its decoding step as CPU kernels, for writing text in fp32.

They compute what ``models.t5`` does with plain operators, and the tests hold them to that.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ms_finkw.runtime import onednn
from ms_finkw.runtime.kernels import (
    Attention,
    Piece,
    attention_pieces,
    in_parallel,
    row_blocks,
    thread_count,
)
from ms_finkw.runtime.onednn import Step, empty

Weights = Mapping[str, np.ndarray]  # by their names in the cell
Layer = dict[str, onednn.Packed]
ROWS_PER_THREAD = 16  # a step for fewer would spend more on handing the GIL over than it saves


class T5Kernel:
    """The layers of both stacks. ``encode`` begins a batch, and each ``decode`` adds a token.

    The keys and values of the batch stay in here. Spare rows of an input are passed over.
    """

    def __init__(self, config: Any, weights: Weights, biases: tuple[np.ndarray, ...]) -> None:
        """``biases`` are [H, distances] for each stack, with the distance 0 in the middle."""
        self.heads, self.size = config.num_heads, config.d_kv
        self.epsilon = config.layer_norm_epsilon
        self.encoder_bias, self.decoder_bias = biases
        self.memory: list[np.ndarray] = []  # of the sources, for each layer of the decoder
        self.cache = np.empty(0, "f4")  # of the beams: [steps, layers, rows, 2, H, d]
        self.encoder, self.decoder = (
            in_parallel(lambda name: _packed_layer(weights, name), names)
            for names in (
                [f"encoder.layers.{n}" for n in range(config.num_layers)],
                [f"decoder.layers.{n}" for n in range(config.num_decoder_layers)],
            )
        )

    def encode(self, x: np.ndarray, tokens: np.ndarray) -> np.ndarray:
        """Run the encoder on packed embeddings. ``tokens`` are as for a ``LayerKernel``.

        The result is only the number of sources, as an operator must return something.
        """
        lengths = np.bincount(tokens[:, 0].astype(int))[1:]
        x = x[: lengths.sum()].copy()
        qkv = empty((len(x), 3 * self.heads * self.size))
        mixed = empty((len(x), self.heads * self.size))
        pieces, blocks = list(attention_pieces(lengths.tolist(), self.heads)), row_blocks(len(x))

        def attend(piece: Piece) -> None:
            attention = BiasedAttention(piece, self._by_head(qkv), self.encoder_bias)
            attention.forward(self._by_head(mixed)[:, 0])

        for layer in self.encoder:

            def project(rows: slice, layer: Layer = layer) -> None:
                onednn.matmul(self._normed(x[rows]), layer["qkv"], qkv[rows])

            def finish(rows: slice, layer: Layer = layer) -> None:
                onednn.matmul(mixed[rows], layer["out"], x[rows], ("sum", None))
                self._feed(layer, x[rows])

            in_parallel(project, blocks)
            in_parallel(attend, pieces)
            in_parallel(finish, blocks)
        self._remember(self._normed(x), lengths)
        return np.array([len(lengths)], "f4")

    def decode(self, x: np.ndarray, parents: np.ndarray) -> np.ndarray:
        """Run the decoder on each beam's last token.

        ``parents`` are the beams that they follow, from 1. Spare rows have 0.
        """
        x, parents = x.copy(), parents[parents > 0].astype(int) - 1
        if not self.steps:
            one_step = len(self.decoder), len(parents), 2, self.heads, self.size
            self.cache = np.empty((1, *one_step), "f4")
        if self.steps == len(self.cache):
            full, self.cache = self.cache, np.empty((2 * self.steps, *self.cache.shape[1:]), "f4")
            self.cache[: self.steps] = full
        moved = np.flatnonzero(parents != np.arange(len(parents)))
        self.cache[: self.steps, :, moved] = self.cache[: self.steps, :, parents[moved]]
        self.steps += 1

        sources, beams = len(self.padding), len(parents) // len(self.padding)
        size = max(-(-sources // thread_count()), ROWS_PER_THREAD // beams)
        shares = [slice(n, min(n + size, sources)) for n in range(0, sources, size)]
        in_parallel(lambda share: self._step(x, share, beams), shares)
        return x

    def forget(self) -> None:
        """Free the keys and values of the last batch."""
        self.memory, self.cache = [], np.empty(0, "f4")

    def _step(self, states: np.ndarray, sources: slice, beams: int) -> None:
        """Take the beams of some sources through all the layers, in place."""
        rows = slice(sources.start * beams, sources.stop * beams)
        x, bias = states[rows], _at_distances(self.decoder_bias, 1 - self.steps, 0)[:, None]
        for n, layer in enumerate(self.decoder):
            qkv = self._by_head(_times(self._normed(x), layer["qkv"]))
            cache = self.cache[: self.steps, n, rows]
            cache[-1] = qkv[:, 1:]
            mixed = _attend(qkv[:, :1], cache.swapaxes(0, 1), bias)
            onednn.matmul(mixed.reshape(len(x), -1), layer["out"], x, ("sum", None))
            q = _times(self._normed(x), layer["cross_q"]).reshape(-1, beams, self.heads, self.size)
            mixed = _attend(q, self.memory[n][sources], self.padding[sources])
            onednn.matmul(mixed.reshape(len(x), -1), layer["cross_out"], x, ("sum", None))
            self._feed(layer, x)

    def _remember(self, states: np.ndarray, lengths: np.ndarray) -> None:
        """Keep each decoder layer's keys and values of the sources, padded: [B, S, 2, H, d]."""
        is_real = np.arange(lengths.max()) < lengths[:, None]
        padded = np.zeros((is_real.size, states.shape[1]), "f4")
        padded[is_real.ravel()] = states
        shape = (*is_real.shape, 2, self.heads, self.size)
        self.memory = in_parallel(
            lambda x: _times(padded, x["memory"]).reshape(shape), self.decoder
        )
        self.padding = np.where(is_real, 0, -np.inf).astype("f4")[:, None, None]
        self.steps = 0

    def _feed(self, layer: Layer, x: np.ndarray) -> None:
        """Add the gated feed-forward block to x."""
        normed = self._normed(x)
        gate = _times(normed, layer["gate"], ("tanh", None))
        inner = _times(normed, layer["up"], ("multiply", gate))
        onednn.matmul(inner, layer["down"], x, ("sum", None))

    def _normed(self, x: np.ndarray) -> np.ndarray:
        """Return the RMS norm without its gamma, which is part of the next weight."""
        squares = np.einsum("nd,nd->n", x, x)[:, None]
        return np.divide(x, np.sqrt(squares / x.shape[1] + self.epsilon), empty(x.shape))

    def _by_head(self, x: np.ndarray) -> np.ndarray:
        return x.reshape(len(x), -1, self.heads, self.size)


def _packed_layer(weights: Weights, layer: str) -> Layer:
    """Return a layer's matrices. Those that read one norm are joined, and take in its gamma."""

    def packed(norm: str | None, *names: str) -> onednn.Packed:
        matrix = np.concatenate([weights[f"{layer}.{name}.weight"] for name in names])
        return onednn.pack((matrix * weights[f"{norm}.gamma"] if norm else matrix).T, "f4")

    matrices = {
        "qkv": packed(f"{layer}.attention_norm", "attention.q", "attention.k", "attention.v"),
        "out": packed(None, "attention.o"),
        "gate": packed(f"{layer}.feed_norm", "gate"),
        "up": packed(f"{layer}.feed_norm", "up"),
        "down": packed(None, "down"),
    }
    if layer.startswith("decoder"):
        matrices["cross_q"] = packed(f"{layer}.cross_norm", "cross.q")
        matrices["memory"] = packed("encoder.norm", "cross.k", "cross.v")
        matrices["cross_out"] = packed(None, "cross.o")
    return matrices


class BiasedAttention(Attention):
    """The encoder's attention, in which each head adds a bias for the distance to its scores."""

    def __init__(self, piece: Piece, qkv: np.ndarray, by_distance: np.ndarray) -> None:
        super().__init__(piece, qkv, None, None)
        line = _at_distances(by_distance[piece.heads], 1 - piece.length, piece.length - 1)
        self.bias = sliding_window_view(line, piece.length, 1)[:, ::-1]

    def _compare(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        scores = empty((len(x), *self.bias.shape))
        scores[...] = self.bias
        return onednn.matmul(x, y.swapaxes(2, 3), scores, ("sum", None))


def _at_distances(by_distance: np.ndarray, first: int, last: int) -> np.ndarray:
    """Return each head's bias for these distances. The table's ends hold for all beyond them."""
    return by_distance.take(np.arange(first, last + 1) + by_distance.shape[1] // 2, 1, mode="clip")


def _attend(q: np.ndarray, pairs: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """Return the attention [B, Q, H, d] of a few queries to keys and values [B, L, 2, H, d].

    NumPy does this, since oneDNN would compile again for each length of the cache.
    """
    scores = q.swapaxes(1, 2) @ pairs[:, :, 0].transpose(0, 2, 3, 1) + bias
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    mixed = weights @ pairs[:, :, 1].swapaxes(1, 2) / weights.sum(-1, keepdims=True)
    return mixed.swapaxes(1, 2)


def _times(x: np.ndarray, matrix: onednn.Packed, *steps: Step) -> np.ndarray:
    return onednn.matmul(x, matrix, empty((len(x), matrix.shape[1])), *steps)
