"""Tables to try things on, with no download."""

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


def shoppers(rows: int = 1_000, seed: int = 0) -> pd.DataFrame:
    """Synthetic customers of an imaginary shop, drawn from five overlapping kinds. None is a real person."""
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


def wine() -> pd.DataFrame:
    """Real data: the chemistry of 178 Italian wines of three cultivars (Forina et al., UCI, by way of scikit-learn)."""
    from sklearn.datasets import load_wine

    bundle = load_wine(as_frame=True)
    return bundle.data.assign(cultivar=bundle.target.map(dict(enumerate("ABC"))))
