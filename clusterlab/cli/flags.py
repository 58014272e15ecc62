"""Command-line flags made from the settings models, so that each option is defined once."""

import argparse
from collections.abc import Iterable
from typing import Any, Literal, NoReturn, get_args, get_origin

import yaml
from pydantic import BaseModel

from clusterlab.core.errors import ClusterlabError, require_known
from clusterlab.core.settings import PrepareOptions, Presentation, ReadOptions, RfmOptions, Settings, typed
from clusterlab.core.wording import capital

SPELLINGS = {"random_state": "seed"}
NESTED: dict[str, type[BaseModel]] = {"prepare": PrepareOptions, "read": ReadOptions, "rfm": RfmOptions}


class Parser(argparse.ArgumentParser):
    """Reports a mistake as one line, and suggests the flag that was meant."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        parsed, extra = super().parse_known_args(args, namespace)
        flags = [word.partition("=")[0] for word in extra if word.startswith("--")]
        require_known("option", flags, self._option_string_actions)
        return parsed, extra

    def error(self, message: str) -> NoReturn:
        if message.endswith("required: DATA"):
            message += ", before any flag that takes a list"
        raise ClusterlabError(f"{capital(message)}. See: {self.prog} --help")


def add_settings(own: argparse.ArgumentParser) -> None:
    elsewhere = {*Presentation.model_fields, "read", "rfm"}
    add_flags(own, "the study", Settings, [name for name in Settings.model_fields if name not in elsewhere])
    add_flags(own, "the page", Presentation)
    add_flags(own, "reading the file", ReadOptions)
    add_flags(own, "preparation", PrepareOptions)
    add_flags(own, "a log of transactions, to segment by recency, frequency and spend", RfmOptions)


def add_flags(parser: argparse.ArgumentParser, title: str, model: type[BaseModel], names: Iterable[str] = ()) -> None:
    """A flag for each of a model's fields. Values stay text; the model converts and checks them."""
    group = parser.add_argument_group(title)
    for name in names or model.model_fields:
        field = model.model_fields[name]
        shapes, spelling = _shapes(field.annotation), SPELLINGS.get(name, name)
        options: dict[str, Any] = {"metavar": spelling.upper()}
        if bool in shapes:
            options = {"action": argparse.BooleanOptionalAction}
        elif dict in shapes:
            options = {"action": "extend", "nargs": "+", "metavar": "NAME=VALUE"}
        elif tuple in shapes and name != "k":
            options = {"action": "extend", "nargs": "+", "metavar": "NAME"}
        described = field.description
        if choices := _choices(field.annotation):
            described = f"{described} One of: {' '.join(choices)}"
        group.add_argument(f"--{spelling.replace('_', '-')}", dest=name, help=described, **options)


def given_settings(arguments: argparse.Namespace, stored: dict[str, Any]) -> dict[str, Any]:
    """The settings that the flags give. A flag for part of a nested one keeps the `stored` rest of it."""
    options = given(arguments, Settings)
    for name, model in NESTED.items():
        if nested := given(arguments, model):
            if options.get(name) is False:
                raise ClusterlabError(f"--no-{name} and --{next(iter(nested))} contradict each other.")
            options[name] = (stored[name] if isinstance(stored.get(name), dict) else {}) | nested
    return options


def given(arguments: argparse.Namespace, model: type[BaseModel]) -> dict[str, Any]:
    """The flags that were given for a model's fields."""
    values = {name: value for name in model.model_fields if (value := getattr(arguments, name, None)) is not None}
    for name in values:
        annotation = model.model_fields[name].annotation
        if get_origin(annotation) is dict:
            values[name] = _mapping(name, values[name], _shapes(get_args(annotation)[1]))
    return values


def given_names(pairs: list[str]) -> dict[int | str, str]:
    """From SEGMENT=NAME, where a segment is its number or its present name."""
    return {int(key) if key.isdecimal() else key: name for key, name in _mapping("names", pairs, set()).items()}


def literal(text: str) -> Any:
    """5, 0.4, true or [a, b] as what it spells; anything else as text."""
    try:
        value = yaml.safe_load(text)
    except yaml.YAMLError:
        return text
    return value if isinstance(value, list) or str(value).lower() == text.lower() else text


def _mapping(flag: str, pairs: list[str], shapes: set[Any]) -> dict[str, Any]:
    """From NAME=VALUE; or, where the values are mappings themselves, from ALGORITHM.NAME=VALUE."""
    mapping: dict[str, Any] = {}
    nested = dict in shapes
    for pair in pairs:
        name, equals, value = pair.rpartition("=") if flag == "labels" else pair.partition("=")  # a level may be <=50K
        owner, dot, parameter = name.partition(".")
        if not equals or (nested and not dot):
            raise ClusterlabError(f"--{flag} expects {'ALGORITHM.NAME' if nested else 'NAME'}=VALUE; got {pair!r}.")
        if nested:
            mapping.setdefault(owner, {})[parameter] = typed(value)
        else:
            mapping[name] = value.split(",") if tuple in shapes else value
    return mapping


def _choices(annotation: Any) -> list[str]:
    """The words that an annotation allows, at any depth."""
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for part in get_args(annotation) for choice in _choices(part)]


def _shapes(annotation: Any) -> set[Any]:
    """The types that an annotation allows at its top level, through unions and `Annotated`."""
    origin = get_origin(annotation)
    if origin in (None, dict, tuple):
        return {origin or annotation} if isinstance(origin or annotation, type) else set()
    return set().union(*(_shapes(part) for part in get_args(annotation)))
