"""Features through a server: the same decisions as in a program, a log to judge from, and small commits."""

import csv

import numpy as np
import pytest

from hannan import bwk
from hannan.cli import learner_inputs
from hannan.errors import InvalidInput, TooLarge
from hannan.server.store import learners as rows
from tests.cli.conftest import Hannan
from tests.live.test_service import served
from tests.service.samples import assert_same

ROUTER = {"arms": ["small", "large"], "budgets": [10**4], "horizon": 10**4, "max_consumption": [[0], [2]]}
ROUTER |= {"features": ["topic", "size", "cat_plan"], "explore": 0.3}
TOPICS = ["chat", "=1+1", "lög, ik"]


def requests(turn, count):
    draws = np.random.default_rng(turn).integers(3, size=(count, 3)).tolist()
    return [{"size": size / 3 or None, "topic": TOPICS[topic], "cat_plan": plan} for topic, size, plan in draws]


def play(learner, turn, count=40):
    """A turn of every call that has features, or that recalls them. Only `large` is any good beyond a chat."""
    first, *others = given = requests(turn, count)
    made = [learner.decide(features=first), *learner.decide_batch(count - 1, features=others)]
    rewards = {it: int(it.arm or of["topic"] == "chat") for it, of in zip(made, given, strict=True) if it.id}
    learner.observe_batch([(it.id, None if it.id % 2 else reward, [2 * it.arm]) for it, reward in rewards.items()])
    learner.add_reward_batch([(it.id, reward) for it, reward in rewards.items() if it.id % 2])
    return made


def teach(learner, turn):
    """With a category that is new each time."""
    learner.learn_from(["large"], [1], [[2]], [[f"topic {turn}", 1, 0]])


def test_a_served_learner_decides_as_in_the_library_and_logs_why(remote, name, tmp_path):
    learner, twin = remote.create_learner(name, **ROUTER), bwk.Learner(**ROUTER)
    made = []
    for turn in range(12):
        made += play(learner, turn)
        assert made[-40:] == play(twin, turn)
        for each in (learner, twin):
            teach(each, turn)
    for features in ([1], ["chat", np.nan, 1], {"topic": "chat"}):
        pytest.raises(InvalidInput, learner.decide, features=features)
        pytest.raises(InvalidInput, learner.decide_batch, 2, features=[["chat", 1, 1], features])
    assert twin.state().uses_features
    assert_same(learner.state(), twin.state())
    assert bwk.Learner.restore(learner.snapshot()).saved_memory() == twin.saved_memory()

    learner.export(log := tmp_path / "log.csv")
    given = [it for turn in range(12) for it in requests(turn, 40)]
    expected = [(it.probability, of["size"]) for it, of in zip(made, given, strict=True) if it.id]
    logged = csv.DictReader(log.read_text("utf-8-sig").splitlines())
    assert [(float(it["probability"]), float(it["feature_size"] or 0) or None) for it in logged] == expected
    result = remote.evaluate(log, "small")
    assert_same(result, bwk.evaluate(log, "small"))
    assert result.reward == pytest.approx(np.mean([it["topic"] == "chat" for it in given]), abs=0.05)


def test_the_command_takes_features_and_judges_its_export(server, client, name, tmp_path):
    def run(*words, code=None):
        words = *map(str, words), "--server", server.address
        return Hannan().json(*words) if code is None else Hannan()(*words, code=code).output

    options = "--arms small,large --budget 1e4 --horizon 1e4 --max-consumption 0 --max-consumption 2 --explore 0.3"
    for each in (name, f"{name}-next"):
        run("learner", "create", each, *options.split(), "--features", "topic,size,cat_plan")
    assert run("learner", "decide", name, "--feature", "chat,2.5,1")["round"] == 1
    assert "--feature: lacks 'size'" in run("learner", "decide", name, "--feature", "topic=chat", code=2)
    assert (
        run("learner", "decide", name, *(f"--feature={it}" for it in ("size=", "topic=chat", "cat_plan=1")))["round"]
        == 2
    )
    for turn in range(8):
        play(client.learner(name), turn)
    run("learner", "export", name, log := tmp_path / "log.csv")
    answer = run("evaluate", log, "--arm", "large")
    assert (answer["reward"], answer["consumption"]) == (pytest.approx(1), pytest.approx([2]))
    (choices := tmp_path / "choices.csv").write_text("Choice\n" + "Large\n" * answer["rows"])
    assert Hannan().json("evaluate", str(log), "--choices", str(choices)) == answer

    assert run("learner", "learn-from", f"{name}-next", log)["uses_features"]
    known = [bwk.Learner.restore(client.learner(it).snapshot()).options.features for it in (name, f"{name}-next")]
    assert set(known[0].categories) == set(known[1].categories)


