"""Tables to try things on, with no download.

A synthetic table takes its size and a random `seed`. The same two always give the same table.
"""

import numpy as np
import pandas as pd

# Share of shoppers; typical age, income, yearly spend, visits and share bought on discount; chance of shopping online.
SHOPPER_KINDS = np.array(
    [
        (0.28, 42, 52_000, 1_500, 30, 0.55, 0.35),  # families who follow the offers
        (0.24, 26, 33_000, 520, 13, 0.30, 0.80),  # young, on a budget
        (0.20, 67, 38_000, 900, 44, 0.16, 0.10),  # retired regulars
        (0.16, 49, 105_000, 420, 5, 0.12, 0.45),  # well off, seldom seen
        (0.12, 38, 115_000, 4_200, 26, 0.08, 0.60),  # the best customers
    ]
)

# Share of buyers; typical orders in the year, days since the last one, and items on a line.
BUYER_KINDS = np.array(
    [
        (0.35, 1.2, 220, 1.3),  # came once, for a present
        (0.30, 9, 20, 1.8),  # regulars
        (0.23, 8, 160, 1.8),  # regulars who have stopped coming
        (0.12, 26, 5, 9.0),  # cafés
    ]
)
# Each kind of buyer favours two, in the order above.
PRICES = {
    "Gift box": 18.0, "Mug": 9.0, "Espresso beans": 11.5, "Filter coffee": 8.5,
    "Coffee pods": 6.0, "Descaler": 7.5, "Catering beans": 21.0, "Paper cups": 12.0,
}  # fmt: skip
# Typical balance, monthly card spend and monthly transfers.
ACCOUNT_KINDS = {
    "spender": (700, 1_400, 200),
    "saver": (7_000, 300, 350),
    "dormant": (250, 40, 30),
    "wealthy": (150_000, 9_000, 3_000),
    "business": (25_000, 2_500, 70_000),
}
PHRASES = {
    "delivery": (
        "My parcel has not arrived", "The tracking page shows no delivery date", "The courier left the parcel outside",
        "Delivery is a week late", "The courier went to the wrong address", "Tracking says that the parcel arrived",
    ),
    "refund": (
        "I sent the return back last week", "When will I get my refund", "The return label will not print",
        "I would like my money back", "The refund is less than the money I paid", "Can I return it for a refund",
    ),
    "payment": (
        "My card was charged twice", "The payment failed at the checkout", "The checkout declined my card",
        "My bank shows a second payment", "I was charged but the bank declined it", "Can I use another card",
    ),
    "sign-in": (
        "I forgot my password", "My account is locked", "The reset email never comes",
        "I cannot log in to my account", "The password reset link has expired", "Which email do I log in with",
    ),
    "damage": (
        "The lid is cracked", "It came out of the box broken", "The box was damaged and the glass cracked",
        "Please send a replacement for the broken lid", "The glass is scratched", "The replacement is damaged too",
    ),
}  # fmt: skip
ENDINGS = ("Please help", "Thank you", "This is about my last order", "I have asked before", "Please reply soon")

# How far bargain hunters, food lovers, the hurried and the green lie from the middle of the scale.
STATEMENTS = {
    "Low prices": (1.3, -0.9, -0.2, -0.6), "Special offers": (1.3, -0.7, 0.0, -0.8),
    "Loyalty rewards": (0.9, -0.6, 0.3, -0.8), "Fresh produce": (-0.1, 1.2, -0.9, 0.6),
    "Wide range": (-0.3, 1.2, 0.0, -0.7), "Expert advice": (-0.9, 1.0, -0.9, -0.1),
    "Short queues": (-0.2, -0.4, 1.3, -0.4), "Home delivery": (-0.8, -0.5, 1.3, -0.2),
    "Ready meals": (0.1, -1.0, 1.1, -0.9), "Less packaging": (-0.5, -0.1, -0.7, 1.4),
    "Local suppliers": (-0.6, 0.6, -0.8, 1.2), "Fair trade": (-0.7, 0.0, -0.5, 1.3),
}  # fmt: skip
# For each age: its share of the population, its share of the sample, and the shares of those four kinds within it.
AGES = {
    "18-34": (0.30, 0.14, (0.20, 0.12, 0.43, 0.25)),
    "35-54": (0.35, 0.30, (0.28, 0.22, 0.32, 0.18)),
    "55+": (0.35, 0.56, (0.42, 0.38, 0.06, 0.14)),
}


