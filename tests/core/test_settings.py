import subprocess
import sys

import numpy as np
import pytest

import clusterlab as cl
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.settings import Settings, typed
from clusterlab.core.wording import numeral, percent


@pytest.mark.parametrize("k", ["2-4", "2,3,4", range(2, 5), [4, 2, 3, 3], np.arange(2, 5)])
def test_every_way_to_write_a_range_of_k(k):
    assert Settings.of(k=k).k == (2, 3, 4)


@pytest.mark.parametrize("k", ["two", "5-2", 1, 0, [], 2.5, range(2, 10**12), "2-999999999"])
def test_a_bad_k_is_refused_at_once(k):
    with pytest.raises(cl.ClusterlabError, match="k: expected"):
        Settings.of(k=k)


def test_a_misspelt_option_gets_a_suggestion():
    with pytest.raises(cl.ClusterlabError, match="Did you mean 'features'"):
        Settings.of(feature=["a"])


def test_one_name_stands_for_a_list_and_only_algorithms_split_on_commas():
    settings = Settings.of(features="a,b", algorithms="kmeans, ward")
    assert (settings.features, settings.algorithms) == (("a,b",), ("kmeans", "ward"))


def test_presentation_is_no_part_of_the_analysis():
    assert Settings.of(title="A").same_analysis(Settings.of(title="B"))
    assert not Settings.of(k=3).same_analysis(Settings.of(k=4))


def test_numbers_read_well():
    values = [1234567.0, 1987.0, 24.5, 0.004567, -3.0, 0.0]
    assert [numeral(value) for value in values] == ["1,230,000", "1,987", "24.5", "0.00457", "−3", "0"]
    shares = [0, 0.0002, 0.004, 0.225, 0.996, 0.99999, 1]
    assert [percent(share) for share in shares] == ["0%", "<0.1%", "0.4%", "23%", "99.6%", ">99.9%", "100%"]


def test_importing_the_package_loads_no_library():
    code = "import clusterlab, sys; print(sorted({'pandas', 'numba', 'matplotlib'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_every_public_name_resolves():
    assert dir(cl) == sorted(cl.__all__)
    assert all(getattr(cl, name) is not None for name in cl.__all__)


def test_typed_text_is_what_it_spells():
    values = [typed(text) for text in ("3", "1e-3", " .5 ", "true", "tied", "")]
    assert [repr(value) for value in values] == ["3", "0.001", "0.5", "True", "'tied'", "None"]


@pytest.mark.parametrize(
    ("prepare", "message"),
    [
        ({"scale": "minmax"}, r"prepare\.scale: .*'robust'"),
        ({"scal": "robust"}, r"prepare\.scal: "),
        ({"pca": "two"}, r"prepare\.pca: .*integer"),
        ("maybe", "prepare: .*boolean"),
    ],
)
def test_a_mistake_in_preparation_names_its_step(prepare, message):
    with pytest.raises(ClusterlabError, match=message):
        Settings.of(prepare=prepare)
