"""How many rounds to expect, from the rate at each hour of the day and from how the latest rounds compare with it."""

import math
from dataclasses import dataclass

import numpy as np

from hannan.model.arrays import Floats

HOUR, DAY = 3600, 86_400

_STARTS = np.arange(0.0, DAY, HOUR)
_MEMORY = 7 * HOUR  # of each hour of the day, so about a week
_PRIOR_SECONDS = 30  # at the mean rate, which are added to what each hour has seen
_PRIOR_ROUNDS = 10  # as expected, which are added to the recent ones
_OUTAGE = 4  # a silence this many times the longest before it says nothing of the traffic


class Traffic:
    """Times are in seconds since a local midnight. All that it knows is in its two arrays."""

    def __init__(self) -> None:
        self.hours = np.zeros((3, 24))  # the rounds and the seconds seen of each hour, and its recent seconds
        self.totals = np.zeros(2)  # the recent rounds, and the longest silence of late

    def begin(self, now: float, span: float) -> None:
        """The first round stands for a short while, so that a burst at the start does not pass for the usual rate."""
        self.hours[1:, _hour(now)] += min(span / 200, 300)

    def add(self, rounds: int, start: float, last: float, end: float, span: float, recency: float) -> None:
        """These rounds came within an hour, between `start` and `last`, and then none until `end`.

        The past counts as recent for about `recency` seconds.
        """
        counts, seconds, recent = self.hours
        silence, longest = end - last, self.totals[1]
        seen = _seconds(start, end)
        if silence > max(_OUTAGE * longest, min(span, HOUR)):  # but hours never seen before may just be quiet ones
            seen = _seconds(start, last) + _seconds(last, end) * (seconds < HOUR / 2) * (silence < DAY)
        passed = float(seen.sum())
        kept, lately = np.exp(-seen / _MEMORY), np.exp(-passed / recency)
        counts[_hour(start)] += rounds
        seconds += seen
        counts *= kept
        seconds *= kept
        recent[:] = (recent + seen) * lately
        self.totals[:] = (self.totals[0] + rounds) * lately, max(silence, longest * np.exp(-passed / (7 * DAY)))

    def rates(self) -> Floats:
        """The rounds a second to expect at each hour."""
        counts, seconds, recent = self.hours
        mean = (counts.sum() + 1) / (seconds.sum() + 1e-9)
        prior = max(_PRIOR_SECONDS, 1 / mean)
        usual: Floats = (counts + mean * prior) / (seconds + prior)
        return usual * float((self.totals[0] + _PRIOR_ROUNDS) / (usual @ recent + _PRIOR_ROUNDS))


@dataclass
class Bursts:
    """Hourly rates misjudge traffic that comes all at once, as from a nightly job: they expect it to go on.

    So where two periods in a row have ended with many rounds still expected, the next is taken to have as many as they.
    """

    start: float = -math.inf  # of the period that is being counted
    first: float = 0.0  # the rounds before it
    expected: float = 0.0  # and by its end, as the rates last said
    latest: float = math.inf  # the rounds of the period before, if it fell short
    usual: float = math.inf

    def most_left(self, start: float, rounds: int, left: float) -> float:
        """A limit on the rounds to come in the period from `start`, of which the rates expect `left`."""
        if start != self.start:
            had = rounds - self.first
            short = had if had and self.expected - rounds > had / 4 + _PRIOR_ROUNDS else math.inf
            self.start, self.first, self.latest, self.usual = start, rounds, short, max(short, self.latest)
        self.expected = rounds + left
        return max(abs(self.usual - (rounds - self.first)), 1.0)  # a longer burst may go on as long again


def expected_rounds(rates: Floats, start: float, end: float) -> float:
    return float(rates @ _seconds(start, end))


def _hour(time: float) -> int:
    return int(time // HOUR % 24)


def _seconds(start: float, end: float) -> Floats:
    """How much of an interval falls in each hour of the day."""
    (first, begun), (last, ended) = divmod(start, DAY), divmod(end, DAY)
    within = np.minimum(np.maximum(ended - _STARTS, 0), HOUR) - np.minimum(np.maximum(begun - _STARTS, 0), HOUR)
    return np.asarray(within + (last - first) * HOUR)
