"""The interface of importance scorers, and how they are saved and loaded."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np
import safetensors.numpy

from ms_finkw.checkpoints.checkpoint import Checkpoint
from ms_finkw.checkpoints.config import model_info, read_settings, warn_if_unfinished
from ms_finkw.checkpoints.loading import load_checkpoint
from ms_finkw.common.cache import cached_map
from ms_finkw.common.errors import InputError
from ms_finkw.common.outputs import as_json, write_files
from ms_finkw.common.settings import check_type
from ms_finkw.encoders.embedder import ENCODER_CODE, Embedder, TextEncoder
from ms_finkw.keywords.one_pass import OnePassScorer, head_shapes
from ms_finkw.keywords.pair_scorer import PairScorer
from ms_finkw.keywords.terms import Passage
from ms_finkw.runtime.device import Hardware, choose_hardware

BUILT_IN = Path(__file__).parents[1] / "assets" / "scorer"


@runtime_checkable
class Scorer(Protocol):
    @property
    def identity(self) -> tuple[object, ...]:
        """Return a cache key: all that the scores depend on besides the passages."""

    def score(self, passages: Sequence[Passage]) -> list[np.ndarray]:
        """Return, for each passage, the probability that each of its terms is a keyword of it."""

    def describe(self) -> dict[str, Any]:
        """Return the names ``scorer`` and ``scorer_encoder``, for a report."""


def load_scorer(
    folder: str | Path | None = None,
    *,
    encoder: str | Path | None = None,
    at_hand: TextEncoder | None = None,
    hardware: Hardware | None = None,
) -> Scorer:
    """Load the scorer in ``folder``, or the built-in one.

    A fine-tuned scorer holds its own encoder. A head-only scorer identifies its encoder by a hash
    of the weights, and ``encoder`` may say where a copy is. Otherwise the already loaded encoder
    ``at_hand`` is tried first, so that an offline machine needs one flag and not two.
    """
    path = BUILT_IN if folder is None else Path(folder)
    if not (path / "config.json").is_file():
        raise InputError(f"{path}: no such scorer folder")
    about = read_settings(path / "config.json").get("finkw")
    if not isinstance(about, dict) or about.get("kind") not in ("pair", "one-pass"):
        raise InputError(f"{path}: this is not a scorer; an encoder goes to --model")
    hardware = hardware or choose_hardware()
    try:
        if "fingerprint" in about:
            return _load_head(path, about, encoder, at_hand, hardware)
        if encoder:
            raise InputError(f"{path} holds its own encoder, so leave out --scorer-encoder")
        return _load_fine_tuned(path, about, hardware)
    except (KeyError, OSError, safetensors.SafetensorError) as error:
        raise InputError(f"{path}: this scorer is damaged ({error!r})") from error


def resolve_scorer(
    encoder: Embedder | None,
    scorer: str | Path | Scorer | None,
    copy: str | Path | None,
    hardware: Hardware,
) -> Scorer:
    """Return ``scorer``, loading it if needed. It reuses ``encoder`` if it was trained on that."""
    if isinstance(scorer, Scorer):
        return scorer
    check_type("scorer", scorer, str | Path | None)
    at_hand = encoder if isinstance(encoder, TextEncoder) else None
    return load_scorer(scorer, encoder=copy, at_hand=at_hand, hardware=hardware)


def _load_fine_tuned(path: Path, about: dict[str, Any], hardware: Hardware) -> Scorer:
    checkpoint = load_checkpoint(path)
    warn_if_unfinished(path)
    family, origin = checkpoint.config.family.upper(), about["provenance"]["from"]
    names = {
        "scorer": f"{path} ({about['kind']})",
        "scorer_encoder": f"{family}, fine-tuned from {origin}",
    }
    if about["kind"] == "pair":
        return PairScorer(checkpoint, names, about["max_length"], hardware)
    units = (checkpoint.head_shape("span_head.out.weight") or (0,))[-1]
    shapes = head_shapes(checkpoint.config.hidden_size, units)
    tensors = checkpoint.head_weights(
        {f"span_head.{name}": shape for name, shape in shapes.items()}
    )
    head = dict(zip(shapes, tensors.values(), strict=True))
    return OnePassScorer(TextEncoder(checkpoint, -1, hardware), head, names, about["max_length"])


def _load_head(
    path: Path,
    about: dict[str, Any],
    encoder: str | Path | None,
    at_hand: TextEncoder | None,
    hardware: Hardware,
) -> Scorer:
    """Load a head-only scorer, and check that its encoder is the one it was trained on."""
    trained_on, depth = about["encoder"], about["layer"]
    head = safetensors.numpy.load_file(path / "model.safetensors")

    def is_its_own(checkpoint: Checkpoint) -> bool:
        deep_enough = checkpoint.config.num_hidden_layers >= depth
        return deep_enough and _fingerprint(checkpoint, depth) == about["fingerprint"]

    checkpoint = at_hand.checkpoint if at_hand else None
    if encoder or checkpoint is None or not is_its_own(checkpoint):
        checkpoint = load_checkpoint(encoder or trained_on)
        if not is_its_own(checkpoint):
            raise InputError(
                f"{checkpoint.name} does not hold the weights of {trained_on} that the scorer "
                "was trained on; give a copy of those with --scorer-encoder"
            )
    wanted = head_shapes(checkpoint.config.hidden_size, head["out.weight"].shape[-1])
    if wrong := {key: value.shape for key, value in head.items()}.items() ^ wanted.items():
        raise InputError(f"{path}: the tensor {min(wrong)[0]} is missing, unexpected or misshapen")
    name = "built-in (one-pass, trained on CSL)" if path == BUILT_IN else f"{path} (one-pass)"
    names = {"scorer": name, "scorer_encoder": checkpoint.name}
    own = TextEncoder(checkpoint, depth, hardware)
    return OnePassScorer(
        at_hand if at_hand and at_hand.identity == own.identity else own, head, names
    )


def _fingerprint(checkpoint: Checkpoint, depth: int) -> str:
    """Return ``checkpoint.fingerprint`` through the cache, since it reads all the weights."""

    def compute(_: list[int]) -> list[bytes]:
        return [checkpoint.fingerprint(depth).encode()]

    return cached_map(["fingerprint", depth], [checkpoint.digest], compute, ENCODER_CODE)[
        0
    ].decode()


def save_head(
    folder: Path, head: Mapping[str, np.ndarray], encoder: TextEncoder, provenance: dict[str, Any]
) -> None:
    """Save a head-only scorer, with the name and fingerprint of the encoder that it needs."""
    depth = encoder.config.num_hidden_layers
    about = model_info(
        provenance,
        kind="one-pass",
        encoder=encoder.checkpoint.name,
        fingerprint=encoder.checkpoint.fingerprint(depth),
        layer=depth,
    )
    config = as_json({"finkw": about})
    write_files(
        folder, {"model.safetensors": safetensors.numpy.save(dict(head)), "config.json": config}
    )
