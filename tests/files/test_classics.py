import inspect
from pathlib import Path

import numpy as np
import pytest

from hannan import games
from hannan.errors import InvalidInput
from hannan.games import classics
from hannan.games.classics import CLASSICS
from tests.reference import extremes


def totals(game, concept="cce"):
    array = game.dense().array
    return extremes(game.sense.sign * array, array.sum(axis=0), concept)


@pytest.mark.parametrize("name", CLASSICS)
def test_each_survives_json_in_its_own_form(name, tmp_path):
    game = CLASSICS[name]()
    games.write(game, tmp_path / "game.json")
    back = games.read(tmp_path / "game.json")
    assert (type(back), back.outline) == (type(game), game.outline)
    if isinstance(game, games.DenseGame):
        np.testing.assert_array_equal(back.array, game.array)
    else:
        profiles = np.random.default_rng(0).integers(0, game.shape, (50, len(game.shape))).T
        np.testing.assert_array_equal(back.values_at(profiles), game.values_at(profiles))


@pytest.mark.parametrize("name", CLASSICS)
def test_each_parameter_is_explained_and_a_vast_value_is_refused_or_harmless(name):
    builder = CLASSICS[name]
    for key, parameter in inspect.signature(builder).parameters.items():
        assert f"\n    {key}: " in inspect.getdoc(builder)
        if parameter.annotation is int and key not in ("seed", "neighbours"):
            with pytest.raises(InvalidInput):
                builder(**{key: 10**12})


@pytest.mark.parametrize(
    ("game", "concept", "expected"),
    [
        (classics.prisoners_dilemma(), "cce", (2, 2)),
        (classics.chicken(), "ce", (7.2, 10.5)),
        (classics.battle_of_the_sexes(), "ce", (2.4, 5)),
        (classics.shapley(), "ce", (2 / 3, 1)),
        (classics.rock_paper_scissors(), "cce", (0, 0)),
        (classics.pigou(players=4), "cce", (1 + 3 * 3 / 4, 4)),
        (classics.braess(players=4), "cce", (4 * 80, 4 * 80)),
    ],
)
def test_known_totals(game, concept, expected):
    assert totals(game, concept) == pytest.approx(expected)


def test_closing_the_shortcut_helps_everyone():
    assert totals(classics.braess(players=4, shortcut=False))[0] == pytest.approx(4 * 65)


def test_cournots_equilibrium_is_a_third_of_the_margin():
    game = classics.cournot()
    assert game.outline.actions[0][3] == "30"
    assert game.array[0][3, 3] == game.array[0][:, 3].max() == 900


def test_blotto_lists_every_split():
    game = classics.blotto(soldiers=2, enemy_soldiers=1)
    assert game.shape == (6, 3)
    row, column = game.outline.actions[0].index("1+1+0"), game.outline.actions[1].index("0+0+1")
    assert game.array[:, row, column].tolist() == [1, -1]


def test_a_seed_fixes_a_random_game():
    first, again, other = (classics.random_game(shape=[2, 3, 4], seed=seed).array for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(
    ("name", "options", "shape"),
    [
        ("crossing.json", {}, (2, 2)),
        ("price-war.json", {}, (5, 5)),
        ("commute.json", {}, (3,) * 200 + (2,) * 20),
        ("auction.json", {}, (11, 11, 11)),
        ("neighbours.json", {}, (2, 2, 2)),
        ("market-entry.nfg", {}, (2, 2)),
        ("inspection.csv", {}, (2, 2)),
        ("inspection.xlsx", {}, (2, 2)),
        ("penalty-kick.csv", {"layout": "zero-sum"}, (3, 3)),
        ("volunteers.csv", {}, (2, 2, 2)),
        ("crossing.npy", {"sense": "costs"}, (2, 2)),
        ("crossing.npz", {}, (2, 2)),
    ],
)
def test_the_examples_read(name, options, shape):
    assert games.read(Path(__file__).parents[2] / "examples" / name, **options).shape == shape
