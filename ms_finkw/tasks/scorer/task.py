"""``finkw finetune``: an encoder and documents with keywords in, a scorer out."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ms_finkw.checkpoints.checkpoint import model_files
from ms_finkw.checkpoints.family import Files, Shapes
from ms_finkw.checkpoints.loading import load_checkpoint
from ms_finkw.common.errors import InputError
from ms_finkw.common.progress import log, short_list, track_stream
from ms_finkw.keywords.one_pass import FEATURES, head_inputs
from ms_finkw.keywords.pair_scorer import pair_head_shapes
from ms_finkw.models.config import EncoderConfig
from ms_finkw.runtime.batching import TOKEN_INPUTS
from ms_finkw.tasks.scorer.documents import DocumentSplit, check_sources
from ms_finkw.tasks.scorer.examples import (
    ScorerExample,
    batch_inputs,
    batch_targets,
    collate,
    make_examples,
)
from ms_finkw.tasks.scorer.head import UNITS, initial_head
from ms_finkw.tasks.scorer.settings import DocumentSources, ScorerSettings
from ms_finkw.text.wordpiece import WordPiece
from ms_finkw.training.batches import DiskList, inference_batches
from ms_finkw.training.learner import Batch, Learner, Tensors, init_missing_weights
from ms_finkw.training.metrics import Matches, in_percent
from ms_finkw.training.runner import Runner, Task, TrainingContext, encoder_cost
from ms_finkw.training.settings import TrainingArguments

if TYPE_CHECKING:
    from ms_finkw.training.graph_learner import Network

MAX_DRAWS = 8  # of each pseudo-keyword; later epochs repeat them


class ScorerTask(Task[ScorerExample]):
    """Learning to tell a document's keywords from its other words."""

    def __init__(
        self,
        model: str | Path,
        sources: DocumentSources,
        scorer: ScorerSettings,
        arguments: TrainingArguments,
        framework: str = Runner.framework,
    ) -> None:
        check_sources(sources)
        self.sources, self.arguments, self.checkpoint = sources, arguments, load_checkpoint(model)
        layers = self.checkpoint.depth(scorer.layers or -1)
        self.config = self.checkpoint.config_to(layers)
        arguments.check_freeze(layers)
        if scorer.kind == "pair" and self.config.type_vocab_size < 2:
            raise InputError(f"{model} knows one segment only, and a pair has two")
        self.scorer = replace(
            scorer, max_length=min(scorer.length, self.config.max_tokens), layers=layers
        )
        identity = self.checkpoint.identity(layers)
        self.settings = {"framework": framework, **asdict(self.scorer), "weights_sha256": identity}
        self.provenance = {"from": str(model), "data": [path.name for path in sources.train]}
        self.network_key = self.config, scorer.kind

    def check(self) -> None:
        split = DocumentSplit(self.sources)
        for _ in split.training():  # raises if nothing is left to train on
            if split.held_out or not self.arguments.patience:
                return
        if not split.held_out:
            raise InputError("--patience needs held-out documents, and there are none; give --dev")

    def data_digest(self) -> str:
        split = DocumentSplit(self.sources)
        for _ in split.training():
            pass
        return split.digest

    def examples(self, context: TrainingContext) -> DiskList[ScorerExample]:
        tokenizer, self._workers = self.checkpoint.tokenizer, context.workers
        epochs = MAX_DRAWS if self.arguments.steps else math.ceil(self.arguments.epochs)
        examples, self._held_out = read_examples(
            self.sources, self.scorer, tokenizer, self.arguments.seed, min(epochs, MAX_DRAWS)
        )
        return examples

    def in_epoch(self, example: ScorerExample, epoch: int) -> ScorerExample:
        forms = example, *example.later
        return forms[epoch % len(forms)]

    def length(self, example: ScorerExample) -> int:
        return len(example.ids)

    def collate(
        self, examples: Sequence[ScorerExample], randoms: Sequence[np.random.Generator]
    ) -> Batch:
        return collate(examples, randoms)

    def network(self) -> "Network":
        return build_scorer(self.config, self.scorer.kind, self.arguments)

    def initial_weights(self, shapes: Shapes) -> Tensors:
        """Return the checkpoint's weights, with random ones for any part of the head it lacks."""
        random, width = np.random.default_rng(self.arguments.seed), self.config.hidden_size
        if self.scorer.kind == "pair":
            head = init_missing_weights(pair_head_shapes(width), {}, self.arguments.seed)
        else:
            head = {
                f"span_head.{k}": x.astype("f4") for k, x in initial_head(width, random).items()
            }
        checkpoint = self.checkpoint
        stored = {
            name: x.shape for name, x in head.items() if checkpoint.head_shape(name) == x.shape
        }
        encoder = dict(checkpoint.weights(self.config.num_hidden_layers, "encoder."))
        return encoder | head | checkpoint.head_weights(stored)

    def cost(self) -> float:
        return encoder_cost(self.config)

    def evaluate(self, learner: Learner) -> dict[str, float]:
        """Return the mean loss, and the scores at a probability of 0.5. Workers share the work."""
        if not self._held_out:
            return {}
        share, sums = self._held_out[self._workers.rank :: self._workers.size], np.zeros(5)
        for batch in inference_batches(share, self.length, learner.device):
            logits, (labels, weights) = learner.predict(*batch_inputs(batch)), batch_targets(batch)
            losses = np.logaddexp(0, logits) - labels * logits
            sums += [losses @ weights, weights.sum(), *Matches.of_flags(logits > 0, labels > 0)]
        loss, weight, *matches = self._workers.sum(sums).tolist()
        return {"loss": loss / weight, **in_percent(Matches(*matches).scores())}

    def export(self, weights: Tensors, provenance: Mapping[str, Any]) -> Files:
        about: dict[str, Any] = {"kind": self.scorer.kind, "max_length": self.scorer.length}
        return model_files(self.config, self.checkpoint.tokenizer, weights, provenance, **about)


