"""A file or frame in, `Features` out: reading, column roles, preparation, transactions and text."""

from clusterlab.data.loading import load, to_table
from clusterlab.data.preparation import Preparation
from clusterlab.data.rfm import rfm
from clusterlab.data.varclus import varclus
from clusterlab.io.frames import snapshot
from clusterlab.io.reading import read

__all__ = ["Preparation", "load", "read", "rfm", "snapshot", "to_table", "varclus"]
