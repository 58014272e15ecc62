"""Cluster analysis in Jupyter: how many groups there are, whether they are real, and who is in them.

Start with `Study("customers.csv")`.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING
from typing import Any as _Any

if _TYPE_CHECKING:
    from clusterlab import datasets, plot, widgets
    from clusterlab.core.errors import ClusterlabError
    from clusterlab.core.style import style
    from clusterlab.data.rfm import rfm
    from clusterlab.data.varclus import varclus
    from clusterlab.io.reading import read
    from clusterlab.model import Model, load
    from clusterlab.scores import score
    from clusterlab.study import Segments, Study
    from clusterlab.study.estimator import Segmenter

__all__ = [
    "ClusterlabError",
    "Model",
    "Segmenter",
    "Segments",
    "Study",
    "datasets",
    "load",
    "plot",
    "read",
    "rfm",
    "score",
    "style",
    "varclus",
    "widgets",
]

# Each name is imported on first use, so that `import clusterlab` and the command line start at once.
_HOMES = {
    "ClusterlabError": "core.errors",
    "Model": "model",
    "Segmenter": "study.estimator",
    "Segments": "study",
    "Study": "study",
    "load": "model",
    "read": "io.reading",
    "rfm": "data.rfm",
    "score": "scores",
    "style": "core.style",
    "varclus": "data.varclus",
}


def __getattr__(name: str) -> _Any:
    if name in _HOMES:
        return getattr(_import_module(f"clusterlab.{_HOMES[name]}"), name)
    if name in __all__:
        return _import_module(f"clusterlab.{name}")
    if name == "__version__":
        return _import_module("importlib.metadata").version("clusterlab")
    raise AttributeError(f"module 'clusterlab' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
