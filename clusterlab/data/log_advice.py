"""Noticing a transaction log that was given as if each line were a customer."""

import pandas as pd

from clusterlab.core.settings import DataSettings
from clusterlab.core.types import Finding
from clusterlab.data.roles import guess
from clusterlab.io import names
from clusterlab.io.frames import FEWEST_ROWS

CODE = "transaction_log"
DISTINCT = 0.8  # with more customers to a row than this, the rows are the customers
PEOPLE = (*names.CUSTOMERS, "household", "visitor", "player", "guest", "subscriber", "passenger", "loyalty")
DETAILS = {"name", "username", "email", "e", "mail", "billing", "household"}
ORDERS = {"invoice", "order", "receipt", "basket"}
ITEMS = "item product offer sku article category department brand movie film book title song artist page course"


def looks_like_log(table: pd.DataFrame, settings: DataSettings) -> list[Finding]:
    """Advice, if each customer has several rows, and those are dated or name an item."""
    used = [name for name in table if name not in settings.ignore]
    people = [name for name in used if _could_name_customers(name) and table[name].dtype.kind != "M"]
    customer = max(people, key=_plainness, default=None)
    if customer is None or not FEWEST_ROWS <= table[customer].nunique() <= DISTINCT * table[customer].count():
        return []
    roles = {name: guess(name, table[name]).role for name in used}
    if roles.pop(customer) == "number" and not any(_plainness(customer)):
        return []
    numbers = [name for name, role in roles.items() if role == "number"]
    # A date of birth is the same on all of a customer's lines.
    dates = [name for name, role in roles.items() if role == "date" and not _decides(table, customer, name)]
    date = max(dates, key=lambda name: table[name].count(), default=None)
    # "Order ID" and "invoice" name an order, and "order status" does not.
    named = [name for name in roles if set(names.words(name)) - names.KEYS - names.SERIALS - {"#"} <= ORDERS]
    options: dict[str, object] = {"customer": customer, "date": date, "invoice": _first_named(named, " ".join(ORDERS))}
    if date:
        unnamed = (name for name in people if name in roles and _decides(table, name, customer, date))
        options["invoice"] = options["invoice"] or next(unnamed, None)
    else:
        items = [name for name in roles if not names.is_measure(name) and not _decides(table, customer, name)]
        options["mix"] = _first_named(items, ITEMS) or (items[0] if items and len(roles) == 1 else None)
        if not options["mix"]:
            return []
    amount = _first_named(numbers, "amount total sales revenue value spend")
    quantity, price = _first_named(numbers, "quantity qty units"), _first_named(numbers, "price")
    if quantity and price and not amount:
        options |= {"quantity": quantity, "price": price}
    else:
        options |= {"amount": amount or price, "means": dates and not (amount or price) and numbers}
    message = (
        f"This looks like a log of transactions: each {customer} has several rows, so these are segments of rows, "
        "not of customers. To segment the customers, summarise the log first."
    )
    read = settings.read.model_dump(exclude_defaults=True)
    given = f"rfm={ {name: value for name, value in options.items() if value} }" + f", read={read}" * bool(read)
    return [Finding(CODE, message, "advice", f"cl.Study(data, {given})")]


def _could_name_customers(name: str) -> bool:
    """As "customer", "client email", "household id", "id" and "custno" could, and "order id" could not."""
    words = set(names.words(name))
    if words and words - names.KEYS - names.SERIALS - DETAILS <= names.CUSTOMERS:
        return True
    return names.is_key(name) and "".join(names.words(name)).startswith(PEOPLE)


def _plainness(name: str) -> tuple[bool, bool, bool]:
    """How plainly it names the customer. A bare "Name" or "ID" may be an order's."""
    joined = "".join(names.words(name))
    return joined.startswith(PEOPLE) or "mail" in joined, names.is_key(name), "mail" in joined


def _decides(table: pd.DataFrame, key: str, *others: str) -> bool:
    """Whether rows that share a `key` agree on the `others`."""
    return bool((table.groupby(key, observed=True)[list(others)].nunique() <= 1).all(axis=None))


def _first_named(columns: list[str], words: str) -> str | None:
    return next((name for name in columns if names.mentions(name, frozenset(words.split()))), None)
