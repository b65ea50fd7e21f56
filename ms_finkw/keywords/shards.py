"""A corpus's passages and counts, kept on disk shard by shard.

A shard is named by a hash of its text, so a stopped run finds the shards that it finished. A list
of shards is kept for each group of files, so files that have not changed are not read again.
"""

import contextlib
import functools
import hashlib
import io
import json
import os
import tempfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet
from scipy import sparse

from ms_finkw.common.cache import cache_folder, hash_code, hash_text, sha256_of, trim_folders
from ms_finkw.common.errors import InputError
from ms_finkw.common.outputs import check_writable, write_files
from ms_finkw.common.parallel import map_shards
from ms_finkw.common.progress import log, track_shares
from ms_finkw.inputs.corpus import Corpus
from ms_finkw.inputs.encoding import named_encoding
from ms_finkw.inputs.paragraphs import distinct_paragraphs
from ms_finkw.inputs.records import Document
from ms_finkw.keywords.counts import as_passages, count_terms
from ms_finkw.keywords.word_graph import cooccurrence_matrix
from ms_finkw.text.folding import simplified

GROUP_BYTES = 12 * 2**20  # of files, from which a group of them may end
CODE = (
    *("assets/stopwords.txt", "inputs", "text"),
    *(f"keywords/{name}.py" for name in ("candidates", "counts", "shards")),
)
ABOUT, PASSAGES, TERMS, FILES = "about.json", "passages.parquet", "terms.parquet", "files.json"


@dataclass(frozen=True)
class Shard:
    """The folder of one counted shard."""

    folder: Path

    @functools.cached_property
    def about(self) -> dict[str, Any]:
        """Its numbers of ``paragraphs`` and ``passages``, and a hash of each of its files."""
        return dict(json.loads((self.folder / ABOUT).read_bytes()))

    def is_whole(self) -> bool:
        """Return whether the shard is there and undamaged. If so, it counts as recently used."""
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            os.utime(self.folder)
            return all(sha256_of(self.folder / x) == self.about[x] for x in (PASSAGES, TERMS))
        return False

    def terms(self, *columns: str) -> pd.DataFrame:
        """Return some columns of ``TermCounts.terms``, or all."""
        return pd.read_parquet(self.folder / TERMS, columns=list(columns) or None)

    def passages(self, column: str) -> pa.Array:
        """Return each passage's ``text``, ``titles`` or ``terms``."""
        return parquet.ParquetFile(self.folder / PASSAGES).read([column])[0].combine_chunks()

    def uses(self, keys: pd.Index) -> sparse.csr_array:
        """Return the matrix [passages, keys] that is 1 where a passage uses a term."""
        columns, passages = self._sequence(keys)
        places = (passages[columns >= 0], columns[columns >= 0])
        shape = (self.about["passages"], len(keys))
        return sparse.csr_array((np.ones(len(places[0]), bool), places), shape).astype(np.float32)

    def cooccurrences(self, keys: pd.Index) -> sparse.csr_array:
        """Count how often two of the terms stand near each other: [keys, keys]."""
        return cooccurrence_matrix(*self._sequence(keys), len(keys))

    def _sequence(self, keys: pd.Index) -> tuple[np.ndarray, np.ndarray]:
        """Return, for each use of a term in turn, its place in ``keys`` or -1, and its passage."""
        places, lists = keys.get_indexer(self.terms("count").index), self.passages("terms")
        passages = np.arange(len(lists), dtype=np.int32).repeat(np.diff(lists.offsets))
        return places.astype(np.int32)[lists.values.to_numpy()], passages


