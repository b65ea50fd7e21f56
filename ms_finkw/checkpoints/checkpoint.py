"""Reading and checking a model of any family and format, and saving a trained model."""

import dataclasses
import fnmatch
import functools
import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ms_finkw import __version__
from ms_finkw.checkpoints.config import model_info, read_settings
from ms_finkw.checkpoints.encoder_family import (
    DECODER_BIAS,
    ENCODERS,
    WORD_BIAS,
    WORD_TABLE,
    head_name,
)
from ms_finkw.checkpoints.family import Family, Files, Shapes
from ms_finkw.checkpoints.formats import FLOATS, open_tensors, write_safetensors
from ms_finkw.checkpoints.locate import ModelFiles
from ms_finkw.checkpoints.naming import TRAINING_STATE, detect_naming_scheme, is_transposed
from ms_finkw.checkpoints.pooling import Pooling, read_pooling
from ms_finkw.checkpoints.t5_family import T5_MODEL_TYPES, T5S
from ms_finkw.common.cache import cached_map, sha256_of
from ms_finkw.common.errors import InputError
from ms_finkw.common.progress import short_list
from ms_finkw.models.config import EncoderConfig, T5Config
from ms_finkw.text.t5_tokenizer import T5Tokenizer
from ms_finkw.text.wordpiece import WordPiece


class Checkpoint:
    """A model's config, tokenizer and tensors. A missing, unknown or misshapen tensor is refused.

    Tensors are read when they are asked for. ``load_checkpoint`` makes one from a model's name.
    """

    def __init__(self, files: ModelFiles, name: str = "", drop: Sequence[str] = ()) -> None:
        """Open and check the files. Tensors that match a pattern in ``drop`` are left out."""
        self.files, self.name = files, name or str(files.weights.parent)
        self.settings, self._tensors = read_settings(files.config), open_tensors(files.weights)
        self.family, self.naming = family_of(self.settings), detect_naming_scheme(self._tensors)
        self.config = self.family.read_config(self.settings, self.naming, files.config)
        self.tokenizer = self.family.read_tokenizer(
            files.vocabulary, self.config, "finkw" in self.settings
        )
        self.stored_names: dict[str, str] = {}  # by transformers' name
        self.dropped: defaultdict[str, list[str]] = defaultdict(list)  # by the reason
        self._classify_tensors(drop)

    def depth(self, layer: float) -> int:
        """Return how many of an encoder's layers it takes to compute ``layer``."""
        return depth_of(layer, self.config.num_hidden_layers, self.name)

    def config_to(self, depth: int) -> EncoderConfig:
        """Return an encoder's config with only its first ``depth`` layers."""
        return dataclasses.replace(self.config, num_hidden_layers=depth)

    def weights(
        self, depth: int | None = None, prefix: str = ""
    ) -> Iterator[tuple[str, np.ndarray]]:
        """Yield (our cell's name, value) for each parameter of the first ``depth`` layers.

        Heads are not included.
        """
        config = self.config if depth is None else self.config_to(depth)
        for ours, stack in self.family.name_table(config).items():
            yield prefix + ours, np.concatenate([self.read(name) for name in stack.names])

    def head_shape(self, name: str) -> tuple[int, ...] | None:
        """Return the shape of a head's parameter, or None if the model does not have it."""
        return self.shape(head_name(name))

    def head_weights(self, shapes: Shapes) -> dict[str, np.ndarray]:
        """Return these parameters of a head, and refuse a model that has other shapes."""
        self.check_shapes({head_name(name): shape for name, shape in shapes.items()})
        return {name: self.read(head_name(name)) for name in shapes}

    def shape(self, name: str) -> tuple[int, ...] | None:
        """Return the shape of a tensor as transformers has it, or None if there is none."""
        if (stored := self.stored_names.get(name)) is None:
            return None
        if name == WORD_BIAS:
            return (self.config.vocab_size,)
        return self._tensors[stored].shape[:: -1 if is_transposed(stored) else 1]

    def shapes(self) -> Shapes:
        """Return the shapes of all the tensors that are kept."""
        return {name: self.shape(name) or () for name in self.stored_names}

    def read(self, name: str) -> np.ndarray:
        """Read a tensor in fp32, and refuse one that is not finite."""
        self._check_dtype(stored := self.stored_names[name])
        value = self._tensors[stored].read()
        value = np.ascontiguousarray(value.T if is_transposed(stored) else value, "f4")
        if name == WORD_BIAS:  # resizing the embeddings often leaves it at the old size
            value = np.pad(value.ravel(), (0, self.config.vocab_size))[: self.config.vocab_size]
        if not np.isfinite(value).all():
            raise InputError(f"{self.files.weights}: {stored} holds NaN or infinity")
        return value

    def check_shapes(self, shapes: Shapes) -> None:
        """Refuse the model unless it has each of these tensors, as floats of this shape."""
        if missing := [name for name in shapes if name not in self.stored_names]:
            raise InputError(f"{self.files.weights}: missing {short_list(missing, 4)}")
        for name, shape in shapes.items():
            self._check_dtype(stored := self.stored_names[name])
            if self.shape(name) != shape:
                why = ", a row for each token of the vocabulary" if name == WORD_TABLE else ""
                raise InputError(
                    f"{self.files.weights}: {stored} has shape {self.shape(name)}, but "
                    f"{self.files.config.name} calls for {shape}{why}"
                )

    def fingerprint(self, depth: int) -> str:
        """Return a hash of an encoder's vocabulary and first layers, whatever their format."""

        def compute(_: list[int]) -> Iterator[bytes]:
            digest = hashlib.sha256("\n".join(self.tokenizer.vocabulary).encode())
            for _name, value in self.weights(depth):
                digest.update(value.data)
            yield digest.digest()

        return cached_map(["fingerprint", depth], [self.digest], compute, ["checkpoints"])[0].hex()

    def identity(self, depth: int | None = None) -> str:
        """Return a hash of all that decides the outputs of the model, or of ``depth`` layers."""
        return self.family.identity(self, depth)

    @functools.cached_property
    def pooling(self) -> Pooling | None:
        """How a sentence-transformers model makes one vector of a text; None for other models."""
        return read_pooling(self.files.config.parent)

    @functools.cached_property
    def digest(self) -> str:
        """A hash of the model's files."""
        return hash_files(self.files)

    def _classify_tensors(self, drop: Sequence[str]) -> None:
        """Fill ``stored_names`` and ``dropped``, and refuse a missing or unexpected tensor."""
        names = {stored: self.naming.canonical(stored) for stored in self._tensors}
        family, config, path = self.family, self.config, self.files.weights
        found = set(names.values())
        for stored, name in names.items():
            if any(fnmatch.fnmatchcase(stored, pattern) for pattern in drop):
                self.dropped["as asked"].append(stored)
            elif TRAINING_STATE.fullmatch(stored):
                self.dropped["training state"].append(stored)
            elif reason := family.drop_reason(config, name, found):
                self.dropped[reason].append(stored)
            elif (twin := self.stored_names.setdefault(name, stored)) != stored:
                raise InputError(f"{path} holds one tensor twice, as {twin} and {stored}")

        if {WORD_BIAS, DECODER_BIAS} <= self.stored_names.keys():
            old, new = (
                self._tensors[self.stored_names[x]].shape for x in (WORD_BIAS, DECODER_BIAS)
            )
            if old != new == (config.vocab_size,):
                self.dropped["from before the head was resized"].append(
                    self.stored_names[WORD_BIAS]
                )
                self.stored_names[WORD_BIAS] = self.stored_names.pop(DECODER_BIAS)

        wanted = {
            x: stack.shape for stack in family.name_table(config).values() for x in stack.names
        }
        missing = [name for name in wanted if name not in self.stored_names]
        others = [name for name in self.stored_names if name not in wanted]
        unknown = [self.stored_names[name] for name in others if not family.is_head(config, name)]
        problems = [f"missing {short_list(missing, 4)}"] if missing else []
        problems += [f"unexpected {short_list(unknown, 4)}"] if unknown else []
        if problems:
            if not self.stored_names:
                problems += ["it holds nothing but training state" if names else "it is empty"]
            elif mismatch := family.mismatch(config, found):
                problems += [mismatch]
            elif not missing:
                problems += ["`finkw convert --drop PATTERN` leaves tensors out"]
            raise InputError(f"{path}: {'; '.join(problems)}")
        self.check_shapes(wanted)

    def _check_dtype(self, stored: str) -> None:
        """Refuse the stored tensor of this name unless it is fp32, fp16 or bf16."""
        if (dtype := self._tensors[stored].dtype) not in FLOATS:
            raise InputError(
                f"{self.files.weights}: {stored} is {dtype}; fp32, fp16 and bf16 can be read"
            )


