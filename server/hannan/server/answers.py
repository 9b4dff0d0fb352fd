"""From a request to its reply: decode, call the library, encode. It all runs on a worker, and knows nothing of gRPC.

Solvers look at `cancel` between rounds. Where a single step would be too long, they run in a killable process.
"""

import contextlib
import functools
import threading
from typing import Any, NamedTuple, cast

import numpy as np
from google.protobuf.message import Message

from hannan import games
from hannan.errors import Overloaded, TooLarge
from hannan.model import validate
from hannan.model.games.options import Concept
from hannan.runtime import processes
from hannan.runtime.driver import Driver, OnProgress, Relay, is_watched
from hannan.runtime.processes import Purpose
from hannan.server.handlers import parse
from hannan.v1.solver_service_pb2 import ComputeResponse, Task
from hannan.wire.arguments import decode_arguments
from hannan.wire.calls import CALLS, STREAMING_METHOD, VERIFY, Call
from hannan.wire.encoding import encode
from hannan.wire.forms import Fields
from hannan.wire.tensors import Packer, Unpacker

MAX_REPLY_BYTES = 4 * 2**20  # what gRPC clients accept by default
# Below these, a step takes a few tenths of a second at most.
MAX_COMPACT_ACTIONS = 20_000
MAX_VERIFY_OPERATIONS = 10**9
_OPERATIONS_AN_ACTION = 3000  # in an auction of that many actions, the costliest family


class Answer(NamedTuple):
    """A serialised ComputeResponse, and the arrays that follow it."""

    head: bytes
    packer: Packer


def unary_reply(call: Call, request: bytes, cancel: threading.Event, scheduler: str | None) -> bytes:
    result = _compute(call, parse(call.request_type, request), Unpacker(), None, cancel, scheduler)
    packer = Packer(packed=False, inline_bytes=MAX_REPLY_BYTES)
    reply = encode(result, call.response_type, packer).SerializeToString()
    if packer.data_size or len(reply) > MAX_REPLY_BYTES:
        raise TooLarge(
            "",
            f"the reply would take {(len(reply) + packer.data_size) / 2**20:.1f} MB, and a unary reply holds 4 MB; "
            f"send the same request to the streaming method {STREAMING_METHOD}, as task.{call.field}",
        )
    return reply


def answer(
    task: Task,
    unpacker: Unpacker,
    progress: OnProgress | None,
    cancel: threading.Event | None,
    scheduler: str | None = None,
) -> Answer:
    ((field, request),) = task.ListFields()
    result = _compute(CALLS[field.name], request, unpacker, progress, cancel, scheduler)
    packer = Packer(packed=False)
    response = encode({"answer": {field.name: result}}, ComputeResponse, packer)
    response.data_size = packer.data_size
    return Answer(response.SerializeToString(), packer)


def answer_apart(task: Task, unpacker: Unpacker, progress: OnProgress, cancel: threading.Event) -> Answer:
    """`answer` for a bundle, in another process: small problems spend most of their time holding the GIL."""
    poll = functools.partial(Driver(None, progress, cancel).proceed, "batch", 0, len(task.batch_solve.problems))
    arguments = task, unpacker, is_watched(cancel)
    with contextlib.suppress(Overloaded):  # with no room for a process, it takes its turns at the GIL
        return cast(Answer, processes.call(f"{__name__}:_answer_here", *arguments, poll=poll, purpose=Purpose.SOLVING))
    return answer(task, unpacker, progress, cancel)


def _answer_here(task: Task, unpacker: Unpacker, watched: bool) -> Answer:
    return answer(task, unpacker, None, Relay(None, watched))


def _compute(
    call: Call,
    request: Message,
    unpacker: Unpacker,
    progress: OnProgress | None,
    cancel: threading.Event | None,
    scheduler: str | None,
) -> Any:
    arguments = decode_arguments(request, call.required, unpacker)
    if call.is_divisible and scheduler is not None:
        arguments.update(scheduler=scheduler)
    elif not processes.is_worker and has_long_steps(call, arguments):
        return compute_apart(call, arguments, progress, cancel)
    if call.is_observable:
        arguments.update(progress=progress, cancel=cancel)
    return call.function(**arguments)


def has_long_steps(call: Call, arguments: Fields) -> bool:
    if call is VERIFY:
        return _verify_operations(**arguments) > MAX_VERIFY_OPERATIONS
    problems = arguments.get("problems") or [arguments.get("game")]
    return any(map(_has_long_rounds, problems))


def compute_apart(call: Call, arguments: Fields, progress: OnProgress | None, cancel: threading.Event | None) -> Any:
    poll, hear = Driver(cancel=cancel).stop_if_cancelled, progress or (lambda _: None)
    work = f"{__name__}:_outcome", call.field, arguments, is_watched(cancel)
    return processes.call(*work, poll=poll, hear=hear, purpose=processes.Purpose.STOPPING)


def _outcome(field: str, arguments: Fields, watched: bool) -> Any:
    call = CALLS[field]
    observers = {"progress": processes.tell, "cancel": Relay(None, watched)} if call.is_observable else {}
    return call.function(**arguments, **observers)


def _has_long_rounds(problem: object) -> bool:
    if not isinstance(problem, games.Game) or isinstance(problem, games.DenseGame):
        return False
    return sum(problem.shape) > MAX_COMPACT_ACTIONS or _averaging(problem) > MAX_VERIFY_OPERATIONS


def _averaging(game: games.Game) -> int:
    """The operations with which a symmetric game's table is averaged over its players."""
    return 3 * game.table.size * len(game.shape) if isinstance(game, games.SymmetricGame) else 0


def _verify_operations(game: games.Game, joint: games.Distribution, concept: str = "cce", **_: object) -> int:
    """Roughly. The joint is not yet checked, so only its size is used."""
    rows = np.size(joint.weights if isinstance(joint, games.Mixture) else vars(joint)["probabilities"])
    actions, has_swaps = sum(game.shape), validate.choice(concept, Concept, "concept").has_swaps
    if not isinstance(game, games.DenseGame):
        each = actions * (_OPERATIONS_AN_ACTION + (max(game.shape) if has_swaps else 0))
        return (16 + rows) * each + rows * _averaging(game)
    if isinstance(joint, games.Profiles):
        return 10 * rows * actions
    # The rest are matrix products, of which a core does some twenty operations in the time of one of the others.
    passes = (rows if isinstance(joint, games.Mixture) else 0) + (actions if has_swaps else 0)
    return game.array.size + passes * game.outline.profiles // 20
