"""Everything needed to put a new row in a segment."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic_core import from_json

from clusterlab import data
from clusterlab.core.dtypes import TEXT
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.files import PathLike, as_path, read_stored, replacing
from clusterlab.core.settings import DataSettings, ReadOptions, RfmOptions
from clusterlab.core.threads import each, with_progress
from clusterlab.core.types import NO_SEGMENT, NO_SEGMENT_NAME, Labels, Mask, Matrix, Rows, Rule, Vector
from clusterlab.data import Preparation
from clusterlab.data.privacy import FEWEST, headcount, look_alikes
from clusterlab.io.reading import Folder
from clusterlab.io.writing import by_row, write
from clusterlab.large.chunks import in_memory, is_dask, mapped
from clusterlab.model.conditions import Tree, grow, split
from clusterlab.model.doubts import flagged
from clusterlab.model.query import Case
from clusterlab.model.record import DECIMALS, MIGRATIONS, Baseline, ModelRecord, Weighting

CHUNK_CELLS = 5_000_000  # coordinates that a thread holds at once; with fewer, threads mostly wait for each other

LEARN_SHARE, LEARN_ROWS, COPIES = 0.75, 10_000, 10  # for a tree
BLANKED = 0.1  # of the cells, in its second test

REACH_QUANTILE = 0.99
REACH_MARGIN = 1.25  # so that a fresh sample of the same population is seldom flagged


class Model(ModelRecord):
    """A fitted segmentation as plain data: the preparation, the assignment rule and the names. It holds no code.

    Get one from `segments.model` or `cl.load`. `names` maps each segment's number to its name. Where SQL cannot express
    the rule, `tree` is a decision tree that imitates it, and `tree.accuracy` its held-out accuracy.
    """

    def __repr__(self) -> str:
        return f"<Model: {len(self.names)} segments by {self.algorithm} from {', '.join(self.preparation.columns)}>"

    __str__ = __repr__

    @property
    def next_number(self) -> int:
        """The lowest number above any that a segment has had. One that was merged away or vanished is never reused."""
        return max(self.issued, len(self.numbers), max(self.numbers) + 1)

    def assign(self, rows: Any, **options: Any) -> pd.DataFrame:
        """Assign new rows to segments. Missing values are imputed as they were in training.

        Gives `segment`, `segment_name`, `confidence` and `unusual` on the input's index. Confidence is one minus the
        ratio of the distance to the row's own segment and that to the next: 0 on a border, 1 at a centroid.
        `unusual` marks a row that lies far from its segment, holds an absurd value or is mostly blank; and, with a
        warning, the rows of a batch in which a column has gone blank or changed its unit.

        Parameters
        ----------
        rows : a file, a Parquet folder, a frame, an array of shape (rows, columns), or one row as a dictionary.
            A Dask frame gives a lazy Dask frame; but a log of transactions is summarised in memory
        **options : those of `cl.read` and, for transactions, `as_of`: the day from which recency counts back
        """
        if is_dask(rows):
            if self.rfm and not self.rfm.is_summary(rows.columns, self.preparation.columns):
                return self.assign(in_memory(rows), **options)
            return mapped(rows, partial(self.assign, **options))
        if self._is_one_row(rows):
            rows = pd.DataFrame([rows])
        if isinstance(rows, pd.DataFrame) and not self.rfm and set(self.preparation.columns) < set(rows.columns):
            rows = rows[list(self.preparation.columns)]  # reading the others could take longer than all the rest
        table = self.table(rows, **options)
        return flagged(self, table, self.assign_table(table))

    def table(self, rows: Any, *, as_of: Any = None, **read: Any) -> pd.DataFrame:
        """Read `rows` as the training table was read. A log of transactions becomes a row per customer, at `as_of`."""
        if as_of is not None and not self.rfm:
            raise ClusterlabError("as_of is for segments that were built from transactions. Leave it out.")
        rfm = self.rfm and RfmOptions.of(**dict(self.rfm) | {"as_of": as_of, "product": None})
        roles = {self.id_column: "identifier"} if self.id_column and not rfm else {}
        settings = DataSettings.of(read=ReadOptions.of(**read), rfm=rfm, roles=roles)
        return data.to_table(rows, settings, like=self.preparation)

    def assign_table(self, table: pd.DataFrame, clusters: Labels | None = None) -> pd.DataFrame:
        """`assign` for a `table` that has been read, each row on its own. `clusters` are any labels from a fit."""
        self.preparation.require(table)
        size = len(table)
        found, confidence, unusual = np.empty(size, np.int64), np.empty(size), np.empty(size, bool)

        def place(rows: slice) -> None:
            known = None if clusters is None else clusters[rows]
            found[rows], confidence[rows], unusual[rows] = self._place(table.iloc[rows], known)

        step = CHUNK_CELLS // max(self.preparation.width, self.rule.k)
        each(place, [slice(start, start + step) for start in range(0, size, step)])
        names = pd.array([*(self.names[number] for number in self.numbers), NO_SEGMENT_NAME], dtype=TEXT)
        columns = {"segment": np.append(self.numbers, NO_SEGMENT).take(found), "segment_name": names[found]}
        return pd.DataFrame(columns | {"confidence": confidence, "unusual": unusual}, table.index, copy=False)

    def to_sql(
        self,
        table: str = "customers",
        dialect: str = "duckdb",
        *,
        keep: Sequence[str] | str | None = None,
        case: Case | None = None,
    ) -> str:
        """Write one SELECT that assigns rows inside a database.

        It is exact for centroids, mixtures and latent classes. Otherwise it is a decision tree, headed by its accuracy.

        Parameters
        ----------
        table : the table's name without quotes, such as "sales.customers"
        dialect : "duckdb", "sqlite", "postgres", "spark", "snowflake" or "bigquery"
        keep : the columns to pass on; by default the ID column or, without one, the model's columns
        case : how the database stores plain names: "exact", "lower" or, by default in Snowflake, "upper"
        """
        from clusterlab.model.sql import to_sql

        return to_sql(self, table, dialect, keep, case)

    def save(self, path: PathLike) -> None:
        """Write the model to `path` as JSON, for `cl.load`. A failure leaves any earlier file as it was."""
        with replacing(path) as draft:
            draft.write_text(self.model_dump_json() + "\n", encoding="utf-8", newline="")

    def _is_one_row(self, rows: Any) -> bool:
        """Whether `rows` maps the columns' names to single values, as `frame.iloc[0]` does."""
        if isinstance(rows, pd.Series):
            return not rows.index.intersection(list(self.preparation.columns)).empty
        return isinstance(rows, dict) and all(map(pd.api.types.is_scalar, rows.values()))

    @np.errstate(all="ignore")  # an absurd value may overflow; its row is flagged
    def _place(self, table: pd.DataFrame, clusters: Labels | None) -> tuple[Labels, Vector, Mask]:
        """Each row's cluster, its confidence, and whether it is unusual."""
        found, own, other = self.rule.place(self.preparation.transform(table), np.array(self.numbers), clusters)
        absurd, blank = self.baseline.faults(self.preparation, table)
        within_reach = own <= np.append(self.reach, -1).take(found)  # noise never is, and nor is NaN
        confidence = 1 - own / other
        confidence[blank | ~(confidence > 0)] = 0
        return found, confidence.round(DECIMALS), absurd | blank | ~within_reach


