"""Reason codes as sentences."""

from collections.abc import Callable, Mapping
from string import Formatter
from typing import Any

from clusterlab.analysis.fits import Reason
from clusterlab.analysis.stability import GRADES
from clusterlab.core.wording import listed, percent, quoted

# By code, a format string of the reason's facts; or a function of the facts that chooses one.
Phrasebook = Mapping[str, str | Callable[..., str]]


class Speaker(Formatter):
    """Fills a sentence in. Users' text enters only as a value, so it is never read as a format.

    Beside Python's own formats it has `percent`, `segment`, `segments`, `column`, `columns` and any in `more`.
    """

    def __init__(self, names: Mapping[int, str], label: Callable[[str], str], **more: Callable[[Any], str]) -> None:
        self._formats: dict[str, Callable[[Any], str]] = {
            "percent": percent,
            "segment": lambda number: quoted(names[number]),
            "segments": lambda numbers: listed(quoted(names[number]) for number in numbers),
            "column": lambda name: "a blend of features" if name is None else label(name),
            "columns": lambda columns: listed(map(label, columns)),
            **more,
        }

    def say(self, reason: Reason, phrasebook: Phrasebook) -> str:
        sentence = phrasebook[reason.code]
        return self.format(sentence if isinstance(sentence, str) else sentence(**reason.facts), **reason.facts)

    def format_field(self, value: Any, format_spec: str) -> str:
        return self._formats[format_spec](value) if format_spec in self._formats else format(value, format_spec)


def grade(jaccard: float) -> str:
    """Hennig's word for a bootstrap Jaccard overlap."""
    words = zip(GRADES, ("highly stable", "stable", "doubtful"), strict=True)
    return next((word for least, word in words if jaccard >= least), "unstable")
