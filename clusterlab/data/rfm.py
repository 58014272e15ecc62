"""From a log of purchases to one row for each customer: recency, frequency and monetary value."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from clusterlab.core.errors import ClusterlabError, require_known
from clusterlab.core.settings import ReadOptions, RfmOptions
from clusterlab.core.types import Finding, Labels, Mask, Vector
from clusterlab.core.wording import counted, percent
from clusterlab.data.dataset import Column
from clusterlab.data.view import LogDays
from clusterlab.io import literals, names
from clusterlab.io.casting import as_levels, as_numbers
from clusterlab.io.frames import note, remember
from clusterlab.io.inference import Hints, Kind
from clusterlab.io.reading import typed_table


def rfm(
    transactions: Any,
    *,
    customer: str,
    date: str,
    amount: str | None = None,
    quantity: str | None = None,
    price: str | None = None,
    invoice: str | None = None,
    as_of: Any = None,
    read: dict[str, Any] | None = None,
) -> pd.DataFrame:
    """Summarise a transaction log by recency, frequency and monetary value (RFM; Hughes 1994).

    Parameters
    ----------
    transactions : a path or frame with a row for each line of a purchase
    customer, date : the columns that say who bought, and when
    amount, quantity, price : the column of each line's value, or else the two to multiply; returns are negative
    invoice : the column that ties lines into one purchase; without it, each day with a purchase counts as one
    as_of : the day that recency counts back from, by default the log's last; later lines are set aside
    read : options for `cl.read`

    Returns
    -------
    A frame of shape (customers, 3), indexed by customer: `recency` in days (missing for someone who only returned
    goods), `frequency` in purchases, and `monetary`, net of returns. What was set aside is noted in its `attrs`.
    """
    given = {"amount": amount, "quantity": quantity, "price": price, "invoice": invoice, "as_of": as_of}
    options = RfmOptions.of(customer=customer, date=date, **given)
    hints = Hints(kinds_of(options), needed=kinds_of(options).__contains__)
    return summarise(typed_table(transactions, ReadOptions.of(**read or {}), hints), options)[0]


def kinds_of(options: RfmOptions) -> dict[str, Kind]:
    found: dict[str, Kind] = {name: "number" for name in (options.amount, options.quantity, options.price) if name}
    found |= {name: "label" for name in (options.customer, options.invoice, options.product) if name}
    return found | {options.date: "date"}


def summarise(
    log: pd.DataFrame, options: RfmOptions, earlier: LogDays | None = None
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """The customers, and which of them (by position) bought which product."""
    require_known("column", kinds_of(options), log.columns)
    days = _days(log, options.date)
    amounts, returned = _amounts(log, options)
    end = np.nanmax(days, initial=-np.inf)
    today = _today(end, earlier) if options.as_of is None else _day(options.as_of)
    known, late = log[options.customer].notna().to_numpy(), days > today
    kept = known & ~late
    if len(log) and not kept.any():
        raise ClusterlabError(f"No line has a customer in {options.customer!r} and a date up to as_of. Check both.")
    who, customers = pd.factorize(log[options.customer].where(kept), sort=True)
    bought = kept & ~returned
    last = pd.Series(days[bought]).groupby(who[bought]).max().reindex(range(len(customers)))
    measures = {
        "recency": today - last.to_numpy(),
        "frequency": _frequency(log, options, who, days, bought),
        # Rounded, so that a full refund leaves exactly nothing whatever the order of the lines.
        "monetary": pd.Series(amounts[kept]).groupby(who[kept]).sum().round(8).to_numpy() + 0.0,
    }
    whole = customers.dtype.kind == "f" and not (customers % 1).any()
    table = pd.DataFrame(measures, index=(customers.astype(np.int64) if whole else customers).rename(options.customer))
    table.attrs = log.attrs
    if np.isfinite(end):
        remember(table, log_days={"as_of": int(today), "last": int(end)})
    partial, amounts = kept & np.isnan(days + amounts), np.where(late, 0, amounts)
    _account(table, today, amounts, kept=kept, anonymous=~known, late=late & known, partial=partial)
    if options.product is None:
        return table, None
    pairs = pd.DataFrame({"row": who[bought], "product": as_levels(log[options.product][bought]).array})
    return table, pairs.dropna().drop_duplicates().sort_values(["row", "product"], ignore_index=True)


def _days(log: pd.DataFrame, name: str) -> np.ndarray:
    if len(log) and (log[name].dtype.kind != "M" or log[name].isna().mean() > 0.5):
        raise ClusterlabError(f"Column {name!r} cannot be read as dates. Write them like 2024-01-31, or name another.")
    return np.floor(as_numbers(log[name]))


def _today(end: float, earlier: LogDays | None) -> float:
    """Part of the log that a model was built on keeps that log's day; a later log counts from its own end."""
    if earlier is None:
        return end
    return earlier.as_of if end <= earlier.last else max(end, earlier.as_of)


