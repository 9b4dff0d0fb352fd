import functools
import shlex
from pathlib import Path

import pytest

from tests.cli.conftest import Hannan

PRICING = Path(__file__).parents[2] / "examples" / "pricing.json"
SALE = "--arms low,high --budget stock=3 --budget post=9 --horizon 5 --max-reward 30,40 --policy primal-dual"
SHOP = f"{SALE} --max-consumption 1"


@pytest.fixture
def run(server, name, tmp_path, monkeypatch):
    """`hannan learner LINE`, where NAME is this test's learner. Gives the JSON or, given a `code`, the text."""
    monkeypatch.chdir(tmp_path)

    def run(line, code=None, **options):
        words = ["learner", *shlex.split(line.replace("NAME", name)), "--server", server.address]
        return Hannan().json(*words, **options) if code is None else Hannan()(*words, code=code, **options).output

    return run


def test_a_sale_from_creation_to_deletion(run, name):
    assert run(f"create NAME {SALE} --max-consumption 1,0 --max-consumption 1,2.5")["budgets"] == [3, 9]
    assert run("decide NAME --request-id NAME") == run("decide NAME --request-id NAME")
    assert [it["reason"] for it in run("decide NAME --count 3")["decisions"]] == [None, None, "reserved"]
    assert run("observe NAME 1 --reward 0 --consumption 1,0") == {
        "counted": True,
        "late": False,
        "out_of_bounds": False,
    }
    assert "nothing changed" in run("observe NAME 1 --reward 9 --consumption 1,0", 0)
    assert run("cancel NAME 2")["counted"]
    assert run("top-up NAME post=0.5")["budgets"] == [3, 9.5]
    assert run("top-up NAME 1 0")["budgets"] == [4, 9.5]
    assert run("extend NAME 1e2")["horizon"] == 105
    assert run("set-horizon NAME 50")["horizon"] == 50
    shown = run("show NAME", 0)
    assert all(word in shown for word in ("stock", "Spent", "Pace", "Shadow price", "Mean reward", "1 pending"))
    assert "1 of 4 stock" in next(line for line in run("list", 0).splitlines() if f"{name} " in line)
    assert [line.split(",")[6] for line in run("export NAME", 0).splitlines()[1:]] == [
        '"observed"',
        '"cancelled"',
        '"pending"',
    ]
    assert run("backup copy.db")["bytes"] == Path("copy.db").stat().st_size
    assert run("delete NAME") == {"deleted": name}
    assert name not in [learner["name"] for learner in run("list")["learners"]]


def test_a_daily_budget_with_late_rewards_and_changing_arms(run):
    options = "--period day --timezone Europe/Paris --ends-at 2999-01-01 --plan 1,1 --explore 1 --max-consumption 2"
    assert run(f"create NAME --arms a,b --budget money=60 {options}")["horizon"] is None
    assert run("add-arm NAME c --max-consumption 1") == {"arm": 2}
    assert run("retire-arm NAME a")["retired"] == [0]
    assert {it["arm_name"] for it in run("decide NAME --count 3 --allowed a,2")["decisions"]} == {"c"}
    assert "Counted the cost of decision 1" in run("observe NAME 1 --consumption 0.5", 0)
    run("observe NAME --from -", stdin="id,used_money\n2,0.25\n")
    for _ in range(2):
        run("add-reward NAME 1 --reward 40 --request-id NAME")
        run("add-reward NAME --from -", stdin="Orders\nID;Reward;Request ID\n1;-2,5;o1\n\n3;1;o2\n")
    run("export NAME log.csv")
    assert "added already" in run("add-reward NAME --from log.csv", 2)
    assert run("learn-from NAME log.csv")["pulls"] == [0, 0, 4]
    assert run("learn-from NAME -", stdin="arm,reward,used_money\nb,,1\n1,3,1\n")["rated"] == [0, 1, 2]
    assert "row 2" in run("learn-from NAME -", 2, stdin="arm,reward,used_money\nz,1,1\n")
    state = run("set-budgets NAME money=70")
    assert (state["reward"], state["total_spent"], state["budgets"]) == (38.5, [0.75], [70])
    assert "paced by the clock" in run("set-horizon NAME 5", 2)
    assert all(words in run("show NAME --report page.html", 0) for words in ("The budgets are for", "Retired: a"))


