"""Changes to some of a study's columns, as settings. Each says as little as it can, so the rest stay automatic."""

from collections.abc import Collection, Sequence
from typing import Any

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.settings import Role
from clusterlab.core.wording import listed, quoted
from clusterlab.data.batteries import RATINGS
from clusterlab.data.dataset import Column
from clusterlab.data.selection import UNUSED, expanded
from clusterlab.study import Study

LISTS = {"builds": "features", "describes": "describe", "outcome": "outcome", "unused": "ignore"}
ROW_WEIGHT = "row weight"


def uses(study: Study) -> dict[str, str]:
    """By column: a key of `LISTS`, or `ROW_WEIGHT`."""
    dataset = study.context.dataset
    named = dict.fromkeys(expanded(study.settings.outcome, dataset.table), "outcome")
    return {c.name: ROW_WEIGHT if c.name == dataset.row_weight else named.get(c.name, c.use) for c in dataset.columns}


def block_of(column: Column) -> str:
    """The name that `within` knows it by, if any. A block of the column alone only makes it build."""
    named = column.block if column.in_named_block and column.block != column.name else ""
    return named or (RATINGS if column.scale and column.use == "builds" else "")


def with_use(study: Study, names: Sequence[str], use: str, **options: Any) -> Study:
    settings, now = study.settings, uses(study)
    if use == ROW_WEIGHT and len(names) > 1:
        raise ClusterlabError("Only one column can weight the rows. Select that one alone.")
    if not (names := [name for name in names if now[name] != use]):
        return study.changed(**options)
    lists = {key: _without(study, own, names) for key in LISTS.values() if (own := getattr(settings, key)) is not None}
    if LISTS.get(use) in lists:
        lists[LISTS[use]] += names
    options |= lists | {"row_weight": None if settings.row_weight in names else settings.row_weight}
    if settings.outcome and not lists["outcome"]:
        options["guided"] = False
    if use == ROW_WEIGHT:
        options["row_weight"] = names[0]
    if use in ("unused", ROW_WEIGHT) and settings.value in names:
        options["value"] = None
    if use != "builds":
        options |= _blocks(study, names) | {
            "weights": {n: own for n, own in settings.weights.items() if n not in names}
        }
    study = _building(study.changed(**options), names) if use == "builds" else study.changed(**options)
    if refused := _others(study, names, use):
        raise ClusterlabError(
            f"An identifier or a constant cannot be used: {listed(map(quoted, refused))}. Change what it is read as."
        )
    return study


def with_role(study: Study, names: Sequence[str], role: Role) -> Study:
    """The columns keep their use, if the role allows one."""
    settings, before = study.settings, uses(study)
    options: dict[str, Any] = {"roles": settings.roles | dict.fromkeys(names, role)}
    if settings.value in names and role != "number":
        options["value"] = None
    if role in UNUSED:
        return with_use(study, names, "unused", **options)
    study = study.changed(**options)
    for use in ("builds", "describes"):
        study = with_use(study, [name for name in names if before[name] == use], use)
    return study


def with_weight(study: Study, names: Sequence[str], weight: float) -> Study:
    others = {name: own for name, own in study.settings.weights.items() if name not in names}
    return with_use(
        study.changed(weights=others | dict.fromkeys(names if weight != 1 else (), weight)), names, "builds"
    )


def with_block(study: Study, names: Sequence[str], block: str) -> Study:
    """A block's columns build. With no name, they leave any block and still build."""
    study = with_use(study, names, "builds")
    return with_use(study.changed(**_blocks(study, names, block.strip())), names, "builds")


def with_within(study: Study, block: str, method: str) -> Study:
    within = study.settings.within | {block: method}
    return study.changed(within={name: own for name, own in within.items() if own})


def with_prepare(study: Study, prepare: bool) -> Study:
    """Unprepared, every column builds unless the settings leave it out, so they must now say which do not."""
    if prepare or study.settings.features is not None:
        return study.changed(prepare=prepare)
    now = uses(study)
    aside = {LISTS[use]: [name for name in now if now[name] == use] for use in ("describes", "unused")}
    return study.changed(prepare=False, **aside)


def _building(study: Study, names: Sequence[str]) -> Study:
    """Insist on columns that would not build unasked: by a weight of 1 or, where that says nothing, a block of one.

    Naming `features` would do it too, but would also give every other category a whole vote.
    """
    if idle := _others(study, names, "builds"):
        study = study.changed(weights=dict.fromkeys(idle, 1) | study.settings.weights)
    if idle := _others(study, names, "builds"):
        weights = {name: own for name, own in study.settings.weights.items() if name not in idle}
        blocked = {column.name for column in study.context.dataset.columns if column.in_named_block}
        alone = {name: [*study.settings.blocks.get(name, ()), name] for name in idle if name not in blocked}
        study = study.changed(weights=weights, blocks=study.settings.blocks | alone)
    return study


def _blocks(study: Study, names: Sequence[str], block: str = "") -> dict[str, Any]:
    """The options that move `names` to `block`, or to none. A block that empties takes its `within` with it."""
    blocks = {name: _without(study, members, names) for name, members in study.settings.blocks.items()}
    if block:
        blocks[block] = [*blocks.get(block, ()), *names]
    within = {name: method for name, method in study.settings.within.items() if blocks.get(name) != []}
    return {"blocks": {name: members for name, members in blocks.items() if members}, "within": within}


def _without(study: Study, written: Sequence[str], names: Collection[str]) -> list[str]:
    """A range such as "W0:W51" is spelt out only if it loses a column."""
    members = expanded(written, study.context.dataset.table)
    return list(written) if set(members).isdisjoint(names) else [name for name in members if name not in names]


def _others(study: Study, names: Sequence[str], use: str) -> list[str]:
    now = uses(study)
    return [name for name in names if now[name] != use]
