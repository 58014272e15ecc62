"""A transaction log as plain numbers: whose each line is, its order, its day and its value."""

import numpy as np
import pandas as pd

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.settings import RfmOptions
from clusterlab.core.types import Labels, Vector
from clusterlab.io import names
from clusterlab.io.casting import as_keys, as_numbers
from clusterlab.io.frames import recall
from clusterlab.io.literals import NO_VALUE

WHOLE = frozenset({"total", "subtotal", "order", "invoice", "basket", "shipping", "freight", "delivery"})
PART = frozenset({"line", "lineitem", "item"})
NEARLY_ALL = 0.95  # of the orders: a few were edited or partly refunded
NOBODY = (*NO_VALUE, "guest", "anonymous")
FIRST_DAY, LAST_DAY = -25_000, 80_000  # since 1970; 1900-01-01 and 9999-12-31 stand for no date


def read_lines(log: pd.DataFrame, options: RfmOptions) -> tuple[pd.DataFrame, pd.Index, bool]:
    """The lines, the customers, and whether the amounts were found to be the totals of orders, repeated on each line.

    `who` is a position among the customers, or -1. `order` numbers each customer's invoices, or else their days.
    """
    who, customers = _identify(log[options.customer])
    day = _days(log, options.date) if options.date else np.zeros(len(log))
    factors = [_numbers(log, name) for name in (options.amount, options.quantity, options.price) if name]
    parts = np.array(factors or [np.ones(len(log))])
    # Some tills negate both quantity and price.
    amount = np.abs(parts.prod(axis=0)) * np.where((parts < 0).any(axis=0), -1, 1)
    invoice = _identify(log[options.invoice])[0] if options.invoice else np.full(len(log), -1)
    # Exports often give what belongs to a whole order on its first line only.
    if (continued := (who < 0) & (invoice >= 0) & np.isnan(day + amount)).any():
        who = np.where(continued, pd.Series(who).groupby(invoice).transform("max"), who)
    occasion = pd.factorize(day, use_na_sentinel=False)[0] if options.date else np.arange(len(log))
    order = pd.factorize(np.where(invoice < 0, -1 - occasion, invoice) * (len(customers) + 1) + who)[0]
    lines = pd.DataFrame(
        {"who": who, "order": order, "day": day, "amount": amount, "returned": (parts < 0).any(axis=0)}
    )
    if lines["day"].hasnans:
        lines["day"] = lines["day"].fillna(lines.groupby("order")["day"].transform("min"))
    if (per_order := options.per_order) is None:
        per_order = bool(options.invoice) and _repeats(lines, options.amount or "", 1)
    if per_order:
        lines["amount"] = lines["amount"].mask(lines.duplicated(["order", "amount"]))
    lines["part"] = lines["amount"]  # the line's own value, or an even part of its order's
    if lines["amount"].hasnans:
        orders = lines.groupby("order")["amount"]
        size = orders.transform("size")
        lines["part"] = lines["amount"].mask(orders.transform("count") == 1, orders.transform("sum") / size)
        lines["returned"] |= lines["part"] < 0
    return lines, customers, per_order


def _numbers(log: pd.DataFrame, name: str, fewest: int = 1) -> Vector:
    values = as_numbers(log[name])
    read = np.count_nonzero(~np.isnan(values))
    unread = log[name].count() - read + recall(log, "unreadable", {}).get(name, 0)
    if len(log) and (log[name].dtype.kind == "M" or read < max(unread, fewest)):
        raise ClusterlabError(f"Column {name!r} holds few numbers or none. Name a column of amounts.")
    return values


def _days(log: pd.DataFrame, name: str) -> Vector:
    if len(log) and (log[name].dtype.kind != "M" or log[name].count() <= recall(log, "unreadable", {}).get(name, 0)):
        raise ClusterlabError(f"Column {name!r} cannot be read as dates. Write them like 2024-01-31, or name another.")
    days = np.floor(as_numbers(log[name]))
    return np.where((days > FIRST_DAY) & (days < LAST_DAY), days, np.nan)


def _identify(keys: pd.Series) -> tuple[Labels, pd.Index]:
    """Each line's position among the distinct keys, which go by their commonest spelling; -1 if it names nobody."""
    who, found = pd.factorize(keys, sort=True)
    if found.dtype.kind in "iuf":
        return who, found if (found % 1).any() else found.astype(np.int64)
    spelt = as_keys(pd.Series(np.asarray(found)))
    same = pd.factorize(spelt.mask(spelt.str.lower().isin(NOBODY)))[0]
    usual = pd.Series(np.bincount(who + 1, minlength=len(found) + 1)[1:]).groupby(same).idxmax()
    return np.append(same, -1)[who], pd.Index(np.asarray(found)[usual.drop(-1, errors="ignore").to_numpy(int)])


def line_values(log: pd.DataFrame, name: str, lines: pd.DataFrame, per_order: bool) -> Vector:
    """A column to total or average. Where totals repeat on each line, so may shipping, and it counts once too."""
    values = lines[["order"]].assign(amount=_numbers(log, name, 0))
    return values["amount"].mask(values.duplicated() & (per_order and _repeats(values, name, 0))).to_numpy()


def _repeats(lines: pd.DataFrame, name: str, fewest: int) -> bool:
    """Three seats at one price also give an order the same amount on each line, so the name must agree."""
    if not names.mentions(name, WHOLE) or names.mentions(name, PART):
        return False
    orders = lines["amount"].abs().groupby(lines["order"]).agg(["min", "max", "count"]).query("count > 1")
    return bool(orders["min"].nunique() > fewest and (orders["min"] == orders["max"]).mean() >= NEARLY_ALL)
