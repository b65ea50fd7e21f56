"""What the user says of a table that does not speak for itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ms_finkw import defaults
from ms_finkw.errors import InputError

ROLES = {
    "prices": ("date", "close", "high", "low", "volume"),
    "search": ("search-date", "keyword", "value"),
    "corpus": ("text", "title"),
    "seeds": ("seed",),
    "labelled": ("label", "target"),
}


@dataclass(frozen=True)
class Hints:
    columns: Mapping[str, str] = field(default_factory=dict)  # a name or a number, by role
    sheets: Sequence[str] = ()  # a workbook is read from the first of these that it has
    code: str | None = None  # of the index, where the prices have several
    timezone: str = defaults.TIMEZONE  # of the market

    def __post_init__(self) -> None:
        roles = [role for kind in ROLES.values() for role in kind]
        for role in self.columns:
            if role not in roles:
                raise InputError(f"--column has no role {role!r}: choose {', '.join(roles)}")


NO_HINTS = Hints()
