import gzip
import os
import resource
import subprocess
import sys
import zipfile

import openpyxl
import pytest

MIB = 2**20


def huge(path):
    path.touch()
    os.truncate(path, 3000 * MIB)


def one_line(path):
    path.write_bytes(b"a" * (100 * MIB))


def packed(path):
    path.write_bytes(gzip.compress(b"a\n" * (4 * MIB)) * 400)


def far_cell(path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(path)


def swelling(path):
    archive = zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1)
    with archive, archive.open("xl/sharedStrings.xml", "w") as member:
        for _ in range(65):
            member.write(bytes(8 * MIB))


@pytest.mark.parametrize(
    ("flag", "name", "write", "message"),
    [
        ("--corpus", "a.pdf", huge, "limit of 512 MiB"),
        ("--corpus", "a.txt", huge, "a line is over the limit"),
        ("--corpus", "a.txt", one_line, "a line is over the limit"),
        ("--corpus", "a.pdf.gz", packed, "512 MiB, once unpacked"),
        ("--prices", "a.xlsx", far_cell, "limit of 20,000,000 cells"),
        ("--search", "a.xlsx", swelling, "512 MiB, once unpacked"),
    ],
)
def test_too_much_is_refused_within_2_gb(tmp_path, flag, name, write, message):
    write(tmp_path / name)
    result = subprocess.run(
        [sys.executable, "-m", "ms_finkw", "inspect", flag, tmp_path / name],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9)),
        env=os.environ | {"OPENBLAS_NUM_THREADS": "2"},  # it reserves memory for each core
        capture_output=True,
        text=True,
    )
    assert result.returncode == 2, result.stderr
    assert message in result.stderr
