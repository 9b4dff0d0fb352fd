"""Sealed-bid auctions of one item among bidders with known values. Ties are split evenly."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import ArrayLike

from hannan.errors import InvalidInput
from hannan.families import Arguments
from hannan.families.compact import require_players
from hannan.families.crowd import CrowdGame
from hannan.formats.documents import fields, given, numbers
from hannan.model import validate
from hannan.model.arrays import Floats, Ints, as_floats, require_all
from hannan.model.games.game import Outline, Sense


class Rule(StrEnum):
    FIRST_PRICE = "first-price"
    SECOND_PRICE = "second-price"
    ALL_PAY = "all-pay"


@dataclass(frozen=True, eq=False)
class AuctionGame(CrowdGame):
    """Bidder i values the item at `values[i]`, and chooses one of `bids`. Build one with `auction`."""

    FAMILY = "auction"

    rule: Rule
    values: Floats
    bids: Floats

    def values_at(self, profiles: Ints) -> Floats:
        wins, payments = self._outcomes(profiles)
        return self.values[:, None] * wins - payments

    def _cancelled_size(self, player: int) -> float:
        return abs(float(self.values[player]))

    @property
    def quantities(self) -> tuple[str, ...]:
        return ("revenue",)

    def quantity(self, name: str) -> Floats:
        if name != "revenue":
            return super().quantity(name)
        return self.tabulate(lambda profiles: self._outcomes(profiles)[1].sum(axis=0), 1).reshape(self.shape)

    def values_by_counts(self, firsts: Ints, counts: Floats) -> Floats:
        wins, payments = self.outcomes_by_counts(counts)
        return (self.values[firsts, None, None] * wins - payments).reshape(counts.shape)

    def quantity_by_counts(self, name: str, firsts: Ints, counts: Floats) -> Floats:
        payments = self.outcomes_by_counts(counts)[1]
        return np.asarray((counts.reshape(len(firsts), *payments.shape) * payments).sum(axis=(0, 1)))

    def outcomes_by_counts(self, counts: Floats) -> tuple[Floats, Floats]:
        """Each bid's chance to win and expected payment."""
        bids, bidders = self.bids[:, None], counts.reshape(-1, len(self.bids), counts.shape[1]).sum(axis=0)
        made = np.where(bidders > 0, bids, -np.inf)
        highest = made == (top := made.max(axis=0))
        wins = highest / (tied := (bidders * highest).sum(axis=0))
        if self.rule is Rule.SECOND_PRICE:
            second = np.where(tied > 1, top, np.where(highest, -np.inf, made).max(axis=0))
            return wins, wins * (second if len(self.values) > 1 else 0)
        return wins, np.broadcast_to(bids, wins.shape) if self.rule is Rule.ALL_PAY else wins * bids

    def _kinds(self) -> Iterable[Hashable]:
        return map(float, self.values)

    def _group_name(self, player: int) -> str:
        return f"bidders of value {self.values[player]:.10g}"

    def _outcomes(self, profiles: Ints) -> tuple[Floats, Floats]:
        """Each bidder's chance to win and expected payment."""
        bids = self.bids[profiles]
        highest = bids == bids.max(axis=0)
        wins = highest / highest.sum(axis=0)
        if self.rule is Rule.SECOND_PRICE:
            return wins, wins * (np.sort(bids, axis=0)[-2] if len(bids) > 1 else 0)
        return wins, bids if self.rule is Rule.ALL_PAY else wins * bids


def auction(
    rule: str, values: ArrayLike, bids: ArrayLike, *, title: str = "", players: Sequence[str] | None = None
) -> AuctionGame:
    """A "first-price", "second-price" or "all-pay" auction, with a value for each bidder and one list of bids."""
    checked_rule = validate.choice(rule, Rule, "rule")
    worth, grid = as_floats(values, "values", ndim=1), as_floats(bids, "bids", ndim=1)
    require_players(len(worth), "values")
    if len(grid) == 0:
        raise InvalidInput("bids", "is empty; a bidder needs a bid")
    first = np.zeros(len(grid), dtype=np.bool_)
    first[np.unique(grid, return_index=True)[1]] = True
    require_all(first, grid, "bids", "must differ from the bids before it")
    named = Outline.checked((len(grid),) * len(worth), Sense.PAYOFFS, title, players)
    actions = (tuple(f"{bid:.10g}" for bid in grid),) * len(worth)
    return AuctionGame(
        Outline(named.shape, named.sense, named.title, named.players, actions), checked_rule, worth, grid
    )


# In files and messages:
NAMES = ("players",)
build = auction


def arguments(game: AuctionGame) -> Arguments:
    return {"rule": game.rule, **given(players=game.outline.players), "values": game.values, "bids": game.bids}


to_document = arguments


def from_document(body: Arguments) -> Arguments:
    return fields(body, "", ("rule", "values", "bids"), NAMES) | {
        key: numbers(body[key], key) for key in ("values", "bids")
    }


def from_message(message: Arguments) -> Arguments:
    return {"rule": None, "values": [], "bids": []} | message
