"""From a log of purchases to one row for each customer: how recently, how often, how much and what they bought."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from clusterlab.core.dtypes import TEXT
from clusterlab.core.errors import ClusterlabError, require_known
from clusterlab.core.settings import ReadOptions, RfmOptions
from clusterlab.core.types import Labels, Vector
from clusterlab.core.wording import counted, listed, percent
from clusterlab.data.dataset import Halves
from clusterlab.data.lines import line_values, read_lines
from clusterlab.data.privacy import FEWEST
from clusterlab.data.view import LogDays, Preparation
from clusterlab.io import literals
from clusterlab.io.casting import as_levels, as_numbers, fold, positions_in
from clusterlab.io.frames import note, recall, remember
from clusterlab.io.inference import Hints, Kind
from clusterlab.io.reading import typed_table

MOST_LEVELS, RARE, OTHER = 50, 0.05, "(other)"  # of a mix
FEW_LEVELS, SLIGHT = 12, 0.2  # in a longer list, a level with less than this part of an even share is pooled
UNLIKE = 1.5  # a log this many times as long as another gives counts and totals that cannot be compared
MEANINGS = {
    "recency": "the days from their last purchase to {today}",
    "frequency": "their number of purchases",
    "monetary": "their spending net of returns",
    "basket": "their spending per purchase",
    "tenure": "the days since their first purchase",
}


class Customers(NamedTuple):
    table: pd.DataFrame
    purchases: pd.DataFrame | None = None  # which of them (by position) bought which product
    options: RfmOptions | None = None  # with all that was left open settled, so that a new log is summarised alike


def rfm(
    transactions: Any,
    *,
    customer: str,
    date: str | None = None,
    amount: str | None = None,
    quantity: str | None = None,
    price: str | None = None,
    invoice: str | None = None,
    mix: str | Sequence[str] = (),
    sums: str | Sequence[str] = (),
    means: str | Sequence[str] = (),
    keep: str | Sequence[str] = (),
    mix_levels: Mapping[str, Sequence[Any]] | None = None,
    per_order: bool | None = None,
    as_of: Any = None,
    read: dict[str, Any] | None = None,
) -> pd.DataFrame:
    """Summarise a transaction log by recency, frequency and monetary value (RFM; Hughes 1994), and by what was bought.

    Parameters
    ----------
    transactions : a path or frame with a row for each line of a purchase
    customer, date : the columns that say who bought, and when
    amount, quantity, price : the column of each line's value, or else the two to multiply; returns are negative
    invoice : the column that ties lines into one purchase; without it, each day with a purchase counts as one
    mix : columns, such as a category, whose levels each get their share of a customer's spending, or else of lines
    sums, means : columns to total, such as profit, and to average over the lines bought, such as a discount
    keep : columns to carry over, such as a region; each customer gets their commonest value
    mix_levels : by column of `mix`, the levels that get a share; by default up to 50 with most spending
    per_order : whether `amount` is the order's total, repeated on each line; by default the log shows it
    as_of : the day that recency counts back from, by default the log's last; later lines are set aside
    read : options for `cl.read`

    Returns
    -------
    A frame indexed by customer: `recency` in days (missing for someone who only returned goods), `frequency` in
    purchases, and `monetary`, net of returns. With `mix`, `sums`, `means` or `keep` it also has their columns, `basket`
    (spending per purchase) and `tenure` in days. What was set aside is noted in its `attrs`.
    """
    given = {name: value for name, value in locals().items() if name in RfmOptions.model_fields and value is not None}
    options = RfmOptions.of(**given)
    hints = Hints(kinds_of(options), needed=options.columns.__contains__)
    return summarise(typed_table(transactions, ReadOptions.of(**read or {}), hints), options).table


def kinds_of(options: RfmOptions) -> dict[str, Kind]:
    found: dict[str | None, Kind] = dict.fromkeys((options.customer, options.invoice, options.product), "id")
    found |= dict.fromkeys(options.mix, "label")
    found |= dict.fromkeys((options.amount, options.quantity, options.price, *options.sums, *options.means), "number")
    found[options.date] = "date"
    return {name: kind for name, kind in found.items() if name}


def summarise(log: pd.DataFrame, options: RfmOptions, earlier: LogDays | None = None) -> Customers:
    """`earlier` has the days of the log that a model was built on. The table's `attrs` say how to study it."""
    require_known("column", options.columns, log.columns)
    every, customers, per_order = read_lines(log, options)
    today = _today(every["day"].max(), earlier) if options.as_of is None else _day(options.as_of)
    lines = every[(every["who"] >= 0) & ~(every["day"] > today)]
    if len(log) and lines.empty:
        raise ClusterlabError(f"No line has a customer in {options.customer!r} and a date up to as_of. Check both.")
    who, present = pd.factorize(lines["who"], sort=True)
    lines, index = lines.assign(who=who), customers[present].rename(options.customer)
    bought = lines[~lines["returned"]]
    levels = {name: options.mix_levels.get(name) or _usual_levels(log[name], bought) for name in options.mix}
    options = options.model_copy(update={"mix_levels": levels, "per_order": per_order})
    values = {name: line_values(log, name, every, per_order) for name in (*options.sums, *options.means)}
    codes = {name: _level_codes(log[name], own) for name, own in levels.items()}

    def measured(part: pd.DataFrame, day: float) -> pd.DataFrame:
        return _measures(part, len(index), day, options, values, codes).set_axis(index)

    table = measured(lines, today)
    table = table.assign(**{name: _commonest(log[name], lines).set_axis(index) for name in options.keep})
    blocks = {name: [f"{name}: {level}" for level in (*own, OTHER)] for name, own in levels.items()}
    table = table.drop(columns=[own[-1] for own in blocks.values() if not table[own[-1]].any()])
    table.attrs = log.attrs
    _explain(table, options, blocks)
    if options.date and lines["day"].count():
        days = {"as_of": int(today), "first": int(lines["day"].min()), "last": int(every["day"].max())}
        remember(table, log_days=days)
        if earlier is None and (middle := np.floor(bought["day"].median())) < bought["day"].max():
            early, late = measured(lines[lines["day"] <= middle], middle), measured(lines[lines["day"] > middle], today)
            both = (early["frequency"] > 0) & (late["frequency"] > 0)
            lasting = {name: _reliability(early.loc[both, own], late.loc[both, own]) for name, own in blocks.items()}
            remember(table, halves=Halves(int(middle), early[both], late[both]), reliability=lasting)
    _account(table, options, every, lines, today)
    if options.product is None:
        return Customers(table, None, options)
    pairs = pd.DataFrame({"row": bought["who"], "product": as_levels(log[options.product].iloc[bought.index]).array})
    return Customers(table, pairs.dropna().drop_duplicates().sort_values(list(pairs), ignore_index=True), options)


