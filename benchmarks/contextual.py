"""What a learner earns when it chooses by each request's features, beside Vowpal Wabbit and MABWiser.

Each figure is a percentage of the optimum: the LP that chooses an arm for every row. On a public table that LP
foresees each outcome, so no policy can reach it. Hannan gets raw features and its default settings. Each peer gets
standardised features, a regression for each outcome, a dual price for the budget, and settings tuned for that table.
All three were tuned on other linear worlds, and on other runs over these same public tables.

| Table | What it is |
|---|---|
| `frugal_faces` | 31,510 images, each sent to a local model or one of three priced APIs (FrugalML) |
| `mmlu_pro` | 11,963 questions, each sent to one of six language models (MMLU-Pro) |
| `bikes` | 17,379 hours of demand, each met by one of six stock levels (UCI Bike Sharing) |
| Linear worlds | 20,000 rounds, ten arms and three budgets. Outcomes are coin flips with means linear in 20 \
features. Their coefficients stay `still`, make one `abrupt` change half-way, or keep `drifting` |

The public tables may not be passed on. `REPLAY_FOLDER` names a folder that has them, as `benchmarks/tables.py`
describes.
"""

import statistics
import sys
from dataclasses import replace

import numpy as np

from benchmarks import rivals, tables
from benchmarks.harness import SEED, row, table, target
from hannan import bwk
from hannan.errors import InvalidInput
from hannan.model.bwk.logs import ELIGIBLE

GOALS = {"frugal_faces": 79.8, "mmlu_pro": 74.7, "bikes": 85, "still": 92, "abrupt": 88, "drifting": 88}
LINEAR_SEEDS = 10, 11, 12
LOGGED_ROUNDS = 10_000


def main(quick=False):
    cases = {name: [tables.public(name)] for name in tables.PUBLIC}
    cases |= {name: [tables.linear(name, seed) for seed in LINEAR_SEEDS[: 1 if quick else 3]] for name in tables.DRIFTS}
    quality(cases, quick)
    losses(cases, 3 if quick else 24)
    coverage({name: cases[name][0] for name in ("frugal_faces", "mmlu_pro", "still")}, 3 if quick else 100)


def ours(case, runs, features=True):
    instance = case.instance if features else replace(case.instance, rows=replace(case.instance.rows, features=None))
    return 100 * bwk.simulate(instance, runs=runs, seed=SEED, shuffle=case.is_shuffled).rewards / case.best


def theirs(rival, name, cases, runs):
    settings, turns = rivals.SETTINGS[rival][name], enumerate((cases * runs)[:runs], SEED)
    return statistics.fmean(100 * rivals.play(rival, it.drawn(seed), seed, *settings) / it.best for seed, it in turns)


