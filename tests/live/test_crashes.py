"""A real server is killed, or its disk fills, and the accounts stay true."""

import contextlib
import itertools
import random
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from hannan import bwk, online
from hannan.client import Client
from hannan.errors import Unavailable
from tests.live.shoppers import shopping
from tests.live.test_features import ROUTER, play, teach
from tests.service.samples import assert_same
from tests.service.servers import Restarting, server_process

KILLS = 20
SHOP = {"arms": 5, "budgets": [10**6, 10**4], "horizon": 10**6, "max_consumption": [1, 0.01], "seed": 3}


@pytest.mark.slow
def test_every_acknowledged_outcome_counts_once_through_twenty_kills(tmp_path):
    def mirror(stored, twin, outcome):
        """The policy and its random numbers go on as if nothing had happened."""
        for number in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
            decision = stored.decide()
            assert decision == twin.decide()
            if decision.id:
                item = [(decision.id, *outcome(number % 7 / 7))]
                assert stored.observe_batch(item) == twin.observe_batch(item)
        assert_same(stored.state(), twin.state())

    def changing(stored, twin):
        """So does one with late rewards, whose arms and limits keep changing."""
        for number in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
            newest = 4 + number
            decision = stored.decide(allowed=[0, newest])
            assert decision == twin.decide(allowed=[0, newest])
            for learner in (stored, twin):
                if decision.id:
                    learner.observe(decision.id, None, [number % 3, 0])
                    learner.add_reward(decision.id, 0.5, request_id=f"reward-{number}")
                    learner.add_reward_batch([(decision.id, 0.25), (decision.id, 0.5, f"reward-{number}")])
                assert learner.add_arm(None, None, [1, 0]) == newest + 1
                learner.learn_from([newest + 1], [1], [[1, 0]])
                learner.retire_arm(newest)
                learner.set_horizon(10**6 - number)
                learner.set_budgets([10**6 - number, 10**4])
        assert stored.state().reward > 0
        assert_same(stored.state(), twin.state())

    def routing(stored, twin):
        """And one with features, whose regressions are stored in pages, and which keeps meeting new categories."""
        for turn in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
            assert play(stored, turn) == play(twin, turn)
            for learner in (stored, twin):
                teach(learner, turn // 2)
        assert twin.state().uses_features
        assert bwk.Learner.restore(stored.snapshot()).saved_memory() == twin.saved_memory()

    with contextlib.ExitStack() as stack:
        server = Restarting(tmp_path / "data", stack)
        client = stack.enter_context(Client(server.address, timeout=120))
        twins = [
            (client.create_learner("twin", **SHOP), bwk.Learner(**SHOP), lambda x: (x, [x, 0])),
            (client.create_online_learner("bandit", 4, "exp3"), online.Learner(4, "exp3"), lambda x: (x,)),
        ]
        routers = client.create_learner("router", **ROUTER), bwk.Learner(**ROUTER)
        with ThreadPoolExecutor(4) as pool, shopping(client) as shoppers:
            stop = shoppers.stop
            shoppers.callers += [pool.submit(mirror, *twin) for twin in twins]
            shoppers.callers.append(
                pool.submit(changing, client.create_learner("changing", **SHOP), bwk.Learner(**SHOP))
            )
            shoppers.callers.append(pool.submit(routing, *routers))
            for pause in (random.Random(kill).uniform(0, 0.05) for kill in range(KILLS)):
                shoppers.go_on(100)
                time.sleep(pause)
                server.kill()
                server.start()
    assert len(shoppers.acknowledged) >= 100 * KILLS


@pytest.mark.sqlite
@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="needs a limit on another process's files")
def test_a_full_disk_fails_the_call_and_leaves_memory_and_disk_in_agreement(tmp_path):
    twin = bwk.Learner(**SHOP)
    with server_process(data=str(tmp_path)) as server, Client(server.address) as client:
        shop = client.create_learner("shop", **SHOP)
        decision = shop.decide()
        assert decision == twin.decide()
        limit = psutil.Process(server.pid).rlimit
        limit(psutil.RLIMIT_FSIZE, ((tmp_path / "hannan.db-wal").stat().st_size + 5000, psutil.RLIM_INFINITY))
        for call in (
            lambda: shop.decide_batch(500),
            lambda: shop.observe(decision, 1, [1, 0], request_id="again"),
            lambda: shop.top_up([1, 1]),
            lambda: shop.add_reward(decision, 1),
            lambda: shop.add_reward_batch([(decision, 1)]),
            lambda: shop.add_arm("new", 1, 1),
            lambda: shop.retire_arm(0),
            lambda: shop.set_horizon(9),
            lambda: shop.set_budgets([5, 5]),
            lambda: shop.learn_from([0], [1], [[2, 2]]),
            lambda: client.create_learner("other", **SHOP),
            lambda: client.delete_learner("shop"),
        ):
            with pytest.raises(Unavailable, match="store failed, and the call had no effect"):
                call()
            assert_same(shop.state(), twin.state())
        limit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY, psutil.RLIM_INFINITY))
        assert shop.observe(decision, 1, [1, 0], request_id="again") == twin.observe(decision.id, 1, [1, 0])
    with server_process(data=str(tmp_path)) as server, Client(server.address) as client:
        assert [learner.name for learner in client.learners()] == ["shop"]
        assert_same(client.learner("shop").state(), twin.state())
        assert client.learner("shop").observe(decision, 1, [1, 0], request_id="again").counted
