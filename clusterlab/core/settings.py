"""Every option of a study, defined once for Python, the command line, study.yaml and the widgets."""

import re
from collections.abc import Iterable, Mapping
from itertools import islice
from numbers import Integral
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    PositiveInt,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from clusterlab.core.errors import ClusterlabError, invalid, require_known
from clusterlab.core.types import Scalar

Distance = Literal["euclidean", "gower", "cosine"]
Method = Literal["center", "zscore", "share"]  # of comparing columns within a row
Role = Literal["identifier", "constant", "date", "number", "category", "text"]

MAX_K = 1000
TO_WEIGHT_ROWS = "To weight the rows, put the weights in a column and name it, as in row_weight='wt'."


def _as_names(value: Any) -> Any:
    """One name or many, of any type: frames may have numbers for column names."""
    if value is None:
        return ()
    many = isinstance(value, Iterable) and not isinstance(value, str)
    return tuple(dict.fromkeys(str(name) for name in (value if many else [value])))


Name = Annotated[str, BeforeValidator(str)]
Names = Annotated[tuple[str, ...], BeforeValidator(_as_names)]


class Options(BaseModel):
    """Plain, immutable settings. A misspelt one is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    @classmethod
    def of(cls, **options: Any) -> Self:
        """Validate options at the entrance, with errors that a user can act on."""
        if "sample_weight" in options and "row_weight" in cls.model_fields:  # as scikit-learn calls it
            raise ClusterlabError(f"Unknown option 'sample_weight'. {TO_WEIGHT_ROWS}")
        require_known("option", options, cls.model_fields)
        try:
            return cls(**options)
        except ValidationError as error:
            raise invalid("Invalid option", error) from None


class ReadOptions(Options):
    """What `cl.read` needs to be told when a file is ambiguous."""

    encoding: str | None = Field(
        None, description="The text encoding, where it is not Unicode and is taken for another."
    )
    sheet: Name | None = Field(None, description="The name of the workbook's sheet that holds the table.")
    separator: str | None = Field(
        None, pattern=r"^[\t -!#-~]$", description="The character between cells; a space means any run of spaces."
    )
    header: int | None = Field(
        None, ge=0, description="The line that holds the column names, counting from 1; 0 if there is none."
    )
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark, which settles what 1,234 means.")
    dayfirst: bool | None = Field(None, description="Whether 01/02/2024 is the first of February.")
    fractions: bool | None = Field(
        None, description="Read an Excel cell that shows 12% as the 0.12 it holds, not as 12."
    )
    missing: Names = Field((), description="Further cell values that mean a missing value.")


class PrepareOptions(Options):
    """Overrides for the steps of preparation."""

    codes: dict[Name, tuple[FiniteFloat, ...]] = Field(
        {}, description="By column, the numbers that are missing-value codes, such as 999 for never."
    )
    skew: bool | Names = Field(
        True, description="Log-transform skewed columns. In Python it may also list the columns."
    )
    cap: bool = Field(True, description="Winsorise (cap and floor) isolated outliers, and look for codes such as 999.")
    scale: Literal["auto", "standard", "robust", "range", "rank", "none"] = Field(
        "auto",
        description="Scale by the standard deviation, interquartile range, range, rank or nothing. "
        "auto is standard, or rank to cut a large table that has no clear groups.",
    )
    fill: Literal["regression", "median"] = Field(
        "regression", description="Impute a missing value from the row's other numbers, or by the column's median."
    )
    balance: bool = Field(True, description="Give less weight to near-duplicate columns and mostly-zero ones.")
    thin: bool = Field(False, description="Keep one column from each group that variable clustering finds.")
    pca: PositiveInt | Annotated[float, Field(gt=0, lt=1)] | None = Field(
        None, description="Keep this many principal components or, if below 1, this share of the variance."
    )


class RfmOptions(Options):
    """The columns of a transaction log."""

    customer: Name = Field(description="The column that says who bought.")
    date: Name | None = Field(None, description="The column that says when.")
    amount: Name | None = Field(None, description="The column with each line's value; returns are negative.")
    quantity: Name | None = Field(None, description="The column with the number of items, to multiply by the price.")
    price: Name | None = Field(None, description="The column with the price of one item.")
    invoice: Name | None = Field(None, description="The column that ties lines into one purchase.")
    product: Name | None = Field(None, description="The column that says what was bought.")
    mix: Names = Field((), description="Columns, such as a category, whose levels each get their share of the spend.")
    sums: Names = Field((), description="Columns to total for each customer, such as profit.")
    means: Names = Field((), description="Columns to average over each customer's lines, such as a discount.")
    keep: Names = Field((), description="Columns to carry over, such as a region. They describe the segments.")
    mix_levels: dict[Name, Names] = Field({}, description="By column of the mix, the levels that get a share.")
    per_order: bool | None = Field(None, description="Whether the amount is the order's total, on each of its lines.")
    as_of: Name | None = Field(None, description="The day that recency counts back from; by default the log's last.")

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if (self.quantity is None) != (self.price is None) or None not in (self.amount, self.price):
            raise ValueError("name either the amount column, or both the quantity and the price columns")
        if self.as_of and not self.date:
            raise ValueError("as_of needs the date column too")
        if self.per_order and not (self.amount and self.invoice):
            raise ValueError("per_order needs the amount and invoice columns")
        if stray := self.mix_levels.keys() - self.mix:
            raise ValueError(f"mix_levels names {min(stray)!r}, which is not in mix")
        return self

    @property
    def columns(self) -> list[str]:
        """All that it names."""
        own = (self.customer, self.date, self.amount, self.quantity, self.price, self.invoice, self.product)
        return [name for name in (*own, *self.mix, *self.sums, *self.means, *self.keep) if name is not None]

    def mean_of(self, name: str) -> str:
        """The name of a column's mean, which is its own unless that is taken."""
        return f"{name} mean" if name in (*self.sums, *self.keep) else name

    def is_summary(self, columns: Iterable[str], needed: Iterable[str]) -> bool:
        """Whether a table with these `columns` is one of customers already. A sum is named as its lines are."""
        columns, needed, own = set(columns), set(needed), set(self.columns) - {self.product}
        return needed <= columns and not needed <= own <= columns


