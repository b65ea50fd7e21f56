"""Whether a model's vocabulary suits a text."""

import re
from collections.abc import Sequence

from ms_finkw.text.wordpiece import WordPiece

MAX_UNKNOWN = 0.3  # as a share of the tokens
SAMPLE, FEWEST_TOKENS = 200, 100
KANA = re.compile("[ぁ-ヺ]")


def misfit(texts: Sequence[str], tokenizer: WordPiece) -> str | None:
    """What is wrong, if anything, to follow the model's name. It is judged on a sample."""
    sample = " ".join(text[:500] for text in texts[:: len(texts) // SAMPLE + 1])
    if len(tokenizer.ids(sample)) < FEWEST_TOKENS:
        return None
    if (share := tokenizer.unknown_share(sample)) > MAX_UNKNOWN:
        return (
            f"does not know {share:.0%} of the text's tokens. Choose a --model for its language, "
            "and save a Japanese file as UTF-8"
        )
    if not tokenizer.cased and len(KANA.findall(sample)) > len(sample) / 10:
        return "strips the voicing marks of Japanese; try google-bert/bert-base-multilingual-cased"
    return None
