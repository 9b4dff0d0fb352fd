"""Judging other choices from a log, against worlds whose truth is known."""

import contextlib

import numpy as np
import pandas as pd
import pytest

from hannan import bwk
from hannan.errors import InvalidInput
from hannan.model.bwk.logs import ELIGIBLE

ROWS = 2000


def logged(seed, explore=0.15, rows=ROWS):
    """A log that favours the best of three arms, and the mean of each arm on each row."""
    random = np.random.default_rng(seed)
    x = random.uniform(-1, 1, rows)
    means = 0.5 + 0.4 * np.column_stack([x, -x, x**2 - 0.5])
    chances = explore / 3 + (1 - explore) * np.eye(3)[means.argmax(axis=1)]
    arm, each = (random.random((rows, 1)) > chances.cumsum(axis=1)).sum(axis=1), np.arange(rows)
    columns = {"arm": arm, "arm_name": np.array(list("abc"))[arm], "probability": chances[each, arm]}
    columns |= {"reward": 1.0 * (random.random(rows) < means[each, arm]), "used_money": 1 + arm + (x > 0)}
    return pd.DataFrame(columns | {"explore": explore, "feature_x": x}), means


def test_intervals_hold_the_truth_where_the_plain_mean_would_mislead():
    held, widths = [], []
    for seed in range(60):
        frame, means = logged(seed)
        log = bwk.read_log(frame)
        for choices, truth in (("a", means[:, 0]), (means.argmin(axis=1), means.min(axis=1))):
            low, high = bwk.evaluate(log, choices).interval
            held.append(low <= truth.mean() <= high)
            widths.append(high - low)
    assert np.mean(held) >= 0.9
    assert np.mean(widths) < 0.17 < frame.reward[frame.arm == 0].mean() - means[:, 0].mean()


@pytest.mark.parametrize(("explore", "share"), [(0.02, 0.03), (0.0005, 0.3)])
def test_intervals_allow_for_requests_on_which_exploration_never_tried_the_choice(explore, share):
    """The learner avoids arm 0 just where it is bad, and no logged feature says where that is."""
    held, each = [], np.arange(ROWS)
    for seed in range(60):
        random = np.random.default_rng(seed)
        is_bad = random.random(ROWS) < share
        chances, means = explore / 2 + (1 - explore) * np.eye(2)[1 * is_bad], np.where(is_bad, 0.2, 0.8)
        arm = 1 * (random.random(ROWS) > chances[:, 0])
        rewards = 1.0 * (random.random(ROWS) < np.where(arm, 0.5, means))
        log = bwk.Log.checked(arm, chances[each, arm], None, rewards[:, None], np.full((ROWS, 2), ELIGIBLE), explore)
        with contextlib.suppress(InvalidInput):
            low, high = bwk.evaluate(log, 0).interval
            held.append(low <= means.mean() <= high)
    assert len(held) > 40
    assert np.mean(held) >= 0.9


def test_each_form_of_choices_means_the_same():
    frame, _ = logged(0)
    results = [bwk.evaluate(frame, it) for it in (1, "b", [1] * ROWS, ["b"] * ROWS, np.tile([0, 1, 0], (ROWS, 1)))]
    assert len({(it.reward, it.interval) for it in results}) == 1
    assert results[0].consumption == pytest.approx([2.5], abs=0.06)
    assert bwk.evaluate(frame, np.tile([0, 0.5, 0], (ROWS, 1))).reward == pytest.approx(results[0].reward / 2)


def test_a_data_frame_of_chances_goes_by_its_headings():
    frame, chances = logged(0)[0], np.tile([0.7, 0, 0.3], (ROWS, 1))
    for given in (
        pd.DataFrame(chances, columns=list("abc"))[["c", "b", "a"]],
        pd.DataFrame(chances)[[2, 0, 1]],
        pd.DataFrame(chances, columns=list("ABC"))[["C", "A"]],
    ):
        assert bwk.evaluate(frame, given).reward == bwk.evaluate(frame, chances).reward


