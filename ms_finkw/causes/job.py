"""``finkw causes train``: an encoder and marked sentences in, a tagger and its test scores out."""

import dataclasses
import functools
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ms_finkw import defaults
from ms_finkw.cache import digest_of
from ms_finkw.causes.examples import Example, collate, examples_of, held_out_scores
from ms_finkw.causes.extractor import KIND, Extractor
from ms_finkw.causes.network import Design, build_network
from ms_finkw.causes.scores import span_scores
from ms_finkw.causes.split import negatives_of, split, triggers_of
from ms_finkw.checkpoints.checkpoint import Checkpoint
from ms_finkw.checkpoints.config import read_json
from ms_finkw.checkpoints.save import model_files
from ms_finkw.errors import InputError
from ms_finkw.inputs.causal import read_marked
from ms_finkw.outputs import as_json
from ms_finkw.progress import counted, listed, log
from ms_finkw.training.frozen import FrozenLayers
from ms_finkw.training.learner import Tensors
from ms_finkw.training.recipe import Recipe, Resources
from ms_finkw.training.rig import cost_of, set_up
from ms_finkw.training.run_folder import RunFolder
from ms_finkw.training.trainer import Task

SCORES = "scores.json"


def train(
    model: str | Path,
    files: Sequence[Path],
    out: Path,
    design: Design,
    recipe: Recipe,
    resources: Resources,
    tuned: int = 0,
) -> dict[str, Any]:
    """Trains or resumes, with all but the top ``tuned`` layers frozen, and returns the scores."""
    sentences, counts = read_marked(files)
    parts = split(sentences, design.test_share)
    if not any(spans for _, spans in parts.train):
        raise InputError(f"{listed(files)}: no marked sentence is left to train on; add more")
    checkpoint = Checkpoint(model)
    layers = checkpoint.depth(design.layers or defaults.BLEND_LAYER)
    if tuned > layers:
        raise InputError(f"--tune {tuned} is more than the {layers} layers that are used")
    length = min(design.max_length, checkpoint.config.max_tokens)
    design = dataclasses.replace(design, layers=layers, max_length=length)
    recipe = dataclasses.replace(recipe, freeze=layers - tuned)
    settings = {
        **dataclasses.asdict(design),
        **dataclasses.asdict(recipe),
        "weights_sha256": checkpoint.identity(layers),
        "data_sha256": digest_of(json.dumps(sentences)),
    }
    RunFolder(out, settings).check()
    rig, config = set_up(resources, recipe), checkpoint.config_to(layers)
    folder = RunFolder(out, settings, writes=rig.workers.leads)

    def export(weights: Tensors, training: dict[str, Any]) -> dict[str, str | bytes]:
        data = [path.name for path in files]
        return model_files(
            *(config, checkpoint.vocabulary, weights),
            {"from": checkpoint.name, "data": data, **settings, **training},
            kind=KIND,
            max_length=length,
            triggers=triggers_of(parts.train),
        )

    def fit() -> None:
        examples, dev = (
            list(counted(examples_of(marked, checkpoint.tokenizer, length, counts), "reading"))
            for marked in ([*part, *negatives_of(part)] for part in (parts.train, parts.dev))
        )
        log.info("%s", "; ".join(f"{what}: {count}" for what, count in counts.items()))
        log.info("distinct sentences: %d to train, %d to stop on, %d to test", *map(len, parts))
        sequences = (example.passage.ids for example in examples + dev)
        frozen = FrozenLayers(checkpoint, recipe.freeze, sequences, rig.device)
        weights = dict(checkpoint.weights(layers, "encoder."))
        network = build_network(config, weights, design.part_of_speech, recipe, frozen.signatures)
        task = Task(
            examples,
            Example.length,
            functools.partial(collate, frozen),
            functools.partial(held_out_scores, frozen, dev),
            export,
            best_by="f1",
            grouped=True,
        )
        cost = cost_of(config, length, recipe.freeze)
        rig.train(task, rig.learner(network, recipe), recipe, folder, cost)

    with folder.claimed():
        if not folder.outcome:
            fit()
        elif (out / SCORES).exists():
            log.info("this run has already finished")
            return read_json(out / SCORES)
        scores: dict[str, Any] = {"format_version": 1, "read": dict(counts)}
        scores["sentences"] = dict(zip(parts._fields, map(len, parts), strict=True))
        if parts.test and rig.workers.leads:
            found = Extractor(out, rig.device).spans([text for text, _ in parts.test])
            scores["test"] = span_scores(parts.test, [[x.span for x in row] for row in found])
        folder.publish({SCORES: as_json(scores)})
        return scores
