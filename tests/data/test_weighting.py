"""Row weights, as they are read."""

import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.cli import main
from clusterlab.core.types import effective_size


def survey(rows: int = 60) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    return pd.DataFrame({"x": rng.normal(size=rows), "y": rng.normal(size=rows), "wt": rng.lognormal(size=rows)})


def test_weights_follow_their_rows_and_neither_build_nor_describe():
    frame = survey().rename(columns={"wt": "z"})
    dataset = cl.Study(frame, row_weight="z").context.dataset
    assert dataset.row_weight == "z"
    assert dataset.weights.tolist() == frame["z"].take(dataset.order).tolist()
    assert dataset.names(use="unused") == ["z"]
    assert cl.Study(frame).context.dataset.weights.tolist() == [1] * len(frame)


def test_effective_size():
    assert effective_size(np.full(7, 1e200)) == 7
    assert effective_size(np.array([1.0, 1, 2, 0])) == pytest.approx(16 / 6)
    assert effective_size(np.zeros(0)) == 0


@pytest.mark.parametrize(
    ("bad", "said"), [(-1, "negative"), (np.nan, "missing"), (np.inf, "infinite"), ("heavy", "not a number")]
)
def test_one_bad_weight_is_refused(bad, said):
    frame = survey()
    frame["wt"] = [bad, *frame["wt"][1:]]
    with pytest.raises(cl.ClusterlabError, match=f"'wt' is .*{said}.* in 1 row"):
        cl.Study(frame, row_weight="wt")


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"sample_weight": "wt"}, "row_weight='wt'"),
        ({"weights": "wt"}, "row_weight='wt'"),
        ({"weights": np.ones(60)}, "row_weight='wt'"),
        ({"weights": survey()["wt"]}, "row_weight='wt'"),
        ({"row_weight": survey()["wt"]}, "name of one column"),
        ({"row_weight": "wgt"}, "Did you mean 'wt'"),
        ({"row_weight": "wt", "features": ["x", "wt"]}, "neither builds nor describes"),
        ({"row_weight": "none"}, "above 0 in 0 rows"),
        ({"row_weight": "wt", "rfm": {"customer": "x", "date": "y", "amount": "wt"}}, "cannot weight transactions"),
        ({"row_weight": "lone"}, "Trim the weights"),
        ({"row_weight": "words"}, "not a number in 60 rows"),
    ],
)
def test_mistakes_name_their_remedy(options, said):
    with pytest.raises(cl.ClusterlabError, match=said):
        cl.Study(survey().assign(none=0, lone=[1e6] + [1] * 59, words=["a", "b"] * 30), **options)


def test_a_survey_weight_that_is_not_used_is_pointed_out():
    frame = survey().rename(columns={"wt": "survey_weight"})
    [note] = cl.Study(frame).notes
    assert (note.code, note.status, note.remedy) == ("unweighted", "advice", "row_weight='survey_weight'")
    for settled in ({"row_weight": "survey_weight"}, {"ignore": "survey_weight"}):
        assert "unweighted" not in [note.code for note in cl.Study(frame, **settled).notes]


def test_the_page_and_the_terminal_give_the_line_that_weights_them(tmp_path, capsys):
    survey().rename(columns={"wt": "survey_weight"}).to_csv(tmp_path / "survey.csv", index=False)
    [masthead] = cl.Study(tmp_path / "survey.csv").masthead().blocks
    assert masthead.cautions[0].startswith("These figures are unweighted")
    assert masthead.cautions[0].endswith("row_weight='survey_weight'")
    main(["report", str(tmp_path / "survey.csv"), "--k", "2", "--template", "summary", "--out", str(tmp_path / "out")])
    assert "--row-weight 'survey_weight'" in capsys.readouterr().err
