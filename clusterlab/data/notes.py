"""What reading set aside or assumed. It travels with a frame, as plain data, until a study picks it up."""

from typing import Any

import pandas as pd

from clusterlab.core.finding import Finding

KEY = "clusterlab"


def recall(table: pd.DataFrame, name: str, default: Any = None) -> Any:
    return table.attrs.get(KEY, {}).get(name, default)


def remember(table: pd.DataFrame, **facts: Any) -> None:
    table.attrs = {KEY: {**table.attrs.get(KEY, {}), **facts}}


def note(table: pd.DataFrame, code: str, message: str, remedy: str = "") -> None:
    entry, earlier = {"code": code, "message": message, "remedy": remedy}, recall(table, "notes", [])
    if entry not in earlier:
        remember(table, notes=[*earlier, entry])


def findings(table: pd.DataFrame) -> list[Finding]:
    return [Finding(entry["code"], entry["message"], remedy=entry["remedy"]) for entry in recall(table, "notes", [])]