def quality(cases, quick):
    runs, rival_runs = (3, 1) if quick else (60, 3)
    note = f"Hannan has {runs} runs, and each peer has {rival_runs}. The linear worlds have seeds 10 to 12."
    table("Reward with features", "Table", "No features", "Vowpal Wabbit", "MABWiser", "Hannan", "± 95%", note=note)
    for name, each in cases.items():
        plain, shares = (np.array([ours(it, runs // len(each), reads) for it in each]) for reads in (False, True))
        peers = [theirs(rival, name, each, rival_runs) for rival in (rivals.Wabbit, rivals.Wiser)]
        mean, margin = shares.mean(), 2 * (shares.var(axis=1).mean() / shares.size) ** 0.5
        label = f"`{name}.csv`" if name in tables.PUBLIC else f"Linear world, {name}"
        row(label, *(f"{it:.1f}" for it in (plain.mean(), *peers, mean)), f"{margin:.2f}")
        target(
            f"Learning with features, {label}: reward, as a share of the optimum",
            f"at least {GOALS[name]}%",
            f"{mean:.2f}%",
            mean >= GOALS[name],
        )

    worlds = {name: [tables.linear(name, SEED + 1000 + k) for k in range(1 if quick else 10)] for name in tables.DRIFTS}
    table("Linear worlds drawn from this run's seed", "World", "No features", "Hannan")
    for name, each in worlds.items():
        row(name, *(f"{np.mean([ours(it, 2, reads) for it in each]):.1f}" for reads in (False, True)))


def losses(cases, runs):
    note = "Each column is what one fifth of a run earns, as a percentage of a fifth of the optimum."
    table("Where the reward is lost", "Table", "First", "Second", "Third", "Fourth", "Last", "Whole run", note=note)
    shuffled = [replace(it, is_shuffled=True) for it in cases["bikes"]]
    inputs = {f"Linear world, {name}": cases[name] for name in tables.DRIFTS}
    for label, each in (inputs | {"`bikes.csv`": cases["bikes"], "`bikes.csv`, shuffled": shuffled}).items():
        fifths = np.zeros(5)
        for it in each:
            result = bwk.simulate(it.instance, runs=runs // len(each), seed=SEED, shuffle=it.is_shuffled)
            so_far = np.interp(np.arange(1, 6) / 5, result.checkpoints / result.horizon, result.policies[0].earned)
            fifths += 500 * np.diff(so_far, prepend=0) / it.best / len(each)
        row(label, *(f"{it:.1f}" for it in (*fifths, fifths.mean())))


def logged(case, seed, explore):
    """A live learner's log of a table's first rows, and those rows' rewards."""
    instance, rounds, entries = case.drawn(seed), LOGGED_ROUNDS, []
    rows, budgets = instance.rows, instance.budgets * rounds / instance.horizon
    options = {"max_consumption": instance.declared.max_consumption, "features": tables.feature_names(instance)}
    learner = bwk.Learner(len(instance.rewards), budgets, rounds, **options, explore=explore, seed=seed)
    for now, request in enumerate(rows.features.values[:rounds].tolist()):
        if (arm := (decision := learner.decide(features=request)).arm) is not None:
            draw = learner.latest_draw()
            standing = [ELIGIBLE - (explore > 0 and a not in draw.eligible) for a in range(len(instance.rewards))]
            entries.append((now, arm, decision.probability, draw.skip_probability or 0, standing))
            learner.observe(decision, rows.rewards.item(now, arm), rows.consumption[now, arm])
    kept, arms, chances, skips, standing = map(np.array, zip(*entries, strict=True))
    outcomes = np.column_stack([rows.rewards[kept, arms], rows.consumption[kept, arms]])
    features = replace(rows.features, values=rows.features.values[kept])
    return (
        bwk.Log.checked(arms, chances, skips, outcomes, standing, explore, features),
        rows.rewards[:rounds],
        kept,
        rows,
    )


def verdict(log, choices):
    try:
        return bwk.evaluate(log, choices).interval
    except InvalidInput:
        return None


def coverage(cases, logs):
    note = (
        f"`bwk.evaluate` is given {logs} logs of {LOGGED_ROUNDS:,} rounds from a live learner with `explore=0.02`. It "
        "estimates the mean reward of always playing each arm, and of a rule that chooses by the last feature."
    )
    columns = (
        "Table",
        "Answered",
        "Contain the true reward",
        "For the worst choice",
        "Median width",
        "Refused with no `explore`",
    )
    table("95% intervals from a log", *columns, note=note)
    for name, case in cases.items():
        held, widths, arms = [], [], len(case.instance.rewards)
        for seed in range(SEED, SEED + logs):
            log, rewards, kept, rows = logged(case, seed, 0.02)
            feature = rows.features.values[:LOGGED_ROUNDS, -1]
            held.append([])
            for choices in [*np.arange(arms)[:, None].repeat(len(rewards), 1), (arms - 1) * (feature < feature.mean())]:
                truth, interval = rewards[np.arange(len(rewards)), choices].mean(), verdict(log, choices[kept])
                held[-1].append(np.nan if interval is None else interval[0] <= truth <= interval[1])
                widths += [] if interval is None else [interval[1] - interval[0]]
        held = np.ma.masked_invalid(np.array(held, dtype=float))
        refused = np.mean([verdict(logged(case, SEED + arm, 0)[0], arm) is None for arm in range(arms)])
        shares = held.count() / held.size, held.mean(), held.mean(axis=0).min()
        row(name, *(f"{it:.1%}" for it in shares), f"{np.median(widths):.3f}", f"{refused:.0%}")
        target(
            f"Share of `evaluate`'s 95% intervals that contain the true reward, table `{name}`",
            "at least 90%",
            f"{held.mean():.1%}",
            held.mean() >= 0.9,
        )


if __name__ == "__main__":
    main("--quick" in sys.argv)
