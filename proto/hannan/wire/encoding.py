"""From Python values to messages. A message's descriptor says what to take: each field is the attribute of its name."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from google.protobuf.descriptor import Descriptor, EnumDescriptor, FieldDescriptor
from google.protobuf.message import Message

from hannan.errors import InvalidInput
from hannan.wire.forms import FORMS, Fields
from hannan.wire.tensors import Packer

M = TypeVar("M", bound=Message)
_Convert = Callable[[Any, Packer], Any]


def encode(value: object, kind: type[M], packer: Packer) -> M:
    """The message for a dataclass, a model, or a dict of fields."""
    return message(kind, _message_encoder(kind.DESCRIPTOR)(value, packer))


def message(kind: type[M], fields: Fields) -> M:
    """From fields that protobuf takes as they are."""
    try:
        return kind(**fields)
    except UnicodeEncodeError as error:
        raise InvalidInput("", f"the text {error.object[:60]!r} is not valid Unicode, and cannot be sent") from None


@functools.cache
def member_names(enum: EnumDescriptor) -> dict[int, str]:
    """An enum's values by their names in Python: STATUS_ROUND_LIMIT is ROUND_LIMIT. 0 means unset."""
    prefix = enum.values_by_number[0].name.removesuffix("UNSPECIFIED")
    return {value.number: value.name.removeprefix(prefix) for value in enum.values if value.number}


@functools.cache
def _message_encoder(descriptor: Descriptor) -> _Convert:
    if descriptor.name == "Tensor":
        return lambda array, packer: packer.tensor(array)
    names = [field.name for field in descriptor.fields]
    converters = [(field.name, convert) for field in descriptor.fields if (convert := _field_encoder(field))]
    form = FORMS.get(descriptor.name)

    def encode_message(value: Any, packer: Packer) -> Fields:
        if form is not None:
            fields = form.fields(value)
        elif isinstance(value, dict):
            fields = dict(value)
        elif isinstance(value, (tuple, list)):  # a message that wraps one list, or a pair such as an interval
            fields = dict(zip(names, [value] if len(names) == 1 else value, strict=True))
        else:
            fields = {name: getattr(value, name) for name in names}
        for name, convert in converters:
            if (item := fields.get(name)) is not None:  # protobuf leaves a field that is None unset
                fields[name] = convert(item, packer)
        return fields

    return encode_message


def _field_encoder(field: FieldDescriptor) -> _Convert | None:
    """None where protobuf takes the value as it is."""
    if field.enum_type is not None:
        numbers = {name: number for number, name in member_names(field.enum_type).items()}
        return lambda member, _: numbers[member.name]
    if field.message_type is None:
        if field.is_repeated:
            return lambda items, _: items.tolist() if isinstance(items, np.ndarray) else items
        return None
    one = _message_encoder(field.message_type)
    if not field.is_repeated:
        return one
    # A dict becomes a list of pairs, since a protobuf map would lose its order.
    return lambda items, packer: [one(item, packer) for item in (items.items() if isinstance(items, dict) else items)]