def load_shards(corpus: Corpus, whole: Collection[str], cluster: str | None = None) -> list[Shard]:
    """Return the corpus's shards, and count those that are not on disk yet.

    The folded words in ``whole`` are never cut, and are always terms.
    """
    root, shards = _root_folder(), list[Shard]()
    salt = repr((hash_code(*CODE), sorted(whole)))

    def uncounted() -> Iterator[tuple[tuple[str, list[Document]], float]]:
        """Fill in ``shards``, and yield the name and the text of each that is missing."""
        for files in _in_groups(corpus.files) or [[]]:
            listing = root / hash_text(repr((salt, *_identity(corpus, files))))
            if files and (listed := _read_listing(listing, corpus)) is not None:
                shards.extend(listed)
                continue
            first = len(shards)
            for documents, done in corpus.shards(files=files):
                texts = "\0".join(f"{x.names}\0{x.title}\0{x.text}" for x in documents)
                shards.append(Shard(root / (name := hash_text(salt + texts))))
                if not Shard(root / name).is_whole():
                    yield (name, documents), done
            if files:
                skipped = {str(x): corpus.skipped[x] for x in files if x in corpus.skipped}
                names = [shard.folder.name for shard in shards[first:]]
                write_files(listing, {FILES: json.dumps({"shards": names, "skipped": skipped})})

    count = functools.partial(_count_shard, whole=frozenset(whole))
    for name, content in map_shards(count, track_shares(uncounted(), "reading"), cluster):
        write_files(root / name, content)
    trim_folders(root)
    corpus.report(paragraphs := sum(shard.about["paragraphs"] for shard in shards))
    log.info("corpus: %d distinct paragraphs", paragraphs)
    return [shard for shard in shards if shard.about["paragraphs"]]


def _count_shard(
    named: tuple[str, list[Document]], whole: Collection[str]
) -> tuple[str, dict[str, bytes]]:
    """Clean, cut and count one shard's documents, and return its name and its files."""
    name, documents = named
    passages = list(as_passages(paragraphs := distinct_paragraphs(documents)))
    terms, sequence, starts = count_terms([simplified(x.text) for x in passages] or [""], whole)
    titles = functools.cache(lambda names: sorted(set(map(simplified, names))))
    columns = {
        "text": pa.array([x.text for x in passages], pa.string()),
        "titles": pa.array([titles(x.titles) for x in passages], pa.list_(pa.string())),
        "terms": pa.ListArray.from_arrays(starts[: len(passages) + 1], sequence),
    }
    parquet.write_table(pa.table(columns), content := io.BytesIO(), compression="zstd")
    files = {PASSAGES: content.getvalue(), TERMS: terms.to_parquet(compression="zstd")}
    about = {"paragraphs": len(paragraphs), "passages": len(passages)}
    hashes = {x: hashlib.sha256(content).hexdigest() for x, content in files.items()}
    return name, files | {ABOUT: json.dumps(about | hashes).encode()}


def _in_groups(files: Sequence[Path]) -> list[list[Path]]:
    """Divide the files into groups that are sharded separately.

    Past its least size, a group ends by a hash of a file's name. So after a file is added, the
    later groups soon begin where they did before.
    """
    groups: list[list[Path]] = []
    total, has_ended = 0, True
    for file in files:
        size = file.stat().st_size
        if has_ended or size >= GROUP_BYTES:
            groups.append([])
            total = 0
        groups[-1].append(file)
        total += size
        draw = int(hash_text(file.name), 16) % GROUP_BYTES
        has_ended = total >= GROUP_BYTES and draw < size
    return groups


def _identity(corpus: Corpus, files: Sequence[Path]) -> Iterator[object]:
    """Yield all that the documents of some files depend on, short of reading the files."""
    yield corpus.options.columns, corpus.options.sheets, corpus.before, named_encoding.get()
    for file in files:
        status = file.stat()
        yield file, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _read_listing(listing: Path, corpus: Corpus) -> list[Shard] | None:
    """Return a group's shards, or None if any is lost. Tell the corpus which files were skipped."""
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        content = json.loads((listing / FILES).read_bytes())
        shards = [Shard(listing.with_name(name)) for name in content["shards"]]
        skipped = {Path(file): reason for file, reason in content["skipped"].items()}
        if all(map(Shard.is_whole, shards)) and skipped.keys().isdisjoint(corpus.paths):
            os.utime(listing)
            corpus.skipped.update(skipped)
            return shards
    return None


def _root_folder() -> Path:
    """Return the cache's folder for shards. It holds the user's text, so others cannot read it."""
    try:
        (root := cache_folder() / "shards").mkdir(0o700, parents=True, exist_ok=True)
        check_writable(root, ())
    except (OSError, InputError) as error:
        log.warning("the index will not be kept: %s", error)
        return Path(_temporary_folder().name)
    return root


_temporary_folder = functools.cache(tempfile.TemporaryDirectory)
