"""Writing text with a T5, by greedy or beam search."""

import functools
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ms_finkw.checkpoints.checkpoint import Checkpoint
from ms_finkw.checkpoints.loading import load_checkpoint
from ms_finkw.checkpoints.t5_family import T5S
from ms_finkw.common.errors import InputError
from ms_finkw.common.progress import track
from ms_finkw.common.settings import as_texts, check_types
from ms_finkw.models.config import MAX_TRAINING_TOKENS
from ms_finkw.runtime.batching import TOKENS_PER_BATCH, Signature, pad
from ms_finkw.runtime.device import Hardware, choose_hardware, has_kernels, precisions, use_device
from ms_finkw.runtime.t5_kernel import T5Kernel

if TYPE_CHECKING:
    from ms_finkw.runtime.graph import Graph


MAX_BEAMS = 16
MAX_PROMPT_TOKENS = 8192  # also the most in a batch of the CPU's kernels
BEAMS_PER_BATCH = 256  # of those kernels
IDS: Signature = (None, None), "int32"
PARENTS: Signature = (None,), "int32"
MASK: Signature = (None, None), "float32"

# The last tokens [B, K], and the beams [B * K] that they follow -> log-probabilities [B * K, V].
DecodeStep = Callable[[np.ndarray, np.ndarray], np.ndarray]


