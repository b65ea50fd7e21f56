"""A model folder, checked whole before MindSpore is even imported."""

import dataclasses
import hashlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open

from ms_finkw.checkpoints import names
from ms_finkw.checkpoints.config import read_config
from ms_finkw.checkpoints.hub import model_folder
from ms_finkw.errors import InputError
from ms_finkw.models.config import EncoderConfig
from ms_finkw.progress import listed
from ms_finkw.text.wordpiece import SPECIAL, WordPiece


class Checkpoint:
    """An encoder, in a folder or on the hub. Refuses a missing, unexpected or misshapen tensor."""

    def __init__(self, name: str | Path) -> None:
        self.name = str(name)
        folder = model_folder(self.name)
        self.config = read_config(folder / "config.json")
        self.vocabulary = _read_vocabulary(folder / "vocab.txt", self.config)
        self.tokenizer = WordPiece(self.vocabulary)
        self._file = folder / "model.safetensors"
        self._stored_names = _match_tensors(self._file, self.config)

    def depth(self, layer: int) -> int:
        """How many layers give ``layer``, counted as transformers does: 0 is the embeddings."""
        layers = self.config.num_hidden_layers
        if not -layers - 1 <= layer <= layers:
            raise InputError(f"{self.name} has {layers} layers, so there is no layer {layer}")
        return layer % (layers + 1)

    def config_to(self, depth: int) -> EncoderConfig:
        return dataclasses.replace(self.config, num_hidden_layers=depth)

    def weights(self, depth: int) -> Iterator[tuple[str, np.ndarray]]:
        """The parameters of the first ``depth`` layers in fp32, by their names in ``Encoder``."""
        for ours, source in names.name_table(self.config_to(depth)).items():
            # Opened for each tensor, so that the file's pages do not pile up in this process.
            with safe_open(self._file, "numpy") as file:
                parts = [file.get_tensor(self._stored_names[name]) for name in source.names]
            value = np.concatenate(parts, dtype=np.float32)
            if not np.isfinite(value).all():
                raise InputError(f"{self._file}: {source.names[0]} holds NaN or infinity")
            yield ours, value

    def fingerprint(self, depth: int) -> str:
        """A hash of the vocabulary and the first ``depth`` layers, whatever their stored names."""
        digest = hashlib.sha256("\n".join(self.vocabulary).encode())
        for _, value in self.weights(depth):
            digest.update(value.data)
        return digest.hexdigest()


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


def _match_tensors(path: Path, config: EncoderConfig) -> dict[str, str]:
    """The stored name of each tensor that the config calls for. Reads the header only."""
    try:
        with safe_open(path, "numpy") as file:
            slices = {name: file.get_slice(name) for name in file.keys()}  # noqa: SIM118
            found = {name: (tuple(s.get_shape()), s.get_dtype()) for name, s in slices.items()}
    except (SafetensorError, OSError) as error:
        raise InputError(f"{path}: not a whole safetensors file ({error})") from error

    stored: dict[str, str] = {}
    for name in found:
        if (twin := stored.setdefault(names.canonical(name), name)) != name:
            raise InputError(f"{path} holds one tensor twice, as {twin} and {name}")
    wanted = {name: s.shape for s in names.name_table(config).values() for name in s.names}
    missing = [name for name in wanted if name not in stored]
    unexpected = [
        stored[name]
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
        found_shape, dtype = found[stored[name]]
        if found_shape != shape:
            raise InputError(
                f"{path}: {stored[name]} has shape {found_shape}, but the config calls for {shape}"
            )
        if dtype not in ("F32", "F16"):
            raise InputError(f"{path}: {stored[name]} is {dtype}; fp32 and fp16 can be read")
    return {name: stored[name] for name in wanted}
