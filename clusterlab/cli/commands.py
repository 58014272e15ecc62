"""The commands, and their arguments. The library is imported only once those are known to be sound."""

import argparse
import sys
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from clusterlab.cli.flags import Parser, add_flags, add_settings, given, given_names, given_settings, literal
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.files import as_path, refuse_overwriting, replacing
from clusterlab.core.settings import ReadOptions, typed
from clusterlab.core.wording import counted

# The flags with which a refresh draws the segments afresh.
CHOOSING = {"k", "algorithms", "parameters", "min_share", "max_share"}
PREPARING = {"weights", "blocks", "within", "distance", "prepare", "guided", "embed"}


def build() -> Parser:
    parser = Parser(prog="clusterlab", description="Find the segments in a table, and report whether they are real.")
    parser.add_argument("--version", action="version", version=version("clusterlab"))
    choices = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Callable[[argparse.Namespace], None], purpose: str) -> argparse.ArgumentParser:
        added = choices.add_parser(run.__name__, help=purpose, description=purpose)
        added.set_defaults(run=run)
        return added

    own = command(report, "Turn a table into an HTML report, a model and a list of who is in which segment.")
    own.add_argument(
        "data", metavar="DATA", type=as_path, help="A table; or a report's folder or study.yaml, to run again."
    )
    own.add_argument("--out", metavar="DIR", type=as_path, help="The folder to write to; by default reports/NAME.")
    own.add_argument("--names", nargs="+", action="extend", default=[], metavar="SEGMENT=NAME",
                     help="Your names for segments, by number: 0=Regulars.")  # fmt: skip
    own.add_argument("--template", help="summary, interpretation, tuning, sensitivity, consensus, or your own .ipynb.")
    own.add_argument("--templates", metavar="DIR", help="A folder of edited templates.")
    own.add_argument("--pptx", action="store_true", help="Write a PowerPoint deck too.")
    own.add_argument("--pptx-template", metavar="FILE", help="The same, in your own master: a .pptx or .potx.")
    own.add_argument("--replace", action="store_true", help="Keep no names or pages of an earlier report in DIR.")
    own.add_argument("-p", "--parameter", nargs=2, action="append", default=[], metavar=("NAME", "VALUE"),
                     help="A value for the notebook's parameters cell.")  # fmt: skip
    add_settings(own)

    own = command(assign, "Put new rows in the segments of a stored model.")
    own.add_argument("model", metavar="MODEL", type=as_path, help="A model.json, or a report's folder.")
    own.add_argument("data", metavar="DATA", type=as_path, help="The new rows: a file, or a folder of Parquet files.")
    own.add_argument("--out", metavar="FILE", type=as_path, required=True, help="A .csv, .xlsx or .parquet to write.")
    own.add_argument("--as-of", metavar="DAY", help="For transactions: the day that recency counts back from.")
    add_flags(own, "reading the file", ReadOptions)

    own = command(sql, "Write a query that puts a table's rows in a model's segments, inside a database.")
    own.add_argument("model", metavar="MODEL", type=as_path, help="A model.json, or a report's folder.")
    own.add_argument("--table", required=True, help="The table to score, such as sales.customers.")
    own.add_argument("--dialect", default="duckdb", help="duckdb, sqlite, postgres, spark, snowflake or bigquery.")
    own.add_argument(
        "--keep", nargs="*", action="extend", metavar="NAME", help="Columns to pass on; by default the ID."
    )
    own.add_argument("--case", help="How the database stores plain names: exact, lower or (Snowflake's way) upper.")
    own.add_argument("--out", metavar="FILE", type=as_path, help="The file to write; by default the query is printed.")

    own = command(excel, "Write a report's segments, profiles and assignments as an Excel workbook.")
    own.add_argument("study", metavar="STUDY", type=as_path, help="A study.yaml, or a report's folder.")
    own.add_argument("--out", metavar="FILE", type=as_path, required=True, help="The .xlsx file to write.")

    own = command(refresh, "Carry the segments and their names over to new data, and report what has changed.")
    own.add_argument("earlier", metavar="EARLIER", type=as_path, help="The earlier report's folder, or a model.json.")
    own.add_argument("data", metavar="DATA", type=as_path, nargs="?", help="The new table; by default the study's own.")
    own.add_argument("--out", metavar="DIR", type=as_path, required=True, help="The folder for the new report.")
    own.add_argument(
        "--previous", metavar="FILE", type=as_path, help="The earlier segments.csv, to see who moved where."
    )
    own.add_argument("--periods", nargs=2, metavar=("THEN", "NOW"), help="What to call the two periods.")
    own.add_argument("--factors", nargs="+", action="extend", default=[], metavar="COLUMN=FACTOR",
                     help="What a change of unit has multiplied a column by; 1 if the change is real.")  # fmt: skip
    own.add_argument("--replace", action="store_true", help="Keep no names or pages of an earlier report in DIR.")
    add_settings(own)

    own = command(templates, "Copy the notebook and page templates out, to edit them.")
    own.add_argument("folder", metavar="DIR", type=as_path)
    return parser


