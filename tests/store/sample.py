"""A small store with one of everything. `python -m tests.store.sample` writes the current format's, in formats/."""

import csv
import json
import tempfile
import time
from pathlib import Path

from hannan import bwk, games, online
from hannan.client import Client
from hannan.formats.documents import format_json
from hannan.server.store.sqlite.schema import STEPS
from hannan.views.learners import state_document
from tests.service.servers import server_process

FORMATS = Path(__file__).parent / "formats"
FOR_GOOD = {"keep_job_seconds": 1e10}
SHOP = {"arms": ["low", "höch"], "budgets": [30, 2.5], "resources": ["stock", "postage"], "horizon": 100}
SHOP |= {"max_reward": [29.9, 39.9], "max_consumption": [1, 0.1], "expires_after": None}


def fill(client):
    """Each learner ends with a decision that is pending, or for "lapsed" expired, and one that is cancelled."""
    for policy in bwk.Policy:
        learner = client.create_learner(policy, **SHOP, policy=policy)
        *observed, cancelled, _ = [it for it in learner.decide_batch(20) if it.id]
        learner.observe_batch([(it, 29.9 * (it.id % 2), [it.id % 2, 0.07]) for it in observed])
        learner.cancel(cancelled)
        learner.top_up([1, 0.1], request_id=f"{policy}-top-up")
        learner.extend(5)
        learner.add_reward(observed[0], 2.5, request_id=f"{policy}-reward")
    timed = client.create_learner("timed", **SHOP | {"horizon": None, "period": 1e11, "plan": [2, 1], "explore": 1})
    timed.learn_from(["low"], [3], [[1, 0.2]])
    timed.retire_arm(timed.add_arm("mid", None, [1, 0.1]))
    unrated, cancelled, _ = timed.decide_batch(3, allowed=["low"])
    timed.observe(unrated, None, [1, 0.05])
    timed.cancel(cancelled)
    routed = client.create_learner("routed", **SHOP, features=["topic", "size"], explore=1)
    *observed, cancelled, _ = routed.decide_batch(6, features=[["ab"[k % 2], k or None] for k in range(6)])
    routed.observe_batch([(it, it.id % 2, [1, 0.07]) for it in observed])
    routed.cancel(cancelled)
    client.create_learner("deleted", **SHOP).decide()
    client.delete_learner("deleted")
    for algorithm in (online.Algorithm.HEDGE, online.Algorithm.EXP3):
        learner = client.create_online_learner(algorithm, 3, algorithm, cost_range=(0, 9), expires_after=None)
        observed, cancelled, _ = learner.decide_batch(3)
        learner.observe_batch([(observed, 4 if algorithm == "exp3" else [4, 1, 7])])
        learner.cancel(cancelled)
    lapsed = client.create_learner("lapsed", **SHOP | {"expires_after": 0.001})
    lapsed.cancel(lapsed.decide_batch(2)[0])
    time.sleep(0.01)
    lapsed.expire()
    client.jobs.wait(client.jobs.submit("solve", games.read(Path(__file__).parents[2] / "examples" / "crossing.json")))


def contents(client):
    """All that a user can read of a store, as JSON."""
    learners = {}
    with tempfile.TemporaryDirectory() as folder:
        for name in (summary.name for summary in client.learners()):
            client.learner(name).export(log := Path(folder) / "log.csv")
            rows = list(csv.DictReader(log.read_text("utf-8-sig").splitlines()))
            learners[name] = {"state": state_document(client.learner(name).state()), "log": rows}
    for key in ("elapsed", "planned", "pace") if "timed" in learners else ():  # they move with the clock
        del learners["timed"]["state"][key]
    jobs = {job.name: {"values": client.jobs.collect(job).values} for job in client.jobs.list()}
    return json.loads(format_json({"learners": learners, "jobs": jobs}))


if __name__ == "__main__":
    (target := FORMATS / str(len(STEPS))).mkdir(parents=True, exist_ok=True)
    with server_process(**FOR_GOOD) as server, Client(server.address) as client:
        fill(client)
        client.backup(target / "hannan.db")
        client.learner(bwk.Policy.PACED_LAGRANGE).save(target / "paced-lagrange.learner")
        (target / "contents.json").write_text(json.dumps(contents(client)) + "\n")
