import pytest

import clusterlab as cl


@pytest.mark.parametrize("name", ["shoppers", "transactions", "messages", "shapes", "accounts", "survey"])
def test_synthetic_tables_follow_their_size_and_seed(name):
    make = getattr(cl.datasets, name)
    table = make(120)
    assert (table["customer_id"].nunique() if name == "transactions" else len(table)) == 120
    assert table.equals(make(120)) and not table.equals(make(120, seed=1))