class DataSettings(Options):
    """Everything that decides how a table becomes a `Dataset` and its `View`."""

    features: Names | None = Field(None, description="The columns that build the segments.")
    describe: Names = Field((), description="Columns that profile the segments without building them.")
    outcome: Names = Field((), description="Columns, such as churn, to judge the segments by. They never build.")
    guided: bool = Field(False, description="Steer the segments towards the first outcome.")
    ignore: Names = Field((), description="Columns to leave out.")
    roles: dict[Name, Role] = Field({}, description="What a column is, where the guess is wrong.")
    weights: dict[Name, Annotated[FiniteFloat, Field(gt=0)]] = Field(
        {}, description="How many times a column counts; the default is once."
    )
    row_weight: Name | None = Field(None, description="The column of survey or sampling weights, one for each row.")
    blocks: dict[Name, Annotated[Names, Field(min_length=1)]] = Field(
        {}, description="By name, columns that belong together: a list, or a range such as W0:W51."
    )
    within: dict[Name, Method | Literal["none"]] = Field(
        {}, description="By block, or for a survey's `ratings`, how to compare its columns within each row."
    )
    ordinal: dict[Name, Names] = Field({}, description="The levels of an ordered category, lowest first.")
    asymmetric: Names = Field(
        (), description="For Gower distance: yes/no columns where a shared 'no' does not count as a match."
    )
    embed: Name | None = Field(
        None, description="A pretrained sentence model for text: its name on huggingface.co, or its folder."
    )
    distance: Distance = Field("euclidean", description="How rows are compared.")
    prepare: bool | PrepareOptions = Field(True, description="False takes the columns exactly as they are.")
    read: ReadOptions = ReadOptions()
    rfm: RfmOptions | None = None

    @field_validator("weights", "row_weight", mode="before")
    @classmethod
    def _rows_or_columns(cls, value: Any, field: ValidationInfo) -> Any:
        if field.field_name == "weights" and isinstance(value, Iterable) and not isinstance(value, Mapping):
            raise ValueError(f"expected a dictionary of how many times each column counts. {TO_WEIGHT_ROWS}")
        if field.field_name == "row_weight" and isinstance(value, Iterable) and not isinstance(value, str):
            raise ValueError(f"expected the name of one column. {TO_WEIGHT_ROWS}")
        return value

    @property
    def preparation(self) -> PrepareOptions:
        """`prepare`, spelt out. Cosine distance compares the mix of a row's values, so it rescales only on request."""
        if isinstance(self.prepare, PrepareOptions):
            return self.prepare
        if self.prepare and self.distance != "cosine":
            return PrepareOptions()
        return PrepareOptions(skew=False, cap=False, scale="none", fill="median", balance=False)


