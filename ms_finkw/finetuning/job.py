"""``finkw finetune``: an encoder and documents with keywords in, a scorer out."""

import dataclasses
import functools
from pathlib import Path
from typing import Any

from ms_finkw.checkpoints.checkpoint import Checkpoint
from ms_finkw.checkpoints.save import model_files
from ms_finkw.errors import InputError, need
from ms_finkw.finetuning.examples import Design, Example, collate, examples_of
from ms_finkw.finetuning.networks import build_network, starting_weights
from ms_finkw.finetuning.scores import held_out_scores
from ms_finkw.finetuning.split import Sources, Split
from ms_finkw.progress import counted, listed, log
from ms_finkw.text.wordpiece import WordPiece
from ms_finkw.training.learner import Learner, Tensors
from ms_finkw.training.recipe import Recipe, Resources
from ms_finkw.training.records import Records
from ms_finkw.training.rig import set_up
from ms_finkw.training.run_folder import RunFolder
from ms_finkw.training.trainer import Task


def finetune(
    model: str | Path,
    sources: Sources,
    out: Path,
    design: Design,
    recipe: Recipe,
    resources: Resources,
    baseline: bool = False,
) -> dict[str, Any]:
    """Trains a scorer into ``out``, or resumes it, and returns the outcome.

    With ``baseline``, PyTorch takes the steps instead of MindSpore. All else is the same.
    """
    checkpoint, design, settings = check(model, sources, out, design, recipe, baseline)
    config = checkpoint.config_to(design.layers or 0)
    rig = set_up(resources, recipe, baseline)
    examples, held_out, digest = read_examples(sources, design, checkpoint.tokenizer, recipe.seed)
    if recipe.patience and not held_out:
        raise InputError("--patience needs held-out documents, and there are none; give --dev")
    folder = RunFolder(out, settings | {"data_sha256": digest}, writes=rig.workers.leads)

    def export(weights: Tensors, training: dict[str, Any]) -> dict[str, str | bytes]:
        data = [path.name for path in sources.train]
        provenance = {"from": checkpoint.name, "data": data, **folder.settings, **training}
        return model_files(
            config,
            checkpoint.vocabulary,
            weights,
            provenance,
            kind=design.kind,
            max_length=design.length,
        )

    with folder.claimed():
        if folder.outcome:
            log.info("this run has already finished")
            Checkpoint(out)  # and its model is still whole
            return folder.outcome
        weights = starting_weights(checkpoint, config.num_hidden_layers, design.kind, recipe.seed)
        learner: Learner
        if baseline:
            from ms_finkw.baseline.bert import TorchLearner

            learner = TorchLearner(config, weights, recipe, rig.device)
        else:
            learner = rig.learner(build_network(config, design.kind, weights, recipe), recipe)
        del weights
        evaluate = functools.partial(held_out_scores, held_out, rig.workers)
        task = Task(examples, lambda example: len(example.ids), collate, evaluate, export)
        return rig.train(task, learner, recipe, folder, design.length)


def check(
    model: str | Path,
    sources: Sources,
    out: Path,
    design: Design,
    recipe: Recipe,
    baseline: bool = False,
) -> tuple[Checkpoint, Design, dict[str, Any]]:
    """Refuses all that can be refused quickly. Gives the encoder, and the settings of the run."""
    sources.check()
    checkpoint = Checkpoint(model)
    if baseline:
        need("baseline", "the PyTorch baseline")
    design = _fitted(design, checkpoint, recipe)
    settings = {
        "framework": "PyTorch" if baseline else "MindSpore",
        **dataclasses.asdict(design),
        **dataclasses.asdict(recipe),
        "weights_sha256": checkpoint.identity(design.layers or 0),
    }
    RunFolder(out, settings).check()
    return checkpoint, design, settings


def _fitted(design: Design, checkpoint: Checkpoint, recipe: Recipe) -> Design:
    """``design`` with the length and the layers that this encoder allows."""
    layers = recipe.fitting(checkpoint.depth(design.layers or -1))
    if design.kind == "pair" and checkpoint.config.type_vocab_size < 2:
        raise InputError(f"{checkpoint.name} knows one segment only, and a pair has two")
    length = min(design.length, checkpoint.config.max_tokens)
    return dataclasses.replace(design, max_length=length, layers=layers)


def read_examples(
    sources: Sources, design: Design, tokenizer: WordPiece, seed: int
) -> tuple[Records[Example], list[Example], str]:
    """The training examples, the held-out ones, and a hash of the documents behind them."""
    split, examples, documents, positives = Split(sources), Records[Example](), 0, 0
    for document in counted(split.training(), "reading documents"):
        if not documents:
            log.info("the first text is %.30s… with %s", document.text, listed(document.keywords))
        documents += 1
        for example in examples_of(document, design, tokenizer, seed):
            examples.append(example)
            positives += int(example.labels.any())
    if not positives:
        raise InputError(
            f"{listed(sources.train)}: there is nothing to learn from; a text must hold one of its "
            "keywords and other words like it"
        )
    held_out = [e for d in split.held_out for e in examples_of(d, design, tokenizer, seed)]
    log.info(
        "%d examples from %d documents to train, and %d from %d held out",
        *(len(examples), documents, len(held_out), len(split.held_out)),
    )
    return examples, held_out, split.digest
