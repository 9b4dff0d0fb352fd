"""A user's own subclass of the game interface, in the library and through a server."""

import numpy as np
import pytest

from hannan import games
from hannan.errors import InvalidInput
from hannan.games import classics

CHICKEN = np.array([[[6, 2], [7, 0]], [[6, 7], [2, 0]]], float)
OUTLINE = games.Outline((2, 2), games.Sense.PAYOFFS, players=("north", "east"))


def own_game(values_at):
    return type("Own", (games.CompactGame,), {"values_at": staticmethod(values_at)})(OUTLINE)


def test_it_solves_as_its_table_does(api, tmp_path):
    game = own_game(lambda profiles: CHICKEN[:, *profiles])
    best = api.solve(game, "ce", "best")
    assert (best.status, best.values.sum(), best.outline.players) == ("converged", pytest.approx(10.5), OUTLINE.players)
    assert api.verify(game, api.solve(game)).is_equilibrium
    assert api.bounds(game, concept="ce").highest == pytest.approx(10.5)
    assert api.solve_batch([game])[0].status == "converged"
    games.write(game, tmp_path / "own.json")
    assert games.read(tmp_path / "own.json").array.tolist() == CHICKEN.tolist()


def test_a_subclass_of_a_family_is_not_solved_by_that_family_s_oracle(api):
    class Taxed(games.AuctionGame):
        def values_at(self, profiles):
            return super().values_at(profiles) - 10 * profiles

    plain = games.auction("first-price", [1, 1], [0, 0.3, 0.6])
    assert api.solve(Taxed(plain.outline, plain.rule, plain.values, plain.bids)).joint()[0, 0] == pytest.approx(1)


@pytest.mark.parametrize(
    ("values_at", "message"),
    [(lambda profiles: profiles[0], r"values_at: gave shape \(4,\)"), (lambda profiles: profiles * np.nan, "finite")],
)
def test_its_values_are_checked(api, values_at, message):
    with pytest.raises(InvalidInput, match=message):
        api.solve(own_game(values_at))


class Faulty(games.CompactGame):
    def values_at(self, profiles):
        return np.full(profiles.shape, np.nan)


def test_a_faulty_game_fails_alone_in_a_remote_batch(client):
    good, bad = client.solve_batch([classics.chicken(), Faulty(games.Outline((2, 2), games.Sense.COSTS))])
    assert (good.status, type(bad)) == ("converged", InvalidInput)


def test_bans_in_the_outline_are_not_silently_dropped():
    with pytest.raises(InvalidInput, match="banned"):
        games.solve(Faulty(games.Outline((2, 2), games.Sense.COSTS, banned=((0, 0),))))
