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
    steps: int | None = None

    def __str__(self) -> str:
        return " + ".join(self.corpora) + f":{self.steps}" * bool(self.steps)


class Plan(tuple[Stage, ...]):
    def __str__(self) -> str:
        return " -> ".join(map(str, self))

    @property
    def folder(self) -> str:
        return str(self).replace(" -> ", "--").replace(" ", "").replace(":", "@")

    def beginnings(self) -> list["Plan"]:
        """Its first stage, its first two, and so on to the whole."""
        return [Plan(self[:end]) for end in range(1, len(self) + 1)]


def parse_plan(text: str, corpora: Collection[str]) -> Plan:
    """``+`` mixes corpora, ``->`` or ``→`` begins a stage, and ``:N`` gives one its own steps."""
    with naming(f"the plan {text!r}"):
        plan = Plan(_stage(part, corpora) for part in re.split("-+>|→", fold(text)))
        if len(plan.folder.encode()) > MAX_FOLDER_NAME:
            raise InputError("too long for the name of a folder; give the corpora shorter names")
        return plan


def _stage(text: str, corpora: Collection[str]) -> Stage:
    mixture, colon, steps = (part.strip() for part in text.partition(":"))
    names = [name.strip() for name in mixture.split("+")]
    for name in names:
        if name not in corpora:
            fault = f"no --corpus is named {name}" if name else "a name is missing"
            raise InputError(f"{fault}; there are {listed(corpora)}")
        if names.count(name) > 1:
            raise InputError(f"{name} is twice in one stage")
    if colon and not re.fullmatch("[1-9][0-9]{0,9}", steps):
        raise InputError(f"expected a number of steps after the colon, not {steps!r}")
    return Stage(tuple(sorted(names)), int(steps) if colon else None)
