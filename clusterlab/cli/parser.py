"""The commands and their arguments."""

import argparse
from collections.abc import Callable
from importlib.metadata import version

from clusterlab.cli import commands
from clusterlab.cli.flags import Parser, add_flags, add_settings
from clusterlab.core.files import as_path
from clusterlab.core.settings import ReadOptions


def build() -> Parser:
    parser = Parser(prog="clusterlab", description="Find the segments in a table, and report whether they are real.")
    parser.add_argument("--version", action="version", version=version("clusterlab"))
    choices = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Callable[[argparse.Namespace], None], purpose: str) -> argparse.ArgumentParser:
        added = choices.add_parser(run.__name__, help=purpose, description=purpose)
        added.set_defaults(run=run)
        return added

    own = command(commands.report, "Turn a table into an HTML report, a model and a list of who is in which segment.")
    own.add_argument(
        "data", metavar="DATA", type=as_path, help="A table; or a report's folder or study.yaml, to run again."
    )
    own.add_argument("--out", metavar="DIR", type=as_path, help="The folder to write to; by default reports/NAME.")
    own.add_argument("--names", nargs="+", action="extend", default=[], metavar="SEGMENT=NAME",
                     help="Your names for segments, by number: 0=Regulars.")  # fmt: skip
    own.add_argument("--template", help="summary, interpretation, tuning, sensitivity, consensus, or your own .ipynb.")
    own.add_argument("--templates", metavar="DIR", help="A folder of edited templates.")
    own.add_argument("-p", "--parameter", nargs=2, action="append", default=[], metavar=("NAME", "VALUE"),
                     help="A value for the notebook's parameters cell.")  # fmt: skip
    add_settings(own)

    own = command(commands.assign, "Put new rows in the segments of a stored model.")
    own.add_argument("model", metavar="MODEL", type=as_path, help="A model.json, or a report's folder.")
    own.add_argument("data", metavar="DATA", type=as_path, help="The new rows: a file, or a folder of Parquet files.")
    own.add_argument("--out", metavar="FILE", type=as_path, required=True, help="A .csv, .xlsx or .parquet to write.")
    own.add_argument("--as-of", metavar="DAY", help="For transactions: the day that recency counts back from.")
    add_flags(own, "reading the file", ReadOptions)

    own = command(commands.sql, "Write a query that puts a table's rows in a model's segments, inside a database.")
    own.add_argument("model", metavar="MODEL", type=as_path, help="A model.json, or a report's folder.")
    own.add_argument("--table", required=True, help="The table to score, such as sales.customers.")
    own.add_argument("--dialect", default="duckdb", help="duckdb, sqlite, postgres, spark, snowflake or bigquery.")
    own.add_argument(
        "--keep", nargs="*", action="extend", metavar="NAME", help="Columns to pass on; by default the id."
    )
    own.add_argument("--case", help="How the database stores plain names: exact, lower or (Snowflake's way) upper.")
    own.add_argument("--out", metavar="FILE", type=as_path, help="The file to write; by default the query is printed.")

    own = command(commands.excel, "Write a report's segments, profiles and assignments as an Excel workbook.")
    own.add_argument("study", metavar="STUDY", type=as_path, help="A study.yaml, or a report's folder.")
    own.add_argument("--out", metavar="FILE", type=as_path, required=True, help="The .xlsx file to write.")

    own = command(
        commands.refresh, "Find the segments again in new data, keep their names, and report what has changed."
    )
    own.add_argument("earlier", metavar="EARLIER", type=as_path, help="The earlier report's folder, or a model.json.")
    own.add_argument("data", metavar="DATA", type=as_path, nargs="?", help="The new table; by default the study's own.")
    own.add_argument("--out", metavar="DIR", type=as_path, required=True, help="The folder for the new report.")
    own.add_argument(
        "--previous", metavar="FILE", type=as_path, help="The earlier segments.csv, to see who moved where."
    )
    add_settings(own)

    own = command(commands.templates, "Copy the notebook and page templates out, to edit them.")
    own.add_argument("folder", metavar="DIR", type=as_path)
    return parser
