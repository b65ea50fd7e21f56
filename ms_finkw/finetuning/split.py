"""Which documents train a scorer, and which are held out to judge it."""

import hashlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ms_finkw import defaults
from ms_finkw.errors import InputError
from ms_finkw.inputs.keyworded import Keyworded, read_keyworded
from ms_finkw.progress import listed, log
from ms_finkw.text.folding import fold

ONE_IN = 20


@dataclass(frozen=True)
class Sources:
    train: Sequence[Path]
    dev: Path | None = None
    hold_out: int = defaults.HOLD_OUT
    max_documents: int | None = None

    def check(self) -> None:
        """Reads the start of each file, so that a wrong one is refused before any long work."""
        if self.dev and not self.hold_out:
            raise InputError(f"--hold-out 0 would leave {self.dev} unused")
        for path in (*self.train, *filter(None, [self.dev])):
            if next(usable(path), None) is None:
                raise InputError(f"{path}: no row has both a text and keywords")


@dataclass
class Split:
    """One pass over the sources. ``held_out`` and ``digest`` are whole once ``training`` has ended.

    Without a dev file, a hash of its text sends one document in 20 to ``held_out``, until that is
    full. No copy of a held-out text is ever trained on.
    """

    sources: Sources
    held_out: list[Keyworded] = field(default_factory=list)
    digest: str = ""

    def training(self) -> Iterator[Keyworded]:
        train, dev, room = self.sources.train, self.sources.dev, self.sources.hold_out
        given = usable(dev) if dev else iter(())
        self.held_out = list(itertools.islice(given, room))
        if next(given, None):
            log.warning("%s: only its first %d documents are used; see --hold-out", dev, room)
        held, digest, trained = set(map(document_hash, self.held_out)), hashlib.sha256(), 0
        documents = itertools.chain.from_iterable(map(usable, train))
        for document in itertools.islice(documents, self.sources.max_documents):
            key = document_hash(document)
            if key in held:
                continue
            if not dev and key % ONE_IN == 0 and len(held) < room:
                held.add(key)
                self.held_out.append(document)
                continue
            digest.update(_as_bytes(document))
            trained += 1
            yield document
        if not trained:
            raise InputError(f"{listed(train)}: every document is held out, so none can train")
        digest.update(b"\n" + b"".join(map(_as_bytes, self.held_out)))
        self.digest = digest.hexdigest()


def usable(path: Path) -> Iterator[Keyworded]:
    """Much of news2016zh has no keywords."""
    return (document for document in read_keyworded(path) if document.text and document.keywords)


def document_hash(document: Keyworded) -> int:
    return int.from_bytes(hashlib.sha256(fold(document.text).encode()).digest()[:8], "big")


def _as_bytes(document: Keyworded) -> bytes:
    return ("\t".join((document.text, *document.keywords)) + "\n").encode()
