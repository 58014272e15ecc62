"""The shape of one column of numbers: its missing-value codes, its outliers and its skew.

The log is asinh((x - origin) / unit): a straight line within a unit of the origin and a logarithm beyond, on both
sides, so zeros and negative amounts need no special case. Origin and unit come from the values, so cents and dollars
give the same result.

Skewness alone cannot decide, since separate groups of unequal size have it too and a log would blur them. Each
candidate is judged by how well a Gaussian mixture of equal variances then fits the column (a Box-Cox likelihood,
with the mixture in place of the single normal).
"""

import re

import numpy as np

from clusterlab.core.types import Matrix, Vector
from clusterlab.io import names

TAIL = 0.025
FENCE = 1.0  # beyond the tail, in median-to-tail distances: about 4 standard deviations, for normal data
WILD = 1.5  # nothing is winsorised unless some value is this far out: about 5 standard deviations
SMALLEST_GROUP, SMALLEST_SHARE = 5, 0.002
NO_YEAR = (0.0, 9999.0)
LONGEST_SCALE = 10
FAR_CODES = (77, 88, 96, 97, 98, 99, 777, 888, 996, 997, 998, 999, 9997, 9998, 9999)  # or their negatives
PRICE_DIGITS = 4  # 9,999 is a price, and 99,999 a code

QUANTILES = 200
TRIM = 0.01  # of each tail, so that wild cells have no say
FEWEST_VALUES = 8  # with fewer distinct values the column is a rating or a small count
FEWEST_ROWS = 20
UNITS = 2.0 ** np.array([0, -1, -2, -3, -5, -8])  # of the typical distance from the origin
COMPONENTS = 4
ROUNDS = 25
SKEWED, GAIN = 1.0, 0.02  # a skewed column needs a slightly better fit, in nats a row
LEANING, LARGE_GAIN = 0.0, 0.12  # and one that merely leans needs a far better one
MOVED_ORIGIN = 0.03  # the handicap of an origin other than zero, which is the one people expect


def calendar_years(name: str, values: Vector) -> Vector:
    """The years among a column's values, without its codes for "never"; none unless it is a column of years."""
    if not names.mentions(name, names.YEARS) or names.is_measure(name):
        return values[:0]
    years = values[~np.isin(values, NO_YEAR)]
    return years if ((years >= 1800) & (years <= 2100) & (years % 1 == 0)).all() else values[:0]


def find_codes(name: str, ordered: Vector) -> tuple[float, ...]:
    """Values at either end that stand for "never" or "unknown": repeated exactly, and apart from varied amounts."""
    if len(calendar_years(name, ordered)):
        return tuple(code for code in NO_YEAR if code in ordered)
    if len(ordered) < 3 or (ordered[0] < ordered[2] and ordered[-3] < ordered[-1] and ordered[1] % 1):
        return ()
    values, counts = np.unique(ordered, return_counts=True)
    money = names.mentions(name, names.MONEY) and not names.mentions(name, names.DURATIONS | names.RATINGS)
    if not money and (off_scale := _off_scale(values, counts)):
        return off_scale
    codes = []
    for end, neighbour in ((0, 1), (-1, -2), (-1, -2)):  # surveys use 998 beside 999
        if len(values) < 6 or counts[end] < 3 or values[end] == 0:
            continue
        rest = values[1:] if end == 0 else values[:-1]
        apart = abs(values[end] - values[neighbour]) / (rest[-1] - rest[0])
        digits = f"{abs(values[end]):.8e}".partition("e")[0].replace(".", "").rstrip("0")
        nines = re.fullmatch("9{2,}", digits) is not None
        varied = len(rest) >= 20
        lone_negative = values[end] < 0 <= rest[0] and (nines or digits == "1") and counts[0] > 2 * counts[1]
        price = money and values[end] > 0 and len(digits) <= PRICE_DIGITS
        far_nines = nines and not price and apart > (0.25 if varied else 3)
        if far_nines or (varied and (lone_negative or (apart > 20 and counts[end] >= SMALLEST_GROUP))):
            codes.append(float(values[end]))
            values, counts = rest, counts[1:] if end == 0 else counts[:-1]
    return tuple(codes)


