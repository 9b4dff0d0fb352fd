"""When a learner's budgets renew and close, and over how many rounds to spread what is left of them."""

import bisect
import math
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np

from hannan.bwk.traffic import HOUR, Bursts, Traffic, expected_rounds
from hannan.model.bwk.learner import LearnerOptions
from hannan.model.bwk.periods import period_at, zone

_GROWTH = 0.03  # a forecast lasts until the time left, the rounds left or the rounds gone have changed by this share
# With no end in sight, learning is taken to pay for as long again as it has gone on; but at least for the next period
# and this many rounds.
_LEAST_FUTURE = 10_000
_SAVED = "start", "end", "behind_since", "part", "latest", "counted_at", "counted", "forecast_until", "forecast_rounds"


class Forecast(NamedTuple):
    """Rounds, as on the policy's board. On entering a part of the plan, `withheld` is the share to keep for later."""

    horizon: float
    closes: float
    future: float
    withheld: float | None


class Schedule:
    """The current period runs from `start` to `end`, which with no clock to follow is for ever.

    A forecast is out of date from the time `forecast_until`, or the round `forecast_rounds`.
    """

    def __init__(self, options: LearnerOptions, created: float) -> None:
        self._options, self.created, self._zone = options, created, zone(options.timezone)
        self._plan = np.ones(1) if options.plan is None else options.plan
        self.closes_at = math.inf if options.ends_at is None else options.ends_at
        self.start, self.end = (created, self.closes_at) if options.period is None else self._period_at(created)
        self.start = self.start if options.is_timed else -math.inf
        self.behind_since = math.inf
        self.part = -1  # of the plan, at the latest forecast; −1 if the budgets have changed since
        self.traffic, self.bursts = Traffic(), Bursts()
        self.latest = self.counted_at = -math.inf  # the time of the latest round, and of the latest that was counted
        self.counted = 0
        self.forecast_until, self.forecast_rounds = -math.inf, 0.0

    @property
    def renews_at(self) -> float:
        return self.end if self.end < self.closes_at else math.inf

    def renew(self, now: float) -> bool:
        """Move on to the period that holds `now`, if that is a later one. True if it did.

        A clock that has jumped back stays in the current period. Should it then run for a whole period and still be
        behind, it was the earlier reading that was wrong.
        """
        if self.start <= now < self.end or self._options.period is None:
            self.behind_since = math.inf
            return False
        if now < self.start:
            self.behind_since = min(self.behind_since, now)
            if now - self.behind_since < self.end - self.start:
                return False
            self.latest = self.counted_at = now
        elif self.end >= self.closes_at:
            return False
        self.start, self.end = self._period_at(min(now, math.nextafter(self.closes_at, -math.inf)))
        self.behind_since = math.inf
        self.reconsider()
        return True

    def reconsider(self) -> None:
        self.part, self.forecast_until = -1, -math.inf

    def elapsed(self, now: float) -> float:
        """The share of the period that has gone."""
        return min(max((now - self.start) / (self.end - self.start), 0.0), 1.0)

    def planned(self, elapsed: float) -> float:
        """The share of a budget that the plan has spent by then."""
        shares = np.append(0, self._plan.cumsum()) / self._plan.sum()
        return float(np.interp(elapsed, np.linspace(0, 1, len(shares)), shares))

    def forecast(self, now: float, rounds: int, horizon: int | None) -> Forecast:
        if self._options.is_timed:
            return self._by_clock(now, rounds)
        self.forecast_until = math.inf
        if horizon is None:
            self.forecast_rounds, future = rounds * (1 + _GROWTH) + 100, 2 * rounds + _LEAST_FUTURE
            return Forecast(future, future, future, self._enter(0, 1))
        parts = len(self._plan)
        part = min(rounds * parts // horizon, parts - 1)
        self.forecast_rounds = -(-horizon * (part + 1) // parts)
        return Forecast(horizon, self.forecast_rounds, horizon, self._enter(part, part + 1 - rounds * parts / horizon))

    def saved(self) -> dict[str, Any]:
        """For JSON, which has no infinity."""
        saved = {name: str(value) if math.isinf(value := getattr(self, name)) else value for name in _SAVED}
        return saved | {"bursts": [str(float(it)) for it in vars(self.bursts).values()]}

    def restore(self, saved: dict[str, Any]) -> None:
        for name in _SAVED:
            setattr(self, name, saved[name] if isinstance(saved[name], int) else float(saved[name]))
        self.bursts = Bursts(*map(float, saved["bursts"]))

    def _by_clock(self, now: float, rounds: int) -> Forecast:
        now, span = max(now, self.start), self.end - self.start
        offset = datetime.fromtimestamp(now, self._zone).utcoffset()
        local = offset.total_seconds() if offset else 0.0
        if self.counted_at == -math.inf:
            self.traffic.begin(now + local, span)
        else:  # a clock that has jumped back has run for no time
            times = self.counted_at, max(self.latest, self.counted_at), max(now, self.latest, self.counted_at)
            first, last, end = (time + local for time in times)
            self.traffic.add(rounds - self.counted, first, last, end, span, max((self.end - now) / 4, span / 50))
        self.counted_at, self.counted = now, rounds

        edges = np.linspace(self.start, self.end, len(self._plan) + 1)[1:].tolist()
        part = max(min(bisect.bisect_right(edges, now), len(edges) - 1), self.part)
        rates = self.traffic.rates()
        left, to_end, horizon = (
            max(expected_rounds(rates, start + local, end + local), 1.0)
            for start, end in ((now, edges[part]), (now, self.end), (max(self.start, self.created), self.end))
        )
        left, horizon = min(left, self.bursts.most_left(self.start, rounds, to_end)), min(horizon, self.bursts.usual)
        future = max(rounds, horizon, _LEAST_FUTURE) + left
        if self.closes_at < math.inf:
            future = min(future if self.end < self.closes_at else math.inf, self._until_closed(now, local))
        next_hour = now + HOUR - (now + local) % HOUR
        self.forecast_until = min(now + max(_GROWTH * (edges[part] - now), span / 1e4), edges[part], next_hour)
        self.forecast_rounds = rounds + _GROWTH * min(rounds, left)
        withheld = self._enter(part, (edges[part] - now) * len(edges) / span)
        return Forecast(horizon, rounds + left, rounds + max(future, left), withheld)

    def _until_closed(self, now: float, local: float) -> float:
        return expected_rounds(self.traffic.rates(), now + local, self.closes_at + local)

    def _enter(self, part: int, to_come: float) -> float | None:
        """Only the share of the part that is still `to_come` has a claim on what is left."""
        if part == self.part:
            return None
        self.part, later = part, float(self._plan[part + 1 :].sum())
        return later / (later + float(self._plan[part]) * max(to_come, 1e-9)) if self._plan[part] else math.inf

    def _period_at(self, now: float) -> tuple[float, float]:
        assert self._options.period is not None
        start, end = period_at(now, self._options.period, self._zone, self.created)
        return start, min(end, self.closes_at)
