import json
import shutil
import tracemalloc

import filelock
import numpy as np
import pytest
import safetensors.numpy
from foreign import write_zoo
from support import FILLERS, KEYWORDS, VOCABULARY, as_arguments, long_paragraph, write_documents

from ms_finkw import expand, extract, load_encoder
from ms_finkw.checkpoints.loading import load_checkpoint
from ms_finkw.keywords.scorers import load_scorer
from ms_finkw.tasks.scorer.settings import DocumentSources, ScorerSettings
from ms_finkw.tasks.scorer.task import ScorerTask, read_examples
from ms_finkw.text.wordpiece import WordPiece
from ms_finkw.training.runner import Runner
from ms_finkw.training.settings import Resources, TrainingArguments
from ms_finkw.training.trainer import Trainer

TEXT = "，".join([*FILLERS[:3], KEYWORDS[0], *FILLERS[3:5], *KEYWORDS[1:3]])


@pytest.fixture
def flags(small, tmp_path):
    return {"--train": small / "train.jsonl", "--batch": 16, "--out": tmp_path / "scorer"}


@pytest.mark.parametrize("kind", ["pair", "one-pass"])
def test_a_nezha_scorer_learns_and_serves_expand_and_extract(fine_tuned, small, tiny_bert, kind):
    out = fine_tuned("nezha", kind)
    assert json.loads((out / "run.json").read_bytes())["outcome"]["best"]["f1"] > 95

    scorer = load_scorer(out)
    found, nothing = extract([TEXT, ""], 3, scorer=scorer)
    assert ({word for word, _ in found}, nothing) == (set(KEYWORDS[:3]), [])
    table = expand(["股票"], [long_paragraph(TEXT)], model=tiny_bert, scorer=scorer, threshold=-1)
    assert set(table["keyword"][:2]) == set(KEYWORDS[1:3])
    assert table.attrs["scorer_encoder"] == f"NEZHA, fine-tuned from {small / 'nezha'}"

    before, after = (load_encoder(m, layer=-1).embed([TEXT]) for m in (small / "nezha", out))
    assert np.abs(before - after).max() > 0.01  # the encoder was trained, and is a model too


def test_frozen_layers_stay_and_transformers_reads_the_result(finkw, flags, tiny_bert):
    torch, transformers = (pytest.importorskip(name) for name in ("torch", "transformers"))
    flags |= {"--model": tiny_bert, "--freeze": 1, "--steps": 5, "--rate": 0.01}
    assert json.loads(finkw("finetune", *as_arguments(flags)).out)["steps"] == 5
    out = flags["--out"]
    before, after = (safetensors.numpy.load_file(m / "model.safetensors") for m in (tiny_bert, out))
    changed = {name for name, x in before.items() if not np.array_equal(x, after[f"bert.{name}"])}
    assert changed == {name for name in before if name.startswith("encoder.layer.1.")}

    model = transformers.AutoModelForSequenceClassification.from_pretrained(out)
    tokenizer = transformers.AutoTokenizer.from_pretrained(out)
    for word, score in extract([TEXT + "，GDP"], 99, scorer=out)[0]:
        with torch.no_grad():
            logits = model(**tokenizer(TEXT + "，GDP", word, return_tensors="pt")).logits
        assert score == pytest.approx(logits.softmax(-1)[0, 1].item(), abs=1e-5)

    other = finkw("finetune", *as_arguments(flags | {"--max-documents": 50}))
    assert other.status == 2
    assert "holds another run, with other data" in other.err


def test_a_ckpt_of_the_zoo_is_fine_tuned_as_it_is_and_its_tables_learn(finkw, flags, tmp_path):
    write_zoo(tmp_path / "zoo", relative=True)
    flags |= {
        "--model": tmp_path / "zoo",
        "--layers": 1,
        "--steps": 3,
        "--decay": 0,
        "--rate": 0.01,
    }
    assert finkw("finetune", *as_arguments(flags)).status == 0
    before, after = (
        dict(load_checkpoint(model).weights(1))["layers.0.attention.relative.table"]
        for model in (flags["--model"], flags["--out"])
    )
    assert (before != after)[[16, 17, 31, 32]].all()  # [CLS] has no key to its left


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ({"--precision": "int8"}, "must be one of auto, fp32, fp16, bf16"),
        ({"--freeze": 3}, "more than the 2 layers"),
        ({"--dev": "absent.tsv"}, "absent.tsv: no such file"),
    ],
)
def test_a_mistake_leaves_no_folder(finkw, flags, tiny_bert, flag, message):
    result = finkw("finetune", "--model", tiny_bert, *as_arguments(flags | flag))
    assert (result.status, message in result.err, flags["--out"].exists()) == (2, True, False)


def test_memory_does_not_grow_with_the_pairs(tmp_path):
    """scripts/measure_reading.py does the same from 50,000 to 500,000 pairs."""
    tokenizer, peaks = WordPiece(VOCABULARY), []
    path = write_documents(tmp_path / "train.jsonl", 2500)
    for documents in (20, 250, 2500):  # the first loads jieba
        tracemalloc.start()
        examples, *_ = read_examples(
            DocumentSources([path], None, 5, documents), ScorerSettings(), tokenizer, 0
        )
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert len(examples) > 14_000
    assert peaks[2] < peaks[1] + 200_000


def test_check_refuses_the_folders_that_the_run_refuses(finkw, flags, small, fine_tuned, tmp_path):
    shutil.copytree(fine_tuned("nezha", "pair"), flags["--out"])
    flags |= {"--model": small / "nezha", "--steps": 60, "--rate": 0.02}

    def both(**changed):
        results = [finkw("finetune", *as_arguments(flags | changed), *x) for x in (["--check"], [])]
        assert results[0].status == results[1].status
        return results[0].status, results[0].err

    assert both()[0] == 0
    assert "with other data" in both(**{"--train": write_documents(tmp_path / "b.jsonl", 50)})[1]
    with filelock.FileLock(flags["--out"] / ".lock"):
        assert "another process" in both()[1]
    (flags["--out"] / "model.safetensors").write_bytes(b"cut short")
    assert "truncated" in both()[1]


def test_each_epoch_has_fresh_pseudo_keywords(small):
    sources, arguments = DocumentSources([small / "train.jsonl"]), TrainingArguments(epochs=3)
    task = ScorerTask(small / "bert", sources, ScorerSettings(pairs="paper"), arguments)
    forms = {0: [], 1: []}
    for example in task.examples(Runner(Resources()).context):
        epochs = [task.in_epoch(example, epoch) for epoch in range(3)]
        assert len({x.labels[0] for x in epochs}) == 1
        forms[example.labels[0]].append(len({x.ids.tobytes() for x in epochs}))
    assert np.mean(forms[0]) > 2
    assert set(forms[1]) == {1}


@pytest.mark.parametrize(("asked", "used"), [("auto", "fp16"), ("fp32", "fp32")])
def test_a_resumed_run_keeps_its_precision(small, tmp_path, monkeypatch, asked, used):
    def stop(self):
        self.folder.save_state({}, {})
        raise KeyboardInterrupt

    monkeypatch.setattr(Trainer, "run", stop)
    sources = DocumentSources([small / "train.jsonl"])
    task = ScorerTask(small / "bert", sources, ScorerSettings(), TrainingArguments())
    for precision in "fp16", asked:
        with pytest.raises(KeyboardInterrupt):
            (runner := Runner(Resources(precision=precision))).run(task, tmp_path / "run")
    assert runner.learner(task, task.initial_weights).precision == used
