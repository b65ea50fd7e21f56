"""A model's config: transformers', Google's and Huawei's JSON, or the model zoo's YAML."""

import dataclasses
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from ms_finkw import __version__
from ms_finkw.checkpoints.namings import Naming
from ms_finkw.errors import InputError
from ms_finkw.models.config import EncoderConfig

FORMAT_VERSION = 1
# The zoo's NEZHA has a type of its own, so that no other library takes it for Huawei's.
MODEL_TYPES = {"absolute": "bert", "sinusoidal": "nezha", "learned": "zoo_nezha"}
TANH_GELUS = ("gelu_new", "gelu_pytorch_tanh", "gelu_fast")
ZOO_REACH = 16  # its max_relative_position, which is in its code and not in its configs
MAX_LAYERS = 1000


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be read as JSON ({error})") from error
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected a JSON object")
    return content


def read_settings(path: Path) -> dict[str, Any]:
    settings = _read_zoo_yaml(path) if path.suffix in (".yaml", ".yml") else read_json(path)
    ours = settings.get("finkw")
    if isinstance(ours, dict) and ours.get("format_version") != FORMAT_VERSION:
        raise InputError(f"{path}: saved by a later ms-finkw than this one ({__version__})")
    return settings


def as_config(settings: Mapping[str, Any], naming: Naming, path: Path) -> EncoderConfig:
    """Refuses every setting that would make the encoder compute something else."""

    def choose(key: str, *choices: str) -> str:
        if (value := str(settings.get(key, choices[0]))) not in choices:
            raise InputError(f"{path}: {key} is {value!r}, not one of {', '.join(choices)}")
        return value

    model_type = choose("model_type", *MODEL_TYPES.values())
    choose("position_embedding_type", "absolute")
    if settings.get("is_decoder"):
        raise InputError(f"{path}: is_decoder is set, and only encoders are supported")
    values: dict[str, Any] = {
        "gelu": "tanh" if choose("hidden_act", "gelu", *TANH_GELUS) in TANH_GELUS else naming.gelu
    }
    if model_type == MODEL_TYPES["learned"] or settings.get("use_relative_positions"):
        values["positions"] = "learned"
    elif model_type == "nezha" or settings.get("use_relative_position"):  # Huawei's own mark
        values["positions"] = naming.relative

    reach = {"max_relative_position": ZOO_REACH} if values.get("positions") == "learned" else {}
    sizes = {**reach, **settings, **naming.fixed}
    for field in dataclasses.fields(EncoderConfig):
        if field.type in (int, float):
            value = sizes.get(field.name, field.default)
            if not isinstance(value, int | field.type) or not value > 0:
                raise InputError(f"{path}: {field.name} must be a positive number")
            values[field.name] = value
    config = EncoderConfig(**values)
    if config.hidden_size % config.num_attention_heads:
        raise InputError(f"{path}: hidden_size is not a multiple of num_attention_heads")
    if config.num_hidden_layers > MAX_LAYERS:
        raise InputError(f"{path}: num_hidden_layers is over the limit of {MAX_LAYERS}")
    return config


def stored_config(config: EncoderConfig) -> dict[str, Any]:
    """The inverse of ``as_config``, in transformers' terms."""
    sizes = dataclasses.asdict(config)
    model_type = MODEL_TYPES[sizes.pop("positions")]
    activation = {"erf": "gelu", "tanh": "gelu_new"}[sizes.pop("gelu")]
    return {"model_type": model_type, "hidden_act": activation, **sizes}


def _read_zoo_yaml(path: Path) -> dict[str, Any]:
    """A task's file describes one network. That for pre-training has several, and picks one."""
    try:
        content = next(yaml.safe_load_all(path.read_bytes()), None)
    except (OSError, yaml.YAMLError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"{path}: cannot be read as YAML ({cause})") from error
    content = content if isinstance(content, dict) else {}
    section = f"{content.get('bert_network', 'bert')}_net_cfg"
    if not isinstance(content.get(section), dict):
        raise InputError(f"{path} has no section {section}")
    settings = {str(k): x for k, x in content[section].items() if isinstance(x, str | int | float)}
    if content.get("description") == "run_ner":  # whose head is named as a classifier's is
        return settings | {"architectures": ["BertForTokenClassification"]}
    return settings
