"""The type of a column of text."""

import pandas as pd

# In pandas 2, "str" means Python objects, and turns a missing value into the word "nan".
TEXT = pd.api.types.pandas_dtype("string[pyarrow_numpy]" if pd.__version__.startswith("2.") else "str")