def _measures(
    lines: pd.DataFrame,
    size: int,
    today: float,
    options: RfmOptions,
    values: dict[str, Vector],
    codes: dict[str, Labels],
) -> pd.DataFrame:
    """A row for each of `size` customers, from these lines. Their index is their place in `values` and `codes`."""
    bought = lines[~lines["returned"]]

    def each(how: str, own: Any, among: pd.DataFrame = bought) -> pd.Series:
        # Rounded, so that a full refund leaves exactly nothing whatever the order of the lines.
        return pd.Series(np.asarray(own)).groupby(among["who"].to_numpy()).agg(how).reindex(range(size)).round(8) + 0.0

    # A line with neither a date nor an amount is the rest of some order, and no purchase of its own.
    orders = bought[bought["day"].notna() | bought["amount"].notna()].drop_duplicates("order")
    frequency = pd.Series(np.bincount(orders["who"], minlength=size))
    monetary, priced = each("sum", lines["amount"], lines), options.amount or options.price
    detailed = options.mix or options.sums or options.means or options.keep
    found = {
        "recency": today - each("max", bought["day"]) if options.date else None,
        "frequency": frequency,
        "monetary": monetary if priced else None,
        "basket": monetary / frequency.where(frequency > 0) if priced and detailed else None,
        "tenure": today - each("min", bought["day"]) if options.date and detailed else None,
    }
    parts = [own.rename(name) for name, own in found.items() if own is not None]
    parts += [each("sum", values[name][lines.index], lines).rename(name) for name in options.sums]
    parts += [each("mean", values[name][bought.index]).rename(options.mean_of(name)) for name in options.means]
    for name, levels in options.mix_levels.items():
        width = len(levels) + 1
        cells = bought["who"].to_numpy() * width + codes[name][bought.index]
        spent = np.bincount(cells, bought["part"].fillna(0), size * width).reshape(size, width)
        shares = pd.DataFrame(spent, columns=[f"{name}: {level}" for level in (*levels, OTHER)], dtype=float)
        parts.append(shares.div(shares.sum(axis=1), axis=0).round(8))
    table = pd.concat(parts, axis=1)
    if (made := pd.Index([options.customer, *table.columns, *options.keep])).has_duplicates:
        raise ClusterlabError(f"The customers would have two columns named {made[made.duplicated()][0]!r}. Rename one.")
    return table


