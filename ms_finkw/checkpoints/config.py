"""Hugging Face's config.json."""

import dataclasses
import json
from pathlib import Path
from typing import Any

from ms_finkw.errors import InputError
from ms_finkw.models.config import EncoderConfig

POSITIONS = {"bert": "absolute", "nezha": "sinusoidal"}
GELUS = {"gelu": "erf", "gelu_new": "tanh", "gelu_pytorch_tanh": "tanh", "gelu_fast": "tanh"}


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be read as JSON ({error})") from error
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected a JSON object")
    return content


def read_config(path: Path) -> EncoderConfig:
    """Refuses every setting that would make the encoder compute something else."""
    stored = read_json(path)

    def choose(key: str, default: str, meanings: dict[str, str]) -> str:
        value = str(stored.get(key, default))
        if value not in meanings:
            raise InputError(f"{path}: {key} is {value!r}, not one of {', '.join(meanings)}")
        return meanings[value]

    # Huawei's own configs have no model_type, and mark NEZHA like this.
    huawei_nezha = stored.get("use_relative_position")
    values: dict[str, Any] = {
        "positions": choose("model_type", "nezha" if huawei_nezha else "bert", POSITIONS),
        "gelu": choose("hidden_act", "gelu", GELUS),
    }
    if huawei_nezha:
        values["positions"] = "sinusoidal"
    choose("position_embedding_type", "absolute", {"absolute": ""})
    if stored.get("is_decoder"):
        raise InputError(f"{path}: is_decoder is set, and only encoders are supported")
    for field in dataclasses.fields(EncoderConfig):
        if field.type in (int, float):
            value = stored.get(field.name, field.default)
            if not isinstance(value, int | field.type) or value <= 0:
                raise InputError(f"{path}: {field.name} must be a positive number")
            values[field.name] = value
    config = EncoderConfig(**values)
    if config.hidden_size % config.num_attention_heads:
        raise InputError(f"{path}: hidden_size is not a multiple of num_attention_heads")
    return config
