"""``finkw compare``: the paper's Table 4, from three scorers trained on the very same pairs."""

import dataclasses
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ms_finkw.errors import InputError
from ms_finkw.finetuning.examples import Design
from ms_finkw.finetuning.job import check, finetune
from ms_finkw.finetuning.pairs import Labelled, draw_pairs, shortcut
from ms_finkw.finetuning.scores import counts, percentages, precision_interval
from ms_finkw.finetuning.split import Sources, Split, document_hash, usable
from ms_finkw.inputs.keyworded import Keyworded
from ms_finkw.keywords.pair_scorer import PairMaker, PairScorer
from ms_finkw.keywords.scorers import load_scorer
from ms_finkw.outputs import as_json, check_writable, write_files
from ms_finkw.progress import log
from ms_finkw.runtime.workers import under_msrun
from ms_finkw.text.folding import fold
from ms_finkw.text.whole_words import occurrences
from ms_finkw.training.recipe import Recipe, Resources
from ms_finkw.training.rig import choose_hardware

RESULT = "comparison.json"
STYLES = ("paper", "hard")
Drawn = list[tuple[Keyworded, list[Labelled]]]


def compare(
    bert: str,
    nezha: str,
    sources: Sources,
    test: Path | None,
    test_documents: int,
    out: Path,
    design: Design,
    recipe: Recipe,
    resources: Resources,
    baseline_rate: float | None = None,
    baseline_device: str | None = None,
) -> dict[str, Any]:
    """Each row is a run of its own under ``out``, so the same command resumes.

    The best row is chosen on the held-out documents, so that ``test`` stays a test.
    """
    if under_msrun():
        raise InputError("compare runs on one device; it is finetune that takes several")
    check_writable(out, [RESULT])
    googles = dataclasses.replace(recipe, optimizer="bert-adam", rate=baseline_rate)
    plan = {
        "BERT-PyTorch": (bert, googles),
        "BERT-MindSpore": (bert, recipe),
        "NEZHA-MindSpore": (nezha, recipe),
    }
    for name, (model, its_recipe) in plan.items():
        folder, baseline = out / name.lower(), its_recipe is googles
        checkpoint, *_ = check(model, sources, folder, design, its_recipe, baseline)
        if not name.lower().startswith(checkpoint.config.family):
            raise InputError(f"{model} is not the kind of model that the row {name} needs")
    documents = _test_documents(sources, test, test_documents)
    device, _ = choose_hardware(resources)
    for_torch = dataclasses.replace(resources, device=baseline_device or device)
    choose_hardware(for_torch, baseline=True)
    tests = {
        style: [(document, draw_pairs(document, style, recipe.seed)) for document in documents]
        for style in STYLES
    }

    rows: dict[str, dict[str, Any]] = {}
    for name, (model, its_recipe) in plan.items():
        log.info("%s, from %s", name, model)
        folder, baseline = out / name.lower(), its_recipe is googles
        hardware = for_torch if baseline else resources
        outcome = finetune(model, sources, folder, design, its_recipe, hardware, baseline)
        scorer = load_scorer(folder, device=resources.device)
        assert isinstance(scorer, PairScorer)
        scores = {style: _scores(_calls(scorer, drawn), drawn) for style, drawn in tests.items()}
        rows[name] = {"from": model, "folder": str(folder), "training": outcome, **scores}

    result = {
        "format_version": 1,
        "trained_on": design.pairs,
        "tested_on": "the held-out documents" if test is None else test.name,
        "documents": len(documents),
        "best": max(rows, key=lambda name: rows[name]["training"]["best"].get("f1", 0)),
        "rows": rows,
        "rule": {style: _scores(_rule(drawn), drawn) for style, drawn in tests.items()},
    }
    write_files(out, {RESULT: as_json(result)})
    return result


def _test_documents(sources: Sources, test: Path | None, most: int) -> list[Keyworded]:
    """Without any that are trained on."""
    given = [] if test is None else itertools.islice(usable(test), most)
    unseen, split = {document_hash(document): document for document in given}, Split(sources)
    if leaked := sum(unseen.pop(document_hash(d), None) is not None for d in split.training()):
        log.warning("%s: left out %d documents that are also trained on", test, leaked)
    if not split.held_out:
        raise InputError("no document is held out to choose the best by; give some as --dev")
    if test is not None and not unseen:
        raise InputError(f"{test} has no document with keywords that is not trained on")
    return list(unseen.values()) or split.held_out[:most]


def _calls(scorer: PairScorer, drawn: Drawn) -> np.ndarray:
    pairs = []
    for document, labelled in drawn:
        maker = PairMaker(document.text, scorer.checkpoint.tokenizer, scorer.max_length)
        pairs += [maker(word, occurrences(word, fold(document.text))) for word, _ in labelled]
    return scorer.probabilities(pairs, len(pairs)) > 0.5


def _rule(drawn: Drawn) -> Sequence[bool]:
    return [shortcut(document.text, word) for document, labelled in drawn for word, _ in labelled]


def _scores(called: Sequence[bool] | np.ndarray, drawn: Drawn) -> dict[str, Any]:
    true = np.array([pair.is_keyword for _, labelled in drawn for pair in labelled], bool)
    counted = counts(np.array(called, bool), true)
    interval = precision_interval(*counted[:2])
    return {"pairs": len(true), **percentages(*counted), "precision_interval": interval}
