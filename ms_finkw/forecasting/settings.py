"""The settings of a forecast."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from ms_finkw.common import defaults
from ms_finkw.common.errors import InputError
from ms_finkw.common.settings import Device, Flag, Settings
from ms_finkw.inputs.options import Timezone

Day = str | datetime.date | None

# The defaults that depend on the protocol. A protocol refuses a setting that only another lists.
DEFAULTS: dict[str, dict[str, float | None]] = {
    "walk-forward": {"epochs": 50, "refit_every": None},
    "paper": {"epochs": 500, "min_correlation": 0.6},
}


@dataclass(frozen=True)
class ForecastSettings(Settings):
    """The flags of ``finkw forecast``, and the keywords of ``ms_finkw.forecast``."""

    protocol: Annotated[
        Literal["walk-forward", "paper"],
        Flag("walk-forward refits as it goes. paper has one split and a Pearson screen."),
    ] = "walk-forward"
    target: Annotated[Literal["close", "volatility", "volume"], Flag("What to forecast.")] = "close"
    horizon: Annotated[
        int,
        Flag("How many periods ahead: the close then, or the mean until then.", "N", 1, at_most=66),
    ] = 1
    models: Annotated[
        str | Sequence[str],
        Flag("The models to fit, such as ridge,lstm. By default all of the protocol's.", "LIST"),
    ] = ()
    train_from: Annotated[
        Day, Flag("The first day to train on. By default that of the searches.", "DATE")
    ] = None
    test_from: Annotated[
        Day, Flag("The first test day. By default the last 60% test; for paper, 10%.", "DATE")
    ] = None
    test_to: Annotated[Day, Flag("The last test day. By default the data's last.", "DATE")] = None
    delay: Annotated[
        int,
        Flag("How many days a volume is still unpublished after its day.", "DAYS", 0, at_most=60),
    ] = 0
    refit_every: Annotated[
        int | None,
        Flag("Periods between refits. By default a year's: 250, 52 or 12.", "N", at_least=1),
    ] = None
    min_correlation: Annotated[
        float | None,
        Flag("The |r| that passes the paper's screen. By default 0.6.", at_least=0, at_most=1),
    ] = None
    epochs: Annotated[
        int | None, Flag("The LSTM's epochs. By default at most 50; for paper, 500.", at_least=1)
    ] = None
    repeats: Annotated[int, Flag("How many random seeds each LSTM is fitted from.", at_least=1)] = 3
    market: Annotated[
        str | None, Flag("What the report calls the market. By default as its file does.", "NAME")
    ] = None
    timezone: Timezone = defaults.TIMEZONE
    device: Device = "auto"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.protocol == "paper" and self.target != "close":
            raise InputError(f"there is no target {self.target!r} under --protocol paper")
        if self.protocol == "paper" and self.horizon > 1:
            raise InputError("--horizon has no meaning under --protocol paper")
        own = DEFAULTS[self.protocol]
        for name in ("refit_every", "min_correlation", "epochs"):
            if getattr(self, name) is None:
                object.__setattr__(self, name, own.get(name))
            elif name not in own:
                flag = "--" + name.replace("_", "-")
                raise InputError(f"{flag} has no meaning under --protocol {self.protocol}")
        text = self.models if isinstance(self.models, str) else ",".join(self.models)
        names = text.lower().replace("，", ",").replace(",", " ").split()
        object.__setattr__(self, "models", tuple(names))
