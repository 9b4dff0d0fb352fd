"""The stored ledger against a plain model in whole cents, through restarts, failed commits and repeated requests."""

import asyncio
import tempfile

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from hannan.errors import InvalidInput, Unavailable
from hannan.server import Settings
from hannan.server.callers import ANYBODY, caller
from hannan.server.learners.service import LearnerService
from hannan.server.store import failure, places
from hannan.server.store.commits import Store
from hannan.server.store.replies import Replies
from hannan.v1 import learner_service_pb2 as pb
from hannan.v1 import learners_pb2
from hannan.v1.learners_pb2 import Decision, Learner, Receipt
from tests.store.postgres import release, store_for

NEEDS = np.array([[30, 0], [10, 20], [0, 70]])
LIFETIME = 10


class Disk:
    """Fails the commit when told to, after everything has been written."""

    is_full = False

    def flush(self, database):
        if self.is_full:
            raise failure("the disk is full", in_doubt=False)

    def discard(self):
        pass


class Ledger(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder, self.loop, self.disk = tempfile.TemporaryDirectory(), asyncio.new_event_loop(), Disk()
        self.now, self.rounds, self.horizon, self.reward, self.budgets = 0, 0, 12, 0, np.array([100, 150])
        self.charges, self.deadlines, self.cancelled, self.history = {}, {}, set(), []
        self.loop.run_until_complete(self.open())
        needs = {"shape": NEEDS.shape, "values": (NEEDS / 100).ravel()}
        options = {"arms": 3, "budgets": [1, 1.5], "horizon": 12, "max_consumption": needs, "expires_after": LIFETIME}
        self.change("CreateLearner", bwk=options | {"policy": "primal-dual"})

    async def open(self):
        self.store = Store(places.serving(Settings(data=self.folder.name, store=store_for(self.folder.name))))
        self.service = LearnerService(self.store, Replies(self.store, 2**20), Settings(), lambda: self.now)
        self.store.caches.append(self.disk)

    def teardown(self):
        self.loop.run_until_complete(self.store.aclose())
        self.loop.close()
        self.folder.cleanup()
        release(self.folder.name)

    def call(self, method, **fields):
        request = getattr(pb, f"{method}Request")(**fields).SerializeToString()
        token = caller.set(ANYBODY)
        try:
            return self.loop.run_until_complete(self.service.methods[method](request, None))
        finally:
            caller.reset(token)

    def change(self, method, **fields):
        fields |= {"name": "it", "request_id": str(len(self.history))}
        self.history.append((method, fields, reply := self.call(method, **fields)))
        return reply

    def reserved(self):
        return sum((self.charges[n] for n, deadline in self.deadlines.items() if self.now < deadline), np.zeros(2, int))

    def free(self):
        return self.budgets - sum(self.charges.values())

    @rule(count=st.integers(1, 3))
    def decide(self, count):
        for _ in range(count):
            decision = Decision.FromString(self.change("Decide"))
            if self.rounds == self.horizon:
                assert decision.reason == learners_pb2.REASON_HORIZON_REACHED
                continue
            self.rounds += 1
            if (self.free() >= NEEDS).all(axis=1).any():
                assert decision.reason in (learners_pb2.REASON_UNSPECIFIED, learners_pb2.REASON_SKIP)
            elif (self.free() + self.reserved() >= NEEDS).all(axis=1).any():
                assert decision.reason == learners_pb2.REASON_RESERVED
            else:
                assert decision.reason == learners_pb2.REASON_BUDGET_SPENT
            if decision.id:
                assert decision.id == len(self.charges) + 1
                self.charges[decision.id], self.deadlines[decision.id] = NEEDS[decision.arm], self.now + LIFETIME

    @precondition(lambda self: self.charges)
    @rule(data=st.data(), reward=st.integers(0, 100), tenths=st.integers(0, 10), cancel=st.booleans())
    def settle(self, data, reward, tenths, cancel):
        number = data.draw(st.sampled_from(sorted(self.charges)))
        used = self.charges[number] * tenths * (not cancel) // 10
        outcome = {"decision": number, "reward": reward / 100, "consumption": used / 100}
        if number in self.cancelled and not cancel:
            with pytest.raises(InvalidInput, match="cancelled"):
                self.change("Observe", outcome=outcome)
            return
        reply = self.change("Cancel", decision=number) if cancel else self.change("Observe", outcome=outcome)
        if number not in self.deadlines:
            assert Receipt.FromString(reply) == Receipt(counted=False)
            return
        assert Receipt.FromString(reply) == Receipt(counted=True, late=self.now >= self.deadlines.pop(number))
        self.charges[number] = used
        self.reward += reward * (not cancel)
        self.cancelled |= {number} if cancel else set()

    @rule(cents=st.tuples(st.integers(0, 80), st.integers(0, 80)), rounds=st.integers(0, 8))
    def grow(self, cents, rounds):
        self.change("TopUp", amounts=np.divide(cents, 100))
        self.change("Extend", rounds=rounds)
        self.budgets, self.horizon = self.budgets + cents, self.horizon + rounds

    @rule(seconds=st.integers(1, LIFETIME))
    def wait(self, seconds):
        self.now += seconds

    @rule()
    def restart(self):
        self.loop.run_until_complete(self.store.aclose())
        self.loop.run_until_complete(self.open())

    @rule(data=st.data())
    def repeat(self, data):
        method, fields, reply = data.draw(st.sampled_from(self.history))
        assert self.call(method, **fields) == reply

    @rule()
    def fail(self):
        self.disk.is_full = True
        changes = [("Decide", {}), ("TopUp", {"amounts": [1, 1]})]
        for method, fields in changes + [("Cancel", {"decision": number}) for number in list(self.deadlines)[:1]]:
            with pytest.raises(Unavailable):
                self.change(method, **fields)
        self.disk.is_full = False

    @invariant()
    def agrees(self):
        (listed,) = pb.ListLearnersResponse.FromString(self.call("ListLearners")).learners
        state = Learner.FromString(self.call("GetLearner", name="it")).bwk
        overdue = sum(self.now >= deadline for deadline in self.deadlines.values())
        assert (self.free() >= 0).all()
        assert (state.horizon, state.reward, state.expired) == (self.horizon, self.reward / 100, overdue)
        for it in (state, listed):
            assert (it.rounds, it.pending) == (self.rounds, len(self.deadlines) - overdue)
            assert it.budgets == list(self.budgets / 100)
            assert it.spent == list((self.budgets - self.free() - self.reserved()) / 100)
            assert list(it.reserved) == pytest.approx(self.reserved() / 100, abs=1e-12)
            assert (np.add(it.spent, it.reserved) <= it.budgets).all()


TestLedger = Ledger.TestCase
TestLedger.settings = settings(max_examples=20, stateful_step_count=40)
