"""Figures as the report and the terminal show them. None is an empty cell."""


def amount(value: float | None, target: str) -> str:
    """In the target's units: index points, or a log."""
    return "" if value is None else f"{value:.{2 if target == 'close' and abs(value) >= 1 else 4}f}"


def percent(share: float | None, digits: int = 1) -> str:
    return "" if share is None else f"{share:.{digits}%}"


def p_value(p: float | None) -> str:
    return "" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"
