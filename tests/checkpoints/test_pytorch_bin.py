import datetime

import pytest
import safetensors.numpy
from support import write_model

from ms_finkw import InputError
from ms_finkw.checkpoints.checkpoint import Checkpoint

torch = pytest.importorskip("torch")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return write_model(tmp_path / "model", "nezha")


def as_bin(folder, extra, **how):
    tensors = safetensors.numpy.load_file(folder / "model.safetensors")
    tensors = {f"nezha.{name}": torch.tensor(x) for name, x in tensors.items()}
    torch.save(tensors | extra, folder / "pytorch_model.bin", **how)
    (folder / "model.safetensors").unlink()


@pytest.mark.parametrize("zipped", [True, False])
def test_a_bin_gives_the_same_weights(folder, zipped):
    expected = Checkpoint(folder).fingerprint(2)
    buffer = "nezha.encoder.layer.0.attention.self.relative_positions_encoding.positions_encoding"
    as_bin(folder, {buffer: torch.zeros(2, 2)}, _use_new_zipfile_serialization=zipped)
    assert Checkpoint(folder).fingerprint(2) == expected


def test_a_pickle_of_more_than_tensors_is_not_loaded(folder):
    as_bin(folder, {"saved": datetime.date(2020, 1, 1)})
    with pytest.raises(InputError, match=r"pytorch_model\.bin: not a whole PyTorch file"):
        Checkpoint(folder)
