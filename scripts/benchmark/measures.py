"""Two measures of a method that expands seeds.

Lexicon is how many of the top 100 from all the seeds are in THUOCL. Recovery is how many of the
even seeds are in the top 100 from the odd ones, plus the reverse. No method sees the hidden half.
"""

from collections.abc import Sequence
from pathlib import Path

from ms_finkw.common.defaults import ASSETS
from ms_finkw.inputs.word_lists import read_seeds
from ms_finkw.text.folding import fold

SEEDS = list(read_seeds(ASSETS / "seeds.txt"))
SEED_SETS = SEEDS, SEEDS[0::2], SEEDS[1::2]


def measures(data: Path, found: Sequence[Sequence[str]]) -> str:
    """``found`` has the folded top 100 from each of ``SEED_SETS``."""
    lines = (data / "lexicon" / "THUOCL_caijing.txt").read_text("utf-8").splitlines()
    lexicon = {fold(line.split()[0]) for line in lines if line.strip()}
    recovered = sum(len(set(words) & set(map(fold, SEEDS))) for words in found[1:])
    return f"Lexicon {len(lexicon.intersection(found[0]))}, Recovery {recovered}"
