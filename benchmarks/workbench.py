"""How long the workbench takes to redraw when the k slider moves.

python benchmarks/workbench.py [DATA ...]

With no files it uses 200 and 100,000 synthetic shoppers. A time runs from the slider's new value to the finished HTML
in the kernel; the browser's painting is not in it. "First" is a k not drawn before, "again" one that was.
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
    start = time.perf_counter()
    control.value = value
    return time.perf_counter() - start


def measure(data, view):
    """A new study each time, so that no view gains from the profiles that another has made."""
    study = cl.Study(data)
    bench = cl.widgets.Workbench(study, study.segment(k=2, algorithm="kmeans"))
    panel = next(tab for tab in bench._tabs.children if isinstance(tab, cl.widgets.TuningPanel))
    panel._view.value = view
    with mock.patch.object(algorithms, "fit", wraps=algorithms.fit) as fit:
        first, again = (pd.Series([seconds(panel._k, k) for k in range(3, 13)]) for _ in range(2))
    if panel._message.value or bench.segments.k != 12:
        raise RuntimeError(f"The workbench did not follow the slider: {panel._message.value}")
    rows = len(bench.segments.labels)
    bench.close()
    return {
        "rows": rows,
        "view": view,
        "first, median s": first.median(),
        "first, worst s": first.max(),
        "again, median s": again.median(),
        "fits": fit.call_count,
    }


if __name__ == "__main__":
    matplotlib.use("Agg")
    tables = sys.argv[1:] or [cl.datasets.shoppers(200), cl.datasets.shoppers(100_000)]
    print(pd.DataFrame(measure(data, view) for data in tables for view in VIEWS).round(3).to_string(index=False))
