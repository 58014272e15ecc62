"""Counts, lists and numbers as they are written in a sentence."""

from collections.abc import Iterable
from decimal import ROUND_HALF_UP, Decimal

LISTED = 5


def agreeing(count: int, one: str, many: str) -> str:
    """The form that goes with `count`: agreeing(2, "has", "have")."""
    return one if count == 1 else many


def counted(count: int, noun: str) -> str:
    return f"{count:,} {agreeing(count, noun, noun + 's')}"


def out_of(count: int, total: int) -> str:
    if count == total:
        return {1: "the one", 2: "both"}.get(total, f"all {total}")
    return f"{count or 'none'} of the {total}"


def listed(items: Iterable[object], most: int = LISTED) -> str:
    """As in "a, b and c"; a long list ends "and 12 more"."""
    parts = [str(item) for item in items]
    if len(parts) > most + 1:
        parts[most:] = [f"{len(parts) - most:,} more"]
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def capital(sentence: str) -> str:
    return sentence[:1].upper() + sentence[1:]


def quoted(name: str) -> str:
    return f"“{name}”"


def numeral(value: float | Decimal, digits: int = 3, *, grouped: bool = True) -> str:
    """A float to `digits` significant figures, but no coarser than units under 10,000: it may be a count or a year.

    A Decimal is written in full.
    """
    number = value
    if not isinstance(number, Decimal):
        exact = exactly(number)
        place = exact.adjusted() - digits + 1
        number = exact.quantize(Decimal(1).scaleb(min(place, 0) if abs(exact) < 10_000 else place), ROUND_HALF_UP) + 0
    style = "e" if number and not -6 <= number.adjusted() < 15 else ",f" if grouped else "f"
    return format(number.normalize(), style).replace("-", "−")


def exactly(value: float) -> Decimal:
    """A float without the dust that arithmetic leaves in its last digits."""
    return Decimal(f"{value:.12g}")


def percent(share: float) -> str:
    """Never 0% for some, nor 100% for not quite all."""
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    step = Decimal("0.1" if 0 < share < 0.01 or 0.99 < share < 1 else "1")
    return f"{Decimal(f'{100 * share:.9f}').quantize(step, ROUND_HALF_UP) + 0:,}%".replace("-", "−")


def decimal(value: float) -> str:
    """To two places, for indices that lie within -1 and 1."""
    return f"{value:z.2f}".replace("-", "−")


def spanning(low: str, high: str) -> str:
    """A dash would be lost among a minus sign or a date's hyphens."""
    return f"{low} to {high}" if "−" in low or "-" in low else f"{low}–{high}"


def beside(value: float, *thresholds: float, places: int = 2) -> float:
    """Rounded, but never up to a threshold that it falls short of."""
    rounded = round(value, places)
    return round(rounded - 10**-places, places) if any(value < bar <= rounded for bar in thresholds) else rounded
