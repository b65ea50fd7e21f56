"""Time whole commands, start-up included, for each of several checkouts in turn.

git worktree add ../released 98bfe64
python -m scripts.benchmark.commands data . ../released [--only JOB]
"""

import itertools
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
    "convert": ["convert google-bert/bert-base-chinese out --to mindspore"],
}
SEEDS = {"a": "房地产\n房价\n按揭", "b": "汇率\n人民币\n外汇", "c": "期权"}


def main(
    data: Path,
    checkouts: list[Path],
    only: Annotated[list[str] | None, typer.Option(help=", ".join(JOBS))] = None,
) -> None:
    abstracts = (data / "csl" / "dev.tsv").read_text("utf-8").splitlines()
    texts = {str(n): "\n".join(x.split("\t")[1] for x in abstracts[:n]) for n in (1, 300)}
    for job, checkout in itertools.product(only or JOBS, checkouts):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "DATA").symlink_to(data.resolve())
            for name, text in (SEEDS | texts).items():
                Path(folder, f"{name}.txt").write_text(text, "utf-8")
            variables = os.environ | {"PYTHONPATH": str(checkout.resolve()), "FINKW_CACHE": folder}
            for line in JOBS[job]:
                command, start = [sys.executable, "-m", "ms_finkw", *line.split()], time.time()
                subprocess.run(command, cwd=folder, env=variables, check=True, capture_output=True)
                print(f"{checkout}: {line[:40]}: {time.time() - start:.1f} s", flush=True)


if __name__ == "__main__":
    main.__doc__ = __doc__
    typer.run(main)
