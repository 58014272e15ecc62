"""Which of the page's exhibits make the deck. python-pptx is imported only when one is written."""

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.files import PathLike, as_path, refuse_overwriting
from clusterlab.render.blocks import Bullets, Chart, Checks, Facts, Masthead
from clusterlab.render.exhibit import Exhibit
from clusterlab.steps import overview, themes
from clusterlab.steps.outcomes import Outcomes
from clusterlab.steps.solution import Solution


def write(solution: Solution, path: PathLike, template: PathLike | None = None) -> None:
    """`template` is the user's own master, a .pptx or .potx."""
    from clusterlab.render import master, pptx

    if as_path(path).suffix.lower() != ".pptx":
        raise ClusterlabError(f"A deck's name must end in .pptx; got {path}.")
    refuse_overwriting([*solution.context.source.paths, *([as_path(template)] if template else [])], [path])
    blank = master.load(template, solution.context.settings.accent)
    pptx.write(exhibits(solution), path, blank)


def check(template: PathLike) -> None:
    """Refuse a bad master before the analysis, and not after it."""
    from clusterlab.render import master

    master.load(template)


def exhibits(solution: Solution) -> list[Exhibit]:
    from clusterlab.steps.profile import Profile
    from clusterlab.steps.summary import Summary
    from clusterlab.steps.verdict import Verdict

    summary, outcomes, profile, verdict = Summary(solution), Outcomes(solution), Profile(solution), Verdict(solution)
    cover, answer, trust = overview.masthead(solution.context), summary.answer(), verdict.explanation()
    cautions = [caution for block in cover.blocks if isinstance(block, Masthead) for caution in block.cautions]
    # The answer keeps its cautions. The verdict's grounds, and remarks on the choice, wait for the slide on trust.
    remarks = [block for block in answer.blocks if isinstance(block, Bullets)]
    kept = [block for block in answer.blocks if isinstance(block, Chart | Checks)]
    sizes = outcomes.rates() if outcomes.lead else profile.sizes()
    steps, actions, small_print = summary.next_steps(), summary.actions(), summary.basis()
    proposed = [Facts({actions.heading: "\n\n".join(own.items)}) for own in actions.blocks if isinstance(own, Bullets)]
    basis = Facts({small_print.heading: overview.basis(solution, solution.vocabulary.phrase)})
    return [
        cover,
        answer.changed(blocks=[*kept, Bullets(cautions)]),
        sizes.changed(blocks=[overview.shares(solution)]),
        outcomes.gains(),
        *(outcomes.rates().changed(heading=outcomes.finding(second)) for second in outcomes.shown[1:2]),
        steps.changed(blocks=[*steps.blocks, *proposed]),
        summary.notes(),
        Profile(themes.of(solution) or solution).cards(),
        trust.changed(blocks=[*trust.blocks, *remarks, basis], caption=small_print.caption),
    ]
