"""`simulate`: run policies on the same random draws, beside two players that know the means."""

import functools
import itertools
import math
import threading
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from hannan.bwk.runs import Environment, Mix, Tally, play_block
from hannan.bwk.solving import solve
from hannan.model import validate
from hannan.model.arrays import Floats
from hannan.model.bwk.instance import Instance, require_instance
from hannan.model.bwk.options import Policy, SimulateOptions, sweep_amounts
from hannan.model.bwk.results import AveragePlay, Curve, Performance, Result, Simulation
from hannan.runtime.blas import single_threaded
from hannan.runtime.driver import DAY_SECONDS, Driver, OnProgress, Status
from hannan.runtime.memory import count_text, require_memory
from hannan.runtime.parallel_map import map_parts
from hannan.runtime.threads import CORES

MAX_BLOCKS = 64
SWEEP_RUNS = 10  # at the most, at each budget
_LEAST_BLOCK = 2**15  # rounds, which outweigh setting a block up
_ROUND_SECONDS = 1e-8  # about the least that any contender takes


@single_threaded()
def simulate(
    instance: Instance,
    policy: str | Sequence[str] | None = None,
    runs: int = 100,
    seed: int = 0,
    *,
    epsilon: float = 0.0,
    delay: int = 0,
    reward_delay: int = 0,
    rated: float = 1.0,
    drift_to: Instance | None = None,
    drift_start: float | None = None,
    drift_end: float | None = None,
    shuffle: bool = False,
    sweep: bool | ArrayLike | None = None,
    check: bool = False,
    time_limit: float | None = None,
    scheduler: str | None = None,
    progress: OnProgress | None = None,
    cancel: threading.Event | None = None,
) -> Simulation:
    """Play `instance` many times with policies that know the bounds of its arms' outcomes, but never their means.

    Args:
        policy: one name or several, of "paced-lagrange" (the default), "lagrange", "ucb", "primal-dual" and "thompson".
        runs: how many times each policy plays. Run k has the same draws for all of them.
        seed: fixes every random choice, on any number of cores.
        epsilon: the share of each budget that "ucb" holds back.
        delay: the rounds until a pull's outcome is reported. Its greatest consumption is reserved meanwhile.
        reward_delay: the further rounds until its reward is.
        rated: the share of rewards that are ever reported. The others are earned all the same.
        drift_to: an instance with the same arms, whose outcomes take over. Its budgets and horizon play no part.
        drift_start: the share of the horizon at which they do, by default a half.
        drift_end: makes the change gradual, in ten steps, until this share; it then starts at 0 by default.
        shuffle: each run takes a table's rows in an order of its own, rather than as they stand.
        sweep: amounts of the first budget at which to simulate too, for the result's `curve`. True chooses nine.
        check: cross-check OPT_LP with cvxpy.
        time_limit: after this many seconds, return the runs that every policy has finished, which may be none.
        scheduler: the address of a Dask scheduler, whose cluster then plays the runs.
        progress: called with a Progress up to twenty times a second.
        cancel: setting it from another thread raises Cancelled in this one.
    """
    world = delay, reward_delay, rated, drift_to, drift_start, drift_end
    amounts = sweep_amounts(require_instance(instance), sweep)
    options = SimulateOptions.checked(policy, runs, seed, epsilon, time_limit, *world, shuffle, amounts, check)
    options.require_suited(instance)
    scheduler, driver = validate.scheduler(scheduler), Driver(options.time_limit, progress, cancel)
    environment = Environment.of(instance, options)
    simulation, _ = _simulate(instance, environment, options, driver, scheduler, cancel)
    if options.sweep is None or not len(options.sweep):
        return simulation

    points, briefly = [], replace(options, runs=min(options.runs, SWEEP_RUNS), check=False)
    for amount in options.sweep if driver.remaining > 0 else ():
        budgets = np.append(amount, instance.budgets[1:])
        varied = replace(instance, budgets=budgets), replace(environment, budgets=budgets)
        point, optimum = _simulate(*varied, briefly, driver, scheduler, cancel)
        if point.status is Status.TIME_LIMIT:
            break
        points.append((point, optimum))
    columns = [[(each.mean, each.spent[-1, 0]) for each in point.performances] for point, _ in points]
    rewards, spent = np.reshape(columns, (len(points), len(simulation.performances), 2)).T
    curve = Curve(
        budgets=options.sweep[: len(points)],
        opt_lp=np.array([optimum.upper for _, optimum in points]),
        lp_spent=np.array([optimum.use[0] for _, optimum in points]),
        rewards=rewards,
        spent=spent,
        arm_rewards=instance.horizon * instance.rewards,
        arm_spent=instance.horizon * instance.consumption[:, 0],
        runs=briefly.runs,
        unplayed=len(options.sweep) - len(points),
    )
    return replace(simulation, curve=curve, seconds=driver.seconds)


