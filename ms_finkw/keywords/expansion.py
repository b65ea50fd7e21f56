"""Choosing a ranker, and putting its keywords in order."""

from collections.abc import Callable, Mapping

import pandas as pd

from ms_finkw.inputs.corpus import Corpus
from ms_finkw.keywords.blend import rank_by_blend
from ms_finkw.keywords.graph import rank_by_graph
from ms_finkw.keywords.paper import rank_by_paper
from ms_finkw.keywords.settings import ExpandRequest

RANKERS: dict[str, Callable[..., pd.DataFrame]] = {
    "blend": rank_by_blend,
    "paper": rank_by_paper,
    "graph": rank_by_graph,
}
DIGITS = 4
MAX_LISTED = 5000  # excluded words that keywords.html takes over into its next list


def ranking(
    request: ExpandRequest, corpus: Corpus | None, groups: Mapping[str, str]
) -> pd.DataFrame:
    """Return all keywords that the chosen method ranks, best first, usually more than ``top``."""
    found = RANKERS[request.method](request, corpus)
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
        "exclude": list(request.exclude) if len(request.exclude) <= MAX_LISTED else [],
        "dictionary": len(request.dictionary),
        "groups": {seed: group for seed, group in groups.items() if group},
        **({"text_before": str(corpus.before[0])} if corpus and corpus.before else {}),
        **found.attrs,
    }
    return table
