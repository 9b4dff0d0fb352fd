"""Copies and missing results. Tables here hold 0 where `observed`, the evidence behind each cell, is 0."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hannan.model.arrays import Floats, Ints
from hannan.model.ranking.inputs import MAX_NAMED
from hannan.model.words import listed
from hannan.runtime.memory import require_memory

_TABLES = 16  # arrays of the game's size held at once


class Copies(NamedTuple):
    """Row i is a copy of row `originals[groups[i]]`."""

    groups: Ints
    originals: Ints

    @classmethod
    def among(cls, rows: Floats | Ints) -> "Copies":
        first: dict[bytes, int] = {}
        firsts = np.array([first.setdefault(row.tobytes(), i) for i, row in enumerate(rows)])
        originals = np.array(list(first.values()))
        return cls(np.searchsorted(originals, firsts), originals)

    @classmethod
    def none(cls, count: int) -> "Copies":
        return cls(np.arange(count), np.arange(count))

    def merge(self, observed: Floats) -> Floats:
        """Each group's best evidence for every column."""
        merged = observed[self.originals]
        copies = np.flatnonzero(self.originals[self.groups] != np.arange(len(observed)))
        np.maximum.at(merged, self.groups[copies], observed[copies])
        return merged

    def split(self, weights: Floats) -> Floats:
        """Each group's weight, shared evenly."""
        return np.asarray(weights / np.bincount(self.groups))[self.groups]

    def notes(self, names: Sequence[str], noun: str, shared: str = "results") -> list[str]:
        sets = []
        for group in np.flatnonzero(np.bincount(self.groups) > 1):
            members = [names[i] for i in np.flatnonzero(self.groups == group).tolist()]
            sets.append(" = ".join(members[:MAX_NAMED] + ["…"] * (len(members) > MAX_NAMED)))
        return [
            f"These {noun} have the same {shared}, so as copies they share one weight: {listed(sets, MAX_NAMED)}."
        ] * bool(sets)


def pair_copies(advantages: Floats, observed: Floats, radius: float) -> Copies:
    """Agents with the same results against the same others. Two copies may have tied, or never met."""
    alike = leaders(advantages, radius)
    return Copies.among(np.column_stack([alike, (observed > 0) & (alike[:, None] != alike)]))


def task_copies(scores: Floats, observed: Floats, radius: float) -> Copies:
    """Rows with the same scores, and the same ones missing."""
    return Copies.among(np.column_stack([leaders(scores, radius), observed]))


def leaders(rows: Floats, radius: float) -> Ints:
    """In turn, each row that follows no other leads those whose entries are all within `radius` of its own."""
    blend = np.sqrt(np.arange(1, rows.shape[1] + 1))
    keys = rows @ (blend / blend.sum())  # near rows have near keys, so few others need comparing
    reach = radius + 1e-13 * np.abs(rows).max(axis=1)
    led, free = np.arange(len(rows)), np.ones(len(rows), dtype=bool)
    for i in range(len(rows)):
        if free[i] and len(close := np.flatnonzero(free & (np.abs(keys - keys[i]) <= reach[i]))) > 1:
            close = close[np.abs(rows[close] - rows[i]).max(axis=1) <= radius]
            led[close], free[close] = i, False
    return led


class PairFill(NamedTuple):
    """Gives each agent one strength, so that differences best fit the advantages seen, and fills in the others."""

    observed: Floats
    inverse: Floats | None
    limit: float

    @classmethod
    def of(cls, observed: Floats, limit: float) -> "PairFill":
        """No advantage that it fills in is beyond ±`limit`."""
        complete = np.count_nonzero(observed) - np.count_nonzero(observed.diagonal()) == observed.size - len(observed)
        return cls(observed, None if complete else np.asarray(np.linalg.inv(_laplacian(observed))), limit)

    def __call__(self, advantages: Floats) -> Floats:
        if self.inverse is None:
            return advantages
        # einsum, unlike BLAS, starts no threads of its own, and resamples already use every core.
        strengths = np.einsum("ij,j", self.inverse, np.einsum("ij,ij->i", self.observed, advantages))
        filled: Floats = np.clip(strengths[:, None] - strengths, -self.limit, self.limit)
        np.copyto(filled, advantages, where=self.observed > 0)
        return filled


def fill_tasks(scores: Floats, observed: Floats) -> Floats:
    """Fit each score as the agent's strength plus the task's ease, and fill in that, within the task's range."""
    if observed.all():
        return scores
    shares = observed / observed.sum(axis=0)
    means = (shares * scores).sum(axis=0)
    strengths = np.linalg.solve(_laplacian(shares @ observed.T), (observed * (scores - means)).sum(axis=1))
    fitted = strengths[:, None] + (means - strengths @ shares)
    seen = np.where(observed > 0, scores, np.nan)
    return np.where(observed > 0, scores, np.clip(fitted, np.nanmin(seen, axis=0), np.nanmax(seen, axis=0)))


def require_room(rows: int, columns: int) -> None:
    require_memory(8 * _TABLES * rows * columns, "agents", f"ranking {rows:,} agents")


def _laplacian(links: Floats) -> Floats:
    """The normal equations of a fit by differences, made regular by asking that strengths sum to 0."""
    return np.asarray(np.diag(links.sum(axis=1)) - links + 1 / len(links))
