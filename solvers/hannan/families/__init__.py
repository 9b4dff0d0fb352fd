"""The families of games. Each has a folder, and its name is that folder's, its JSON key and its field in `Game`.

- `game.py` has its class, whose `FAMILY` is that name, and the function that checks its arguments and builds one.
  It also takes a game apart into those arguments for files and messages, as `Forms` describes.
- `oracle.py` gives each player's expected value for each of its actions, from everyone's mixed strategies. Both are
  flat arrays, in which player i's actions are `starts[i]:starts[i + 1]`. It has:
  - `lay_out`, which returns its `Layout` of arrays, the number of parts in an evaluation, and roughly its operations;
  - an evaluation's steps: `prepare`, then `fill` for each part (on any core, writing its own output), then `gather`;
  - `extremes`, bounds on each player's values, and perhaps `terms`, `matrix` and `statistics`.

A family whose players may be alike subclasses `CrowdGame`, and then needs no table for its best and worst equilibria.
"""

import importlib
from collections.abc import Callable
from typing import Any, Protocol, cast

from hannan.model.games.game import Game

COMPACT = ("congestion", "auction", "polymatrix", "symmetric")

Arguments = dict[str, Any]


class Forms(Protocol):
    """A family's `game.py`. Its arguments are the keywords of `build`, but for the title."""

    NAMES: tuple[str, ...]  # which of "players" and "actions" are names, and so stand beside the family in a message
    build: Callable[..., Game]

    def arguments(self, game: Any, /) -> Arguments: ...

    def to_document(self, game: Any, /) -> Arguments:
        """The arguments as JSON has them."""

    def from_document(self, body: Arguments, /) -> Arguments:
        """The arguments in a JSON object, whose keys are checked."""

    def from_message(self, fields: Arguments, /) -> Arguments:
        """The arguments in a message, which leaves out what is empty."""


def forms(family: str) -> Forms:
    return cast(Forms, importlib.import_module(f"{__name__}.{family}.game"))