def test_a_retry_may_have_its_mappings_in_another_order(remote, name):
    learner, (request,) = remote.create_learner(name, **ROUTER), requests(0, 1)
    one, two = (
        (
            learner.decide(features=it, request_id=f"{name}-1"),
            learner.decide_batch(2, features=[request, it], request_id=f"{name}-2"),
        )
        for it in (request, dict(reversed(request.items())))
    )
    assert one == two
    with pytest.raises(InvalidInput, match="other content"):
        learner.decide(features=request | {"size": 9}, request_id=f"{name}-1")


def test_typed_features_are_not_taken_for_categories_by_mistake():
    expected = {"topic": "a, b", "size": 2.5, "cat_plan": "1,200"}
    assert learner_inputs.features_given(["topic=a, b,size=2.5", "cat_plan=1,200"]) == expected
    with pytest.raises(InvalidInput, match="plain number"):
        learner_inputs.features_given(["size=1,200"])


def test_past_features_are_never_dropped_or_misread_in_silence(tmp_path):
    def read(features, header, last="20"):
        cells = [*range(20), last]
        (path := tmp_path / "past.csv").write_text(f"arm,reward,{header}\n" + "".join(f"0,1,{it}\n" for it in cells))
        return learner_inputs.read_past(str(path), bwk.Learner(1, [], features=features).state())[3][-1]

    assert read(1, "feature_size") == {"size": 20}
    assert read(1, "feature_1") == read(["feature_a"], "feature_a") == read(["size"], "Feature Size") == (20,)
    with pytest.raises(InvalidInput, match="no column 'size'"):
        read(["size"], "feature_length")
    with pytest.raises(InvalidInput, match="row 22, column 3"):
        read(["size"], "size", "2O")


def test_a_learner_too_large_for_a_server_is_refused(client, name):
    with pytest.raises(TooLarge, match="with these features"):
        client.create_learner(name, 1000, [], features=512)


def test_a_commit_writes_little_of_a_large_learner(tmp_path, monkeypatch):
    written, write = [], rows.update_memory

    def counted(database, key, memory, pages):
        written.append(len(memory) + sum(len(content) for _, content in pages))
        write(database, key, memory, pages)

    async def use(client):
        learner, random = await client.create_learner("wide", 10, [], features=100), np.random.default_rng(0)
        past = random.normal(size=(2900, 100))
        await learner.learn_from(np.arange(2900) % 10, past[:, 0], features=past)
        monkeypatch.setattr(rows, "update_memory", counted)
        for x in past[:30]:
            await learner.observe(await learner.decide(features=x), x[0])
        return len(await learner.snapshot())

    size = served(tmp_path, use)
    assert len(written) == 60
    assert np.median(written) < size / 200
    assert np.mean(written) < size / 50


@pytest.mark.parametrize("wild", [np.nan, np.inf, 1e308])
def test_a_client_names_the_bad_number_in_an_array_of_features(remote, name, wild):
    learner, rows = remote.create_learner(name, arms=2, budgets=[], features=3), np.ones((4, 3))
    assert len(learner.decide_batch(4, features=rows)) == 4
    rows[2, 1] = wild
    with pytest.raises(InvalidInput, match=r"features\[2\]\[1\]"):
        learner.decide_batch(4, features=rows)
