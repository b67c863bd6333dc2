"""Rates, as the studies' tables show them."""

from collections.abc import Iterable


def percent(outcomes: Iterable[bool | float]) -> str:
    """The mean of some outcomes, as a table's cell."""
    values = list(outcomes)
    return f"{100 * sum(values) / len(values):.1f}" if values else ""
