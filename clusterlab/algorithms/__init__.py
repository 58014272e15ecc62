"""Clustering algorithms behind one interface: points in, a partition out."""

from clusterlab.algorithms.catalogue import ALGORITHMS
from clusterlab.algorithms.fitting import fit
from clusterlab.algorithms.record import Algorithm, Parameter
from clusterlab.algorithms.rules import CentresRule, ExamplesRule, MixtureRule, Rule, rule
from clusterlab.algorithms.sklearn_adapter import adopt, by_name

__all__ = [
    "ALGORITHMS",
    "Algorithm",
    "CentresRule",
    "ExamplesRule",
    "MixtureRule",
    "Parameter",
    "Rule",
    "adopt",
    "by_name",
    "fit",
    "rule",
]
