"""OPT_LP and simulations."""

from collections.abc import Iterator

import numpy as np

from hannan.formats.documents import Document
from hannan.model.bwk.learner import LearnerState
from hannan.model.bwk.options import DEFAULT_POLICY
from hannan.model.bwk.results import Curve, Performance, Result, Simulation
from hannan.model.words import counted
from hannan.runtime.driver import Status
from hannan.views.blocks import (
    MAX_ROWS,
    Block,
    Sentence,
    Table,
    Tone,
    check_table,
    fields_of,
    headline,
    largest,
    method,
)
from hannan.views.text import aligned, amount, listed, percent, small

Named = Result | Simulation | LearnerState  # each has names for its arms and resources, and prices
SKIP = "(skip the round)"


def result_view(result: Result, ran_as_asked: bool = False) -> Iterator[Block]:
    lower, upper = amount(result.lower), amount(result.upper)
    value = lower if lower == upper else f"between {lower} and {upper}"
    answer = f"The best mix of arms earns {value} in expectation (OPT_LP)"
    if result.status is Status.CONVERGED and len(result.budgets):
        binding = [resource_name(result, i) for i, binds in enumerate(result.binding) if binds]
        answer += f", and uses up {listed(binding) if binding else 'no budget'}"
    yield from headline(answer + ".", Status.CONVERGED if ran_as_asked else result.status, result.checks)
    yield _about(result, len(result.distribution))

    shares = result.distribution
    used = int(np.count_nonzero(shares))
    top = np.argsort(-shares, kind="stable")[: min(used, MAX_ROWS)]
    mix = [(arm_name(result, arm), shares[arm]) for arm in top]
    if (idle := 1 - shares.sum()) > 1e-6:
        mix.append((SKIP, idle))
    rows = [(name, percent(share), f"{share * result.horizon:,.1f}") for name, share in mix]
    yield Table("", ("Arm", "Share of rounds", "Pulls"), "<>>", rows, used - len(top))

    if shown := largest(result.prices * result.budgets):
        figures = result.budgets, result.use, result.prices
        budgets = [
            (resource_name(result, i), *(amount(column[i]) for column in figures), "yes" if result.binding[i] else "no")
            for i in shown
        ]
        headings = "Resource", "Budget", "Expected use", "Shadow price", "Binding"
        yield Table("", headings, "<>>><", budgets, len(result.budgets) - len(shown))
    yield from check_table(result.checks)
    ran = method(result.algorithm, result.rounds, result.finish)
    yield Sentence(f"{ran.text} The certified bounds are {small(result.gap)} apart.")


def result_document(result: Result) -> Document:
    return fields_of(result, status=result.status, lower=result.lower, upper=result.upper, gap=result.gap)


def simulation_view(simulation: Simulation) -> Iterator[Block]:
    best, runs = max(simulation.policies, key=lambda policy: policy.mean), len(simulation.rewards)
    if not runs:
        yield from headline(f"Time ran out before any run had ended. OPT_LP is at most {amount(simulation.opt_lp)}.")
        yield _about(simulation, len(best.pulls))
        return
    proof = simulation.optimum
    yield from headline(_simulated_answer(simulation), *((proof.status, proof.checks) if proof else ()))
    if simulation.unplayed_runs:
        yield Sentence(f"Time ran out after {runs:,} of {runs + simulation.unplayed_runs:,} runs.", Tone.DOUBT)
    yield _about(simulation, len(best.pulls))

    if simulation.features:
        yield Sentence(f"Features, which {DEFAULT_POLICY} reads: {listed(simulation.features, 12)}.")

    everyone = sorted(
        zip(performance_names(simulation), simulation.performances, strict=True), key=lambda it: -it[1].mean
    )
    rows = []
    for name, p in everyone:
        half = 0 if p.interval is None else (p.interval[1] - p.interval[0]) / 2
        mean, error, low, regret, *_ = aligned([p.mean, half, p.fifth_percentile, p.regret, simulation.opt_lp])
        interval, share = "" if p.interval is None else f"±{error}", "" if p.share is None else percent(p.share)
        rows.append((name, mean, interval, low, share, regret))
    yield Table("", ("Policy", "Mean reward", "95% margin", "5th percentile", "Of OPT_LP", "Regret"), "<>>>>>", rows)
    fixed = arm_name(simulation, simulation.best_arm)
    yield Sentence(
        f"* A baseline that knows the true means, and so has nothing to learn. The best fixed arm is {fixed}."
    )
    if simulation.is_table and proof:
        bounds = f"Its certified bounds are {small(proof.gap)} apart."
        yield Sentence(f"OPT_LP is here the LP over the rows, which knows every outcome in advance. {bounds}")
    if simulation.curve:
        yield from _curve(simulation, simulation.curve)

    stops = [
        (name, f"{p.stopped_at.mean():,.0f}", _stops(simulation, p, runs), _pulls(simulation, p))
        for name, p in everyone
    ]
    yield Table("", ("Policy", "Mean rounds", "Stopped early", "Pulled most (share of all rounds)"), "<><<", stops)

    budgets = np.where(simulation.budgets > 0, simulation.budgets, 1)
    if shown := largest(best.spent[-1] / budgets):
        quarters = [np.abs(simulation.checkpoints - k / 4 * simulation.horizon).argmin() for k in range(1, 5)]
        moments = list(dict.fromkeys(quarters))
        pace = [
            (resource_name(simulation, i), *(percent(best.spent[m, i] / budgets[i]) for m in moments)) for i in shown
        ]
        headings = "Resource", *(f"Round {simulation.checkpoints[m]:,}" for m in moments)
        yield Table(
            f"Budget used by {best.policy}", headings, "<" + ">" * len(moments), pace, len(budgets) - len(shown)
        )
    for p in simulation.policies:
        if play := p.average_play:
            gaps = f"{small(play.arm_gap)} for the arm player and {small(play.resource_gap)} for the resource player"
            value = f"The Lagrangian game has the value {amount(play.value)} a round"
            yield Sentence(f"{value}. The duality gap of {p.policy}'s average play is {gaps}.")
    yield from check_table(proof.checks if proof else ())


