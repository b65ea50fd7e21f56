"""A model in any format, checked whole, with its tensors under transformers' names."""

import fnmatch
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ms_finkw.checkpoints import names, namings
from ms_finkw.checkpoints.config import as_config, read_settings
from ms_finkw.checkpoints.formats import read_entries
from ms_finkw.checkpoints.formats.entry import FLOATS
from ms_finkw.checkpoints.locate import ModelFiles
from ms_finkw.checkpoints.vocabulary import read_vocabulary
from ms_finkw.errors import InputError
from ms_finkw.progress import listed

KINDS = {"absolute": "BERT", "sinusoidal": "NEZHA", "learned": "the model zoo's NEZHA"}


class StoredModel:
    """Refuses a missing, unknown or misshapen tensor. Those that match ``drop`` are left out."""

    def __init__(self, files: ModelFiles, drop: Sequence[str] = ()) -> None:
        self.files = files
        self.settings = read_settings(files.config)
        self._entries = read_entries(files.weights)
        self.naming = namings.naming_of(self._entries)
        self.config = as_config(self.settings, self.naming, files.config)
        self.vocabulary = read_vocabulary(files.vocabulary, self.config.vocab_size)
        self.stored_names: dict[str, str] = {}
        self.dropped: defaultdict[str, list[str]] = defaultdict(list)  # by the reason
        for stored in self._entries:
            name = self.naming.canonical(stored)
            if reason := self._reason_to_drop(stored, name, drop):
                self.dropped[reason].append(stored)
            elif (twin := self.stored_names.setdefault(name, stored)) != stored:
                raise InputError(f"{files.weights} holds one tensor twice, as {twin} and {stored}")
        self._check_names()
        self.check(names.encoder_shapes(self.config))

    def shape(self, name: str) -> tuple[int, ...] | None:
        if (stored := self.stored_names.get(name)) is None:
            return None
        return self._entries[stored].shape[:: -1 if namings.is_transposed(stored) else 1]

    def read(self, name: str) -> np.ndarray:
        """In fp32."""
        stored = self.stored_names[name]
        self._check_dtype(stored)
        value = self._entries[stored].read()
        value = np.ascontiguousarray(value.T if namings.is_transposed(stored) else value, "f4")
        if not np.isfinite(value).all():
            raise InputError(f"{self.files.weights}: {stored} holds NaN or infinity")
        return value

    def check(self, shapes: names.Shapes) -> None:
        if missing := [name for name in shapes if name not in self.stored_names]:
            raise InputError(f"{self.files.weights}: missing {listed(missing, 4)}")
        for name, shape in shapes.items():
            self._check_dtype(stored := self.stored_names[name])
            if self.shape(name) != shape:
                raise InputError(
                    f"{self.files.weights}: {stored} has shape {self.shape(name)}, but "
                    f"{self.files.config.name} calls for {shape}"
                    + ", a row for each token of the vocabulary"
                    * (name == names.WORD_TABLE)
                )

    def _reason_to_drop(self, stored: str, name: str, patterns: Sequence[str]) -> str | None:
        nezha = self.config.positions == "sinusoidal"
        if any(fnmatch.fnmatchcase(stored, pattern) for pattern in patterns):
            return "as asked"
        if namings.TRAINING_STATE.fullmatch(stored):
            return "training state"
        if names.BUFFERS.fullmatch(name) or (nezha and names.NEZHA_BUFFERS.fullmatch(name)):
            return "follows from the config"
        if name == names.POSITION_TABLE and self.config.positions == "learned":
            return "never used by this model"
        return None

    def _check_names(self) -> None:
        wanted = names.encoder_shapes(self.config)
        known = {*wanted, *names.TIED}.union(*names.head_shapes(self.config).values())
        missing = [name for name in wanted if name not in self.stored_names]
        unknown = [
            stored
            for name, stored in self.stored_names.items()
            if name not in known and not names.own_head(name)
        ]
        problems = [f"missing {listed(missing, 4)}"] if missing else []
        problems += [f"unexpected {listed(unknown, 4)}"] if unknown else []
        if problems:
            raise InputError(f"{self.files.weights}: {'; '.join(problems)}{self._hint(missing)}")

    def _hint(self, missing: Sequence[str]) -> str:
        if not self.stored_names:
            return "; it holds nothing but training state" if self.dropped else "; it is empty"
        if names.WORD_TABLE in missing:
            return ""
        found = {self.naming.canonical(stored) for stored in self._entries}
        positions = "absolute" if names.POSITION_TABLE in found else "sinusoidal"
        if any("relative_table" in name for name in found):
            positions = "learned"
        if positions != self.config.positions:
            tensors, config = KINDS[positions], KINDS[self.config.positions]
            return (
                f"; these look like {tensors} tensors with a {config.removeprefix('the ')} config"
            )
        return "" if missing else "; `finkw convert --drop PATTERN` leaves tensors out"

    def _check_dtype(self, stored: str) -> None:
        if (dtype := self._entries[stored].dtype) not in FLOATS:
            raise InputError(
                f"{self.files.weights}: {stored} is {dtype}; fp32, fp16 and bf16 can be read"
            )
