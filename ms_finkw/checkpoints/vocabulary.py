"""A model's WordPiece vocabulary."""

from pathlib import Path

from ms_finkw.checkpoints.config import read_json
from ms_finkw.errors import InputError
from ms_finkw.progress import listed
from ms_finkw.text.wordpiece import SPECIAL


def read_vocabulary(path: Path, size: int | None = None) -> list[str]:
    """From vocab.txt, or from tokenizer.json, which is all that transformers 5 saves."""
    vocabulary = _from_tokenizer(path) if path.suffix == ".json" else _from_lines(path)
    if size and len(vocabulary) != size:
        added = "; tokens from add_tokens() are not supported" * (len(vocabulary) < size)
        raise InputError(
            f"{path}: this vocabulary has {len(vocabulary)} tokens, but the config says {size}"
            + added
        )
    if missing := [token for token in SPECIAL if token not in vocabulary]:
        raise InputError(f"{path} has no {listed(missing)}")
    return vocabulary


def _from_lines(path: Path) -> list[str]:
    try:  # not splitlines: some tokens are Unicode line separators
        lines = path.read_text("utf-8-sig").rstrip(" \n").split("\n")
        return [line.rstrip(" ") for line in lines]
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def _from_tokenizer(path: Path) -> list[str]:
    match read_json(path):
        case {"model": {"vocab": dict(ids), "continuing_subword_prefix": "##"}}:
            tokens = {str(index): token for token, index in ids.items()}
            # A token that vocab.txt had twice leaves a hole, which no text reaches.
            count = max((int(index) + 1 for index in tokens if index.isdecimal()), default=0)
            if count <= 2 * len(tokens):
                return [tokens.get(str(index), f"[hole{index}]") for index in range(count)]
    raise InputError(f"{path} holds no WordPiece vocabulary")
