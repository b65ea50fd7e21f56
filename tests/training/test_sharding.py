import shutil
import subprocess
from pathlib import Path

from support import ENVIRONMENT, GLOSSARY, as_arguments, free_port, largest_difference

from ms_finkw.tasks.pretrain.settings import ModelSettings, PretrainingArguments, PretrainingData
from ms_finkw.tasks.pretrain.task import Pretraining
from ms_finkw.training.settings import Resources


def test_two_workers_with_shares_equal_one_and_it_can_resume_their_run(small, tmp_path):
    settings = {"steps": 6, "epochs": 1, "batch": 4, "rate": 0.001, "optimizer": "bert-adam"}
    workers = {"--worker_num": 2, "--local_worker_num": 2, "--master_port": free_port()}
    flags = {f"--{name}": value for name, value in settings.items()}
    flags |= {"--model": small / "bert", "--corpus": GLOSSARY, "--max-length": 24}
    subprocess.run(
        [
            *("msrun", *as_arguments(workers | {"--join": True})),
            *("python3", Path(__file__).with_name("as_if_ascend.py"), "pretrain"),
            *(*as_arguments(flags | {"--save-every": 4, "--out": "sharded"}), "--shard-optimizer"),
        ],
        cwd=tmp_path,
        env=ENVIRONMENT,
        check=True,
        timeout=300,
    )
    model, data = (
        ModelSettings(small / "bert", max_length=24),
        PretrainingData(corpus=[str(GLOSSARY)]),
    )
    job = Pretraining(
        model, data, tmp_path / "alone", PretrainingArguments(**settings), Resources()
    )
    job.run()
    job.out = shutil.copytree(tmp_path / "sharded", tmp_path / "resumed")
    assert (job.out / "state.safetensors").exists()
    job.run()
    for other in "sharded", "resumed":
        assert largest_difference(tmp_path / "alone", tmp_path / other) < 1e-4


def test_it_is_refused_where_mindspore_lacks_it(small, finkw, tmp_path):
    flags = "--model", small / "bert", "--corpus", GLOSSARY, "--out", tmp_path / "out"
    assert "several Ascend cards" in finkw("pretrain", *flags, "--shard-optimizer").err
