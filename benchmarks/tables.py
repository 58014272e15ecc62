"""Seeded tables whose true groups are known, of kinds that the public suites lack.

Each function takes a random generator. Those in SHAPES and PLANTED return (values, labels), with -1 for
background noise; those in GROUPLESS return the values of one population.
"""

import zlib

import numpy as np
import pandas as pd


def draw(family, kind, seed):
    """(table, labels) of one kind. Labels are None for a groupless table."""
    made = family[kind](np.random.default_rng([zlib.crc32(kind.encode()), seed]))
    values, labels = made if isinstance(made, tuple) else (made, None)
    return pd.DataFrame(values).add_prefix("x"), labels


def _join(*groups, noise=0, rng=None):
    values = np.vstack(groups)
    labels = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    if noise:
        background = rng.uniform(values.min(axis=0), values.max(axis=0), (noise, values.shape[1]))
        return np.vstack([values, background]), np.append(labels, np.full(noise, -1))
    return values, labels


def _blob(rng, rows, centre, spread=1.0):
    return centre + spread * rng.normal(size=(rows, len(centre)))


def _arc(rng, rows, radius, blur, centre=(0, 0), turns=(0, 1)):
    angle = 2 * np.pi * rng.uniform(*turns, rows)
    return _blob(rng, rows, centre, blur) + radius * np.column_stack([np.cos(angle), np.sin(angle)])


def _box(rng, rows, low, high):
    return rng.uniform(low, high, (rows, len(low)))


def _disc(rng, rows, centre, radius):
    return centre + _arc(rng, rows, radius, 0) * np.sqrt(rng.random((rows, 1)))


def _curve(rng, rows, span, height, blur):
    x = rng.uniform(*span, rows)
    return np.column_stack([x, height(x)]) + blur * rng.normal(size=(rows, 2))


def _centres(rng, groups, columns, gap):
    centres = rng.normal(size=(groups, columns))
    return centres * gap / np.linalg.norm(centres[:, None] - centres, axis=2)[np.triu_indices(groups, 1)].min()


def _groups(rng, rows=800, groups=4, columns=5, gap=5.0, shares=None):
    labels = rng.choice(groups, rows, p=shares)
    return _centres(rng, groups, columns, gap)[labels] + rng.normal(size=(rows, columns)), labels


def _links(rng):
    flat = [np.column_stack([_arc(rng, 500, 1, 0.07), rng.normal(0, 0.07, 500)]) for _ in range(2)]
    return _join(flat[0], flat[1][:, [0, 2, 1]] + [1, 0, 0])


def _crowd(rng, gap):
    grid = np.array([(x + y % 2 / 2, 0.87 * y) for x in range(4) for y in range(4)])[:14]
    centres = gap * (grid + rng.normal(0, 0.08, grid.shape))
    return _join(*(_blob(rng, 250, centre, rng.uniform(0.75, 1.1, 2)) for centre in centres))


def _coil(rng):
    turn = np.sqrt(rng.uniform(0.1, 4, (2, 500, 1))) * 2 * np.pi
    arms = turn * np.concatenate([np.cos(turn), np.sin(turn)], axis=2) + rng.normal(0, 0.25, (2, 500, 2))
    return _join(arms[0], -arms[1])


def _letters(rng):
    cup = np.vstack([_box(rng, 500, (0, 0), (1, 5)), _box(rng, 300, (1, 0), (4, 1)), _box(rng, 500, (4, 0), (5, 5))])
    tee = np.vstack([_box(rng, 400, (2, 1.7), (3, 5.7)), _box(rng, 500, (0, 5.7), (5, 6.7))])
    return _join(cup, tee, _disc(rng, 500, (7, 1.5), 1.3), _box(rng, 700, (5.8, 3.6), (8.5, 6.5)), noise=300, rng=rng)


