"""Normalisation of spellings. Both functions keep the length, so offsets stay valid."""

_ALL_WIDE = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_WIDE_ALPHANUMERIC = {wide: code for wide, code in _ALL_WIDE.items() if chr(code).isalnum()}
# İ is the one letter whose lower case is longer than itself.
_FOLDED = _ALL_WIDE | {ord("\u3000"): ord(" "), ord("\xa0"): ord(" "), ord("İ"): ord("i")}


def to_half_width(text: str) -> str:
    """Convert full-width letters and digits: Ａ股 -> A股. Chinese punctuation is kept."""
    return text.translate(_WIDE_ALPHANUMERIC)


def fold(text: str) -> str:
    """Return the form in which words are compared: Ａ股, A股 and a股 all give a股."""
    return text.translate(_FOLDED).lower()
