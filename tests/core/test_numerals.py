import pytest

from clusterlab.core.wording import beside, decimal, spanning


@pytest.mark.parametrize(("value", "shown"), [(0.7496, 0.74), (0.75, 0.75), (0.7449, 0.74), (0.596, 0.6)])
def test_a_figure_is_never_rounded_up_to_a_bar_that_it_misses(value, shown):
    assert beside(value, 0.75, 0.85) == shown


def test_signs_stay_legible():
    assert [decimal(-0.001), decimal(-0.25), spanning("1", "2"), spanning("−3", "2")] == [
        "0.00",
        "−0.25",
        "1–2",
        "−3 to 2",
    ]
