"""Documents with their true keywords, for training and testing a scorer."""

from pathlib import Path
from typing import NamedTuple

from ms_finkw.errors import InputError
from ms_finkw.inputs.files import read_lines


class Keyworded(NamedTuple):
    text: str
    keywords: tuple[str, ...]


def read_csl(path: Path) -> list[Keyworded]:
    """CSL's keyword benchmark: a prompt, the text, and keywords joined by ``_``, tab-separated."""
    documents = []
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        cells = line.split("\t")
        if len(cells) != 3:
            raise InputError(f"{path}, line {number}: expected prompt, text and keywords")
        keywords = (word.strip() for word in cells[2].split("_"))
        documents.append(Keyworded(cells[1], tuple(word for word in keywords if word)))
    return documents
