"""Seeds and text in, ranked keywords out."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import pandas as pd

from ms_finkw import defaults
from ms_finkw.inputs.corpus import Paragraph, as_paragraphs
from ms_finkw.inputs.seeds import as_seeds, as_words
from ms_finkw.keywords.blend import rank_by_blend
from ms_finkw.keywords.graph import rank_by_graph
from ms_finkw.keywords.paper import rank_by_paper
from ms_finkw.keywords.request import WORD_LISTS, Request
from ms_finkw.keywords.scorers import Scorer

RANKERS = {"blend": rank_by_blend, "paper": rank_by_paper, "graph": rank_by_graph}
DIGITS = 4


def expand(
    seeds: Iterable[str] | Mapping[str, str],
    texts: Iterable[str | Paragraph] | None,
    *,
    method: str = defaults.METHOD,
    top: int | None = defaults.TOP,
    negative_seeds: Iterable[str] = (),
    exclude: Iterable[str] = (),
    dictionary: Iterable[str] = (),
    keep_names: bool = False,
    causes: str | Path | None = None,
    threshold: float | None = None,
    min_paragraphs: int | None = None,
    graph: str | Path | None = None,
    resolution: float | None = None,
    model: str | Path = defaults.MODEL,
    scorer: str | Path | Scorer | None = None,
    scorer_encoder: str | Path | None = None,
    device: str = "auto",
) -> pd.DataFrame:
    """The ``top`` keywords (all that were ranked for None), best first, as in keywords.csv.

    ``seeds`` are words, or a mapping from each word to its group, which fills the column ``group``.
    A line of ``texts`` is a paragraph; with a stored ``graph`` they may be None. The table's
    ``attrs`` hold the settings, the models' names and notes on the seeds.
    """
    settings = dict(locals())
    groups = as_seeds(settings.pop("seeds"))
    del settings["texts"]
    settings.update((name, as_words(settings[name])) for name in WORD_LISTS)
    request = Request(list(groups), **settings)
    paragraphs = [] if texts is None and graph else as_paragraphs(() if texts is None else texts)
    return ranking(request, paragraphs, groups)[:top]


def ranking(
    request: Request, paragraphs: Sequence[Paragraph], groups: Mapping[str, str]
) -> pd.DataFrame:
    """All that the method ranks, which is mostly more than the top."""
    found = RANKERS[request.method](request, paragraphs)
    count = found.attrs.get("ranked", len(found))  # any further rows are tracked words
    parts = found[:count], found[count:]
    table = pd.concat(
        (part.sort_values(["score", "keyword"], ascending=[False, True]) for part in parts),
        ignore_index=True,
    )
    table = table.round(DIGITS).assign(group=table["seed"].map(groups))
    table.attrs = {
        "method": request.method,
        "seeds": len(request.seeds),
        "negative_seeds": list(request.negative_seeds),
        "excluded": len(request.exclude),
        "dictionary": len(request.dictionary),
        **found.attrs,
    }
    return table
