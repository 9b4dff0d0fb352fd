"""What a report can be about, and the words and figures that it leads with."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from hannan.errors import HannanError, InvalidInput
from hannan.model.bwk import results as budgeted
from hannan.model.bwk.learner import LearnerState
from hannan.model.bwk.logs import Evaluation, Log
from hannan.model.bwk.results import Simulation
from hannan.model.checks import Check, Verdict
from hannan.model.games.bounds import Bounds
from hannan.model.games.dominance import Dominance
from hannan.model.games.equilibria import Equilibria
from hannan.model.games.game import Game, require_game
from hannan.model.games.network import Network
from hannan.model.games.results import Certificate, Result
from hannan.model.games.traffic import Assignment, NetworkBounds
from hannan.model.online.results import State
from hannan.model.ranking.results import Ranking
from hannan.model.words import counted, listed
from hannan.runtime.driver import Status
from hannan.views import batches, budgets, evaluations, games, learners, nash, networks, rankings
from hannan.views.blocks import Block, Tone
from hannan.views.text import aligned, amount, percent, small

_OfGames = Result | Bounds | Equilibria | Dominance | Certificate | Assignment | NetworkBounds
_One = _OfGames | Ranking | budgeted.Result | Simulation | Evaluation | Log | LearnerState | State
_Outcome = Result | Assignment | budgeted.Result | HannanError
Subject = _One | list[Any]  # a batch is a list of outcomes

_MAX_PROBLEMS = 100


class Fact(NamedTuple):
    name: str
    value: str
    tone: Tone = Tone.PLAIN


_UNMEASURED = Fact("Uncertainty", "not measured", Tone.DOUBT)


class Account(NamedTuple):
    """`facts` are the certificate, or for what has none, the figures that the answer rests on."""

    kind: str
    title: str
    view: Iterator[Block]
    facts: list[Fact]


def require_subject(result: object) -> Subject:
    if isinstance(result, list):
        for i, outcome in enumerate(result):
            if not isinstance(outcome, _Outcome):
                raise InvalidInput(f"result[{i}]", f"must be what solve returns, not a {type(outcome).__name__}")
    elif not isinstance(result, _One):
        calls = "solve, bounds, equilibria, logit, undominated, verify, rank, simulate, evaluate, read_log"
        raise InvalidInput(
            "result", f"must be what {calls} or a learner's state() returns, not a {type(result).__name__}"
        )
    return result


def game_of(result: Subject, game: Game | Network | None) -> Game | None:
    """The game, if it is the result's own. A network's answers carry all that their reports need."""
    if game is None or isinstance(game, Network):
        return None
    outline = require_game(game).outline
    if isinstance(result, Certificate):
        fits = len(outline.shape) == len(result.deviations) and bool((result.deviations < outline.shape).all())
    else:
        fits = outline == getattr(result, "outline", None)
    if not fits:
        raise InvalidInput("game", "must be the game that this result is about")
    return game


def account(result: Subject, game: Game | None = None) -> Account:
    match result:
        case Result():
            facts = _certificate(result.status, result.gap, *result.certificate.tolerances)
            if result.ran_as_asked and result.status is not Status.CONVERGED:
                facts[0] = Fact("Status", f"ran the {counted(result.rounds, 'round')} asked for", Tone.GOOD)
            if result.branch and result.branch.residual is not None:
                facts[2] = Fact("Error in the logit equations", small(result.branch.residual))
            if objective := result.objective:
                facts.append(Fact(f"Proved bound on the {games.objective_name(objective)}", amount(objective.bound)))
            facts += _checks(result.checks)
            return Account("Equilibrium", result.outline.title, games.result_view(result), facts)
        case Bounds():
            ends = result.at_lowest, result.at_highest
            facts = _certificate(result.status, max(end.gap for end in ends), *ends[0].certificate.tolerances)
            limits = " to ".join(amount(end.objective.bound) for end in ends if end.objective)
            facts += [Fact("Proved to lie within", limits), *_checks(result.checks)]
            return Account("Bounds over equilibria", result.outline.title, games.bounds_view(result), facts)
        case Certificate():
            verdict = ("yes", Tone.GOOD) if result.is_equilibrium else ("no", Tone.BAD)
            facts = [Fact("An equilibrium", *verdict), *_gap(result.gap, *result.tolerances)]
            return Account(
                "Verification", game.outline.title if game else "", games.certificate_view(game, result), facts
            )
        case Assignment():
            facts = _certificate(result.status, result.gap, result.tolerance) + _checks(result.checks)
            return Account("Traffic", result.title, networks.assignment_view(result), facts)
        case NetworkBounds():
            selfish, best = result.equilibrium, result.at_optimum
            facts = _certificate(result.status, max(selfish.gap, best.gap), best.tolerance)
            facts += [Fact("Proved bound on the total", amount(best.objective.bound, 7)), *_checks(result.checks)]
            return Account("The price of anarchy", best.title, networks.network_bounds_view(result), facts)
        case Equilibria():
            facts = [_verdict(result.status), Fact("Greatest certified gap", small(result.gains.max(initial=0)))]
            facts += _checks(result.checks)
            return Account("Nash equilibria", result.outline.title, nash.equilibria_view(result), facts)
        case Dominance():
            return Account("Dominance", result.outline.title, nash.dominance_view(result), [_verdict(result.status)])
        case Ranking():
            return Account("Ranking", "", rankings.ranking_view(result), _standings(result))
        case budgeted.Result():
            facts = _certificate(result.status, result.gap, result.tolerance)
            facts += [Fact("Lower bound", amount(result.lower)), Fact("Upper bound", amount(result.upper))]
            facts += _checks(result.checks)
            return Account("The best mix of arms", result.title, budgets.result_view(result), facts)
        case Simulation():
            facts = _contenders(result) if len(result.rewards) else []
            facts.append(Fact("OPT_LP, the most that can be expected", amount(result.opt_lp)))
            facts += [Fact("Runs of each policy", f"{len(result.rewards):,}"), Fact("Seed", str(result.seed))]
            return Account("Simulation", result.title, budgets.simulation_view(result), facts)
        case LearnerState():
            facts = [Fact("Time elapsed", percent(result.elapsed))] * bool(result.horizon or result.period_end)
            verdict = ("overdrawn", Tone.BAD) if any(result.overdrawn) else ("kept", Tone.GOOD)
            facts += [Fact("Budgets", *verdict)] * bool(len(result.budgets))
            return Account("Learner", "", learners.state_view(result), facts)
        case State():
            return Account("Learner", "", learners.state_view(result), [])
        case Evaluation():
            facts = [Fact("Rows", f"{result.rows:,}"), Fact("Effective sample size", f"{result.effective_rows:,.0f}")]
            facts += [Fact("Rows left out", f"{result.left_out:,}", Tone.DOUBT)] * bool(result.left_out)
            return Account("Off-policy evaluation", "", evaluations.evaluation_view(result), facts)
        case Log():
            return Account("A learner's log", "", evaluations.log_view(result), [])
        case list():
            outcomes = [str(each) if isinstance(each, HannanError) else each for each in result]
            names = [f"problems[{i}]" for i in range(len(result))]
            return Account("Batch", "", batches.batch_view(names, outcomes, _MAX_PROBLEMS), [])


def _standings(ranking: Ranking) -> list[Fact]:
    """How sure the lead is. That the solver converged says nothing of that, and so shows only if it did not."""
    weighted, tied = rankings.leaders(ranking)
    facts = [Fact("In the lead", rankings.named(weighted))]
    if ranking.resamples:
        share = max(agent.top_share or 0 for agent in weighted)
        who = "On top in" if len(weighted) == 1 else "None is on top in more than"
        tone = Tone.PLAIN if share >= ranking.confidence else Tone.DOUBT
        facts.append(Fact(who, f"{percent(share, 0)} of {counted(ranking.resamples, 'resample')}", tone))
    else:
        facts.append(_UNMEASURED)
    if tied:
        facts.append(Fact("Too close to call", rankings.named(tied), Tone.DOUBT))
    return facts + [_verdict(ranking.status)] * (ranking.status is not Status.CONVERGED)


def _contenders(simulation: Simulation) -> list[Fact]:
    best, *rivals = budgets.contenders(simulation)
    facts = []
    if rivals:
        facts.append(Fact("Too close to call", listed([it.policy for it in (best, *rivals)], 5), Tone.DOUBT))
    elif len(simulation.policies) > 1:
        facts.append(Fact("Ahead, by a paired test at 95%", best.policy, Tone.GOOD))
    if best.interval is None:
        return [*facts, _UNMEASURED]
    return [*facts, Fact(f"95% interval for {best.policy}", " to ".join(aligned(best.interval)))]


def _certificate(status: Status, gap: float, *tolerances: float) -> list[Fact]:
    return [_verdict(status), *_gap(gap, *tolerances)]


def _gap(gap: float, *tolerances: float) -> list[Fact]:
    span = " to ".join(dict.fromkeys((small(min(tolerances)), small(max(tolerances)))))
    return [Fact("Certified gap", small(gap)), Fact("Tolerance", span)]


def _verdict(status: Status) -> Fact:
    return Fact("Status", status.replace("_", " "), Tone.GOOD if status is Status.CONVERGED else Tone.DOUBT)


def _checks(checks: Sequence[Check]) -> list[Fact]:
    counts = Counter(check.verdict for check in checks)
    tone = Tone.BAD if counts[Verdict.DISAGREED] else Tone.GOOD if counts[Verdict.AGREED] else Tone.DOUBT
    tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict])
    return [Fact("Cross-checks", tally, tone)] if checks else []
