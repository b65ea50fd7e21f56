"""Turning bytes into text. chardetng, the detector in Firefox, tells UTF-8, GBK and Big5 apart."""

import codecs
import contextlib
import re
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path

from chardetng_py import EncodingDetector

from ms_finkw.common.errors import InputError

# Python's codec for each of the detector's answers that is taken on trust.
CODECS = {"UTF-8": "utf-8", "gb18030": "gb18030", "GBK": "gb18030", "Big5": "cp950"}
SAMPLE = re.compile(rb"[\x80-\xff].{0,65535}", re.DOTALL)  # ASCII says nothing
THREE_BYTES = re.compile(rb"[\xe0-\xef]")  # as every Chinese character has in UTF-8

named_encoding: ContextVar[str | None] = ContextVar("named_encoding", default=None)


@contextlib.contextmanager
def assuming_encoding(name: str | None) -> Iterator[None]:
    """Within this, a text file has this encoding, unless it is clearly UTF-8 or UTF-16."""
    try:
        "".encode(name or "utf-8")
    except (LookupError, ValueError, TypeError) as error:
        raise InputError(f"--encoding takes a name such as big5 or gbk, not {name!r}") from error
    token = named_encoding.set(name or named_encoding.get())
    try:
        yield
    finally:
        named_encoding.reset(token)


def encoding_of(raw: bytes) -> str:
    """Return the codec for a file that begins with these bytes."""
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    sample, detector = (found[0] if (found := SAMPLE.search(raw)) else b""), EncodingDetector()
    detector.feed(sample, last=False)
    # For Singapore, it expects simplified Chinese, and takes traditional Chinese on good evidence.
    guess, named = detector.guess(tld=b"sg", allow_utf8=True), named_encoding.get()
    if named and not (guess == "UTF-8" and THREE_BYTES.search(sample)):
        return named
    return CODECS.get(guess, "utf-8")


def as_text(raw: bytes, path: Path) -> str:
    """Decode a file's bytes; ``path`` is only for the error message."""
    try:
        return raw.decode(encoding := encoding_of(raw)).removeprefix("\ufeff")
    except UnicodeError as error:
        # One bad byte makes UTF-8 look like something else, which then fails too early.
        try:
            raw.decode()
        except UnicodeDecodeError as other:
            if other.start > getattr(error, "start", 0):
                raise bad_byte(path, other, "utf-8") from other
        raise bad_byte(path, error, encoding) from error


def bad_byte(path: Path, error: UnicodeError, encoding: str, lines_before: int = 0) -> InputError:
    """Return the error for bytes that could not be decoded, with their line."""
    before = getattr(error, "object", b"")[: getattr(error, "start", 0)]
    line = lines_before + len(re.findall(rb"\r\0?\n|[\r\n]", before)) + 1
    return InputError(
        f"{path}: line {line} is not {encoding} text. Mend that line, or name the file's encoding "
        "with --encoding"
    )
