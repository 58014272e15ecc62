"""A typed frame in; a `Dataset` and its `View` out: column roles, transactions, and the encoders of each role."""

from clusterlab.data.dataset import Column, Dataset
from clusterlab.data.loading import Source, load, to_table
from clusterlab.data.view import Preparation, View

__all__ = ["Column", "Dataset", "Preparation", "Source", "View", "load", "to_table"]
