"""The settings that say how a table is read and prepared."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, PositiveFloat

Role = Literal["identifier", "constant", "date", "number", "category", "text"]


def _as_names(value: Any) -> Any:
    """One name or many, of any type: frames may have numbers for column names."""
    many = isinstance(value, Iterable) and not isinstance(value, str)
    return tuple(dict.fromkeys(str(name) for name in (value if many else [value])))


Name = Annotated[str, BeforeValidator(str)]
Names = Annotated[tuple[str, ...], BeforeValidator(_as_names)]


class Options(BaseModel):
    """Plain, immutable settings. A misspelt one is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class ReadOptions(Options):
    """What `cl.read` needs to be told when a file is ambiguous."""

    encoding: str | None = None
    sheet: str | None = None


class PrepareOptions(Options):
    """Overrides for the steps of preparation."""


class RfmOptions(Options):
    """The columns of a transaction log."""

    customer: Name
    date: Name
    amount: Name | None = None
    quantity: Name | None = None
    price: Name | None = None
    invoice: Name | None = None
    product: Name | None = None
    as_of: str | None = None


class DataSettings(Options):
    """Everything that decides how a table becomes `Features`."""

    features: Names | None = None
    describe: Names = ()
    ignore: Names = ()
    roles: dict[Name, Role] = {}
    weights: dict[Name, PositiveFloat] = {}
    distance: Literal["euclidean", "gower", "cosine"] = "euclidean"
    prepare: bool | PrepareOptions = True
    read: ReadOptions = ReadOptions()
    rfm: RfmOptions | None = None
