"""What no-regret learning can and cannot promise, in three environments."""

import numpy as np

from hannan import online

ROUNDS = 10_000
coins = np.random.default_rng(0)

environments = {
    # The best sequence of actions pays nothing here, so a learner can only be held to the best fixed action.
    "charges the likelier action": lambda learner, totals: np.eye(2)[learner.strategy.argmax()],
    # Following the leader pays 1 in every round here, so a learner has to randomise.
    "charges the leader": lambda learner, totals: np.eye(2)[totals.argmin()],
    # Nothing can be learnt here, yet luck leaves a regret of order 1/√T, so the bound is tight.
    "charges by a fair coin": lambda learner, totals: np.eye(2)[coins.integers(2)],
}

for name, environment in environments.items():
    learner, totals = online.Learner(2, "mw", horizon=ROUNDS), np.zeros(2)
    for _ in range(ROUNDS):
        costs = environment(learner, totals)
        learner.update(costs)
        totals += costs
    state = learner.state()
    print(f"{name:28} cost {state.cost:.3f}   regret {state.regret:.4f}   bound {state.bound:.4f}")