def shoppers(rows: int = 1_000, seed: int = 0) -> pd.DataFrame:
    """Synthetic customers of five overlapping kinds, shape (rows, 9): an ID, five numbers and three categories."""
    rng = np.random.default_rng(seed)
    kinds = rng.choice(len(SHOPPER_KINDS), rows, p=SHOPPER_KINDS[:, 0])
    _, age, income, spend, visits, discount, online = SHOPPER_KINDS[kinds].T
    keenness = rng.normal(size=rows)  # ties spend to visits within each kind
    table = pd.DataFrame(
        {
            "customer_id": [f"C{number:05}" for number in range(1, rows + 1)],
            "age": (age * rng.lognormal(0, 0.12, rows)).clip(18, 95).round().astype(int),
            "annual_income": (income * rng.lognormal(0, 0.2, rows)).round(-2),
            "yearly_spend": (spend * rng.lognormal(0.15 * keenness, 0.22)).round(2),
            "visits": 1 + rng.poisson(visits * np.exp(0.12 * keenness)),
            "discount_share": rng.beta(35 * discount, 35 * (1 - discount)).round(2),
            "gender": rng.choice(["Female", "Male"], rows, p=[0.56, 0.44]),
            "region": rng.choice(["North", "South", "East", "West"], rows, p=[0.3, 0.3, 0.25, 0.15]),
            "channel": np.where(rng.random(rows) < online, "Online", "In store"),
        }
    )
    table.loc[rng.random(rows) < 0.015, "annual_income"] = np.nan
    return table


def survey(rows: int = 1_200, seed: int = 0) -> pd.DataFrame:
    """A synthetic survey of what matters in a grocer, shape (rows, 18), with four attitudes and too few young people.

    It has an ID, twelve ratings from 1 to 5, three demographics, `would_switch` and a `weight` that restores the ages.
    """
    rng = np.random.default_rng(seed)
    population, sample, mixes = map(np.array, zip(*AGES.values(), strict=True))
    age = rng.choice(len(AGES), rows, p=sample)
    kinds = (rng.random((rows, 1)) > mixes.cumsum(axis=1)[age, :-1]).sum(axis=1)
    level, reach = rng.normal(3.1, 0.65, (rows, 1)), rng.lognormal(0, 0.2, (rows, 1))  # each one's way with a scale
    views = np.array(list(STATEMENTS.values())).T[kinds] + rng.normal(0, 0.6, (rows, len(STATEMENTS)))
    ratings = np.where(rng.random(views.shape) < 0.01, np.nan, (level + reach * views).round().clip(1, 5))
    table = pd.DataFrame(ratings, columns=[f"How important is this to you? {item}" for item in STATEMENTS])
    table.insert(0, "respondent_id", [f"R{number:05}" for number in range(1, rows + 1)])
    return table.assign(
        age=np.array(list(AGES))[age],
        gender=rng.choice(["Female", "Male"], rows),
        children=np.where(rng.random(rows) < np.array([0.4, 0.2, 0.6, 0.3])[kinds], "Yes", "No"),
        would_switch=np.where(rng.random(rows) < np.array([0.4, 0.1, 0.3, 0.15])[kinds], "Yes", "No"),
        weight=(population[age] * rows / np.bincount(age)[age]).round(4),
    )


def wine() -> pd.DataFrame:
    """Real Italian wines, shape (178, 14): their chemistry and `cultivar` (Forina et al., UCI, via scikit-learn)."""
    from sklearn.datasets import load_wine

    bundle = load_wine(as_frame=True)
    return bundle.data.assign(cultivar=bundle.target.map(dict(enumerate("ABC"))))


