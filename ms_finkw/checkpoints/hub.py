"""From a model's name to a folder on this machine."""

import re
from pathlib import Path

from ms_finkw.errors import InputError
from ms_finkw.progress import log

FILES = ("config.json", "vocab.txt", "model.safetensors")
HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)


def model_folder(name: str) -> Path:
    """``name`` itself if it is a folder, else its copy from the Hugging Face hub.

    A model that is already in the hub's cache is used without asking the network.
    """
    folder = Path(name).expanduser()
    if folder.is_dir():
        missing = [file for file in FILES if not (folder / file).is_file()]
        if missing:
            raise InputError(f"{name}: this model folder has no {', '.join(missing)}")
        return folder
    if folder.exists():
        raise InputError(f"{name} is a file; give the folder that holds {', '.join(FILES)}")
    if not HUB_NAME.fullmatch(name):
        raise InputError(f"{name}: no such model folder")
    return _cached(name) or _download(name)


def _cached(name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    paths = [try_to_load_from_cache(name, file) for file in FILES]
    return Path(str(paths[0])).parent if all(isinstance(path, str) for path in paths) else None


def _download(name: str) -> Path:
    from huggingface_hub import constants, errors, snapshot_download

    log.info("fetching %s from %s", name, constants.ENDPOINT)
    try:
        folder = Path(snapshot_download(name, allow_patterns=list(FILES)))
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
    missing = [file for file in FILES if not (folder / file).is_file()]
    if missing:
        raise InputError(f"{name} has no {', '.join(missing)} on the hub")
    return folder