def _reliability(early: pd.DataFrame, late: pd.DataFrame) -> float:
    """The split-half reliability of a block: its pooled correlation, stepped up by the Spearman-Brown formula."""
    a, b = ((half - half.mean()).fillna(0).to_numpy() for half in (early, late))
    r = max((a * b).sum() / (np.sqrt((a * a).sum() * (b * b).sum()) or 1), 0)
    return round(float(2 * r / (1 + r)), 3)


def _usual_levels(values: pd.Series, bought: pd.DataFrame) -> tuple[str, ...]:
    """Those with most spending. One that only a handful bought would single them out."""
    levels = bought.groupby(as_levels(values.iloc[bought.index]).array, observed=True)
    spent = levels["part"].sum()[levels["who"].nunique() >= min(FEWEST, RARE * bought["who"].nunique())]
    usual = spent.drop(OTHER, errors="ignore").nlargest(MOST_LEVELS)
    if usual.empty:
        raise ClusterlabError(f"No value of {values.name!r} is shared by several customers. Name a category in mix.")
    kept = usual.index[(usual >= SLIGHT * usual.mean()) | (len(usual) <= FEW_LEVELS)]
    return tuple(spent.index[spent.index.isin(kept)])


def _level_codes(values: pd.Series, levels: tuple[str, ...]) -> Labels:
    """Missing and unlisted values come after the `levels`."""
    places = {fold(level): place for place, level in enumerate(levels)}
    unpadded = {level.lstrip("0"): place for level, place in places.items()}  # a spreadsheet turns 01 into 1
    return positions_in(unpadded | places, values) % (len(levels) + 1)


def _commonest(values: pd.Series, lines: pd.DataFrame) -> pd.Series:
    """By customer; of two as common, the later."""
    codes, distinct = pd.factorize(values, sort=True)
    known = lines[["who", "day"]].assign(code=codes[lines.index]).query("code >= 0")
    seen = known.groupby(["who", "code"], as_index=False)["day"].agg(["size", "max"])
    best = seen.sort_values(["size", "max", "code"]).drop_duplicates("who", keep="last").set_index("who")["code"]
    return pd.Series(distinct).reindex(best.reindex(range(lines["who"].nunique()), fill_value=-1))


def _today(end: float, earlier: LogDays | None) -> float:
    """Part of the log that a model was built on keeps that log's day; a later log counts from its own end."""
    if earlier is None:
        return end
    return earlier.as_of if end <= earlier.last else max(end, earlier.as_of)


def _day(text: str) -> float:
    orders = literals.day_orders(cell := pd.Series([text], dtype=TEXT))
    if (parsed := literals.parse_dates(cell, dayfirst=orders == {True})).hasnans or len(orders) > 1:
        raise ClusterlabError(f"as_of={text!r} is not clearly a date. Write it like 2024-01-31.")
    return float(np.floor(as_numbers(parsed)[0]))


def _explain(table: pd.DataFrame, options: RfmOptions, blocks: dict[str, list[str]]) -> None:
    """Remember the columns' captions, their blocks, and which of them only describe unless they are asked for."""
    captions = {options.mean_of(name): f"Average {name}" for name in options.means}
    for name, own in blocks.items():
        for level, column in zip((*options.mix_levels[name], f"Other {name}"), own, strict=True):
            word = level.capitalize() if level.isupper() and len(level) > 3 else level
            captions[column] = f"{word} share" if level[:2].isalpha() else f"{name} {level} share"
    # With no dates or amounts, the number of lines says little beside what they hold.
    counts = ["frequency"] if options.mix and "recency" not in table and "monetary" not in table else []
    remember(table, captions=captions, mixes=blocks, asides=["basket", "tenure", *counts, *options.keep])


