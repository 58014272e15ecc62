"""The ways in which a study sees its dataset, by name."""

from collections.abc import Callable
from dataclasses import dataclass, field

from clusterlab.core.cache import Cache, cached
from clusterlab.core.errors import require_known
from clusterlab.core.settings import Distance, PrepareOptions
from clusterlab.data.dataset import Dataset
from clusterlab.data.view import View

MAIN_VIEW = "main"
STORED = "stored "  # before a view's name: that view as a stored model prepared it


@dataclass(frozen=True, eq=False)
class Views:
    """Each is prepared when it is first asked for."""

    dataset: Dataset
    options: PrepareOptions
    distance: Distance = "euclidean"
    given: dict[str, View] = field(default_factory=dict)  # those that were prepared elsewhere
    cache: Cache = field(default_factory=Cache, repr=False)

    @cached
    def __getitem__(self, name: str) -> View:
        require_known("view", [name], [*PREPARE, *self.given])
        return self.given[name] if name in self.given else PREPARE[name](self)

    @property
    def competing(self) -> list[str]:
        """Those among which the recommendation chooses."""
        return [MAIN_VIEW]


PREPARE: dict[str, Callable[[Views], View]] = {
    MAIN_VIEW: lambda views: View.of(views.dataset, views.options, views.distance),
    "levels": lambda views: View.of_levels(views.dataset, views.options),
}
