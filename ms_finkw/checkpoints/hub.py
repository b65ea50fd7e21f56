"""From a model's name to a folder on this machine."""

import re
from pathlib import Path

from ms_finkw.errors import InputError
from ms_finkw.progress import log

SMALL_FILES = ("config.json", "vocab.txt")
WEIGHTS = ("model.safetensors", "pytorch_model.bin")  # the first that a model has
HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)


def model_folder(name: str) -> Path:
    """``name`` itself if it is a folder, else its copy from the Hugging Face hub.

    A model that is already in the hub's cache is used without asking the network.
    """
    folder = Path(name).expanduser()
    if folder.is_dir():
        if missing := _missing(folder):
            raise InputError(f"{name}: this model folder has no {missing}")
        return folder
    if folder.exists():
        raise InputError(f"{name} is a file; give the folder that holds it and config.json")
    if not HUB_NAME.fullmatch(name):
        raise InputError(f"{name}: no such model folder")
    return _cached(name) or _download(name)


def weights_file(folder: Path) -> Path:
    return next(
        (folder / file for file in WEIGHTS if (folder / file).is_file()), folder / WEIGHTS[0]
    )


def _missing(folder: Path) -> str:
    files = [*(folder / file for file in SMALL_FILES), weights_file(folder)]
    return ", ".join(file.name for file in files if not file.is_file())


def _cached(name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    config = try_to_load_from_cache(name, "config.json")
    whole = isinstance(config, str) and not _missing(Path(config).parent)
    return Path(str(config)).parent if whole else None


def _download(name: str) -> Path:
    from huggingface_hub import constants, errors, snapshot_download

    log.info("fetching %s from %s", name, constants.ENDPOINT)
    try:
        for weights in WEIGHTS:
            folder = Path(snapshot_download(name, allow_patterns=[*SMALL_FILES, weights]))
            if (folder / weights).is_file():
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
    if missing := _missing(folder):
        raise InputError(f"{name} has no {missing} on the hub")
    return folder