def contenders(simulation: Simulation) -> list[Performance]:
    """The policy with the greatest mean, and then each whose shortfall from it is within noise.

    Policies share their random draws, so this is a paired t-test at 95%. A single run separates none.
    """
    best, *others = sorted(simulation.policies, key=lambda policy: -policy.mean)

    def is_behind(other: Performance) -> bool:
        noisier = max(best, other, key=lambda policy: policy.rewards.std())
        if noisier.interval is None:
            return False
        # A margin is a fixed multiple of the runs' standard deviation, which spares importing SciPy for Student's t.
        multiple = (noisier.interval[1] - noisier.interval[0]) / 2 / (noisier.rewards.std() or 1)
        leads = best.rewards - other.rewards
        return bool(leads.mean() > multiple * leads.std() + 1e-12 * abs(best.mean))

    return [best, *(other for other in others if not is_behind(other))]


def _simulated_answer(simulation: Simulation) -> str:
    best, *rivals = contenders(simulation)
    runs, mean = len(best.rewards), aligned([best.mean, simulation.opt_lp])[0]
    optimum = f"{optimum_name(simulation)} ({amount(simulation.opt_lp)})"
    earnings = f"{mean} on average" + ("" if best.share is None else f", which is {percent(best.share)} of {optimum}")
    if not rivals:
        return (
            f"Over {counted(runs, 'run')}, {best.policy} earns {'most, ' * (len(simulation.policies) > 1)}{earnings}."
        )
    names = listed([policy.policy for policy in (best, *rivals)], 5)
    doubt = f"Over {runs:,} runs, {names} are too close to call" if runs > 1 else f"One run cannot separate {names}"
    return f"{doubt}: {best.policy} earns {earnings}."


def optimum_name(simulation: Simulation) -> str:
    return "the LP over the rows" if simulation.is_table else "OPT_LP"


def performance_names(simulation: Simulation) -> list[str]:
    mix = "best mix, no features*" if simulation.is_table else "LP policy*"
    return [*(policy.policy for policy in simulation.policies), "best fixed arm*", mix]


def _curve(simulation: Simulation, curve: Curve) -> Iterator[Block]:
    columns = curve.budgets, curve.spent[0], *(each / simulation.horizon for each in (*curve.rewards, curve.opt_lp))
    if rows := list(zip(*(aligned(column, 4) for column in columns if len(column)), strict=True)):
        headings = "Budget", "Spent", *performance_names(simulation), "OPT_LP"
        yield Table(
            f"Reward per round at each budget, over {counted(curve.runs, 'run')}", headings, ">" * len(headings), rows
        )
    if curve.unplayed:
        yield Sentence(f"Time ran out with {counted(curve.unplayed, 'budget')} of the sweep still to try.")


def simulation_document(simulation: Simulation) -> Document:
    def performance(p: Performance) -> Document:
        return fields_of(p, policy=p.policy, mean=p.mean, fifth_percentile=p.fifth_percentile)

    return fields_of(
        simulation,
        status=simulation.status,
        opt_lp=simulation.opt_lp,
        policies=[performance(policy) for policy in simulation.policies],
        best_fixed_arm=performance(simulation.best_fixed_arm),
        lp_policy=performance(simulation.lp_policy),
        optimum=simulation.optimum and result_document(simulation.optimum),
    )


def _about(answer: Result | Simulation, arms: int) -> Sentence:
    size = f"{counted(arms, 'arm')}, {counted(len(answer.budgets), 'budget')}, {counted(answer.horizon, 'round')}"
    return Sentence(f"{answer.title[:300]} ({size})" if answer.title else size)


def arm_name(answer: Named, arm: int) -> str:
    first = 0 if isinstance(answer, LearnerState) else 1  # a learner's decisions give their arms from 0
    return (answer.arms and answer.arms[arm]) or f"arm {arm + first}"


def resource_name(answer: Named, resource: int) -> str:
    return (answer.resources and answer.resources[resource]) or f"resource {resource + 1}"


def _stops(simulation: Simulation, performance: Performance, runs: int) -> str:
    if not (early := performance.stops.get("budget", 0)):
        return "never"
    causes = [resource_name(simulation, int(i)) for i in np.flatnonzero(performance.exhausted)]
    return f"{percent(early / runs, 0)} of runs" + (f", out of {listed(causes, 2)}" if causes else "")


def _pulls(simulation: Simulation, performance: Performance) -> str:
    pulls = performance.pulls
    top = [arm for arm in np.argsort(-pulls, kind="stable")[:2] if pulls[arm] > pulls.max() / 100]
    shares = [f"{arm_name(simulation, arm)} ({percent(pulls[arm] / simulation.horizon)})" for arm in top]
    return ", ".join(shares) or "nothing"
