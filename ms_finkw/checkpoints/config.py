"""A model's text files: its vocabulary, and its config as JSON or as the model zoo's YAML."""

import dataclasses
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import yaml

from ms_finkw import __version__
from ms_finkw.common.errors import InputError
from ms_finkw.common.progress import log, short_list
from ms_finkw.models.config import EncoderConfig, T5Config
from ms_finkw.text.wordpiece import SPECIAL, WordPiece

FORMAT_VERSION = 1
MAX_LAYERS = 1000
MAX_SPARE_ROWS = 256  # ERNIE 1.0 has 36, and others pad to a multiple of 128
TOKENIZER_FILES = (
    *("tokenizer_config.json", "added_tokens.json", "tokenizer.json"),
    "sentence_bert_config.json",
)
RUN = "run.json"  # beside a model that we have trained

Config = TypeVar("Config", EncoderConfig, T5Config)


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be read as JSON ({error})") from error
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected a JSON object")
    return content


def read_settings(path: Path) -> dict[str, Any]:
    """Read a model's JSON or YAML config, and refuse one that a later ms-finkw saved."""
    settings = _read_zoo_yaml(path) if path.suffix in (".yaml", ".yml") else read_json(path)
    ours = settings.get("finkw")
    if isinstance(ours, dict) and ours.get("format_version") != FORMAT_VERSION:
        raise InputError(f"{path}: saved by a later ms-finkw than this one ({__version__})")
    return settings


def checked_config(kind: type[Config], values: Mapping[str, Any], path: Path) -> Config:
    """Build a ``kind`` of config from the ``values`` that it has fields for, and check them."""
    taken = {}
    for field in dataclasses.fields(kind):
        taken[field.name] = value = values.get(field.name, field.default)
        if field.type not in (int, float):
            continue
        is_number = isinstance(value, int | field.type)
        if field.name.endswith("_id"):
            if not (is_number and 0 <= value < taken["vocab_size"]):
                raise InputError(f"{path}: {field.name} must be the number of a token")
        elif not (is_number and value > 0):
            raise InputError(f"{path}: {field.name} must be a positive number")
        elif field.name.endswith("_layers") and value > MAX_LAYERS:
            raise InputError(f"{path}: {field.name} is over the limit of {MAX_LAYERS}")
    return kind(**taken)


def model_info(provenance: Mapping[str, Any], **about: Any) -> dict[str, Any]:
    """Return what we keep under ``finkw`` in the config of a model that we write."""
    provenance = {"ms_finkw": __version__, **provenance}
    return {"format_version": FORMAT_VERSION, **about, "provenance": provenance}


def read_model_info(folder: str | Path, kind: str, command: str, *needed: str) -> dict[str, Any]:
    """Return the ``model_info`` of a model that ``command`` has trained.

    Refuse the folder if its model is of another ``kind``, or lacks one of the keys ``needed``.
    """
    if not (path := Path(folder)).is_dir():
        raise InputError(f"{folder}: no such folder; `{command}` makes one")
    about = read_settings(path / "config.json").get("finkw")
    if not isinstance(about, dict) or about.get("kind") != kind or not about.keys() >= set(needed):
        raise InputError(f"{folder} is not a model that `{command}` has made")
    warn_if_unfinished(path)
    return about


def warn_if_unfinished(folder: Path) -> None:
    """Tell the user if the model is from a training run that has not ended."""
    if (folder / RUN).is_file() and not read_json(folder / RUN).get("outcome"):
        log.warning("%s has not finished training; this is its best model so far", folder)


def read_vocabulary(path: Path) -> list[str]:
    """Read the tokens from vocab.txt, or from tokenizer.json (all that transformers 5 saves)."""
    read = _vocabulary_in_tokenizer if path.suffix == ".json" else _vocabulary_in_lines
    vocabulary = read(path)
    if missing := [token for token in SPECIAL if token not in vocabulary]:
        raise InputError(f"{path} has no {short_list(missing)}")
    return vocabulary


def read_wordpiece(path: Path, rows: int, is_ours: bool) -> WordPiece:
    """Read the tokenizer of a model with so many embeddings, from the files of its folder.

    A model that we saved says truly whether it lower-cases. Of others, only a yes is trusted.
    """
    beside = {
        x: read_json(p) if (p := path.with_name(x)).is_file() else {} for x in TOKENIZER_FILES
    }
    vocabulary, (about, ids, fast, sentences) = read_vocabulary(path), beside.values()
    try:
        ids |= {x["content"]: x["id"] for x in fast.get("added_tokens", ())}
        ids |= {x["content"]: int(n) for n, x in about.get("added_tokens_decoder", {}).items()}
        tokens = {index: token for token, index in ids.items() if index >= len(vocabulary)}
        added = [str(tokens[len(vocabulary) + n]) for n in range(len(tokens))]
        lowers = about.get("do_lower_case", (fast.get("normalizer") or {}).get("lowercase"))
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path.parent}: the added tokens do not follow {path.name}") from error
    added = added[: max(rows - len(vocabulary), 0)]  # the model was never resized for the others
    if not 0 <= (spare := rows - len(vocabulary) - len(added)) <= MAX_SPARE_ROWS:
        raise InputError(
            f"{path}: this vocabulary has {rows - spare} tokens, but the config says {rows}"
        )
    if spare:
        log.info("%s has no token for the last %d embeddings, which are not used", path, spare)
    if lowers or sentences.get("do_lower_case"):
        return WordPiece(vocabulary, False, added)
    return WordPiece(vocabulary, True if is_ours and lowers is False else None, added)


def _vocabulary_in_lines(path: Path) -> list[str]:
    """Read the tokens of a vocab.txt, which has one on each line."""
    try:  # not splitlines: some tokens are Unicode line separators
        lines = path.read_text("utf-8-sig").rstrip(" \n").split("\n")
        return [line.rstrip(" ") for line in lines]
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def _vocabulary_in_tokenizer(path: Path) -> list[str]:
    """Read the WordPiece tokens of a tokenizer.json, in the order of their ids."""
    match read_json(path):
        case {"model": {"vocab": dict(ids), "continuing_subword_prefix": "##"}}:
            tokens = {str(index): token for token, index in ids.items()}
            # A token that vocab.txt had twice leaves an unused id, which gets a placeholder.
            count = max((int(index) + 1 for index in tokens if index.isdecimal()), default=0)
            if count <= 2 * len(tokens):
                return [tokens.get(str(index), f"[hole{index}]") for index in range(count)]
    raise InputError(f"{path} holds no WordPiece vocabulary")


def _read_zoo_yaml(path: Path) -> dict[str, Any]:
    """Return the network's settings. A pre-training YAML has several, and names the one to use."""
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
