"""A result's tables as pandas data frames: whole, with numbers as numbers and names as given."""

import dataclasses
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from hannan.errors import HannanError
from hannan.games.files.flows import link_columns
from hannan.model.bwk import results as budgeted
from hannan.model.bwk.learner import LearnerState
from hannan.model.bwk.logs import Evaluation, Log
from hannan.model.bwk.results import Simulation
from hannan.model.games.bounds import Bounds
from hannan.model.games.counts import Counts
from hannan.model.games.dominance import Dominance
from hannan.model.games.equilibria import Equilibria
from hannan.model.games.results import Certificate, Result, Trace
from hannan.model.games.traffic import Assignment, NetworkBounds
from hannan.model.online.results import State
from hannan.model.ranking.results import Ranking, TaskGame
from hannan.report import nash_frames
from hannan.report.subjects import Subject, require_subject
from hannan.views import evaluations
from hannan.views.budgets import Named, arm_name, resource_name
from hannan.views.games import likeliest

if TYPE_CHECKING:
    import pandas

MAX_PROFILES = 10_000
_UNSEEN = 1e-4  # a probability

_Columns = dict[str, Any]  # a column that is None is left out


def tables(result: Subject) -> dict[str, "pandas.DataFrame"]:
    """A result's tables by name. This needs pandas."""
    found = _tables(require_subject(result))
    try:
        import pandas
    except ImportError as error:
        raise ImportError("data frames need pandas; install it with `pip install pandas`", name="pandas") from error
    return {
        name: pandas.DataFrame({heading: column for heading, column in columns.items() if column is not None})
        for name, columns in found.items()
    }


def _tables(result: Subject) -> dict[str, _Columns]:
    match result:
        case Result():
            return _game(result) | nash_frames.course(result) | _certified(result.trace, result.checks)
        case Assignment():
            return {"links": link_columns(result)} | _certified(result.trace, result.checks)
        case NetworkBounds():
            totals = {
                "end": ["equilibrium", "optimum"],
                **_records([result.equilibrium, result.at_optimum], "total", "gap"),
            }
            return {"ends": totals, "links": link_columns(result)} | _certified(Trace(), result.checks)
        case Equilibria():
            return nash_frames.equilibria(result) | _certified(Trace(), result.checks)
        case Dominance():
            return nash_frames.dominance(result)
        case Bounds():
            ends = {"lowest": result.at_lowest, "highest": result.at_highest}
            limits = _records([end.objective for end in ends.values()], "value", "bound")
            parts = {f"{name} at {end}": table for end, answer in ends.items() for name, table in _game(answer).items()}
            gaps = [end.gap for end in ends.values()]
            return {"ends": {"end": list(ends), **limits, "gap": gaps}} | parts | _certified(Trace(), result.checks)
        case Ranking():
            return _ranking(result)
        case budgeted.Result():
            arms = {"arm": _arms(result, len(result.distribution)), "share": result.distribution}
            resources = _resources(result) | {"use": result.use, "binding": list(result.binding)}
            return {"arms": arms, "resources": resources} | _certified(result.trace, result.checks)
        case Simulation():
            return _simulation(result)
        case LearnerState():
            arms = {"arm": _arms(result, len(result.pulls)), "pulls": result.pulls, "mean_reward": result.mean_rewards}
            spending = {"spent": result.spent, "reserved": result.reserved, "pace": result.pace}
            return {"arms": arms, "resources": _resources(result) | spending}
        case State():
            return {"actions": {"action": range(len(result.strategy)), "probability": result.strategy}}
        case Certificate():
            figures = {"value": result.values, "gain": result.gains, "tolerance": result.tolerances}
            switches = {"deviation": result.deviations, "when_told": result.recommendations}
            return {"players": {"player": range(len(result.gains))} | figures | switches}
        case Evaluation():
            lows, highs = np.vstack([result.interval, result.consumption_intervals]).T
            estimates = {"estimate": np.append(result.reward, result.consumption), "low": lows, "high": highs}
            logged = {"logged": np.append(result.logged_reward, result.logged_consumption)}
            return {"estimates": {"name": ["reward", *evaluations.resource_names(result)], **estimates, **logged}}
        case Log():
            return {
                "arms": dict(zip(("arm", "pulls", "rated", "mean_reward"), evaluations.by_arm(result), strict=True))
            }
        case list():
            outcomes = {name: [getattr(each, name, None) for each in result] for name in ("status", "gap")}
            return {
                "problems": outcomes | {"error": [str(it) if isinstance(it, HannanError) else None for it in result]}
            }


def _records(items: Iterable[Any], *names: str) -> _Columns:
    return {name: [getattr(item, name) for item in items] for name in names}


def _certified(trace: Trace, checks: tuple[Any, ...]) -> dict[str, _Columns]:
    found: dict[str, _Columns] = {}
    if len(trace.rounds):
        found["trace"] = {"round": trace.rounds, "gap": trace.gaps, "bound": trace.bounds}
    if checks:
        found["checks"] = _records(checks, *(field.name for field in dataclasses.fields(checks[0])))
    return found


