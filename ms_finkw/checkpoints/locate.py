"""Finding a model's files from a folder, a file of weights or a name on the Hugging Face hub."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ms_finkw.checkpoints.config import TOKENIZER_FILES
from ms_finkw.checkpoints.formats import FORMATS, SHARDED, WRITERS, files_of, format_of
from ms_finkw.checkpoints.pooling import HUB_FILES, pooling_files
from ms_finkw.common.defaults import MINDNLP
from ms_finkw.common.errors import InputError
from ms_finkw.common.progress import log, short_list

# Patterns, of which the first that matches a file decides.
CONFIGS = ("config.json", "bert_config.json", "*bert*config*.json", "*config*.yaml")
VOCABULARIES = ("vocab.txt", "*vocab*.txt", "spiece.model", "tokenizer.json")
USUAL_WEIGHTS = [writer.file + end for writer in WRITERS.values() for end in ("", SHARDED)]
# What trainers leave beside the weights.
NOT_WEIGHTS = re.compile(r"(state|training_args|optimizer|scheduler|scaler|rng_state\w*)\.\w+|\..*")
LFS_POINTER = b"version https://git-lfs"

HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)
HUB_CONFIGS = ("config.json", "bert_config.json")
HUB_TOKENIZER = (
    "vocab.*",
    "tokenizer*.json",
    "special_tokens_map.json",
    "merges.txt",
    "*.model",
    "added_tokens.json",
    *HUB_FILES,
)
# Many models are there in several formats, and only the first is fetched.
HUB_WEIGHTS = (
    ("model.safetensors",),
    ("model.safetensors.index.json", "model-*-of-*.safetensors"),
    ("pytorch_model.bin",),
    ("pytorch_model.bin.index.json", "pytorch_model-*-of-*.bin"),
    ("*.ckpt", "*.ckpt*.index", "*.ckpt*.data-*"),
)


class ModelFiles(NamedTuple):
    weights: Path
    config: Path
    vocabulary: Path

    def all(self) -> list[Path]:
        """Return the paths of the weights, the config, and the tokenizer's and pooling's files."""
        beside = filter(Path.is_file, map(self.vocabulary.with_name, TOKENIZER_FILES))
        pooling = pooling_files(self.config.parent)
        return [*files_of(self.weights), self.config, self.vocabulary, *beside, *pooling]


def locate(name: str, config: Path | None = None, vocabulary: Path | None = None) -> ModelFiles:
    """Return a model's files. ``name`` is a folder, a file of weights, or a name on the hub."""
    if name.startswith(MINDNLP):
        raise InputError(
            f"{name}: a mindnlp model gives word vectors only; here, give BERT or NEZHA"
        )
    files = _files_in(*_resolve(name), config, vocabulary)
    for file in files.all():
        _check_readable(file)
    return files


def locate_any(name: str) -> Path:
    """Return the weights file of a model of any architecture, for another library to load."""
    folder, weights = _resolve(name)
    if not (weights := weights or _weights_in(folder)) or not (folder / "config.json").is_file():
        raise InputError(f"{folder}: this model folder lacks its weights or config.json")
    for file in files_of(weights):
        _check_readable(file)
    return weights


def _resolve(name: str) -> tuple[Path, Path | None]:
    """Return the model's folder, and the weights file if ``name`` names one."""
    try:
        path = Path(name).expanduser()
        if name and path.is_dir():
            os.listdir(path)  # noqa: PTH208 - only to see that it can be read
            return path, None
    except (OSError, RuntimeError) as error:
        raise InputError(f"{name}: {getattr(error, 'strerror', error)}") from error
    # TensorFlow's users name a checkpoint by what its files have in common.
    index = path.parent / (re.sub(r"\.(meta|data-\d+-of-\d+)$", "", path.name) + ".index")
    if index.is_file():
        return path.parent, index
    if path.is_file():
        if not format_of(path):
            raise InputError(f"{name} is no file of weights; give the model's folder, unpacked")
        return path.parent, path
    # The manual keeps models in ckpt, and a mistyped path there must not fetch a stranger's model.
    is_local = path.parent == Path("ckpt") and path.parent.is_dir()
    if is_local or not HUB_NAME.fullmatch(name) or format_of(path):
        raise InputError(f"{name}: no such model folder or file")
    return _download(name), None


