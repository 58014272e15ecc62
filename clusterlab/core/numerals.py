"""Numbers as readers like them."""

from decimal import ROUND_HALF_UP, Decimal

DIGITS = 3


def rounded(value: float, digits: int = DIGITS, rounding: str = ROUND_HALF_UP) -> Decimal:
    """To `digits` significant figures, but whole numbers under 10,000 are kept: they may be counts or years."""
    exact = Decimal(f"{value:.12g}")
    place = exact.adjusted() - digits + 1
    return exact.quantize(Decimal(1).scaleb(min(place, 0) if abs(value) < 10_000 else place), rounding) + 0


def numeral(value: float | Decimal, digits: int = DIGITS, *, grouped: bool = True) -> str:
    number = (value if isinstance(value, Decimal) else rounded(value, digits)).normalize()
    style = "e" if number and not -6 <= number.adjusted() < 15 else ",f" if grouped else "f"
    return format(number, style).replace("-", "−")


def percent(share: float) -> str:
    """Never 0% for some, nor 100% for not quite all."""
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    step = Decimal("0.1" if 0 < share < 0.01 or 0.99 < share < 1 else "1")
    return f"{Decimal(f'{100 * share:.9f}').quantize(step, ROUND_HALF_UP) + 0:,}%".replace("-", "−")