SHAPES = {
    "moons": lambda r: _join(_arc(r, 300, 1, 0.08, turns=(0, 0.5)), _arc(r, 300, 1, 0.08, (1, 0.5), (0.5, 1))),
    "thin and thick moons": lambda r: _join(
        _arc(r, 100, 1, 0.09, turns=(0, 0.5)), _arc(r, 300, 1, 0.07, (1, 0.4), (0.5, 1))
    ),
    "three rings": lambda r: _join(*(_arc(r, 600, radius, 0.09) for radius in (1, 2, 3))),
    "rings in noise": lambda r: _join(_arc(r, 500, 1, 0.15), _arc(r, 500, 4, 0.15), noise=60, rng=r),
    "links": _links,
    "coil": _coil,
    "letters": _letters,
    "waves": lambda r: _join(*(_curve(r, 300, (0, 12), np.sin, 0.12) + np.array([0, y]) for y in (0, 1.6, 3.2))),
    "parabolas": lambda r: _join(
        _curve(r, 500, (-1.5, 1.5), np.square, 0.17), _curve(r, 500, (0, 3), lambda x: 3.8 - (x - 1.5) ** 2, 0.17)
    ),
    "bars": lambda r: _join(*(_box(r, 800, (x, 0), (x + 1, 12)) for x in (0, 1.5, 3))),
    "discs": lambda r: _join(
        *(
            _disc(r, int(22 * radius**2), centre, radius)
            for *centre, radius in [(0, 0, 3.5), (6.6, 0, 3), (0, 7, 2.5), (6, 6, 1.4), (9, 6.5, 1.3), (-5.5, 3, 1.3)]
        )
    ),
    "crowd": lambda r: _crowd(r, 5),
    "tight crowd": lambda r: _crowd(r, 3.7),
    "giants and dwarfs": lambda r: _join(
        *(_blob(r, 1500, (x, 0), 0.5) for x in (0, 4, 8)), *(_blob(r, 80, (25 + x, x % 16), 1) for x in (0, 8, 16, 24))
    ),
    "nested blobs": lambda r: _join(
        *(
            _blob(r, 40, centre)
            for centre in np.vstack([_centres(r, 3, 2, 6) + np.array([80 * i, 0]) for i in range(3)])
        )
    ),
    "cigars": lambda r: _join(*(_blob(r, 200, (0, y), (5, 0.4)) @ [[0.8, 0.6], [-0.6, 0.8]] for y in (0, 2.5, 5))),
    "spreads": lambda r: _join(_blob(r, 200, (0, 0), 0.4), _blob(r, 200, (5, 0), 1.3), _blob(r, 200, (1, 9), 2)),
    "touching pair": lambda r: _join(_blob(r, 200, (0, 0, 0)), _blob(r, 200, (3.8, 0, 0)), _blob(r, 200, (9, 9, 0))),
    "bullseye": lambda r: _join(_blob(r, 350, (0, 0), 0.25), _arc(r, 400, 1.6, 0.1), _blob(r, 4, (4, 4), 0.1)),
    "few rows": lambda r: _groups(r, 90, 3, 2, 6),
}


def _frame(rng, rows, side, blur):
    ring = _arc(rng, rows, 1, 0)
    return side * ring / np.abs(ring).max(axis=1, keepdims=True) + blur * rng.normal(size=(rows, 2))


def _diamond(rng, x):
    return _box(rng, 400, (-1, -1), (1, 1)) @ np.array([[0.5, 0.5], [-0.5, 0.5]]) + np.array([x, 0])


def _shell(rng, rows, radius):
    directions = rng.normal(size=(rows, 3))
    return directions / np.linalg.norm(directions, axis=1, keepdims=True) * rng.normal(radius, 0.3, (rows, 1))


def _bridged(rng):
    left = np.vstack([_disc(rng, 250, (0, 0), 3), _box(rng, 7, (3, -0.25), (4.5, 0.25))])
    return _join(left, _disc(rng, 250, (7.5, 0), 3), _disc(rng, 50, (3.7, 5), 1.3), _box(rng, 150, (-3, 7.5), (5, 9.5)))


def _chain(rng):
    bar = _box(rng, 150, (-2, -0.1), (27, 0.1))
    values, labels = _join(*(_box(rng, 600, (5 * x, -3), (5 * x + 3.6, 3)) for x in range(5)), noise=200, rng=rng)
    return np.vstack([values, bar]), np.append(labels, np.full(len(bar), -1))


