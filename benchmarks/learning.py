"""How much of OPT_LP each policy earns, on the instances that have targets and on every ready scenario."""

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
    note = f"Percentage of OPT_LP over {runs} runs, with the default's 95% interval."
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
        measured = f"least {margins[worst]:+.1f} ({worst})" + f"; no data for {', '.join(absent)}" * bool(absent)
        job = f"{title}: the default's points of OPT_LP above a reference"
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
