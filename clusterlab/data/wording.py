"""Counts and lists as they are written in a sentence."""

from collections.abc import Iterable

LISTED = 6


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Iterable[str], noun: str = "other column") -> str:
    """As in "a, b and c", or "a, b, c, d, e and 145 other columns"."""
    parts = list(items)
    if len(parts) > LISTED:
        parts = [*parts[: LISTED - 1], counted(len(parts) - LISTED + 1, noun)]
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def figure(value: float) -> str:
    if abs(value) < 1000:
        return f"{value:.4g}"
    return f"{value:,.0f}" if abs(value) >= 10_000 else f"{value:.0f}"  # a year takes no comma
