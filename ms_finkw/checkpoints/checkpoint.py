"""A model folder, checked whole before MindSpore is even imported."""

import dataclasses
import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors import SafetensorError, safe_open

from ms_finkw.checkpoints import names
from ms_finkw.checkpoints.config import read_config
from ms_finkw.checkpoints.hub import model_folder, weights_file
from ms_finkw.checkpoints.pytorch_bin import as_safetensors
from ms_finkw.errors import InputError
from ms_finkw.models.config import EncoderConfig
from ms_finkw.progress import listed
from ms_finkw.text.wordpiece import SPECIAL, WordPiece


class Stored(NamedTuple):
    name: str
    shape: tuple[int, ...]
    dtype: str


class Checkpoint:
    """An encoder, in a folder or on the hub. Refuses a missing, unexpected or misshapen tensor."""

    def __init__(self, name: str | Path) -> None:
        self.name = str(name)
        folder = model_folder(self.name)
        self.config = read_config(folder / "config.json")
        self.vocabulary = _read_vocabulary(folder / "vocab.txt", self.config)
        self.tokenizer = WordPiece(self.vocabulary)
        self._source = self._file = weights_file(folder)
        if self._source.suffix == ".bin":
            self._file = as_safetensors(self._source)
        self._stored = _read_header(self._file)
        _check_tensors(self._source, self._stored, self.config)

    def depth(self, layer: int) -> int:
        """How many layers give ``layer``, counted as transformers does: 0 is the embeddings."""
        layers = self.config.num_hidden_layers
        if not -layers - 1 <= layer <= layers:
            raise InputError(f"{self.name} has {layers} layers, so there is no layer {layer}")
        return layer % (layers + 1)

    def config_to(self, depth: int) -> EncoderConfig:
        return dataclasses.replace(self.config, num_hidden_layers=depth)

    def weights(self, depth: int, prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
        """The parameters of the first ``depth`` layers in fp32, by their names in ``Encoder``."""
        for ours, source in names.name_table(self.config_to(depth)).items():
            yield prefix + ours, self._read(*source.names)

    def shape_of(self, name: str) -> tuple[int, ...] | None:
        """Of a head's tensor, by its name in our cells."""
        stored = self._stored.get(names.head_name(name))
        return stored.shape if stored else None

    def head(self, shapes: Mapping[str, tuple[int, ...]]) -> dict[str, np.ndarray]:
        for name, shape in shapes.items():
            if self.shape_of(name) != shape:
                raise InputError(f"{self._source}: {names.head_name(name)} is missing or misshapen")
        return {name: self._read(names.head_name(name)) for name in shapes}

    def fingerprint(self, depth: int) -> str:
        """A hash of the vocabulary and the first ``depth`` layers, whatever their stored names."""
        digest = hashlib.sha256("\n".join(self.vocabulary).encode())
        for _, value in self.weights(depth):
            digest.update(value.data)
        return digest.hexdigest()

    def _read(self, *parts: str) -> np.ndarray:
        # Opened for each tensor, so that the file's pages do not pile up in this process.
        with safe_open(self._file, "numpy") as file:
            values = [file.get_tensor(self._stored[name].name) for name in parts]
        value = np.concatenate(values, dtype=np.float32)
        if not np.isfinite(value).all():
            raise InputError(f"{self._source}: {parts[0]} holds NaN or infinity")
        return value


def _read_vocabulary(path: Path, config: EncoderConfig) -> list[str]:
    try:  # not splitlines: some tokens are Unicode line separators
        vocabulary = path.read_text("utf-8-sig").removesuffix("\n").split("\n")
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text") from error
    if len(vocabulary) != config.vocab_size:
        raise InputError(
            f"{path} has {len(vocabulary)} tokens, but the config says {config.vocab_size}"
        )
    if missing := [token for token in SPECIAL if token not in vocabulary]:
        raise InputError(f"{path} has no {listed(missing)}")
    return vocabulary


def _read_header(path: Path) -> dict[str, Stored]:
    """The tensors, by their canonical names."""
    try:
        with safe_open(path, "numpy") as file:
            slices = {name: file.get_slice(name) for name in file.keys()}  # noqa: SIM118
            found = [
                Stored(name, tuple(s.get_shape()), s.get_dtype()) for name, s in slices.items()
            ]
    except (SafetensorError, OSError) as error:
        raise InputError(f"{path}: not a whole safetensors file ({error})") from error
    stored: dict[str, Stored] = {}
    for tensor in found:
        if (twin := stored.setdefault(names.canonical(tensor.name), tensor)) != tensor:
            raise InputError(f"{path} holds one tensor twice, as {twin.name} and {tensor.name}")
    return stored


def _check_tensors(path: Path, stored: dict[str, Stored], config: EncoderConfig) -> None:
    wanted = {name: s.shape for s in names.name_table(config).values() for name in s.names}
    missing = [name for name in wanted if name not in stored]
    unexpected = [
        stored[name].name
        for name in stored
        if name not in wanted
        and not names.UNUSED.fullmatch(name)
        and not (config.positions == "sinusoidal" and names.NEZHA_BUFFER.fullmatch(name))
    ]
    problems = [f"missing {listed(missing, 4)}"] if missing else []
    problems += [f"unexpected {listed(unexpected, 4)}"] if unexpected else []
    if missing == [names.POSITION_TABLE]:
        problems.append("these look like NEZHA tensors with a BERT config")
    if names.POSITION_TABLE in stored and names.POSITION_TABLE not in wanted:
        problems.append("these look like BERT tensors with a NEZHA config")
    if problems:
        raise InputError(f"{path}: {'; '.join(problems)}")

    for name, shape in wanted.items():
        its_name, its_shape, dtype = stored[name]
        if its_shape != shape:
            raise InputError(
                f"{path}: {its_name} has shape {its_shape}, but the config calls for {shape}"
            )
        if dtype not in ("F32", "F16"):
            raise InputError(f"{path}: {its_name} is {dtype}; fp32 and fp16 can be read")
