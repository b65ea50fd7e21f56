"""Time ``finkw expand`` on new text and then with other seeds, for each of several checkouts.

git worktree add ../released 98bfe64
python -m scripts.benchmark.other_seeds data . ../released
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import typer

SEED_LISTS = "房地产 房价 按揭", "汇率 人民币 外汇", "期权", "汇率 人民币 外汇"


def main(data: Path, checkouts: list[Path]) -> None:
    for checkout in checkouts:
        with tempfile.TemporaryDirectory() as folder:
            for seeds in SEED_LISTS:
                Path(folder, "seeds.txt").write_text(seeds.replace(" ", "\n"), "utf-8")
                flags = "--seeds=seeds.txt", f"--corpus={data.resolve() / 'corpus'}", "--out=out"
                variables = {"PYTHONPATH": str(checkout.resolve()), "FINKW_CACHE": folder}
                command, start = [sys.executable, "-m", "ms_finkw", "expand"], time.perf_counter()
                subprocess.run(
                    [*command, *flags],
                    cwd=folder,
                    env=os.environ | variables,
                    check=True,
                    capture_output=True,
                )
                print(f"{checkout}, {seeds}: {time.perf_counter() - start:.1f} s", flush=True)


if __name__ == "__main__":
    main.__doc__ = __doc__
    typer.run(main)
