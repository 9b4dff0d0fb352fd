"""A block of simulated runs: a pure function of plain data, which any thread or machine can compute."""

import math
import threading
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hannan.bwk.phases import Phases, require_alike
from hannan.bwk.policies.board import SKIP, Board
from hannan.bwk.policies.step import Player, State, add_reward, count_flows, decide, expect_left, fit, observe
from hannan.errors import InvalidInput
from hannan.model.arrays import Floats, Ints, read_only, require_all
from hannan.model.bwk.instance import Declared, Instance
from hannan.model.bwk.options import Policy, SimulateOptions
from hannan.runtime.driver import Driver, OnProgress, Slice
from hannan.runtime.jit import inlined, kernel, subroutine
from hannan.runtime.memory import require_memory
from hannan.runtime.random import subkey, uniform
from hannan.runtime.references import by_reference

CHECKPOINTS = 100
_RUN, _FITTING, _CHECKPOINT, _WAITING = range(4)


class World(NamedTuple):
    """What the policy never sees. With no `starts`, `rewards` and `consumption` are each arm's coins' chances.

    Of a table, they are each row's outcomes, arm by arm, and `requests` has each row's features.
    """

    starts: Ints
    cumulative: Floats
    rewards: Floats
    consumption: Floats
    requests: Floats = np.empty((0, 0))


