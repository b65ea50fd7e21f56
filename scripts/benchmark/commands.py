"""Time whole commands, start-up included, for each of several checkouts in turn.

python scripts/download_data.py data
git worktree add ../released 98bfe64
python -m scripts.benchmark.commands data . ../released [--only JOB]
"""

import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Annotated

import typer

# Each job's commands share a cache, which starts empty.
JOBS = {
    "similarity": ["similarity 股票 债券 黄金"],
    "extract": ["extract 1.txt", "extract 300.txt"],
    "expand": [f"expand --seeds {x}.txt --corpus DATA/corpus --out out" for x in "abcb"],
    "finetune": [
        "finetune --model google-bert/bert-base-chinese --train DATA/csl/dev.tsv"
        " --max-documents 100 --batch 16 --steps 20 --out out"
    ],
    "classify": [
        "classify train --train moods.json --epochs 1 --freeze 8 --out out",
        "classify predict --model out posts.txt",
    ],
    "causes": [
        "causes train --train marked.txt --epochs 4 --out out",
        "causes extract --model out 300.txt",
    ],
    "mentions": ["mentions --corpus DATA/headlines --keywords a.txt --out out"],
    "convert": ["convert google-bert/bert-base-chinese out --to mindspore"],
}
SEEDS = {"a": "房地产\n房价\n按揭", "b": "汇率\n人民币\n外汇", "c": "期权"}


def main(
    data: Path,
    checkouts: list[Path],
    only: Annotated[list[str] | None, typer.Option(help=", ".join(JOBS))] = None,
) -> None:
    files = sample_files(data)
    for job, checkout in itertools.product(only or JOBS, checkouts):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "DATA").symlink_to(data.resolve())
            for name, text in files.items():
                Path(folder, name).write_text(text, "utf-8")
            variables = os.environ | {"PYTHONPATH": str(checkout.resolve()), "FINKW_CACHE": folder}
            for line in JOBS[job]:
                command, start = [sys.executable, "-m", "ms_finkw", *line.split()], time.time()
                subprocess.run(command, cwd=folder, env=variables, check=True, capture_output=True)
                print(f"{checkout}: {line[:40]}: {time.time() - start:.1f} s", flush=True)


def sample_files(data: Path) -> dict[str, str]:
    """Return the jobs' small inputs, by their names."""
    abstracts = (data / "csl" / "dev.tsv").read_text("utf-8").splitlines()
    moods = json.loads((data / "cfleb" / "finfe" / "train_list.json").read_bytes())
    marked = (data / "causes" / "train.txt").read_text("utf-8").splitlines()
    return {
        **{f"{name}.txt": seeds for name, seeds in SEEDS.items()},
        **{f"{n}.txt": "\n".join(x.split("\t")[1] for x in abstracts[:n]) for n in (1, 300)},
        "moods.json": json.dumps(moods[:400]),
        "posts.txt": "\n".join(text for text, _ in moods[1000:3000]),
        "marked.txt": "\n".join(marked[:4000]),
    }


if __name__ == "__main__":
    main.__doc__ = __doc__
    typer.run(main)
