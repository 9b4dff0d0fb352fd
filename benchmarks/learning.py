"""How much of OPT_LP each policy earns, on the instances that have targets and on every ready scenario."""

import sys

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


def table(title, instances, targets, runs, policies):
    print(f"\n### {title}\n\nPercentage of OPT_LP over {runs} runs, with the default's 95% interval.\n")
    print(f"| Instance | {' | '.join(policies)} | Best fixed arm | LP policy | Target, less 1 |")
    print("|---" + "|--:" * (len(policies) + 3) + "|")
    for name, instance in instances.items():
        result = bwk.simulate(instance, policies, runs)
        default, target = result.policies[0], targets.get(name)
        assert all((each.spent <= instance.budgets * (1 + 1e-9)).all() for each in result.performances)
        cells = [f"{100 * each.share:.1f}" for each in result.performances]
        cells[0] += f" ± {100 * (default.interval[1] - default.mean) / result.opt_lp:.1f}"
        verdict = f"{target - 1:.1f}: {'met' if 100 * default.share >= target - 1 else 'missed'}" if target else "–"
        print(f"| {name} | {' | '.join(cells)} | {verdict} |", flush=True)


def main(quick: bool = False, policies=tuple(bwk.Policy)):
    runs = 5 if quick else 100
    table("Learning, T = 10⁴", standard(10**4), {name: pair[0] for name, pair in TARGETS.items()}, runs, policies)
    if not quick:
        table("Learning, T = 10⁵", standard(10**5), {name: pair[1] for name, pair in TARGETS.items()}, 30, policies)
    declared = {name: each for name, each in standard(10**4, declared=True).items() if name in DECLARED_TARGETS}
    table("Learning when yields are declared, T = 10⁴", declared, DECLARED_TARGETS, runs, policies)
    table("Learning on the ready scenarios", {name: build() for name, build in SCENARIOS.items()}, {}, runs, policies)


if __name__ == "__main__":
    main("--quick" in sys.argv)
