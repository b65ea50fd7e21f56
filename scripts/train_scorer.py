"""Train the built-in scorer's head on CSL, or score a scorer on it.

    python scripts/train_scorer.py train $FINKW_DATA/csl/dev.tsv --out ms_finkw/assets/scorer
    python scripts/train_scorer.py train $FINKW_DATA/csl/dev.tsv --out /tmp/trial --hold-out 300
    python scripts/train_scorer.py score $FINKW_DATA/csl/test.tsv

Choose settings with --hold-out on dev.tsv. test.tsv is for the final score only.
"""

import functools
import hashlib
import logging
import random
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated

import typer

from ms_finkw import extract
from ms_finkw.checkpoints.loading import load_checkpoint
from ms_finkw.common import defaults
from ms_finkw.encoders.embedder import TextEncoder
from ms_finkw.keywords.extraction import keyword_f1
from ms_finkw.keywords.scorers import Scorer, load_scorer, save_head
from ms_finkw.tasks.scorer.documents import KeywordedDocument, read_keyworded, usable_documents
from ms_finkw.tasks.scorer.head import train_head

CREDIT = (
    "CSL, the Chinese Scientific Literature dataset (https://github.com/ydli-ai/CSL, Apache-2.0): "
    "abstracts with the keywords that their authors chose"
)

app = typer.Typer(help=__doc__, add_completion=False, rich_markup_mode=None)


@app.command()
def train(
    data: Path,
    out: Annotated[Path, typer.Option()],
    model: str = defaults.MODEL,
    layer: int = 8,
    hold_out: int = 0,
) -> None:
    documents = list(read_keyworded(data))
    training = documents[: len(documents) - hold_out]
    encoder = TextEncoder(load_checkpoint(model), layer)
    provenance = {
        "data": CREDIT,
        "file": data.name,
        "sha256": hashlib.sha256(data.read_bytes()).hexdigest(),
        "documents": len(training),
    }
    save_head(out, train_head(training, encoder), encoder, provenance)
    if hold_out:
        compare(documents[-hold_out:], [out])


@app.command()
def score(data: Path, scorer: Path | None = None, documents: int | None = None) -> None:
    """TF-IDF, the built-in scorer and perhaps another, on the same first documents."""
    compare(list(read_keyworded(data))[:documents], [None, scorer] if scorer else [None])


@app.command()
def headlines(telegrams: Path, scorer: Path, days: int = 10, documents: int = 400) -> None:
    """Score on news of the last days, whose hidden headlines give the true keywords."""
    news = [x for file in sorted(telegrams.iterdir())[-days:] for x in usable_documents(file)]
    compare(random.Random(0).sample(news, documents), [None, scorer])


def compare(documents: Sequence[KeywordedDocument], folders: Sequence[Path | None]) -> None:
    import jieba.analyse

    texts, true = zip(*documents, strict=True)

    def report(name: object, method: Callable[[Sequence[str]], list[list[str]]]) -> None:
        method(["预先编译"])  # loading and compiling are not timed
        start = time.perf_counter()
        f1 = keyword_f1(method(texts), true)
        seconds = (time.perf_counter() - start) / len(texts)
        print(f"{name}: F1@5 {f1:.1f} on {len(texts)} documents, {seconds:.3f} s each", flush=True)

    report("jieba TF-IDF", lambda texts: [jieba.analyse.extract_tags(text, 5) for text in texts])
    for folder in folders:
        report(folder or "built-in", functools.partial(top_words, load_scorer(folder)))


def top_words(scorer: Scorer, texts: Sequence[str]) -> list[list[str]]:
    return [[keyword.word for keyword in row] for row in extract(texts, scorer=scorer)]


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("ms_finkw").setLevel(logging.INFO)
    app()
