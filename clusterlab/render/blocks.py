"""What an exhibit is made of. A block holds data and plain text; each renderer has a part for those that it shows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

from clusterlab.core.types import Finding
from clusterlab.text.vocabulary import written

MOST_CARDS = 12  # a page shows more than this as the rows of a table


@dataclass(frozen=True, eq=False)
class Block:
    """In HTML a block is the macro of the same name in parts.j2, called with its fields."""


@dataclass(frozen=True, eq=False)
class Figure(Block):
    draw: Callable[..., Any]  # makes it with Matplotlib, and returns its axes or grid


@dataclass(frozen=True, eq=False)
class Gains(Figure):
    """A cumulative gains chart, with its points for a renderer that draws its own. Each curve starts from (0, 0)."""

    segments: Sequence[int]  # in the order in which they are added
    names: Sequence[str]
    noun: str
    reach: Sequence[float]  # the share of the rows, up to and including each segment
    curves: Mapping[str, Sequence[float]]  # by what it is a share of: "those who left", "lost revenue"


@dataclass(frozen=True, eq=False)
class Table(Block):
    """A frame's columns, without its index."""

    frame: pd.DataFrame
    cell: Callable[[Any], str] = written
    formats: Mapping[str, str] = field(default_factory=dict)  # Excel's number formats, by column


@dataclass(frozen=True, eq=False)
class Bullets(Block):
    items: Sequence[str]


@dataclass(frozen=True, eq=False)
class Facts(Block):
    pairs: Mapping[str, str]


@dataclass(frozen=True, eq=False)
class Code(Block):
    text: str


@dataclass(frozen=True, eq=False)
class Checks(Block):
    findings: Sequence[Finding]


@dataclass(frozen=True, eq=False)
class Masthead(Block):
    title: str
    byline: Sequence[str]
    logo: str | None  # a data: URI
    cautions: Sequence[str]


@dataclass(frozen=True, eq=False)
class Badge(Block):
    """The verdict."""

    kind: str
    title: str
    meaning: str


@dataclass(frozen=True)
class Reading:
    """One segment on one outcome."""

    title: str  # "Churn rate"
    rate: bool  # its numbers are shares from 0 to 1
    mean: float
    low: float  # the 95% interval
    high: float
    overall: float
    index: float | None  # all rows are 100
    figure: str  # `mean` in words: "55%"
    detail: str  # "52% to 57%, index 205"
    everyone: str  # `overall` in words
    stake: float | None  # its share of `stake_of`
    stake_of: str  # "lost revenue"; empty if there is nothing to share


@dataclass(frozen=True)
class Bar:
    segment: int  # its number, or -1 for the rows in none
    name: str
    sentence: str
    count: str
    share: float  # of the rows
    worth: float | None  # its share of the value
    outcome: Reading | None = None  # on the first outcome
    story: str = ""  # the analyst's, as is `action`
    action: str = ""
    members: Sequence[str] = ()  # a few typical ones, if the study names its rows


@dataclass(frozen=True, eq=False)
class Chart(Block):
    """A bar for each segment's share of the rows, which are `noun`, and of any `value`; and for any outcome."""

    bars: Sequence[Bar]
    noun: str
    value: str | None
    outcome: Reading | None = None  # that of the first bar to have one, for the columns' heads
    themes: bool = False  # whether the bars are themes, whose numbers are not those of the segments


@dataclass(frozen=True)
class Span:
    """Where most of a segment lies on one number: in words, and as percentiles of everyone."""

    label: str
    own: str
    everyone: str
    start: float
    middle: float
    end: float
    stands_out: bool


@dataclass(frozen=True, eq=False)
class Card(Block):
    segment: int
    name: str
    size: str
    sentence: str
    ranges: Sequence[Span]
    facts: Mapping[str, str]
    questions: Sequence[str]
    outcomes: Sequence[Reading] = ()
    story: str = ""  # the analyst's, as is `action`
    action: str = ""
    members: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by kind, such as "Typical" and "Borderline"
    theme: str = ""  # of one among many topics


@dataclass(frozen=True)
class Cell:
    value: Any
    look: Literal["text", "name", "figure", "centred", "above", "below", "overall", "segment", "section", "note"] = (
        "text"
    )
    format: str = "General"  # as Excel writes it
    segment: int = 0  # whose colour the look "segment" takes


@dataclass(frozen=True, eq=False)
class Grid(Block):
    """A table laid out cell by cell, for a workbook. Its first row holds the heads."""

    rows: Sequence[Sequence[Cell]]
    widths: Sequence[int]  # in characters