def test_an_instance_gives_a_learner_all_but_its_probabilities(run):
    state = run(f"create NAME --from {PRICING} --horizon 50 --expires-after never")
    assert (state["horizon"], state["resources"], state["budgets"]) == (50, ["coats", "courier slots"], [2500, 600])
    decision = run("decide NAME")
    assert decision["arm_name"] == state["arms"][decision["arm"]]


def test_a_single_player(run):
    run("create NAME --actions 2 --cost-range 0,10")
    assert "drawn with chance 50.0%" in run("decide NAME --count 2", 0)
    run("observe NAME 1 --costs 0,10")
    run("observe NAME --costs 0,10")
    run("observe NAME --from -", stdin="id,cost_0,cost_1\n2,0,10\n")
    assert (run("show NAME")["rounds"], run("show NAME")["best_action"]) == (3, 0)
    assert "no budgets" in run("extend NAME 1", 2)


def test_a_table_may_be_longer_than_a_batch(run, client, name):
    learner = client.create_learner(
        name, arms=1, budgets=[10**6], horizon=10**6, max_consumption=1, policy="primal-dual"
    )
    made = learner.decide_batch(10_000) + learner.decide_batch(3)
    table = "id,reward,used_1\n" + "".join(f"{it.id},1,0.5\n" for it in made)
    for _ in range(2):
        assert "Counted 10,003 of" in run("observe NAME --from - --request-id NAME", 0, stdin=table)
    assert learner.state().spent[0] == 5001.5


def test_a_table_of_outcomes_counts_its_good_rows(run):
    run(f"create NAME {SHOP}")
    run("decide NAME --count 3")
    table = "Monday\n\nID;Reward;used_post;used_stock\n1;29,5;0,25;1\n7;1;1;1\n2;;;\n3;0;0;0\n"
    output = run("observe NAME --from -", 2, stdin=table)
    assert "Counted 2 of 3 outcomes; 1 refused" in output
    assert "Left out 1 row with no reward, from row 6" in output
    assert "row 5  id: 7 is unknown" in output
    assert [run("show NAME")[key] for key in ("reward", "spent", "pending")] == [29.5, [1, 0.25], 1]


def test_slips_are_named(run):
    run(f"create NAME {SHOP}")
    refused = functools.partial(run, code=2)
    for line, cause in {
        f"create NAME {SHOP}": "already a learner",
        "create x --arms 3 --budget 5 --horizon 9": "--max-consumption: is missing",
        "create x --arms 3 --budget 5": "--horizon: is missing",
        "create x --arms 3 --horizon 9 --budget 1,000": "--budget: must be one number",
        "create x --arms 3 --horizon 9 --budget a=1 --budget 2": "every amount a distinct name",
        "create x --actions 3 --budget 5": "--budget: is for a learner with budgets",
        "create x --arms 3 --horizon 9 --algorithm exp3": "--algorithm: is for a learner with no budget",
        f"create x --from {PRICING} --arms 3": "--arms: cannot be given with --from",
        "show nobody": "no learner called 'nobody'",
        "observe NAME 1": "--reward: is missing",
        "observe NAME 1 --cost 1": "--cost: is for a learner with no budget",
        "observe NAME --reward 1": "ID: is missing",
        "top-up NAME stok=1": "stock",
        "export NAME log.xlsx": "it is written as CSV",
        "export NAME --json": "needs a FILE",
    }.items():
        assert cause in refused(line)


def test_a_learner_has_a_report(run, name):
    run(f"create NAME {SHOP}")
    run("decide NAME")
    run("observe NAME 1 --reward 30 --consumption 1,0")
    run("show NAME --report page.html", 0)
    page = Path("page.html").read_text()
    assert f"{name} has earned 30 in 1 of 5 rounds." in page
    assert all(heading in page for heading in ("Budget use against an even pace", "The mix of arms"))