@dataclass(frozen=True, eq=False)
class Environment:
    """An instance made ready to simulate."""

    world: World  # where it drifts, the arms of the instance that it drifts to follow its own
    declared: Declared
    budgets: Floats
    horizon: int
    phases: Phases
    categories: int = 0  # among a table's features

    @classmethod
    def of(cls, instance: Instance, options: SimulateOptions) -> "Environment":
        if (rows := instance.rows) is not None and instance.declared is not None:
            requests, categories = rows.features.encode() if rows.features else (np.empty((instance.horizon, 0)), 0)
            outcomes = rows.rewards.ravel(), rows.consumption.reshape(rows.rewards.size, len(instance.budgets))
            world = World(np.empty(0, dtype=np.int64), np.empty(0), *outcomes, requests)
            phases = Phases.of(instance.horizon, options)
            return cls(world, instance.declared, instance.budgets, instance.horizon, phases, categories)
        world, declared = _world(instance)
        if options.drift_to is not None:
            require_alike(instance, options.drift_to)
            try:
                later, told = _world(options.drift_to)
            except InvalidInput as error:
                raise error.at(f"drift_to.{error.path}") from None
            starts = np.append(world.starts, later.starts[1:] + len(world.cumulative))
            world = World(starts, *(np.concatenate(pair) for pair in zip(world[1:4], later[1:4], strict=True)))
            same = (declared.max_reward == told.max_reward) & (declared.max_consumption == told.max_consumption).all(1)
            declared = Declared(
                np.maximum(declared.max_reward, told.max_reward),
                np.maximum(declared.max_consumption, told.max_consumption),
                declared.all_or_nothing & told.all_or_nothing & same,
            )
        return cls(world, declared, instance.budgets, instance.horizon, Phases.of(instance.horizon, options))

    @property
    def checkpoints(self) -> Ints:
        count = min(CHECKPOINTS, self.horizon)
        return np.array([self.horizon * k // count for k in range(1, count + 1)])

    @property
    def reward_unit(self) -> float:
        """Keeps the squares of vast or tiny rewards within range."""
        return float(np.abs(self.world.rewards).max(initial=0)) or 1.0


def _world(instance: Instance) -> tuple[World, Declared]:
    table, declared = instance.outcomes, instance.declared
    if table is not None and declared is not None:
        cumulative = np.concatenate([chances.cumsum() for chances in np.split(table.probability, table.starts[1:])])
        return World(table.starts, cumulative, table.reward, table.consumption), declared
    rewards, consumption = instance.rewards, instance.consumption
    rule = "must be from 0 to 1 to simulate an instance that gives only means and no outcomes"
    require_all((rewards >= 0) & (rewards <= 1), rewards, "rewards", rule)
    require_all(consumption <= 1, consumption, "consumption", rule)
    declared = Declared(np.ones(len(rewards)), np.ceil(consumption), np.zeros(len(rewards), dtype=bool))
    return World(np.empty(0, dtype=np.int64), np.empty(0), rewards, consumption), declared


@dataclass(frozen=True, eq=False)
class Mix:
    """A distribution over some arms, in a row for each phase; the null arm takes what remains of 1."""

    name: str
    arms: Ints
    weights: Floats


@by_reference
class Tally(NamedTuple):
    """`rewards` and `stopped_at` have an entry for each run. The rest are sums over the runs."""

    rewards: Floats
    stopped_at: Ints
    exhausted: Floats
    spent: Floats
    earned: Floats  # for each checkpoint, the reward so far and its square, in the units of `Environment.reward_unit`
    pulls: Floats
    arm_play: Floats  # the two players' strategies in `lagrange`, summed over rounds; empty for other policies
    resource_play: Floats

    @classmethod
    def blank(cls, environment: Environment, runs: int) -> "Tally":
        d, points, arms = (
            len(environment.budgets),
            min(CHECKPOINTS, environment.horizon),
            len(environment.declared.max_reward),
        )
        sums = (np.zeros(shape) for shape in (d, (points, d), (points, 2), arms, 0, 0))
        return cls(np.zeros(runs), np.zeros(runs, dtype=np.int64), *sums)


class _Feedback(NamedTuple):
    """How outcomes are reported, and the latest rounds' decisions, in rings, until they have been."""

    delay: int
    reward_delay: int
    rated: float
    arms: Ints
    chances: Floats
    rewards: Floats  # NaN for one that is not to come late
    costly: Floats
    unspent: Floats  # as far as reports say
    flows: Floats


@by_reference
class _Runs(NamedTuple):
    world: World
    phases: Phases
    drifted: int  # what to add to the world's number of an arm, for its outcomes after the drift or on the next row
    order: Ints  # the row of a table that each round has; empty for another instance
    shuffle: bool
    feedback: _Feedback
    arms: Ints  # the world's number for each of the player's arms
    checkpoints: Ints
    reward_unit: float
    budgets: Floats
    slack: Floats  # forgives the rounding in a sum of cents
    fresh: Floats
    memory: Floats
    totals: Floats  # the player's memory as each run ended, summed
    cursor: Ints
    spent: Floats
    available: Floats
    needed: Floats  # by the greediest arm that still fits; or by any, if reservations may come back
    outcome: Floats


def _new_player(environment: Environment, contender: Policy | Mix, options: SimulateOptions) -> Player:
    if isinstance(contender, Mix):
        player = Player(None, Declared(*(array[contender.arms] for array in vars(environment.declared).values())))
        phases = len(contender.weights)
        player.state.distributions[:phases] = np.column_stack([contender.weights, 1 - contender.weights.sum(axis=1)])
        player.state.ends[:phases] = environment.phases.ends
    else:
        features = environment.world.requests.shape[1], environment.categories
        player = Player(contender, environment.declared, options.epsilon, None, *features)
    player.set_limits(environment.budgets, environment.horizon)
    return player


def play_block(
    environment: Environment,
    options: SimulateOptions,
    part: tuple[Policy | Mix, range],
    progress: OnProgress | None = None,
    cancel: threading.Event | None = None,
) -> Tally:
    """Play these runs with this contender. Progress counts rounds."""
    (contender, runs), done = part, 0
    player = _new_player(environment, contender, options)
    needs, d, checkpoints = player.board.needs, len(environment.budgets), environment.checkpoints
    delays = [min(delay, environment.horizon) for delay in (options.delay, options.reward_delay)]
    require_memory(32 * sum(delays), "delay" if delays[0] > delays[1] else "reward_delay", "the delayed outcomes")
    size = 1 << sum(delays).bit_length()
    rings = np.zeros(size, dtype=np.int64), np.zeros(size), np.zeros(size), np.zeros(size)
    block = _Runs(
        World(*(read_only(array) for array in environment.world)),
        Phases(environment.phases.ends.copy(), environment.phases.shares.copy()),
        len(environment.declared.max_reward),
        np.arange(len(environment.world.requests)),
        options.shuffle,
        _Feedback(delays[0], delays[1], options.rated, *rings, np.zeros(d), np.zeros((2, d))),
        np.array(contender.arms) if isinstance(contender, Mix) else np.arange(len(needs)),
        checkpoints,
        environment.reward_unit,
        np.array(environment.budgets),
        np.minimum(1e-9 * environment.budgets, 1e-4 * needs.min(axis=0, where=needs > 0, initial=math.inf)),
        player.memory.copy(),
        player.memory,
        np.zeros_like(player.memory),
        np.zeros(4, dtype=np.int64),
        np.zeros(d),
        np.zeros(d),
        np.zeros(d),
        np.zeros(d + 1),
    )
    tally = Tally.blank(environment, len(runs))

    def advance(rounds: int) -> Slice:
        nonlocal done
        done += _play(player.state, player.board, block, tally, options.seed, runs.start, rounds)
        return Slice(done, None, bool(block.cursor[_RUN] == len(runs)))

    Driver(None, progress, cancel).run("simulating", advance, first=2**20 // (needs.size + len(needs) + 64))
    player.memory[:] = block.totals
    tally.pulls[block.arms] = player.board.pulls + player.board.pending
    if contender is Policy.LAGRANGE:
        tally = tally._replace(arm_play=player.state.arm_play.copy(), resource_play=player.state.resource_play.copy())
    return tally


@kernel
def _play(state: State, board: Board, block: _Runs, tally: Tally, seed: int, first: int, rounds: int) -> int:
    """Go on for this many rounds. Returns the rounds accounted for, with those that an early stop spared."""
    cursor, outcome, feedback, horizon = block.cursor, block.outcome, block.feedback, block.checkpoints[-1]
    done = 0
    while rounds > 0 and cursor[_RUN] < len(tally.rewards):
        run = cursor[_RUN]
        key = subkey(subkey(seed, 0), first + run)
        start = now = tally.stopped_at[run]
        if now == 0:
            _begin(board, block, subkey(key, -1))
            _shuffle(block, subkey(key, -4))
        end = now + min(rounds, block.checkpoints[cursor[_CHECKPOINT]] - now)
        while now < end and (cursor[_FITTING] or cursor[_WAITING]):
            arm, chance = SKIP, 0.0
            if cursor[_FITTING]:
                _present(board, block, now)
                arm, chance = decide(state, board)
            else:
                board.round[0] += 1
            if arm != SKIP:
                _pull(block, arm, key, now)
                tally.rewards[run] += outcome[0]
                for i in range(len(block.spent)):
                    block.spent[i] += outcome[i + 1]
            if feedback.delay:
                arm, chance = _exchange(board, block, key, now, arm, chance)
            _report(state, board, block, key, now, arm, chance)
            now += 1
        tally.stopped_at[run] = now
        over = now == horizon or not (cursor[_FITTING] or cursor[_WAITING])
        rounds -= max(now - start, 1)
        done += (horizon if over else now) - start
        _record(board, block, tally, horizon if over else now)
    return done


@subroutine
def _exchange(board: Board, block: _Runs, key: int, now: int, arm: int, chance: float) -> tuple[int, float]:
    """Reserve for this round's decision, and take up the one whose outcome is due, which is drawn again."""
    feedback, last = block.feedback, len(block.feedback.arms) - 1
    feedback.arms[now & last], feedback.chances[now & last] = arm, chance
    then, was_tight = now - feedback.delay, _is_tight(block)
    due = feedback.arms[then & last] if then >= 0 else SKIP
    if due != SKIP:
        _pull(block, due, key, then)
    for i in range(len(block.spent)):
        if arm != SKIP:
            block.available[i] -= board.needs[arm, i]
        if due != SKIP:
            block.available[i] += board.needs[due, i] - block.outcome[i + 1]
            feedback.unspent[i] -= block.outcome[i + 1]
    block.cursor[_WAITING] += (arm != SKIP) - (due != SKIP)
    if was_tight or _is_tight(block):
        _refit(board, block)
    expect_left(board, block.available, feedback.unspent, feedback.flows)
    return due, feedback.chances[then & last]


@inlined
def _report(state: State, board: Board, block: _Runs, key: int, now: int, arm: int, chance: float) -> None:
    """Tell the policy the outcome that is due, if the arm is not SKIP, and then the late reward that is."""
    feedback, outcome, last = block.feedback, block.outcome, len(block.feedback.arms) - 1
    then, late, costly = now - feedback.delay, math.nan, False
    if arm != SKIP:
        if feedback.rated < 1 and uniform(subkey(key, -3), then) >= feedback.rated:
            outcome[0] = math.nan
        if feedback.reward_delay:
            late, outcome[0] = outcome[0], math.nan
        _present(board, block, then)
        costly = observe(state, board, arm, chance, outcome)
        if feedback.delay:
            count_flows(board, arm, outcome, feedback.flows)
        else:
            for i in range(len(block.spent)):
                block.available[i] = block.budgets[i] + block.slack[i] - block.spent[i]
                board.left[i] = board.budgets[i] - block.spent[i] / board.units[i + 1]
            if _is_tight(block):
                _refit(board, block)
    if feedback.reward_delay and then >= 0:
        at = then & last
        feedback.arms[at], feedback.chances[at], feedback.rewards[at], feedback.costly[at] = arm, chance, late, costly
        at = (then - feedback.reward_delay) & last
        if then >= feedback.reward_delay and not math.isnan(feedback.rewards[at]):
            reward, costly, age = feedback.rewards[at], feedback.costly[at] > 0, float(feedback.reward_delay)
            _present(board, block, then - feedback.reward_delay)
            add_reward(state, board, feedback.arms[at], feedback.chances[at], costly, math.nan, reward, age)


@inlined
def _present(board: Board, block: _Runs, now: int) -> None:
    """Show a policy that reads features those of this round's request."""
    for k in range(len(board.request)):
        board.request[k] = block.world.requests[block.order[now], k]


@subroutine
def _shuffle(block: _Runs, key: int) -> None:
    """Fisher and Yates's method, from the inside out, so that no earlier run has a say."""
    for k in range(len(block.order) if block.shuffle else 0):
        other = int(uniform(key, k) * (k + 1))
        block.order[k] = block.order[other]
        block.order[other] = k


@inlined
def _is_tight(block: _Runs) -> bool:
    tight = False
    for i in range(len(block.needed)):
        tight |= block.available[i] < block.needed[i]
    return tight


@inlined
def _pull(block: _Runs, arm: int, key: int, now: int) -> None:
    """The round's random numbers don't depend on the arm, so every policy meets the same customers."""
    world, outcome, arm, phase = block.world, block.outcome, block.arms[arm], 0
    if len(block.order):
        at = block.order[now] * block.drifted + arm
        outcome[0] = world.rewards[at]
        for j in range(1, len(outcome)):
            outcome[j] = world.consumption[at, j - 1]
        return
    while now >= block.phases.ends[phase]:
        phase += 1
    if block.phases.shares[phase] and uniform(subkey(key, -2), now) < block.phases.shares[phase]:
        arm += block.drifted
    if len(world.starts) == 0:
        coins = subkey(key, now)
        outcome[0] = uniform(coins, 0) < world.rewards[arm]
        for j in range(1, len(outcome)):
            outcome[j] = uniform(coins, j) < world.consumption[arm, j - 1]
        return
    level = uniform(key, now)
    low, high = world.starts[arm], world.starts[arm + 1]
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if level < world.cumulative[middle] else (middle + 1, high)
    happens = low < world.starts[arm + 1]
    outcome[0] = world.rewards[low] if happens else 0.0
    for j in range(1, len(outcome)):
        outcome[j] = world.consumption[low, j - 1] if happens else 0.0


@subroutine
def _begin(board: Board, block: _Runs, stream: int) -> None:
    for k in range(len(block.memory)):
        block.memory[k] = block.fresh[k]
    for i in range(len(block.spent)):
        block.spent[i], block.available[i], board.left[i] = 0.0, block.budgets[i] + block.slack[i], board.budgets[i]
        block.feedback.unspent[i] = block.available[i]
    block.feedback.flows[:] = 0
    board.stream[0], block.cursor[_WAITING] = stream, 0
    _refit(board, block)


@subroutine
def _refit(board: Board, block: _Runs) -> None:
    block.cursor[_FITTING] = fit(board.needs, board.allowed, block.available, board.barrier)
    block.needed[:] = 0
    for a in range(len(board.needs)):
        for i in range(len(block.needed) if board.barrier[a] == 0 or block.feedback.delay else 0):
            block.needed[i] = max(block.needed[i], board.needs[a, i])


@subroutine
def _record(board: Board, block: _Runs, tally: Tally, now: int) -> None:
    """Note the spending and the reward at the checkpoints up to `now`, and after the last of them close the run."""
    cursor = block.cursor
    while cursor[_CHECKPOINT] < len(block.checkpoints) and block.checkpoints[cursor[_CHECKPOINT]] <= now:
        for i in range(len(block.spent)):
            tally.spent[cursor[_CHECKPOINT], i] += block.spent[i]
        earned = tally.rewards[cursor[_RUN]] / block.reward_unit
        tally.earned[cursor[_CHECKPOINT], 0] += earned
        tally.earned[cursor[_CHECKPOINT], 1] += earned * earned
        cursor[_CHECKPOINT] += 1
    if cursor[_CHECKPOINT] == len(block.checkpoints):
        for i in range(len(block.spent)):
            short = False
            for a in range(len(board.needs)):
                short |= block.budgets[i] + block.slack[i] - block.spent[i] < board.needs[a, i] <= block.budgets[i]
            tally.exhausted[i] += short
        for k in range(len(block.memory)):
            block.totals[k] += block.memory[k]
        cursor[_RUN] += 1
        cursor[_CHECKPOINT] = 0
