"""The settings of a training run, and the schedule that follows from them."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from ms_finkw import defaults
from ms_finkw.errors import InputError
from ms_finkw.models.config import MAX_TRAINING_TOKENS


@dataclass(frozen=True)
class Recipe:
    """All that decides the weights. A run resumes only with the same recipe."""

    batch: int = defaults.BATCH
    epochs: float = defaults.TRAINING_EPOCHS
    steps: int | None = None  # instead of epochs
    optimizer: str = "lamb"
    rate: float | None = None
    warmup: float = defaults.WARMUP
    decay: float = defaults.DECAY
    clip: float = defaults.CLIP
    dropout: float = defaults.DROPOUT
    freeze: int = 0
    eval_every: int | None = None  # steps; by default an epoch
    patience: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if self.optimizer not in defaults.RATES:
            raise InputError(f"the optimizer must be one of {', '.join(defaults.RATES)}")
        if self.rate is None:
            object.__setattr__(self, "rate", defaults.RATES[self.optimizer])
        for name in ("batch", "epochs", "steps", "rate", "clip", "eval_every", "patience"):
            if (value := getattr(self, name)) is not None and not 0 < value < math.inf:
                raise InputError(f"--{name.replace('_', '-')} must be above 0")
        for name in ("warmup", "decay", "dropout"):
            if not 0 <= getattr(self, name) < 1:
                raise InputError(f"--{name} must be at least 0 and below 1")

    def fitting(self, layers: int) -> int:
        """``layers``, if there are as many to freeze."""
        if self.freeze > layers:
            raise InputError(
                f"--freeze {self.freeze} is more than the {layers} layers that are used"
            )
        return layers

    def total_steps(self, examples: int) -> int:
        return self.steps or math.ceil(self.epochs * examples / self.batch)

    def rate_at(self, step: int, steps: int) -> float:
        """Google's BERT schedule, from step 0: a line down to 0, after a line up from 0."""
        assert self.rate is not None
        rising = int(self.warmup * steps)
        return self.rate * (step / rising if step < rising else 1 - step / steps)

    def example_at(self, position: int, examples: int) -> int:
        """Epoch follows epoch, each in an order of its own. So the step is the data position."""
        epoch, place = divmod(position, examples)
        return int(_order(self.seed, epoch, examples)[place])


@dataclass(frozen=True)
class Resources:
    """How a run is carried out. These may change when it resumes."""

    device: str = "auto"
    precision: str = "auto"
    micro_batch: int | None = None
    save_every: int | None = None  # steps; by default 10 minutes
    shard_optimizer: bool = False


def check_length(tokens: int) -> None:
    if not 16 <= tokens <= MAX_TRAINING_TOKENS:
        raise InputError(f"--max-length must be from 16 to {MAX_TRAINING_TOKENS}")


@functools.lru_cache(maxsize=2)
def _order(seed: int, epoch: int, examples: int) -> np.ndarray:
    order = np.arange(examples, dtype=np.uint32)
    np.random.default_rng([seed, epoch]).shuffle(order)
    return order
