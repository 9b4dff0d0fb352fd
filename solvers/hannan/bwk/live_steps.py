"""The compiled steps of a live learner."""

from hannan.bwk.policies.board import SKIP, Board
from hannan.bwk.policies.step import State, decide, fit, observe
from hannan.model.arrays import Floats
from hannan.runtime.jit import kernel

NONE_FITS = SKIP - 1

# Reservations throttle the last of a budget. Overcounting those that will come back leaves time for that slow end.
_HASTE = 2.5

# Rows of the array that the learner keeps for these kernels, with an entry for each resource.
RESERVED, EVER_RESERVED, EVER_USED = range(3)


@kernel
def decide_live(state: State, board: Board, available: Floats, flows: Floats) -> tuple[int, float]:
    """A round, in which what the ledger says is `available` decides what fits."""
    if not fit(board.needs, board.sums, available, board.barrier):
        board.round[0] += 1
        return NONE_FITS, 0.0
    for i in range(len(available)):
        # Pending decisions are expected to use as much of their reservations as earlier ones did.
        used = (flows[EVER_USED, i] + 1) / (flows[EVER_RESERVED, i] + 1)
        returning = _HASTE * flows[RESERVED, i] * (1 - used)
        board.left[i] = min(available[i] / board.units[i + 1] + returning, board.budgets[i])
    arm, chance = decide(state, board)
    for i in range(len(available) if arm != SKIP else 0):
        flows[RESERVED, i] += board.maxima[arm, i + 1]
    return arm, chance


@kernel
def observe_live(state: State, board: Board, flows: Floats, arm: int, chance: float, outcome: Floats) -> None:
    observe(state, board, arm, chance, outcome)
    for i in range(len(board.left)):
        flows[RESERVED, i] -= board.maxima[arm, i + 1]
        flows[EVER_RESERVED, i] += board.maxima[arm, i + 1]
        flows[EVER_USED, i] += min(outcome[i + 1], board.maxima[arm, i + 1])


@kernel
def count_fitting(needs: Floats, sums: Floats, available: Floats, barrier: Floats) -> int:
    return fit(needs, sums, available, barrier)