def _off_scale(values: Vector, counts: np.ndarray) -> tuple[float, ...]:
    """A survey's codes for "don't know" and "refused": 98 and 99, 8 and 9, or negatives, off a short scale."""
    coded = np.isin(np.abs(values), FAR_CODES)
    near = values[~coded]
    if len(near) < 2 or np.abs(near).max() > LONGEST_SCALE or (near % 1).any():
        return ()
    first = top = 0 if 0 in near else 1
    while top + 1 in near:
        top += 1
    below, above = near[near < first], near[near > top]
    # A count's tail has gaps too, but only once it has thinned out.
    scale = first in near and top > first and counts[values == top][0] >= max(SMALLEST_GROUP, 0.01 * counts.sum())
    if scale and len(above) and above[0] >= 7 and (above[-1] == 9 or top + 3 <= above[0] <= above[-1] < 9):
        coded |= values > top
    if scale and len(below):
        bipolar = -top in below and len(below) == top  # -2, -1, 1, 2
        apart = below[-1] < first - 1 or (below.tolist() == [-1] and top == LONGEST_SCALE)
        coded |= (values < first) & (apart and not bipolar and (len(above) == 0 or coded[-1]))
    return tuple(values[coded].tolist())


def is_flat(distinct: Vector, counts: np.ndarray) -> bool:
    """Nearly every number in a range, each about as often: counts of things thin out towards the top."""
    return bool(len(distinct) > 0.8 * (np.ptp(distinct) + 1) and counts.max() <= 3 * np.median(counts))


