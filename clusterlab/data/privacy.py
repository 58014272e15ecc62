"""The rule of five: what is shown or stored rests on at least five people, and so is no one person's."""

import numpy as np
import pandas as pd

from clusterlab.core.types import Labels, Mask, Matrix, Rows, Vector
from clusterlab.data.dataset import Dataset
from clusterlab.io import names
from clusterlab.io.casting import as_numbers

FEWEST = 5
MOST_GROUPS = 200  # of the rows of a plot; smaller ones would look no different

# Words for whom the rows are about, for any person, and for things, whose codes are no one's ID.
SUBJECTS = names.CUSTOMERS | {"participant", "individual", "household", "guest", "player", "pupil", "emp", "mrn"}
SUBJECTS |= {"resident", "applicant", "candidate", "athlete", "tenant", "borrower", "volunteer", "subscriber"}
PERSONS = SUBJECTS | {"doctor", "physician", "nurse", "manager", "rep", "salesperson", "agent", "teacher", "driver"}
PERSONS |= {"owner", "author", "staff", "interviewer", "assignee", "supervisor", "cashier", "therapist", "worker"}
THINGS = names.CATEGORIES | names.OUTLETS | {"product", "item", "sku", "model", "tier", "level", "location", "market"}
THINGS |= {"title", "role", "position", "profession", "course", "school", "hospital", "club", "company", "station"}


def numbered(name: str) -> str | None:
    """The word for whom or what a column of IDs stands for: "manager" in `account_manager_id`."""
    known = PERSONS | THINGS | names.ENTITIES | names.POSTAL | {"email"}
    words = (word.removesuffix("id") if word in names.JOINED_KEYS else word for word in names.words(name))
    return next((word for word in reversed([*words]) if word in known - names.SERIALS), None)


def people(dataset: Dataset) -> Rows:
    """A number for the person behind each row. Rows share one if they repeat an ID, or are a resample's copies."""
    found = [name for name in dataset.names(role="identifier") if not names.is_row_number(name)]
    named = [name for name in found if numbered(name) in SUBJECTS | {"email"}]
    found = named or [name for name in found if numbered(name) not in THINGS | names.POSTAL]
    ids = max((pd.factorize(dataset.table[name])[0] for name in found), key=np.max, default=np.array([-1]))
    if not named and ids.max() + 1 < 2 * FEWEST:  # so few are batches or questionnaires, and not people
        return dataset.order
    return np.where(ids < 0, -1 - dataset.order, ids)


def by_person(dataset: Dataset) -> pd.DataFrame:
    """The table that encoders are fitted to: the resample, with `people` for its index."""
    return (rows := dataset.resample()).table.set_axis(people(rows))


def headcount(groups: Labels, who: Rows, size: int = 0) -> Rows:
    """How many people each of at least `size` groups holds. A last entry counts those in none, which is -1."""
    if not pd.Index(who).is_unique:
        groups = pd.DataFrame({"group": groups, "who": who}).drop_duplicates()["group"].to_numpy()
    return np.roll(np.bincount(groups.astype(np.intp) + 1, minlength=size + 1), -1)


def disclosable(groups: Labels, who: Rows, size: int, fewest: int = FEWEST) -> tuple[Mask, Mask]:
    """As `headcount` lists the groups: those that may have figures, and those that everyone's figures may cover.

    If those without figures hold too few people even together, a total that covered them would give theirs away.
    """
    heads = headcount(groups, who, size)
    shown = heads >= fewest
    return shown, shown | (len(np.unique(who[~shown[groups]])) >= fewest)


def common_levels(values: pd.Series, who: Rows) -> Mask:
    """For each level of a category, whether enough people have it for it to be named."""
    return headcount(values.cat.codes.to_numpy(), who, len(values.cat.categories))[:-1] >= FEWEST


def first_rows(who: Rows) -> Rows:
    """The position at which each person first appears, in order."""
    return np.sort(np.unique(who, return_index=True)[1])


