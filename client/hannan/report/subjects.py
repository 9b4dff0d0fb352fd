"""What a report can be about, and the words and figures that it leads with."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hannan.errors import InvalidInput
from hannan.model.bwk import results as budgeted
from hannan.model.bwk.learner import LearnerState
from hannan.model.bwk.results import Simulation
from hannan.model.checks import Check, Verdict
from hannan.model.games.bounds import Bounds
from hannan.model.games.dominance import Dominance
from hannan.model.games.equilibria import Equilibria
from hannan.model.games.results import Result
from hannan.model.games.traffic import Assignment, NetworkBounds
from hannan.model.online.results import State
from hannan.model.ranking.results import Ranking
from hannan.model.words import counted
from hannan.runtime.driver import Status
from hannan.views import budgets, games, learners, nash, networks, rankings
from hannan.views.blocks import Block, Tone
from hannan.views.text import amount, percent, small

_OfGames = Result | Bounds | Equilibria | Dominance | Assignment | NetworkBounds
Subject = _OfGames | Ranking | budgeted.Result | Simulation | LearnerState | State


class Fact(NamedTuple):
    name: str
    value: str
    tone: Tone = Tone.PLAIN


class Account(NamedTuple):
    """`facts` are the certificate, or for what has none, the figures that the answer rests on."""

    kind: str
    title: str
    view: Iterator[Block]
    facts: list[Fact]


def require_subject(result: object) -> Subject:
    if not isinstance(result, Subject):
        wanted = "what solve, bounds, equilibria, logit, undominated, rank, simulate or a learner's state() returns"
        raise InvalidInput("result", f"must be {wanted}, not a {type(result).__name__}")
    return result


def account(result: Subject) -> Account:
    match result:
        case Result():
            facts = _certificate(result.status, result.gap, *result.certificate.tolerances)
            if result.ran_as_asked and result.status is not Status.CONVERGED:
                facts[0] = Fact("Status", f"ran the {counted(result.rounds, 'round')} asked for", Tone.GOOD)
            if result.branch and result.branch.residual is not None:
                facts[2] = Fact("Error in the logit equations", small(result.branch.residual))
            if objective := result.objective:
                facts.append(Fact(f"Proved limit on the {objective.name}", amount(objective.bound)))
            facts += _checks(result.checks)
            return Account("Equilibrium", result.outline.title, games.result_view(result), facts)
        case Bounds():
            ends = result.at_lowest, result.at_highest
            facts = _certificate(result.status, max(end.gap for end in ends), *ends[0].certificate.tolerances)
            limits = " to ".join(amount(end.objective.bound) for end in ends if end.objective)
            facts += [Fact("Proved to lie within", limits), *_checks(result.checks)]
            return Account("Bounds over equilibria", result.outline.title, games.bounds_view(result), facts)
        case Assignment():
            facts = _certificate(result.status, result.gap, result.tolerance) + _checks(result.checks)
            return Account("Traffic", result.title, networks.assignment_view(result), facts)
        case NetworkBounds():
            selfish, best = result.equilibrium, result.at_optimum
            facts = _certificate(result.status, max(selfish.gap, best.gap), best.tolerance)
            facts += [Fact("Proved limit on the total", amount(best.objective.bound, 7)), *_checks(result.checks)]
            return Account("The price of anarchy", best.title, networks.network_bounds_view(result), facts)
        case Equilibria():
            facts = [_verdict(result.status), Fact("Greatest certified gap", small(result.gains.max(initial=0)))]
            facts += _checks(result.checks)
            return Account("Nash equilibria", result.outline.title, nash.equilibria_view(result), facts)
        case Dominance():
            return Account("Dominance", result.outline.title, nash.dominance_view(result), [_verdict(result.status)])
        case Ranking():
            facts = _certificate(result.status, result.gap, result.tolerance)
            return Account("Ranking", "", rankings.ranking_view(result), facts)
        case budgeted.Result():
            facts = _certificate(result.status, result.gap, result.tolerance)
            facts += [Fact("Lower bound", amount(result.lower)), Fact("Upper bound", amount(result.upper))]
            facts += _checks(result.checks)
            return Account("The best mix of arms", result.title, budgets.result_view(result), facts)
        case Simulation():
            meaning = "which foresees each outcome" if result.is_table else "the most to expect"
            facts = [Fact(f"OPT_LP, {meaning}", amount(result.opt_lp))]
            facts += [Fact("Runs of each policy", f"{len(result.rewards):,}"), Fact("Seed", str(result.seed))]
            return Account("Simulation", result.title, budgets.simulation_view(result), facts)
        case LearnerState():
            facts = [Fact("Horizon gone", percent(result.elapsed))]
            facts.append(Fact("Budgets", *(("overdrawn", Tone.BAD) if any(result.overdrawn) else ("kept", Tone.GOOD))))
            return Account("Learner", "", learners.state_view(result), facts)
        case State():
            return Account("Learner", "", learners.state_view(result), [])


def _certificate(status: Status, gap: float, *tolerances: float) -> list[Fact]:
    span = " to ".join(dict.fromkeys((small(min(tolerances)), small(max(tolerances)))))
    return [_verdict(status), Fact("Certified gap", small(gap)), Fact("Tolerance", span)]


def _verdict(status: Status) -> Fact:
    return Fact("Status", status.replace("_", " "), Tone.GOOD if status is Status.CONVERGED else Tone.DOUBT)


def _checks(checks: Sequence[Check]) -> list[Fact]:
    counts = Counter(check.verdict for check in checks)
    tone = Tone.BAD if counts[Verdict.DISAGREED] else Tone.GOOD if counts[Verdict.AGREED] else Tone.DOUBT
    tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict])
    return [Fact("Cross-checks", tally, tone)] if checks else []