def _game(result: Result) -> dict[str, _Columns]:
    outline, certificate = result.outline, result.certificate
    players = [outline.player_name(i) for i in range(len(outline.shape))]

    def named(actions: Any) -> list[str] | None:
        return None if actions is None else [outline.action_name(i, action) for i, action in enumerate(actions)]

    found: dict[str, _Columns] = {
        "players": {
            "player": players,
            "value": result.values,
            "gain": result.gains,
            "tolerance": certificate.tolerances,
            "bound": result.regret_bounds,
            "deviation": named(result.deviations),
            "when_told": named(certificate.recommendations),
        },
        "strategies": {
            "player": _repeated(players, outline.shape),
            "action": [outline.action_name(i, a) for i, count in enumerate(outline.shape) for a in range(count)],
            "probability": np.concatenate(result.marginals()),
        },
    }
    if top := likeliest(result, MAX_PROFILES):
        distinct = len({"probability", *players}) > len(players)
        found["profiles"] = {"probability": top.probabilities} | {
            name if distinct else f"{name} ({i + 1})": [outline.action_name(i, action) for action in top.actions[:, i]]
            for i, name in enumerate(players)
        }
        if (rest := 1 - float(top.probabilities.sum())) > _UNSEEN:  # a last row, with no actions, has what was cut
            found["profiles"] = {heading: [*column, None] for heading, column in found["profiles"].items()}
            found["profiles"]["probability"][-1] = rest
    for name, figures in result.statistics.items():
        found[name] = {"name": list(figures), name: list(figures.values())}
    return found | (_crowd(result) if result.groups else {})


def _crowd(result: Result) -> dict[str, _Columns]:
    groups, answer = result.groups, result.distribution
    sizes = {"group": [group.name for group in groups], "players": [len(group.players) for group in groups]}
    pairs = [(g.name, result.outline.action_name(g.players[0], a)) for g in groups for a in range(len(g.counts))]
    labels = dict(zip(("group", "action"), np.array(pairs, dtype=object).T, strict=True))
    found = {"groups": sizes | _records(groups, "value", "gain")}
    found["group actions"] = labels | {"players": np.concatenate([group.counts for group in groups])}
    if isinstance(answer, Counts):
        rows, columns = np.nonzero(answer.counts)
        found["counts"] = {"outcome": rows, "probability": answer.probabilities[rows]}
        found["counts"] |= {name: own[columns] for name, own in labels.items()} | {
            "players": answer.counts[rows, columns]
        }
    return found


def _ranking(ranking: Ranking) -> dict[str, _Columns]:
    first = ranking.ranking[0]
    present = [name for name in ("matches", "top_share", "elo") if getattr(first, name) is not None]
    present += ["provisional"] * (first.matches is not None)
    agents = _records(ranking.ranking, "name", "rank", "rating", "weight", "mean", *present)
    for name in ("rating", "weight", "elo"):
        if getattr(first, f"{name}_interval"):
            intervals = np.array([getattr(agent, f"{name}_interval") for agent in ranking.ranking])
            agents |= {f"{name}_low": intervals[:, 0], f"{name}_high": intervals[:, 1]}

    def cells(game: Ranking | TaskGame, rivals: list[str], rival: str, figure: str) -> _Columns:
        labels = {"agent": _repeated(agents["name"], len(rivals)), rival: rivals * len(ranking.ranking)}
        return labels | {figure: game.table.ravel(), "observed": game.observed.ravel()}

    found = {"ranking": agents}
    if ranking.tasks:
        found["tasks"] = _records(ranking.tasks, "name", "weight")
        found["results"] = cells(ranking.task_game or ranking, found["tasks"]["name"], "task", "score")
    if ranking.task_game:
        agents |= {"task_rating": ranking.task_game.ratings, "task_weight": ranking.task_game.weights}
    if ranking.task_game or not ranking.tasks:
        found["pairs" if ranking.tasks else "results"] = cells(ranking, agents["name"], "opponent", "advantage")
    return found


def _simulation(simulation: Simulation) -> dict[str, _Columns]:
    everyone, runs, rounds = simulation.performances, len(simulation.rewards), simulation.checkpoints
    policies = _records(everyone, "policy", "mean", "fifth_percentile", "share", "regret")
    if runs > 1:
        policies |= dict(zip(("mean_low", "mean_high"), np.array([p.interval for p in everyone]).T, strict=True))
    names, resources = policies["policy"], _resources(simulation)

    def stacked(field: str) -> Any:
        return np.concatenate([getattr(performance, field) for performance in everyone], axis=None)

    arms = {"arm": _arms(simulation, len(simulation.lp_distribution)), "lp_share": simulation.lp_distribution}
    swept: dict[str, _Columns] = {}
    if curve := simulation.curve:
        swept["curve"] = {
            "policy": _repeated([*names, "opt-lp"], len(curve.budgets)),
            "budget": np.tile(curve.budgets, len(names) + 1),
            "reward": np.append(curve.rewards, curve.opt_lp),
            "spent": np.append(curve.spent, curve.lp_spent),
        }
    return swept | {
        "policies": policies,
        "runs": {
            "policy": _repeated(names, runs),
            "run": np.tile(np.arange(runs), len(names)),
            "reward": stacked("rewards"),
            "stopped_at": stacked("stopped_at"),
        },
        "rounds": {
            "policy": _repeated(names, len(rounds)),
            "round": np.tile(rounds, len(names)),
            "earned": stacked("earned"),
            "margin": stacked("earned_margins") if runs > 1 else None,
            "regret": np.concatenate([simulation.regret_by_round(performance) for performance in everyone]),
        },
        "arms": arms | {f"pulls by {performance.policy}": performance.pulls for performance in everyone},
        "resources": resources | {f"spent by {performance.policy}": performance.spent[-1] for performance in everyone},
    }


def _repeated(names: list[str], times: int | tuple[int, ...]) -> Any:
    return np.repeat(np.array(names, dtype=object), times)


def _arms(answer: Named, count: int) -> list[str]:
    return [arm_name(answer, arm) for arm in range(count)]


def _resources(answer: Named) -> _Columns:
    names = [resource_name(answer, i) for i in range(len(answer.budgets))]
    return {"resource": names, "budget": answer.budgets, "price": answer.prices}