def _files_in(
    folder: Path, weights: Path | None, config: Path | None, vocabulary: Path | None
) -> ModelFiles:
    """Find in ``folder`` the model files that are not given, and raise if one is missing."""
    weights = weights or _weights_in(folder)
    config = config or _pick(folder, map(folder.glob, CONFIGS), "name one as --config")
    vocabulary = vocabulary or _pick(folder, map(folder.glob, VOCABULARIES), "name one as --vocab")
    if weights and config and vocabulary:
        return ModelFiles(weights, config, vocabulary)
    if not weights and any(path.suffix in (".mindir", ".onnx") for path in folder.iterdir()):
        raise InputError(f"{folder} holds an export for other runtimes; give the model behind it")
    wanted = {"weights": weights, "config.json": config, "vocab.txt": vocabulary}
    missing = " and no ".join(what for what, file in wanted.items() if not file)
    remedy = "; `finkw convert` takes --config and --vocab from elsewhere" if weights else ""
    raise InputError(f"{folder}: this model folder has no {missing}{remedy}")


def _weights_in(folder: Path) -> Path | None:
    """Return the folder's preferred weights file or None, and warn of those not chosen."""
    files = [path for path in folder.iterdir() if not NOT_WEIGHTS.fullmatch(path.name)]
    choices = [[path for path in files if path.name == name] for name in USUAL_WEIGHTS]
    choices += [[path for path in files if format_of(path) is kind] for kind in FORMATS]
    found = _pick(folder, choices, "give the path of one instead of the folder")
    others = {path for path in files if format_of(path) and path.name not in USUAL_WEIGHTS}
    if found and (others := {path for path in others - {found} if "-of-" not in path.name}):
        log.warning("reading %s, and not %s", found, short_list(sorted(x.name for x in others), 4))
    return found


def _pick(folder: Path, choices: Iterable[Iterable[Path]], remedy: str) -> Path | None:
    """Return the file in the first group that is not empty, and refuse a group with several."""
    for choice in choices:
        found = sorted(path for path in choice if not path.name.startswith("."))
        if len(found) > 1:
            raise InputError(f"{folder} holds {short_list((x.name for x in found), 4)}; {remedy}")
        if found:
            return found[0]
    return None


def _is_complete(folder: Path) -> bool:
    """Return whether the folder has weights, a config and a vocabulary."""
    try:
        return bool(_files_in(folder, None, None, None).all())
    except InputError:
        return False


def _check_readable(path: Path) -> None:
    """Refuse a file that cannot be opened, or that is only a Git LFS pointer."""
    try:
        with path.open("rb") as file:
            start = file.read(len(LFS_POINTER))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if start == LFS_POINTER:
        raise InputError(f"{path} is a Git LFS pointer, not the file; run `git lfs pull` there")


def _download(name: str) -> Path:
    """Download a model and return its folder. A complete cached copy needs no network."""
    from huggingface_hub import constants, errors, snapshot_download, try_to_load_from_cache

    if constants.ENDPOINT != "https://huggingface.co" and "HF_HUB_DISABLE_XET" not in os.environ:
        constants.HF_HUB_DISABLE_XET = True  # its Xet client would not go through the mirror
    try:
        for file in HUB_CONFIGS:
            cached = try_to_load_from_cache(name, file)
            if isinstance(cached, str) and _is_complete(Path(cached).parent):
                return Path(cached).parent
        log.info("fetching %s from %s", name, constants.ENDPOINT)
        for weights in HUB_WEIGHTS:
            folder = Path(
                snapshot_download(name, allow_patterns=[*HUB_CONFIGS, *HUB_TOKENIZER, *weights])
            )
            if any(folder.glob(weights[0])):
                break
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise InputError(
            f"{name} is neither a folder nor a model that {constants.ENDPOINT} will give you"
        ) from error
    except Exception as error:  # the hub's HTTP client, and so its exceptions, vary by version
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise InputError(
            f"cannot download {name} from {constants.ENDPOINT} ({cause}). Set HF_ENDPOINT to a "
            "mirror that you trust, or give a folder that holds the model"
        ) from error
    return folder
