"""Text in, vectors out."""

from pathlib import Path

from ms_finkw.checkpoints.checkpoint import Checkpoint
from ms_finkw.defaults import LAYER, MINDNLP, MODEL
from ms_finkw.encoders.compiled import TextEncoder
from ms_finkw.encoders.embedder import Embedder
from ms_finkw.encoders.mindnlp_client import MindnlpEncoder


def load_encoder(
    model: str | Path = MODEL, *, layer: float = LAYER, device: str = "auto"
) -> Embedder:
    """BERT or NEZHA from a hub name or a path, or any encoder as ``mindnlp:NAME``.

    Layer -1 is the last, 0 the embeddings, and 0.5 halfway up.
    """
    if str(model).startswith(MINDNLP):
        return MindnlpEncoder(str(model), layer, device)
    return TextEncoder(Checkpoint(model), layer, device)
