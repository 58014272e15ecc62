"""A file or frame in, `Features` out: reading, column roles, preparation, transactions and text."""

from clusterlab.data.loading import load, to_table
from clusterlab.data.preparation import Preparation
from clusterlab.data.reading import read

__all__ = ["Preparation", "load", "read", "to_table"]
