"""One player learning step by step, with the same rules as the dynamics."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hannan.errors import InvalidInput
from hannan.live.learner import Clock, LiveLearner
from hannan.live.pending import PendingDecisions, reference
from hannan.live.snapshots import Header
from hannan.model.arrays import Floats, as_floats, require_all
from hannan.model.online.options import DEFAULT_EXPIRY, Algorithm, LearnerOptions, feedback
from hannan.model.online.results import COUNTED, REPEATED, Decision, Receipt, State
from hannan.model.words import counted
from hannan.online.rules import MW, RULES, draw, exp3, softmin, update
from hannan.runtime.jit import kernel
from hannan.runtime.random import subkey, uniform


class Learner(LiveLearner[Decision]):
    """A no-regret learner. `exp3` sees only the cost of the action taken; the others see every action's.

    Args:
        actions: how many there are.
        algorithm: mw, hedge, optimistic-hedge, rm, rm+, predictive-rm+ or exp3.
        horizon: the number of rounds, if known. Without it, and past it, the step size shrinks as the rounds go by.
        cost_range: the least and greatest possible cost.
        seed: fixes the draws.
        expires_after: the seconds after which a decision with no outcome stops being pending; None for never.
        clock: gives the time in seconds.
    """

    KIND = "online"

    def __init__(
        self,
        actions: int,
        algorithm: str = "hedge",
        *,
        horizon: int | None = None,
        cost_range: Sequence[float] = (0, 1),
        seed: int = 0,
        expires_after: float | None = DEFAULT_EXPIRY,
        clock: Clock = time.time,
    ) -> None:
        self.options = LearnerOptions.checked(actions, algorithm, horizon, cost_range, seed, expires_after)
        actions = self.options.actions
        # With full feedback, an outcome is weighed against the strategy that its action was drawn from.
        super().__init__(PendingDecisions(self.options.expires_after, 0 if self._is_bandit else 8 * actions), clock)
        self._memory, self._strategy = np.zeros(actions), np.full(actions, 1 / actions)
        self._rounds = 0
        # Sums over the rounds, of costs scaled to [0, 1].
        self._totals = np.zeros(actions)
        self._paid = self._paid_for_delay = self._steps = 0.0

    @property
    def strategy(self) -> Floats:
        """The distribution that the next action will be drawn from."""
        with self._lock:
            return self._strategy.copy()

    def decide(self) -> Decision:
        """Draw an action. Many decisions may await their outcomes, which may come in any order."""
        with self._lock:
            self._expire(now := self._clock())
            action = _draw(self._strategy, self.options.seed, self.decisions.granted)
            probability = float(self._strategy[action])
            announced = b"" if self._is_bandit else self._strategy.astype("<f8", copy=False).tobytes()
            number = self.decisions.open(action, probability, now, announced)
            return Decision(number, action, probability, self.decisions.issuer ^ self.decisions.mark)

    def observe(
        self, decision: Decision | int, costs: ArrayLike | None = None, *, cost: float | None = None
    ) -> Receipt:
        """Learn from a decision's outcome: every action's `costs` or, for exp3, the one `cost` paid.

        Only the first report counts.
        """
        named = reference(decision)
        if self._is_bandit != (costs is None) or self._is_bandit == (cost is None):
            wanted = "the one cost that was paid" if self._is_bandit else "every action's cost (exp3 needs only one)"
            raise InvalidInput("cost" if self._is_bandit else "costs", f"{self.options.algorithm} learns from {wanted}")
        scaled = self._scaled(cost, "cost", ()) if self._is_bandit else self._scaled(costs, "costs", self._totals.shape)
        with self._lock:
            self._expire(self._clock())
            if (found := self.decisions.find_to_observe(named)) is None:
                return REPEATED
            action, _, probability, _, announced = found
            if self._is_bandit:
                self._learn_from_one(action, probability, float(scaled))
            else:
                self._learn_from_all(scaled, np.frombuffer(announced, "<f8"))
            return Receipt(True, late=True) if self.decisions.close(named.id) else COUNTED

    def update(self, costs: ArrayLike) -> None:
        """Learn from every action's cost against `strategy`, with no action drawn."""
        if self._is_bandit:
            raise InvalidInput(
                "costs",
                "exp3 learns from the cost of an action that it drew, so ask for a decision and observe its cost",
            )
        scaled = self._scaled(costs, "costs", self._totals.shape)
        with self._lock:
            self._learn_from_all(scaled, self._strategy)

    def state(self) -> State:
        """The regret so far, beside its bound."""
        algorithm, (low, high) = self.options.algorithm, self.options.cost_range
        with self._lock:
            self._expire(self._clock())
            rounds, best = max(1, self._rounds), int(self._totals.argmin())
            bound = algorithm.bound(self.options.actions, self._rounds, self._step(rounds), 0, self._steps / rounds)
            return State(
                algorithm,
                self._rounds,
                cost=low + (high - low) * self._paid / rounds if self._rounds else 0.0,
                regret=(high - low) * (self._paid - float(self._totals[best])) / rounds,
                bound=(high - low) * (bound + max(self._paid_for_delay, 0) / rounds),
                best_action=best,
                strategy=self._strategy.copy(),
                pending=len(self.decisions.pending),
                expired=self.decisions.expired,
            )

    @property
    def _choices(self) -> int:
        return self.options.actions

    @property
    def _is_bandit(self) -> bool:
        return self.options.algorithm is Algorithm.EXP3

    def _scaled(self, value: object, path: str, shape: tuple[int, ...]) -> Floats:
        costs, (low, high) = as_floats(value, path, ndim=len(shape), keep=False), self.options.cost_range
        if costs.shape != shape:
            raise InvalidInput(
                path, f"has {counted(len(costs), 'entry')} for {counted(self.options.actions, 'action')}"
            )
        require_all(
            np.asarray((low <= costs) & (costs <= high)),
            costs,
            path,
            f"must be in the learner's cost range, {low:g} to {high:g}",
        )
        return (costs - low) / (high - low)

    def _observe_item(self, decision: Decision | int, *outcome: Any) -> Receipt:
        return self.observe(decision, **feedback(*outcome))

    def _settings(self) -> tuple[Header, dict[str, ArrayLike]]:
        return vars(self.options), {}

    def _accounts(self) -> Header:
        return {"rounds": self._rounds, "paid": self._paid, "delay": self._paid_for_delay, "steps": self._steps}

    def _set_accounts(self, accounts: Header, arrays: dict[str, Floats]) -> None:
        self._rounds = int(accounts["rounds"])
        self._paid, self._paid_for_delay, self._steps = (float(accounts[name]) for name in ("paid", "delay", "steps"))

    def _arrays(self) -> dict[str, Floats]:
        return {"memory": self._memory, "strategy": self._strategy, "totals": self._totals}

    def _step(self, round_number: int) -> float:
        return self.options.algorithm.step(self.options.actions, max(round_number, self.options.horizon or 0))

    def _count_round(self, paid: float) -> tuple[float, float]:
        """The step sizes of this round and the next."""
        self._rounds += 1
        self._paid += paid
        step = self._step(self._rounds)
        self._steps += step
        return step, self._step(self._rounds + 1)

    def _learn_from_all(self, costs: Floats, announced: Floats) -> None:
        paid = float(announced @ costs)
        self._paid_for_delay += paid - float(self._strategy @ costs)
        self._totals += costs
        _update(RULES[self.options.algorithm], *self._count_round(paid), self._memory, self._strategy, costs)

    def _learn_from_one(self, action: int, probability: float, cost: float) -> None:
        self._totals[action] += cost / probability
        _, step = self._count_round(cost)
        _update_bandit(step, self._memory, self._strategy, action, cost, probability)


@kernel
def _draw(strategy: Floats, seed: int, number: int) -> int:
    return draw(strategy, uniform(subkey(seed, 0), number))


@kernel
def _update(rule: int, step: float, next_step: float, memory: Floats, strategy: Floats, costs: Floats) -> None:
    update(rule, step if rule == MW else next_step, memory, strategy, costs)
    if rule == MW and next_step < step:  # its memory has the step built in, so temper the weights to the new one
        for a in range(len(memory)):
            strategy[a] = memory[a] = memory[a] * next_step / step
        softmin(1.0, strategy)


@kernel
def _update_bandit(step: float, memory: Floats, strategy: Floats, action: int, cost: float, chance: float) -> None:
    exp3(step, 0.0, memory, strategy, action, cost, chance)
