import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.cli.flags import Parser, add_settings, given_settings
from clusterlab.core.settings import Settings

rng = np.random.default_rng(0)
TABLE = pd.DataFrame(rng.normal(size=(80, 6)), columns=["spend", "W0", "W1", "W2", "08:00", "09:00"]).assign(
    plan=rng.choice(["basic", "plus"], 80), profit=rng.normal(size=80)
)


def columns(**options):
    return {column.name: column for column in cl.Study(TABLE, **options).context.dataset.columns}


@pytest.mark.parametrize("prepare", [True, False])
def test_an_outcome_never_builds(prepare):
    profit = columns(outcome="profit", ignore="plan", prepare=prepare)["profit"]
    assert (profit.use, profit.outcome) == ("describes", True)


def test_a_block_is_a_list_or_a_range():
    found = columns(blocks={"weeks": "W0:W2", "hours": "08:00:09:00", "deal": ["plan", "profit"]})
    assert [c.block for c in found.values()] == [None, "weeks", "weeks", "weeks", "hours", "hours", "deal", "deal"]
    assert found["plan"].use == "builds"


def test_weights_and_blocks_add_to_the_features():
    found = columns(features="spend", weights={"plan": 2}, blocks={"weeks": "W0:W2"}, ignore="W1")
    expected = ["spend", "W0", "W2", "plan"]
    assert [name for name, c in found.items() if c.use == "builds"] == expected
    assert [name for name, c in found.items() if c.asked] == expected
    assert not any(c.asked for c in columns().values())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"outcome": "profit", "features": ["spend", "profit"]}, "both features and outcome"),
        ({"outcome": "profit", "ignore": "profit"}, "both outcome and ignore"),
        ({"outcome": "profit", "weights": {"profit": 2}}, "has a weight"),
        ({"outcome": "proft"}, "Did you mean 'profit'"),
        ({"blocks": {"a": ["spnd"]}}, "Did you mean 'spend'"),
        ({"blocks": {"a": "W0:W9"}}, "'W9'"),
        ({"blocks": {"a": "W2:W0"}}, "Write the range as W0:W2"),
        ({"blocks": {"a": "W0:W2", "b": ["W1"]}}, "both the blocks 'a' and 'b'"),
        ({"blocks": {"a": []}}, "blocks"),
        ({"min_share": 5}, "min_share"),
        ({"max_share": float("nan")}, "max_share"),
        ({"min_share": 0.3, "max_share": 0.2}, "must be above min_share"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(cl.ClusterlabError, match=message):
        columns(**options)


def test_flags_give_the_same_settings_as_python():
    add_settings(parser := Parser())
    flags = "--outcome profit --blocks weeks=W0:W2 deal=plan,spend --min-share 0.1 --max-share 0.6"
    blocks = {"weeks": "W0:W2", "deal": ["plan", "spend"]}
    expected = cl.Study(TABLE, outcome="profit", blocks=blocks, min_share=0.1, max_share=0.6).settings
    assert Settings.of(**given_settings(parser.parse_args(flags.split()), {})) == expected
    assert Settings.of(**expected.model_dump(mode="json")) == expected
