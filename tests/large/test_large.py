"""Large tables that do fit in memory."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.report.staging import GIVEN, Staged, dump


@pytest.mark.parametrize(("rows", "columns", "studied"), [(1_000_000, 3, 20_000), (30_000, 100, 10_000)])
def test_a_segment_of_half_a_per_cent_survives_the_sample(rows, columns, studied):
    rng = np.random.default_rng(3)
    group = np.sort(rng.choice(3, rows, p=[0.6, 0.395, 0.005]))
    centres = np.linalg.qr(rng.normal(size=(columns, 3)))[0].T * 16
    study = cl.Study(centres[group] + rng.normal(size=(rows, columns)), algorithms="kmeans", k=3, prepare=False)
    assert (study.segment().labels == group).all()
    note = study.notes[-1].message
    assert f"sample of {studied:,} of the {rows:,} rows" in note
    assert "standard error" in note


def test_the_kernel_maps_the_rows_instead_of_loading_them(customers, options, tmp_path):
    study = cl.Study(customers(50_000), **options)
    table = study.segment().table
    dump(study.solution(), tmp_path / GIVEN)
    assert (tmp_path / GIVEN).stat().st_size < (tmp_path / GIVEN).with_suffix(".arrays").stat().st_size / 10
    handed = cl.Study.open(Staged(tmp_path / "study.yaml"))
    assert not handed.context.view.points.X.flags.owndata
    pd.testing.assert_frame_equal(handed.segment().table, table)


def test_compiled_code_is_kept_when_the_install_cannot_be_written_to(tmp_path):
    install, cache = tmp_path / "install", tmp_path / "home" / "cache"
    install.mkdir()
    (install / "__pycache__").touch()  # blocks the folder for root too, which permissions would not
    (install / "twice.py").write_text("from clusterlab.core.geometry import kernel\n@kernel\ndef f(x): return 2 * x\n")
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment |= {"HOME": str(cache.parent), "XDG_CACHE_HOME": str(cache)}
    script = "from twice import f; print(f(2), sum(f.stats.cache_hits.values()))"
    runs = [subprocess.check_output([sys.executable, "-c", script], cwd=install, env=environment) for _ in range(2)]
    assert [run.split() for run in runs] == [[b"4", b"0"], [b"4", b"1"]]
