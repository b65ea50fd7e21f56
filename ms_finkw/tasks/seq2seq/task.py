"""Fine-tuning a T5 on prompts and their targets."""

import json
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ms_finkw.checkpoints.checkpoint import Checkpoint, model_files
from ms_finkw.checkpoints.family import Files, Shapes
from ms_finkw.common.cache import hash_text
from ms_finkw.common.errors import InputError
from ms_finkw.models.config import T5Config
from ms_finkw.runtime.batching import Signature, pad
from ms_finkw.tasks.seq2seq.generator import IDS, MASK
from ms_finkw.training.batches import dropout_draws, inference_batches
from ms_finkw.training.learner import Batch, Learner, Tensors, init_missing_weights
from ms_finkw.training.runner import Task, TrainingContext
from ms_finkw.training.settings import TrainingArguments
from ms_finkw.training.splits import split_by_hash

if TYPE_CHECKING:
    from ms_finkw.training.graph_learner import Network


KIND = "text-to-text"
HELD_OUT_SHARE = 0.05

NEIGHBOUR_BIAS = 5.0  # the position bias of an adjacent token, which then outweighs 148 far ones


class Seq2SeqExample(NamedTuple):
    source: np.ndarray
    target: np.ndarray

    def length(self) -> int:
        """Return the number of tokens in the source or the target, whichever is longer."""
        return max(len(self.source), len(self.target))


class Seq2SeqTask(Task[Seq2SeqExample]):
    """Fine-tuning a T5 on pairs of a prompt and its target."""

    grouped = True

    def __init__(
        self,
        checkpoint: Checkpoint,
        pairs: Sequence[tuple[str, str]],
        lengths: tuple[int, int],
        arguments: TrainingArguments,
    ) -> None:
        """Set up the task. ``lengths`` are the token limits of a prompt and of a target."""
        self.checkpoint, self.arguments = checkpoint, arguments
        self.pairs, self.lengths = pairs, lengths
        self.config = self.network_key = checkpoint.config
        self.settings = {"max_length": lengths[0], "weights_sha256": checkpoint.identity()}
        self.provenance = {"from": checkpoint.name}

    def data_digest(self) -> str:
        return hash_text(json.dumps(self.pairs))

    def examples(self, context: TrainingContext) -> list[Seq2SeqExample]:
        def tokenized(pair: tuple[str, str]) -> Seq2SeqExample:
            """Tokenize a source and its target, each cut to its length limit."""
            tokenizer, sizes = self.checkpoint.tokenizer, zip(pair, self.lengths, strict=True)
            return Seq2SeqExample(
                *(np.array(tokenizer.framed(tokenizer.ids(x), n)) for x, n in sizes)
            )

        parts = split_by_hash(self.pairs, lambda pair: pair[0], [1 - HELD_OUT_SHARE])
        self._examples, self._held_out = (list(map(tokenized, part)) for part in parts)
        if not self._examples:
            raise InputError(f"{len(self.pairs)} rows are too few to train on")
        return self._examples

    def length(self, example: Seq2SeqExample) -> int:
        return example.length()

    def collate(
        self, examples: Sequence[Seq2SeqExample], randoms: Sequence[np.random.Generator]
    ) -> Batch:
        return collate_t5(self.config, examples, randoms)

    def network(self) -> "Network":
        return build_t5_network(self.config, self.arguments)

    def initial_weights(self, shapes: Shapes) -> Tensors:
        return dict(self.checkpoint.weights())

    def cost(self) -> float:
        return t5_cost(self.config)

    def evaluate(self, learner: Learner) -> dict[str, float]:
        """Return the mean loss of a token, and the percentage of targets that are wholly right."""
        if not self._held_out:
            return {}
        scored = score_targets(self.config, self._held_out, learner.predict, learner.device)
        _, losses, right = zip(*scored, strict=True)
        exact = 100 * float(np.mean([tokens.all() for tokens in right]))
        return {"loss": float(np.concatenate(losses).mean()), "exact": exact}

    def export(self, weights: Tensors, provenance: Mapping[str, Any]) -> Files:
        about: dict[str, Any] = {"kind": KIND, "max_length": self.lengths[0]}
        return model_files(self.config, self.checkpoint.tokenizer, weights, provenance, **about)


