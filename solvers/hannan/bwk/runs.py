"""A block of simulated runs: a pure function of plain data, which any thread or machine can compute."""

import math
import threading
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hannan.bwk.policies.board import SKIP, Board
from hannan.bwk.policies.step import Player, State, decide, fit, observe
from hannan.model.arrays import Floats, Ints, read_only, require_all
from hannan.model.bwk.instance import Declared, Instance
from hannan.model.bwk.options import Policy, SimulateOptions
from hannan.runtime.driver import Driver, OnProgress, Slice
from hannan.runtime.jit import inlined, kernel, subroutine
from hannan.runtime.random import subkey, uniform

CHECKPOINTS = 100
_RUN, _FITTING, _CHECKPOINT = range(3)


class World(NamedTuple):
    """What the policy never sees. With no `starts`, `rewards` and `consumption` are each arm's coins' chances."""

    starts: Ints
    cumulative: Floats
    rewards: Floats
    consumption: Floats


@dataclass(frozen=True, eq=False)
class Environment:
    """An instance made ready to simulate."""

    world: World
    declared: Declared
    budgets: Floats
    horizon: int

    @classmethod
    def of(cls, instance: Instance) -> "Environment":
        table, declared = instance.outcomes, instance.declared
        if table is None or declared is None:
            rewards, consumption = instance.rewards, instance.consumption
            rule = "to be simulated as a coin flip (give the arms' outcomes otherwise), must be in [0, 1]"
            require_all((rewards >= 0) & (rewards <= 1), rewards, "rewards", rule)
            require_all(consumption <= 1, consumption, "consumption", rule)
            world = World(np.empty(0, dtype=np.int64), np.empty(0), rewards, consumption)
            declared = Declared(np.ones(len(rewards)), np.ceil(consumption), np.zeros(len(rewards), dtype=bool))
        else:
            cumulative = np.concatenate([chances.cumsum() for chances in np.split(table.probability, table.starts[1:])])
            world = World(table.starts, cumulative, table.reward, table.consumption)
        return cls(world, declared, instance.budgets, instance.horizon)

    @property
    def checkpoints(self) -> Ints:
        count = min(CHECKPOINTS, self.horizon)
        return np.array([self.horizon * k // count for k in range(1, count + 1)])

    @property
    def reward_unit(self) -> float:
        """Keeps the squares of vast or tiny rewards within range."""
        return float(np.abs(self.world.rewards).max(initial=0)) or 1.0


@dataclass(frozen=True, eq=False)
class Mix:
    """A fixed distribution over some arms; the null arm takes what remains of 1."""

    name: str
    arms: Ints
    weights: Floats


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


class _Runs(NamedTuple):
    world: World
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
    needed: Floats  # by the greediest arm that still fits
    outcome: Floats


def _new_player(environment: Environment, contender: Policy | Mix, options: SimulateOptions) -> Player:
    if isinstance(contender, Mix):
        player = Player(None, Declared(*(array[contender.arms] for array in vars(environment.declared).values())))
        player.state.distribution[:] = *contender.weights, 1 - contender.weights.sum()
    else:
        player = Player(contender, environment.declared, options.epsilon)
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
    block = _Runs(
        World(*(read_only(array) for array in environment.world)),
        np.array(contender.arms) if isinstance(contender, Mix) else np.arange(len(needs)),
        checkpoints,
        environment.reward_unit,
        np.array(environment.budgets),
        np.minimum(1e-9 * environment.budgets, 1e-4 * needs.min(axis=0, where=needs > 0, initial=math.inf)),
        player.memory.copy(),
        player.memory,
        np.zeros_like(player.memory),
        np.zeros(3, dtype=np.int64),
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
    tally.pulls[block.arms] = player.board.pulls
    if contender is Policy.LAGRANGE:
        tally = tally._replace(arm_play=player.state.arm_play.copy(), resource_play=player.state.resource_play.copy())
    return tally


@kernel
def _play(state: State, board: Board, block: _Runs, tally: Tally, seed: int, first: int, rounds: int) -> int:
    """Go on for this many rounds. Returns the rounds accounted for, with those that an early stop spared."""
    cursor, spent, outcome, horizon = block.cursor, block.spent, block.outcome, block.checkpoints[-1]
    done = 0
    while rounds > 0 and cursor[_RUN] < len(tally.rewards):
        run = cursor[_RUN]
        key = subkey(subkey(seed, 0), first + run)
        start = now = tally.stopped_at[run]
        if now == 0:
            _begin(board, block, subkey(key, -1))
        end = now + min(rounds, block.checkpoints[cursor[_CHECKPOINT]] - now)
        while now < end and cursor[_FITTING]:
            arm, chance = decide(state, board)
            if arm != SKIP:
                _pull(block.world, block.arms[arm], key, now, outcome)
                tally.rewards[run] += outcome[0]
                tight = False
                for i in range(len(spent)):
                    spent[i] += outcome[i + 1]
                    block.available[i] = block.budgets[i] + block.slack[i] - spent[i]
                    board.left[i] = board.budgets[i] - spent[i] / board.units[i + 1]
                    tight |= block.available[i] < block.needed[i]
                observe(state, board, arm, chance, outcome)
                if tight:
                    _refit(board, block)
            now += 1
        tally.stopped_at[run] = now
        over = now == horizon or not cursor[_FITTING]
        rounds -= max(now - start, 1)
        done += (horizon if over else now) - start
        _record(board, block, tally, horizon if over else now)
    return done


@inlined
def _pull(world: World, arm: int, key: int, now: int, outcome: Floats) -> None:
    """The round's random numbers don't depend on the arm, so every policy meets the same customers."""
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
    board.stream[0] = stream
    _refit(board, block)


@subroutine
def _refit(board: Board, block: _Runs) -> None:
    block.cursor[_FITTING] = fit(board.needs, board.sums, block.available, board.barrier)
    block.needed[:] = 0
    for a in range(len(board.needs)):
        for i in range(len(block.needed) if board.barrier[a] == 0 else 0):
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
                short |= block.available[i] < board.needs[a, i] <= block.budgets[i]
            tally.exhausted[i] += short
        for k in range(len(block.memory)):
            block.totals[k] += block.memory[k]
        cursor[_RUN] += 1
        cursor[_CHECKPOINT] = 0
