"""The inside of `Segments`, which every exhibit, file and widget about them draws on."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import pandas as pd

from clusterlab.analysis.fits import Choice, Fits, Spec
from clusterlab.analysis.profile import Profile
from clusterlab.analysis.workspace import Workspace
from clusterlab.core.types import Fit, Labels
from clusterlab.display import naming
from clusterlab.display.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False)
class Answer:
    """A choice among one study's fits, and the names that the analyst has `given` its segments."""

    workspace: Workspace
    choice: Choice
    given: Mapping[int, str] = field(default_factory=dict)

    @classmethod
    def of(cls, workspace: Workspace, spec: Spec) -> Self:
        """A fit's clusters as they come: numbered by size, none merged or named."""
        return cls(workspace, workspace.choice(spec))

    @property
    def fits(self) -> Fits:
        return self.workspace.fits

    @property
    def spec(self) -> Spec:
        return self.choice.spec

    @property
    def fit(self) -> Fit:
        return self.fits.partition(self.spec)

    @property
    def k(self) -> int:
        """The number of segments, which merges make fewer than the fit's clusters."""
        return len(set(self.choice.numbers))

    @property
    def title(self) -> str:
        """The algorithm's."""
        return self.fits.title(self.spec.algorithm)

    @property
    def is_recommendation(self) -> bool:
        found = None if self.given else self.workspace.recommendation_if_any()
        return found is not None and self.choice == self.workspace.choice(found.spec)

    @cached_property
    def labels(self) -> Labels:
        """For every row in memory, in canonical order."""
        return self.workspace.labels(self.choice)

    @property
    def studied_labels(self) -> Labels:
        """For the rows that were fitted, which may be a sample."""
        return self.fits.labels(self.choice)

    @property
    def ids(self) -> pd.Series | None:
        """The identifier column, in input order."""
        features = self.workspace.features
        return features.table[features.id_column].take(features.position) if features.id_column else None

    @property
    def profile(self) -> Profile:
        return self.workspace.profile(self.choice)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.workspace.features, self.workspace.settings)

    @cached_property
    def names(self) -> dict[int, str]:
        return naming.names(self.profile, self.vocabulary, self.given)

    def in_input_order(self, table: pd.DataFrame) -> pd.DataFrame:
        features = self.workspace.features
        return table.take(features.position).set_axis(features.index)