class TextGenerator:
    """A T5 that writes an answer to a prompt. ``load_t5`` makes one."""

    def __init__(self, checkpoint: Checkpoint, hardware: Hardware) -> None:
        self.checkpoint, self.config = checkpoint, checkpoint.config
        self.hardware = hardware
        self._kernel: T5Kernel | None = None
        self._one_batch = threading.Lock()  # the CPU's kernel holds the caches of a single batch

    def generate(
        self,
        texts: str | Sequence[str],
        max_tokens: int = 64,
        beams: int = 1,
        max_length: int = MAX_TRAINING_TOKENS,
    ) -> list[str]:
        """Return an answer to each text.

        Args:
            texts: One prompt, or several.
            max_tokens: The most tokens of an answer.
            beams: The width of the beam search. 1 is greedy search.
            max_length: The most tokens of a prompt. The rest is not read.
        """
        check_types(self.generate, max_tokens=max_tokens, beams=beams, max_length=max_length)
        if max_length < 2:
            raise InputError("max_length must be at least 2, as one token marks a prompt's end")
        tokenizer, texts = self.checkpoint.tokenizer, as_texts("texts", texts)
        sources = [tokenizer.framed(tokenizer.ids(text), max_length) for text in texts]
        return list(map(tokenizer.text, self.generate_ids(sources, max_tokens, beams)))

    def generate_ids(
        self, sources: Sequence[Sequence[int]], max_tokens: int, beams: int
    ) -> list[list[int]]:
        """Return the token ids of an answer to each tokenized prompt."""
        if not 1 <= beams <= MAX_BEAMS or max_tokens < 1:
            raise InputError(f"the beams must be from 1 to {MAX_BEAMS}, and the tokens at least 1")
        search = functools.partial(beam_search, beams=beams) if beams > 1 else greedy_search
        limits = self.config.decoder_start_token_id, self.config.eos_token_id, max_tokens
        # A step costs much the same for few sources as for many, so large padded batches pay.
        order = sorted(range(len(sources)), key=lambda n: -len(sources[n]))
        if (longest := max(map(len, sources), default=1)) > MAX_PROMPT_TOKENS:
            raise InputError(f"a prompt may have {MAX_PROMPT_TOKENS} tokens; lower max_length")
        size = max(4 * TOKENS_PER_BATCH[self.hardware.device] // (longest + beams * max_tokens), 1)
        if has_kernels(self.hardware):
            size = min(size, BEAMS_PER_BATCH // beams, MAX_PROMPT_TOKENS // max(longest, 1))
        outputs: dict[int, list[int]] = {}
        for first in track(range(0, len(order), size), "generating"):
            batch = order[first : first + size]
            with self._one_batch:
                step = self._start_decoding([sources[n] for n in batch], beams)
                outputs.update(zip(batch, search(step, len(batch), *limits), strict=True))
                if self._kernel:
                    self._kernel.forget()
        return [outputs[n] for n in range(len(sources))]

    def release(self) -> None:
        """Free the weights, which MindSpore would keep. The model cannot be used afterwards."""
        for graph in self._graphs:
            graph.release()
        if self._kernel:
            self._kernel.encoder = self._kernel.decoder = []

    def _start_decoding(self, sources: Sequence[Sequence[int]], beams: int) -> DecodeStep:
        """Encode the sources, and return a function that decodes one more token for each beam.

        The key and value caches stay on the device. They start with one masked slot, so that none
        is empty.
        """
        (encode, decode), (ids, mask) = self._graphs, pad(sources)
        memory, rows = encode.run(ids, mask), len(sources) * beams
        if has_kernels(self.hardware):  # which keep the caches themselves
            memory.asnumpy()  # wait for the encoder
            return decode
        caches = [np.zeros((rows, self.config.num_heads, 1, self.config.d_kv), "f4")] * len(memory)

        def step(tokens: np.ndarray, parents: np.ndarray) -> np.ndarray:
            """Decode one more token for each beam, and update the attention caches."""
            seen = np.ones((rows, caches[0].shape[2] + 1), np.float32)
            seen[:, 0] = 0
            following, *caches[:] = decode.run(tokens, parents, seen, mask, *caches, *memory)
            return np.array(following.asnumpy())

        return step

    @functools.cached_property
    def _graphs(self) -> tuple["Graph", "Graph"]:
        """The compiled encoder, and the compiled decoding step."""
        from ms_finkw.models.fused import FusedDecoding, FusedEncoding, t5_kernel
        from ms_finkw.models.layers import set_precision
        from ms_finkw.models.t5 import T5, Decoding, Encoding
        from ms_finkw.runtime.graph import Graph, set_weights

        model, config = T5(self.config), self.config
        set_weights(model, self.checkpoint.weights())
        if has_kernels(self.hardware):
            self._kernel = kernel = t5_kernel(model, config)
            return (
                Graph(FusedEncoding(model, kernel, MAX_PROMPT_TOKENS), IDS, MASK),
                Graph(FusedDecoding(model, kernel, BEAMS_PER_BATCH), IDS, PARENTS),
            )
        set_precision(model, self.hardware.precision)
        cache: Signature = (None, config.num_heads, None, config.d_kv), "float32"
        caches = [cache] * 4 * config.num_decoder_layers
        decoding = Graph(Decoding(model), IDS, PARENTS, MASK, MASK, *caches)
        return Graph(Encoding(model), IDS, MASK), decoding


def load_t5(model: str | Path, *, device: str = "auto", precision: str = "auto") -> TextGenerator:
    """Load a T5 v1.1 that writes text.

    Args:
        model: A name on the hub, or a path.
        device: Where it runs: auto, ascend, gpu or cpu.
        precision: The format of the matrix products. auto takes bf16 where a card has it, and else
            fp32, since a T5 may overflow in fp16.

    Example:
        >>> ms_finkw.load_t5("google/flan-t5-small").generate(["Summarize: …"], beams=4)
    """
    check_types(load_t5, model=model, device=device, precision=precision)
    checkpoint, device = load_checkpoint(model, T5S), use_device(device)
    if device == "cpu" and precision in ("bf16", "int8"):
        raise InputError(f"a T5 has no {precision} products on a CPU; use fp32")
    has_bf16 = device != "cpu" and "bf16" in precisions(device)
    return TextGenerator(checkpoint, choose_hardware(device, precision, exact=not has_bf16))


def greedy_search(
    step: DecodeStep, sources: int, start: int, end: int, most: int
) -> list[list[int]]:
    """Return at most ``most`` tokens for each source, including ``end`` if it was generated."""
    tokens, rows = np.full((sources, 1), start, np.int32), np.arange(sources, dtype=np.int32)
    outputs: list[list[int]] = [[] for _ in rows]
    for _ in range(most):
        tokens = step(tokens, rows).argmax(axis=1).astype(np.int32).reshape(-1, 1)
        for output, (token,) in zip(outputs, tokens.tolist(), strict=True):
            if output[-1:] != [end]:
                output.append(token)
        if all(output[-1] == end for output in outputs):
            break
    return outputs


def beam_search(
    step: DecodeStep, sources: int, start: int, end: int, most: int, beams: int
) -> list[list[int]]:
    """Return each source's best tokens by mean log-probability, as transformers does by default.

    A source is done once ``beams`` hypotheses have ended, and no unfinished one scores better than
    the worst of them.
    """
    scores = np.tile(np.where(np.arange(beams), -np.inf, 0).astype(np.float32), (sources, 1))
    paths = np.full((sources * beams, 1), start, np.int32)
    parents, rows = np.arange(sources * beams), np.arange(sources).reshape(-1, 1)
    ended: list[list[tuple[float, list[int]]]] = [[] for _ in range(sources)]
    searching = set(range(sources))
    for length in range(1, most + 1):
        following = step(paths[:, -1].reshape(sources, beams), parents.astype(np.int32))
        # Twice as many as needed, since up to half of them may end here.
        tokens, following = _likeliest(following, 2 * beams)
        totals = (following + scores.reshape(-1, 1)).reshape(sources, -1)
        best = np.argsort(-totals, axis=1, kind="stable")[:, : 2 * beams]
        origins = best // tokens.shape[1] + rows * beams
        tokens, totals = tokens.reshape(sources, -1)[rows, best], totals[rows, best]

        unfinished = np.argsort(tokens == end, axis=1, kind="stable")[:, :beams]
        for n in list(searching):
            for k in np.flatnonzero((tokens[n, :beams] == end) | (length == most)):
                path = [*paths[origins[n, k], 1:].tolist(), int(tokens[n, k])]
                ended[n] = sorted([*ended[n], (totals[n, k] / length, path)], reverse=True)[:beams]
            if len(ended[n]) == beams and totals[n, unfinished[n, 0]] / length <= ended[n][-1][0]:
                searching.remove(n)
        if not searching:
            break
        scores, parents = totals[rows, unfinished], origins[rows, unfinished].ravel()
        paths = np.column_stack([paths[parents], tokens[rows, unfinished].ravel().astype(np.int32)])
    return [found[0][1] for found in ended]


def _likeliest(log_probabilities: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Take each row's likeliest tokens out of it, and return them with their log-probabilities.

    A few passes of argmax are several times as quick as one argpartition.
    """
    rows, tokens, values = np.arange(len(log_probabilities)), [], []
    for _ in range(count):
        tokens.append(best := log_probabilities.argmax(axis=1))
        values.append(log_probabilities[rows, best])
        log_probabilities[rows, best] = -np.inf
    return np.column_stack(tokens), np.column_stack(values)
