"""A real cluster of separate processes, on loopback."""

import os
import pickle
import threading

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster
from pandas.testing import assert_frame_equal
from sklearn.base import BaseEstimator, ClusterMixin

import clusterlab as cl
from clusterlab.analysis.fits import Fits, Spec
from clusterlab.core import remote, work

MEMORY_LIMIT = 700e6


@pytest.fixture(scope="module")
def client():
    local = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    with (
        dask.config.set({"distributed.worker.profile.enabled": False}),
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            memory_limit=MEMORY_LIMIT,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            **local,
        ) as cluster,
        Client(cluster, set_as_default=False) as connected,
    ):
        yield connected


def answers(study):
    segments = study.segment()
    verdict = study.verdict()
    tables = [segments.table, study.tuning().table, study.sensitivity().table, study.consensus().table]
    return tables, (segments.stability, verdict.kind, verdict.reasons, segments.model)


def test_the_workers_do_every_fit_and_give_the_same_answers(client, shoppers, monkeypatch, capsys):
    options = {"k": range(2, 6), "scores": ["silhouette", "gap"]}
    tables, facts = answers(cl.Study(shoppers, **options))

    def never(*_):
        raise AssertionError("fitted on the caller")

    monkeypatch.setattr(Fits, "refit", never)
    monkeypatch.setattr(work, "QUIET_SECONDS", 0)
    study = cl.Study(shoppers, client=client, **options)
    remote_tables, remote_facts = answers(study)
    assert remote_facts == facts
    for theirs, ours in zip(remote_tables, tables, strict=True):
        assert_frame_equal(theirs, ours, check_exact=True)
    shown = "".join(capsys.readouterr())
    assert "Fitting:" in shown
    assert "Resampling:" in shown

    cuts = study._workspace.fits.run(Spec.of("ward", k) for k in range(2, 6)).values()
    assert len({id(cut.tree) for cut in cuts}) == 1


def test_the_rows_are_sent_once_and_the_client_is_never_stored(client, customers, options, monkeypatch):
    sent, send = [], remote.Workers._send

    def measured(self, function, *arguments):
        sent.append(b"".join(part for part in arguments if isinstance(part, bytes)))
        return send(self, function, *arguments)

    monkeypatch.setattr(remote.Workers, "_send", measured)
    study = cl.Study(customers(3_000), client=client, **options)
    assert min(study.segment().stability.values()) > 0.99
    rows = study._workspace.fits.points.X.tobytes()
    assert len(sent) > 30
    assert sum(rows in parcel for parcel in sent) == 1
    assert b"distributed" not in pickle.dumps(study)
    assert study.changed(k=4)._workspace.fits._workers


def test_a_worker_killed_in_the_middle_of_a_sweep(client, customers, tmp_path):
    class Bands(ClusterMixin, BaseEstimator):
        """The first time that it is asked for four, it tells the test which process it is in, and waits."""

        def __init__(self, n_clusters=2):
            self.n_clusters = n_clusters

        def fit(self, X, y=None):
            if self.n_clusters == 4 and not (tmp_path / "pid").exists():
                (tmp_path / "draft").write_text(str(os.getpid()))
                (tmp_path / "draft").rename(tmp_path / "pid")
                threading.Event().wait(60)
            self.labels_ = X[:, 0].argsort().argsort() * self.n_clusters // len(X)
            return self

    ours, killed = set(client.run(os.getpid).values()), []

    def kill():
        for _ in range(1200):
            if (tmp_path / "pid").exists() and (pid := int((tmp_path / "pid").read_text())) in ours:
                psutil.Process(pid).kill()
                killed.append(pid)
                return
            threading.Event().wait(0.05)

    killer = threading.Thread(target=kill)
    killer.start()
    study = cl.Study(customers(400), features=["x", "y"], algorithms=[Bands(), "ward"], k=range(2, 7), client=client)
    table = study.tuning().table
    killer.join()
    assert killed
    local = cl.Study(customers(400), features=["x", "y"], algorithms=[Bands(), "ward"], k=range(2, 7))
    assert_frame_equal(table, local.tuning().table)


def test_a_table_several_times_the_memory_of_the_workers(client, customers, options, tmp_path):
    parts, rows = 100, 10_000
    remarks = pd.array([letter * 4_400 for letter in "ab"], dtype="str")

    def part(number):
        table = customers(rows, number, number * rows)
        return table.assign(remark=remarks.take(np.where(table.index % 50, 0, 1)))

    assert parts * part(0).memory_usage(deep=True).sum() > 3 * 2 * MEMORY_LIMIT
    client.wait_for_workers(2)
    before = client.run(os.getpid)
    frame = dd.from_map(part, range(parts))
    study = cl.Study(frame, client=client, **options | {"ignore": ["group", "remark"]})
    study.report(tmp_path, template="summary")
    assert client.run(os.getpid) == before  # none ran out of memory

    truth = pd.concat([customers(rows, number) for number in range(parts)], ignore_index=True)
    written = pd.read_csv(tmp_path / "segments.csv")
    assert (written["customer_id"] == np.arange(parts * rows)).all()
    assert (written["segment"] == truth["group"]).mean() > 0.9999
    assert study.segment().sizes.tolist() == written["segment"].value_counts().tolist()
    means = study.segment().profile().table.query("column == 'spend'")["mean"]
    assert means.tolist() == pytest.approx(truth["spend"].groupby(written["segment"]).mean().tolist())
    assert not (tmp_path / "data.parquet").exists()
    assert "127.0.0.1" not in (tmp_path / "study.yaml").read_text()
    with pytest.raises(cl.ClusterlabError, match="data=frame"):
        cl.Study.open(tmp_path / "study.yaml")


def test_a_closed_client_is_one_line_and_loses_nothing(client, customers, options):
    with pytest.raises(cl.ClusterlabError, match=r"dask\.distributed\.Client"):
        cl.Study(customers(100), client="cluster")
    with Client(client.cluster, set_as_default=False) as brief:
        study = cl.Study(customers(300), client=brief, **options)
        sizes = study.segment().sizes
    with pytest.raises(cl.ClusterlabError, match="client is closed"):
        study.segment(k=4)
    assert study.segment().sizes.equals(sizes)
    assert study.changed(client=None).segment(k=4).k == 4
