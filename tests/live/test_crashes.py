"""A real server is killed, or its disk fills, and the accounts stay true."""

import contextlib
import csv
import itertools
import multiprocessing
import random
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import psutil
import pytest

from hannan import bwk, online
from hannan.client import Client
from hannan.errors import Unavailable
from hannan.server import Settings, serve
from tests.service.samples import assert_same
from tests.service.servers import server_process

KILLS = 20
SHOP = {"arms": 5, "budgets": [10**6, 10**4], "horizon": 10**6, "max_consumption": [1, 0.01], "seed": 3}


class Restarting:
    """A server that comes back on the same port and folder. Each is forked with its imports done, to start quickly."""

    def __init__(self, folder, stack):
        keeper = stack.enter_context(socket.socket())  # so that nothing else takes the port between two servers
        keeper.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        keeper.bind(("127.0.0.1", 0))
        self.endpoint = keeper.getsockname()
        self.settings = Settings(f"127.0.0.1:{self.endpoint[1]}", folder, warm=False, log_level="error")
        self.context = multiprocessing.get_context("forkserver")
        self.context.set_forkserver_preload(["hannan.server", "hannan.bwk.learner", "hannan.online.learner"])
        self.start()
        stack.callback(self.kill)

    def start(self):
        self.process = self.context.Process(target=serve, args=(self.settings,))
        self.process.start()
        while self.process.is_alive():
            with contextlib.suppress(ConnectionRefusedError), socket.create_connection(self.endpoint):
                return
            time.sleep(0.01)
        pytest.fail("the server did not start")

    def kill(self):
        self.process.kill()
        self.process.join()


def test_every_acknowledged_outcome_counts_once_through_twenty_kills(tmp_path):
    acknowledged, rounds, top_ups, stop = {}, [], [], threading.Event()

    def sell(shop, size):
        draws = random.Random(size)
        while not stop.is_set():
            made = shop.decide_batch(size) if size > 1 else [shop.decide()]
            rounds.extend(it.round for it in made)
            outcomes = [(it, draws.randrange(100) / 100, [draws.randrange(100) / 100, 0.01]) for it in made if it.id]
            receipts = shop.observe_batch(outcomes) if size > 1 else [shop.observe(*it) for it in outcomes]
            assert receipts == [bwk.Receipt(counted=True)] * len(outcomes)  # a retry gets the first reply
            acknowledged.update((it.id, (it.arm, reward, *used)) for it, reward, used in outcomes)
            if size == 3:
                top_ups.append(shop.top_up([0, 0.1]))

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

    with contextlib.ExitStack() as stack:
        server = Restarting(tmp_path / "data", stack)
        client = stack.enter_context(Client(server.settings.listen, timeout=120))
        shop = client.create_learner("shop", **SHOP)
        twins = [
            (client.create_learner("twin", **SHOP), bwk.Learner(**SHOP), lambda x: (x, [x, 0])),
            (client.create_online_learner("bandit", 4, "exp3"), online.Learner(4, "exp3"), lambda x: (x,)),
        ]
        pool = stack.enter_context(ThreadPoolExecutor(9))
        stack.callback(stop.set)
        callers = [pool.submit(sell, shop, size) for size in (1, 1, 1, 3, 10, 50)]
        callers += [pool.submit(mirror, *twin) for twin in twins]
        callers.append(pool.submit(changing, client.create_learner("changing", **SHOP), bwk.Learner(**SHOP)))
        for pause in (random.Random(kill).uniform(0, 0.05) for kill in range(KILLS)):
            goal = len(acknowledged) + 100
            while len(acknowledged) < goal and not any(caller.done() for caller in callers):
                time.sleep(0.005)
            time.sleep(pause)
            server.kill()
            server.start()
        stop.set()
        for caller in callers:
            caller.result()
        state = shop.state()
        shop.export(tmp_path / "log.csv")

    assert sorted(rounds) == list(range(1, state.rounds + 1))
    assert (state.pulls.sum(), state.pending) == (len(acknowledged), 0)
    assert len(acknowledged) >= 100 * KILLS
    _, *totals = (float(sum(Decimal(str(x)) for x in column)) for column in zip(*acknowledged.values(), strict=True))
    assert [state.reward, *state.spent] == totals
    assert state.spent[1] <= state.budgets[1] == (10**5 + len(top_ups)) / 10
    with (tmp_path / "log.csv").open() as file:
        columns = "arm", "reward", "used_1", "used_2"
        assert {int(row["id"]): tuple(float(row[it]) for it in columns) for row in csv.DictReader(file)} == acknowledged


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
