"""`Learner`: a policy that decides round by round inside a program, and never overspends."""

import dataclasses
import functools
import itertools
import math
import operator
import struct
import time
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta, tzinfo
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from hannan.bwk import live_steps, upgrades
from hannan.bwk.live_steps import Funds
from hannan.bwk.policies.board import SKIP
from hannan.bwk.policies.step import Player
from hannan.bwk.schedule import Schedule
from hannan.errors import InvalidInput
from hannan.live import snapshots
from hannan.live.learner import Clock, LiveLearner
from hannan.live.ledger import Amounts, Ledger, amounts_of, balances
from hannan.live.pending import ENTRY, PendingDecisions, Reference, reference
from hannan.live.requests import RequestWindow
from hannan.live.rewards import KEPT, OBSERVED, UNOBSERVED, Record
from hannan.live.snapshots import Header
from hannan.model import validate
from hannan.model.arrays import Floats
from hannan.model.bwk.features import Features, Request, Value
from hannan.model.bwk.learner import (
    MAX_HORIZON,
    MAX_REQUEST_ID,
    Decision,
    LearnerOptions,
    LearnerState,
    Reason,
    checked_amounts,
    checked_past,
    checked_reward,
)
from hannan.model.bwk.periods import LATEST
from hannan.model.online.options import DEFAULT_EXPIRY
from hannan.model.online.results import COUNTED, REPEATED, Receipt, each_alone
from hannan.runtime.references import Pinned

Arm = int | str

_SETTINGS = "horizon period ends_at timezone policy epsilon explore seed expires_after resources".split()  # noqa: SIM905
_ROOM = 8  # categories, for which a policy's arrays grow at a time
_REASONS = {
    SKIP: Reason.SKIP,
    live_steps.NONE_ALLOWED: Reason.NONE_ALLOWED,
    live_steps.RESERVED: Reason.RESERVED,
    live_steps.BUDGET_SPENT: Reason.BUDGET_SPENT,
}


class _Terms(NamedTuple):
    """An arm's bounds as declared, and what it now reserves. Once that has risen, its decisions carry it as a note."""

    max_reward: float
    max_consumption: list[float]
    need: Amounts
    note: bytes


class Draw(NamedTuple):
    """How the latest decision came about, for a log. The last two are None unless the learner explores."""

    features: list[Value] | None
    eligible: list[int] | None  # the arms that were allowed, not retired, and fitted
    skip_probability: float | None


class _Steps(NamedTuple):
    decide: Callable[[], tuple[int, float]]
    observe: Callable[[int, float, bool], bool]
    add_reward: Callable[[int, float, bool, float, float, float], None]


_KEEP_LONGER = (
    f"`expires_after=…` sets how long the latest {KEPT:,} decisions take rewards",
    f"`hannan learner create --expires-after` sets how long the latest {KEPT:,} decisions take rewards",
)