def _day(text: str) -> float:
    cell = pd.Series([text], dtype="str")
    parsed = literals.parse_dates(cell, dayfirst=literals.day_orders(cell) == {True})
    if parsed.hasnans or len(literals.day_orders(cell)) > 1:
        raise ClusterlabError(f"as_of={text!r} is not clearly a date. Write it like 2024-01-31.")
    return float(np.floor(as_numbers(parsed)[0]))


def _amounts(log: pd.DataFrame, options: RfmOptions) -> tuple[np.ndarray, Mask]:
    """Each line's value, and whether it is a return."""
    factors = {name: as_numbers(log[name]) for name in (options.amount, options.quantity, options.price) if name}
    for name, values in factors.items():
        if np.isnan(values).sum() > len(log) / 2:
            raise ClusterlabError(f"Column {name!r} holds few numbers or none. Name the column with the amounts.")
    parts = np.array(list(factors.values()))
    returned = np.asarray((parts < 0).any(axis=0))
    return np.abs(parts.prod(axis=0)) * np.where(returned, -1, 1), returned  # some tills negate quantity and price


def _frequency(log: pd.DataFrame, options: RfmOptions, who: Labels, days: np.ndarray, bought: Mask) -> np.ndarray:
    occasions = pd.factorize(days, use_na_sentinel=False)[0]
    if options.invoice is not None:
        invoices = pd.factorize(log[options.invoice])[0]
        occasions = np.where(invoices < 0, -1 - occasions, invoices)  # lines with no invoice go by their day
    distinct = pd.DataFrame({"who": who[bought], "occasion": occasions[bought]}).drop_duplicates()
    return np.bincount(distinct["who"], minlength=who.max(initial=-1) + 1)


def _account(
    table: pd.DataFrame, today: float, amounts: Vector, *, kept: Mask, anonymous: Mask, late: Mask, partial: Mask
) -> None:
    """Note what became of every line."""
    if np.isfinite(today):
        summary = (
            f"{counted(int(kept.sum()), 'transaction line')} became {counted(len(table), 'customer')}, each with the "
            f"days from their last purchase to {np.datetime64(int(today), 'D')} (recency), their number of purchases "
            "(frequency) and their spending net of returns (monetary)."
        )
        note(table, "rfm", summary)
    only_returned = table["frequency"] == 0
    unseen, sales = np.nansum(amounts[anonymous]), np.nansum(amounts[anonymous | kept])
    lacking = "Set aside for having no customer: {}."
    if 0 < unseen <= sales:
        lacking = f"{percent(float(unseen / sales))} of net sales ({{}}) have no customer, so no segment holds them."
    for code, chosen, noun, message in (
        (
            "rfm_no_customer",
            anonymous,
            "line",
            lacking,
        ),
        ("rfm_after_as_of", late, "line", "Set aside for being later than that day: {}."),
        ("rfm_incomplete", partial, "line", "Counted as purchases though they lack a date or an amount: {}."),
        ("rfm_returns_only", only_returned, "customer", "Kept, with no recency: {} who only returned goods."),
    ):
        if count := int(chosen.sum()):
            note(table, code, message.format(counted(count, noun)))


def looks_like_log(table: pd.DataFrame, columns: Sequence[Column]) -> list[Finding]:
    """Advice, if each customer has several dated rows."""
    dated = [column.name for column in columns if column.role == "date"]
    numbers = [column.name for column in columns if column.role == "number"]
    labels = [column.name for column in columns if column.role in ("identifier", "category")]
    people = [name for name in labels if _could_name_customers(name)]
    if not (dated and numbers and people):
        return []
    customer = max(people, key=lambda name: names.mentions(name, names.CUSTOMERS))
    if table[customer].nunique() > 0.8 * table[customer].count():
        return []
    options = {"customer": customer, "date": dated[0]}
    amount = _first_named(numbers, "amount", "total", "sales", "revenue", "value", "spend")
    quantity, price = _first_named(numbers, "quantity", "qty", "units"), _first_named(numbers, "price")
    if quantity and price and not amount:
        options |= {"quantity": quantity, "price": price}
    else:
        options["amount"] = amount or price or numbers[0]
    if invoice := _first_named(labels, "invoice", "order", "receipt", "basket"):
        options["invoice"] = invoice
    message = (
        f"This looks like a log of transactions: each {customer} has several dated rows, so these are segments of "
        "rows, not of customers. To segment the customers, summarise the log by recency, frequency and monetary "
        "value (RFM)."
    )
    return [Finding("transaction_log", message, "advice", f"cl.Study(data, rfm={options!r})")]


def _could_name_customers(name: str) -> bool:
    """As "customer", "client email", "id" and "custno" could, and "order id" could not."""
    words = names.words(name)
    if set(words) - names.KEYS - names.SERIALS - {"name", "email"} <= names.CUSTOMERS:
        return True
    return names.is_key(name) and "".join(words).startswith(tuple(names.CUSTOMERS))


def _first_named(columns: list[str], *words: str) -> str | None:
    return next((name for name in columns if names.mentions(name, frozenset(words))), None)
