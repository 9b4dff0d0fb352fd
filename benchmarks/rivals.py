"""Vowpal Wabbit and MABWiser under a budget, which neither knows of.

Each learns the reward and every cost apart, from features that were standardised beforehand. A dual price on each
budget paces it, by the same AdaGrad step as Hannan's, and it passes over arms that no longer fit.
"""

import numpy as np
import vowpalwabbit
from mabwiser.mab import MAB, LearningPolicy

from benchmarks.tables import standardised


def shared_lines(features):
    return ["shared |s " + " ".join(f"x{j}:{it:.5g}" for j, it in enumerate(row) if it) for row in features.tolist()]


class Wabbit:
    """A `--cb_adf` regressor for each output, and SquareCB's inverse-gap weighting of the priced gains."""

    def __init__(self, features, arms, outputs, seed, rate, gamma):
        self.models = [vowpalwabbit.Workspace(f"--cb_adf -q sa --quiet {rate}") for _ in range(outputs)]
        self.lines, self.arms = shared_lines(features), [f"|a arm{a}" for a in range(arms)]
        self.gamma, self.random = gamma, np.random.default_rng(seed)

    def predict(self, now):
        return np.array([model.predict([self.lines[now], *self.arms]) for model in self.models])

    def choose(self, now, gains):
        best = gains.argmax()
        chances = 1 / (len(gains) + self.gamma * (now + 1) ** 0.5 * (gains[best] - gains))
        chances[best] += 1 - chances.sum()
        return min(int(chances.cumsum().searchsorted(self.random.random())), len(gains) - 1)

    def learn(self, now, arm, outcome):
        for model, value in zip(self.models, outcome, strict=True):
            model.learn([self.lines[now], f"0:{value}:1 {self.arms[arm]}"])  # unweighted, as SquareCB has it


class Wiser:
    """LinUCB for the reward and ridge regressions for the costs. A call is slow, so it takes `BATCH` rows at a time."""

    BATCH = 10

    def __init__(self, features, arms, outputs, seed, alpha, ridge):
        self.features, self.waiting = np.column_stack([np.ones(len(features)), features]), []
        policies = [LearningPolicy.LinUCB(alpha * (i == 0), ridge) for i in range(outputs)]
        self.models = [MAB(list(range(arms)), policy, seed=seed) for policy in policies]
        for i, model in enumerate(self.models):  # one made-up row an arm, which is hopeful, so that each is tried
            model.fit(np.arange(arms), np.full(arms, 1.0 * (i == 0)), np.eye(1, self.features.shape[1]).repeat(arms, 0))

    def predict(self, now):
        if now % self.BATCH == 0:
            if self.waiting:
                rows, arms, outcomes = map(np.array, zip(*self.waiting, strict=True))
                for model, values in zip(self.models, outcomes.T, strict=True):
                    model.partial_fit(arms, values, self.features[rows])
            ahead, self.waiting = self.features.take(range(now, now + self.BATCH), 0, mode="clip"), []
            self.ahead = np.array([[[*it.values()] for it in each.predict_expectations(ahead)] for each in self.models])
        return self.ahead[:, now % self.BATCH]

    def choose(self, now, gains):
        return int(gains.argmax())

    def learn(self, now, arm, outcome):
        self.waiting.append((now, arm, outcome))


_STEADY = "--power_t 0 --sgd"  # a constant rate, which follows drift
# The price's step, and then the rival's own settings: for each table, the best that a search along each of them found.
SETTINGS = {
    Wabbit: {
        "frugal_faces": (0.1, "-l 0.1", 10),
        "mmlu_pro": (0.1, "-l 0.1", 30),
        "bikes": (0.1, "", 300),
        "still": (0.1, "-l 0.1", 30),
        "abrupt": (0.1, f"-l 0.002 {_STEADY}", 30),
        "drifting": (0.1, f"-l 0.003 {_STEADY}", 30),
    },
    Wiser: {
        "frugal_faces": (0.1, 0.5, 20),
        "mmlu_pro": (0.3, 0.1, 1),
        "bikes": (0.1, 0.03, 1),
        "still": (0.1, 0.1, 20),
        "abrupt": (0.3, 0.5, 1),
        "drifting": (0.1, 0.1, 20),
    },
}


def play(rival, instance, seed, step, *settings):
    """The reward that it earns."""
    outcomes = np.dstack([instance.rows.rewards, instance.rows.consumption])
    units = outcomes.max(axis=(0, 1))
    outcomes, left, (rounds, arms, outputs) = outcomes / units, instance.budgets / units[1:], outcomes.shape
    player, needs = rival(standardised(instance), arms, outputs, seed, *settings), outcomes[..., 1:].max(axis=0)
    scale = outcomes[..., 0].mean() / outcomes[..., 1:].mean(axis=(0, 1))
    prices, squares, earned = np.zeros(outputs - 1), np.full(outputs - 1, 1e-12), 0.0
    for now in range(rounds):
        forecast = player.predict(now).clip(0, None)
        gains = np.where((needs <= left).all(axis=1), forecast[0] - prices @ forecast[1:], -np.inf)
        arm, error = player.choose(now, np.append(gains, 0)), -left / (rounds - now)
        if arm < arms and gains[arm] > -np.inf:
            player.learn(now, arm, outcome := outcomes[now, arm])
            earned, left, error = earned + outcome[0], left - outcome[1:], error + outcome[1:]
        squares += error**2
        prices = np.maximum(prices + step * scale * error / np.sqrt(squares), 0)
    return earned * units[0]