def _simulate(
    instance: Instance,
    environment: Environment,
    options: SimulateOptions,
    driver: Driver,
    scheduler: str | None,
    cancel: threading.Event | None,
) -> tuple[Simulation, Result]:
    blocks = _blocks(options.runs, environment.horizon)
    parts = len(blocks) * (len(options.policy) + 2)
    rounds = options.runs * environment.horizon * (len(options.policy) + 2)
    culprit = "horizon" if _ROUND_SECONDS * environment.horizon > DAY_SECONDS else "runs"
    work = f"{count_text(options.runs)} × {count_text(environment.horizon)} rounds of each policy"
    driver.require_end(_ROUND_SECONDS * rounds / (parts if scheduler else min(parts, CORES)), culprit, work)
    phases, later = environment.phases, options.drift_to
    average = instance if later is None else phases.average(instance, later)
    relaxed = instance if later is None else phases.relaxation(instance, later)
    limit = options.time_limit and max(driver.remaining, 1e-3)
    optimum = solve(relaxed, time_limit=limit, check=options.check, cancel=cancel)
    mix = optimum if instance.rows is None else solve(replace(instance, rows=None), time_limit=limit, cancel=cancel)
    shares = mix.distribution.reshape(len(phases.ends), -1)  # of all rounds
    best_arm = _best_arm(average, environment)
    support = np.flatnonzero(shares.any(axis=0)) if shares.any() else np.array([best_arm])
    contenders: list[Policy | Mix] = [
        *options.policy,
        Mix("best-fixed-arm", np.array([best_arm]), np.ones((len(shares), 1))),
        Mix("lp-policy", support, shares[:, support] * (instance.horizon / phases.lengths[:, None])),
    ]
    tallies = _play_all(environment, contenders, blocks, options, driver, scheduler)
    *policies, best_fixed_arm, lp_policy = (
        _performance(average, environment, contender, tally, optimum.upper)
        for contender, tally in zip(contenders, tallies, strict=True)
    )
    features = instance.rows and instance.rows.features
    simulation = Simulation(
        policies=tuple(policies),
        best_fixed_arm=best_fixed_arm,
        lp_policy=lp_policy,
        best_arm=best_arm,
        opt_lp=optimum.upper,
        lp_distribution=shares.sum(axis=0),
        prices=mix.prices[: len(instance.budgets)],
        horizon=instance.horizon,
        budgets=instance.budgets,
        checkpoints=environment.checkpoints,
        seed=options.seed,
        seconds=driver.seconds,
        title=instance.title,
        arms=instance.arms,
        resources=instance.resources,
        unplayed_runs=options.runs - len(lp_policy.rewards),
        optimum=optimum if instance.rows or options.check else None,
        is_table=instance.rows is not None,
        features=features.names or tuple(str(j + 1) for j in range(len(features.categorical))) if features else (),
    )
    return simulation, optimum


def _best_arm(instance: Instance, environment: Environment) -> int:
    """The arm that earns the most alone, if it lasts as long as its mean consumption says."""
    with np.errstate(all="ignore"):
        lasts = np.fmin.reduce(instance.budgets / instance.consumption, axis=1, initial=instance.horizon)
    fits = (environment.declared.max_consumption <= instance.budgets).all(axis=1)
    return int(np.argmax(instance.rewards * lasts * fits))


