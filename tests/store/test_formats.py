"""A store of every released format must open whole. docs/reference/store.md says what to do when this fails."""

import contextlib
import json
import shutil
import sqlite3
import time

import numpy as np
import pytest

from hannan import bwk, online
from hannan.client import Client
from hannan.live.snapshots import unpack_arrays
from hannan.server.store.sqlite.schema import STEPS
from tests.service.servers import server_process
from tests.store import sample

pytestmark = pytest.mark.sqlite

FOLDERS = [sample.FORMATS / str(number + 1) for number in range(len(STEPS))]


def holds(actual, expected):
    """Whether all that is expected is there. A later release may add keys."""
    if isinstance(expected, dict):
        return all(key in actual and holds(actual[key], value) for key, value in expected.items())
    if isinstance(expected, list):
        return len(actual) == len(expected) and all(map(holds, actual, expected))
    return actual == (pytest.approx(expected, rel=1e-12) if isinstance(expected, float) else expected)


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_stored_sample_opens_whole_and_goes_on(folder, tmp_path):
    expected = json.loads((folder / "contents.json").read_text())
    shutil.copy(folder / "hannan.db", tmp_path)
    with server_process(data=str(tmp_path), **sample.FOR_GOOD) as server, Client(server.address) as client:
        assert holds(sample.contents(client), expected)
        for name, was in expected["learners"].items():
            learner, last = client.learner(name), int(was["log"][-1]["id"])
            outcome = {"hedge": ([1, 2, 3],), "exp3": (1,)}.get(name, (1, [1, 0.01]))
            counted, cancelled = learner.observe_batch([(last, *outcome), (last - 1, *outcome)])
            assert (counted, "cancelled" in str(cancelled)) == (bwk.Receipt(True, late=name == "lapsed"), True)
            assert next(it.id for it in learner.decide_batch(10) if it.id) == last + 1
        client.learner("ucb").top_up([1, 0.1], request_id="ucb-top-up")
        assert client.learner("ucb").state().budgets.tolist() == [31, 2.6]
    saved = bwk.Learner.load(folder / "paced-lagrange.learner").state()
    assert saved.spent.tolist() == expected["learners"]["paced-lagrange"]["state"]["spent"]


def test_what_the_default_policy_had_learned_in_format_1_still_guides_it():
    """That release played 3,000 of its rounds here, with a few decisions left pending and a few expired."""
    prices, learner = np.arange(1, 21) / 21, bwk.Learner.load(FOLDERS[0] / "pricing.learner", clock=lambda: 0)
    before, made = learner.state(), []
    assert (before.rounds, before.pending, before.expired) == (3000, 3, 2)
    for value in np.random.default_rng(1).random(300):
        if (decision := learner.decide()).arm is not None:
            sold = int(value >= prices[decision.arm])
            learner.observe(decision, sold * prices[decision.arm], [sold])
            made.append(decision.arm)
    assert len(made) > 280
    assert np.mean(np.isin(made, [14, 15, 16, 17])) > 0.95  # a new learner would still be trying the others
    assert learner.state().prices == pytest.approx(before.prices, rel=0.15)


def test_no_table_and_no_array_of_a_learner_has_changed_without_a_new_format():
    def columns(database):
        query = "SELECT t.name, c.* FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'"
        return set(database.execute(query))

    def shapes(memory):
        header, arrays = unpack_arrays(memory)
        return {name: list(array.shape) for name, array in arrays.items()} | header.get("paged", {})

    with (
        contextlib.closing(sqlite3.connect(f"{(FOLDERS[-1] / 'hannan.db').as_uri()}?immutable=1", uri=True)) as stored,
        contextlib.closing(sqlite3.connect(":memory:")) as fresh,
    ):
        fresh.executescript("".join(STEPS))
        assert columns(stored) == columns(fresh)
        parts = "learners NATURAL JOIN learner_settings NATURAL JOIN learner_memory"
        for kind, rule, settings, memory in stored.execute(f"SELECT kind, rule, settings, memory FROM {parts}"):
            learner = (bwk if kind == "bwk" else online).Learner._from_settings(settings, time.time)
            assert shapes(memory) == shapes(learner.saved_memory()), rule
