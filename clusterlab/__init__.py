"""Cluster analysis in Jupyter."""
