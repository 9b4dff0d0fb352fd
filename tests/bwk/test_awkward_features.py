"""Features as they really come: with wild values, ids, and a data frame's empty cells."""

import numpy as np
import pandas as pd
import pytest

from hannan import bwk
from hannan.errors import InvalidInput
from hannan.model.bwk.features import Features, FeatureTable

ROUNDS = 3000


def earned(request, count=1):
    """The dear arm is needed where x > 0.65. Knowing x is worth 0.9 a round, and not knowing it 0.72."""
    random, total = np.random.default_rng(0), 0.0
    learner = bwk.Learner(2, [0.35 * ROUNDS], ROUNDS, max_consumption=[[0], [1]], features=count)
    for now, (x, luck) in enumerate(random.random((ROUNDS, 2)).tolist()):
        if (decision := learner.decide(features=request(x, now))).arm is not None:
            total += (reward := float(luck < (0.9 if decision.arm or x <= 0.65 else 0.1)))
            learner.observe(decision, reward, [decision.arm])
    return total / ROUNDS


@pytest.mark.parametrize(
    "value",
    [
        pytest.param(lambda x, now: 1e12 if now == 0 else x, id="wild first"),
        pytest.param(lambda x, now: {1: 1e12, 2: -1e12, 4: 1e9}.get(now, x), id="three wild early"),
        pytest.param(lambda x, now: -9999 if now % 50 == 7 else x, id="a code for what is missing"),
        pytest.param(lambda x, now: x * (1e-6 if now < 100 else 1), id="a lasting change of scale"),
    ],
)
def test_wild_values_do_not_blind_a_feature(value):
    assert earned(lambda x, now: [value(x, now)]) > 0.82


def test_ids_leave_room_for_a_category_that_comes_later():
    known = Features.checked(["user", "session", "topic"])
    for now in range(200):
        known, _ = known.read([f"u{now}", f"s{now}", None], "features")
    known, values = known.read(["u", "s", "code"], "features")
    assert np.isnan(np.frombuffer(known.encode(values))).tolist() == [True, True, False]

    ids = [f"u{now // 2}" for now in range(400)]
    rows, _ = FeatureTable.of({"user": ids, "session": ids, "topic": ["a", "b"] * 200}, 400).encode()
    assert rows[0, 2] < rows[1, 2]


@pytest.mark.parametrize("row", [[3, "a", 2], [3.0, "a", np.float32(2)], ["3", "a", 2.0], [np.int8(3), "a", 2]])
def test_a_known_category_reads_as_it_did_when_new(row):
    known, first = Features.checked(["cat_size", "topic", "x"]).read([3, "a", 2.0], "features")
    same, again = known.read(row, "features")
    assert (same, again, known.encode(again)) == (known, ["3", "a", 2], known.encode(first))
    assert known.read([3, 7, 2], "features")[1] == ["3", 7, 2]
    with pytest.raises(InvalidInput, match="finite"):
        known.read([3, "a", np.nan], "features")


def test_a_pandas_frame_reads_as_its_columns_would():
    columns = {"x": [1.5, None, 2], "text": ["a", "b", None], "count": [None, 1, 2], "size": [7, None, 9]}
    frame = pd.DataFrame(columns).astype({"count": "Int64", "size": "category"})
    table, expected = FeatureTable.of(frame, 3), FeatureTable.of(columns | {"size": ["7", None, "9"]}, 3)
    np.testing.assert_array_equal(table.values, expected.values)
    assert table.categorical == (False, True, False, True)
    _, rows = Features.checked(4).read_all(frame, 3, "features")
    assert rows == [[1.5, "a", None, "7"], [None, "b", 1, None], [2, None, 2, "9"]]


def test_a_misshapen_table_is_refused_with_its_cause():
    twice, learner = pd.DataFrame([[1, 2]], columns=["x", "x"]), bwk.Learner(2, [], features=2)
    for call in (lambda: FeatureTable.of(twice, 1), lambda: learner.decide_batch(1, features=twice)):
        with pytest.raises(InvalidInput, match="names 'x' twice"):
            call()
    with pytest.raises(InvalidInput, match=r"shape \(1, 2\)"):
        learner.decide(features=np.ones((1, 2)))


def test_requests_cannot_swell_a_learner_of_many_arms():
    learner = bwk.Learner(1000, [], features=["user", "session"])
    for each in (learner, bwk.Learner.restore(learner.snapshot())):
        known, _ = each.options.features.read_all([[f"u{now}", f"s{now}"] for now in range(200)], 200, "features")
        assert 32 <= len(known.categories) <= 45  # 64 bytes × 1,000 × 45² is 130 MB
