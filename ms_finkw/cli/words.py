"""The commands that print a line for each text."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ms_finkw import defaults
from ms_finkw.cli import options as o

Layer = Annotated[int, Option(help="-1 is the last layer, and 0 the embeddings.")]


def extract(
    file: Annotated[Path, Argument(help="One document to a line; - for standard input.")],
    top: o.Top = 5,
    scorer: o.Scorer = None,
    scorer_encoder: o.ScorerEncoder = None,
    device: o.Device = o.Devices.auto,
) -> None:
    """Print each document's keywords as a line of JSON."""
    from ms_finkw.inputs.files import read_lines
    from ms_finkw.keywords import extraction

    documents = read_lines(o.or_stdin(file))
    found = extraction.extract(
        documents, top, scorer=scorer, scorer_encoder=scorer_encoder, device=device.value
    )
    for keywords in found:
        line = {"keywords": [{"word": word, "score": round(score, 6)} for word, score in keywords]}
        print(json.dumps(line, ensure_ascii=False))


def similarity(
    word: str,
    others: Annotated[list[str], Argument(metavar="OTHER...")],
    model: o.Model = defaults.MODEL,
    layer: Layer = defaults.LAYER,
    device: o.Device = o.Devices.auto,
) -> None:
    """Print the paper's cosine between WORD and each OTHER."""
    from ms_finkw.encoders import load_encoder
    from ms_finkw.keywords.similarity import word_similarities

    encoder = load_encoder(model, layer=layer, device=device.value)
    for other, cosine in zip(others, word_similarities(word, others, encoder), strict=True):
        print(f"{other}\t{cosine:.4f}")


def embed(
    texts: Annotated[list[str], Argument(metavar="TEXT...")],
    model: o.Model = defaults.MODEL,
    layer: Layer = defaults.LAYER,
    device: o.Device = o.Devices.auto,
) -> None:
    """Print each text's vector, the mean over its tokens, as a line of JSON."""
    from ms_finkw.encoders import load_encoder

    for vector in load_encoder(model, layer=layer, device=device.value).embed(texts):
        print(json.dumps([round(value, 7) for value in vector.tolist()]))
