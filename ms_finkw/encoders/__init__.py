"""Encoders, which turn texts into vectors."""

from pathlib import Path
from typing import Literal

from ms_finkw.checkpoints.loading import load_checkpoint
from ms_finkw.common.defaults import LAYER, MINDNLP, MODEL
from ms_finkw.common.settings import check_types
from ms_finkw.encoders.embedder import Embedder, TextEncoder
from ms_finkw.encoders.mindnlp_client import MindnlpEncoder
from ms_finkw.runtime.device import choose_hardware


def load_encoder(
    model: str | Path = MODEL,
    *,
    layer: float | None = None,
    pooling: Literal["auto", "mean"] = "auto",
    device: str = "auto",
    precision: str = "auto",
) -> Embedder:
    """Load an encoder, whose ``embed(texts)`` gives a vector for each text.

    Args:
        model: A BERT or NEZHA, as a name on the hub or a path, or any encoder as ``mindnlp:NAME``.
        layer: The layer to read: -1 is the last, 0 the embeddings, and 0.5 halfway up. By default
            -2, as in the paper, or the last where a model's own pooling is used.
        pooling: auto takes a sentence-transformers model's own, and else the mean of the tokens.
        device: Where to compute: auto, ascend, gpu or cpu.
        precision: The format of the matrix products. auto takes fp32, where the device has it.

    Example:
        >>> ms_finkw.load_encoder(layer=-2).embed(["降息", "加息"]).shape
        (2, 768)
    """
    check_types(
        load_encoder, model=model, layer=layer, pooling=pooling, device=device, precision=precision
    )
    if str(model).startswith(MINDNLP):
        return MindnlpEncoder(str(model), LAYER if layer is None else layer, device)
    checkpoint = load_checkpoint(model)
    own = checkpoint.pooling if pooling == "auto" else None
    layer = (-1 if own else LAYER) if layer is None else layer
    encoder = TextEncoder(checkpoint, layer, choose_hardware(device, precision, exact=True))
    encoder.pooling = own or encoder.pooling
    return encoder
