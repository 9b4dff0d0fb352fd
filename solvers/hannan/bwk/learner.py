"""`Learner`: a policy that decides round by round inside a program, and never overspends."""

import math
import os
import struct
import threading
import time
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from hannan.bwk import snapshots
from hannan.bwk.decisions import (
    MAX_HORIZON,
    Decision,
    LearnerOptions,
    LearnerState,
    Reason,
    Receipt,
    checked_amounts,
    checked_reward,
)
from hannan.bwk.ledger import Ledger, float_within
from hannan.bwk.live import RESERVED, count_fitting, decide_live, observe_live
from hannan.bwk.policies.board import SKIP
from hannan.bwk.policies.step import Player
from hannan.core import validate
from hannan.core.files import FilePath, load, save
from hannan.errors import InvalidInput

Clock = Callable[[], float]

_SETTINGS = ("horizon", "policy", "epsilon", "seed", "expires_after", "resources")
_COUNTED, _REPEATED = Receipt(counted=True), Receipt(counted=False)


class Learner:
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
        expires_after: float | None = 86_400,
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
        self._clock = clock
        self._lock = threading.Lock()
        self._issuer = int.from_bytes(os.urandom(7)) + 1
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
            now = self._clock()
            self._expire(now)
            if self._rounds >= self._horizon:
                return Decision(None, None, self._rounds, None, Reason.HORIZON_REACHED, self._issuer)
            arm, chance = decide_live(self._player.state, self._board, self._ledger.available, self._flows)
            self._rounds += 1
            if arm < 0:
                reason = Reason.SKIP if arm == SKIP else self._shortage()
                return Decision(None, None, self._rounds, None, reason, self._issuer)
            number = self._ledger.reserve(arm, chance, now + (self.options.expires_after or math.inf))
            return Decision(arm, number, self._rounds, None if math.isnan(chance) else chance, None, self._issuer)

    def observe(self, decision: Decision | int, reward: float, consumption: ArrayLike = ()) -> Receipt:
        """Report the outcome of a decision, or of its id. Only the first report counts."""
        number = self._id(decision)
        reward, amounts = checked_reward(reward), checked_amounts(consumption, len(self._outcome) - 1, "consumption")
        with self._lock:
            self._expire(self._clock())
            if (found := self._ledger.find(number)) is None:
                if number in self._ledger.lapsed:
                    raise InvalidInput("decision", f"{number} was cancelled, so it can have no outcome")
                return _REPEATED
            arm, chance = found
            if number not in self._ledger.pending:
                self._count_pending(arm, +1)
            self._outcome[:] = reward, *amounts
            observe_live(self._player.state, self._board, self._flows, arm, chance, self._outcome)
            late = self._ledger.settle(number, arm, reward, amounts)
            beyond = reward > self.options.declared.max_reward.item(arm)
            beyond = beyond or any(map(float.__gt__, amounts, self._board.needs[arm].tolist()))
            self._out_of_bounds += beyond
            return Receipt(True, late, beyond) if late or beyond else _COUNTED

    def cancel(self, decision: Decision | int) -> Receipt:
        """Say that a decision was never acted on. It costs nothing but its round, and teaches nothing."""
        number = self._id(decision)
        with self._lock:
            self._expire(self._clock())
            if (found := self._ledger.find(number)) is None:
                return _REPEATED
            late = self._ledger.cancel(number, found[0])
            if not late:
                self._count_pending(found[0], -1)
            return Receipt(True, late)

    def expire(self) -> list[int]:
        """Charge the overdue decisions in full, and return their ids. Every other method does this first too."""
        with self._lock:
            return self._expire(self._clock())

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
            budgets, spent, reserved = np.array([ledger.budgets, ledger.spent, ledger.reserved], dtype=float)
            # The floats keep the exact totals' promise too, although 0.1 + 0.2 > 0.3.
            while (over := (spent + reserved > budgets) & (ledger.available >= 0) & (reserved > 0)).any():
                reserved[over] = np.maximum(reserved - np.spacing(budgets) / 2, 0)[over]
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
                pending=len(ledger.pending),
                expired=ledger.expired,
                out_of_bounds=self._out_of_bounds,
                pace=np.divide(spent, even, out=np.zeros_like(spent), where=even > 0),
                prices=self._player.prices,
                pulls=board.pulls.astype(np.int64),
                mean_rewards=means[:, 0].copy(),
                mean_consumption=means[:, 1:].copy(),
                arms=self.options.arms,
                resources=self.options.resources,
            )

    def snapshot(self) -> bytes:
        """The whole state, pending decisions included, from which `restore` goes on exactly as this learner would."""
        options = self.options
        settings = {name: getattr(options, name) for name in _SETTINGS}
        settings |= {"arms": options.arms or len(self._board.pulls), "budgets": options.budgets.tolist()}
        with self._lock:
            totals, entries = self._ledger.saved()
            counts = [self._rounds, self._horizon, self._out_of_bounds, self._issuer, self._board.stream.item()]
            arrays = *vars(options.declared).values(), self._player.memory, self._flows
            parts = [array.astype("<f8", copy=False).tobytes() for array in arrays]
        return snapshots.pack({"options": settings, "ledger": totals, "counts": counts}, [*parts, entries])

    @classmethod
    def restore(cls, snapshot: bytes, *, clock: Clock = time.time) -> "Learner":
        try:
            header, (*parts, entries) = snapshots.unpack(snapshot)
            rewards, needs, flags, memory, flows = (np.frombuffer(part, "<f8") for part in parts)
            needs = needs.reshape(len(rewards), len(header["options"]["budgets"]))
            self = cls(
                **header["options"], max_reward=rewards, max_consumption=needs, all_or_nothing=flags, clock=clock
            )
            self._rounds, self._horizon, self._out_of_bounds, self._issuer, stream = map(int, header["counts"])
            self._player.memory[:], self._flows.flat[:], self._board.stream[0] = memory, flows, stream
            self._ledger.restore(header["ledger"], entries)
        except InvalidInput:
            raise
        except (ValueError, TypeError, LookupError, ArithmeticError, RecursionError, struct.error):
            raise InvalidInput("snapshot", "is damaged: its parts do not agree") from None
        return self

    def save(self, path: FilePath) -> None:
        """Write a snapshot to a file, whole or not at all."""
        save(path, self.snapshot())

    @classmethod
    def load(cls, path: FilePath, *, clock: Clock = time.time) -> "Learner":
        with load(path).located() as source:
            return cls.restore(source.data, clock=clock)

    def _id(self, decision: Decision | int) -> int:
        if not isinstance(decision, Decision):
            return validate.count(decision, "decision", least=1)
        if decision.issuer not in (0, self._issuer):
            raise InvalidInput("decision", "is unknown; another learner made it")
        if decision.id is None or decision.id < 1:
            raise InvalidInput("decision", "has no arm, so there is nothing to observe or cancel")
        return decision.id

    def _expire(self, now: float) -> list[int]:
        expired = self._ledger.expire(now)
        for _, arm in expired:
            self._count_pending(arm, -1)
        return [number for number, _ in expired]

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
