"""What one run of an algorithm gives."""

from dataclasses import dataclass, field

import numpy as np

from clusterlab.core.arrays import Labels, Mask, Matrix, Rows, Vector

Scalar = bool | int | float | str | None


@dataclass(frozen=True, eq=False)
class Tree:
    """A hierarchy in SciPy's linkage format."""

    linkage: Matrix
    leaves: Rows  # the row that each leaf stands for


@dataclass(frozen=True, eq=False)
class Mixture:
    """Gaussian components, one per cluster."""

    weights: Vector  # (k,)
    means: Matrix  # (k, columns)
    covariances: Matrix  # (k, columns, columns)


@dataclass(frozen=True, eq=False)
class Partition:
    """A label for every row, from 0, largest cluster first, with whatever else the algorithm learned."""

    labels: Labels
    parameters: dict[str, Scalar] = field(default_factory=dict)  # as used, automatic values included
    fitted_rows: int | None = None  # set when the fit used a sample and the rest were assigned
    centres: Matrix | None = None  # set when every label is exactly the nearest of these
    mixture: Mixture | None = None  # set when every label is exactly the likeliest component
    bic: float | None = None
    tree: Tree | None = None
    core: Mask | None = None  # density methods: core rows, as against border rows and noise
    reach: Vector | None = None  # DBSCAN: sorted k-distances, whose knee gave eps
    agreement: Vector | None = None  # ensemble: how often each row was grouped with its cluster
    consensus: Matrix | None = None  # ensemble: co-assignment among `consensus_rows`
    consensus_rows: Rows | None = None

    @property
    def k(self) -> int:
        return int(self.labels.max(initial=-1)) + 1

    @property
    def sizes(self) -> Rows:
        return np.bincount(self.labels[self.labels >= 0], minlength=self.k)
