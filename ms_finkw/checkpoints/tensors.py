"""A model's tensors in any format, under transformers' names, and the checks of every family."""

import abc
import fnmatch
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from ms_finkw.checkpoints import names, namings
from ms_finkw.checkpoints.config import read_settings
from ms_finkw.checkpoints.formats import read_entries
from ms_finkw.checkpoints.formats.entry import FLOATS
from ms_finkw.checkpoints.locate import ModelFiles
from ms_finkw.errors import InputError
from ms_finkw.progress import listed


class StoredTensors(abc.ABC):
    """Refuses a missing, unknown or misshapen tensor."""

    def __init__(self, files: ModelFiles) -> None:
        self.files = files
        self.settings = read_settings(files.config)
        self._entries = read_entries(files.weights)
        self.naming = namings.naming_of(self._entries)
        self.stored_names: dict[str, str] = {}
        self.dropped: defaultdict[str, list[str]] = defaultdict(list)  # by the reason

    @property
    @abc.abstractmethod
    def identity(self) -> object:
        """All that it computes with, besides the tensors."""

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

    def _index(self, drop: Sequence[str]) -> None:
        """Names every tensor but those that match ``drop``, or that the model does without."""
        for stored in self._entries:
            name = self.naming.canonical(stored)
            if any(fnmatch.fnmatchcase(stored, pattern) for pattern in drop):
                self.dropped["as asked"].append(stored)
            elif namings.TRAINING_STATE.fullmatch(stored):
                self.dropped["training state"].append(stored)
            elif reason := self._needless(name):
                self.dropped[reason].append(stored)
            elif (twin := self.stored_names.setdefault(name, stored)) != stored:
                raise InputError(
                    f"{self.files.weights} holds one tensor twice, as {twin} and {stored}"
                )

    @abc.abstractmethod
    def _needless(self, name: str) -> str | None:
        """Why, if it is."""

    def _check_names(self, wanted: names.Shapes, is_known: Callable[[str], object]) -> None:
        missing = [name for name in wanted if name not in self.stored_names]
        unknown = [stored for name, stored in self.stored_names.items() if not is_known(name)]
        problems = [f"missing {listed(missing, 4)}"] if missing else []
        problems += [f"unexpected {listed(unknown, 4)}"] if unknown else []
        if problems:
            raise InputError(f"{self.files.weights}: {'; '.join(problems)}{self._hint(missing)}")

    def _hint(self, missing: Sequence[str]) -> str:
        if not self.stored_names:
            return "; it holds nothing but training state" if self.dropped else "; it is empty"
        return "" if missing else "; `finkw convert --drop PATTERN` leaves tensors out"

    def _check_dtype(self, stored: str) -> None:
        if (dtype := self._entries[stored].dtype) not in FLOATS:
            raise InputError(
                f"{self.files.weights}: {stored} is {dtype}; fp32, fp16 and bf16 can be read"
            )
