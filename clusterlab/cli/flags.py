"""Command-line flags made from the settings models, so that each option is defined once."""

import argparse
from collections.abc import Iterable
from typing import Any, NoReturn, get_args, get_origin

import yaml
from pydantic import BaseModel

from clusterlab.core.errors import ClusterlabError, unknown

SPELLINGS = {"random_state": "seed"}


class Parser(argparse.ArgumentParser):
    """Reports a mistake as one line, and suggests the flag that was meant."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        parsed, extra = super().parse_known_args(args, namespace)
        for flag in (word.partition("=")[0] for word in extra if word.startswith("--")):
            raise unknown("option", flag, self._option_string_actions)
        return parsed, extra

    def error(self, message: str) -> NoReturn:
        raise ClusterlabError(f"{message[0].upper()}{message[1:]}. See: {self.prog} --help")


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
        group.add_argument(f"--{spelling.replace('_', '-')}", dest=name, help=field.description, **options)


def given(arguments: argparse.Namespace, model: type[BaseModel]) -> dict[str, Any]:
    """The flags that were given for a model's fields."""
    values = {name: value for name in model.model_fields if (value := getattr(arguments, name, None)) is not None}
    for name in values:
        annotation = model.model_fields[name].annotation
        if get_origin(annotation) is dict:
            values[name] = _mapping(name, values[name], _shapes(get_args(annotation)[1]))
    return values


def literal(text: str) -> Any:
    """5, 0.4, true or [a, b] as what it spells; anything else as text."""
    try:
        value = yaml.safe_load(text)
    except yaml.YAMLError:
        return text
    return value if isinstance(value, list) or str(value).lower() == text.lower() else text


def _mapping(flag: str, pairs: list[str], shapes: set[Any]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        owner, dot, parameter = name.partition(".")
        if not equals or (dict in shapes and not dot):
            raise ClusterlabError(f"--{flag} expects {'ALGORITHM.' * (dict in shapes)}NAME=VALUE; got {pair!r}.")
        if dict in shapes:
            mapping.setdefault(owner, {})[parameter] = _number(value)
        else:
            mapping[name] = value.split(",") if tuple in shapes else value
    return mapping


def _number(text: str) -> Any:
    try:
        return int(text) if text.isdigit() else float(text)
    except ValueError:
        return literal(text)


def _shapes(annotation: Any) -> set[Any]:
    """The types that an annotation allows at its top level, through unions and `Annotated`."""
    origin = get_origin(annotation)
    if origin in (None, dict, tuple):
        return {origin or annotation} if isinstance(origin or annotation, type) else set()
    return set().union(*(_shapes(part) for part in get_args(annotation)))
