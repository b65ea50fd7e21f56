"""What differs between model families, so that one ``Checkpoint`` serves them all."""

import abc
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ms_finkw.checkpoints.naming import NamingScheme
from ms_finkw.common.outputs import Content

if TYPE_CHECKING:
    from ms_finkw.checkpoints.checkpoint import Checkpoint

Shapes = Mapping[str, tuple[int, ...]]
Files = dict[str, Content]  # the content of each, by its name


class StackedTensors(NamedTuple):
    """The stored tensors, each of ``shape``, that are stacked to make one parameter."""

    names: tuple[str, ...]
    shape: tuple[int, ...]


class Family(abc.ABC):
    """How one family of models is stored. Tensors have transformers' names, without the prefix."""

    title: str  # with its article, for messages

    @abc.abstractmethod
    def read_config(self, settings: Mapping[str, Any], naming: NamingScheme, path: Path) -> Any:
        """Return the config, and refuse any setting that our cells do not implement."""

    @abc.abstractmethod
    def read_tokenizer(self, path: Path, config: Any, is_ours: bool) -> Any:
        """Return the tokenizer in ``path``, and refuse one that does not fit the config.

        ``is_ours`` says whether this package saved the model.
        """

    @abc.abstractmethod
    def name_table(self, config: Any) -> dict[str, StackedTensors]:
        """Return the stored tensors behind each parameter of our cell, by the parameter's name."""

    def is_head(self, config: Any, name: str) -> bool:
        """Return whether the tensor belongs to a head, which a model may or may not have."""
        return False

    @abc.abstractmethod
    def drop_reason(self, config: Any, name: str, names: Collection[str]) -> str | None:
        """Return why this tensor can be dropped, or None. ``names`` are all that the file has."""

    def mismatch(self, config: Any, names: Collection[str]) -> str | None:
        """Return a message if the tensors look like another model than the config's, or None."""
        return None

    def stored_name(self, config: Any, name: str) -> str:
        """Return the tensor's full name in a file that we write."""
        return name

    @abc.abstractmethod
    def stored_tensors(
        self, config: Any, weights: Mapping[str, np.ndarray]
    ) -> dict[str, np.ndarray]:
        """Convert the weights of one of our cells to tensors under transformers' names."""

    @abc.abstractmethod
    def text_files(
        self, config: Any, tokenizer: Any, settings: Mapping[str, Any], shapes: Shapes
    ) -> Files:
        """Return all of a model's files but its tensors, with the config last."""

    @abc.abstractmethod
    def identity(self, checkpoint: "Checkpoint", depth: int | None) -> str:
        """Return a hash of all that decides the model's outputs. Training runs store it."""

    @abc.abstractmethod
    def summary(self, checkpoint: "Checkpoint") -> str:
        """Describe the model in one line."""
