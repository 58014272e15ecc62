import sqlite3

import duckdb
import numpy as np
import pandas as pd
import pytest

import clusterlab as cl

AWKWARD = ["<script>alert(1)</script>", "$5% - $6%", "=1+1", 'it\'s "{0}" \\ `${x}`; --']


@pytest.fixture(scope="session")
def awkward():
    return AWKWARD


@pytest.fixture(scope="session")
def mixed():
    """Draws shoppers with every kind of column: a date, a code for "never", a flag, coded and accented levels."""

    def draw(rows, seed):
        table, rng = cl.datasets.shoppers(rows, seed), np.random.default_rng(seed)
        table["joined"] = pd.Timestamp("2024-01-01") - pd.to_timedelta(
            table["age"] * 900 + rng.integers(0, 9000, rows), "h"
        )
        table["last_call"] = np.where(rng.random(rows) < 0.2, 999, rng.integers(0, 30, rows))
        table["member"] = rng.random(rows) < table["discount_share"]
        table["store_type"] = rng.integers(1, 4, rows)
        table["region"] = table["region"].replace({"East": "Île-de-France", "West": "St. John's Co."})
        table.loc[0, "age"] = 400
        for name in ("yearly_spend", "region", "joined"):
            table[name] = table[name].mask(rng.random(rows) < 0.05)
        return table

    return draw


@pytest.fixture(params=["duckdb", "sqlite"])
def run_sql(request):
    """Scores a frame inside a database."""

    def run(model, rows, name="customers", **options):
        query = model.to_sql(name, request.param, **options)
        if request.param == "duckdb":
            with duckdb.connect(config={"threads": 1}) as database:
                database.register(name, rows)
                return database.sql(query).df()
        database = sqlite3.connect(":memory:")
        try:
            rows.to_sql(name, database, index=False)
            return pd.read_sql(query, database)
        finally:
            database.close()

    return run
