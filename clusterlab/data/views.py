"""The ways in which a study sees its dataset, by name."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from clusterlab.core.cache import Cache, cached
from clusterlab.core.errors import ClusterlabError, require_known
from clusterlab.core.settings import Distance, PrepareOptions
from clusterlab.core.threads import ONE_THREAD
from clusterlab.data.batteries import could_centre, items_of
from clusterlab.data.dataset import Dataset
from clusterlab.data.view import View
from clusterlab.data.votes import with_votes
from clusterlab.data.weighting import HEAVY

MAIN_VIEW, NUMBERS, RANKS, LEVELS, GUIDED = "main", "numbers", "ranks", "levels", "guided"
CENTRED = "centred"
STORED = "stored "  # before a view's name: that view as a stored model prepared it
RANKED_SHARE = 0.02  # of all the row weights
WHISPER = 1e-4  # a vote that moves no row, and yet lets a guide see the column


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

    @cached
    def voted(self) -> Dataset:
        with ONE_THREAD.held():
            return with_votes(self.dataset, self.options.balance)

    @property
    def has_numbers_alone(self) -> bool:
        """Whether the numbers should be tried without the categories, which can hide the shape of groups."""
        building = self.voted().building
        categories = [column for column in building if column.role == "category"]
        numbers = sum(column.role == "number" for column in building)
        return self.distance == "euclidean" and numbers > 1 and {column.asked for column in categories} == {False}

    @property
    def has_ranks(self) -> bool:
        """Whether there are numbers, and the user has left their scaling to us."""
        options = self.options
        left_to_us = options.scale == "auto" and options.skew is True and options.cap and not options.pca
        numbers = any(column.role == "number" and not column.within for column in self.dataset.building)
        weights = self.dataset.weights  # a very heavy row takes up a stretch of ranks, which would pass for a valley
        even = self.dataset.drawn is None or weights.max() <= max(RANKED_SHARE * weights.sum(), HEAVY * weights.mean())
        return left_to_us and self.distance == "euclidean" and numbers and bool(even)

    @property
    def has_centred(self) -> bool:
        """Whether there are rating batteries, and the user has not said how to take them."""
        return self.distance == "euclidean" and could_centre(self.voted().building)

    @property
    def is_text(self) -> bool:
        """Whether the rows are texts: only those build, or only vectors that stand beside one."""
        building = self.voted().building
        texts = any(column.role == "text" and column.use != "unused" for column in self.dataset.columns)
        return texts and all(column.role == "text" or column.form == "vector" for column in building)

    @property
    def has_levels(self) -> bool:
        blended = self.options.pca or self.distance == "cosine" or self.dataset.names(use="builds", role="text")
        return not blended and not any(column.within for column in self.dataset.building)


def _numbers_alone(views: Views) -> View:
    if not views.dataset.names(use="builds", role="number"):
        raise ClusterlabError("No number builds the segments, so there is no view of the numbers alone. Use 'main'.")
    categories = (column for column in views.dataset.building if column.role == "category")
    reason = "these segments come from the numbers alone"
    dataset = views.dataset.with_columns(replace(column, use="describes", reason=reason) for column in categories)
    return Views(dataset, views.options, views.distance)[MAIN_VIEW]


def _centred(views: Views) -> View:
    """People use a scale differently, so each answer is taken against its respondent's own average."""
    if not (items := items_of(views.voted().building)):
        raise ClusterlabError("No rating battery builds the segments, so there is nothing to centre. Use 'main'.")
    centred = (replace(item, within="center", block=None) for item in items)
    return View.of(views.voted().with_columns(centred), views.options, views.distance)


def _guided(views: Views) -> View:
    if not any(column.guides for column in views.dataset.columns):
        raise ClusterlabError("Guided segments need an outcome. Give the study outcome= and guided=True.")
    if views.distance != "euclidean":
        raise ClusterlabError(f"Guided segments cannot use {views.distance} distance. Leave distance or guided out.")
    # A total, or a category that is unrelated to the other columns, may still tell of the outcome.
    voted = set(views.voted().names(use="builds"))
    silent = (replace(column, vote=WHISPER) for column in views.dataset.building if column.name not in voted)
    options = views.options.model_copy(update={"scale": "rank"}) if views.has_ranks else views.options
    return View.of(views.voted().with_columns(silent), options).guided()


PREPARE: dict[str, Callable[[Views], View]] = {
    MAIN_VIEW: lambda views: View.of(views.voted(), views.options, views.distance),
    NUMBERS: _numbers_alone,
    RANKS: lambda views: View.of(views.voted(), views.options.model_copy(update={"scale": "rank"}), views.distance),
    LEVELS: lambda views: View.of_levels(views.voted(), views.options),
    CENTRED: _centred,
    GUIDED: _guided,
}