def blurred(mark: float, values: Vector, who: Rows) -> float:
    """The mean of the values nearest to `mark`, one each from five people: `mark` itself, if five share it."""
    gaps, size = values - mark, FEWEST
    while True:
        near = np.argpartition(abs(gaps), min(size, len(gaps)) - 1)[:size]  # NaN comes last
        near = near[np.argsort(abs(gaps[near]), kind="stable")]
        firsts = first_rows(who[near])[:FEWEST]
        if len(firsts) == FEWEST or size >= len(gaps):
            return float(mark + np.nanmean(gaps[near[firsts]]))
        size *= 16


def groups(X: Matrix, rows: Rows, who: Rows, largest: float) -> list[Rows]:
    """Microaggregation: halve `rows` until each part has at most `largest`, or would hold too few people if halved."""
    done, todo = [], [rows]
    while todo:
        own = todo.pop()
        if len(own) > largest and (parts := _halves(X, own, who)):
            todo += parts
        else:
            done.append(own)
    return done


def _halves(X: Matrix, rows: Rows, who: Rows) -> list[Rows]:
    """Cut across the principal axis, where the two sides differ most; or nothing, if no cut is allowed."""
    offsets = X[rows] - X[rows].mean(axis=0)
    along = offsets @ offsets[np.einsum("ij,ij->i", offsets, offsets).argmax()]
    for _ in range(3):  # power iteration
        along = offsets @ (along @ offsets) / (along @ along or 1)
    order = np.argsort(along, kind="stable")
    rows, size = rows[order], len(rows)
    left, right = first_rows(who[rows]), first_rows(who[rows[::-1]])
    if len(left) < FEWEST or not along.any() or left[FEWEST - 1] + 1 >= size - right[FEWEST - 1]:
        return []
    cuts = np.arange(left[FEWEST - 1] + 1, size - right[FEWEST - 1])
    return np.split(rows, [cuts[np.argmax(along[order].cumsum()[cuts - 1] ** 2 / (cuts * (size - cuts)))]])


def look_alikes(table: pd.DataFrame, labels: Labels, who: Rows) -> pd.DataFrame:
    """Rows to plot in place of real ones, whose values a figure would give away.

    Each is drawn from the normal distribution of a group of five or more neighbours in its segment, and takes the
    level of one of them. A rare level is missing, and so is whatever too few of a segment have.
    """
    rng, made = np.random.default_rng(0), np.full(table.shape, np.nan)
    levels = {name: own.astype("category") for name, own in table.items() if own.dtype.kind not in "biufmM"}
    levels = {name: own.cat.set_categories(own.cat.categories[common_levels(own, who)]) for name, own in levels.items()}
    coded = table.columns.isin(levels)
    values = np.column_stack([as_numbers(levels[n].cat.codes if n in levels else own) for n, own in table.items()])
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        X, theirs = values[rows], who[rows]
        shown = ~np.isnan(X) & [len(set(theirs[~np.isnan(own)])) >= FEWEST for own in X.T]
        X = np.where(shown.any(axis=0), X, 0)
        low, high = ([blurred(end(own), own, theirs) for own in X.T] for end in (np.nanmin, np.nanmax))
        X = np.where(shown, X, np.nanmedian(X, axis=0))
        for group in groups(pd.DataFrame(X).rank().to_numpy(), np.arange(len(X)), theirs, len(table) / MOST_GROUPS):
            own, size = X[group].clip(low, high), len(group)
            root = np.linalg.qr(own - own.mean(axis=0), mode="r") / np.sqrt(size)  # of the covariance
            drawn = own.mean(axis=0) + rng.normal(size=(size, len(root))) @ root
            drawn = np.where(coded, rng.permutation(X[group]), drawn.clip(low, high))
            made[rows[group]] = np.where(shown[group], drawn, np.nan)
    whole = ~(values % 1 > 0).any(axis=0)
    drawn = pd.DataFrame(np.where(whole, made.round(), made), columns=table.columns)
    for name, own in levels.items():
        drawn[name] = pd.Categorical.from_codes(drawn[name].fillna(-1).astype(int), dtype=own.dtype)
    for name in table.select_dtypes(["datetime", "datetimetz"]):
        drawn[name] = pd.to_datetime(drawn[name].round(), unit="D")
    return drawn
