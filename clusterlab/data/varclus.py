"""Variable clustering of a table's columns."""

from typing import Any

import numpy as np
import pandas as pd

from clusterlab.core.errors import ClusterlabError, require_known
from clusterlab.core.settings import ReadOptions
from clusterlab.core.types import Labels, Matrix, Rows
from clusterlab.data.roles import guess
from clusterlab.io.casting import as_numbers
from clusterlab.io.inference import Hints
from clusterlab.io.reading import typed_table

SEARCHED_COLUMNS = 40  # the search phase costs an eigendecomposition for each column and move


def varclus(
    data: Any,
    *,
    columns: list[str] | None = None,
    max_eigenvalue: float = 1.0,
    max_groups: int | None = None,
    correlation: bool | None = None,
) -> pd.DataFrame:
    """Group the columns that measure the same thing, by variable clustering as in SAS's PROC VARCLUS.

    Parameters
    ----------
    data : a path, frame or array of shape (rows, columns), or a correlation matrix
    columns : those to group; by default the numeric ones, without ID columns and constants
    max_eigenvalue : a group is split while its second eigenvalue exceeds this
    max_groups : the most groups to make
    correlation : whether `data` is a correlation matrix; by default, if it is symmetric with ones on its diagonal

    Returns
    -------
    A row for each `column`: its `group`, its squared correlation with its own group's first principal component
    (`r2_own`) and with the next closest (`r2_next`), `ratio` = (1 - own) / (1 - next), and whether it is the group's
    `representative`, the one with the lowest ratio.
    """
    if not max_eigenvalue >= 0 or (max_groups is not None and max_groups < 1):
        raise ClusterlabError("max_eigenvalue must be 0 or more, and max_groups 1 or more.")
    table = typed_table(data, ReadOptions(), Hints())
    numeric = [name for name in table.columns if table[name].dtype.kind in "biuf"]
    given = correlation is not False and len(table) == len(numeric) > 0
    if given:
        square = table[numeric].to_numpy(float)
        given = np.allclose(square, square.T, atol=1e-6) and np.allclose(np.diag(square), 1)
    if correlation and not given:
        raise ClusterlabError("A correlation matrix must be square and symmetric, with ones on its diagonal.")
    require_known("numeric column", map(str, columns or ()), numeric)
    usable = [name for name in numeric if given or guess(name, table[name]).role not in ("identifier", "constant")]
    names = list(dict.fromkeys(map(str, columns))) if columns else usable
    if len(names) < 2 or len(table) < 2:
        raise ClusterlabError("Variable clustering needs at least two numeric columns and two rows.")
    if given:
        places = [numeric.index(name) for name in names]
        matrix = square[np.ix_(places, places)]
    else:
        values = pd.DataFrame({name: as_numbers(table[name]) for name in names})
        missing = values.isna().to_numpy().any()
        matrix = values.corr().fillna(0).to_numpy(copy=True) if missing else correlations(values.to_numpy().T)
        np.fill_diagonal(matrix, 1)
    return cluster_variables(matrix, names, max_eigenvalue=max_eigenvalue, max_groups=max_groups)


def correlations(z: Matrix) -> Matrix:
    """Between the rows of `z`; a constant row is related to nothing."""
    centred = z - z.mean(axis=1, keepdims=True)
    centred /= np.linalg.norm(centred, axis=1, keepdims=True) + 1e-300
    matrix = centred @ centred.T
    np.fill_diagonal(matrix, 1)
    return matrix


def cluster_variables(
    correlation: Matrix, names: list[str], *, max_eigenvalue: float = 1.0, max_groups: int | None = None
) -> pd.DataFrame:
    """Divisive variable clustering, after the description of PROC VARCLUS in the SAS/STAT User's Guide."""
    labels = np.zeros(len(names), np.int64)
    while labels.max() + 1 < (max_groups or len(names)):
        groups = _members(labels)
        second = [_eigenvalue(correlation, members, 2) for members in groups]
        if max(second) <= max_eigenvalue + 1e-9:
            break
        members = groups[int(np.argmax(second))]
        labels[members[_split(correlation[np.ix_(members, members)]) == 1]] = len(groups)
    return _summary(correlation, names, labels)


def _members(labels: Labels) -> list[Rows]:
    return [np.flatnonzero(labels == group) for group in range(labels.max() + 1)]


def _eigenvalue(correlation: Matrix, members: Rows, rank: int = 1) -> float:
    return float(np.linalg.eigvalsh(correlation[np.ix_(members, members)])[-rank]) if len(members) >= rank else 0.0


def _explained(correlation: Matrix, labels: Labels) -> float:
    return sum(_eigenvalue(correlation, members) for members in _members(labels))


def _r2(correlation: Matrix, labels: Labels) -> Matrix:
    """Each column's squared correlation with each group's first principal component."""
    columns = []
    for members in _members(labels):
        values, vectors = np.linalg.eigh(correlation[np.ix_(members, members)])
        columns.append((correlation[:, members] @ vectors[:, -1]) ** 2 / values[-1])
    return np.column_stack(columns)


def _split(correlation: Matrix) -> Labels:
    """Two groups: from the first two components after quartimax rotation, then improved by reassignment."""
    vectors = np.linalg.eigh(correlation)[1][:, -2:]
    plane = vectors[:, 1] + 1j * vectors[:, 0]
    plane = plane * np.exp(-0.25j * np.angle(np.sum(plane**4)))  # in two dimensions the rotation has a closed form
    lean = np.abs(correlation @ plane.imag) - np.abs(correlation @ plane.real)
    labels = (lean > 0).astype(np.int64)
    labels[lean.argmin()], labels[len(lean) - 1 - lean[::-1].argmax()] = 0, 1
    while True:
        nearest = _r2(correlation, labels).argmax(axis=1)
        moves = [nearest]
        if len(labels) <= SEARCHED_COLUMNS:
            moves += list(labels ^ np.eye(len(labels), dtype=np.int64))
        best = max(
            [labels, *(move for move in moves if move.min() < move.max())],
            key=lambda move: round(_explained(correlation, move), 9),
        )
        if best is labels:
            return labels
        labels = best


def _summary(correlation: Matrix, names: list[str], labels: Labels) -> pd.DataFrame:
    by_size = np.argsort([-round(_eigenvalue(correlation, members), 9) for members in _members(labels)], kind="stable")
    labels = np.argsort(by_size)[labels]
    r2 = _r2(correlation, labels).clip(max=1)
    own = r2[np.arange(len(labels)), labels]
    others = np.where(labels[:, None] == np.arange(r2.shape[1]), 0, r2)
    following = others.max(axis=1) if r2.shape[1] > 1 else np.full(len(labels), np.nan)
    ratio = (1 - own) / np.maximum(1 - following, 1e-12)
    table = pd.DataFrame({"column": names, "group": labels, "r2_own": own, "r2_next": following, "ratio": ratio})
    table = table.take(np.lexsort((-own.round(9), np.nan_to_num(ratio).round(9), labels))).reset_index(drop=True)
    return table.assign(representative=~table["group"].duplicated())
