"""Tables of requests with features, each with the LP over its rows, by which the learners are measured.

The public ones, which are not part of this project, are derived from these:

    frugal_faces.csv  FrugalML (Chen, Zaharia and Zou 2020): a local model and three priced APIs, on 31,510 faces
    mmlu_pro.csv      MMLU-Pro (Wang et al. 2024): whether six models were right on 11,963 questions, at estimated costs
    bikes.csv         UCI Bike Sharing (Fanaee-T and Gama 2013): 17,379 hours of demand, with six made-up stock levels
"""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from hannan import bwk

PUBLIC = {"frugal_faces": (2.5, True), "mmlu_pro": (100, True), "bikes": (150, False)}  # a row's budget, and shuffled
DRIFTS = {
    "still": lambda share: 0 * share,
    "abrupt": lambda share: np.pi / 2 * (share >= 0.5),
    "drifting": lambda share: np.pi / 2 * share,
}


@dataclass
class Table:
    instance: bwk.Instance
    best: float
    is_shuffled: bool = False

    def drawn(self, seed):
        """The instance, with its rows in the order of one run."""
        rows = self.instance.rows
        if not self.is_shuffled:
            return self.instance
        order = np.random.default_rng(seed).permutation(self.instance.horizon)
        features = replace(rows.features, values=rows.features.values[order])
        return bwk.from_rows(rows.rewards[order], rows.consumption[order], self.instance.budgets, features)


def optimum(instance):
    result = bwk.solve(instance)
    assert result.status == "converged"
    return result.upper


def public(name):
    """From the folder that REPLAY_FOLDER names. Its LP foresees each outcome."""
    (budget, is_shuffled), path = PUBLIC[name], Path(os.environ["REPLAY_FOLDER"], f"{name}.csv")
    instance = bwk.read_rows(path, 0)
    instance = replace(instance, budgets=np.array([budget * instance.horizon], dtype=float))
    return Table(instance, optimum(instance), is_shuffled)


def linear(drift, seed, rounds=20_000):
    """Ten arms, whose reward and three costs are coins with means linear in 20 features. Its LP knows the means."""
    random = np.random.default_rng(seed)
    features = random.uniform(-1, 1, (rounds, 20))

    def world():
        levels, slopes = random.uniform(-0.2, 0.2, (10, 4)), random.normal(0, 0.06, (10, 4, 20))
        return levels + np.einsum("aof,tf->tao", slopes, features)

    first, second, angle = world(), world(), DRIFTS[drift](np.arange(rounds) / rounds)[:, None, None]
    means = (0.5 + first * np.cos(angle) + second * np.sin(angle)).clip(0, 1)
    coins, budgets = 1.0 * (random.random(means.shape) < means), [rounds / 4] * 3
    best = optimum(bwk.from_rows(means[..., 0], means[..., 1:], budgets))
    return Table(bwk.from_rows(coins[..., 0], coins[..., 1:], budgets, features), best)


def standardised(instance):
    """Each number with mean 0 and variance 1 over the whole table, and a column for each category."""
    features, columns = instance.rows.features, []
    for values, is_category in zip(features.values.T, features.categorical, strict=True):
        columns.append(values[:, None] == np.unique(values) if is_category else (values - values.mean()) / values.std())
    return np.column_stack(columns).astype(float)


def feature_names(instance):
    """For a live learner, to which a category comes as its number."""
    return [f"{'cat' if it else 'x'}_{j}" for j, it in enumerate(instance.rows.features.categorical)]