class Learner(LiveLearner[Decision]):
    """Chooses arms within budgets, and learns from their outcomes. Any number of threads may share one.

    The same calls at the same readings of the clock always give the same decisions.

    Args:
        arms: how many there are, or their names.
        budgets: one for each resource; none makes an ordinary bandit.
        horizon: the number of rounds. Each call of `decide` is one. Budgets need this, or `period` or `ends_at`.
        max_reward: the greatest reward of a pull, if it is known; one number, or one for each arm.
        max_consumption: what a pull reserves; one amount for each resource, or a row of them for each arm.
        seed: fixes every random choice.
        period: renews the budgets: seconds, counted from now, or "hour", "day", "week" or "month" in `timezone`.
        ends_at: closes the budgets: a reading of the clock, a datetime or its ISO text.
        plan: how to share the budgets among equal parts of the period or the horizon, as a weight for each.
        all_or_nothing: whether a pull yields exactly those maxima or nothing, as a posted price does; once, or
            for each arm.
        policy: as in `simulate`, and so is `epsilon`.
        explore: the share of rounds in which the arm is drawn evenly from those that are allowed and fit.
        expires_after: the seconds after which a decision takes no more rewards and, if it has had no outcome, is
            charged in full; None for never.
        resources: the budgets' names.
        features: how many each request has, or their names. See `decide`.
        clock: gives the time in seconds.
    """

    KIND = "bwk"
    _values: list[Value] | None  # the latest request's features

    def __init__(
        self,
        arms: int | Sequence[str],
        budgets: ArrayLike,
        horizon: int | None = None,
        max_reward: ArrayLike | None = None,
        max_consumption: ArrayLike | None = None,
        seed: int = 0,
        *,
        period: float | str | timedelta | None = None,
        ends_at: float | str | datetime | None = None,
        timezone: str | tzinfo = "UTC",
        plan: ArrayLike | None = None,
        all_or_nothing: ArrayLike = False,
        policy: str | None = None,
        epsilon: float = 0.0,
        explore: float = 0.0,
        expires_after: float | None = DEFAULT_EXPIRY,
        resources: Sequence[str] | None = None,
        features: int | Sequence[str] | None = None,
        clock: Clock = time.time,
    ) -> None:
        options = LearnerOptions.checked(
            *(arms, budgets, horizon, max_reward, max_consumption, seed),
            period=period,
            ends_at=ends_at,
            timezone=timezone,
            plan=plan,
            all_or_nothing=all_or_nothing,
            policy=policy,
            epsilon=epsilon,
            explore=explore,
            expires_after=expires_after,
            resources=resources,
            features=features,
        )
        created = validate.number(clock(), "clock", below=LATEST) if options.is_timed else 0.0
        if options.ends_at is not None and options.ends_at <= created:
            raise InvalidInput("ends_at", f"must be in the future, but has passed (the clock reads {created:,.0f})")
        self._begin(options, created, None, clock)

    def _begin(self, options: LearnerOptions, created: float, units: Floats | None, clock: Clock) -> None:
        super().__init__(PendingDecisions(options.expires_after), clock)
        self.options, d = options, len(options.budgets)
        self._ledger, self._schedule = Ledger(options.budgets), Schedule(options, created)
        blanks = np.zeros(d), np.zeros(d), np.zeros((2, d)), np.zeros(1)
        self._funds = Funds(self._ledger.available, self._ledger.unspent, *blanks)
        self.requests, self._values = RequestWindow(options.features.count), None
        self._outcome = np.zeros(d + 1)
        # This takes a quarter of the time of assigning to the array.
        self._set_outcome = functools.partial(struct.Struct(f"{d + 1}d").pack_into, self._outcome.data, 0)
        self._rounds, self._horizon, self._out_of_bounds = 0, options.horizon, 0
        self._before_period = 0  # the latest decision of an earlier period
        self._seat(_player_for(options, units))
        self._player.set_limits(options.budgets, options.horizon or 1)  # until the first round's forecast
        self._board.stream[0] = options.seed * 0x9E3779B97F4A7C15 % 2**62  # far apart, since a stream counts up
        self._board.unbounded[0] = not options.bounded.all()

    @property
    def due(self) -> float:
        return min(self.decisions.due, self._schedule.renews_at)

    def decide(self, *, features: Request | None = None, allowed: Iterable[Arm] | None = None) -> Decision:
        """Play a round, with only the `allowed` arms if they are given.

        The arm's greatest consumption stays reserved until `observe` or `cancel`. `features` are the request's, as a
        list or a mapping by name. Text is a category, and None is not known.
        """
        indices = None if allowed is None else self.options.lookup.indices(allowed, "allowed")
        with self._lock:
            known, values = self.options.features, None
            if features is not None:
                known, values = known.read(features, "features")
            self._expire(now := self._clock())
            schedule, issuer = self._schedule, self.decisions.issuer ^ self.decisions.mark
            if now >= schedule.closes_at or self._rounds == self._horizon:
                return Decision(None, None, self._rounds, None, Reason.HORIZON_REACHED, issuer)
            if known is not self.options.features:
                self._adopt(dataclasses.replace(self.options, features=known))
            choose = self._steps.decide  # compiling may be interrupted, so it comes before any change
            if now >= schedule.forecast_until or self._rounds >= schedule.forecast_rounds:
                self._forecast(now)
            if self.options.is_timed:
                schedule.latest = float(now)
            if known.count:
                self._request[:] = request = self.requests.unknown if values is None else known.encode(values)
                self._values = values
            arm, chance = choose() if indices is None else self._choose_among(indices)
            self._rounds += 1
            if arm < 0:
                return Decision(None, None, self._rounds, None, _REASONS[arm], issuer)
            terms = self._terms.get(arm) or self._look_up(arm)
            self._ledger.reserve(terms.need)
            number = self.decisions.open(arm, chance, now, terms.note)
            if known.count:
                self.requests.put(number, request, now + (self.options.expires_after or math.inf), now)
            return Decision(arm, number, self._rounds, None if math.isnan(chance) else chance, None, issuer)

    def decide_batch(self, count: int, *, features: Any = None, allowed: Iterable[Arm] | None = None) -> list[Decision]:
        """That many calls of `decide`. `features` has a row or a mapping for each, and all are checked first."""
        indices = None if allowed is None else self.options.lookup.indices(allowed, "allowed")
        return [self.decide(features=it, allowed=indices) for it in self.checked_requests(features, count)]

    def checked_requests(self, features: Any, count: int) -> Iterable[Any]:
        """Each of a batch's requests, as `decide` takes it."""
        count = validate.count(count, "count")
        if features is None:
            return itertools.repeat(None, count)
        known, rows = self.options.features.read_all(features, count, "features")
        return (
            rows
            if known.names == self.options.features.names
            else [dict(zip(known.names or (), it, strict=True)) for it in rows]
        )

    def latest_draw(self) -> Draw:
        """Ask right after a decision that had an arm, with no other thread at work."""
        if not self.options.explore:
            return Draw(self._values, None, None)
        skipping = 1 - self._funds.granting.item()
        return Draw(
            self._values, np.flatnonzero(self._board.barrier == 0).tolist(), skipping if skipping > 1e-12 else 0.0
        )

    def observe(self, decision: Decision | int, reward: float | None, consumption: ArrayLike = ()) -> Receipt:
        """Report the outcome of a decision, or of its id, which frees its reservation. Only the first report counts.

        A reward of None is not known, and teaches nothing unless `add_reward` gives it.
        """
        named = reference(decision)
        earned = math.nan if reward is None else checked_reward(reward)
        amounts = checked_amounts(consumption, len(self._outcome) - 1, "consumption")
        with self._lock:
            self._expire(now := self._clock())
            if (found := self.decisions.find_to_observe(named)) is None:
                self._require_own(named)
                return REPEATED
            (arm, mark, chance, deadline, note), number, learn = found, named.id, self._steps.observe
            terms = self._terms.get(arm) or self._look_up(arm)
            if late := self.decisions.close(number):
                self._board.pending[arm] += 1
            held = terms.need if note == terms.note else amounts_of(self.reservation(arm, note))
            self._ledger.settle(held, number > self._before_period, late, amounts)
            if reward is not None and earned:
                self._ledger.earn(earned)
            beyond = earned > terms.max_reward
            if early := self.rewards.get(number):
                earned = early.reward + (0.0 if reward is None else earned)
                beyond = early.reward <= terms.max_reward < earned
            self._set_outcome(earned, *amounts)
            if self._request:
                self._request[:] = self.requests.get(number)
            costly = learn(arm, chance, False)
            self.rewards.put(number, (OBSERVED, costly, chance, arm, mark, self._rounds % 2**32, deadline, earned), now)
            if any(map(operator.gt, amounts, terms.max_consumption)):
                beyond = True
                if any(map(operator.gt, amounts, self.reservation(arm, terms.note))):
                    self._note_needs()
            self._out_of_bounds += beyond
            return Receipt(True, late, beyond) if late or beyond else COUNTED

    def add_reward(self, decision: Decision | int, reward: float, request_id: str | None = None) -> Receipt:
        """Add to a decision's reward, before or after its outcome. The same `request_id` for it counts only once."""
        named, amount = reference(decision), checked_reward(reward)
        request = "" if request_id is None else validate.text(request_id, "request_id", MAX_REQUEST_ID)
        with self._lock:
            self._expire(now := self._clock())
            record, learn = self._rewardable(named), self._steps.add_reward
            if request and self.rewards.has_counted(named.id, request, amount):
                return REPEATED
            if record is None or now >= record.deadline:
                raise InvalidInput("decision", f"{named.id} is too old to take a reward", *_KEEP_LONGER)
            total = amount if math.isnan(record.reward) else record.reward + amount
            self.rewards.put(named.id, (*record[:-1], total), now)
            if request:
                self.rewards.remember(named.id, request, amount)
            self._ledger.earn(amount)
            arm = record.choice
            if record.stage == OBSERVED:  # or else it is learned with its outcome
                age = float((self._rounds - record.round) % 2**32)
                self._request[:] = self.requests.get(named.id)
                learn(arm, record.probability, bool(record.costly), record.reward, total, age)
            most = (self._terms.get(arm) or self._look_up(arm)).max_reward
            self._out_of_bounds += total > most and not record.reward > most
            return Receipt(True, False, True) if total > most else COUNTED

    def add_reward_batch(self, rewards: Iterable[Sequence[Any]]) -> list[Receipt | InvalidInput]:
        """A call of `add_reward` with each item's arguments. A bad item gives its error, and the rest still count."""
        return each_alone(self.add_reward, rewards)

    def learn_from(
        self, arms: Iterable[Arm], rewards: ArrayLike, consumption: ArrayLike = (), features: Any = None
    ) -> None:
        """Learn from past outcomes, each with its arm, its reward or None, its row of consumption and its features.

        They spend nothing, earn nothing and take no rounds.
        """
        indices = self.options.lookup.indices(arms, "arms")
        outcomes = checked_past(len(indices), rewards, consumption, len(self._outcome) - 1)
        with self._lock:
            known, requests = self.options.features, [self.requests.unknown] * len(indices)
            if features is not None:
                known, rows = known.read_all(features, len(indices), "features")
                requests = list(map(known.encode, rows))
            self._expire(self._clock())
            if known is not self.options.features:
                self._adopt(dataclasses.replace(self.options, features=known))
            learn = self._steps.observe
            for arm, outcome, request in zip(indices, outcomes, requests, strict=True):
                self._outcome[:], self._request[:] = outcome, request
                learn(arm, math.nan, True)
            self._note_needs()
            self._schedule.reconsider()

    def add_arm(
        self,
        name: str | None = None,
        max_reward: float | None = None,
        max_consumption: ArrayLike | None = None,
        *,
        all_or_nothing: bool = False,
    ) -> int:
        """Add an arm, and return its index. No other arm's changes."""
        with self._lock:
            options = self.options.with_arm(name, max_reward, max_consumption, all_or_nothing)
            self._expire(self._clock())
            self._adopt(options)
            self._board.unbounded[0] = self._board.unbounded[0] or max_reward is None
            self._schedule.reconsider()
            return self._choices - 1

    def retire_arm(self, arm: Arm) -> None:
        """Never grant an arm again. Its decisions still take their outcomes and rewards."""
        index = self.options.lookup.index(arm, "arm")
        with self._lock:
            self._expire(self._clock())
            self._board.retired[index], self._board.allowed[index] = 1, 0
            self._schedule.reconsider()

    def top_up(self, amounts: ArrayLike) -> None:
        """Add an amount to each budget, for this period alone."""
        added = checked_amounts(amounts, len(self._outcome) - 1, "amounts")
        with self._lock:
            self._expire(self._clock())
            self._ledger.top_up(added)
            self._schedule.reconsider()

    def set_budgets(self, budgets: ArrayLike) -> None:
        """Raise or cut the budgets, for this period and those to come. What is spent or reserved stays so."""
        amounts = checked_amounts(budgets, len(self._outcome) - 1, "budgets")
        with self._lock:
            self._expire(self._clock())
            self._ledger.set_budgets(amounts)
            self._schedule.reconsider()

    def extend(self, rounds: int) -> None:
        """Add rounds to the horizon."""
        with self._lock:
            if self._horizon is None:
                raise InvalidInput("rounds", "cannot be added, since this learner has no horizon")
            self._move_horizon(self._horizon + validate.count(rounds, "rounds", most=MAX_HORIZON - self._horizon))

    def set_horizon(self, horizon: int) -> None:
        """Make the horizon longer or shorter. It counts the rounds already played."""
        with self._lock:
            if self.options.is_timed:
                raise InvalidInput("horizon", "cannot be set, since this learner is paced by the clock")
            self._move_horizon(validate.count(horizon, "horizon", least=max(self._rounds, 1), most=MAX_HORIZON))

    def state(self) -> LearnerState:
        """The accounts, the prices and each arm's estimates, as they stand."""
        with self._lock:
            self._expire(now := self._clock())
            ledger, board, schedule, is_timed = self._ledger, self._board, self._schedule, self.options.is_timed
            budgets, spent, reserved = balances(ledger.saved())
            elapsed = schedule.elapsed(now) if is_timed else self._rounds / (self._horizon or math.inf)
            due = budgets * (planned := schedule.planned(elapsed))
            return LearnerState(
                policy=self.options.policy,
                rounds=self._rounds,
                horizon=self._horizon,
                elapsed=elapsed,
                planned=planned,
                period_start=float(schedule.start) if is_timed else None,
                period_end=float(schedule.end) if is_timed else None,
                reward=float(ledger.reward),
                budgets=budgets,
                spent=spent,
                total_spent=ledger.total_spent,
                reserved=reserved,
                pending=len(self.decisions.pending),
                expired=self.decisions.expired,
                out_of_bounds=self._out_of_bounds,
                pace=np.divide(spent, due, out=np.zeros_like(spent), where=due > 0),
                prices=self._player.prices,
                pulls=board.pulls.astype(np.int64),
                rated=board.rated.astype(np.int64),
                mean_rewards=board.sums[:, 0] / np.maximum(board.rated, 1) * board.units[0],
                mean_consumption=board.sums[:, 1:] / np.maximum(board.pulls, 1)[:, None] * board.units[1:],
                max_consumption=board.needs.copy(),
                retired=tuple(np.flatnonzero(board.retired).tolist()),
                arms=self.options.arms,
                resources=self.options.resources,
                explore=self.options.explore,
                features=self.options.features.count,
                feature_names=self.options.features.names,
                uses_features=self._player.uses_features,
            )

    def reservation(self, arm: int, note: bytes) -> list[float]:
        """What a decision with this arm and this note reserved."""
        held: list[float] = (
            np.frombuffer(note, "<f8") if note else self.options.declared.max_consumption[arm]
        ).tolist()
        return held

    @property
    def _choices(self) -> int:
        return len(self._board.pulls)

    @functools.cached_property
    def _steps(self) -> _Steps:
        seat = Pinned(live_steps.Seat(self._player.state, self._board, self._funds, self._outcome))
        return _Steps(
            seat.call(live_steps.decide_live),
            seat.call(live_steps.observe_live, 0, 0.0, True),
            seat.call(live_steps.add_reward_live, 0, 0.0, True, 0.0, 0.0, 0.0),
        )

    def _adopt(self, options: LearnerOptions) -> None:
        """Go on under options with more arms or categories."""
        player = self._player
        if len(options.bounded) > self._choices or len(options.features.categories) > player.categories:
            player = _player_for(options, self._board.units)
            player.succeed(self._player)
        self.options = options
        self._seat(player)

    def _seat(self, player: Player) -> None:
        if player is not vars(self).get("_player"):  # the steps are bound to its arrays
            vars(self).pop("_steps", None)
        self._player, self._board = player, player.board
        if (known := self.options.features.for_arms(self._choices)) is not self.options.features:
            self.options = dataclasses.replace(self.options, features=known)  # which a store then writes again
        self._request = player.board.request.view(np.uint8).data
        self._board.explore[0], self._board.allowed[:] = self.options.explore, 1 - self._board.retired
        self._note_needs()

    def _note_needs(self) -> None:
        """The board raises an arm's reservation to any outcome above it."""
        self._terms: dict[int, _Terms] = {}
        self._ledger.expect(self._board.needs)
        if (self._board.needs != self.options.declared.max_consumption).any():
            self.decisions.entry_bytes = ENTRY.size + self._board.needs[0].nbytes

    def _look_up(self, arm: int) -> _Terms:
        options, needs = self.options, self._board.needs[arm]
        declared = options.declared.max_consumption[arm].tolist()
        note = b"" if needs.tolist() == declared else needs.astype("<f8").tobytes()
        most = options.declared.max_reward.item(arm) if options.bounded[arm] else math.inf
        terms = self._terms[arm] = _Terms(most, declared, amounts_of(needs.tolist()), note)
        return terms

    def _choose_among(self, arms: list[int]) -> tuple[int, float]:
        board = self._board
        try:
            board.restricted[0], board.allowed[:] = 1, 0
            board.allowed[arms] = 1 - board.retired[arms]
            return self._steps.decide()
        finally:
            board.restricted[0], board.allowed[:] = 0, 1 - board.retired

    def _rewardable(self, named: Reference) -> Record | None:
        """None for a decision that is too old."""
        found = self.decisions.find(named)
        if record := self.rewards.get(named.id):
            self.decisions.require_mark(named, record.mark)
            return record
        if found is None:
            self.decisions.require_uncancelled(named.id)
        if found is None or self.rewards.is_closed(named.id):
            return None
        arm, mark, chance, deadline, _ = found
        return Record(UNOBSERVED, False, chance, arm, mark, 0, deadline, math.nan)

    def _forecast(self, now: float) -> None:
        horizon, closes, future, withheld = self._schedule.forecast(float(now), self._rounds, self._horizon)
        if withheld is None:
            self._board.horizon[0], self._board.closes[0], self._board.future[0] = horizon, closes, future
        else:
            self._funds.withheld[:] = withheld * self._ledger.unspent.clip(0) if withheld < 1 else math.inf
            self._player.set_limits(np.array(self._ledger.budgets, dtype=float), horizon, closes, future)

    def _move_horizon(self, horizon: int) -> None:
        self._expire(self._clock())
        self._horizon = horizon
        self._schedule.reconsider()

    def _expire(self, now: float) -> list[int]:
        """And renew the budgets, if it is time."""
        if self.options.period is not None and self._schedule.renew(float(now)):
            self._ledger.renew()
            self._before_period = self.decisions.granted
        return super()._expire(now) if now >= self.decisions.due else []

    def _on_cancel(self, number: int, choice: int, note: bytes, late: bool) -> None:
        self._ledger.settle(amounts_of(self.reservation(choice, note)), number > self._before_period, late, ())
        self._board.pending[choice] -= not late

    def _on_expiry(self, number: int, choice: int, note: bytes) -> None:
        self._ledger.charge(amounts_of(self.reservation(choice, note)), number > self._before_period)
        self._board.pending[choice] -= 1

    def _settings(self) -> tuple[Header, dict[str, ArrayLike]]:
        options = self.options
        plain = {name: getattr(options, name) for name in _SETTINGS} | {"arms": options.arms or self._choices}
        arrays = {"budgets": options.budgets, "bounded": options.bounded, "units": self._board.units}
        arrays |= vars(options.declared) | ({} if options.plan is None else {"plan": options.plan})
        if (known := options.features).count:
            plain |= {"features": known.names or known.count, "categories": known.categories}
        return plain | {"created": self._schedule.created}, dict(arrays)

    @classmethod
    def _from_settings(cls, settings: bytes, clock: Clock) -> Self:
        plain, arrays = snapshots.unpack_arrays(settings)
        created, units, bounded = plain.pop("created", 0.0), arrays.pop("units", None), arrays.pop("bounded", 1)
        categories = tuple((int(j), str(text)) for j, text in plain.pop("categories", ()))
        given: dict[str, Any] = plain | arrays
        options = LearnerOptions.checked(**given)
        options = dataclasses.replace(
            options, features=Features(options.features.count, options.features.names, categories)
        )
        if units is not None and units.shape != (len(options.budgets) + 1,):
            raise ValueError("the units do not match the budgets")
        self = cls.__new__(cls)
        self._begin(dataclasses.replace(options, bounded=options.bounded * bounded > 0), created, units, clock)
        return self

    def _accounts(self) -> Header:
        counts = {"rounds": self._rounds, "horizon": self._horizon, "out_of_bounds": self._out_of_bounds}
        period = {"before_period": self._before_period, "schedule": self._schedule.saved()}
        return counts | period | {"stream": self._board.stream.item()} | self._ledger.saved()

    def _set_accounts(self, accounts: Header, arrays: dict[str, Floats]) -> None:
        counts = (int(accounts[name]) for name in ("rounds", "out_of_bounds", "stream"))
        self._rounds, self._out_of_bounds, self._board.stream[0] = counts
        self._horizon = None if accounts["horizon"] is None else int(accounts["horizon"])
        self._ledger.restore(accounts)
        if "schedule" in accounts:
            self._before_period = int(accounts["before_period"])
            self._schedule.restore(accounts["schedule"])
        else:
            self._funds.flows[:] = arrays["flows"][1:]
            upgrades.from_format_1(self._player, arrays)
        if not self._player.arrays.keys() <= arrays.keys():
            self._schedule.reconsider()
        self._seat(self._player)

    def _arrays(self) -> dict[str, Floats]:
        traffic = {"traffic.hours": self._schedule.traffic.hours, "traffic.totals": self._schedule.traffic.totals}
        funds = {"funds.flows": self._funds.flows, "funds.withheld": self._funds.withheld}
        return funds | (traffic if self.options.is_timed else {}) | self._player.arrays


def _player_for(options: LearnerOptions, units: Floats | None) -> Player:
    room = _ROOM * math.ceil(len(options.features.categories) / _ROOM)
    return Player(options.policy, options.declared, options.epsilon, units, options.features.count, room)
