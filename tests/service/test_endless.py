"""Work that could never finish is refused, unless something could stop it."""

import threading

import numpy as np
import pytest

from hannan import bwk, ranking
from hannan.client import Client
from hannan.errors import Cancelled, DeadlineExceeded, TooLarge
from hannan.model.batch import BUNDLE_PROBLEMS
from hannan.ranking import bootstrap

SHORT = bwk.from_means([0.9, 0.5], [[0.9], [0.2]], [300], 1000)
ENDLESS = bwk.from_means([0.9, 0.5], [[0.9], [0.2]], [3e17], 10**18)


@pytest.fixture
def patient(server):
    """A client with no deadline."""
    with Client(server.address) as client:
        yield client


@pytest.fixture(params=["library", "patient"])
def caller(request):
    return request.getfixturevalue(request.param)


def test_it_is_refused_at_once(caller):
    with pytest.raises(TooLarge, match=r"horizon: 10,000,000 × 1.0e18 rounds .* years; .* time_limit"):
        caller.simulate(ENDLESS, runs=10**7)
    with pytest.raises(TooLarge, match=r"runs: 10,000,000 × 1,000,000,000 rounds"):
        caller.simulate(bwk.from_means([1], [[1]], [1e8], 10**9), runs=10**7, progress=lambda _: None)
    with pytest.raises(TooLarge, match=r"rounds: 1.0e18 rounds would take over"):
        caller.solve(SHORT, rounds=10**18)
    refusals = caller.solve_batch([SHORT] * (BUNDLE_PROBLEMS + 1), rounds=10**18)
    assert {type(each) for each in refusals} == {TooLarge}


def test_a_tolerance_or_a_time_limit_gives_it_an_end(caller):
    assert caller.solve(SHORT, rounds=10**18, tolerance=1).status == "converged"
    assert caller.solve(SHORT, rounds=10**18, time_limit=0.01).rounds < 10**18


@pytest.mark.parametrize("method", ["simulate", "solve_batch"])
def test_a_caller_who_can_cancel_may_start_it(caller, method):
    cancel = threading.Event()
    problem, options = (ENDLESS, {}) if method == "simulate" else ([SHORT] * 2, {"rounds": 10**18})
    with pytest.raises(Cancelled):
        getattr(caller, method)(
            problem, **options, cancel=cancel, progress=lambda progress: progress.seconds > 0.2 and cancel.set()
        )


def test_so_may_one_with_a_deadline_but_not_a_job(patient):
    with pytest.raises(DeadlineExceeded):
        patient.simulate(ENDLESS, timeout=0.2)
    with pytest.raises(TooLarge, match="time_limit"):
        patient.jobs.collect(patient.jobs.submit("simulate", ENDLESS), timeout=60)
    assert patient.jobs.collect(patient.jobs.submit("simulate", ENDLESS, time_limit=0.01)).status == "time_limit"


def test_resamples_are_refused_too(monkeypatch):
    monkeypatch.setattr(bootstrap, "_CELL_SECONDS", 1e6)  # as for tens of thousands of agents
    with pytest.raises(TooLarge, match=r"resamples: 200 resamples of \d+ agents"):
        ranking.rank("examples/matches.csv")


@pytest.mark.slow
def test_a_simulation_out_of_time_returns_the_runs_that_every_policy_finished(api):
    cut = api.simulate(SHORT, ["paced-lagrange", "ucb"], runs=10**6, time_limit=2)
    played = len(cut.rewards)
    assert (cut.status, played + cut.unplayed_runs) == ("time_limit", 10**6)
    whole = api.simulate(SHORT, ["paced-lagrange", "ucb"], runs=played, time_limit=1e6)
    assert whole.status == "converged"
    for ours, theirs in zip(cut.performances, whole.performances, strict=True):
        assert ours.rewards.tolist() == theirs.rewards.tolist()
        assert ours.stops == theirs.stops
        np.testing.assert_allclose(ours.spent, theirs.spent)


def test_there_may_be_none(api):
    cut = api.simulate(ENDLESS, runs=3, time_limit=0.05)
    assert (cut.status, len(cut.rewards), cut.unplayed_runs) == ("time_limit", 0, 3)
    assert np.isnan(cut.policies[0].mean)
    assert "before any run had ended" in cut._repr_html_()
