"""The files by which a sentence-transformers folder, such as BGE or text2vec, pools its tokens."""

import json
import re
from pathlib import Path
from typing import NamedTuple

from ms_finkw.checkpoints.config import read_json
from ms_finkw.common.errors import InputError

MODULES = "modules.json"
OTHER_FILES = ("sentence_bert_config.json", "config_sentence_transformers.json")
HUB_FILES = (MODULES, *OTHER_FILES, "?_*/config.json", "?_*/model.safetensors")
MODE_KEYS = {"cls_token": "cls", "mean_tokens": "mean", "max_tokens": "max"}


class Pooling(NamedTuple):
    mode: str = "mean"  # or cls or max
    normalizes: bool = False


def read_pooling(folder: Path) -> Pooling | None:
    """Return the folder's pooling, or None if it has none. Refuse one that is not implemented."""
    if not (modules := _modules(folder)):
        return None
    modes = []
    if "Pooling" in modules:
        settings = read_json(modules["Pooling"] / "config.json")
        keys = (key.removeprefix("pooling_mode_") for key, x in settings.items() if x is True)
        modes = [MODE_KEYS.get(key, key) for key in keys if key != "include_prompt"]
        modes = [str(settings["pooling_mode"])] if "pooling_mode" in settings else modes
    others = [kind for kind in modules if kind not in ("Transformer", "Pooling", "Normalize")]
    if others or len(modes) != 1 or modes[0] not in MODE_KEYS.values():
        raise InputError(
            f"{folder} makes its vectors by {', '.join(modes + others) or 'no pooling'}, which is "
            "not implemented. --pooling mean gives the mean of its encoder's tokens"
        )
    return Pooling(modes[0], "Normalize" in modules)


def pooling_files(folder: Path) -> list[Path]:
    """Return all the files that sentence-transformers reads besides those of the encoder."""
    if not (modules := _modules(folder)):
        return []
    inner = (x for path in modules.values() if path != folder for x in sorted(path.glob("*")))
    return [x for x in (*(folder / x for x in (MODULES, *OTHER_FILES)), *inner) if x.is_file()]


def _modules(folder: Path) -> dict[str, Path]:
    """Return the folder of each module, by its class."""
    if not (path := folder / MODULES).is_file():
        return {}
    try:
        modules = {x["type"].rpartition(".")[2]: x["path"] for x in json.loads(path.read_bytes())}
        if all(re.fullmatch(r"\w*", name) for name in modules.values()):
            return {kind: folder / name for kind, name in modules.items()}
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        pass
    raise InputError(f"{path} is not a list of modules, each with a type and a subfolder")
