"""PyTorch's pickled ``.bin``, which is how NEZHA is published. It is converted once."""

import hashlib
import os
import pickle
from pathlib import Path

import safetensors.numpy

from ms_finkw.checkpoints import names
from ms_finkw.errors import InputError, need
from ms_finkw.outputs import write_files
from ms_finkw.progress import log


def as_safetensors(path: Path) -> Path:
    """The copy in the cache, which is known by a hash of ``path``'s content."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(2**20):
            digest.update(block)
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ms-finkw"
    copy = cache / f"{digest.hexdigest()}.safetensors"
    if not copy.exists():
        write_files(cache, {copy.name: _convert(path)})
    return copy


def _convert(path: Path) -> bytes:
    need("torch", f"reading {path}")
    import torch

    log.info("converting %s", path)
    try:  # weights_only: a pickle could otherwise run code
        tensors = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, OSError) as error:
        raise InputError(f"{path}: not a whole PyTorch file of tensors and nothing else") from error
    if not isinstance(tensors, dict) or not all(map(torch.is_tensor, tensors.values())):
        raise InputError(f"{path}: holds more than tensors by name")
    return bytes(
        safetensors.numpy.save(
            {
                name: tensor.detach().float().contiguous().numpy()
                for name, tensor in tensors.items()
                if not names.NEZHA_BUFFER.fullmatch(names.canonical(name))  # 805 MB that we compute
            }
        )
    )
