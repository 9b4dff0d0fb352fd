"""From a request to the library's arguments. Nothing in it is trusted: every model is built by its own constructor."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message
from google.protobuf.unknown_fields import UnknownFieldSet

from hannan.errors import InvalidInput
from hannan.model.arrays import frozen
from hannan.wire.encoding import member_names
from hannan.wire.forms import FORMS, Fields, inside
from hannan.wire.tensors import Unpacker

# The library takes one name or several under a singular keyword.
KEYWORDS = {"algorithms": "algorithm", "policies": "policy"}
PLURALS = {keyword: field for field, keyword in KEYWORDS.items()}


def decode_arguments(request: Message, required: Iterable[str], unpacker: Unpacker) -> Fields:
    """The keyword arguments that a request sets. What it leaves unset is left out, for the library's defaults."""
    fields = _fields(request, unpacker)
    for name in required:
        if name not in fields:
            raise InvalidInput(name, "is missing")
    return {KEYWORDS.get(name, name): value for name, value in fields.items()}


def refuse_unknown_fields(message: Message) -> None:
    """Protobuf would pass over them, and the caller would never learn that an option had no effect."""
    unknown = UnknownFieldSet(message)
    if len(unknown):
        number = unknown[0].field_number
        raise InvalidInput(
            "",
            f"has a field number {number}, which this server's {message.DESCRIPTOR.name} lacks",
            "the server may be older than the client",
        )


def _fields(message: Message, unpacker: Unpacker) -> Fields:
    refuse_unknown_fields(message)
    return {field.name: _field(field, value, unpacker) for field, value in message.ListFields()}


def _field(field: FieldDescriptor, value: Any, unpacker: Unpacker) -> Any:
    if field.enum_type is not None:
        name = member_names(field.enum_type).get(value)
        return value if name is None else name.lower().replace("_", "-")  # the model refuses an unknown number
    if field.message_type is not None:
        if field.is_repeated:
            return [_message(item, f"{field.name}[{i}]", unpacker) for i, item in enumerate(value)]
        return _message(value, field.name, unpacker)
    if field.is_repeated:
        return frozen(np.array(value)) if field.type == field.TYPE_DOUBLE else value[:]
    return value


def _message(message: Any, path: str, unpacker: Unpacker) -> Any:
    name = message.DESCRIPTOR.name
    try:
        if name == "Tensor":
            refuse_unknown_fields(message)
            return frozen(unpacker.array(message))
        fields = _fields(message, unpacker)
        if name == "Names":
            return fields.get("names", [])
        return FORMS[name].build(fields) if name in FORMS else fields
    except InvalidInput as error:
        if name == "Problem":  # one item of a batch fails alone
            return error
        raise inside(path, error) from None