def build(
    preparation: Preparation,
    rule: Rule,
    table: pd.DataFrame,
    X: Matrix,
    clusters: Labels,
    *,
    numbers: tuple[int, ...],
    labels: Labels,
    seed: int,
    independent: Rows | slice = slice(None),
    weighting: Weighting | None = None,
    **fields: Any,
) -> Model:
    """Make a model of a rule: measure each cluster's reach and the baseline, and grow a tree if SQL needs one.

    `table`, `X` and `clusters` are the same rows, perhaps a sample of those whose segments are `labels`. Among the
    `independent` ones none is a copy of another, so the tree is not tested on what it learned from. The table's
    index numbers the people.
    """
    needs_tree = not preparation.texts and not rule.fits_in_sql
    model = Model(
        numbers=numbers,
        reach=_reach(rule, X, clusters, table.index.to_numpy()),
        preparation=preparation,
        rule=rule,
        baseline=Baseline.seen(preparation, table, pd.Series(labels).value_counts().sort_index().to_dict()),
        tree=_tree(preparation, rule, numbers, table.iloc[independent], seed) if needs_tree else None,
        namesakes=tuple(table.columns[table.columns.str.casefold().duplicated(keep=False)]),
        **fields,
    )
    seen = {"unusual": float(model.assign_table(table, clusters)["unusual"].mean()), "weighting": weighting}
    seen["missed"] = float(np.mean(rule.assign(X) != clusters))
    return model.model_copy(update={"baseline": model.baseline.model_copy(update=seen)})