def _account(table: pd.DataFrame, options: RfmOptions, every: pd.DataFrame, lines: pd.DataFrame, today: float) -> None:
    """Note what became of `every` line. `lines` are those that were kept."""
    day = np.datetime64(int(np.nan_to_num(today)), "D")
    made = [f"{meaning.format(today=day)} ({name})" for name, meaning in MEANINGS.items() if name in table]
    made += [f"their total {name}" for name in options.sums] + [f"their average {name}" for name in options.means]
    made += [f"each {name}'s share of their {'spending' if 'monetary' in table else 'lines'}" for name in options.mix]
    made += [f"their commonest {name}" for name in options.keep]
    became = f"{counted(len(lines), 'transaction line')} became {counted(len(table), 'customer')}"
    note(table, "rfm", f"{became}, each with {listed(made, 12)}.")
    if options.per_order:
        message = f"{options.amount} is the order's total, repeated on each of its lines, so it was counted once."
        note(table, "rfm_per_order", message, "rfm={..., 'per_order': False}")
    anonymous, late = every["who"] < 0, every["day"] > today
    unseen, sales = every["amount"][anonymous & ~late].sum(), every["amount"][~late].sum()
    lacking = "Set aside for having no customer: {}."
    if 0 < unseen <= sales and "monetary" in table:
        lacking = f"{percent(float(unseen / sales))} of net sales ({{}}) have no customer, so no segment holds them."
    partial, idle = (lines["day"] + lines["part"]).isna(), table["frequency"] == 0
    for code, chosen, noun, message in (
        ("rfm_no_customer", anonymous, "line", lacking),
        ("rfm_after_as_of", late & ~anonymous, "line", "Set aside for being later than that day: {}."),
        ("rfm_incomplete", partial, "line", "Kept, though they lack a date or an amount: {}."),
        ("rfm_returns_only", idle, "customer", "Kept, with no purchase: {} who only returned goods."),
    ):
        if count := int(chosen.sum()):
            note(table, code, message.format(counted(count, noun)))


def days_covered(log_days: Mapping[str, int]) -> int:
    """From a log's first day to its last, or to `as_of` if that is sooner."""
    return min(log_days["last"], log_days["as_of"]) - log_days["first"] + 1


def summarise_like(log: pd.DataFrame, options: RfmOptions, like: Preparation) -> pd.DataFrame:
    """The customers of a log that a model is to assign. It need not have the columns that only described."""
    kept = tuple(name for name in options.keep if name in log.columns or name in like.columns)
    table = summarise(log, options.model_copy(update={"keep": kept}), like.log_days).table
    if len(table) < FEWEST:  # a handful cannot show a log's length or its levels
        return table
    for name, (*known, other) in recall(table, "mixes").items():
        if other in table and set(known) & set(like.columns) and not table[known].any(axis=None):
            was = f"held {listed(map(repr, options.mix_levels[name]))} when the segments were built"
            raise ClusterlabError(f"Column {name!r} {was}. Write its values as before.")
    totals = [name for name in ("frequency", "monetary", "tenure", *options.sums) if name in like.columns]
    days, earlier = recall(table, "log_days"), like.log_days
    if totals and days and earlier and earlier.first is not None:
        now, then = days_covered(days), days_covered(dict(earlier))
        if max(now, then) > UNLIKE * min(now, then):
            length, shifts = ("shorter", "lowers") if now < then else ("longer", "raises")
            warnings.warn(
                f"This log covers {counted(now, 'day')}, much {length} than the {then:,} that the segments were built "
                f"on. That {shifts} {listed(totals)}, so customers may be misplaced. Assign one of about that length.",
                stacklevel=2,
            )
    return table


def with_shares(table: pd.DataFrame, wanted: Sequence[str], options: RfmOptions | None) -> pd.DataFrame:
    """Customers with the shares that are `wanted`: 0 of a level that their log lacked, and new levels pooled."""
    for name in options.mix if options else recall(table, "mixes", {}):
        known = {*wanted, *(f"{name}: {level}" for level in (options.mix_levels.get(name, ()) if options else ()))}
        if held := [column for column in table if column.startswith(f"{name}: ")]:
            other = f"{name}: {OTHER}"
            pooled = table[[column for column in held if column not in known or column == other]].sum(axis=1)
            absent = {column: 0.0 for column in wanted if column.startswith(f"{name}: ") and column not in held}
            table = table.assign(**absent | {other: pooled.where(table[held].notna().any(axis=1))})
    return table
