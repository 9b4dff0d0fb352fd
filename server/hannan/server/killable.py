"""Running a computation in a process that can be killed, when a single step of it would be too long to wait for.

Solvers look at `cancel` between rounds, and `verify` is all one step.
"""

import threading
from typing import Any

import numpy as np

from hannan import games
from hannan.runtime import processes
from hannan.runtime.driver import Driver, OnProgress, Relay, is_watched
from hannan.wire.calls import CALLS, VERIFY, Call
from hannan.wire.forms import Fields

# Below these, a step takes a few tenths of a second at most.
MAX_COMPACT_ACTIONS = 20_000
MAX_VERIFY_OPERATIONS = 10**9
_OPERATIONS_AN_ACTION = 3000  # in an auction of that many actions, the costliest family


def has_long_steps(call: Call, arguments: Fields) -> bool:
    if call is VERIFY:
        return _verify_operations(**arguments) > MAX_VERIFY_OPERATIONS
    problems = arguments.get("problems") or [arguments.get("game")]
    return any(_is_compact(game) and sum(game.shape) > MAX_COMPACT_ACTIONS for game in problems)


def compute_apart(call: Call, arguments: Fields, progress: OnProgress | None, cancel: threading.Event | None) -> Any:
    poll, hear = Driver(cancel=cancel).stop_if_cancelled, progress or (lambda _: None)
    work = f"{__name__}:_outcome", call.field, arguments, is_watched(cancel)
    return processes.call(*work, poll=poll, hear=hear, purpose=processes.Purpose.STOPPING)


def _outcome(field: str, arguments: Fields, watched: bool) -> Any:
    call = CALLS[field]
    observers = {"progress": processes.tell, "cancel": Relay(None, watched)} if call.is_observable else {}
    return call.function(**arguments, **observers)


def _is_compact(problem: object) -> bool:
    return isinstance(problem, games.Game) and not isinstance(problem, games.DenseGame)


def _verify_operations(game: games.Game, joint: games.Distribution, concept: str = "cce", **_: object) -> int:
    """Roughly. The joint is not yet checked, so only its size is used."""
    rows = np.size(joint.weights if isinstance(joint, games.Mixture) else vars(joint)["probabilities"])
    actions = sum(game.shape)
    if not isinstance(game, games.DenseGame):
        return (16 + rows) * actions * (_OPERATIONS_AN_ACTION + (max(game.shape) if concept == "ce" else 0))
    if isinstance(joint, games.Profiles):
        return 10 * rows * actions
    # The rest are matrix products, of which a core does some twenty operations in the time of one of the others.
    passes = (rows if isinstance(joint, games.Mixture) else 0) + (actions if concept == "ce" else 0)
    return game.array.size + passes * game.outline.profiles // 20
