"""Opening a stored study. The model beside it is the record, so its segments outlive any change of defaults."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from clusterlab.algorithms.rules import ExamplesRule
from clusterlab.analysis.assignment import clusters
from clusterlab.analysis.carrying import stored_view
from clusterlab.analysis.fits import Choice, Fits, Spec
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.settings import Role, Settings
from clusterlab.core.types import NO_SEGMENT, Finding, Fit, Labels, Rows, contingency
from clusterlab.data import Dataset, Preparation, View
from clusterlab.data.views import MAIN_VIEW, STORED, Views
from clusterlab.io.reading import read
from clusterlab.model import Model, load
from clusterlab.report.folder import SEGMENTS
from clusterlab.report.study_file import MODEL, StoredChoice, StudyFile
from clusterlab.steps.solution import Context, Reopened, wording

MISSED = 0.01  # the share of its own rows that a model may put elsewhere, beyond those that it records
OUTSIDE = "The study's `choice` lies outside its `k` or `algorithms`, and is used. To follow those, delete `choice`."
DATA_CHANGED = Finding(
    "data_changed",
    "The data has changed since this study was saved, so the segments may differ from those reported then.",
    "failed",
)

Opener = Callable[[Settings], Context]
Opened = tuple[Context, StoredChoice | None]


def reopen(record: StudyFile, folder: Path, settings: Settings, opener: Opener) -> Opened:
    """The study under `settings`, which are the stored ones with any options, and what is left of its choice."""
    if record.choice and not record.digests.settings and not record.choice.is_within(record.settings):
        # With no digest, an edit cannot be told from a choice that was made outside the settings.
        warnings.warn(OUTSIDE, stacklevel=3)
    # A changed analysis has no use for the model, except to learn what format 1 left unsaid.
    wanted = record.from_format_1 or (record.expects_model and settings.same_analysis(record.settings))
    if not (wanted and (folder / MODEL).exists()):
        return _reopen(record, folder, settings, opener, None)
    try:
        return _reopen(record, folder, settings, opener, load(folder))
    except ClusterlabError as error:
        opened = _reopen(record, folder, settings, opener, None)  # a fault that is not the model's is raised here
        warnings.warn(f"The segments are found afresh, without {folder / MODEL}. {error}", stacklevel=3)
        return opened


def _reopen(record: StudyFile, folder: Path, settings: Settings, opener: Opener, model: Model | None) -> Opened:
    same, choice = settings.same_analysis(record.settings), record.choice
    _require(not model or record.may_own(model))
    if record.from_format_1 and settings.read.fractions is None:  # it read a sheet's 12% as 0.12
        settings = settings.changed(read=settings.read.model_copy(update={"fractions": True}))
    if record.from_format_1 and settings.features is None:
        settings = settings.changed(features=_first_default(settings, opener, model))
    if record.from_format_1 and "scale" not in (options := settings.preparation).model_fields_set:
        settings = settings.changed(prepare=options.model_copy(update={"scale": "standard"}))
    context = _with_roles(settings, opener, model) if model else opener(settings)
    if not same:
        return context, None
    if record.edited:
        return context, choice and choice.after_edit(settings)
    if not model or DATA_CHANGED in context.notes:
        return context, _as_first_prepared(context.fits.views, choice) if record.from_format_1 and choice else choice
    return _as_recorded(record, folder, context, model)


def _as_recorded(record: StudyFile, folder: Path, context: Context, model: Model) -> Opened:
    """The model's segments as the study's choice, or an error if the model turns out to be another study's."""
    k = len(model.numbers) if context.fits.algorithm(model.algorithm).takes_k else None
    choice = record.choice or StoredChoice(algorithm=model.algorithm, k=k, parameters=model.parameters)
    settings = context.settings
    if record.from_format_1:  # it has no digest to show an edit
        building, columns = set(context.fits.views.dataset.names(use="builds")), set(model.preparation.columns)
        _require(columns <= building if settings.preparation.thin else columns == building)
        _require(record.choice is not None or choice.is_within(settings))
    fits, spec = _adopt(context.fits, Spec.of(model.algorithm, k, model.parameters, model.view), model, folder)
    now, then = _sizes(model, clusters(fits, spec))
    _require(np.abs(now / now.sum() - then / then.sum()).max() <= MISSED + model.baseline.missed)

    names = {number: name for number, name in model.names.items() if record.keeps_names and number not in choice.names}
    recommended = record.choice is None or record.digests.recommendation is not None
    reopened = Reopened(Choice(spec, model.numbers, model.issued), names, wording(record.settings), recommended)
    context = replace(context, fits=fits, reopened=reopened)
    numbers = choice.numbers or (model.numbers if model.is_as_fitted else None)  # ties must not fall another way
    choice = choice.model_copy(update={"view": spec.view, "numbers": numbers})
    if record.from_format_1 and choice.names and not choice.names.items() & model.names.items():
        choice.solution(context)  # only the fingerprint can show that the names were made for these segments
    return context, choice.model_copy(update={"fingerprint": None})


