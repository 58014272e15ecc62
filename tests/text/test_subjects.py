import numpy as np
import pandas as pd

import clusterlab as cl


def test_rows_that_follow_the_shared_curve_are_not_said_to_have_no_pattern():
    rng = np.random.default_rng(0)
    values = 10 + 1.5 * np.cos(np.arange(12) * np.pi / 6) + rng.normal(size=(300, 12))
    values[:40, 5] += 6
    table = pd.DataFrame(values, columns=[f"month_{number}" for number in range(1, 13)])
    study = cl.Study(table, blocks={"months": list(table)}, within={"months": "center"})
    assert "No clear pattern" not in study.segment(k=2, algorithm="kmeans").names.values()


def test_the_advice_does_not_start_with_a_mixed_bag():
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("bcdfgklmnprt"), 7)) for _ in range(60)]
    texts = [" ".join(rng.choice(words, 5)) for _ in range(200)]
    texts += [f"parcel delivery courier late {rng.choice(words)}" for _ in range(60)]
    study = cl.Study(pd.DataFrame({"message": texts}), features=["message"], k=2, algorithms="kmeans")
    names = study.segment().names
    assert names[0].startswith("Mixed")
    assert f"Start with “{names[1]}”" in study.summary().next_steps().blocks[0].items[0]
