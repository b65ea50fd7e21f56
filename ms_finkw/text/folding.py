"""When two spellings are one word. Both functions keep the length, so offsets stay true."""

import re

_ALL_WIDE = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_WIDE_ALPHANUMERIC = {wide: code for wide, code in _ALL_WIDE.items() if chr(code).isalnum()}
# İ is the one letter whose lower case is longer than itself.
_FOLDED = _ALL_WIDE | {ord("\u3000"): ord(" "), ord("\xa0"): ord(" "), ord("İ"): ord("i")}


def narrow(text: str) -> str:
    """Ａ股 -> A股. Chinese punctuation stays as it is."""
    return text.translate(_WIDE_ALPHANUMERIC)


def fold(text: str) -> str:
    """The form in which words are compared: Ａ股, A股 and a股 all give a股."""
    return text.translate(_FOLDED).lower()


def word_pattern(word: str) -> re.Pattern[str]:
    """Finds ``word`` in folded text, but not inside a Latin word or a number (ST in "best")."""
    word = fold(word)
    pattern = re.escape(word)  # the literal comes first, which keeps the search fast
    for kind in ("[a-z]", "[0-9]"):
        if re.match(kind, word[0]):
            pattern += f"(?<!{kind}.{{{len(word)}}})"
        if re.match(kind, word[-1]):
            pattern += f"(?!{kind})"
    return re.compile(pattern)


def occurrences(word: str, folded_text: str) -> list[int]:
    return [match.start() for match in word_pattern(word).finditer(folded_text)]
