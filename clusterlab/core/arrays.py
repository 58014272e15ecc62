"""Names for the arrays that pass between layers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.floating[Any]]  # (rows, columns)
Vector = NDArray[np.floating[Any]]  # (rows,)
Labels = NDArray[np.signedinteger[Any]]  # (rows,), clusters from 0
Rows = NDArray[np.signedinteger[Any]]  # positions of rows
Mask = NDArray[np.bool_]

NO_SEGMENT, NO_SEGMENT_NAME = -1, "No segment"
