"""Formatting numbers for the report and the terminal. None gives an empty cell."""


def amount(value: float | None, target: str) -> str:
    """Format a value in the target's units, which are index points or a logarithm."""
    if value is None:
        return ""
    if abs(value) >= 10_000:
        return f"{value:,.0f}"
    return f"{value:.{2 if target == 'close' and abs(value) >= 1 else 4}f}"


def percent(share: float | None, digits: int = 1) -> str:
    """Format a fraction as a percentage, and None as an empty string."""
    return "" if share is None else f"{round(share, digits + 2) + 0:.{digits}%}"  # never -0.0%


def p_value(p: float | None) -> str:
    """Format a p-value with three decimals or as "<0.001", and None as an empty string."""
    return "" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"