def _require(condition: bool) -> None:
    if not condition:
        raise ClusterlabError("It was made from other data or settings.")


def _first_default(settings: Settings, opener: Opener, model: Model | None) -> list[str] | None:
    """What empty `features` meant in format 1: the numbers, and the categories too if those were fewer than two."""
    aside = {*settings.describe, *settings.outcome, *settings.ignore}
    if settings.prepare is False:  # every column, as it still does
        return None
    if model and not settings.preparation.thin:
        names = list(model.preparation.columns)
    else:
        dataset = opener(settings).fits.views.dataset
        usable = [c for c in dataset.columns if c.use != "unused" and c.name not in aside]
        usable = [c for c in usable if dataset.table[c.name].isna().mean() <= 0.5]
        names, categories = ([c.name for c in usable if c.role == role] for role in ("number", "category"))
        if not names and len(categories) < 2:  # text, if there is any
            return None
        names += categories if len(names) < 2 or settings.distance == "gower" else []
    return [name for name in (*names, *settings.weights) if name not in aside]


def _as_first_prepared(views: Views, choice: StoredChoice) -> StoredChoice:
    """A choice in format 1's view, where only near-duplicate numbers shared a vote and no category had to earn one."""
    dataset = views.dataset
    numbers = [c for c in dataset.building if c.role in ("number", "date")]
    free = [c for c in numbers if not c.weight and dataset.table[c.name].isna().mean() <= 0.2]
    if views.options.balance and len(numbers) > 2 and len(dataset) >= 20 and free:
        ranks = pd.DataFrame({c.name: c.ordered(dataset.table[c.name][:3000]) for c in free}).rank()
        groups = connected_components(ranks.corr().abs().to_numpy() >= 0.88)[1]
        sizes = np.bincount(groups)[groups].tolist()
        dataset = dataset.with_columns(replace(c, vote=1 / size) for c, size in zip(free, sizes, strict=True))
    preparation = View.of(dataset, views.options, views.distance).preparation
    if preparation == views[MAIN_VIEW].preparation and views.distance != "gower":
        return choice
    views.given[STORED + MAIN_VIEW] = stored_view(views, preparation)
    return choice.model_copy(update={"view": STORED + MAIN_VIEW})


def _with_roles(settings: Settings, opener: Opener, model: Model) -> Context:
    """The study, with `roles` set for any of the model's columns that would now be taken for something else."""
    roles = _misread(model.preparation, None)
    with suppress(ClusterlabError):
        context = opener(settings)
        if not (roles := _misread(model.preparation, context.fits.views[model.view].dataset)):
            return context
    return opener(settings.changed(roles=roles | settings.roles))


def _misread(preparation: Preparation, dataset: Dataset | None) -> dict[str, Role]:
    """The role that each column needs, unless it has it in `dataset`, or there is constant or absent."""
    roles = {column.name: column.role for column in dataset.columns} if dataset else {}
    return {
        step.column: "date" if getattr(step, "date", False) else encoder.roles[0]
        for encoder in preparation.encoders.values()
        for step in encoder
        if not dataset or roles.get(step.column, "constant") not in (*encoder.roles, "constant")
    }


