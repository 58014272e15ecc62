import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.analysis.checks import dominant_column
from clusterlab.core.types import Finding
from clusterlab.steps.verdict import MESSAGES, REMEDIES
from clusterlab.text.reasons import Speaker

rng = np.random.default_rng(0)
TABLE = pd.DataFrame(rng.normal(size=(500, 4)), columns=["income", "age", "visits", "tenure"])
TABLE["wealth"] = TABLE.income + rng.normal(0, 0.6, 500)
TABLE["plan"] = rng.choice(["basic", "plus"], 500)


def worded(view, labels):
    (status, reason, remedy, _), say = dominant_column(view, labels), Speaker({}, str).say
    return Finding(reason.code, say(reason, MESSAGES), status, say(remedy, REMEDIES) if remedy else "")


def check(labels, features=tuple(TABLE)):
    view = cl.Study(TABLE, features=features).context.view
    return worded(view, np.asarray(labels, int)[view.dataset.order])


def test_a_deciding_column_is_named_with_the_next_best_of_its_group():
    finding = check(np.digitize(TABLE.income, [-0.5, 0.5]))
    assert finding.status == "failed" and finding.message.startswith("The column income alone")
    assert "stand in for it is wealth" in finding.message and "'income'" not in finding.remedy


def test_a_deciding_block_is_named_whole_and_the_remedy_drops_it():
    study = cl.Study(
        TABLE, blocks={"means": ["income", "wealth"], "use": "visits:tenure"}, weights={"income": 2, "age": 3}
    )
    view = study.context.view
    finding = worded(view, (view.dataset.table["income"] > 0).to_numpy(int))
    assert finding.status == "failed" and finding.message.startswith("The columns income and wealth, which belong")
    left = eval(finding.remedy, {"study": study}).context.dataset.building
    assert {c.name: (c.weight, c.block) for c in left} == {
        "age": (3, None),
        "visits": (None, "use"),
        "tenure": (None, "use"),
    }


def test_a_category_can_overshadow_and_has_no_stand_in():
    finding = check(np.where(TABLE.index < 20, -1, TABLE.plan == "plus"))
    assert (
        finding.status == "failed" and "plan alone places 100%" in finding.message and "stand in" not in finding.message
    )


def test_segments_that_need_several_columns_pass():
    assert check((TABLE.income > 0) + 2 * (TABLE.age > 0)).status == "passed"


def test_columns_that_agree_pass():
    assert check(TABLE.income > 0, ["income", "wealth"]).status == "passed"


@pytest.mark.parametrize(("labels", "features"), [(TABLE.income > 0, ["income"]), (np.zeros(500), ["income", "age"])])
def test_not_applicable(labels, features):
    assert check(labels, features).status == "not applicable"


@pytest.mark.parametrize("others", [3, 12])
def test_the_remedy_runs_as_printed_and_keeps_the_outcome_out(others):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(200, others + 2))).add_prefix("x")
    study = cl.Study(table, describe=["x1"])
    view = study.context.view
    changed = eval(worded(view, (view.dataset.table["x0"] > 0).to_numpy(int)).remedy, {"study": study})
    assert changed.columns["use"].tolist() == ["describes"] * 2 + ["builds"] * others
