"""Clustering algorithms behind one interface: `Points` in, a `Fit` out."""

from clusterlab.algorithms.catalogue import ALGORITHMS
from clusterlab.algorithms.fitting import Algorithm, Parameter, fit
from clusterlab.algorithms.prototypes import rule
from clusterlab.algorithms.rules import StoredRule
from clusterlab.algorithms.sklearn_adapter import adopt, by_name
from clusterlab.core.types import Rule

__all__ = ["ALGORITHMS", "Algorithm", "Parameter", "Rule", "StoredRule", "adopt", "by_name", "fit", "rule"]
