"""``finkw compare``: the paper's Table 4, from three scorers trained on the same pairs."""

import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ms_finkw.checkpoints.family import Shapes
from ms_finkw.common.errors import InputError, require_extra
from ms_finkw.common.outputs import as_json, check_writable, write_files
from ms_finkw.common.progress import log
from ms_finkw.keywords.pair_scorer import PairMaker, PairScorer
from ms_finkw.keywords.scorers import load_scorer
from ms_finkw.runtime.device import choose_hardware, use_device
from ms_finkw.runtime.workers import Workers, under_msrun
from ms_finkw.tasks.scorer.documents import DocumentSplit, KeywordedDocument, usable_documents
from ms_finkw.tasks.scorer.examples import LabelledWord, draw_pairs, rule_says_keyword
from ms_finkw.tasks.scorer.settings import CompareSettings, DocumentSources, ScorerSettings
from ms_finkw.tasks.scorer.task import ScorerTask
from ms_finkw.text.folding import fold
from ms_finkw.text.whole_words import occurrences
from ms_finkw.training.learner import Learner, Tensors
from ms_finkw.training.metrics import Matches, in_percent, precision_at_recall
from ms_finkw.training.runner import Runner, Task, TrainingContext
from ms_finkw.training.settings import Resources, TrainingArguments
from ms_finkw.training.splits import letters_and_digits

RESULT = "comparison.json"
RECALL = 0.85  # at which the precisions are compared too, as a threshold of 0.5 favours some rows
STYLES = ("paper", "hard")
DrawnPairs = list[tuple[KeywordedDocument, list[LabelledWord]]]


class TorchRunner(Runner):
    """Trains a pair scorer with PyTorch in place of MindSpore. All else is the same."""

    framework = "PyTorch"

    @functools.cached_property
    def context(self) -> TrainingContext:
        from ms_finkw.tasks.scorer.baseline import torch_hardware

        return TrainingContext(
            torch_hardware(self.resources.device, self.resources.precision), Workers()
        )

    def learner(self, task: Task[Any], weights_for: Callable[[Shapes], Tensors]) -> Learner:
        from ms_finkw.tasks.scorer.baseline import TorchLearner

        assert isinstance(task, ScorerTask)
        return TorchLearner(task.config, weights_for({}), task.arguments, self.context.hardware)


def compare(
    comparison: CompareSettings,
    sources: DocumentSources,
    out: Path,
    scorer: ScorerSettings,
    arguments: TrainingArguments,
    resources: Resources,
) -> dict[str, Any]:
    """Train and test the three rows, each as a run of its own, so the same command resumes.

    The best row is chosen on the held-out documents, so that the test stays a test.
    """
    if under_msrun():
        raise InputError("compare runs on one device; it is finetune that takes several")
    require_extra("baseline", "the PyTorch baseline")
    check_writable(out, [RESULT])
    baseline = replace(arguments, optimizer="bert-adam", rate=comparison.baseline_rate)
    tasks = {
        "BERT-PyTorch": ScorerTask(
            comparison.bert, sources, scorer, baseline, TorchRunner.framework
        ),
        "BERT-MindSpore": ScorerTask(comparison.bert, sources, scorer, arguments),
        "NEZHA-MindSpore": ScorerTask(comparison.nezha, sources, scorer, arguments),
    }
    for name, task in tasks.items():
        if not name.lower().startswith(task.config.family):
            model = task.checkpoint.name
            raise InputError(f"{model} is not the kind of model that the row {name} needs")
    documents = _test_documents(sources, comparison.test, comparison.test_documents)
    tests = {x: [(d, draw_pairs(d, x, arguments.seed)) for d in documents] for x in STYLES}

    def runner_for(name: str) -> Runner:
        """Return a PyTorch runner if ``name`` is a baseline's, and else a MindSpore runner."""
        if not name.endswith(TorchRunner.framework):
            return Runner(resources)
        device: Any = comparison.baseline_device or use_device(resources.device)
        return TorchRunner(replace(resources, device=device))

    for name, task in tasks.items():
        runner_for(name).check_quickly(task, out / name.lower())
    rows: dict[str, dict[str, Any]] = {}
    for name, task in tasks.items():
        folder, model = out / name.lower(), task.checkpoint.name
        log.info("%s, from %s", name, model)
        outcome = runner_for(name).run(task, folder)
        trained = load_scorer(folder, hardware=choose_hardware(resources.device, exact=True))
        assert isinstance(trained, PairScorer)
        scores = {style: _model_scores(trained, drawn) for style, drawn in tests.items()}
        rows[name] = {"from": model, "folder": str(folder), "training": outcome, **scores}

    result = {
        "format_version": 1,
        "trained_on": scorer.pairs,
        "tested_on": comparison.test.name if comparison.test else "the held-out documents",
        "documents": len(documents),
        "best": max(rows, key=lambda name: rows[name]["training"]["best"].get("f1", 0)),
        "rows": rows,
        "rule": {style: _scores(_rule_predictions(drawn), drawn) for style, drawn in tests.items()},
    }
    write_files(out, {RESULT: as_json(result)})
    return result


def _test_documents(
    sources: DocumentSources, test: Path | None, limit: int
) -> list[KeywordedDocument]:
    """Return at most ``limit`` documents to test on, leaving out any that are trained on."""
    given = [] if test is None else itertools.islice(usable_documents(test), limit)
    unseen = {letters_and_digits(document.text): document for document in given}
    split = DocumentSplit(sources)
    if leaked := sum(
        unseen.pop(letters_and_digits(d.text), None) is not None for d in split.training()
    ):
        log.warning("%s: left out %d documents that are also trained on", test, leaked)
    if not split.held_out:
        raise InputError("no document is held out to choose the best by; give some as --dev")
    if test is not None and not unseen:
        raise InputError(f"{test} has no document with keywords that is not trained on")
    return list(unseen.values()) or split.held_out[:limit]


def _model_scores(scorer: PairScorer, drawn: DrawnPairs) -> dict[str, Any]:
    """Return the scorer's scores at a probability of 0.5, and its precision at ``RECALL``."""
    pairs = []
    for document, labelled in drawn:
        maker = PairMaker(document.text, scorer.checkpoint.tokenizer, scorer.max_length)
        pairs += [maker(word, occurrences(word, fold(document.text))) for word, _ in labelled]
    probabilities = scorer.probabilities(pairs, len(pairs))
    at_recall = 100 * precision_at_recall(probabilities, _truth(drawn), RECALL)
    return _scores(probabilities > 0.5, drawn) | {"precision_at_85_recall": at_recall}


def _rule_predictions(drawn: DrawnPairs) -> Sequence[bool]:
    """Return for each drawn word whether the rule without a model takes it for a keyword."""
    return [
        rule_says_keyword(document.text, word)
        for document, labelled in drawn
        for word, _ in labelled
    ]


def _scores(predicted: Sequence[bool] | np.ndarray, drawn: DrawnPairs) -> dict[str, Any]:
    """Return precision, recall, F1 and the precision's confidence interval, in percent."""
    true = _truth(drawn)
    matches = Matches.of_flags(np.array(predicted, bool), true)
    interval = [100 * bound for bound in matches.precision_interval()]
    return {"pairs": len(true), **in_percent(matches.scores()), "precision_interval": interval}


def _truth(drawn: DrawnPairs) -> np.ndarray:
    return np.array([pair.is_keyword for _, labelled in drawn for pair in labelled], bool)
