"""An encoder in any format, checked whole."""

from collections.abc import Sequence

from ms_finkw.checkpoints import names
from ms_finkw.checkpoints.config import as_config, read_settings
from ms_finkw.checkpoints.locate import ModelFiles
from ms_finkw.checkpoints.t5_stored import MODEL_TYPES, StoredT5
from ms_finkw.checkpoints.tensors import StoredTensors
from ms_finkw.checkpoints.vocabulary import read_vocabulary

KINDS = {"absolute": "BERT", "sinusoidal": "NEZHA", "learned": "the model zoo's NEZHA"}


class StoredModel(StoredTensors):
    def __init__(self, files: ModelFiles, drop: Sequence[str] = ()) -> None:
        super().__init__(files)
        self.config = as_config(self.settings, self.naming, files.config)
        self.vocabulary = read_vocabulary(files.vocabulary, self.config.vocab_size)
        self._index(drop)
        wanted = names.encoder_shapes(self.config)
        known = {*wanted, *names.TIED}.union(*names.head_shapes(self.config).values())
        self._check_names(wanted, lambda name: name in known or names.own_head(name))
        self.check(wanted)

    @property
    def identity(self) -> object:
        return self.config, self.vocabulary

    def _needless(self, name: str) -> str | None:
        nezha = self.config.positions == "sinusoidal"
        if names.BUFFERS.fullmatch(name) or (nezha and names.NEZHA_BUFFERS.fullmatch(name)):
            return "follows from the config"
        if name == names.POSITION_TABLE and self.config.positions == "learned":
            return "never used by this model"
        return None

    def _hint(self, missing: Sequence[str]) -> str:
        found = {self.naming.canonical(stored) for stored in self._entries}
        positions = "absolute" if names.POSITION_TABLE in found else "sinusoidal"
        if any("relative_table" in name for name in found):
            positions = "learned"
        if (
            positions != self.config.positions
            and self.stored_names
            and names.WORD_TABLE not in missing
        ):
            tensors, config = KINDS[positions], KINDS[self.config.positions]
            return (
                f"; these look like {tensors} tensors with a {config.removeprefix('the ')} config"
            )
        return super()._hint(missing)


def open_stored(files: ModelFiles, drop: Sequence[str] = ()) -> StoredModel | StoredT5:
    return (StoredT5 if holds_t5(files) else StoredModel)(files, drop)


def holds_t5(files: ModelFiles) -> bool:
    return read_settings(files.config).get("model_type") in MODEL_TYPES
