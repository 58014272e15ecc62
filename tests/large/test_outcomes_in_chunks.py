import dask.dataframe as dd
import numpy as np
from pandas.testing import assert_frame_equal

import clusterlab as cl
from clusterlab.large import chunks


def test_outcomes_cover_every_chunk_and_reach_the_page(customers, options, monkeypatch, tmp_path):
    table = customers(6_000)
    churn = np.random.default_rng(1).random(6_000) < 0.1 + 0.2 * table["group"]
    table["churn"] = churn.map({True: "Yes", False: "No"}).mask(table.index % 11 == 0)
    options = options | {"outcome": ["churn", "spend"]}
    whole = cl.Study(table, **options).segment().outcomes()
    monkeypatch.setattr(chunks, "HELD_ROWS", 1_000)
    monkeypatch.setattr(chunks, "FEWEST_HELD", 1_000)
    study = cl.Study(dd.from_pandas(table, 5), **options)
    assert study.context.dataset.chunks
    assert_frame_equal(study.segment().outcomes().table, whole.table)
    assert whole.gains().heading in study.report(tmp_path, template="summary").read_text("utf-8")