def family_of(settings: Mapping[str, Any]) -> Family:
    """Return the family that a model's config names."""
    return T5S if settings.get("model_type") in T5_MODEL_TYPES else ENCODERS


def model_files(
    config: EncoderConfig | T5Config,
    tokenizer: WordPiece | T5Tokenizer,
    weights: Mapping[str, np.ndarray],
    provenance: Mapping[str, Any],
    settings: Mapping[str, Any] | None = None,
    **about: Any,
) -> Files:
    """Return a cell's weights as the files of a Hugging Face folder, which transformers reads too.

    ``settings`` are added to the config for transformers, and ``about`` under our own key. The
    config comes last, so a folder that has a config has all the other files. The weights are read
    only when the files are written, and must not change before that.
    """
    family: Family = T5S if isinstance(config, T5Config) else ENCODERS
    tensors = family.stored_tensors(config, weights)
    named = {family.stored_name(config, name): value for name, value in tensors.items()}
    settings = {**(settings or {}), "finkw": model_info(provenance, **about)}
    shapes = {name: value.shape for name, value in tensors.items()}
    return {
        "model.safetensors": lambda path: write_safetensors(path, named.items()),
        **family.text_files(config, tokenizer, settings, shapes),
    }


def depth_of(layer: float, layers: int, model: str) -> int:
    """Return how many layers must run to get ``layer``. As in transformers, 0 is the embeddings.

    A fraction between 0 and 1 is that share of the layers.
    """
    if 0 < layer < 1:
        return round(layer * layers)
    if not -layers - 1 <= layer <= layers:
        raise InputError(f"{model} has {layers} layers, so there is no layer {layer}")
    return int(layer) % (layers + 1)


def hash_files(files: ModelFiles) -> str:
    """Return one hash of the model's files and this package's version."""
    parts = __version__, *map(sha256_of, files.all())
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:32]
