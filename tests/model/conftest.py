import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import clusterlab as cl

AWKWARD = ["<script>alert(1)</script>", "$5% - $6%", "=1+1", 'it\'s "{0}" \\ `${x}`; --']
# Add "spark" (with pyspark) to run that too.
DATABASES = os.environ.get("CLUSTERLAB_TEST_SQL", "duckdb sqlite postgres").split()
POSTGRES_TYPES = {"b": "boolean", "i": "bigint", "f": "double precision", "M": "timestamp"}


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


def on_duckdb(query, rows, name):
    with duckdb.connect(config={"threads": 1}) as database:
        database.register(name, rows)
        return database.sql(query).df()


def on_sqlite(query, rows, name):
    with closing(sqlite3.connect(":memory:")) as database:
        decimals = {column: "str" for column in rows if isinstance(rows[column].dtype, pd.ArrowDtype)}
        rows.astype(decimals).to_sql(name, database, index=False)
        return pd.read_sql(query, database)


@pytest.fixture(scope="session")
def postgres(require):
    """An engine for each driver, on a throwaway server that listens only on a socket in its own folder."""
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    drivers = ("psycopg", "psycopg2")
    require(initdb and all(map(find_spec, ("sqlalchemy", *drivers))), "needs PostgreSQL, SQLAlchemy and both psycopgs")
    from sqlalchemy import create_engine

    with TemporaryDirectory() as folder:  # pytest's own has a long path, and is closed to other users
        user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [Path(initdb).resolve().with_name(program), "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, capture_output=True)

        run("initdb", "-U", "test", "-A", "trust", "-E", "UTF8", "--locale=C.UTF-8", "--no-sync")
        options = f"-c listen_addresses='' -k {folder} -p 5432 -c fsync=off -c jit=off"
        run("pg_ctl", "-w", "-l", f"{folder}/log", "-o", options, "start")
        engines = [create_engine(f"postgresql+{own}://test@/postgres?host={folder}&port=5432") for own in drivers]
        try:
            yield engines
        finally:
            for engine in engines:
                engine.dispose()
            run("pg_ctl", "-w", "-m", "immediate", "stop")


def on_postgres(engine, query, rows, name):
    from psycopg.sql import Identifier

    with engine.connect() as database, database.connection.cursor() as cursor:  # leaving rolls the table back
        table = Identifier(name).as_string()
        columns = [f"{Identifier(column).as_string()} {postgres_type(rows[column].dtype)}" for column in rows]
        cursor.execute(f"CREATE TEMPORARY TABLE {table} ({', '.join(columns)})")
        with cursor.copy(f"COPY {table} FROM STDIN") as copy:
            for row in rows.astype(object).where(rows.notna(), None).itertuples(index=False):
                copy.write_row(row)
        return pd.read_sql(query, database)


def postgres_type(dtype):
    return "numeric" if isinstance(dtype, pd.ArrowDtype) else POSTGRES_TYPES.get(dtype.kind, "text")


def on_spark(query, rows, name):
    from pyspark.sql import SparkSession

    options = {"spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1", "spark.sql.session.timeZone": "UTC"}
    spark = SparkSession.builder.master("local[1]").config(map=options).getOrCreate()
    spark.createDataFrame(pa.Table.from_pandas(rows, preserve_index=False)).createOrReplaceTempView(f"`{name}`")
    result = spark.sql(query)
    return pd.DataFrame(result.collect(), columns=result.columns)


@pytest.fixture(params=DATABASES)
def run_sql(request):
    """Scores a frame inside a database."""
    runner = {"duckdb": on_duckdb, "sqlite": on_sqlite, "postgres": on_postgres, "spark": on_spark}[request.param]
    if request.param == "postgres":
        runner = partial(runner, request.getfixturevalue("postgres")[0])

    def run(model, rows, name="customers", **options):
        return runner(model.to_sql(name, request.param, **options), rows, name)

    return run


@pytest.fixture(scope="session")
def sqlite():
    return on_sqlite
