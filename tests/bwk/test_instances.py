import json
import re

import numpy as np
import pytest

from hannan import bwk
from hannan.errors import InvalidInput

SALE = {"probability": 0.3, "reward": 39.9, "consumption": {"stock": 1}}
MEANS = {"horizon": 1000, "budgets": [500, 500], "rewards": [1, 1], "consumption": [[1, 0], [0, 1]]}


def shop(*outcomes, **arm):
    return {"horizon": 10_000, "budgets": {"stock": 2500}, "arms": [{"name": "39.90", "outcomes": outcomes, **arm}]}


@pytest.fixture
def read(tmp_path):
    def read(document):
        path = tmp_path / "instance.json"
        path.write_text(document if isinstance(document, str) else json.dumps(document))
        return bwk.read(path)

    return read


def test_read_only_means_are_not_copied():
    rewards, consumption = np.ones(100), np.ones((100, 5))
    rewards.flags.writeable = consumption.flags.writeable = False
    instance = bwk.from_means(rewards, consumption, np.zeros(5), 10)
    assert np.shares_memory(instance.rewards, rewards)
    assert np.shares_memory(instance.consumption, consumption)


def test_outcomes_give_the_means_and_the_declarations():
    instance = bwk.from_outcomes([0.5, 0.2, 0.1], [4, 2, 3], [1, 1, 2], [5], 10, starts=[0, 1, 1, 3])
    assert instance.rewards == pytest.approx([2, 0, 0.7])
    assert instance.consumption[:, 0] == pytest.approx([0.5, 0, 0.4])
    assert instance.declared.max_reward.tolist() == [4, 0, 3]
    assert instance.declared.max_consumption.tolist() == [[1], [0], [2]]
    assert instance.declared.all_or_nothing.tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("options", "place"),
    [
        ({"max_reward": 2}, "max_reward[0]"),
        ({"max_consumption": [1, 1]}, "max_consumption"),
        ({"all_or_nothing": True}, "all_or_nothing[0]"),
        ({"starts": [0, 3]}, "starts"),
    ],
)
def test_false_declarations_are_refused(options, place):
    with pytest.raises(InvalidInput) as error:
        bwk.from_outcomes([0.2, 0.1], [2, 3], [1, 2], [5], 10, **{"starts": [0, 2]} | options)
    assert error.value.path == place


def test_both_forms_are_read(read):
    instance = read(shop(SALE))
    assert (instance.arms, instance.resources, instance.horizon) == (("39.90",), ("stock",), 10_000)
    assert (instance.rewards[0], instance.consumption[0, 0]) == pytest.approx((11.97, 0.3))
    assert read(MEANS).consumption.tolist() == MEANS["consumption"]
    assert read({"horizon": 5, "rewards": [0.2, 0.4]}).consumption.shape == (2, 0)


@pytest.mark.parametrize(
    "document",
    [
        MEANS,
        MEANS | {"title": "Two", "arms": ["a", "b"], "resources": ["same", "same"]},
        shop(SALE),
        shop(SALE, all_or_nothing=False),
        shop(SALE, {"probability": 0.1, "reward": -2, "consumption": {}}, max_reward=50, max_consumption={"stock": 2}),
    ],
)
def test_writing_gives_back_what_was_read(read, tmp_path, document):
    bwk.write(read(document), tmp_path / "copy.json")
    assert json.loads((tmp_path / "copy.json").read_text()) == json.loads(json.dumps(document))


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (MEANS | {"horizn": 3}, "horizn: is not a known key; did you mean 'horizon'"),
        (MEANS | {"horizon": 0}, "horizon: must be at least 1"),
        (MEANS | {"budgets": [5, -1]}, "budgets[1]: must be at least 0"),
        (MEANS | {"consumption": [[1, 0], [1]]}, "consumption[1]: has 1 entry"),
        (MEANS | {"rewards": [1, True]}, "rewards[1]: must be a number"),
        (shop(SALE, SALE | {"probability": 0.8}), "arms[0].outcomes: the probabilities add up to 1.1"),
        (shop(SALE | {"consumption": {"stok": 1}}), "arms[0].outcomes[0].consumption.stok: is not one of the budgets"),
        (shop(SALE | {"reward": "39,90"}), "arms[0].outcomes[0].reward: must be a finite number"),
        (shop(SALE, max_reward=30), "arms[0].max_reward: must be at least 39.9"),
        (shop() | {"arms": []}, "arms: is empty"),
        pytest.param('{"horizon": 1, "rewards": ' + "[" * 100_000 + "]" * 100_000 + "}", "nested", id="nested"),
    ],
)
def test_a_bad_file_is_refused_at_the_place(read, document, message):
    with pytest.raises(InvalidInput, match=re.escape(message)):
        read(document)
