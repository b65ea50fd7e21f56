"""Formatting numbers for the report and the terminal. None gives an empty cell."""


def amount(value: float | None, target: str) -> str:
    """Format a value in the target's units, which are index points or a logarithm."""
    return "" if value is None else f"{value:.{2 if target == 'close' and abs(value) >= 1 else 4}f}"


def percent(share: float | None, digits: int = 1) -> str:
    """Format a fraction as a percentage, and None as an empty string."""
    return "" if share is None else f"{share:.{digits}%}"


def p_value(p: float | None) -> str:
    """Format a p-value with three decimals or as "<0.001", and None as an empty string."""
    return "" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"
