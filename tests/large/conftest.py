import numpy as np
import pandas as pd
import pytest

from clusterlab.core.dtypes import TEXT


@pytest.fixture(scope="session")
def customers():
    """Draws three clear groups, with an identifier, a category, an amount with gaps, and the group itself."""

    def draw(rows, seed=0, first=0):
        rng = np.random.default_rng(seed)
        group = rng.choice(3, rows, p=[0.6, 0.3, 0.1])
        centres = np.array([[0, 0], [9, 0], [0, 9]])
        table = pd.DataFrame(centres[group] + rng.normal(size=(rows, 2)), columns=["x", "y"])
        return table.assign(
            customer_id=first + np.arange(rows),
            region=pd.array(["north", "south", "west"], dtype=TEXT)[np.minimum(group, rng.integers(3, size=rows))],
            spend=np.where(rng.random(rows) < 0.1, np.nan, rng.lognormal(3 + group)),
            group=group,
        )

    return draw


@pytest.fixture(scope="session")
def options():
    return {"features": ["x", "y"], "ignore": ["group"], "value": "spend", "algorithms": ["kmeans"], "k": 3}
