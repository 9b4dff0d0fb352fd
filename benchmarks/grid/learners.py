"""A live learner, in the program and on a server, where each call waits for its commit to disk.

Unless a row says otherwise, the learner has four arms and one budget. A *round* is a `decide` and its `observe`.
"""

from datetime import UTC, datetime, timedelta
from functools import partial

import numpy as np
import polars

from benchmarks import inputs
from benchmarks.grid.features import Calls, Feature
from benchmarks.grid.measuring import main
from hannan import bwk

ROUNDS, BATCH = 100, 10_000
ARMS, BATCHES, DECISIONS = (3, 30, 300), (10, 1_000, 10_000), (100, 10_000, 100_000)


def features():
    yield Feature(f"{ROUNDS} rounds", "arms", ARMS, _rounds)
    yield Feature(f"{ROUNDS} rounds, half the arms allowed", "arms", ARMS, partial(_rounds, bars=True))
    yield Feature(
        f"{ROUNDS} rounds, daily budget", "arms", ARMS, partial(_rounds, horizon=None, budgets=[1e6], period="day")
    )
    until = partial(_rounds, horizon=None, budgets=[1e6], ends_at=datetime.now(UTC) + timedelta(days=1))
    yield Feature(f"{ROUNDS} rounds, until a time", "arms", ARMS, until)
    yield Feature(f"{ROUNDS} rounds, exploring", "arms", ARMS, partial(_rounds, explore=0.05))
    yield Feature(f"{ROUNDS} rounds, late rewards", "arms", ARMS, partial(_rounds, is_late=True))
    yield Feature(f"{ROUNDS} rounds with features", "features", (2, 20, 200), _rounds_with_features)
    yield Feature(f"{ROUNDS} rounds with a categorical feature", "categories", (2, 12, 120), _rounds_with_categories)
    yield Feature("Decide a batch", "decisions", BATCHES, _decide_batch)
    yield Feature("Decide and observe a batch", "decisions", BATCHES, partial(_batch, 0))
    yield Feature("Decide and observe a batch, 10 features", "decisions", BATCHES, partial(_batch, 10))
    yield Feature("Add a batch of late rewards", "rewards", BATCHES, _add_rewards)
    yield Feature("Learn from past outcomes", "outcomes", DECISIONS, partial(_learn_from, 0))
    yield Feature("Learn from past outcomes, 10 features", "outcomes", DECISIONS, partial(_learn_from, 10))
    yield Feature("Add and retire an arm", "arms", ARMS, _change_arms)
    yield Feature("Set the budgets and the horizon", "arms", ARMS, _set_limits)
    yield Feature("State", "arms", (3, 1_000, 10_000), state)
    yield Feature("Snapshot and restore, 10 features", "decisions", DECISIONS, _snapshot)
    yield Feature("Export the log, 10 features", "decisions", DECISIONS, _export)


def create(make, seed, arms=4, features=0, **options):
    """Its budget and horizon outlast every repeat of a call, and it skips no round."""
    options = {"budgets": [1e9], "horizon": 10**8, "max_consumption": [1], "resources": ["money"]} | options
    return make(arms=arms, features=features or None, seed=seed, **options)


def _served(case, **options):
    return create(partial(case.client.create_learner, case.folder.name), case.seed, **options)


def _both(case, call, command=None, prepare=lambda learner: None, **options):
    """`command(served learner)` gives the verb of `hannan learner`, and what follows the learner's name."""
    local, served = create(bwk.Learner, case.seed, **options), _served(case, **options)
    prepare(local)
    prepare(served)
    return Calls(partial(call, local), partial(call, served), command and (lambda: _command(case, *command(served))))


def _command(case, verb, *rest):
    return ["learner", verb, case.folder.name, *rest, "--server", case.address]


