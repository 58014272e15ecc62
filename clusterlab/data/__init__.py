"""A file or frame in, `Features` out: reading, column roles, preparation, transactions and text."""

from clusterlab.data.frames import snapshot
from clusterlab.data.loading import load, to_table
from clusterlab.data.preparation import Preparation
from clusterlab.data.reading import read
from clusterlab.data.transactions import rfm
from clusterlab.data.variables import varclus

__all__ = ["Preparation", "load", "read", "rfm", "snapshot", "to_table", "varclus"]