@pytest.mark.parametrize("gap", [" ", "-", " - "])
def test_a_log_is_read_under_any_spelling_of_its_headings(gap):
    frame = logged(0)[0].assign(skip_probability=lambda it: 0.5 * (it.feature_x > 0))
    respelled = frame.rename(columns=lambda it: it.replace("_", gap).title())
    result, expected = bwk.evaluate(respelled, "b"), bwk.evaluate(frame, "b")
    assert (result.interval, result.consumption.tolist()) == (expected.interval, expected.consumption.tolist())


def test_a_log_may_name_its_arms_in_place_of_numbering_them():
    frame, _ = logged(0)
    named = frame.assign(arm=frame.arm_name).drop(columns="arm_name")
    assert bwk.evaluate(named, "c").interval == pytest.approx(bwk.evaluate(frame, "c").interval)


def test_skipped_rounds_and_missing_rewards_do_not_bias_it():
    frame, means = logged(0, rows=30_000)
    random, skipping = np.random.default_rng(1), np.where(frame.feature_x < 0, 0.8, 0.0)
    frame = frame.assign(skip_probability=skipping, probability=frame.probability * (1 - skipping))
    frame.loc[random.random(len(frame)) < 0.5, "reward"] = np.nan
    frame = frame[random.random(len(frame)) >= skipping]
    assert bwk.evaluate(frame, "b").reward == pytest.approx(means[:, 1].mean(), abs=0.03)


@pytest.mark.parametrize(
    ("change", "choices", "message"),
    [
        (lambda it: it.assign(explore=0), 0, "does not explore"),
        (lambda it: logged(0, 0)[0].drop(columns="explore"), 0, "seldom or never"),
        (lambda it: it.assign(probability=np.nan), 0, "lacks the probabilities of the arms"),
        (lambda it: it.assign(probability=0), 0, "above 0"),
        (lambda it: it.assign(allowed=["0 1 2", *["1 2"] * (ROWS - 1)]), 0, "choices: .*number 2, .*not allow"),
        (lambda it: it.assign(eligible=np.where(it.index < 500, "0..1", "0..2")), 2, "on 25% of the rows"),
        (lambda it: it.assign(reward=it.reward.where(it.arm > 0)), 0, "no reward of arm 0"),
        (lambda it: it.assign(status="done"), 0, "must be one of observed"),
        (lambda it: it[:60], 2, "too few rows"),
        (lambda it: it, [0, 1], "2 entries, but the log has 2,000"),
        (lambda it: it, "d", "no row of the log has that arm; its arms are 'a', 'b', 'c'"),
        (lambda it: it[it.arm != 1], "b", "no row of the log has that arm; its arms are 'a', 'c'"),
        (lambda it: it, pd.DataFrame(np.zeros((ROWS, 3)), columns=list("abd")), r"columns\[2\]: is 'd'"),
        (lambda it: it.assign(probability=it.probability.where(it.index != 6)), 0, "row 7, column 3: must be above"),
        (lambda it: it.assign(skip_probability=80), 0, "row 1, column 8: must be from 0 to 1"),
        (lambda it: it.assign(used_money=-1), 0, "row 1, column 5: must be an amount"),
        (lambda it: it.assign(arm_name=it.arm_name.where(it.index < 999, "d")), 0, "row 1000.*one learner's"),
        (lambda it: it, ["a", np.nan] * (ROWS // 2), r"choices\[1\]: must be an arm's index or name, not nan"),
        (lambda it: it, [[0, [1]]] * ROWS, "choices"),
        (lambda it: it, np.ones((ROWS, 3)), "at most 1"),
    ],
)
def test_it_refuses_where_the_log_cannot_tell(change, choices, message):
    with pytest.raises(InvalidInput, match=message):
        bwk.evaluate(change(logged(0)[0]), choices)


def test_a_log_whose_categories_mostly_look_like_numbers_is_read():
    frame, _ = logged(0)
    frame["feature_postcode"] = [str(10_000 + k % 50) if k % 99 else "K1A" for k in range(ROWS)]
    assert bwk.read_log(frame).features.categorical == (False, True)
