"""Counts and lists as they are written in a sentence."""

from collections.abc import Iterable

LISTED = 5


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Iterable[str], noun: str | None = "other column", most: int = LISTED) -> str:
    """As in "a, b and c", or "a, b, c, d, e and 145 other columns"; without a `noun`, "and 145 more"."""
    parts = list(items)
    if len(parts) > most + 1:
        rest = len(parts) - most
        parts[most:] = [counted(rest, noun) if noun else f"{rest} more"]
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def figure(value: float) -> str:
    if abs(value) < 1000:
        return f"{value:.4g}"
    return f"{value:,.0f}" if abs(value) >= 10_000 else f"{value:.0f}"  # a year takes no comma
