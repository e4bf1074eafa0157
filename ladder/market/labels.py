"""A rung's bounds as a trader reads them."""

import math


def _number(value: float) -> str:
    # A true minus sign, since a spreadsheet takes a leading hyphen for a formula.
    return f"{value + 0.0:.10g}".replace("-", "−")


def label(lower: float | None, upper: float | None, whole_numbers: bool) -> str:
    """From inclusive bounds, with None for an open end."""
    low, high = (None if end is None else _number(end) + "°" * whole_numbers for end in (lower, upper))
    if low is None:
        return f"{high} or below" if whole_numbers else f"below {high}"
    if high is None:
        return f"{low} or above" if whole_numbers else f"above {low}"
    return low if low == high else f"{low} to {high}"


def shown_bounds(lower: float, upper: float, whole_numbers: bool) -> tuple[float | None, float | None]:
    """The first and last outcomes that pay, from a rung's edges."""
    inward = 0.5 * whole_numbers
    return (
        lower + inward if math.isfinite(lower) else None,
        upper - inward if math.isfinite(upper) else None,
    )
