"""The time of a `decide` with features and its `observe`, from Python, beside Vowpal Wabbit's Python binding.

The inputs are the [tables above](#learning-with-features). Vowpal Wabbit learns the reward alone, and keeps no
budget. It is fastest when each example is parsed once, and the first table gives it that.
"""

import random
import sys
from bisect import bisect
from functools import partial
from itertools import accumulate

import vowpalwabbit

from benchmarks import tables
from benchmarks.harness import SEED, Comparison, timed
from hannan import bwk


def hannan(instance, requests, outcomes):
    options = {"max_consumption": instance.declared.max_consumption, "features": tables.feature_names(instance)}
    budgets = instance.budgets * len(requests) / instance.horizon
    learner = bwk.Learner(len(instance.rewards), budgets, len(requests), **options)
    for request, outcome in zip(requests, outcomes, strict=True):
        if (decision := learner.decide(features=request)).arm is not None:
            learner.observe(decision, *outcome[decision.arm])
    state = learner.state()
    assert state.uses_features
    return state.pulls.sum()


def wabbit(instance, requests, outcomes, parses_once):
    """It learns the reward alone, and keeps no accounts."""
    model, draw = vowpalwabbit.Workspace("--cb_explore_adf --squarecb -q sa --quiet"), random.Random(0).random
    kinds, unit = enumerate(instance.rows.features.categorical), instance.declared.max_reward.max().item()
    template = "shared |s " + " ".join(f"x{j}=%d" if is_category else f"x{j}:%.4g" for j, is_category in kinds)
    arms = [f"|a arm{a}" for a in range(len(instance.rewards))]
    for request, outcome in zip(requests, outcomes, strict=True):
        lines = [template % tuple(request), *arms]
        example = model.parse(lines) if parses_once else lines
        chances = model.predict(example)
        arm = min(bisect(list(accumulate(chances)), draw()), len(arms) - 1)
        label = f"0:{-outcome[arm][0] / unit:.4g}:{chances[arm]:.4g}"
        if parses_once:
            example[arm + 1].set_label_string(label)
            model.learn(example)
            model.finish_example(example)
        else:
            lines[arm + 1] = f"{label} {arms[arm]}"
            model.learn(lines)
    return len(requests)


def main(quick=False):
    cases, times = {name: tables.public(name) for name in tables.PUBLIC} | {"linear": tables.linear("still", SEED)}, {}
    for name, case in cases.items():
        rows = (instance := case.drawn(SEED)).rows
        requests = rows.features.values[: 4000 if quick else 20_000].tolist()
        pairs = zip(rows.rewards[: len(requests)].tolist(), rows.consumption.tolist(), strict=False)
        outcomes = [list(zip(*pair, strict=True)) for pair in pairs]
        players = hannan, partial(wabbit, parses_once=True), partial(wabbit, parses_once=False)
        runs = [timed(partial(player, instance, requests, outcomes), 2) for player in players]
        times[name] = [seconds / observed for seconds, observed in runs]  # a skipped round is charged to the others
    with Comparison("Deciding by features and observing", "Vowpal Wabbit", target=5) as comparison:
        for name, (ours, *theirs) in times.items():
            comparison.add(name, min(theirs), ours)
    with Comparison(
        "The same, beside Vowpal Wabbit's usual calls", "Vowpal Wabbit's `predict` and `learn` on text"
    ) as comparison:
        for name, (ours, _, theirs) in times.items():
            comparison.add(name, theirs, ours)


if __name__ == "__main__":
    main("--quick" in sys.argv)
