"""The compiled steps of a live learner."""

import math
from typing import NamedTuple

from hannan.bwk.policies.board import SKIP, Board
from hannan.bwk.policies.step import State, add_reward, chance_of, count_flows, decide, expect_left, fit, observe
from hannan.model.arrays import Floats
from hannan.runtime.jit import inlined, kernel, subroutine

# In place of an arm. RESERVED means that one would fit but for the reservations of pending decisions.
NONE_ALLOWED, RESERVED, BUDGET_SPENT = SKIP - 1, SKIP - 2, SKIP - 3


class Funds(NamedTuple):
    """An entry for each resource, in the user's units. The ledger keeps the first two."""

    available: Floats
    unspent: Floats
    withheld: Floats  # what a spending plan keeps for later
    usable: Floats  # scratch
    flows: Floats
    granting: Floats  # one number: under `explore`, the chance that the latest round had of granting an arm


class Seat(NamedTuple):
    """All of a learner's arrays, which it pins."""

    state: State
    board: Board
    funds: Funds
    outcome: Floats  # room for one


@kernel
def decide_live(seat: Seat) -> tuple[int, float]:
    """A round, in which what the ledger says is available decides what fits."""
    state, board, funds = seat.state, seat.board, seat.funds
    expect_left(board, funds.available, funds.unspent, funds.flows)
    for i in range(len(funds.usable)):
        board.left[i] -= funds.withheld[i] / board.units[i + 1]
        funds.usable[i] = funds.available[i] if funds.available[i] > funds.withheld[i] else 0.0
    if fit(board.needs, board.allowed, funds.usable, board.barrier):
        arm, chance = decide(state, board)
        if board.explore[0] > 0:
            funds.granting[0] = _granting(state, board) if len(funds.usable) else 1.0
        return arm, chance
    board.round[0] += 1
    return _shortage(board, funds), 0.0


@inlined
def _granting(state: State, board: Board) -> float:
    total = 0.0
    for a in range(len(board.barrier)):
        total += chance_of(state, board, a) if board.barrier[a] == 0 else 0.0
    return float(total + board.explore[0] * (1 - total))


@subroutine
def _shortage(board: Board, funds: Funds) -> int:
    if fit(board.needs, board.allowed, funds.available, board.barrier):
        return SKIP
    if fit(board.needs, board.allowed, funds.unspent, board.barrier):
        return RESERVED
    funds.usable[:] = math.inf
    return BUDGET_SPENT if fit(board.needs, board.allowed, funds.usable, board.barrier) else NONE_ALLOWED


@kernel
def observe_live(seat: Seat, arm: int, chance: float, is_past: bool) -> bool:
    """A past outcome had no decision, and has a chance of NaN."""
    seat.board.pending[arm] += is_past
    costly = observe(seat.state, seat.board, arm, chance, seat.outcome)
    if not is_past:
        count_flows(seat.board, arm, seat.outcome, seat.funds.flows)
    return costly


@kernel
def add_reward_live(seat: Seat, arm: int, chance: float, costly: bool, before: float, after: float, age: float) -> None:
    add_reward(seat.state, seat.board, arm, chance, costly, before, after, age)