def build_t5_network(config: T5Config, arguments: TrainingArguments) -> "Network":
    """Build a T5 and its loss, without weights."""
    from ms_finkw.models.t5 import T5, TargetLoss, TargetScores
    from ms_finkw.training.graph_learner import Network

    model = T5(config, arguments.dropout)
    flat: Signature = (None,), "int32"
    inputs = [flat, IDS, MASK, IDS, flat]
    return Network(model, TargetLoss(model), [IDS, *inputs], TargetScores(model), inputs)


def t5_cost(config: T5Config) -> float:
    """Return ``Task.cost`` for a T5. A target is seldom half as long as its source."""
    layers = config.num_layers + config.num_decoder_layers / 2 + 1
    return layers * config.d_model / (13 * 768)


def batch_inputs(config: T5Config, examples: Sequence[Seq2SeqExample]) -> list[np.ndarray]:
    """Return target tokens, sources, their mask, decoder inputs, and the unpadded positions."""
    shifted, real = pad([[config.decoder_start_token_id, *x.target[:-1]] for x in examples])
    answers = np.concatenate([example.target for example in examples], dtype=np.int32)
    places = np.flatnonzero(real).astype(np.int32)
    return [answers, *pad([example.source for example in examples]), shifted, places]


def collate_t5(
    config: T5Config, examples: Sequence[Seq2SeqExample], randoms: Sequence[np.random.Generator]
) -> list[np.ndarray]:
    """Return the inputs of the loss: the dropout draws, then ``batch_inputs``."""
    draws = dropout_draws(map(Seq2SeqExample.length, examples), randoms)
    return [draws, *batch_inputs(config, examples)]


def score_targets(
    config: T5Config,
    examples: Sequence[Seq2SeqExample],
    predict: Callable[..., np.ndarray],
    device: str,
) -> Iterator[tuple[Seq2SeqExample, np.ndarray, np.ndarray]]:
    """Yield each example, its target tokens' losses, and whether each is the likeliest token."""
    for chosen in inference_batches(examples, Seq2SeqExample.length, device):
        ends = np.cumsum([len(example.target) for example in chosen])[:-1]
        losses, right = predict(*batch_inputs(config, chosen)).astype(float)
        yield from zip(chosen, np.split(losses, ends), np.split(right > 0, ends), strict=True)


def init_t5_weights(shapes: Shapes, config: T5Config, seed: int) -> Tensors:
    """Return random weights on T5's own scales, with two changes that help a short run a little.

    Each head starts with a bias towards near tokens. And the cross-attention's query weights start
    as its key weights, so a sentinel in the target attends to its gap in the source.
    """
    weights = init_missing_weights(shapes, {}, seed, deviation=None)
    weights["words"] *= math.sqrt(config.d_model)
    for name in weights:
        if name.endswith(".q.weight"):  # smaller, for the 1 / sqrt(d) that T5's attention lacks
            weights[name] = weights[name.replace("cross.q", "cross.k")] / math.sqrt(config.d_kv)

    buckets, heads = np.arange(config.relative_attention_num_buckets), np.arange(config.num_heads)
    side, distance = np.divmod(buckets, len(buckets) // 2)
    faces = (side[:, None] == heads % 2) & (distance[:, None] > 0)  # left and right, in turn
    weights["encoder.positions.table"][:] = faces * _distance_bias(distance - 1, heads // 2)
    weights["decoder.positions.table"][:] = _distance_bias(buckets, heads)
    return weights


def _distance_bias(distances: np.ndarray, halvings: np.ndarray) -> np.ndarray:
    """Return biases [buckets, heads] that fall linearly to 0, at slopes 1, 1/2, 1/4 and so on."""
    return np.maximum(NEIGHBOUR_BIAS - np.outer(distances, 0.5**halvings), 0)
