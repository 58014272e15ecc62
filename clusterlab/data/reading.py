"""A file in, a frame out."""

from pathlib import Path
from typing import Any

import pandas as pd

from clusterlab.core.errors import ClusterlabError


def read(path: str | Path, **options: Any) -> pd.DataFrame:
    """Read a table."""
    path = Path(path)
    if not path.is_file():
        raise ClusterlabError(f"There is no file {str(path)!r}.")
    if path.suffix == ".parquet":
        return pd.read_parquet(path)
    return pd.read_csv(path, sep=None, engine="python")
