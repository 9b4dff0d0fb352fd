"""Sharing each round of a compiled slice between cores, in about a microsecond where a thread pool takes fifty.

A round is a fixed number of parts, and everyone runs the same loop:

    part = first_part(board, leading)
    while part >= 0:
        work(part)
        part = next_part(board, leading)

The leader runs it once a round, and leaves when every part is finished. A helper runs it once, for many rounds.
The leader never depends on a helper turning up, and as long as each part writes its own output, the result is the same
on any number of cores.
"""

import contextlib
import operator
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numba  # noqa: F401  # this waits for another thread that is importing it, as importing a part would not
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic
from numpy.typing import NDArray

from hannan.runtime.jit import DISABLED, subroutine
from hannan.runtime.threads import CORES, pool

Board = NDArray[np.int64]

# Counters only grow. Each has a cache line of its own.
_PARTS, _POSTED, _TAKEN, _FINISHED, _DISMISSED = range(0, 40, 8)
_PATIENCE = 5000  # idle polls, a few milliseconds, after which a helper goes back to the pool
_SPINS = 50_000  # the leader's, some tens of microseconds, before it yields: on a busy core that costs milliseconds


@contextlib.contextmanager
def sharing(parts: int, assist: Callable[..., object], *arguments: object, alone: bool = False) -> Iterator[Board]:
    """A board for rounds of `parts` parts. While it is open, free cores run `assist(board, False, *arguments)`."""
    board = np.zeros(40, dtype=np.int64)
    board[_PARTS] = parts
    count = 0 if alone or DISABLED else min(parts, CORES) - 1
    helpers = [pool().submit(assist, board, False, *arguments) for _ in range(count)]
    try:
        yield board
    finally:
        board[_DISMISSED] = 1
        for helper in helpers:
            helper.cancel()


@subroutine
def first_part(board: Board, leading: bool) -> int:
    if leading:
        _add(board, _POSTED, board[_PARTS])
    return _take(board, leading)


@subroutine
def next_part(board: Board, leading: bool) -> int:
    _add(board, _FINISHED, 1)
    return _take(board, leading)


@subroutine
def _take(board: Board, leading: bool) -> int:
    """A part that nobody has taken, or -1 once the leader's round is finished or the helper is not needed."""
    idle = 0
    while True:
        ticket, posted = _load(board, _TAKEN), _load(board, _POSTED)
        if ticket < posted:
            if _advance(board, _TAKEN, ticket):
                return int(ticket % board[_PARTS])
        elif _load(board, _FINISHED) == posted if leading else idle > _PATIENCE or _load(board, _DISMISSED):
            return -1
        else:
            idle += 1
            if not leading or idle > _SPINS:
                _give_way()


def _counter(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.gep(context.make_array(signature.args[0])(context, builder, arguments[0]).data, [arguments[1]])


def _type_load(typing: Any, board: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(_counter(context, builder, signature, arguments), "acquire", 8, typ=ir.IntType(64))

    return types.int64(board, types.int64), generate


def _type_add(typing: Any, board: Any, index: Any, amount: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.atomic_rmw("add", _counter(context, builder, signature, arguments), arguments[2], "acq_rel")

    return types.int64(board, types.int64, types.int64), generate


def _type_advance(typing: Any, board: Any, index: Any, expected: Any) -> Any:
    """Add 1 to a counter if it still holds the expected value, and say whether it did."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        counter, old = _counter(context, builder, signature, arguments), arguments[2]
        return builder.extract_value(
            builder.cmpxchg(counter, old, builder.add(old, old.type(1)), "acq_rel", "acquire"), 1
        )

    return types.boolean(board, types.int64, types.int64), generate


def _type_give_way(typing: Any) -> Any:
    """Let another thread have this core, since on a busy machine it may be the one awaited."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        name = "SwitchToThread" if sys.platform == "win32" else "sched_yield"
        return builder.call(
            cgutils.get_or_insert_function(builder.module, ir.FunctionType(ir.IntType(32), []), name), []
        )

    return types.int32(), generate


_load, _add, _advance, _give_way = map(intrinsic, (_type_load, _type_add, _type_advance, _type_give_way))

if DISABLED:  # the leader is alone, so nothing needs to be atomic

    def _add(board: Board, index: int, amount: int) -> bool:
        board[index] += amount
        return True

    _load, _advance = operator.getitem, lambda board, index, _: _add(board, index, 1)
