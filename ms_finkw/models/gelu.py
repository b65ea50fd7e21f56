"""GELU(x) = x Phi(x). On a CPU, MindSpore's own operators for it are slower, or broadcast."""

import math
from collections.abc import Callable

from mindspore import Tensor, ops

from ms_finkw.models import layers

SQRT_HALF = math.sqrt(0.5)
SQRT_8_OVER_PI = math.sqrt(8 / math.pi)
# logit(Phi(x)) / x in powers of x^2, the highest first: a minimax fit of the error in GELU.
FIT = (3.61123e-9, -2.668926e-7, 7.938215e-6, -1.104803e-4, -6.626e-5, 0.07266857, 1.5957684)


def by_erf(x: Tensor) -> Tensor:
    """Compute the exact GELU, with the error function."""
    return x * (ops.erf(x * SQRT_HALF) + 1.0) * 0.5


def by_fit(x: Tensor) -> Tensor:
    """Return ``by_erf`` within 1e-6, for inference on a CPU, where erf is not vectorised."""
    square = x * x
    series = square * FIT[0] + FIT[1]
    for coefficient in FIT[2:]:
        series = series * square + coefficient
    return x * ops.sigmoid(x * series)


def by_tanh(x: Tensor) -> Tensor:
    """Return the tanh approximation of Google's code, through 1 + tanh(u) = 2 sigmoid(2u)."""
    return x * ops.sigmoid(x * (x * x * 0.044715 + 1.0) * SQRT_8_OVER_PI)


FORMS = {"erf": by_erf, "fit": by_fit, "tanh": by_tanh}


def function_for(form: str) -> Callable[[Tensor], Tensor]:
    """Return the function for one of ``FORMS``. A card has the tanh form as one operator."""
    return ops.GeLU() if form == "tanh" and layers.device_target() != "CPU" else FORMS[form]
