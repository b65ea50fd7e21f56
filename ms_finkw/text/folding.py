"""Normalisation of spellings. Every function here keeps the length, so offsets stay valid."""

import functools

_ALL_WIDE = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_WIDE_ALPHANUMERIC = {wide: code for wide, code in _ALL_WIDE.items() if chr(code).isalnum()}
# İ is the one letter whose lower case is longer than itself.
_CHANGED = _ALL_WIDE | {ord("\u3000"): ord(" "), ord("\xa0"): ord(" "), ord("İ"): ord("i")}
_CHANGED |= dict.fromkeys(range(0xD800, 0xE000), 0xFFFD)  # lone surrogates cannot be encoded
_FOLDED = [_CHANGED.get(code, code) for code in range(0x10000)]  # a list translates faster


def to_half_width(text: str) -> str:
    """Convert full-width letters and digits: Ａ股 -> A股. Chinese punctuation is kept."""
    return text.translate(_WIDE_ALPHANUMERIC)


def fold(text: str) -> str:
    """Return the form in which words are compared: Ａ股, A股 and a股 all give a股."""
    return text.translate(_FOLDED).lower()


def simplified(text: str) -> str:
    """Fold the text, and write it in simplified characters: 匯率 and 汇率 both give 汇率."""
    return text.translate(_to_simplified()).lower()


@functools.cache
def _to_simplified() -> list[int]:
    """Return the table of ``fold``, with OpenCC's simplified form for each Chinese character."""
    import opencc

    codes = range(0x3400, 0xA000)
    converted = opencc.OpenCC("t2s").convert(" ".join(map(chr, codes))).split(" ")
    table = list(_FOLDED)
    table[codes.start : codes.stop] = map(ord, converted)
    return table
