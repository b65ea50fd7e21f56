"""PyTorch's two layouts, read without PyTorch."""

import pickle
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from support import Trap

from ms_finkw import InputError
from ms_finkw.checkpoints.formats import open_tensors

torch = pytest.importorskip("torch")
LAYOUTS = pytest.mark.parametrize("zipped", [True, False])
WITHOUT_PYTORCH = """
import sys; sys.modules["torch"] = None
import pathlib, numpy
from ms_finkw.checkpoints.formats import open_tensors
tensors = open_tensors(pathlib.Path(sys.argv[1]))
numpy.savez(sys.argv[2], **{name: x.read().astype(float) for name, x in tensors.items()})
"""


def views(dtype):
    whole = torch.randn(6, 8, generator=torch.Generator().manual_seed(0)).to(dtype)
    named = {
        "whole": whole,
        "tied": whole,
        "transposed": whole.T,
        "strided": whole[1::2, 3:7],
        "repeated": whole[2].expand(3, 8),
        "scalar": whole[5, 7],
        "empty": whole[:0],
        "parameter": torch.nn.Parameter(whole[4:]),
    }
    return {f"{dtype} {name}": x for name, x in named.items()}


@LAYOUTS
def test_views_of_every_type_equal_torch_loads(tmp_path, zipped):
    state = torch.nn.Linear(2, 3).state_dict()  # an OrderedDict, with metadata
    state |= views(torch.float32) | views(torch.float16) | views(torch.bfloat16)
    state["ids"] = torch.arange(5)
    path, copy = tmp_path / "weights.bin", tmp_path / "read.npz"
    torch.save(state, path, _use_new_zipfile_serialization=zipped)
    subprocess.run([sys.executable, "-c", WITHOUT_PYTORCH, path, copy], check=True)
    expected = {name: x.detach().double().numpy() for name, x in torch.load(path).items()}
    np.testing.assert_equal(dict(np.load(copy)), expected)


@LAYOUTS
def test_a_file_that_is_cut_or_damaged_anywhere_is_read_or_refused(tmp_path, zipped):
    path, random = tmp_path / "weights.bin", np.random.default_rng(0)
    torch.save(views(torch.float16), path, _use_new_zipfile_serialization=zipped)
    whole = path.read_bytes()
    for length in random.integers(len(whole), size=50):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match="truncated"):
            open_tensors(path)
    read = 0
    for place in random.integers(len(whole), size=500):
        path.write_bytes(whole[:place] + random.bytes(1) + whole[place + 1 :])
        try:
            read += all(x.read().shape == x.shape for x in open_tensors(path).values())
        except InputError:
            continue
    assert 0 < read < 500


@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_code_in_any_pickle_is_refused_unrun(tmp_path, protocol):
    trap = pickle.dumps({"weight": Trap(tmp_path / "ran")}, protocol)
    (tmp_path / "plain.bin").write_bytes(trap)
    with zipfile.ZipFile(tmp_path / "zipped.bin", "w") as archive:
        archive.writestr("archive/data.pkl", trap)
    for name in "plain.bin", "zipped.bin":
        with pytest.raises(InputError, match=r"more than tensors \(posix.mkdir\)"):
            open_tensors(tmp_path / name)
    assert not (tmp_path / "ran").exists()
