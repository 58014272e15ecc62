"""The `clusterlab` command."""

from clusterlab.cli.commands import main

__all__ = ["main"]
