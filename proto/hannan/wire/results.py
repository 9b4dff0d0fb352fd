"""From a reply to the library's own results. A dataclass's annotations say what to make of the field of each name."""

import dataclasses
import functools
import types
import typing
from collections.abc import Callable
from datetime import UTC, datetime
from enum import Enum
from typing import Any

import numpy as np
from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import Message

from hannan.errors import HannanError
from hannan.model.arrays import Floats, Ints
from hannan.model.games.counts import Counts
from hannan.model.games.distributions import Distribution, Mixture, Profiles, Table
from hannan.wire.encoding import member_names
from hannan.wire.errors import from_message
from hannan.wire.tensors import Unpacker

_Convert = Callable[[Any, Unpacker], Any]

_DISTRIBUTIONS = {"mixture": Mixture, "profiles": Profiles, "table": Table, "counts": Counts}
_DTYPES = {Floats: np.float64, Ints: np.int64}


def decode_result(message: Message, kind: type, unpacker: Unpacker) -> Any:
    """The dataclass `kind` from its message."""
    return _message_decoder(message.DESCRIPTOR, kind)(message, unpacker)


@functools.cache
def _message_decoder(descriptor: Descriptor, hint: Any) -> _Convert:
    fields = descriptor.fields_by_name
    if descriptor.name == "Tensor":
        dtype = _DTYPES[hint]
        return lambda tensor, unpacker: unpacker.array(tensor).astype(dtype, copy=False)
    if hint is datetime:
        return lambda timestamp, _: timestamp.ToDatetime(UTC)
    if hint is HannanError:
        return lambda error, _: from_message(error)
    if hint is Distribution:
        forms = {name: _field_reader(fields[name], form) for name, form in _DISTRIBUTIONS.items()}
        return lambda message, unpacker: forms[message.WhichOneof("form")](message, unpacker)
    if dataclasses.is_dataclass(hint) and isinstance(hint, type):
        hints = typing.get_type_hints(hint)
        named = [(own.name, _field_reader(fields[own.name], hints[own.name])) for own in dataclasses.fields(hint)]
        return lambda message, unpacker: hint(**{name: read(message, unpacker) for name, read in named})
    if len(fields) == 1:  # a message that wraps one list
        return _field_reader(descriptor.fields[0], hint)
    parts = [_field_reader(*part) for part in zip(descriptor.fields, typing.get_args(hint), strict=True)]
    return lambda message, unpacker: tuple([read(message, unpacker) for read in parts])


def _field_reader(field: FieldDescriptor, hint: Any) -> _Convert:
    """A function from the message that holds `field` to its value."""
    name = field.name
    if typing.get_origin(hint) in (typing.Union, types.UnionType):
        (present,) = set(typing.get_args(hint)) - {type(None)}
        read = _field_reader(field, present)
        if not field.has_presence:
            return lambda message, unpacker: read(message, unpacker) if getattr(message, name) else None
        return lambda message, unpacker: read(message, unpacker) if message.HasField(name) else None
    if field.enum_type is not None and issubclass(hint, Enum):
        members = {number: hint[member] for number, member in member_names(field.enum_type).items()}
        return lambda message, _: members[getattr(message, name)]
    if field.message_type is None:
        if not field.is_repeated:
            return lambda message, _: getattr(message, name)
        if hint in _DTYPES:
            dtype = _DTYPES[hint]
            return lambda message, _: np.array(getattr(message, name)[:], dtype)
        return lambda message, _: tuple(getattr(message, name)[:])
    if not field.is_repeated:
        one = _message_decoder(field.message_type, hint)
        return lambda message, unpacker: one(getattr(message, name), unpacker)
    collect, arguments = typing.get_origin(hint), typing.get_args(hint)
    each = _message_decoder(
        field.message_type, types.GenericAlias(tuple, arguments) if collect is dict else arguments[0]
    )
    return lambda message, unpacker: collect([each(item, unpacker) for item in getattr(message, name)[:]])
