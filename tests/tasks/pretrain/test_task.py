import json

import numpy as np
import pytest
import torch
import transformers
from support import GLOSSARY, KEYWORDS, largest_difference, sentences

from ms_finkw.tasks.pretrain.bert import batch_inputs, masked_example
from ms_finkw.tasks.pretrain.settings import ModelSettings, PretrainingArguments, PretrainingData
from ms_finkw.tasks.pretrain.task import Pretraining, StageTask
from ms_finkw.training.run_folder import RunFolder
from ms_finkw.training.settings import Resources

PLANS = "terms -> lists", "terms -> lists + terms:2"


@pytest.fixture(scope="module")
def job(small, tmp_path_factory):
    folder = tmp_path_factory.mktemp("plans")
    (folder / "lists.txt").write_text("\n".join(sentences(KEYWORDS, 300)), "utf-8")
    corpora = [f"terms={GLOSSARY}", f"lists={folder / 'lists.txt'}"]
    data = PretrainingData(corpus=corpora, plan=PLANS, further_rate=0.02)
    arguments = PretrainingArguments(8, steps=40, rate=0.01, dropout=0)
    settings = ModelSettings(small / "bert", max_length=32)
    job = Pretraining(settings, data, folder / "out", arguments, Resources(save_every=10))
    job.result = job.run()
    return job


def test_both_losses_and_their_sum_equal_transformers(job):
    folder = job.out / "terms"
    theirs, report = transformers.BertForPreTraining.from_pretrained(
        folder, output_loading_info=True
    )
    assert not report["missing_keys"] and not report["unexpected_keys"]
    blocks, random = job.corpora["terms"].train, np.random.default_rng(0)
    examples = [masked_example(blocks, n, job.start.tokenizer, random) for n in range(40)]
    examples = [example for example in examples if len(example.places) == 4]
    ids, segments, mask, places, answers, is_random = inputs = batch_inputs(examples)
    labels = np.full(ids.shape, -100)
    labels.flat[places] = answers
    ids, segments, labels, is_random = (
        torch.tensor(x).long() for x in (ids, segments, labels, is_random)
    )
    out = theirs(ids, torch.tensor(mask), segments, labels=labels, next_sentence_label=is_random)
    pairs = torch.nn.functional.cross_entropy(out.seq_relationship_logits, is_random).item()

    task = StageTask(job, job.stages[0], job.start.load(folder))
    learner = job.runner.learner(task, task.initial_weights)
    ours = np.split(learner.predict(*inputs), [len(places)])
    assert mask.min() == 0 and ours[1].mean() == pytest.approx(pairs, abs=1e-4)
    assert ours[0].mean() == pytest.approx(out.loss.item() - pairs, abs=1e-4)
    out.loss.backward()
    norm = torch.stack([weight.grad.norm() for weight in theirs.parameters()]).norm().item()
    batch = np.full(len(examples), 4, "f4"), np.zeros_like(inputs[0]), *inputs
    assert learner.update(0, 1, [batch])[:2] == pytest.approx((out.loss.item(), norm), abs=1e-4)


def test_every_stage_is_scored_on_every_corpus_so_forgetting_shows(job):
    first, second, _ = (
        {k: x["words"] for k, x in row["losses"].items()} for row in job.result["stages"]
    )
    assert second["lists"] < first["lists"] - 1 and second["terms"] > first["terms"] + 0.5
    assert json.loads((job.out / "losses.json").read_text("utf-8")) == job.result


def test_plans_share_their_beginning_and_later_stages_have_their_own_rate(job):
    runs = {x.parent.name: json.loads(x.read_text("utf-8")) for x in job.out.glob("*/run.json")}
    assert {name: (x["outcome"]["steps"], x["settings"]["rate"]) for name, x in runs.items()} == {
        "terms": (40, 0.01),
        "terms--lists": (40, 0.02),
        "terms--lists+terms@2": (2, 0.02),
    }


def test_a_plan_stopped_in_its_second_stage_ends_with_the_same_weights(job, tmp_path, monkeypatch):
    whole, save = job.out, RunFolder.save_state

    def stopping(folder, progress, tensors):
        save(folder, progress, tensors)
        if folder.path.name == "terms--lists" and progress["step"] == 20:
            raise KeyboardInterrupt

    monkeypatch.setattr(job, "out", tmp_path)
    monkeypatch.setattr(RunFolder, "save_state", stopping)
    with pytest.raises(KeyboardInterrupt):
        job.run()
    written = (tmp_path / "terms" / "model.safetensors").stat().st_mtime_ns
    job.run()
    assert (tmp_path / "terms" / "model.safetensors").stat().st_mtime_ns == written
    assert largest_difference(whole / "terms--lists", tmp_path / "terms--lists") == 0


def test_the_result_serves_as_a_model(job, small, finkw, tmp_path):
    model = "--model", job.out / "terms--lists"
    assert (
        finkw(
            "finetune",
            *model,
            "--train",
            small / "train.jsonl",
            "--out",
            tmp_path / "scorer",
            "--check",
        ).status
        == 0
    )
    assert len(json.loads(finkw("embed", *model, "股票").out)) == 32
    assert (
        "masked language model, next sentence" in finkw("convert", model[1], tmp_path / "copy").out
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--from-scratch", "bert"), "--model or --from-scratch, not both"),
        (("--size", "tiny"), "need --from-scratch"),
        (("--plan", "glossary -> news"), "no --corpus is named news; there are glossary"),
        (("--corpus", "news=nowhere"), "nowhere: no such file"),
    ],
)
def test_refusals(small, finkw, tmp_path, flags, message):
    given = "--model", small / "bert", "--corpus", GLOSSARY, "--out", tmp_path / "out"
    status, _, err = finkw("pretrain", *given, *flags)
    assert status == 2 and message in err and not (tmp_path / "out").exists()