def report(arguments: argparse.Namespace) -> None:
    from clusterlab.report.study_file import StudyFile, find_study
    from clusterlab.steps.overview import basis
    from clusterlab.study import Study

    earlier = find_study(arguments.data)
    record = StudyFile.read(earlier) if earlier else None
    study = Study.open(arguments.data, **given_settings(arguments, record.settings.model_dump() if record else {}))
    if record and record.choice and not study.stored and not (arguments.out or arguments.replace):
        cause = "The edited settings" if record.edited else "These flags"
        raise ClusterlabError(f"{cause} set aside the choice in {earlier}. Add --out DIR, so that it is kept.")
    if record and record.from_format_1 and study.context.reopened:  # such a file cannot show every edit
        print("Note: The segments are those in model.json. To change the analysis, give flags.", file=sys.stderr)
    for note in study.notes:
        if note.status == "advice":
            flag = f" Add: --row-weight {note.remedy.partition('=')[2]}" * (note.code == "unweighted")
            print(f"Note: {note.message}{flag}", file=sys.stderr)

    folder = arguments.out or (earlier.parent if earlier else Path("reports", arguments.data.name.partition(".")[0]))
    names = given_names(arguments.names)
    segments = study.segment().rename(names) if names else None
    parameters = {name: literal(value) for name, value in arguments.parameter}
    pptx, templates = arguments.pptx_template or arguments.pptx, arguments.templates
    options = {"template": arguments.template, "templates": templates, "replace": arguments.replace}
    page = study.report(folder, segments, parameters=parameters, pptx=pptx, **options)
    print(basis(study.solution()))
    print(f"Wrote {page}" + f" and {page.with_suffix('.pptx')}" * bool(pptx))


def assign(arguments: argparse.Namespace) -> None:
    from clusterlab.model.model import assign_file, load, model_file

    refuse_overwriting([model_file(arguments.model), arguments.data], [arguments.out])
    if arguments.out.name == "segments.csv" and arguments.out.with_name("study.yaml").exists():
        raise ClusterlabError(f"{arguments.out} is a report's record of its own rows. Choose another name.")
    options = {"as_of": arguments.as_of, **given(arguments, ReadOptions)}
    rows, unusual, remark = assign_file(load(arguments.model), arguments.data, arguments.out, **options)
    if remark:
        print(f"Note: {remark}", file=sys.stderr)
    print(f"Wrote {arguments.out}: {counted(rows, 'row')}, {unusual:,} of them unlike any segment.")


def sql(arguments: argparse.Namespace) -> None:
    from clusterlab.model.model import load, model_file

    model, keep = load(arguments.model), arguments.keep
    known = {model.id_column, *model.preparation.columns}
    keep = keep and [name for word in keep for name in ([word] if word in known else word.split(","))]
    query = model.to_sql(arguments.table, arguments.dialect, keep=keep, case=arguments.case) + "\n"
    if arguments.out is None:
        print(query, end="")
        return
    refuse_overwriting([model_file(arguments.model)], [arguments.out])
    with replacing(arguments.out) as draft:
        draft.write_text(query, encoding="utf-8", newline="")
    print(f"Wrote {arguments.out}")


def excel(arguments: argparse.Namespace) -> None:
    from clusterlab.report.study_file import find_study
    from clusterlab.study import Study

    if find_study(arguments.study) is None:
        raise ClusterlabError(f"Expected a report's folder or its study.yaml; got {str(arguments.study)!r}.")
    Study.open(arguments.study).segment().to_excel(arguments.out)
    print(f"Wrote {arguments.out}")


def refresh(arguments: argparse.Namespace) -> None:
    from clusterlab.model import load
    from clusterlab.report.folder import CHANGES, MOVES, SEGMENTS
    from clusterlab.report.study_file import MODEL, StudyFile, find_study
    from clusterlab.study import Study

    earlier, out, previous = arguments.earlier, arguments.out, arguments.previous
    # A model saved in a report's folder under another name may be another study's.
    study_path = find_study(earlier.parent if earlier.name == MODEL else earlier)
    model_path = study_path.with_name(MODEL) if study_path else earlier
    model, data = load(model_path), arguments.data
    stored: dict[str, Any] = {"features": None, "rfm": model.rfm and model.rfm.model_dump()}
    if study_path:
        record = StudyFile.read(study_path)
        stored, data = record.settings.model_dump(), data or study_path.parent / record.data.path
    if data is None:
        raise ClusterlabError("Name the new data too: clusterlab refresh MODEL DATA --out DIR.")
    if arguments.data and stored["rfm"] and model.rfm:  # the earlier day would cut the new log short
        stored["rfm"] |= {"as_of": None, "mix_levels": model.rfm.mix_levels, "per_order": model.rfm.per_order}
    inputs = [model_path, data, *filter(None, [previous])]
    refuse_overwriting(inputs, [out / name for name in (MODEL, SEGMENTS, CHANGES, MOVES)])

    options = given_settings(arguments, stored)
    dropped = {name for aside in ("ignore", "describe", "outcome") for name in options.get(aside, ())}
    afresh = options.keys() & {*CHOOSING, *PREPARING}
    if afresh and (not study_path or record.from_format_1):  # today's defaults may choose other columns
        stored["features"] = stored["features"] or model.preparation.columns
    stored["features"] = stored["features"] and [name for name in stored["features"] if name not in dropped]
    study = Study(data, **stored | options)
    chosen = study.segment(None if options.keys() & CHOOSING else len(model.names)) if afresh else None
    factors: Any = {name: typed(own) for name, _, own in (pair.rpartition("=") for pair in arguments.factors)}
    refreshed = study.refresh(model_path, chosen, previous=previous, factors=factors, periods=arguments.periods)
    page = refreshed.report(out, replace=arguments.replace)
    print(*(f"{exhibit.heading}." for exhibit in refreshed.exhibits() if exhibit.heading), sep="\n")
    print(f"Wrote {page} and {out / CHANGES}")


def templates(arguments: argparse.Namespace) -> None:
    from clusterlab.report.templates import copy_templates

    copy_templates(arguments.folder)
    print(f"Copied the templates. Edit them, then add --templates {arguments.folder} to clusterlab report.")
