"""What each command does. The library is imported only once the arguments are known to be sound."""

import argparse
import signal
import sys
import warnings
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from clusterlab.cli.flags import Parser, add_flags, given, literal
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.options import PrepareOptions, ReadOptions, RfmOptions
from clusterlab.core.settings import Presentation, Settings
from clusterlab.core.stored import refuse_overwriting

NESTED: dict[str, type[BaseModel]] = {"prepare": PrepareOptions, "read": ReadOptions, "rfm": RfmOptions}
INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> None:
    """Anything that the user can mend ends as one line and a non-zero status."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)  # unwind, so that the kernel is stopped
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print(f"Warning: {message}", file=sys.stderr)
            arguments = _parser().parse_args(argv)
            arguments.run(arguments)
    except ClusterlabError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
    except KeyboardInterrupt:
        print("Interrupted. Nothing was written.", file=sys.stderr)
        sys.exit(INTERRUPTED)
    finally:
        signal.signal(signal.SIGTERM, before)


def report(arguments: argparse.Namespace) -> None:
    from clusterlab.report.record import StudyFile, is_study_file
    from clusterlab.study import Study

    again = is_study_file(arguments.data)
    stored = StudyFile.read(arguments.data).settings.model_dump() if again else {}
    options = given(arguments, Settings)
    for name, model in NESTED.items():
        if nested := given(arguments, model):
            if options.get(name) is False:
                raise ClusterlabError(f"--no-{name} and --{next(iter(nested))} contradict each other.")
            options[name] = (stored[name] if isinstance(stored.get(name), dict) else {}) | nested
    study = Study.open(arguments.data, **options)
    for note in study.notes:
        if note.status == "advice":
            print(f"Note: {note.message}", file=sys.stderr)

    source = Path(arguments.data)
    folder = arguments.out or (source.parent if again else Path("reports", source.name.partition(".")[0]))
    parameters = {name: literal(value) for name, value in arguments.parameter}
    page = study.report(folder, template=arguments.template, templates=arguments.templates, parameters=parameters)
    print(f"Wrote {page}")


def assign(arguments: argparse.Namespace) -> None:
    from clusterlab.model import load
    from clusterlab.model.spreadsheet import write_assignments

    refuse_overwriting([arguments.model, arguments.data], [arguments.out])
    model = load(arguments.model)
    table = model.table(arguments.data, **given(arguments, ReadOptions))
    assigned = model.assign_table(table)
    write_assignments(assigned, table.get(model.id_column), arguments.out)
    print(f"Wrote {arguments.out}: {len(assigned):,} rows, {assigned['unusual'].sum():,} of them unlike any segment.")


def templates(arguments: argparse.Namespace) -> None:
    from clusterlab.report.notebooks import copy_templates

    copy_templates(arguments.folder)
    print(f"Copied the templates. Edit them, then add --templates {arguments.folder} to clusterlab report.")


def _parser() -> Parser:
    parser = Parser(prog="clusterlab", description="Find the segments in a table, and report whether they are real.")
    parser.add_argument("--version", action="version", version=version("clusterlab"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Any, purpose: str) -> argparse.ArgumentParser:
        added = commands.add_parser(run.__name__, help=purpose, description=purpose)
        added.set_defaults(run=run)
        return added

    own = command(report, "Turn a table into an HTML report, a model and a list of who is in which segment.")
    own.add_argument("data", metavar="DATA", help="A table, or a study.yaml to run again.")
    own.add_argument("--out", metavar="DIR", type=Path, help="The folder to write to; by default reports/NAME.")
    own.add_argument("--template", help="summary, interpretation, tuning, sensitivity, consensus, or your own .ipynb.")
    own.add_argument("--templates", metavar="DIR", help="A folder of edited templates.")
    own.add_argument("-p", "--parameter", nargs=2, action="append", default=[], metavar=("NAME", "VALUE"),
                     help="A value for the notebook's parameters cell.")  # fmt: skip
    elsewhere = {*Presentation.model_fields, "read", "rfm"}
    add_flags(own, "the study", Settings, [name for name in Settings.model_fields if name not in elsewhere])
    add_flags(own, "the page", Presentation)
    add_flags(own, "reading the file", ReadOptions)
    add_flags(own, "preparation", PrepareOptions)
    add_flags(own, "a log of transactions, to segment by recency, frequency and spend", RfmOptions)

    own = command(assign, "Put new rows in the segments of a stored model.")
    own.add_argument("model", metavar="MODEL", type=Path, help="A model.json.")
    own.add_argument("data", metavar="DATA", type=Path, help="The new rows.")
    own.add_argument("--out", metavar="FILE", type=Path, required=True, help="The CSV file to write.")
    add_flags(own, "reading the file", ReadOptions)

    own = command(templates, "Copy the notebook and page templates out, to edit them.")
    own.add_argument("folder", metavar="DIR", type=Path)
    return parser
