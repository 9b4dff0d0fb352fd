"""`Learner`: a policy that decides round by round inside a program, and never overspends."""

import functools
import math
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hannan.bwk.live_steps import RESERVED, count_fitting, decide_live, observe_live
from hannan.bwk.policies.board import SKIP
from hannan.bwk.policies.step import Player
from hannan.live.learner import Clock, LiveLearner
from hannan.live.ledger import Ledger, balances, float_within
from hannan.live.pending import PendingDecisions, reference
from hannan.live.snapshots import Header
from hannan.model import validate
from hannan.model.arrays import Floats
from hannan.model.bwk.learner import (
    MAX_HORIZON,
    Decision,
    LearnerOptions,
    LearnerState,
    Reason,
    checked_amounts,
    checked_reward,
)
from hannan.model.online.options import DEFAULT_EXPIRY
from hannan.model.online.results import COUNTED, REPEATED, Receipt
from hannan.runtime.jit import specialised

_SETTINGS = ("horizon", "policy", "epsilon", "seed", "expires_after", "resources")


class Learner(LiveLearner[Decision]):
    """Chooses arms within budgets, and learns from their outcomes. Any number of threads may share one.

    The same calls at the same readings of the clock always give the same decisions.

    Args:
        arms: how many there are, or their names.
        budgets: one for each resource; none makes an ordinary bandit.
        horizon: the number of rounds. Each call of `decide` is one.
        max_reward: the greatest reward of a pull; one number, or one for each arm.
        max_consumption: what a pull reserves; one amount for each resource, or a row of them for each arm.
        seed: fixes every random choice.
        all_or_nothing: whether a pull yields exactly those maxima or nothing, as a posted price does; once, or
            for each arm.
        policy: as in `simulate`, and so is `epsilon`.
        expires_after: the seconds after which a decision with no outcome is charged in full; None for never.
        resources: the budgets' names.
        clock: gives the time in seconds.
    """

    KIND = "bwk"

    def __init__(
        self,
        arms: int | Sequence[str],
        budgets: ArrayLike,
        horizon: int,
        max_reward: ArrayLike = 1,
        max_consumption: ArrayLike = 1,
        seed: int = 0,
        *,
        all_or_nothing: ArrayLike = False,
        policy: str | None = None,
        epsilon: float = 0.0,
        expires_after: float | None = DEFAULT_EXPIRY,
        resources: Sequence[str] | None = None,
        clock: Clock = time.time,
    ) -> None:
        self.options = options = LearnerOptions.checked(
            *(arms, budgets, horizon, max_reward, max_consumption, seed),
            all_or_nothing=all_or_nothing,
            policy=policy,
            epsilon=epsilon,
            expires_after=expires_after,
            resources=resources,
        )
        super().__init__(PendingDecisions(len(options.declared.max_reward), options.expires_after), clock)
        self._player = Player(options.policy, options.declared, options.epsilon)
        self._board = self._player.board
        self._ledger = Ledger(options.budgets, self._board.needs)
        self._flows = np.zeros((3, len(options.budgets)))
        self._outcome = np.zeros(len(options.budgets) + 1)
        self._rounds, self._horizon, self._out_of_bounds = 0, options.horizon, 0
        self._board.stream[0] = options.seed * 0x9E3779B97F4A7C15 % 2**62  # far apart, since a stream counts up
        self._revise()

    def decide(self) -> Decision:
        """Play a round. An arm's greatest consumption stays reserved until `observe` or `cancel`."""
        with self._lock:
            self._expire(now := self._clock())
            issuer = self.decisions.issuer
            if self._rounds >= self._horizon:
                return Decision(None, None, self._rounds, None, Reason.HORIZON_REACHED, issuer)
            arm, chance = self._choose()
            self._rounds += 1
            if arm < 0:
                reason = Reason.SKIP if arm == SKIP else self._shortage()
                return Decision(None, None, self._rounds, None, reason, issuer)
            self._ledger.reserve(arm)
            number = self.decisions.open(arm, chance, now)
            return Decision(arm, number, self._rounds, None if math.isnan(chance) else chance, None, issuer)

    def observe(self, decision: Decision | int, reward: float, consumption: ArrayLike = ()) -> Receipt:
        """Report the outcome of a decision, or of its id. Only the first report counts."""
        named = reference(decision)
        reward, amounts = checked_reward(reward), checked_amounts(consumption, len(self._outcome) - 1, "consumption")
        with self._lock:
            self._expire(self._clock())
            if (found := self.decisions.find_to_observe(named)) is None:
                return REPEATED
            arm, chance, _ = found
            learn = self._learn  # compiling may be interrupted, so it comes before any change
            if late := self.decisions.close(named.id):
                self._count_pending(arm, +1)
            self._outcome[:] = reward, *amounts
            learn(arm, chance, self._outcome)
            self._ledger.settle(arm, late, reward, amounts)
            beyond = reward > self.options.declared.max_reward.item(arm)
            beyond = beyond or any(map(float.__gt__, amounts, self._board.needs[arm].tolist()))
            self._out_of_bounds += beyond
            return Receipt(True, late, beyond) if late or beyond else COUNTED

    def top_up(self, amounts: ArrayLike) -> None:
        """Add an amount to each budget."""
        added = checked_amounts(amounts, len(self._outcome) - 1, "amounts")
        with self._lock:
            self._expire(self._clock())
            self._ledger.top_up(added)
            self._revise()

    def extend(self, rounds: int) -> None:
        """Add rounds to the horizon."""
        with self._lock:
            self._horizon += validate.count(rounds, "rounds", most=MAX_HORIZON - self._horizon)
            self._expire(self._clock())
            self._revise()

    def state(self) -> LearnerState:
        """The accounts, the prices and each arm's estimates, as they stand."""
        with self._lock:
            self._expire(self._clock())
            ledger, board = self._ledger, self._board
            budgets, spent, reserved = balances(ledger.saved())
            even = budgets * (self._rounds / self._horizon)
            means = board.sums / np.maximum(board.pulls, 1)[:, None] * board.units
            return LearnerState(
                policy=self.options.policy,
                rounds=self._rounds,
                horizon=self._horizon,
                reward=float(ledger.reward),
                budgets=budgets,
                spent=spent,
                reserved=reserved,
                pending=len(self.decisions.pending),
                expired=self.decisions.expired,
                out_of_bounds=self._out_of_bounds,
                pace=np.divide(spent, even, out=np.zeros_like(spent), where=even > 0),
                prices=self._player.prices,
                pulls=board.pulls.astype(np.int64),
                mean_rewards=means[:, 0].copy(),
                mean_consumption=means[:, 1:].copy(),
                arms=self.options.arms,
                resources=self.options.resources,
            )

    @functools.cached_property
    def _choose(self) -> Callable[[], tuple[int, float]]:
        fixed = self._player.state, self._board, self._ledger.available, self._flows
        return functools.partial(specialised(decide_live, *fixed), *fixed)

    @functools.cached_property
    def _learn(self) -> Callable[[int, float, Floats], None]:
        fixed = self._player.state, self._board, self._flows
        return functools.partial(specialised(observe_live, *fixed, 0, 0.0, self._outcome), *fixed)

    def _on_cancel(self, choice: int, late: bool) -> None:
        self._ledger.settle(choice, late, 0.0, ())
        if not late:
            self._count_pending(choice, -1)

    def _on_expiry(self, choice: int) -> None:
        self._ledger.charge(choice)
        self._count_pending(choice, -1)

    def _settings(self) -> tuple[Header, dict[str, ArrayLike]]:
        options = self.options
        plain = {name: getattr(options, name) for name in _SETTINGS} | {"arms": options.arms or len(self._board.pulls)}
        return plain, {"budgets": options.budgets, **vars(options.declared)}

    def _accounts(self) -> Header:
        counts = {"rounds": self._rounds, "horizon": self._horizon, "out_of_bounds": self._out_of_bounds}
        return counts | {"stream": self._board.stream.item()} | self._ledger.saved()

    def _set_accounts(self, accounts: Header) -> None:
        counts = (int(accounts[name]) for name in ("rounds", "horizon", "out_of_bounds", "stream"))
        self._rounds, self._horizon, self._out_of_bounds, self._board.stream[0] = counts
        self._ledger.restore(accounts)
        self._revise()

    def _arrays(self) -> dict[str, Floats]:
        arrays = [*_named("board", self._board), *_named("policy", self._player.state)]
        return {"flows": self._flows} | {name: array for name, array in arrays if array.base is self._player.memory}

    def _count_pending(self, arm: int, change: int) -> None:
        self._board.pending[arm] += change
        self._flows[RESERVED] += change * self._board.maxima[arm, 1:]

    def _shortage(self) -> Reason:
        """Why no arm fits."""
        board, unspent = self._board, np.array([float_within(amount) for amount in self._ledger.unspent])
        fitting = count_fitting(board.needs, board.sums, unspent, np.empty_like(board.barrier))
        return Reason.RESERVED if fitting else Reason.BUDGET_SPENT

    def _revise(self) -> None:
        self._player.set_limits(np.array(self._ledger.budgets, dtype=float), self._horizon)


def _named(name: str, value: Any) -> Iterator[tuple[str, Floats]]:
    """The arrays in nested named tuples, with names such as `policy.beliefs.squares`."""
    if isinstance(value, np.ndarray):
        yield name, value
    else:
        for field, inner in value._asdict().items():
            yield from _named(f"{name}.{field}", inner)
