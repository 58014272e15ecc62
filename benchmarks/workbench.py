"""How long the workbench takes to redraw when the k slider moves.

python benchmarks/workbench.py [DATA ...]

With no files it uses 200 and 100,000 synthetic shoppers. A time runs from the slider's new value to the finished HTML
in the kernel; the browser's painting is not in it. "First" is a k not drawn before, "again" one that was. "Open" is
the wait for the view itself. CPU time adds up all threads.
"""

import sys
import time
from unittest import mock

import matplotlib
import pandas as pd

import clusterlab as cl
from clusterlab import algorithms
from clusterlab.widgets.tuning import VIEWS


def seconds(control, value):
    wall, cpu = time.perf_counter(), time.process_time()
    control.value = value
    return {"wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu}


def measure(data, view):
    """A new study each time, so that no view gains from the profiles that another has made."""
    study = cl.Study(data)
    bench = cl.widgets.Workbench(study, study.segment(k=2, algorithm="kmeans"))
    place = list(cl.widgets.TABS).index("Tuning")
    panel, start = bench._tabs.children[place], time.perf_counter()
    bench._tabs.selected_index, panel._view.value = place, view
    opening, [slider] = time.perf_counter() - start, panel._k.children
    with mock.patch.object(algorithms, "fit", wraps=algorithms.fit) as fit:
        first, again = (pd.DataFrame([seconds(slider, k) for k in range(3, 13)]) for _ in range(2))
    if panel._message.value or bench.segments.k != 12:
        raise RuntimeError(f"The workbench did not follow the slider: {panel._message.value}")
    rows = len(bench.segments.labels)
    bench.close()
    return {
        "rows": rows,
        "view": view,
        "open s": opening,
        "first, median s": first["wall"].median(),
        "first, worst s": first["wall"].max(),
        "first, worst CPU s": first["cpu"].max(),
        "again, median s": again["wall"].median(),
        "fits": fit.call_count,
    }


if __name__ == "__main__":
    matplotlib.use("Agg")
    tables = sys.argv[1:] or [cl.datasets.shoppers(200), cl.datasets.shoppers(100_000)]
    print(pd.DataFrame(measure(data, view) for data in tables for view in VIEWS).round(3).to_string(index=False))
