"""What a learner of format 1 had learned, in today's arrays."""

import numpy as np

from hannan.bwk.policies.evidence import COSTLY, PAID, TOTAL, VALUE
from hannan.bwk.policies.step import Player
from hannan.model.arrays import Floats


def from_format_1(player: Player, saved: dict[str, Floats]) -> None:
    """The arrays that kept their names have been restored. Every outcome then had its reward. Each mean is kept."""
    board = player.board
    board.rated[:] = board.pulls
    # An arm's greatest outcome was not kept, but a mean above its reservation shows that to be too low.
    means = board.sums / np.maximum(board.pulls, 1)[:, None]
    beyond = means > board.maxima * (1 + 1e-9)
    board.needs[beyond[:, 1:]] = (means * board.units)[:, 1:][beyond[:, 1:]]
    board.costless[:], board.unbounded[0] = ~board.needs.any(axis=1), beyond[:, 0].any()
    if "policy.beliefs.squares" not in saved:
        return

    evidence, pacing = player.state.evidence, player.state.pacing
    successes, squares = saved["policy.beliefs.successes"], saved["policy.beliefs.squares"]
    costly = np.where(board.costless, board.pulls, successes)
    # Successes were outcomes with anything at all. This many had a reward, exactly so if it never varied.
    paid = np.minimum(np.maximum(board.sums[:, 0] ** 2 / (squares[:, 0] + 1e-300), squares[:, 0] > 0), successes)
    total = board.sums[:, 1:].sum(axis=1)
    for series, count, sums, squared in (
        (COSTLY, board.pulls, costly, costly),
        (PAID, costly, paid, paid),
        (VALUE, paid, board.sums[:, 0], squares[:, 0]),
        (TOTAL, costly, total, np.sqrt(squares[:, 1:]).sum(axis=1) ** 2),
    ):
        evidence.counts[:, series], evidence.sums[:, series], evidence.squares[:, series] = count, sums, squared
    evidence.sums[:, TOTAL + 1 :], evidence.squares[:, TOTAL + 1 :] = board.sums[:, 1:], squares[:, 1:]
    evidence.idle[:], evidence.faded_at[:] = board.pulls - costly, board.round[0]
    pacing.errors[:], pacing.worth[:], pacing.age[:] = saved["policy.errors"], saved["policy.worth"], board.round
    player.state.reviewed[:] = board.round
