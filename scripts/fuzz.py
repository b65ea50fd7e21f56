"""Coverage-guided fuzzing of the readers, which may raise nothing but ``InputError``.

    pip install atheris
    python scripts/fuzz.py tables|words|bin [-max_total_time=600]

It starts from the tests' small inputs. An input that crashes, or takes 10 seconds, is saved here.
"""

import contextlib
import importlib
import logging
import math
import shutil
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path

import atheris
import ml_dtypes  # noqa: F401 - so that NumPy knows bfloat16

with atheris.instrument_imports(include=["ms_finkw"]):
    from ms_finkw.checkpoints.pytorch_file import stored_tensors
    from ms_finkw.common.errors import InputError
    from ms_finkw.inputs.prices import read_prices
    from ms_finkw.inputs.search import read_search
    from ms_finkw.inputs.word_lists import read_seeds

CASES = Path(__file__).parents[1] / "tests" / "fixtures" / "cases"


def read_tensors(path: Path) -> None:
    for tensor in stored_tensors(path).values():
        if math.prod(tensor.view.shape) < 10**6:  # a model's config decides which shapes are read
            tensor.read()


READERS: dict[str, list[Callable[[Path], object]]] = {
    "tables": [read_prices, lambda path: read_search([path])],
    "words": [read_seeds],
    "bin": [read_tensors],
}


def write_first_inputs(kind: str, folder: Path) -> None:
    if kind != "bin":
        for file in CASES.glob("*.csv" if kind == "tables" else "*.txt"):
            if file.stat().st_size < 2000:
                shutil.copy(file, folder)
        return
    torch = importlib.import_module("torch")
    tensors = {"a": (x := torch.ones(4, 3)), "b": x.T[1:], "c": x.bfloat16()}
    for is_zip in False, True:
        torch.save(tensors, folder / str(is_zip), _use_new_zipfile_serialization=is_zip)


def main(kind: str, *flags: str) -> None:
    logging.disable()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as name:
        (inputs := Path(name, "inputs")).mkdir()
        write_first_inputs(kind, inputs)

        def read(content: bytes) -> None:
            (path := Path(name, "input")).write_bytes(content)
            for reader in READERS[kind]:
                with contextlib.suppress(InputError):
                    reader(path)

        atheris.Setup([sys.argv[0], str(inputs), "-timeout=10", *flags], read)
        atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
