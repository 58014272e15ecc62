"""A fitted segmentation as plain data: assign, save, load, export."""

from clusterlab.model.model import Model, load

__all__ = ["Model", "load"]
