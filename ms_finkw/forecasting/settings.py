"""All that decides a forecast, besides the data."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass

from ms_finkw import defaults
from ms_finkw.errors import InputError
from ms_finkw.inputs.dates import check_zone

Day = str | datetime.date

TARGETS = ("close", "volatility", "volume")
MAX_DELAY = 60
# For each protocol, the settings that it takes and their defaults.
DEFAULTS: dict[str, dict[str, object]] = {
    "walk-forward": {
        "models": ("ridge", "lstm"),
        "epochs": defaults.MAX_EPOCHS,
        "refit_every": defaults.REFIT_EVERY,
    },
    "paper": {
        "models": ("lstm",),
        "epochs": defaults.EPOCHS,
        "min_correlation": defaults.MIN_CORRELATION,
    },
}


@dataclass(frozen=True)
class Settings:
    protocol: str = "walk-forward"
    target: str = "close"
    models: Sequence[str] = ()
    train_from: Day | None = None
    test_from: Day | None = None
    test_to: Day | None = None
    delay: int = 0  # days from the end of a day to the publication of its volume
    refit_every: int | None = None  # trading days
    min_correlation: float | None = None
    epochs: int | None = None
    repeats: int = defaults.REPEATS
    timezone: str = defaults.TIMEZONE  # of the market

    def __post_init__(self) -> None:
        _choose("protocol", self.protocol, list(DEFAULTS))
        _choose("target", self.target, TARGETS[: 1 if self.protocol == "paper" else None], self)
        own = DEFAULTS[self.protocol]
        for name in ("refit_every", "min_correlation", "epochs"):
            if getattr(self, name) is None:
                object.__setattr__(self, name, own.get(name))
            elif name not in own:
                flag = "--" + name.replace("_", "-")
                raise InputError(f"{flag} has no meaning under --protocol {self.protocol}")
        object.__setattr__(self, "models", self._models(own["models"]))
        for name in ("refit_every", "epochs", "repeats"):
            if (value := getattr(self, name)) is not None and value < 1:
                raise InputError(f"--{name.replace('_', '-')} must be at least 1")
        check_zone(self.timezone)
        if not 0 <= self.delay <= MAX_DELAY:
            raise InputError(f"--delay must be from 0 to {MAX_DELAY} days")

    def _models(self, known: object) -> tuple[str, ...]:
        """last_value is always there, so naming it changes nothing."""
        assert isinstance(known, tuple)
        text = self.models if isinstance(self.models, str) else ",".join(self.models)
        names = text.lower().replace("，", ",").replace(",", " ").split()
        for name in names:
            _choose("model", name, [*known, "last_value"], self)
        if names and set(names) == {"last_value"}:
            raise InputError(f"last_value uses no keywords; add {' or '.join(known)} to --models")
        return tuple(name for name in known if name in names) or known


def _choose(what: str, value: str, choices: Sequence[str], under: Settings | None = None) -> None:
    if value not in choices:
        where = f" under --protocol {under.protocol}" if under else ""
        raise InputError(f"there is no {what} {value!r}{where}: choose {', '.join(choices)}")
