"""Wording that reports share."""

import math


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def cell_text(value: object) -> str:
    """A value in a table: a short number, or text on one line."""
    if isinstance(value, float):
        if math.isnan(value):
            return "-"
        return f"{value:,.1f}" if abs(value) >= 100 else f"{value:.3g}"
    return str(value) if str(value).isprintable() else repr(value)
