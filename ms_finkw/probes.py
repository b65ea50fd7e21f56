"""Numbers from small random networks, through the code that real runs use, for ``finkw doctor``."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ms_finkw.causes import network as tagger
from ms_finkw.causes.tags import TAGS
from ms_finkw.checkpoints.names import name_table
from ms_finkw.finetuning.examples import Example, collate
from ms_finkw.finetuning.networks import build_network
from ms_finkw.forecasting.lstm import lstm_forecast
from ms_finkw.generating import network as t5
from ms_finkw.keywords.head_training import UNITS
from ms_finkw.keywords.one_pass import head_shapes
from ms_finkw.keywords.pair_scorer import pair_head_shapes
from ms_finkw.keywords.spans import FEATURES
from ms_finkw.models.config import EncoderConfig, T5Config
from ms_finkw.pretraining.bert import BertOrigin
from ms_finkw.runtime.batching import TOKEN_INPUTS, pad
from ms_finkw.text.wordpiece import SPECIAL
from ms_finkw.training.learner import Batch
from ms_finkw.training.recipe import Recipe
from ms_finkw.training.start import completed

if TYPE_CHECKING:
    from ms_finkw.training.graph_learner import Network

Probe = tuple[str, "Network", Sequence[Batch]]  # whose batches end with the network's inputs
RECIPE = Recipe()
NO_LAYERS = EncoderConfig(99, 64, 0, 2, 128)  # for a head, once the encoders have been seen


def numbers(device: str, precision: str) -> Iterator[tuple[str, np.ndarray]]:
    from ms_finkw.training.graph_learner import GraphLearner

    random, tags = np.random.default_rng(0), len(TAGS)
    for name, network, batches in (*_scorers(random), *_heads(random)):
        learner = GraphLearner(network, RECIPE, device, precision)
        inputs = batches[0][-len(network.inputs) :]
        yield f"{name}: forward", learner.predict(*inputs)
        overflow = learner.update(1e-3, 1e12 if precision == "fp16" else np.inf, batches)
        yield f"{name}: an overflow is skipped", np.array([not overflow.applied], float)
        update = learner.update(1e-3, 64.0 if precision == "fp16" else 1.0, batches)
        yield f"{name}: loss and gradient norm", np.array(update[:2])
        yield f"{name}: after a LAMB step", learner.predict(*inputs)
    scores = random.random((2, 9, tags), np.float32), random.random((tags, tags), np.float32)
    yield "Viterbi: best paths", tagger.crf()[0](*scores, np.ones((2, 9), np.float32))
    series = random.uniform(size=(70, 2))
    yield "LSTM: fit and forecast", lstm_forecast(series, series[:61, 0], epochs=3, seed=0)


def _scorers(random: np.random.Generator) -> Iterator[Probe]:
    for name, kind, config in (
        ("BERT, one-pass", "one-pass", EncoderConfig(99, 64, 1, 2, 128, "absolute", "erf")),
        ("NEZHA, pair", "pair", EncoderConfig(99, 64, 1, 2, 128, "sinusoidal", "tanh")),
    ):
        examples = [_random_example(kind, length, random) for length in (80, 75, 64, 31)]
        batches = [collate(half, [random] * 2) for half in (examples[2:], examples[:2])]
        yield (
            name,
            build_network(config, kind, _random_weights(config, kind, random), RECIPE),
            batches,
        )


def _heads(random: np.random.Generator) -> Iterator[Probe]:
    from ms_finkw.runtime.graph import set_weights, shapes_of

    ids, mask = pad([random.integers(29, size=length) for length in (20, 11)])
    zeros, places = np.zeros_like(ids), np.array([3, 7, 25], np.int32)
    network = tagger.build_network(NO_LAYERS, {}, False, RECIPE, TOKEN_INPUTS)
    yield "GRU and CRF", network, [[zeros, ids, ids, zeros, mask, ids, zeros]]

    network = BertOrigin("", NO_LAYERS, SPECIAL).network(RECIPE)
    set_weights(network.model, completed(shapes_of(network.model), {}, 0, 0.1).items())
    counts, is_random = np.array([2, 1], np.float32), np.array([0, 1], np.int32)
    yield "Pre-training", network, [[counts, ids, ids, zeros, mask, places, places, is_random]]

    config = T5Config(99, 64, 32, 128, 2, 1, 1)
    network = t5.build_network(config, RECIPE)
    set_weights(network.model, completed(shapes_of(network.model), {}, 0, 0.1).items())
    examples = [t5.Example(ids[0], ids[1, :5]), t5.Example(ids[1, :11], ids[0, :9])]
    yield "T5", network, [t5.collate(config, examples, [random] * 2)]


def _random_example(kind: str, length: int, random: np.random.Generator) -> Example:
    place, features = np.array([length // 2], np.int32), random.random((1, FEATURES), np.float32)
    return Example(
        random.integers(99, size=length),
        np.arange(length) // 70,
        np.full(1, length % 2, np.float32),
        np.ones(1, np.float32),
        () if kind == "pair" else (place, place + 2, features),
    )


def _random_weights(
    config: EncoderConfig, kind: str, random: np.random.Generator
) -> dict[str, np.ndarray]:
    width = config.hidden_size
    shapes = {
        f"encoder.{name}": (len(source.names) * source.shape[0], *source.shape[1:])
        for name, source in name_table(config).items()
    }
    span_head = {f"span_head.{name}": shape for name, shape in head_shapes(width, UNITS).items()}
    shapes |= pair_head_shapes(width) if kind == "pair" else span_head
    return {
        name: random.normal(name.endswith("gamma"), 0.1, shape).astype(np.float32)
        for name, shape in shapes.items()
    }
