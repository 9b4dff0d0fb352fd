"""Which plots each result gets."""

from collections.abc import Iterator
from typing import Any

from hannan import bwk, games
from hannan.model.bwk import results as budgeted
from hannan.model.bwk.learner import LearnerState
from hannan.model.bwk.logs import Evaluation, Log
from hannan.model.bwk.results import Simulation
from hannan.model.games.bounds import Bounds
from hannan.model.games.equilibria import Equilibria
from hannan.model.games.game import Game
from hannan.model.games.network import Network
from hannan.model.games.results import Certificate, Result
from hannan.model.games.traffic import Assignment, NetworkBounds
from hannan.model.online.results import State
from hannan.model.ranking.results import Ranking
from hannan.report.pictures import budgets, incentives, learners, networks, paths, rankings
from hannan.report.pictures.canvas import Plot, styled
from hannan.report.pictures.convergence import game_gap
from hannan.report.pictures.games import play, span, statistics
from hannan.report.pictures.payoffs import equilibrium_values, payoff_region
from hannan.report.subjects import Subject, game_of, require_subject
from hannan.views.blocks import Sentence
from hannan.views.games import parties, parties_in


def plots(result: Subject, *, game: Game | Network | None = None, client: Any = None) -> dict[str, Plot]:
    """The plots of a result's report, by name. The arguments are those of `write`."""
    pictures = draw(result, game_of(require_subject(result), game), client)
    return {picture.name: picture for picture in pictures if isinstance(picture, Plot)}


def draw(result: Subject, game: Game | None, client: Any) -> list[Plot | Sentence]:
    """The plots, and a sentence in place of one that could not be made."""
    with styled():
        pictures = list(_pictures(result, game, client))
        for picture in pictures:
            if isinstance(picture, Plot):
                picture.space_ticks()
    return pictures


def _pictures(result: Subject, game: Game | None, client: Any) -> Iterator[Plot | Sentence]:
    match result:
        case Result():
            yield from paths.course(result)
            yield from statistics({"": result})
            yield play({"": result})
            if game is not None:
                yield from payoff_region({"": result}, game, client or games)
            yield incentives.gains(result.certificate, parties(result), result.regret_bounds)
            if game is not None:
                yield from incentives.deviations(result, game)
            yield from game_gap(result, game, client or games)
        case Bounds():
            ends = {"At the lowest": result.at_lowest, "At the highest": result.at_highest}
            yield span(result)
            if game is not None:
                yield from payoff_region(ends, game, client or games, result.epsilon)
            yield from statistics(ends)
            yield play(ends)
        case Certificate():
            yield incentives.gains(result, parties_in(game, result))
        case Assignment():
            yield from networks.assignment_plots(result)
        case NetworkBounds():
            yield from networks.bounds_plots(result)
        case Equilibria():
            yield from equilibrium_values(result)
        case Ranking():
            yield from rankings.ranking_plots(result)
        case budgeted.Result():
            yield from budgets.result_plots(result)
        case Simulation():
            yield from budgets.simulation_plots(result)
        case Evaluation():
            yield learners.estimates(result)
        case Log():
            yield from learners.log_plots(result)
        case LearnerState():
            yield from learners.budgeted_plots(result, client or bwk)
        case State():
            yield from learners.online_plots(result)
