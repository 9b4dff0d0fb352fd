"""The certificate of a distribution over count vectors, on the full game.

It writes out real profiles and real deviations, and asks the game's own definition what they give. Players of one group
who take one action fare alike, so one of them stands for all. Nothing is read from the solver's table.
"""

from typing import TypeGuard

import numpy as np

from hannan.families.crowd import CrowdGame
from hannan.model.arrays import Floats, Ints
from hannan.model.games.counts import Counts, members_of
from hannan.model.games.distributions import Distribution
from hannan.model.games.game import Game
from hannan.model.games.options import Concept
from hannan.model.games.results import Certificate, Group
from hannan.runtime.memory import require_memory

_BLOCK = 2**21  # actions of profiles that are written out at once


def suits_counts(game: Game, answer: Counts) -> TypeGuard[CrowdGame]:
    """Whether the players that the answer groups are alike in the game."""
    return isinstance(game, CrowdGame) and all(np.ptp(game.alike[players]) == 0 for players in answer.members)


def certify_counts(
    game: CrowdGame, answer: Counts, concept: Concept, tolerances: Floats, rounding: float
) -> Certificate:
    """Each deviation may also gain `rounding` times the size of its own terms, and the tolerances then include that."""
    values, gains, allowed = np.empty((3, len(answer.members)))
    told, played = np.zeros((2, len(answer.members)), dtype=np.int64)
    for g, (players, counts) in enumerate(zip(answer.members, answer.by_group(), strict=True)):
        rows, actions = np.nonzero(counts)
        require_memory(32 * len(rows) * counts.shape[1], "joint", "checking every deviation from it")
        deviators = players[(np.cumsum(counts, axis=1) - 1)[rows, actions]]
        options = _deviation_values(game, answer, rows, deviators)
        chances = answer.probabilities[rows] * counts[rows, actions] / len(players)
        following = options[np.arange(len(rows)), actions]
        terms = game.sense.sign * chances[:, None] * (following[:, None] - options)
        recommendations, cases = np.unique(actions * concept.has_swaps, return_inverse=True)
        sums, sizes = np.zeros((2, len(recommendations), counts.shape[1]))
        np.add.at(sums, cases, terms)
        np.add.at(sizes, cases, np.abs(terms))
        values[g], gains[g] = chances @ following, np.maximum(sums.max(axis=1), 0).sum()
        allowed[g] = gains[g] - np.maximum((sums - rounding * sizes).max(axis=1), 0).sum()
        case, played[g] = divmod(int(sums.argmax()), counts.shape[1])
        told[g] = recommendations[case]
    own = answer.groups
    tolerances = np.where(gains[own] > tolerances, tolerances + allowed[own], tolerances)
    return Certificate(
        concept, values[own], gains[own], played[own], told[own] if concept.has_swaps else None, tolerances
    )


def _deviation_values(game: CrowdGame, answer: Counts, rows: Ints, deviators: Ints) -> Floats:
    """What each deviator gets from each of its actions, in the profile of its row."""
    actions = game.shape[deviators[0]]
    values, step = np.empty(len(rows) * actions), max(1, _BLOCK // len(game.shape))
    for start in range(0, len(values), step):
        cases, played = np.divmod(np.arange(start, min(start + step, len(values))), actions)
        profiles = answer.profiles(rows[cases[0] : cases[-1] + 1]).T[:, cases - cases[0]]
        places = deviators[cases], np.arange(len(cases))
        profiles[places] = played
        values[start : start + step] = game.values_at(profiles)[places]
    return values.reshape(-1, actions)


def by_group(game: Game, answer: Distribution, certificate: Certificate) -> tuple[Group, ...]:
    """An answer's figures for each group. Nothing, if no two players are alike."""
    if not isinstance(game, CrowdGame) or game.alike.max() + 1 == len(game.shape):
        return ()
    marginals = answer.marginals()
    return tuple(
        Group(
            game.name_of(players),
            players,
            float(certificate.values[players].mean()),
            float(certificate.gains[players].max()),
            np.sum([marginals[i] for i in players.tolist()], axis=0),
        )
        for players in (answer.members if isinstance(answer, Counts) else members_of(game.alike))
    )
