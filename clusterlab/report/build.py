"""From a study to a folder of outputs: analyse, stage, run, collect, publish."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

from clusterlab.analysis import assignment
from clusterlab.analysis.curves import score_curves
from clusterlab.analysis.profile import profile
from clusterlab.analysis.stability import halves, robustness
from clusterlab.analysis.sweep import rivals
from clusterlab.analysis.verdict import judge
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.files import PathLike, as_path, explained, refuse_overwriting
from clusterlab.core.style import STYLE
from clusterlab.data import Source
from clusterlab.render.html import TEMPLATES
from clusterlab.report import page, rerun, staging
from clusterlab.report.folder import (
    CHANGES,
    MOVES,
    caution,
    check_replaceable,
    claimed,
    copied_again,
    output_names,
    publish,
    write_notebook,
    write_results,
    write_rows,
    write_study,
)
from clusterlab.report.kernel import Kernel, result
from clusterlab.report.study_file import DATA, STUDY
from clusterlab.report.templates import Notebook, Template, tags
from clusterlab.steps import deck
from clusterlab.steps.overview import title
from clusterlab.steps.solution import Solution

TO_CHANGES = f'<p class="changes"><a href="{CHANGES}">What has changed since the earlier report</a></p>'


def build(
    folder: Path,
    template: Template,
    parameters: Mapping[str, Any],
    source: Source,
    choose: Callable[[], Solution],
    pptx: bool | PathLike = False,
    overwrite: bool = False,
    changes: Callable[[Solution, Path], None] | None = None,
) -> Path:
    """Write the report, and give its page. `choose` gives the solution that the notebook starts from.

    The notebook owns the choice: the files hold whichever solution its page shows. `pptx` asks for a deck of it
    too, and may be the path of a slide master. With `overwrite`, nothing is kept of an earlier report in the folder.
    `changes` writes a refresh's two files to the stage.
    """
    html, ipynb, slides = (f"{template.name}.{kind}" for kind in ("html", "ipynb", "pptx"))
    master = None if isinstance(pptx, bool) else as_path(pptx)
    if master:
        deck.check(master)

    def claim(source: Source) -> list[str]:
        names = [html, ipynb, *[slides] * bool(pptx), *[CHANGES, MOVES] * bool(changes), *output_names(source)]
        refuse_overwriting(
            [*template.sources, *source.paths, *filter(None, [master])], [folder / name for name in names]
        )
        check_replaceable(folder / name for name in names)
        return names

    def check(solution: Solution) -> str:
        if overwrite:
            return ""
        rerun.check_keeps_work(solution, folder)
        return rerun.check_pages(solution, folder, rerun.other_pages(folder, claim(solution.context.source)))

    with claimed(folder), explained("write the report's working files in", gettempdir()):
        claim(source)
        with TemporaryDirectory(prefix="clusterlab-", ignore_cleanup_errors=True) as private:
            stage = Path(private)
            with Kernel(stage) as kernel:  # it does its imports during the analysis
                given = choose() if overwrite else rerun.with_stored_work(choose(), folder, bool(changes))
                given = replace(given, context=replace(given.context, source=copied_again(given.context)))
                if template.sources[0].parent == TEMPLATES == template.folders[0]:  # others may choose for themselves
                    check(given)
                analyse(given, template.name)
                values = {**parameters, **_echo(template, given), "data": str(stage / STUDY)}
                running = kernel.run(template.name, stage_run(given, template, stage, folder), values)
                write_results(given, stage)  # meanwhile; written again only if the notebook chooses otherwise
                converter = page.Converter(template)
                notebook = result(running)
            shown = collect(given, template, stage, folder)
            remarks = [caution(shown.context.source), check(shown)]
            write_notebook(notebook, values | {"data": STUDY}, stage / ipynb)
            text = converter.render(notebook, title=title(shown.context), accent=shown.context.settings.accent)
            if changes:
                changes(shown, stage)
            if changes or (not overwrite and folder / CHANGES in rerun.other_pages(folder, [])):
                text = text.replace("<main>", f"<main>{TO_CHANGES}", 1)
            (stage / html).write_text(text, encoding="utf-8")
            if pptx:
                deck.write(shown, stage / slides, master)
            names = claim(shown.context.source)  # a long run leaves time to save a file there
            publish(stage, folder, names, rerun.other_pages(folder, names) if overwrite else ())
    for remark in filter(None, remarks):
        print(remark)
    return page.Page(folder / html)


def analyse(solution: Solution, template: str) -> None:
    """Do the slow work here and not in the kernel, so that it uses any cluster and stays for the next report."""
    fits, sweep, choice = solution.fits, solution.context.sweep, solution.choice
    if template in ("report", "tuning"):
        for score in sweep.scores:
            fits.score(score, sweep.specs)
    if template in ("report", "sensitivity"):
        score_curves(fits, sweep, choice.spec)
        halves(fits, choice)
        robustness(fits, choice)
    if template in ("report", "consensus"):
        fits.run(rivals(fits, sweep, choice.spec, solution.k))
    judge(fits, choice)
    profile(fits, choice, solution.context.value, solution.context.fewest)
    assignment.model(fits, choice)
    solution.outcomes  # noqa: B018  (a kernel cannot read the caller's Dask frame)


def stage_run(solution: Solution, template: Template, stage: Path, folder: Path) -> Notebook:
    """Put the study where the kernel will find it, and give the notebook to run."""
    write_rows(solution.context, stage, folder)
    write_study(solution, stage, stage)
    staging.dump(replace(solution), stage / staging.GIVEN)  # a copy, without the tables that it has cached
    aside = [cell.source for cell in template.notebook.cells if "analyst" in tags(cell)]
    first = staging.call("begin", STYLE.model_dump(), str(template.folders[0].resolve() / "html"), aside)
    return template.bracketed(first, staging.call("finish"))


def collect(given: Solution, template: Template, stage: Path, folder: Path) -> Solution:
    """The solution that the page shows, with the stage's files brought into line with it."""
    if not (stage / staging.SHOWN).exists():  # papermill takes sys.exit() for success
        raise ClusterlabError(f"The {template.name} notebook stopped before its last cell. Take out its sys.exit().")
    shown = staging.load(stage / staging.SHOWN) or given
    if not isinstance(shown, Solution):
        unchanged = shown == (given.context.settings, given.choice, given.given, given.annotations)
        shown = given if unchanged else Solution(replace(given.context, settings=shown[0]), *shown[1:])
    if shown.context.source.paths == [(stage / DATA).resolve()]:  # the notebook read the staged copy afresh
        shown = replace(shown, context=replace(shown.context, source=given.context.source))
    if shown is not given:
        _check_nothing_lost(given, shown, template)
        write_rows(shown.context, stage, folder)
        write_results(shown, stage)
    write_study(shown, stage, folder)
    return shown


def _echo(template: Template, solution: Solution) -> dict[str, Any]:
    """The names of the user's own clusterers would mean nothing to a notebook."""
    settings = solution.context.settings
    return template.echo(settings.changed(algorithms=None) if solution.fits.custom else settings)


def _check_nothing_lost(given: Solution, shown: Solution, template: Template) -> None:
    """A notebook may choose for itself, but not at the cost of the analyst's names and merges."""
    same_fit = assignment.fingerprint(given.fits, given.spec) == assignment.fingerprint(shown.fits, shown.spec)
    merged = given.k < len(given.choice.numbers)
    unnamed = given.given.keys() & shown.names.keys() - shown.given.keys()
    untold = given.annotations.keys() & shown.names.keys() - shown.annotations.keys()
    if (given.given or given.annotations or merged) and (not same_fit or unnamed or untold or shown.k > given.k):
        raise ClusterlabError(
            f"The {template.name} notebook makes its own segments, so the names and merges that it was given would be "
            "lost, with any annotations. Let it start from study.segment(), or give it none: delete any `choice` from "
            "study.yaml."
        )