def _rounds(case, bars=False, is_late=False, **options):
    random = np.random.default_rng(case.seed)
    means, draws = random.random(case.size).tolist(), random.random(ROUNDS).tolist()
    allowed = [random.permutation(case.size)[: case.size // 2 + 1].tolist() if bars else None for _ in draws]

    def play(learner):
        late = []
        for draw, arms in zip(draws, allowed, strict=True):
            if (decision := learner.decide(allowed=arms)).arm is not None:
                late.append((decision, float(draw < means[decision.arm])))
                learner.observe(decision, None if is_late else late.pop()[1], [draw])
        for decision, reward in late:
            learner.add_reward(decision, reward, f"rating-{decision.id}")

    return _both(case, play, arms=case.size, **options)


def _history(count, seed, features):
    """The arguments of `learn_from`."""
    requests, rewards, costs = inputs.requests(count, seed, features or 1)
    drawn = np.arange(count), np.random.default_rng([seed, 1]).integers(4, size=count)
    return drawn[1], rewards[drawn], costs[drawn][:, None], requests if features else None


def _rounds_with_features(case):
    requests, rewards, costs = (each.tolist() for each in inputs.requests(ROUNDS, case.seed, case.size))
    past = _history(1000, case.seed, case.size)

    def play(learner):
        for request, earned, used in zip(requests, rewards, costs, strict=True):
            if (decision := learner.decide(features=request)).arm is not None:
                learner.observe(decision, earned[decision.arm], [used[decision.arm]])

    return _both(case, play, prepare=lambda learner: learner.learn_from(*past), features=case.size)


def _rounds_with_categories(case):
    """Each topic has its own best arm."""
    random = np.random.default_rng(case.seed)
    topics, arms = random.integers(case.size, size=5000), random.integers(4, size=5000)
    requests = [{"topic": f"topic {topic}"} for topic in topics]

    def prepare(learner):
        learner.learn_from(arms, 1.0 * (arms == topics % 4), np.full((5000, 1), 0.5), requests)

    def play(learner):
        for topic, request in zip(topics[:ROUNDS].tolist(), requests, strict=False):
            if (decision := learner.decide(features=request)).arm is not None:
                learner.observe(decision, float(decision.arm == topic % 4), [0.5])

    return _both(case, play, prepare=prepare, features=["topic"])


def _decide_batch(case):
    return _both(case, lambda learner: learner.decide_batch(case.size), lambda _: ["decide", f"--count={case.size}"])


def playing(count, seed, features):
    """A function that has a learner decide and observe so many requests in batches, and returns their ids."""
    requests, rewards, costs = inputs.requests(count, seed, features or 1)
    rewards, costs = rewards.tolist(), costs.tolist()

    def play(learner):
        ids = []
        for start in range(0, count, BATCH):
            rows = requests[start : start + BATCH]
            decisions = enumerate(learner.decide_batch(len(rows), features=rows if features else None), start)
            outcomes = [(it.id, rewards[n][it.arm], [costs[n][it.arm]]) for n, it in decisions if it.arm is not None]
            assert all(receipt.counted for receipt in learner.observe_batch(outcomes))
            ids += [outcome[0] for outcome in outcomes]
        return ids

    return play


def _table(case, **columns):
    polars.DataFrame(columns).write_csv(path := case.folder / "table.csv")
    return path


def _batch(features, case):
    """The command only observes."""

    def observe(learner):
        ids = [decision.id for decision in learner.decide_batch(case.size) if decision.arm is not None]
        return "observe", "--from", _table(case, id=ids, reward=1, used_money=0.5)

    return _both(case, playing(case.size, case.seed, features), None if features else observe, features=features)


def _add_rewards(case):
    ids = {}

    def prepare(learner):
        ids[learner] = playing(case.size, case.seed, 0)(learner)

    def add(learner):
        assert all(receipt.counted for receipt in learner.add_reward_batch([(it, 0.1) for it in ids[learner]]))

    return _both(case, add, lambda it: ["add-reward", "--from", _table(case, id=ids[it], reward=0.1)], prepare)


def _learn_from(features, case):
    arms, rewards, costs, requests = past = _history(case.size, case.seed, features)
    columns = {f"feature_{j + 1}": requests[:, j] for j in range(features)}
    path = _table(case, arm=arms, reward=rewards, used_money=costs[:, 0], **columns)
    return _both(case, lambda learner: learner.learn_from(*past), lambda _: ["learn-from", path], features=features)


def _change_arms(case):
    def change(learner):
        learner.retire_arm(learner.add_arm(max_consumption=[1]))

    return _both(case, change, lambda _: ["add-arm", "--max-consumption=1"], arms=case.size)


def _set_limits(case):
    def change(learner):
        learner.set_budgets([2e9])
        learner.set_horizon(2 * 10**8)

    return _both(case, change, lambda _: ["set-budgets", "2e9"], arms=case.size)


def state(case):
    def prepare(learner):
        draws = np.random.default_rng(case.seed).random(1000).tolist()
        learner.observe_batch([(it, draw, [draw]) for it, draw in zip(learner.decide_batch(1000), draws, strict=True)])

    return _both(case, lambda learner: learner.state(), lambda _: ["show"], prepare, arms=case.size)


def _snapshot(case):
    prepare = playing(case.size, case.seed, 10)
    return _both(case, lambda learner: bwk.Learner.restore(learner.snapshot()), prepare=prepare, features=10)


def _export(case):
    playing(case.size, case.seed, 10)(learner := _served(case, features=10))
    path = case.folder / "log.csv"
    return Calls(None, lambda: learner.export(path), lambda: _command(case, "export", path))


if __name__ == "__main__":
    main(features())
