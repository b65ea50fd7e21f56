"""Labelled rows as a classifier's examples, and its logits for them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ms_finkw.errors import InputError
from ms_finkw.inputs.labelled import Labelled
from ms_finkw.progress import listed
from ms_finkw.text.coverage import misfit
from ms_finkw.text.wordpiece import WordPiece
from ms_finkw.training.batches import inference_batches
from ms_finkw.training.frozen import FrozenLayers

MAX_LABELS = 1000
STRAY = 0.01  # so small a share of rows with several labels is likelier a slip than meant


@dataclass(frozen=True)
class Problem:
    labels: tuple[str, ...]
    many: bool  # whether a row may have any number of them, and not just one
    aspect: bool  # whether they are of a target in the text

    @classmethod
    def of(cls, rows: Sequence[Labelled], many: bool = False) -> "Problem":
        labels = tuple(sorted({label for row in rows for label in row.labels or ()}))
        several = [row for row in rows if len(row.labels or ()) != 1]
        if not many and 0 < len(several) < STRAY * len(rows):
            raise InputError(
                f"all but {len(several)} rows have one label, and {several[0].text!r:.30} has "
                f"{list(several[0].labels or ())}; mend those, or add --multi-label"
            )
        many = many or bool(several)
        if not 2 - many <= len(labels) <= MAX_LABELS:
            raise InputError(
                f"a classifier needs from 2 to {MAX_LABELS:,} labels, and these rows have "
                f"{len(labels):,}: {listed((label[:20] for label in labels), 5)}"
            )
        return cls(labels, many, rows[0].target is not None)

    def check(self, rows: Sequence[Labelled]) -> None:
        if self.aspect and any(row.text and not row.target for row in rows):
            raise InputError("this classifier judges a target in its text, and a row has none")
        if not self.aspect and any(row.target for row in rows):
            raise InputError("these rows have targets, and the classifier judges whole texts")

    def answers(self, rows: Sequence[Labelled]) -> np.ndarray:
        """[rows, labels], with 1 where the row has the label."""
        if unknown := {x for row in rows for x in row.labels or ()}.difference(self.labels):
            raise InputError(
                f"the classifier knows {listed(self.labels)}, and not {listed(sorted(unknown))}"
            )
        marks = [[label in (row.labels or ()) for label in self.labels] for row in rows]
        return np.array(marks, np.float32).reshape(len(rows), len(self.labels))

    def choices(self, logits: np.ndarray) -> np.ndarray:
        return logits > 0 if self.many else np.eye(len(self.labels), dtype=bool)[logits.argmax(1)]


class Example(NamedTuple):
    """One pass of the encoder, which serves all the targets in it."""

    ids: np.ndarray
    rows: list[int]
    targets: list[slice]  # of tokens, for each row

    def length(self) -> int:
        return len(self.ids)


def examples_of(rows: Sequence[Labelled], tokenizer: WordPiece, length: int) -> list[Example]:
    """A text that is too long keeps its beginning, or what lies around its target."""
    examples, size = defaultdict[object, list[tuple[int, list[int], slice]]](list), length - 2
    for number, (text, _, target) in enumerate(rows):
        ids, offsets = tokenizer(text)
        start, end = target or (0, 0)
        first, stop = sum(b <= start for _, b in offsets), sum(a < end for a, _ in offsets)
        shift = max(min((first + stop - size) // 2, first, len(ids) - size), 0)
        inside = slice(first - shift + 1, min(stop - shift, size) + 1)
        window = tokenizer.framed(ids[shift : shift + size])
        examples[(text, shift) if target else number].append((number, window, inside))
    return [
        Example(np.array(its[0][1], np.int32), [x[0] for x in its], [x[2] for x in its])
        for its in examples.values()
    ]


def check_suited(rows: Sequence[Labelled], tokenizer: WordPiece, model: str) -> None:
    if fault := misfit([row.text for row in rows], tokenizer):
        raise InputError(f"{model} {fault}")


def inputs_of(examples: Sequence[Example], frozen: FrozenLayers, aspect: bool) -> list[np.ndarray]:
    """With ``aspect``, the last is [rows, B * L]: 1 at each row's [CLS] and its target's tokens."""
    inputs = frozen.inputs([example.ids for example in examples])
    if aspect:
        targets = [(n, target) for n, example in enumerate(examples) for target in example.targets]
        picks = np.zeros((len(targets), *inputs[-1].shape), np.float32)
        for pick, (n, target) in zip(picks, targets, strict=True):
            pick[n, 0] = pick[n, target] = 1
        inputs.append(picks.reshape(len(targets), -1))
    return inputs


def logits_of(
    examples: Sequence[Example], forward: Callable[[Sequence[Example]], np.ndarray], device: str
) -> tuple[np.ndarray, np.ndarray]:
    """The examples' rows in order, and their logits."""
    batches = inference_batches(examples, Example.length, device)
    found = [([row for x in chosen for row in x.rows], forward(chosen)) for chosen in batches]
    rows, logits = map(np.concatenate, zip(*found, strict=True))
    return np.sort(rows), logits[np.argsort(rows)]
