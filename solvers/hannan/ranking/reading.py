"""Reading results from a file, and telling which kind they are."""

import os
from typing import Unpack

from hannan.errors import InvalidInput
from hannan.ranking.model import Results
from hannan.ranking.options import Layout


def read(path: str | os.PathLike[str], **layout: Unpack[Layout]) -> Results:
    """Read a table of results or a match log. `Layout` lists the options, which most files don't need."""
    raise NotImplementedError("reading results")


def as_results(source: Results | str | os.PathLike[str], layout: Layout) -> Results:
    """Results as they are, or read from a file."""
    if isinstance(source, str | os.PathLike):
        return read(source, **layout)
    if not isinstance(source, Results):
        makers = "from_win_rates, from_scores, from_tasks or from_matches"
        raise InvalidInput("results", f"must be a path or come from {makers}, not be a {type(source).__name__}")
    for name, value in layout.items():
        if value or name not in Layout.__annotations__:
            raise InvalidInput(name, "is not an option for results that are already read")
    return source