def _flower(rng):
    centres = [(0, 0), *((r * np.cos(a), r * np.sin(a)) for r in (6, 20) for a in np.arange(6) * np.pi / 3)]
    return _join(*(_blob(rng, 45, centre) for centre in centres))


SHAPES |= {
    "frames": lambda r: _join(_frame(r, 500, 1, 0.05), _frame(r, 500, 2, 0.05)),
    "diamonds": lambda r: _join(_diamond(r, 0), _diamond(r, 2.02)),
    "caged pair": lambda r: _join(_shell(r, 1500, 8), _blob(r, 500, (-2, 0, 0), 0.7), _blob(r, 500, (2, 0, 0), 0.7)),
    "bridged discs": _bridged,
    "chain": _chain,
    "flower": _flower,
    "cross": lambda r: _join(
        *(_blob(r, 400, (x, y), (0.25 + abs(x) / 3, 0.25 + abs(y) / 3)) for x, y in [(3, 0), (-3, 0), (0, 3), (0, -3)])
    ),
    "dense and sparse": lambda r: _join(
        _box(r, 1200, (0, 0), (4, 4)),
        _box(r, 250, (4.8, 0), (10, 4)),
        _arc(r, 900, 5, 0.2, (5, 5), (0, 0.5)),
        noise=80,
        rng=r,
    ),
    "tiles": lambda r: _join(*(_box(r, 150, (x, y), (x + 1, y + 1)) for x in (0, 1.3, 2.6) for y in (0, 1.3))),
    "zigzag": lambda r: _join(
        _curve(r, 200, (-3, 3), lambda x: np.abs(np.abs(x + 1) - 2), 0.05),
        _blob(r, 30, (-1, 0.6), 0.1),
        _blob(r, 30, (1, 1.4), 0.1),
    ),
}


def _heavy_groups(rng):
    labels = rng.integers(4, size=1000)
    return _centres(rng, 4, 5, 7)[labels] + rng.standard_t(4, (1000, 5)), labels


def _count_groups(rng):
    values, labels = _groups(rng, columns=6, gap=6)
    return rng.poisson(np.exp(3 + 0.8 * values / values.std(axis=0))), labels


def _one_column_groups(rng):
    values, labels = rng.normal(size=(800, 5)), rng.integers(2, size=800)
    values[:, 0] += 6 * labels
    return values, labels


def _category_groups(rng):
    labels = rng.integers(3, size=900)
    usual = np.column_stack([rng.permutation(3) for _ in range(8)])[labels]
    return np.array(list("abc"))[np.where(rng.random((900, 8)) < 0.75, usual, rng.integers(3, size=(900, 8)))], labels


def _spread_groups(rng):
    labels = rng.integers(4, size=1000)
    return _centres(rng, 4, 5, 6)[labels] + rng.normal(size=(1000, 5)) * np.array([0.4, 0.8, 1, 1.5])[
        labels, None
    ], labels


def _spending_groups(rng):
    """Each group buys from a few categories of its own, and not always."""
    labels, home = rng.integers(4, size=600), np.repeat(range(4), 3)
    buys = (home == labels[:, None]) & (rng.random((600, 12)) < 0.7)
    return buys * rng.lognormal(3, 1, (600, 12)), labels


PLANTED = {
    "150 rows": lambda r: _groups(r, 150, 3),
    "60 rows": lambda r: _groups(r, 60, 3, 4, 6),
    "6,000 rows": lambda r: _groups(r, 6000, 5, 6),
    "two groups": lambda r: _groups(r, groups=2),
    "nine groups": lambda r: _groups(r, 1500, 9, 8),
    "close groups": lambda r: _groups(r, 1000, gap=4),
    "one column": lambda r: _groups(r, 400, 3, 1, 6),
    "60 columns": lambda r: _groups(r, 600, 5, 60, 7),
    "a small group": lambda r: _groups(r, 2000, gap=7, shares=[0.5, 0.3, 0.18, 0.02]),
    "groups in one column": _one_column_groups,
    "heavy-tailed groups": _heavy_groups,
    "groups of counts": _count_groups,
    "groups of categories": _category_groups,
    "unequal spreads": _spread_groups,
    "one in ten": lambda r: _groups(r, 1500, 2, 8, 12, shares=[0.9, 0.1]),
    "eighteen groups": lambda r: _groups(r, 1800, 18, 6, 9),
    "sparse spending": _spending_groups,
    "a crowded middle": lambda r: _join(
        _blob(r, 80, (0, 0), 0.6), *(_blob(r, 30, (x, y), 0.9) for x in (-2.6, 2.6) for y in (-2.6, 2.6))
    ),
}


