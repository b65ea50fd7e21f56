"""The classifier's cells."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ms_finkw.classifying.examples import Problem
from ms_finkw.models.config import EncoderConfig
from ms_finkw.runtime.batching import Signature
from ms_finkw.training.recipe import Recipe

if TYPE_CHECKING:
    from ms_finkw.training.graph_learner import Network

KIND = "classifier"


def build_network(
    config: EncoderConfig, problem: Problem, recipe: Recipe, tokens: Sequence[Signature]
) -> "Network":
    """Without weights: each fold brings its own."""
    from ms_finkw.models.encoder import Encoder
    from ms_finkw.models.heads import AspectClassifier, Classifier, LabelLoss, WithoutDropout
    from ms_finkw.training.graph_learner import Network

    kind, labels = AspectClassifier if problem.aspect else Classifier, len(problem.labels)
    model = kind(Encoder(config, recipe.dropout, recipe.freeze), labels)
    inputs: list[Signature] = [*tokens, *[((None, None), "float32")] * problem.aspect]
    batch: list[Signature] = [((None, labels), "float32"), ((None, None), "int32"), *inputs]
    fresh = "classifier.weight", "aspect_head.weight"
    return Network(
        model, LabelLoss(model, problem.many), batch, WithoutDropout(model), inputs, fresh
    )
