"""Results as JSON documents."""

import dataclasses
from typing import Any

from hannan.formats.documents import Document


def fields_of(result: Any, *without: str, **first: object) -> Document:
    """A dataclass's fields after the keys `first`, so that what a result gains appears without a change here."""
    names = (field.name for field in dataclasses.fields(result))
    return first | {name: getattr(result, name) for name in names if name not in without and name not in first}