def _blocks(runs: int, horizon: int) -> list[range]:
    """They don't depend on the number of workers, so neither does the order of any sum.

    The first are small, so that a time limit loses only a small share of the work.
    """
    starts = [0]
    while starts[-1] < runs:
        size = max(min(starts[-1] // 4, math.ceil(runs / MAX_BLOCKS)), math.ceil(_LEAST_BLOCK / horizon))
        starts.append(min(starts[-1] + size, runs))
    return [range(*ends) for ends in itertools.pairwise(starts)]


def _play_all(
    environment: Environment,
    contenders: list[Policy | Mix],
    blocks: list[range],
    options: SimulateOptions,
    driver: Driver,
    scheduler: str | None,
) -> list[Tally]:
    """Each contender's tally, over the blocks that all of them finished in time."""
    count = len(contenders)
    require_memory(32 * options.runs * count, "runs", "their results")
    parts = [(contender, block) for block in blocks for contender in contenders]
    rounds = [len(block) * environment.horizon for _, block in parts]
    tallies = map_parts(
        functools.partial(play_block, environment, options), parts, rounds, driver, "simulating", scheduler
    )
    played = len(tallies) // count * count
    return [_merged(tallies[i:played:count]) if played else Tally.blank(environment, 0) for i in range(count)]


def _merged(tallies: list[Tally]) -> Tally:
    rewards, stopped_at, *sums = zip(*tallies, strict=True)
    return Tally(np.concatenate(rewards), np.concatenate(stopped_at), *(sum(parts[1:], parts[0]) for parts in sums))


def _performance(
    instance: Instance, environment: Environment, contender: Policy | Mix, tally: Tally, opt_lp: float
) -> Performance:
    runs = len(tally.rewards)
    divisor = runs or math.nan
    mean = float(tally.rewards.sum()) / divisor
    finished = int((tally.stopped_at == instance.horizon).sum())
    earned, squares = tally.earned.T / divisor
    margins = _margin(np.sqrt(np.maximum(squares - earned**2, 0)), runs) if runs > 1 else None
    return Performance(
        policy=contender.name if isinstance(contender, Mix) else contender.value,
        rewards=tally.rewards,
        interval=_interval(tally.rewards),
        share=mean / opt_lp if opt_lp > 0 and runs else None,
        regret=opt_lp - mean,
        stopped_at=tally.stopped_at,
        stops={"horizon": finished, "budget": runs - finished},
        exhausted=tally.exhausted / divisor,
        spent=tally.spent / divisor,
        earned=environment.reward_unit * earned,
        earned_margins=None if margins is None else environment.reward_unit * margins,
        pulls=tally.pulls / divisor,
        average_play=_average_play(instance, environment, tally, opt_lp),
    )


def _interval(rewards: Floats) -> tuple[float, float] | None:
    if len(rewards) < 2:
        return None
    scale = float(np.abs(rewards).max()) or 1.0  # squares of vast rewards would overflow
    reach = scale * float(_margin((rewards / scale).std(), len(rewards)))
    return float(rewards.mean()) - reach, float(rewards.mean()) + reach


def _margin(deviation: Floats | np.floating, runs: int) -> Floats:
    """Half of Student's 95% interval for a mean, from the runs' root-mean-square deviation."""
    from scipy.special import stdtrit

    return np.asarray(deviation * stdtrit(runs - 1, 0.975) / math.sqrt(runs - 1))


def _average_play(instance: Instance, environment: Environment, tally: Tally, opt_lp: float) -> AveragePlay | None:
    """Judge each player's average strategy in the Lagrange game of the true means. None if it was not played."""
    rounds = tally.arm_play.sum()
    if rounds == 0:
        return None
    arms, resources = tally.arm_play / rounds, tally.resource_play / rounds
    kept = instance.budgets > 0
    allowed = ~environment.declared.max_consumption[:, ~kept].any(axis=1)
    use = instance.consumption[np.ix_(allowed, kept)] * instance.horizon / instance.budgets[kept]
    rewards = np.append(instance.rewards[allowed], 0)
    use = np.column_stack([np.vstack([use, np.zeros(kept.sum())]), np.ones(len(rewards))])  # the null arm, and time
    game = rewards[:, None] + (environment.declared.max_reward.max() or 1) * (1 - use)
    value = opt_lp / instance.horizon
    earned = (arms[np.append(allowed, True)] @ game).min()
    conceded = (game @ resources[np.append(kept, True)]).max()
    return AveragePlay(arms[:-1], resources[:-1], value, max(float(value - earned), 0), max(float(conceded - value), 0))