def tapers(distinct: Vector, counts: np.ndarray) -> bool:
    """Whether whole numbers rise to one peak and tail off, as measures do. Codes and IDs are even, or clumped."""
    shares = np.cumsum(counts) / counts.sum()
    kept = slice(np.searchsorted(shares, TRIM), np.searchsorted(shares, 1 - TRIM) + 1)
    offsets = distinct[kept] - distinct[kept][0]
    width = np.ceil((offsets[-1] + 1) / 10)
    bins = np.bincount((offsets // width).astype(int), counts[kept])[: int((offsets[-1] + 1) // width)]
    heights = np.sqrt(bins)  # so that chance moves each by about a half
    dips = np.minimum(np.maximum.accumulate(heights), np.maximum.accumulate(heights[::-1])[::-1]) - heights
    peak = heights.max()
    return bool(dips.max() < max(1.5, peak / 20) and heights[-1] < min(0.7 * peak, peak - 3))


def commonest(ordered: Vector) -> float | None:
    """The value that most rows hold, if there is one and the others vary: the zero of a mostly-zero column."""
    middle = ordered[len(ordered) // 2]
    count = np.searchsorted(ordered, middle, "right") - np.searchsorted(ordered, middle, "left")
    return float(middle) if len(ordered) / 2 < count < len(ordered) else None


def fences(ordered: Vector, reaches: float = FENCE) -> tuple[float, float]:
    """The limits beyond which one of these sorted values is an outlier."""
    tail = max(1, int(TAIL * len(ordered)))
    if len(ordered) < 5 or ordered[tail] == ordered[-1 - tail]:
        return -np.inf, np.inf
    low, middle, high = ordered[tail], ordered[len(ordered) // 2], ordered[-1 - tail]
    reaches *= 1 + 20 / len(ordered) + 1e-7  # few rows say little about the tails; and no whole number sits on a fence
    half = (high - low) / 2
    return low - reaches * max(middle - low, half), high + reaches * max(high - middle, half)


def bounds(ordered: Vector, accompanied: Vector) -> tuple[int, int]:
    """Positions of the lowest and highest of these sorted values to keep as they are.

    `accompanied` are the values of rows that are far out in more than one column, as the best customers are and a
    typing slip is not.
    """
    last = len(ordered) - 1
    return last - _highest(-ordered[::-1], -accompanied), _highest(ordered, accompanied)


def _highest(ordered: Vector, accompanied: Vector) -> int:
    if ordered[-1] <= fences(ordered, WILD)[1]:
        return len(ordered) - 1
    inside = int(np.searchsorted(ordered, fences(ordered)[1], "right"))
    far, middle = ordered[inside:], ordered[len(ordered) // 2]
    if len(far) >= max(SMALLEST_GROUP, SMALLEST_SHARE * len(ordered)):
        near_side, typical, far_side = np.quantile(far - middle, [0.25, 0.5, 0.75])
        apart = near_side > 1.5 * (ordered[inside - 1] - middle)  # a long tail thins out with no valley
        alike = far_side - near_side < typical / 3 or np.sum(accompanied >= far[0]) > len(far) / 2
        if apart and alike:
            return int(np.searchsorted(ordered, middle + far_side + 3 * (far_side - near_side) + typical / 2)) - 1
    return inside - 1


def log_scale(ordered: Vector, *, forced: bool = False) -> tuple[float, float] | None:
    """The origin and unit of the log scale for these sorted values, or None if they are better without."""
    distinct = 1 + np.count_nonzero(np.diff(ordered))
    if distinct < 2 or (not forced and (distinct < FEWEST_VALUES or len(ordered) < FEWEST_ROWS)):
        return None
    trim = max(1, round(TRIM * len(ordered))) if len(ordered) >= FEWEST_ROWS else 0
    sample = ordered[np.linspace(trim, len(ordered) - 1 - trim, min(QUANTILES, len(ordered) - 2 * trim)).astype(int)]
    if sample[-1] - sample[0] <= max(1e-12 * abs(sample[-1]), 1e-100):
        return None
    skewness = float(np.mean(((sample - sample.mean()) / sample.std()) ** 3))
    origins = [0.0]
    if abs(skewness) >= SKEWED:
        origins.append(float(sample[0] if skewness > 0 else sample[-1]))
    elif not forced and (skewness < LEANING or sample[0] < 0):
        return None
    candidates = np.array(
        [(origin, unit) for origin in dict.fromkeys(origins) for unit in _units(ordered, sample, origin)]
    )
    gains, plain_gains = _gains(_dequantised(sample), candidates) - MOVED_ORIGIN * (candidates[:, 0] != 0)
    # The mixture would gladly spend a component on a tail that too strong a log had made; a single normal objects.
    best = int(np.argmax((gains + plain_gains / 2).round(6)))
    if forced or gains[best] > (GAIN if abs(skewness) >= SKEWED else LARGE_GAIN):
        return float(candidates[best, 0]), float(candidates[best, 1])
    return None


def _units(ordered: Vector, sample: Vector, origin: float) -> Vector:
    away = np.abs(sample[sample != origin] - origin)
    units = np.median(away) * UNITS
    # A small unit would open a gulf between the rows on or across the origin and their neighbours.
    share = min(np.mean(ordered <= origin), np.mean(ordered >= origin))
    return np.unique(np.maximum(units, np.quantile(away, min(0.25, 10 * share)))) if share else units


def _dequantised(sample: Vector) -> Vector:
    """Spread ties evenly over the interval that they were rounded from, or they would dominate the likelihood."""
    values, counts = np.unique(sample, return_counts=True)
    steps = np.diff(values)
    widths = np.minimum(np.r_[steps[0], steps], np.r_[steps, steps[-1]])
    place = np.arange(len(sample)) - np.repeat(np.cumsum(counts) - counts, counts)
    return sample + np.repeat(widths, counts) * ((place + 0.5) / np.repeat(counts, counts) - 0.5)


def _gains(sample: Vector, candidates: Matrix) -> Matrix:
    """How much better each (origin, unit) fits than the values as they are: by the mixture, and by one normal."""
    away, units = sample - candidates[:, :1], candidates[:, 1:]
    slopes = -np.log(np.hypot(away, units)).mean(axis=1)
    samples = np.vstack([sample, np.arcsinh(away / units)])
    fits = np.array([_mixture_fit(samples), -np.log(samples.std(axis=1))])
    return fits[:, 1:] + slopes - fits[:, :1]


def _mixture_fit(samples: Matrix) -> Vector:
    """Mean log-likelihood, up to a constant, of an equal-variance normal mixture fitted by EM to each sorted row."""
    spreads = samples.std(axis=1)
    z = ((samples - samples.mean(axis=1, keepdims=True)) / spreads[:, None])[:, None, :]
    means = z[:, :, :1] + (z[:, :, -1:] - z[:, :, :1]) * np.linspace(0.1, 0.9, COMPONENTS)[:, None]
    shares, variance = np.full_like(means, 1 / COMPONENTS), np.full((len(z), 1, 1), 0.25)
    for _ in range(ROUNDS):
        density = shares * np.exp(-0.5 * (z - means) ** 2 / variance) / np.sqrt(variance) + 1e-100
        total = density.sum(axis=1, keepdims=True)
        posterior = density / total
        shares = posterior.mean(axis=2, keepdims=True)
        means = (posterior * z).mean(axis=2, keepdims=True) / shares
        variance = (posterior * (z - means) ** 2).sum(axis=1, keepdims=True).mean(axis=2, keepdims=True) + 1e-4
    return np.log(total).mean(axis=(1, 2)) - np.log(spreads)
