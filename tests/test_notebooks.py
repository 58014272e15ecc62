"""The worked notebooks run from any folder, and what their prose says is so."""

from pathlib import Path

import nbformat
import pytest
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).resolve().parents[1] / "notebooks").glob("*.ipynb"))

START = """
%reset -f
%cd -q {folder}
"""
# Widgets keep their errors to themselves, so look at what they show.
END = """
import gc, ipywidgets
from sklearn.metrics import adjusted_rand_score as ari
shown = [own.value for own in gc.get_objects() if issubclass(type(own), ipywidgets.HTML) and own.comm]
assert not [text for text in shown if 'class="cl-problem"' in text]
"""
CLAIMS = {
    "1-quick-start": """
assert segments.k == 5 and study.verdict().kind == "natural"
assert best == segments.sizes.idxmin() == shoppers.groupby(segments.labels)["yearly_spend"].sum().idxmax()
assert "Best customers" in page.read_text(encoding="utf-8")
""",
    "2-three-tactics": """
assert segments.k == 3 and sensitivity.table.query("algorithm == 'kmeans'")["k"].tolist() == [3, 3, 3]
assert min(segments.stability.values()) > 0.85
assert consensus.table.query("algorithm == 'kmeans' and other == 'ward'")["matched"].item() > 0.9
assert segments.compare(wine["cultivar"]).table.max(axis=1).sum() >= len(wine) - 8
assert min(halves.stability.values()) > 0.85 and halves.verdict().kind != "natural"
""",
    "3-rfm": """
assert 0.11 < segments.sizes[trade] / segments.sizes.sum() < 0.14
spent = (log["quantity"] * log["price"]).groupby(log["customer_id"].map(segments.labels)).sum()
assert spent[trade] > spent.sum() / 2
assert abs(typical["frequency"][lapsed] - typical["frequency"][regular]) <= 2 and typical["recency"][lapsed] > 120
assert win_back.index.isin(log["customer_id"][log["product"] == "Coffee pods"]).mean() > 0.95
assert "Coffee pods" in segments.profile().cards()._repr_html_()
assert verdict.persistence.stay > 0.55 and verdict.persistence.chance < 0.4 and verdict.persistence.by_recency
assert ari(by_mix.labels, segments.labels) > 0.6
""",
    "4-lopsided-segments": """
assert (100 * lopsided.sizes / len(accounts)).round().tolist() == [90, 5, 5]
assert segments.k == 5 and ari(accounts["kind"], segments.labels) > 0.98
assert ari(ordinary["kind"], inner.labels) > 0.9
assert even.sizes.between(0.05 * len(accounts), 0.35 * len(accounts)).all()
assert (even.labels[accounts["kind"] == "spender"].value_counts() > 100).sum() == 2
""",
    "5-odd-shapes": """
assert ari(points["shape"], kmeans.labels) < 0.5
assert all(own.k == 4 and ari(points["shape"], own.labels) > 0.9 for own in (dbscan, hdbscan, everyone))
assert everyone.labels.min() == 0 and study.segment(algorithm="dbscan", eps=0.05).k > 10
assert study.segment(algorithm="dbscan", eps=0.42).k < 4
scored = lambda own, name: cl.score(points[["x", "y"]], own.labels, name)
assert scored(kmeans, "silhouette") > scored(dbscan, "silhouette") and scored(kmeans, "dbcv") < scored(dbscan, "dbcv")
""",
    "6-documents": """
assert study.tuning().table.set_index("k")["silhouette"].idxmax() == 5 and ari(inbox["topic"], segments.labels) > 0.95
assert (table.nsmallest(3, "confidence")["message"].str.count(r"\\.") == 4).sum() >= 2
assert [inbox["topic"][segments.labels == own].mode()[0] for own in routed["segment"][:2]] == ["delivery", "sign-in"]
assert routed["unusual"].tolist() == [False, False, True] and routed["confidence"][2] == 0
""",
    "7-image-colours": """
assert study.sensitivity(two).table.query("score == 'silhouette'")["k"].item() == 2
assert mask[200:240, 240:260].mean() > 0.9 and not mask[:, :100].any()
assert any(note.code == "sampled" for note in study.notes)
""",
    "8-report-per-region": """
assert len(pages) == 4
assert all(f"Shoppers in the {region}" in page.read_text(encoding="utf-8") for region, page in pages.items())
assert (mix.max(axis=1) - mix.min(axis=1)).max() < 0.12
""",
    "9-weighted-survey": """
assert sorted(segments.names.values()) == ["Bargain hunters", "Food lovers", "Green shoppers", "In a hurry"]
change = shares["population"] - shares["sample"]
assert change["In a hurry"] > 0.04 and change["Food lovers"] < -0.02
lettered = set(banner.table.query("letters != ''")["column"])
assert lettered == {"age", "children", "would_switch"}
assert banner.table.query("segment_name == 'In a hurry' and level == '55+'")["value"].item() < 0.25
assert segments.names[segments.outcomes().table.set_index("segment")["mean"].idxmax()] == "Bargain hunters"
assert len(tool.columns) <= 6 and tool.accuracy > 0.85 and deck.stat().st_size
""",
}


@pytest.fixture(scope="module")
def kernel():
    """One kernel, emptied between notebooks, because starting one costs more than most of them."""
    manager = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    yield manager
    if manager.has_kernel:
        run_sync(manager.shutdown_kernel)(now=True)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_quietly_and_its_claims_hold(path, kernel, tmp_path):
    notebook = nbformat.read(path, 4)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)
    code = nbformat.v4.new_code_cell
    notebook.cells = [code(START.format(folder=tmp_path)), *notebook.cells, code(END + CLAIMS[path.stem])]
    client = NotebookClient(notebook, km=kernel, timeout=600, store_widget_state=False)
    try:
        client.execute()
    finally:
        client.kc.stop_channels()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert not [output.text for output in outputs if output.get("name") == "stderr"]