def _tree(preparation: Preparation, rule: Rule, numbers: tuple[int, ...], table: pd.DataFrame, seed: int) -> Tree:
    """Imitate the rule on look-alikes of some of the rows, so that no leaf fences in a person; test it on others."""
    table, rng = table[list(preparation.columns)], np.random.default_rng(seed)

    def placed(rows: pd.DataFrame, blank: float = 0) -> tuple[Matrix, Labels]:
        X = preparation.transform(rows.mask(rng.random(rows.shape) < blank))
        return X, np.append(numbers, NO_SEGMENT)[rule.assign(X)]

    labels = placed(table)[1]
    learn, test = split(labels, LEARN_SHARE, LEARN_ROWS, seed)
    learn = np.resize(learn, min(LEARN_ROWS, COPIES * len(learn)))
    made = look_alikes(table.take(learn), labels[learn], table.index.to_numpy()[learn])
    tree = Tree(leaves=grow(*placed(made, BLANKED / 2)), tested=len(test), correct=0, prepared=True)
    trials = (placed(table.take(test), blank) for blank in (0, BLANKED))
    correct = min(np.sum(tree.assign(pd.DataFrame(X).rename(columns=str)) == own) for X, own in trials)
    return tree.model_copy(update={"correct": int(correct)})


def _reach(rule: Rule, X: Matrix, clusters: Labels, who: Rows) -> tuple[float, ...]:
    """How far each cluster extends. A tight or tiny one is allowed the distance that is typical of all."""
    own = rule.distances(X)[np.arange(len(X)), clusters]
    typical = np.median(own[clusters != NO_SEGMENT])
    far = np.array([np.quantile(np.append(own[clusters == at], 0), REACH_QUANTILE) for at in range(rule.k)])
    heads = headcount(clusters, who, rule.k)[:-1]
    far = np.where(heads < FEWEST, np.max(far, initial=0, where=heads >= FEWEST), far)  # or it would place a person
    # A small cluster has seen little of its own tail, and was fitted closely to the rows that it did see.
    sizes = np.bincount(clusters[clusters != NO_SEGMENT], minlength=rule.k)
    allowance = 1 + (rule.width + 4) / np.maximum(sizes, 2 * (rule.width + 4))
    return tuple((REACH_MARGIN * allowance * np.maximum(far, typical)).tolist())


def load(path: PathLike) -> Model:
    """Load the `Model` at `path`: a `model.json`, or a report's folder. It is validated, and no code is run."""
    if not isinstance(path, str | os.PathLike):
        raise ClusterlabError(f"Expected the path of a model.json; got a {type(path).__name__}.")
    return read_stored(
        model_file(path), Model, "clusterlab model", lambda raw: from_json(raw.decode("utf-8-sig")), MIGRATIONS
    )


def model_file(path: PathLike) -> Path:
    given = as_path(path)
    return given / "model.json" if os.path.isdir(given) else given  # noqa: PTH112 (Path.is_dir may raise)


def assign_file(model: Model, source: Path, target: Path, **options: Any) -> tuple[int, int, str | None]:
    """Write the segments of the rows in `source`. A folder is taken a piece at a time, so it may be of any size.

    Gives the number of rows, how many of them are unusual, and any remark on files that were passed over.
    """
    folder = Folder(source) if source.is_dir() else None
    if folder and target.resolve().is_relative_to(source.resolve()):
        raise ClusterlabError(f"{str(target)!r} would become part of the data. Write it outside {str(source)!r}.")
    rows = unusual = 0

    def tables() -> Iterator[pd.DataFrame]:
        nonlocal rows, unusual
        parts: Iterable[Any] = [source]
        if folder and not model.rfm:  # a customer's transactions may lie in any piece
            parts = with_progress((piece.read() for piece in folder.pieces), len(folder.pieces), "Assigning")
        for part in parts:
            table = model.table(part, **options)
            assigned = flagged(model, table, model.assign_table(table))
            yield by_row(assigned, table.get(model.id_column), rows)
            rows, unusual = rows + len(assigned), unusual + int(assigned["unusual"].sum())

    write(tables(), target)
    return rows, unusual, folder.remark if folder else None
