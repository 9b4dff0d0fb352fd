"""Tables with every arm's outcome on each row."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import optimize

from hannan import bwk, report
from hannan.errors import InvalidInput
from tests.cli.conftest import Hannan

EXAMPLE = Path(__file__).parents[2] / "examples" / "requests.csv"
CLEAN = "kind,size,reward_a,reward_b,cost_a,cost_b\nx,1.5,1,0,0.5,2\ny,,0,1,1,2\nx,3,1,1,0.5,2.5\n"


def drawn(seed, resources, rows=40, arms=3):
    random = np.random.default_rng(seed)
    rewards, costs = random.normal(0.5, 1, (rows, arms)), random.integers(4, size=(rows, arms, resources)) * 1.0
    return rewards.round(seed % 3), costs, random.choice([0, 5, 20, 40, 1000], resources)


def reference(rewards, costs, budgets):
    rows = np.vstack([costs.reshape(rewards.size, -1).T, np.kron(np.eye(len(rewards)), np.ones(rewards.shape[1]))])
    return -optimize.linprog(-rewards.ravel(), rows, [*budgets, *[1] * len(rewards)]).fun


@pytest.mark.parametrize("seed", range(12))
def test_the_lp_over_the_rows_is_that_of_scipy(seed):
    result, expected = bwk.solve(bwk.from_rows(*(table := drawn(seed, 1 + seed % 4)))), reference(*table)
    assert result.status == "converged"
    assert result.lower - 1e-9 <= expected <= result.upper + 1e-9
    assert result.upper - result.lower <= 2e-6 * expected + 1e-12


def test_a_replay_earns_what_a_live_learner_does():
    table = bwk.read_rows(EXAMPLE, 2400)
    replayed = bwk.simulate(table, runs=10)
    learner = bwk.Learner(3, [2400], 3000, 1, table.declared.max_consumption, features=["topic", "tokens", "turns"])
    requests = pd.read_csv(EXAMPLE).iloc[:, :3].to_dict("records")
    for request, rewards, costs in zip(requests, table.rows.rewards, table.rows.consumption, strict=True):
        if (decision := learner.decide(features=request)).arm is not None:
            learner.observe(decision, rewards[decision.arm], costs[decision.arm])
    assert learner.state().reward == pytest.approx(replayed.rewards.mean(), rel=0.03)
    assert replayed.opt_lp > replayed.rewards.mean() > 1.02 * replayed.lp_policy.mean


def test_rows_are_replayed_in_order_unless_shuffled():
    table = bwk.from_rows(np.arange(100.0)[:, None], np.ones((100, 1, 1)), [10])
    assert bwk.simulate(table, runs=3).best_fixed_arm.rewards.tolist() == [45] * 3
    shuffled = bwk.simulate(table, runs=200, shuffle=True)
    assert shuffled.opt_lp == pytest.approx(945)
    assert shuffled.best_fixed_arm.mean == pytest.approx(495, rel=0.05)
    whole = bwk.simulate(bwk.from_rows(table.rows.rewards, table.rows.consumption, [100]), runs=3, shuffle=True)
    assert whole.best_fixed_arm.rewards.tolist() == [4950] * 3


def test_a_sweep_is_a_simulation_at_each_budget():
    rewards, costs, _ = drawn(1, 1)
    swept = bwk.simulate(bwk.from_rows(rewards, costs, [9], rewards), runs=2, sweep=[20, 5])
    for k, budget in enumerate([5, 20]):
        assert swept.curve.opt_lp[k] == pytest.approx(reference(rewards, costs, [budget]), rel=1e-5)
        assert (
            swept.curve.rewards[0, k]
            == bwk.simulate(bwk.from_rows(rewards, costs, [budget], rewards), runs=2).rewards.mean()
        )
    assert report.tables(swept)["curve"].budget.tolist() == [5, 20] * 4


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("x,3", "X,3"),
        CLEAN.replace(",", ";").replace(".", ","),
        "Requests in May\n\n" + CLEAN.replace("reward_", "Reward ").replace("cost_", "COST-") + "\n,,,,,\n",
    ],
)
def test_a_table_is_read_as_people_save_it(text, tmp_path):
    (path := tmp_path / "table.csv").write_text(text)
    table = bwk.read_rows(path, 3)
    assert (table.arms, table.rows.features.names) == (("a", "b"), ("kind", "size"))
    assert table.rows.rewards.tolist() == [[1, 0], [0, 1], [1, 1]]
    assert table.rows.consumption[..., 0].tolist() == [[0.5, 2], [1, 2], [0.5, 2.5]]
    assert table.rows.features.categorical == (True, False)
    np.testing.assert_array_equal(table.rows.features.values.T, [[0, 1, 0], [1.5, np.nan, 3]])


def test_each_heading_finds_its_own_column():
    names = "reward_a reward_A Reward-GPT-4 cost_A cost_a cost_gpt4 cost_gpu_a cost_gpu_A cost_gpu_gpt_4".split()  # noqa: SIM905
    table = bwk.read_rows(pd.DataFrame([range(9)], columns=names), {"cost": 1, "cost_gpu": 1})
    assert (table.arms, table.consumption.tolist()) == (("a", "A", "GPT-4"), [[4, 6], [3, 7], [5, 8]])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("cost_b", "price_b", "no column 'cost_b'"),
        ("reward_b", "rewardb", "no column reward_b"),
        ("reward_b", "reward_a", "more than one column 'reward_a'"),
        ("reward_b", "reward_A", "could mean either 'cost_a' or 'cost_A'"),
        ("reward_", "score_", "no column reward_ARM"),
        ("2.5", "-1", "row 4.*at least 0"),
        ("y,,0", "y,,", "row 3"),
    ],
)
def test_a_bad_table_is_refused_with_its_place(old, new, message, tmp_path):
    (path := tmp_path / "table.csv").write_text(CLEAN.replace(old, new))
    with pytest.raises(InvalidInput, match=message):
        bwk.read_rows(path, 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.ones((3, 2)), np.ones((3, 3, 1)), [1]), "consumption"),
        ((np.ones((3, 2)), np.ones((3, 2, 1)), [1], np.ones((2, 1))), "2 rows for 3"),
        ((np.ones((3, 2)), np.ones((3, 2, 1)), [1], np.full((3, 1), np.nan)), "features.*nan"),
    ],
)
def test_bad_arrays_are_refused(arguments, message):
    with pytest.raises(InvalidInput, match=message):
        bwk.from_rows(*arguments)


@pytest.mark.needs_cvxpy
def test_the_command_cross_checks_a_small_table(tmp_path):
    (path := tmp_path / "table.csv").write_text(CLEAN)
    answer = Hannan().json("simulate", str(path), "--budget", "2", "--runs", "2")
    assert answer["opt_lp"] == pytest.approx(2.5)
    assert [check["verdict"] for check in answer["optimum"]["checks"]] == ["agreed"]
    assert "from 2 to 6.5" in Hannan()("simulate", str(path), code=2).output


@pytest.mark.parametrize("orient", ["records", "columns", "split"])
def test_the_command_takes_a_table_in_json(orient, tmp_path):
    pd.read_csv(io.StringIO(CLEAN)).to_json(path := tmp_path / "table.json", orient=orient)
    assert Hannan().json("simulate", str(path), "--budget", "2", "--no-check")["opt_lp"] == pytest.approx(2.5)


@pytest.mark.parametrize(("name", "budget", "gain"), [("bikes", 150 * 17_379, 1.15), ("frugal_faces", 80_000, 1.08)])
def test_public_tables_run_as_they_are(public_data, name, budget, gain):
    result = bwk.simulate(bwk.read_rows(public_data / "replay" / f"{name}.csv", budget), runs=1)
    assert result.rewards.mean() > gain * result.lp_policy.mean
