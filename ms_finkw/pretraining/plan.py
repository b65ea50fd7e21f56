"""The paper's notation: ``general -> news + reports -> glossary``."""

import re
from collections.abc import Collection
from typing import NamedTuple

from ms_finkw.errors import InputError, naming
from ms_finkw.progress import listed
from ms_finkw.text.folding import fold

NAME = re.compile(r"\w+(-\w+)*")
MAX_FOLDER_NAME = 240  # bytes


class Stage(NamedTuple):
    corpora: tuple[str, ...]  # sorted, so that a + b is b + a
    weights: tuple[float, ...]
    steps: int | None = None

    def __str__(self) -> str:
        terms = (f"{w:g}*" * (w != 1) + x for x, w in zip(self.corpora, self.weights, strict=True))
        return " + ".join(terms) + f":{self.steps}" * bool(self.steps)


class Plan(tuple[Stage, ...]):
    def __str__(self) -> str:
        return " -> ".join(map(str, self))

    @property
    def folder(self) -> str:
        return str(self).replace(" -> ", "--").translate(str.maketrans(":*", "@=", " "))

    def beginnings(self) -> list["Plan"]:
        """Its first stage, its first two, and so on to the whole."""
        return [Plan(self[:end]) for end in range(1, len(self) + 1)]


def parse_plan(text: str, corpora: Collection[str]) -> Plan:
    """``+`` mixes, ``W*`` weighs, ``->`` or ``→`` begins a stage, and ``:N`` gives it steps."""
    with naming(f"the plan {text!r}"):
        plan = Plan(_stage(part, corpora) for part in re.split("-+>|→", fold(text)))
        if len(plan.folder.encode()) > MAX_FOLDER_NAME:
            raise InputError("too long for the name of a folder; give the corpora shorter names")
        return plan


def _stage(text: str, corpora: Collection[str]) -> Stage:
    mixture, colon, steps = (part.strip() for part in text.partition(":"))
    terms = [[x.strip() for x in term.rpartition("*")[::2]] for term in mixture.split("+")]
    names = [name for _, name in terms]
    for weight, _ in terms:
        if weight and not (re.fullmatch(r"[0-9]{0,3}(\.[0-9]{1,3})?", weight) and float(weight)):
            raise InputError(
                f"a weight comes before its corpus, as in 0.5*news, and is not {weight}"
            )
    for name in names:
        if name not in corpora:
            fault = f"no --corpus is named {name}" if name else "a name is missing"
            raise InputError(f"{fault}; there are {listed(corpora)}")
        if names.count(name) > 1:
            raise InputError(f"{name} is twice in one stage")
    if colon and not re.fullmatch("[1-9][0-9]{0,9}", steps):
        raise InputError(f"expected a number of steps after the colon, not {steps!r}")
    corpora, weights = zip(
        *sorted((name, float(weight or 1)) for weight, name in terms), strict=True
    )
    return Stage(tuple(corpora), weights, int(steps) if colon else None)
