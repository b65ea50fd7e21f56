"""From a name on the Hugging Face hub to a folder on this machine."""

import re
from collections.abc import Callable
from pathlib import Path

from ms_finkw.errors import InputError
from ms_finkw.progress import log

HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)
CONFIGS = ("config.json", "bert_config.json")
TOKENIZER = ("vocab.*", "tokenizer*.json", "special_tokens_map.json", "merges.txt", "*.model")
# Many models are there in several formats, and only the first is fetched.
WEIGHTS = (
    ("model.safetensors",),
    ("model.safetensors.index.json", "model-*-of-*.safetensors"),
    ("pytorch_model.bin",),
    ("pytorch_model.bin.index.json", "pytorch_model-*-of-*.bin"),
    ("*.ckpt", "*.ckpt*.index", "*.ckpt*.data-*"),
)


def hub_folder(name: str, is_whole: Callable[[Path], bool]) -> Path:
    """A model that is already whole in the hub's cache is used without asking the network."""
    from huggingface_hub import constants, errors, snapshot_download, try_to_load_from_cache

    try:
        for file in CONFIGS:
            cached = try_to_load_from_cache(name, file)
            if isinstance(cached, str) and is_whole(Path(cached).parent):
                return Path(cached).parent
        log.info("fetching %s from %s", name, constants.ENDPOINT)
        for weights in WEIGHTS:
            folder = Path(snapshot_download(name, allow_patterns=[*CONFIGS, *TOKENIZER, *weights]))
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
