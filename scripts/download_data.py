"""Download the public data of the real run from GitHub, at the commits in data_sources.tsv.

    python scripts/download_data.py data [--only csl]

The data is other people's, and several sources state no licence: read each one as it is printed.
A folder that is already there is checked and kept.
"""

import csv
import hashlib
import sys
import tarfile
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import Annotated, NamedTuple
from urllib.parse import quote

import pooch
import typer

from ms_finkw.common.errors import InputError
from ms_finkw.common.outputs import write_files

SOURCES = Path(__file__).with_name("data_sources.tsv")


class Source(NamedTuple):
    folder: str
    repository: str
    commit: str
    files: str  # a path in the repository, perhaps with * in its last part
    sha256: str  # see ``digest``
    licence: str


def read_sources(path: Path = SOURCES) -> list[Source]:
    with path.open(encoding="utf-8") as file:
        return [Source(**row) for row in csv.DictReader(file, delimiter="\t")]


PARTS = ", ".join(dict.fromkeys(source.folder.partition("/")[0] for source in read_sources()))


def digest(contents: Iterable[bytes]) -> str:
    """The hash of the files' sorted hashes. GitHub does not keep an archive's own bytes stable."""
    hashes = sorted(hashlib.sha256(content).hexdigest() for content in contents)
    return hashlib.sha256("".join(hashes).encode()).hexdigest()


def download(source: Source, root: Path, github: str, scratch: Path) -> None:
    print(f"{source.folder}: github.com/{source.repository}, licence: {source.licence}", flush=True)
    folder = root / source.folder
    present = folder.glob(PurePosixPath(source.files).name)
    if digest(file.read_bytes() for file in present) == source.sha256:
        return
    try:
        files = dict(_fetch(source, f"{github.rstrip('/')}/{source.repository}", scratch))
    except (OSError, EOFError, tarfile.TarError) as error:
        raise InputError(f"cannot download {source.repository} from {github}: {error}") from error
    if digest(files.values()) != source.sha256:
        raise InputError(f"{source.repository}: {source.files} does not match its hash")
    write_files(folder, files)


def _fetch(source: Source, repository: str, scratch: Path) -> Iterator[tuple[str, bytes]]:
    def retrieve(address: str) -> Path:
        downloader = pooch.HTTPDownloader(timeout=60)
        return Path(pooch.retrieve(address, None, path=scratch, downloader=downloader))

    if "*" not in source.files:
        file = retrieve(f"{repository}/raw/{source.commit}/{quote(source.files)}")
        yield PurePosixPath(source.files).name, file.read_bytes()
        return
    with tarfile.open(retrieve(f"{repository}/archive/{source.commit}.tar.gz")) as archive:
        for member in archive:
            path = PurePosixPath("/", *PurePosixPath(member.name).parts[1:])
            wanted = member.isfile() and path.match(f"/{source.files}")
            if wanted and (content := archive.extractfile(member)):
                yield path.name, content.read()


def main(
    folder: Path,
    only: Annotated[list[str] | None, typer.Option(help=f"{PARTS}.")] = None,
    github: Annotated[str, typer.Option(envvar="FINKW_GITHUB")] = "https://github.com",
) -> None:
    pooch.get_logger().setLevel("WARNING")
    sources = [s for s in read_sources() if not only or s.folder.partition("/")[0] in only]
    try:
        if not sources:
            raise InputError(f"--only takes {PARTS}")
        with tempfile.TemporaryDirectory() as scratch:
            for source in sources:
                download(source, folder, github, Path(scratch))
    except InputError as error:
        print(f"download_data: {error}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main.__doc__ = __doc__
    typer.run(main)
