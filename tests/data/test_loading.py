import os

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import clusterlab as cl
from clusterlab import read
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.settings import DataSettings
from clusterlab.data import Preparation, load, to_table
from clusterlab.data.views import MAIN_VIEW, Views
from clusterlab.io.writing import parquet_bytes

EXAMPLES = int(os.environ.get("EXAMPLES", "1"))
N = 300
rng = np.random.default_rng(2)
TABLE = pd.DataFrame(
    {
        "id": [f"C{n:04d}" for n in range(N)],
        "spend": (rng.lognormal(5, 1.3, N) * (rng.random(N) > 0.1)).round(2),
        "age": np.where(rng.random(N) < 0.05, np.nan, rng.integers(18, 80, N)),
        "rating": rng.integers(1, 6, N),
        "town": [f"town {n}" for n in rng.integers(25, size=N)],
        "tier": rng.choice(["10+", "none", "some"], N),
        "Region": rng.integers(1, 4, N),
        "joined": pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(700, size=N), unit="D"),
    }
)
MIXED = DataSettings(features=list(TABLE)[1:])


def viewed(source, settings):
    return Views(load(source, settings), settings.preparation, settings.distance)[MAIN_VIEW]


@pytest.fixture(scope="module")
def fitted():
    return viewed(TABLE, MIXED)


def test_every_row_comes_out_once_with_its_values(fitted):
    view = fitted
    assert sorted(view.dataset.order) == list(range(N))
    assert view.dataset.table.id.tolist() == TABLE.id[view.dataset.order].tolist()
    np.testing.assert_array_equal(view.dataset.table.age, TABLE.age[view.dataset.order])
    assert view.points.X.flags.c_contiguous and np.isfinite(view.points.X).all()


@pytest.mark.parametrize("options", [MIXED, DataSettings(), DataSettings(features=["rating", "tier"])])
def test_row_order_column_order_and_units_change_nothing(options):
    before, after = viewed(TABLE, options), viewed(TABLE.sample(frac=1, random_state=0).iloc[:, ::-1], options)
    np.testing.assert_array_equal(after.points.X, before.points.X)
    assert after.dataset.table.id.tolist() == before.dataset.table.id.tolist() and after.steps == before.steps
    rescaled = viewed(TABLE.assign(spend=(TABLE.spend * 100).round(), age=TABLE.age * 12), options)
    np.testing.assert_allclose(rescaled.points.X, before.points.X, atol=1e-7)


def test_the_columns_of_an_array_may_come_in_any_order():
    values = TABLE[["spend", "age", "rating"]].to_numpy()
    np.testing.assert_array_equal(*(viewed(x, DataSettings()).points.X for x in (values, values[:, ::-1])))


def test_a_stored_preparation_repeats_the_coordinates_and_holds_no_identifier(fitted):
    view = fitted
    preparation = view.preparation
    stored = preparation.model_dump_json()
    again = Preparation.model_validate_json(stored)
    np.testing.assert_array_equal(again.transform(to_table(TABLE, MIXED, again))[view.dataset.order], view.points.X)
    assert "C00" not in stored and again.width == view.points.X.shape[1] == len(view.preparation.sources)


@pytest.mark.parametrize("rows", [0, 1, 2, 40])
def test_a_few_new_rows_are_read_as_the_training_file_was(tmp_path, rows):
    table = TABLE.assign(
        spend=TABLE.spend.round() / 1000 + 1.001, joined=TABLE.joined.where(TABLE.index > 1, "2022-02-03")
    )
    for name, part in (("all.csv", table), ("new.csv", table.head(rows))):
        part.to_csv(tmp_path / name, sep=";", decimal=",", date_format="%d/%m/%Y", float_format="%.3f", index=False)
    view = viewed(
        tmp_path / "all.csv", MIXED.model_copy(update={"read": MIXED.read.model_copy(update={"decimal": ","})})
    )
    preparation = view.preparation
    X = preparation.transform(to_table(tmp_path / "new.csv", DataSettings(), preparation))
    np.testing.assert_array_equal(X, view.points.X[np.argsort(view.dataset.order)[:rows]])


def test_new_rows_may_have_gaps_extra_columns_and_unseen_levels(fitted):
    preparation = fitted.preparation
    new = (
        TABLE.head(3)
        .assign(town=["Atlantis", None, TABLE.town[2].upper()], spend=None, extra="1,234")
        .rename(columns={"age": "Age"})
    )
    X = preparation.transform(to_table(new, MIXED, preparation))
    town = np.array(preparation.sources) == "town"
    assert np.isfinite(X).all() and not X[:2, town].any()
    np.testing.assert_array_equal(X[2, town], preparation.transform(TABLE)[2, town])


def test_new_rows_must_have_the_columns(fitted):
    with pytest.raises(ClusterlabError, match="lacks 'age'"):
        to_table(TABLE.drop(columns="age"), MIXED, fitted.preparation)
    with pytest.raises(ClusterlabError, match="'age' held numbers"):
        to_table(TABLE.assign(age="old"), MIXED, fitted.preparation)


@pytest.mark.parametrize("before", [("Yes", "No"), (1, 0), (True, False)])
def test_a_flag_may_be_written_another_way_in_new_rows(before):
    def flagged(yes, no):
        return TABLE.assign(member=np.where(TABLE.rating > 3, yes, no))

    options = DataSettings(features=["spend", "member"])
    preparation = viewed(flagged(*before), options).preparation
    expected = preparation.transform(flagged(*before))
    for now in [("y", "n"), ("TRUE", "FALSE"), (1, 0), (True, False)]:
        np.testing.assert_array_equal(preparation.transform(to_table(flagged(*now), options, preparation)), expected)


