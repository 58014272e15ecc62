"""Tables larger than memory, and work on a cluster. No other package knows Dask."""