def build_scorer(config: EncoderConfig, kind: str, arguments: TrainingArguments) -> "Network":
    """Build a pair or a one-pass scorer and its loss, without weights."""
    from ms_finkw.models.encoder import Encoder
    from ms_finkw.models.heads import BinaryLoss, PairClassifier, SpanClassifier, WithoutDropout
    from ms_finkw.training.graph_learner import Network

    encoder = Encoder(config, arguments.dropout, arguments.freeze)
    if kind == "pair":
        model, inputs = PairClassifier(encoder), [*TOKEN_INPUTS]
    else:
        model = SpanClassifier(encoder, FEATURES, UNITS)
        inputs = [*TOKEN_INPUTS, *head_inputs(config.hidden_size)[1:]]
    per_logit, draws = ((None,), "float32"), ((None, None), "int32")
    names = (name for name, _ in model.parameters_and_names())
    fresh = [name for name in names if name.startswith(("classifier.", "span_head."))]
    batch = [per_logit, per_logit, draws, *inputs]
    return Network(model, BinaryLoss(model), batch, WithoutDropout(model), inputs, fresh)


def read_examples(
    sources: DocumentSources,
    scorer: ScorerSettings,
    tokenizer: WordPiece,
    seed: int,
    draws: int = 1,
) -> tuple[DiskList[ScorerExample], list[ScorerExample]]:
    """Return the training examples, which are kept on disk, and the held-out ones."""
    split, examples, documents, positives = DocumentSplit(sources), DiskList[ScorerExample](), 0, 0
    for document in track_stream(split.training(), "reading documents"):
        if not documents:
            log.info(
                "the first text is %.30s… with %s", document.text, short_list(document.keywords)
            )
        documents += 1
        for example in make_examples(document, scorer, tokenizer, seed, draws):
            examples.append(example)
            positives += int(example.labels.any())
    if not positives:
        raise InputError(
            f"{short_list(sources.train)}: there is nothing to learn from; a text must hold one of "
            "its keywords and other words like it"
        )
    held_out = [e for d in split.held_out for e in make_examples(d, scorer, tokenizer, seed)]
    log.info(
        "%d examples from %d documents to train, and %d from %d held out",
        *(len(examples), documents, len(held_out), len(split.held_out)),
    )
    return examples, held_out