def test_a_recoded_category_is_refused_and_one_new_level_is_not(fitted):
    with pytest.raises(ClusterlabError, match=r"'Region' held .* now holds only others"):
        to_table(TABLE.assign(Region=TABLE.Region.map({1: "north", 2: "south", 3: "west"})), MIXED, fitted.preparation)
    assert len(to_table(TABLE.assign(Region=4), MIXED, fitted.preparation)) == N


FRAMES = {
    "polars": lambda: pl.from_pandas(TABLE),
    "lazy polars": lambda: pl.from_pandas(TABLE).lazy(),
    "nullable": TABLE.convert_dtypes,
    "arrow": lambda: TABLE.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda: TABLE.astype(object),
    "text": lambda: TABLE.astype(str),
    "mixed objects": lambda: TABLE.assign(spend=[x if n % 2 else f"${x:,}" for n, x in enumerate(TABLE.spend)]),
    "categorical": lambda: TABLE.astype({"town": "category", "Region": "category"}),
    "repeated index": lambda: TABLE.set_axis([7] * N),
    "two-level index": lambda: TABLE.set_axis(pd.MultiIndex.from_product([range(N // 2), ["a", 1]])),
    "id as index": lambda: TABLE.set_index("id"),
    "zones": lambda: TABLE.assign(joined=TABLE.joined.dt.tz_localize("Asia/Tokyo")),
}


@pytest.mark.parametrize("kind", FRAMES)
def test_any_frame_and_its_snapshot_load_alike(fitted, tmp_path, kind):
    source = FRAMES[kind]()
    (tmp_path / "data.parquet").write_bytes(parquet_bytes(source))
    for view in (viewed(source, MIXED), viewed(tmp_path / "data.parquet", MIXED)):
        np.testing.assert_array_equal(view.points.X, fitted.points.X)
        assert view.dataset.table[view.dataset.id_column].tolist() == fitted.dataset.table.id.tolist()


def test_the_source_is_untouched_and_its_index_kept():
    source = TABLE.astype(str).set_axis(range(N, 0, -1)).set_axis(range(8), axis=1)
    copy = source.copy()
    view = viewed(source, DataSettings(features=[1, 2]))
    pd.testing.assert_frame_equal(source, copy)
    assert (
        view.dataset.index.equals(source.index) and view.dataset.names(use="builds") == ["1", "2"] and not source.attrs
    )


def test_what_reading_set_aside_reaches_the_study(tmp_path):
    (tmp_path / "titled.csv").write_text("Our customers\n" + TABLE.to_csv(index=False), encoding="utf-8")
    (tmp_path / "data.parquet").write_bytes(parquet_bytes(read(tmp_path / "titled.csv")))
    assert "lines_set_aside" in [note.code for note in viewed(tmp_path / "data.parquet", DataSettings()).dataset.notes]


CELLS = [
    st.floats(),
    st.integers(-(2**63), 2**63 - 1),
    st.sampled_from([0, 0, 0, 1, 2, 999, None]),
    st.sampled_from([0.0, 1e-300, 0.1, 0.1 + 1e-17, 1e99]),
    st.sampled_from(["a", "A", "", "1,5", "$2", "01/02/2024", "31/02/2024", "the card is late again", None, 3, True]),
    st.text(max_size=4),
    st.booleans() | st.none(),
    st.dates(),
]


@pytest.mark.filterwarnings("error")
def test_components_of_rows_that_do_not_vary():
    with pytest.raises(ClusterlabError, match="do not vary"):
        viewed(pd.DataFrame({"a": [1.5, 1.5, 1.5, 9, 9]}), DataSettings(prepare={"pca": 0.9, "codes": {"a": [9]}}))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(max_examples=60 * EXAMPLES, deadline=None, derandomize=EXAMPLES == 1, database=None)
@given(st.data())
def test_any_table_gives_features_or_a_clear_error(data):
    rows, kinds = (
        data.draw(st.sampled_from([5, 9, 30])),
        data.draw(st.lists(st.sampled_from(CELLS), min_size=1, max_size=4)),
    )
    table = pd.DataFrame(
        {f"c{n}": data.draw(st.lists(kind, min_size=rows, max_size=rows)) for n, kind in enumerate(kinds)}
    )
    options = data.draw(
        st.sampled_from([{}, {"features": list(table)}, {"distance": "gower"}, {"prepare": {"pca": 0.9, "thin": True}}])
    )
    try:
        view = viewed(table, DataSettings(**options))
        preparation = view.preparation
    except ClusterlabError:
        return
    assert len(view) == rows and np.isfinite(view.points.X).all()
    assert Preparation.model_validate_json(preparation.model_dump_json()) == preparation


@pytest.mark.parametrize("separator", ["\t", ";", "|"])
def test_a_frame_read_with_the_wrong_separator_is_refused(shoppers, tmp_path, separator):
    shoppers.to_csv(tmp_path / "table.csv", sep=separator, index=False)
    with pytest.raises(cl.ClusterlabError, match="only column seems to be several"):
        cl.Study(pd.read_csv(tmp_path / "table.csv"))
