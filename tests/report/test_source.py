import gc

import pytest

import clusterlab as cl


def test_a_changed_study_keeps_the_index_that_it_was_given(shoppers):
    table = shoppers.set_index(["region", "customer_id"])
    study = cl.Study(table, algorithms="kmeans", k=3).changed(random_state=1)
    assert study.segment().labels.index.equals(table.index)


@pytest.mark.filterwarnings("error")
def test_a_report_of_a_frame_keeps_its_rows_and_leaves_no_socket_open(shoppers, notebook, tmp_path):
    study = cl.Study(shoppers.set_index(["region", "customer_id"]), algorithms="kmeans", k=3)
    study.report(tmp_path / "out", template=notebook("1 + 1"))
    gc.collect()
    again = cl.Study.open(tmp_path / "out" / "study.yaml")
    assert again.segment().labels.tolist() == study.segment().labels.tolist()
