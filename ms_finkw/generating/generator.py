"""A T5 that writes, from two graphs that are compiled once for all sizes."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ms_finkw.checkpoints.t5_checkpoint import T5Checkpoint
from ms_finkw.encoders.embedder import TOKENS_PER_BATCH
from ms_finkw.errors import InputError
from ms_finkw.generating.search import Step, beam_search, greedy
from ms_finkw.models.config import MAX_TRAINING_TOKENS
from ms_finkw.progress import track
from ms_finkw.runtime.batching import Signature, pad
from ms_finkw.runtime.device import checked, use_device

if TYPE_CHECKING:
    from ms_finkw.runtime.graph import Graph

MAX_BEAMS = 16
IDS: Signature = (None, None), "int32"
MASK: Signature = (None, None), "float32"


class Generator:
    def __init__(self, checkpoint: T5Checkpoint, device: str = "auto") -> None:
        self.checkpoint, self.config, self._device = checkpoint, checkpoint.config, checked(device)

    def generate(
        self,
        texts: str | Sequence[str],
        max_tokens: int = 64,
        beams: int = 1,
        max_length: int = MAX_TRAINING_TOKENS,
    ) -> list[str]:
        """An answer of at most ``max_tokens`` to the first ``max_length`` tokens of each text."""
        tokenizer, texts = self.checkpoint.tokenizer, [texts] if isinstance(texts, str) else texts
        sources = [tokenizer.framed(tokenizer.ids(text), max_length) for text in texts]
        return list(map(tokenizer.text, self.generate_ids(sources, max_tokens, beams)))

    def generate_ids(
        self, sources: Sequence[Sequence[int]], max_tokens: int, beams: int
    ) -> list[list[int]]:
        if not 1 <= beams <= MAX_BEAMS or max_tokens < 1:
            raise InputError(f"the beams must be from 1 to {MAX_BEAMS}, and the tokens at least 1")
        search = functools.partial(beam_search, beams=beams) if beams > 1 else greedy
        limits = self.config.decoder_start_token_id, self.config.eos_token_id, max_tokens
        # A step costs much the same for few sources as for many, so padding is the lesser evil.
        order = sorted(range(len(sources)), key=lambda n: -len(sources[n]))
        longest = max(map(len, sources), default=0) + beams * max_tokens
        size = max(4 * TOKENS_PER_BATCH[use_device(self._device)] // longest, 1)
        outputs: dict[int, list[int]] = {}
        for first in track(range(0, len(order), size), "generating"):
            batch = order[first : first + size]
            step = self._stepper([sources[n] for n in batch], beams)
            outputs.update(zip(batch, search(step, len(batch), *limits), strict=True))
        return [outputs[n] for n in range(len(sources))]

    def _stepper(self, sources: Sequence[Sequence[int]], beams: int) -> Step:
        """The caches stay on the device. They open with a hidden slot, so that none is empty."""
        (encode, decode), (ids, mask) = self._graphs, pad(sources)
        memory, rows = encode.run(ids, mask), len(sources) * beams
        caches = [np.zeros((rows, self.config.num_heads, 1, self.config.d_kv), "f4")] * len(memory)

        def step(tokens: np.ndarray, parents: np.ndarray) -> np.ndarray:
            seen = np.ones((rows, caches[0].shape[2] + 1), np.float32)
            seen[:, 0] = 0
            following, *caches[:] = decode.run(tokens, parents, seen, mask, *caches, *memory)
            return np.array(following.asnumpy())

        return step

    @functools.cached_property
    def _graphs(self) -> tuple["Graph", "Graph"]:
        from ms_finkw.models.t5 import T5
        from ms_finkw.models.t5_uses import Decoding, Encoding
        from ms_finkw.runtime.graph import Graph, set_weights

        model, config = T5(self.config), self.config
        set_weights(model, self.checkpoint.weights())
        cache: Signature = (None, config.num_heads, None, config.d_kv), "float32"
        caches = [cache] * 4 * config.num_decoder_layers
        decoding = Graph(Decoding(model), IDS, ((None,), "int32"), MASK, MASK, *caches)
        return Graph(Encoding(model), IDS, MASK), decoding


def load_t5(model: str | Path, *, device: str = "auto") -> Generator:
    """A T5 v1.1 from a hub name or a path."""
    return Generator(T5Checkpoint(model), device)
