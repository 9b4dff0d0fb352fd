"""Ranking agents, with the default 200 resamples for the intervals.

The times include reading the file or data frame.
"""

import math
from functools import cache, partial

import numpy as np
import pandas
import polars

from benchmarks.grid.features import Calls, Feature, as_json, everywhere
from benchmarks.grid.measuring import main
from benchmarks.ranking import matches, win_rates
from hannan import ranking

MATCHES, AGENTS = (100, 100_000, 1_000_000), (5, 50, 500)
WRITERS = {"CSV": "write_csv", "JSON": "write_json", "JSONL": "write_ndjson", "Parquet": "write_parquet"}


def features():
    yield Feature("Table of win rates", "pairs", (25, 10_000, 100_000), partial(from_file, _win_rates, "CSV"))
    for form in WRITERS:
        yield Feature(f"Log of 50 agents, {form}", "matches", MATCHES, partial(from_file, _log, form))
    yield Feature("Log of 50 agents, polars frame", "matches", MATCHES, partial(_from_frame, lambda frame: frame))
    yield Feature("Log of 50 agents, pandas frame", "matches", MATCHES, partial(_from_frame, _as_pandas))
    yield Feature("Log of 50 agents, list of tuples", "matches", MATCHES, _from_tuples)
    crowded = partial(from_file, many_agents, "CSV")
    yield Feature("Log of 200 matches an agent", "agents", AGENTS, crowded)
    yield Feature("Log of 200 matches an agent, `--json`", "agents", AGENTS, partial(as_json, crowded))
    yield Feature("Scores on 50 tasks", "agents", AGENTS, partial(from_file, task_scores, "CSV"))
    yield Feature("Scores of 50 agents", "tasks", (5, 500, 5_000), partial(from_file, _many_tasks, "CSV"))
    yield Feature(
        "Scores of 50 agents, a row for each score", "tasks", (5, 500, 5_000), partial(from_file, _long, "CSV")
    )


def _labelled(values, prefix):
    columns = {f"{prefix} {j}": column for j, column in enumerate(values.T)}
    return polars.DataFrame({"agent": [f"agent {i}" for i in range(len(values))], **columns})


def _win_rates(pairs, seed):
    return _labelled(win_rates(math.isqrt(pairs), 1, seed), "agent")


@cache
def _log(count, seed, agents=50):
    first, second, shares = zip(*matches(min(agents, count // 20), count, seed), strict=True)
    winners = [{1: "model_a", 0.5: "tie", 0: "model_b"}[share] for share in shares]
    return polars.DataFrame({"model_a": first, "model_b": second, "winner": winners})


def many_agents(agents, seed):
    return _log(100 * agents, seed, agents)


def task_scores(agents, seed, tasks=50):
    random = np.random.default_rng(seed)
    return _labelled((random.normal(60, 5, (agents, 1)) + random.normal(0, 8, (agents, tasks))).round(2), "task")


def _many_tasks(tasks, seed):
    return task_scores(50, seed, tasks)


def _long(tasks, seed):
    return _many_tasks(tasks, seed).unpivot(index="agent", variable_name="task", value_name="score")


def from_file(build, form, case):
    getattr(build(case.size, case.seed), WRITERS[form])(path := case.folder / f"results.{form.lower()}")
    return everywhere(case, ranking, "rank", [path], lambda: [path])


def _as_pandas(frame):
    return pandas.DataFrame(frame.to_dict(as_series=False))


def _from_frame(convert, case):
    frame = convert(_log(case.size, case.seed))
    return Calls(lambda: ranking.rank(frame), lambda: case.client.rank(frame))


def _from_tuples(case):
    rows = matches(min(50, case.size // 20), case.size, case.seed)
    return Calls(lambda: ranking.rank(ranking.from_matches(rows)), lambda: case.client.rank(ranking.from_matches(rows)))


if __name__ == "__main__":
    main(features())
