import gzip
import io
import tarfile
from pathlib import PurePosixPath

import download_data
import pytest
from download_data import Source, digest, read_sources

ARCHIVE = {"wiki-c1/文档/股票.md": b"one", "wiki-c1/文档/b.md": b"two", "wiki-c1/other/c.md": b"no"}
SOURCES = [
    Source("corpus/wiki", "a/wiki", "c1", "文档/*.md", digest([b"one", b"two"]), "CC BY 4.0"),
    Source("prices", "a/index", "c2", "raw/p.csv", digest([b"date"]), "none stated"),
]


@pytest.fixture
def github(server, monkeypatch):
    monkeypatch.setattr(download_data, "read_sources", lambda: SOURCES)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for folder in ("a/wiki/archive", "a/index/raw/c2/raw"):
        (server.root / folder).mkdir(parents=True)
    (server.root / "a/index/raw/c2/raw/p.csv").write_bytes(b"date")
    with tarfile.open(server.root / "a/wiki/archive/c1.tar.gz", "w:gz") as archive:
        for name, content in ARCHIVE.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return server


def test_files_arrive_once_and_licences_are_printed(github, tmp_path, capsys):
    root = tmp_path / "data"
    for _ in range(2):
        download_data.main(root, None, github.url)
    files = {str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*.*")}
    assert files == {
        "corpus/wiki/股票.md": b"one",
        "corpus/wiki/b.md": b"two",
        "prices/p.csv": b"date",
    }
    assert len(github.asked) == 2
    printed = capsys.readouterr().out
    assert all(source.licence in printed for source in SOURCES)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(b"other"), "does not match its hash"),
        (lambda path: path.unlink(), "cannot download a/index"),
    ],
)
def test_a_changed_or_missing_file_is_refused(github, tmp_path, capsys, spoil, message):
    spoil(github.root / "a/index/raw/c2/raw/p.csv")
    with pytest.raises(SystemExit, match="2"):
        download_data.main(tmp_path / "data", ["prices"], github.url)
    assert message in capsys.readouterr().err
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize("source", read_sources(), ids=lambda source: source.folder)
def test_the_hashes_are_those_of_the_real_data(data, source):
    files = (data / source.folder).glob(PurePosixPath(source.files).name + "*")
    contents = (
        gzip.decompress(x.read_bytes()) if x.suffix == ".gz" else x.read_bytes() for x in files
    )
    assert digest(contents) == source.sha256
