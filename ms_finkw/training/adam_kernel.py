"""AdamW and LAMB as a CPU kernel, where each plain operator would pass over all the memory.

It changes the parameters through ``asnumpy``, which on a CPU shares their memory.
"""

import numpy as np

from ms_finkw.runtime.kernels import in_parallel
from ms_finkw.training.optimizers import MAX_RATIO, AdamW

VALUES_AT_ONCE = 2**18  # so that they stay in the cache from one operation to the next


def adam_step(optimizer: AdamW, gradient: np.ndarray, factor: float, rate: float) -> None:
    """Do what ``optimizer(gradient * factor, rate)`` does. The flat gradient is overwritten."""
    b1, b2, step = optimizer.b1, optimizer.b2, optimizer.t.asnumpy()
    step += 1
    m_scale, v_scale = (1 / (1 - b ** int(step)) if optimizer.corrected else 1 for b in (b1, b2))
    weights = [weight.asnumpy().reshape(-1) for weight in optimizer.weights]
    buffers = gradient, optimizer.m.asnumpy(), optimizer.v.asnumpy()
    flat = [np.split(buffer, np.cumsum(optimizer.layout.sizes)) for buffer in buffers]

    def update(n: int) -> None:
        cuts = range(VALUES_AT_ONCE, len(weights[n]), VALUES_AT_ONCE)
        whole = weights[n], *(parts[n] for parts in flat)
        pieces = list(zip(*(np.split(x, cuts) for x in whole), strict=True))
        spare, squares = np.empty(len(pieces[0][0]), "f4"), np.zeros(2)
        for w, g, m, v in pieces:
            t = spare[: len(w)]
            g *= factor
            m *= b1
            m += np.multiply(g, 1 - b1, t)
            v *= b2
            v += np.multiply(np.square(g, t), 1 - b2, t)
            np.sqrt(np.multiply(v, v_scale, t), t)
            t += optimizer.eps
            u = np.divide(np.multiply(m, m_scale, g), t, g)
            u += np.multiply(w, optimizer.decays[n], t)
            if n in optimizer.adapted:
                squares += [np.square(x, t).sum() for x in (w, u)]
        ratio = min(np.sqrt(squares[0] / squares[1]), MAX_RATIO) if squares.all() else 1
        for w, u, *_ in pieces:
            w -= np.multiply(u, float(ratio * rate), u)

    in_parallel(update, range(len(weights)))
