"""How well keywords are told from pseudo-keywords."""

from collections.abc import Sequence

import numpy as np

from ms_finkw.finetuning.examples import Example, inputs_of, targets_of
from ms_finkw.runtime.workers import Workers
from ms_finkw.training.batches import inference_batches
from ms_finkw.training.learner import Learner


def held_out_scores(
    examples: Sequence[Example], workers: Workers, learner: Learner
) -> dict[str, float]:
    """The mean loss, and the scores at a probability of 0.5. Each worker reads its share."""
    if not examples:
        return {}
    share = examples[workers.rank :: workers.size]
    sums = np.zeros(5)
    for chosen in inference_batches(share, lambda example: len(example.ids), learner.device):
        logits, (labels, weights) = learner.predict(*inputs_of(chosen)), targets_of(chosen)
        losses = np.logaddexp(0, logits) - labels * logits
        sums += [losses @ weights, weights.sum(), *counts(logits > 0, labels > 0)]
    loss, weight, *counted = workers.sum(sums).tolist()
    return {"loss": loss / weight, **percentages(*counted)}


def counts(called: np.ndarray, true: np.ndarray) -> tuple[int, int, int]:
    """The hits, those called keywords, and those that are."""
    return int((called & true).sum()), int(called.sum()), int(true.sum())


def percentages(hits: float, called: float, true: float) -> dict[str, float]:
    return {
        "precision": 100 * hits / max(called, 1),
        "recall": 100 * hits / max(true, 1),
        "f1": 200 * hits / max(called + true, 1),
    }


def precision_interval(hits: int, called: int) -> tuple[float, float]:
    """Wilson's 95% interval, in percent."""
    from scipy import stats

    if not called:
        return 0.0, 100.0
    low, high = stats.binomtest(hits, called).proportion_ci(method="wilson")
    return 100 * float(low), 100 * float(high)
