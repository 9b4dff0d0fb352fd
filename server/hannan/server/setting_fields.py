"""How a setting is declared: once, for its default, its check, its flag and its environment variable."""

import dataclasses
import os
from enum import StrEnum
from typing import Any, TypeVar

from hannan.errors import InvalidInput
from hannan.model import validate
from hannan.wire.address import Address
from hannan.wire.credentials import checked_token

Value = TypeVar("Value")


class Kind(StrEnum):
    """Each value is what stands for the setting's own in `--help`."""

    COUNT = "N"
    BYTES = "SIZE"
    SECONDS = "S"
    ADDRESS = "HOST:PORT"
    FILE = "FILE"
    FOLDER = "DIR"
    TEXT = "TEXT"
    SWITCH = "SWITCH"
    TOKEN = "TOKEN"  # has no flag, which `ps` would show


def setting(default: Value, help: str, kind: Kind, **bounds: Any) -> Value:
    """A field of Settings. `bounds` go to the check of a number, and a default of None makes it optional."""
    metadata = {"help": help, "kind": kind, "bounds": bounds}
    return dataclasses.field(default=default, repr=kind is not Kind.TOKEN, metadata=metadata)


def variable(field: "dataclasses.Field[Any]") -> str:
    return f"HANNAN_{field.name.upper()}"


def checked(field: "dataclasses.Field[Any]", value: object) -> object:
    if value is None and field.default is None:
        return None
    name, bounds = field.name, field.metadata["bounds"]
    match field.metadata["kind"]:
        case Kind.COUNT | Kind.BYTES:
            return validate.count(value, name, **bounds)
        case Kind.SECONDS:
            return validate.number(value, name, **bounds)
        case Kind.ADDRESS:
            return str(Address.checked(value, name))
        case Kind.TEXT:
            return validate.text(value, name)
        case Kind.TOKEN:
            return checked_token(value, name)
        case Kind.SWITCH if not isinstance(value, bool):
            raise InvalidInput(name, "must be True or False")
        # An unset shell variable gives "".
        case Kind.FILE | Kind.FOLDER as kind if not (value and isinstance(value, str | os.PathLike)):
            raise InvalidInput(name, f"must name a {kind.name.lower()}")
    return value
