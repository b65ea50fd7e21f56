"""Drawing lots for texts, to decide which are held out."""

import hashlib
import re

from ms_finkw.text.folding import fold


def lot_of(text: str) -> float:
    """From 0 to 1, by its letters and digits alone: a copy punctuated otherwise draws the same."""
    letters = letters_of(text).encode(errors="surrogatepass")
    return int.from_bytes(hashlib.blake2b(letters, digest_size=16).digest()[:4], "big") / 2**32


def letters_of(text: str) -> str:
    return re.sub(r"\W", "", fold(text))