def transactions(customers: int = 800, seed: int = 0) -> pd.DataFrame:
    """Synthetic sales in 2025 to four kinds of buyer, shape (lines, 6), with some returns and some unknown buyers."""
    rng = np.random.default_rng(seed)
    kinds = rng.choice(len(BUYER_KINDS), customers, p=BUYER_KINDS[:, 0])
    _, orders, silence, items = BUYER_KINDS[kinds].T
    last = 364 - (silence * rng.lognormal(0, 0.3, customers)).clip(0, 350).round()
    buyer = np.repeat(np.arange(customers), 1 + rng.poisson(orders - 1))
    latest = np.r_[True, np.diff(buyer) > 0]
    day = np.where(latest, last[buyer], (last[buyer] * rng.random(len(buyer))).round())
    buyer, day = buyer[day.argsort(kind="stable")], np.sort(day)

    invoice = np.repeat(np.arange(len(buyer)), rng.integers(2, 5, len(buyer)))
    who, favourite = buyer[invoice], 2 * kinds[buyer[invoice]] + rng.integers(2, size=len(invoice))
    product = np.where(rng.random(len(invoice)) < 0.6, favourite, rng.integers(len(PRICES), size=len(invoice)))
    log = pd.DataFrame(
        {
            "invoice": [f"N{number + 1:05}" for number in invoice],
            "date": pd.Timestamp("2025-01-01") + pd.to_timedelta(day[invoice], "D"),
            "customer_id": [f"C{number + 1:05}" for number in who],
            "product": np.array(list(PRICES))[product],
            "quantity": 1 + rng.poisson(items[who] - 1),
            "price": np.array(list(PRICES.values()))[product],
        }
    )
    log.loc[((rng.random(len(buyer)) < 0.03) & (orders[buyer] > 4))[invoice], "customer_id"] = None
    returned = log[rng.random(len(log)) < 0.01]
    returned = returned.assign(invoice="R" + returned["invoice"].str[1:], quantity=-1)
    return pd.concat([log, returned]).sort_values("date", kind="stable", ignore_index=True)


def messages(rows: int = 600, seed: int = 0) -> pd.DataFrame:
    """Synthetic help-desk messages made of stock phrases, shape (rows, 2): the `message` and its true `topic`."""
    rng = np.random.default_rng(seed)
    topics = rng.choice(list(PHRASES), rows, p=[0.3, 0.25, 0.2, 0.15, 0.1])
    texts = []
    for topic in topics:
        aside = [rng.choice(PHRASES[rng.choice(list(PHRASES))])] if rng.random() < 0.2 else []
        texts.append(". ".join([*rng.choice(PHRASES[topic], 2, replace=False), *aside, rng.choice(ENDINGS)]) + ".")
    return pd.DataFrame({"message": texts, "topic": topics})


def shapes(rows: int = 1_500, seed: int = 0) -> pd.DataFrame:
    """Synthetic points, shape (rows, 3): a ring round a core, two interlocking arcs and 5% noise, as `shape` says."""
    rng = np.random.default_rng(seed)
    shape = rng.choice(["ring", "core", "upper arc", "lower arc", "noise"], rows, p=[0.37, 0.12, 0.23, 0.23, 0.05])
    turn = np.exp(1j * np.pi * rng.random(rows))
    outlines = {"ring": 1.3 * turn**2, "upper arc": 3.1 - 0.2j + turn, "lower arc": 4.1 + 0.2j - turn}
    place = np.select([shape == name for name in outlines], list(outlines.values()))
    points = np.c_[place.real, place.imag] + rng.normal(size=(rows, 2)) * np.where(shape == "core", 0.18, 0.06)[:, None]
    points[shape == "noise"] = rng.uniform((-2, -2), (5.8, 2), ((shape == "noise").sum(), 2))
    return pd.DataFrame({"x": points[:, 0], "y": points[:, 1], "shape": shape})


def accounts(rows: int = 2_000, seed: int = 0) -> pd.DataFrame:
    """Synthetic bank accounts, shape (rows, 5). Of the five in `kind`, two are rare and have far larger sums."""
    rng = np.random.default_rng(seed)
    kinds = rng.choice(len(ACCOUNT_KINDS), rows, p=[0.4, 0.3, 0.2, 0.05, 0.05])
    typical = np.array(list(ACCOUNT_KINDS.values()))[kinds]
    sums = (typical * rng.lognormal(0, 0.25, typical.shape)).round(2)
    table = pd.DataFrame(sums, columns=["balance", "card_spend", "transfers"])
    table.insert(0, "account_id", [f"A{number:05}" for number in range(1, rows + 1)])
    return table.assign(kind=np.array(list(ACCOUNT_KINDS))[kinds])


def flower() -> np.ndarray:
    """A real photograph, as bytes of shape (427, 640, 3) (danielbuechele, CC BY 2.0, via scikit-learn)."""
    from sklearn.datasets import load_sample_image

    return np.array(load_sample_image("flower.jpg"))
