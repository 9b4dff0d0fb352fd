"""How much of OPT_LP each policy earns. OPT_LP is the LP optimum for known means, which no policy beats in expectation.

T is the horizon, and `paced-lagrange` is the default policy. The *LP policy* knows the means and plays the LP's mix
of arms. The *reference* is a fixed figure for each instance, and the default must come within one percentage point
of it. Where *yields are declared*, the learner is told what each arm yields when it succeeds, and learns only the
chance.

| Instance | What it is |
|---|---|
| price5, price50 | Pricing with 20 prices, and stock for one customer in 5 or in 50 |
| four-prices | Pricing with 4 prices, and stock for one customer in 4 |
| mix2 | Two arms that each use their own resource, so that both must be played |
| ads | 50 ads with rare clicks, and 10 advertisers' budgets |
| jobs | Scheduling 4 kinds of job on 5 machines, each with 3 resources |
| lower | 10 arms, of which one is very slightly cheaper, as in the lower bound on regret |
| rand | 100 arms and 5 resources, with uniform random means |
| coupon, edX | Arms from public data on coupons and on online courses |
"""

import sys

from benchmarks.harness import row, table, target
from benchmarks.instances import standard
from hannan import bwk
from hannan.bwk.scenarios import SCENARIOS

# The percentage of OPT_LP that the default must come within a point of, at horizons of 10⁴ and 10⁵.
TARGETS = {
    "price5": (97.6, 99.6),
    "price50": (81.4, 97.1),
    "mix2": (100, 100),
    "ads": (95.0, 98.8),
    "jobs": (99.8, 100),
    "lower": (96.5, 98.6),
    "rand": (93.8, 99.1),
    "four-prices": (99.8, None),
    "coupon": (89.4, None),
    "edX": (74.0, None),
}
DECLARED_TARGETS = {"price5": 98.6, "price50": 99.9, "coupon": 99.7, "edX": 74.0}


def compare(title, instances, targets, runs):
    policies = list(bwk.Policy)
    note = f"Each figure is a percentage of OPT_LP, averaged over {runs} runs. The default has its 95% interval."
    table(title, "Instance", *policies, "Best fixed arm", "LP policy", *["Reference"] * bool(targets), note=note)
    margins = {}
    for name, instance in instances.items():
        result = bwk.simulate(instance, policies, runs)
        default, reference = result.policies[0], targets.get(name)
        assert all((each.spent <= instance.budgets * (1 + 1e-9)).all() for each in result.performances)
        cells = [f"{100 * each.share:.1f}" for each in result.performances]
        cells[0] += f" ± {100 * (default.interval[1] - default.mean) / result.opt_lp:.1f}"
        row(name, *cells, *[f"{reference:.1f}" if reference else "–"] * bool(targets))
        if reference:
            margins[name] = 100 * default.share - reference
    if targets:
        worst = min(margins, key=margins.get)
        absent = [name for name, reference in targets.items() if reference and name not in instances]
        measured = f"worst {margins[worst]:+.1f} ({worst})" + f"; no data for {', '.join(absent)}" * bool(absent)
        job = f"{title}: percentage points of OPT_LP above the reference"
        target(job, "each at least −1", measured, margins[worst] >= -1)


def main(quick=False):
    runs = 10 if quick else 100
    compare("Learning, T = 10⁴", standard(10**4), {name: pair[0] for name, pair in TARGETS.items()}, runs)
    longer = {name: pair[1] for name, pair in TARGETS.items() if pair[1]}
    instances = {name: each for name, each in standard(10**5).items() if name in longer}
    compare("Learning, T = 10⁵", instances, longer, 4 if quick else 30)
    declared = {name: each for name, each in standard(10**4, declared=True).items() if name in DECLARED_TARGETS}
    compare("Learning when yields are declared, T = 10⁴", declared, DECLARED_TARGETS, runs)
    compare("Learning on the ready scenarios", {name: build() for name, build in SCENARIOS.items()}, {}, runs // 5)


if __name__ == "__main__":
    main("--quick" in sys.argv)