def _adopt(fits: Fits, spec: Spec, model: Model, folder: Path) -> tuple[Fits, Spec]:
    """Make the model's clusters one of the fits: today's own if it is the same, or else one in a view of its own."""
    today = None
    with suppress(ClusterlabError):  # this table may no longer have such a view
        today = fits.views[spec.view] if fits.views[spec.view].preparation == model.preparation else None
    if not (fit := today and _refit(fits, spec, model)):
        spec = replace(spec, view=STORED + spec.view)
        view = fits.views.given[spec.view] = today or stored_view(fits.views, model.preparation)
        found, first = np.unique(model.rule.assign(view.points.X), return_index=True)
        if len(lacking := first[~np.isin(found, _assigned(fits, spec, model))]):  # a sample can miss a tiny cluster
            fits = fits.including(lacking)
        parameters = fits.algorithm(spec.algorithm).validate(model.parameters)
        fit = _refit(fits, spec, model) or Fit(_listed(fits, spec, model, folder), parameters)
    _require(fit.k == model.rule.k)
    fits.outcomes[spec] = replace(fit, rule=None if isinstance(model.rule, ExamplesRule) else model.rule)
    fits.stored[spec] = model
    return fits, spec


def _refit(fits: Fits, spec: Spec, model: Model) -> Fit | None:
    """A new fit that finds the model's clusters, in its order. It has any tree, and the rows that examples miss."""
    if not (fit := fits.run([spec]).get(spec)) or fit.k != model.rule.k:
        return None
    assigned = _assigned(fits, spec, model)
    matches = contingency(fit.labels, assigned, (fit.k, fit.k))[:-1, :-1].argmax(axis=1)
    labels = np.append(matches, NO_SEGMENT)[fit.labels]
    # Beyond a sample, every row's segment came from the rule, whatever the fit said.
    as_recorded = fits.rows is not None or np.array_equal(*_sizes(model, labels))
    allowed = MISSED + model.baseline.missed if isinstance(model.rule, ExamplesRule) and as_recorded else 0
    return (
        replace(fit, labels=labels) if len(set(matches)) == fit.k and np.mean(labels != assigned) <= allowed else None
    )


def _listed(fits: Fits, spec: Spec, model: Model, folder: Path) -> Labels:
    """The rule's labels, with the rows that nearest examples miss put right from the report's own list."""
    labels, numbers = _assigned(fits, spec, model), np.append(model.numbers, NO_SEGMENT)
    if isinstance(model.rule, ExamplesRule) and not fits.sampled:
        with suppress(ClusterlabError, LookupError):  # the list may be gone, or cut short
            listed = read(folder / SEGMENTS)["segment"].to_numpy()[fits.sample(spec).dataset.order]
            missed, mended = listed != numbers[labels], labels.copy()
            cluster = {number: place for place, number in enumerate(model.numbers)} | {NO_SEGMENT: NO_SEGMENT}
            mended[missed] = [cluster[number] for number in listed[missed]]
            if missed.mean() <= MISSED + model.baseline.missed and (
                fits.rows is not None or np.array_equal(*_sizes(model, mended))
            ):
                return mended
    return labels


def _assigned(fits: Fits, spec: Spec, model: Model) -> Labels:
    return model.rule.assign(fits.sample(spec).points.X)


def _sizes(model: Model, labels: Labels) -> tuple[Rows, Rows]:
    """The rows in no segment and in each: by these labels of its clusters, and as the model recorded them."""
    numbers = range(NO_SEGMENT, max(model.numbers) + 1)
    now = np.bincount(np.append(model.numbers, NO_SEGMENT)[labels] + 1, minlength=len(numbers))
    return now, np.array([model.baseline.sizes.get(number, 0) for number in numbers])
