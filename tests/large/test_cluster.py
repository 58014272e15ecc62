"""A real cluster of separate processes, on loopback."""

import os
import pickle
import sys
import threading
import time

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
from clusterlab import algorithms
from clusterlab.analysis.fits import Spec
from clusterlab.core import threads
from clusterlab.core.dtypes import TEXT

MEMORY_LIMIT = 700e6


@pytest.fixture(scope="module")
def client():
    local = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    with (
        # A worker that paused for want of memory would hang the tests; one that dies fails them.
        dask.config.set({"distributed.worker.profile.enabled": False, "distributed.worker.memory.pause": False}),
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


def test_the_workers_do_every_fit_and_give_the_same_answers(client, shoppers, monkeypatch, capsys, request):
    options = {"k": range(2, 6), "scores": ["silhouette", "gap"]}
    tables, facts = answers(cl.Study(shoppers, **options))

    def never(frame, event, _):
        if event == "call" and frame.f_code is algorithms.fit.__code__:
            fitted_here.append(frame.f_locals["algorithm"].name)

    fitted_here = []
    request.addfinalizer(lambda: (sys.setprofile(None), threading.setprofile(None)))
    sys.setprofile(never)
    threading.setprofile(never)
    monkeypatch.setattr(threads, "QUIET_SECONDS", 0)
    monkeypatch.setattr(threads.Progress, "stream", sys.stderr)
    study = cl.Study(shoppers, client=client, **options)
    remote_tables, remote_facts = answers(study)
    assert remote_facts == facts
    assert not fitted_here
    for theirs, ours in zip(remote_tables, tables, strict=True):
        assert_frame_equal(theirs, ours, check_exact=True)
    shown = "".join(capsys.readouterr())
    assert "Fitting:" in shown
    assert "Resampling:" in shown

    cuts = study.context.fits.run(Spec.of("ward", k) for k in range(2, 6)).values()
    assert len({id(cut.tree.linkage) for cut in cuts}) == 1


def test_only_the_coordinates_are_sent_and_the_client_is_never_stored(client, customers, options, monkeypatch):
    sent, submit = [], client.submit
    monkeypatch.setattr(client, "submit", lambda load, job, **more: sent.append(job) or submit(load, job, **more))
    study = cl.Study(customers(3_000).assign(remark="confidential"), client=client, **options)
    assert min(study.segment().stability.values()) > 0.99
    rows = study.context.view.points.X.tobytes()
    assert 1 < len(sent) < 10, "one job for each batch of fits or resamples"
    assert max(job.count(rows) for job in sent) == 1
    assert not any(b"confidential" in job for job in sent)
    assert b"distributed" not in pickle.dumps(study)
    assert study.changed(k=4).context.fits.client is client


@pytest.fixture
def fatal(client, tmp_path):
    """A function that gets the first of our workers to call it killed on the spot."""
    client.wait_for_workers(2)
    ours, killed, mark = set(client.run(os.getpid).values()), [], tmp_path / "pid"
    over = threading.Event()

    def call():
        if os.getpid() in ours and not mark.exists():
            draft = mark.with_name(str(os.getpid()))
            draft.write_text(draft.name)
            draft.rename(mark)
            time.sleep(60)

    def watch():
        while not over.wait(0.05):
            if mark.exists():
                killed.append(int(mark.read_text("utf-8")))
                psutil.Process(killed[0]).kill()
                return

    watcher = threading.Thread(target=watch)
    watcher.start()
    yield call
    over.set()
    watcher.join()
    assert killed


def test_a_worker_killed_in_the_middle_of_a_sweep(client, customers, fatal):
    class Bands(ClusterMixin, BaseEstimator):
        def __init__(self, n_clusters=2):
            self.n_clusters = n_clusters

        def fit(self, X, y=None):
            if self.n_clusters == 4:
                fatal()
            self.labels_ = X[:, 0].argsort().argsort() * self.n_clusters // len(X)
            return self

    options = {"features": ["x", "y"], "algorithms": [Bands(), "ward"], "k": range(2, 7)}
    there, here = (cl.Study(customers(400), client=where, **options).tuning().table for where in (client, None))
    assert_frame_equal(there, here)


def test_a_worker_killed_in_the_middle_of_a_pass(client, customers, options, fatal, tmp_path):
    def part(number):
        if number == 7 and (tmp_path / "sampled").exists():
            fatal()
        return customers(20_000, number, number * 20_000)

    frame = dd.from_map(part, range(12))
    study = cl.Study(frame, client=client, **options)
    (tmp_path / "sampled").touch()
    assert_frame_equal(study.segment().profile().table, cl.Study(frame, **options).segment().profile().table)
    assert study.segment().sizes.sum() == 240_000


def test_a_restarted_cluster_is_sent_the_rows_again(client, customers, options):
    study = cl.Study(customers(500), client=client, **options)
    study.segment()
    client.restart()  # which also gives the next test workers that hold nothing from compiling
    assert study.segment(k=4).k == 4


def test_a_table_several_times_the_memory_of_the_workers(client, customers, options, tmp_path):
    parts, rows = 100, 10_000
    remarks = pd.array([letter * 3_000 for letter in "ab"], dtype=TEXT)

    def part(number):
        table = customers(rows, number, number * rows)
        return table.assign(remark=remarks.take(np.where(table.index % 50, 0, 1)))

    assert parts * part(0).memory_usage(deep=True).sum() > 4 * MEMORY_LIMIT
    client.wait_for_workers(2)
    before = client.run(os.getpid)
    frame = dd.from_map(part, range(parts))
    study = cl.Study(frame, client=client, **options | {"ignore": ["group", "remark"]})
    page = study.report(tmp_path).read_text(encoding="utf-8")
    assert client.run(os.getpid) == before  # none ran out of memory

    truth = pd.concat([customers(rows, number) for number in range(parts)], ignore_index=True)
    written = pd.read_csv(tmp_path / "segments.csv")
    assert (written["customer_id"] == np.arange(parts * rows)).all()
    assert (written["segment"] == truth["group"]).mean() > 0.9999
    assert study.segment().sizes.tolist() == written["segment"].value_counts().tolist()
    means = study.segment().profile().table.query("column == 'spend'")["mean"]
    assert means.tolist() == pytest.approx(truth["spend"].groupby(written["segment"]).mean().tolist())
    assert "1,000,000 customers" in page
    assert "Medians, ranges" in page
    assert len(page) < 5e6
    assert not (tmp_path / "data.parquet").exists()
    assert "127.0.0.1" not in (tmp_path / "study.yaml").read_text("utf-8")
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