def typed(text: str) -> Scalar:
    """What a flag's or a text box's text spells: a number, a truth value or a word. None if it is empty."""
    first_that_fits = Annotated[int | float | bool | str, Field(union_mode="left_to_right")]
    return TypeAdapter(first_that_fits).validate_python(text.strip()) if text.strip() else None


def _as_counts(value: Any) -> tuple[int, ...]:
    """5, range(2, 13), [3, 5], "2-12" or "3,5,8-10"."""
    if isinstance(value, str):
        spans = [re.fullmatch(r"\s*(\d{1,9})\s*(?:-\s*(\d{1,9})\s*)?", part) for part in value.split(",")]
        if not all(spans):
            raise ValueError("expected a number of segments or a range of them, such as 5 or 2-12")
        value = (k for span in spans if span for k in range(int(span[1]), int(span[2] or span[1]) + 1))
    counts = list(islice(value, 10 * MAX_K)) if isinstance(value, Iterable) else [value]
    if not all(isinstance(k, Integral) and 1 <= int(k) <= MAX_K for k in counts):
        raise ValueError(f"expected whole numbers from 1 to {MAX_K}")
    if max(counts, default=0) < 2:
        raise ValueError("expected at least one number of segments of 2 or more, such as 5 or 2-12")
    return tuple(sorted({int(k) for k in counts}))


def _as_words(value: Any) -> Any:
    """Names of algorithms or scores hold no commas, so "kmeans,ward" is two."""
    listed = [value] if isinstance(value, str) else value
    if not isinstance(listed, Iterable):
        return value
    return tuple(dict.fromkeys(word.strip() for item in listed for word in str(item).split(",")))


Words = Annotated[tuple[str, ...], BeforeValidator(_as_words), Field(min_length=1)]
Text = Annotated[str, BeforeValidator(str)]


class Presentation(Options):
    """How the report looks and reads. None of it changes the segments."""

    title: Text | None = Field(None, description="The report's title.")
    author: Text | None = Field(None, description="Who made it.")
    logo: Text | None = Field(None, description="A PNG, JPEG or SVG file; it is stored as a data: URI.")
    accent: str = Field("#1f4e79", pattern=r"^#[0-9a-fA-F]{6}$", description="The page's colour, such as #1f4e79.")
    noun: Text | None = Field(None, description="What the rows are, in the plural: customers, shops.")
    value: Name | None = Field(None, description="A column, such as revenue, whose total the segments share.")
    member: Name | None = Field(None, description="The column that names the rows, to list who is in each segment.")
    examples: bool = Field(False, description="Quote a few typical texts of each segment.")
    labels: dict[Name, Annotated[str, Field(min_length=1)]] = Field({}, description="The reader's name for a column.")
    units: dict[Name, str] = Field({}, description="A column's unit.")
    notes: Text | None = Field(None, description="Your own remarks, shown after the summary.")


class Settings(DataSettings, Presentation):
    """A study's options."""

    k: Annotated[tuple[int, ...], BeforeValidator(_as_counts)] | None = Field(
        None, description="The numbers of segments to try. By default 2-12, and more if there are more clear groups."
    )
    min_share: float | None = Field(
        None, ge=0, le=0.5, description="The least of the rows that a segment may hold. By default 0.05 is aimed at."
    )
    max_share: float | None = Field(
        None, gt=0, le=1, description="The most. By default 0.35 is aimed at, or twice an even share."
    )
    algorithms: Words | None = Field(None, description="The algorithms to choose among.")
    parameters: dict[str, dict[str, Scalar]] = Field({}, description="By algorithm, its parameters: gmm.starts=20.")
    scores: Words | None = Field(None, description="The scores to compute for each fit.")
    random_state: int = Field(0, ge=0, lt=2**31, description="The seed for everything random.")

    @model_validator(mode="after")
    def _shares_in_order(self) -> Self:
        if self.max_share and self.min_share and self.max_share <= self.min_share:
            raise ValueError(f"max_share ({self.max_share:g}) must be above min_share ({self.min_share:g})")
        return self

    def changed(self, **options: Any) -> Self:
        return self.of(**{**dict(self), **options})

    def same_analysis(self, other: "Settings") -> bool:
        """Whether the two differ in presentation at most."""
        looks = set(Presentation.model_fields)
        return self.model_dump(exclude=looks) == other.model_dump(exclude=looks)