def _latent(rng, rows=600, columns=5):
    values = rng.normal(size=(rows, 2)) @ rng.normal(size=(2, columns)) + rng.normal(size=(rows, columns))
    return values / values.std(axis=0)


def _mixed_margins(rng):
    z = _latent(rng, 800).T
    return np.column_stack(
        [z[0], np.exp(z[1]), rng.poisson(np.exp(z[2])), np.tanh(z[3] / 2), np.digitize(z[4], [-1, 0, 1])]
    )


def _zero_inflated(rng):
    z = _latent(rng, 1000)
    return np.exp(4 + z) * (z + rng.normal(size=z.shape) > rng.uniform(-1, 0.5, 5))


def _non_buyers(rng):
    z = _latent(rng, 1000)
    return np.column_stack([np.exp(3 + z[:, :2]) * (rng.random((1000, 1)) < 0.6), z[:, 2:]])


def _purchases(rng):
    visits = 1 + rng.negative_binomial(0.7, 0.15, 2000)
    return np.column_stack([np.ceil(365 * rng.beta(1, visits)), visits, visits * rng.lognormal(3.5, 0.7, 2000)])


def _with(rng, column):
    return np.column_stack([_latent(rng, len(column), 3), column])


GROUPLESS = {
    "30 rows": lambda r: _latent(r, 30, 3),
    "100 rows": lambda r: _latent(r, 100, 4),
    "6,000 rows": lambda r: _latent(r, 6000),
    "80 columns": lambda r: _latent(r, 300, 80),
    "wide noise": lambda r: r.normal(size=(100, 150)),
    "one column": lambda r: r.gamma(3, size=(400, 1)),
    "flat line": lambda r: r.random((300, 1)),
    "flat square": lambda r: r.random((400, 2)),
    "thin cigar": lambda r: r.normal(size=(400, 1)) + 0.05 * r.normal(size=(400, 3)),
    "banana": lambda r: _curve(r, 800, (-2, 2), np.square, 0.3),
    "ring": lambda r: _arc(r, 800, 1, 0.1),
    "shares": lambda r: r.dirichlet(np.full(5, 1.5), 600),
    "exponential": lambda r: r.exponential(size=(600, 4)),
    "clipped": lambda r: np.clip(50 + 35 * _latent(r), 0, 100),
    "mixed margins": _mixed_margins,
    "zero-inflated": _zero_inflated,
    "non-buyers": _non_buyers,
    "purchases": _purchases,
    "rare counts": lambda r: r.poisson(np.exp(_latent(r) / 2 - 0.7)),
    "two ratings": lambda r: np.clip(np.rint(3.4 + 1.1 * _latent(r, columns=2)), 1, 5),
    "top-heavy ratings": lambda r: np.digitize(_latent(r), [-1.1, -0.85, -0.5, 0.1]) + 1,
    "flags": lambda r: (_latent(r, columns=6) > 0.3).astype(int),
    "categories": lambda r: np.array(list("abcd"))[r.integers(4, size=(600, 3))],
    "many gaps": lambda r: _with(r, np.where(r.random(600) < 0.35, np.nan, r.normal(size=600))),
    "one zero pile": lambda r: _with(r, r.lognormal(3, 0.6, 600) * (r.random(600) < 0.65)),
    "round cloud": lambda r: r.normal(size=(500, 4)),
    "a code": lambda r: _with(r, r.choice([10, 20, 50], 600)),
    "999 for never": lambda r: _with(r, np.where(r.random(600) < 0.6, 999, r.integers(30, size=600))),
}
