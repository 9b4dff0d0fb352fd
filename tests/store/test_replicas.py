"""Servers that share a PostgreSQL store, while they, their links and the database fail."""

import contextlib
import signal
import time
from pathlib import Path

import pytest
from click.testing import CliRunner

from hannan import bwk, games, online
from hannan.cli.app import app
from hannan.client import Client
from hannan.errors import InvalidInput, NotFound, StoreDamaged, Unavailable
from hannan.server import Settings, maintenance
from hannan.server.store import places, tables
from tests.cli.conftest import Hannan
from tests.live.shoppers import shopping
from tests.live.test_features import ROUTER, play, teach
from tests.live.test_service import served
from tests.service.proxies import Relay
from tests.service.samples import CHICKEN, FOREVER, RANDOM, assert_same
from tests.service.servers import Restarting, eventually
from tests.store import postgres, sample
from tests.store.postgres import query, store_for

pytestmark = pytest.mark.postgres

LOCK_HOLDER = (
    "SELECT client_port FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE locktype = 'advisory' AND granted"
)


@pytest.fixture
def replicas(tmp_path):
    """Two, each with a client of its own, and a relay to the database."""
    with contextlib.ExitStack() as stack:
        pair = []
        for _ in range(2):
            relay = stack.enter_context(contextlib.closing(Relay(postgres.chosen.port)))
            address = store_for(tmp_path).replace(f":{postgres.chosen.port}/", f":{relay.port}/")
            pair.append(replica := Restarting(tmp_path, stack, store=address, takeover_seconds=2, grace_seconds=1))
            replica.relay, replica.client = relay, stack.enter_context(Client(replica.address, timeout=120))
        yield pair


def test_both_kinds_of_store_have_the_same_columns(tmp_path):
    places.serving(Settings(store=store_for(tmp_path))).close()
    found = query(
        tmp_path, "SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = 'hannan'"
    )
    expected = {(it.name, column) for it in (*tables.TABLES, tables.REVISIONS, tables.SERVERS) for column in it.columns}
    assert set(found) == expected | {("store", "format")}
    query(tmp_path, "UPDATE store SET format = 99")
    with pytest.raises(Unavailable, match="format 99, from a later release"):
        places.serving(Settings(store=store_for(tmp_path)))


def test_a_learner_goes_on_exactly_whichever_replica_takes_each_call(replicas):
    options = {"arms": 3, "budgets": [40], "horizon": 400, "max_consumption": [1], "seed": 5}
    replicas[0].client.create_learner("it", **options)
    replicas[1].client.create_online_learner("player", 3, "exp3")
    twin, player, waiting = bwk.Learner(**options), online.Learner(3, "exp3"), []
    handles = [(it.client.learner("it"), it.client.learner("player")) for it in replicas]

    def both(turn, method, *arguments):
        result = getattr(handles[turn % 2][0], method)(*arguments)
        assert result == getattr(twin, method)(*arguments)
        return result

    for turn in range(60):
        waiting += [it.id for it in both(turn, "decide_batch", 5) if it.id]
        if len(waiting) > 4:
            both(turn // 2, "observe", number := waiting.pop(1), None, [turn % 5 / 3])  # at times past its bound
            both(turn // 3, "add_reward", number, turn % 3)
            both(turn // 5, "observe_batch", [(waiting.pop(), 1, [0.1]) for _ in range(2)])
            both(turn // 7, "cancel", waiting.pop(0))
        for change in {9: [("add_arm", None, None, [0.5])], 20: [("top_up", [5]), ("retire_arm", 0)]}.get(turn, ()):
            both(turn, *change)
        assert (decision := handles[turn % 2][1].decide()) == player.decide()
        assert handles[turn // 3 % 2][1].observe(decision, cost=0.5) == player.observe(decision.id, cost=0.5)
    for learner, _ in handles:
        assert_same(learner.state(), twin.state())

    first, second = (learner for learner, _ in handles)
    assert first.decide(request_id="once") == second.decide(request_id="once")
    pytest.raises(InvalidInput, second.top_up, [1], request_id="once")
    replicas[0].client.delete_learner("it")
    pytest.raises(NotFound, second.state)
    replicas[0].client.create_learner("it", **options)
    assert (first.decide().round, second.decide().round) == (1, 2)


def test_so_does_a_learner_with_features(replicas):
    class Alternating:
        def __getattr__(self, method):
            handles.reverse()
            return getattr(handles[0], method)

    replicas[0].client.create_learner("it", **ROUTER)
    handles, twin = [it.client.learner("it") for it in replicas], bwk.Learner(**ROUTER)
    for turn in range(30):
        assert play(Alternating(), turn) == play(twin, turn)
        for learner in (Alternating(), twin):
            teach(learner, turn // 3)
    for learner in handles:
        assert bwk.Learner.restore(learner.snapshot()).saved_memory() == twin.saved_memory()


def test_budgets_hold_and_nothing_is_lost_whatever_fails(replicas, tmp_path):
    first, second = replicas

    def freeze_with_the_lock():
        first.send_signal(signal.SIGCONT)
        time.sleep(0.01)
        first.send_signal(signal.SIGSTOP)
        time.sleep(0.05)
        return any(port in first.relay.ports for (port,) in query(tmp_path, LOCK_HOLDER))

    with shopping(first.client, second.client) as shoppers:
        for index, replica in enumerate(replicas):
            shoppers.go_on(through=index)
            replica.kill()
            shoppers.go_on(0, through=1 - index)
            replica.start()

        eventually(freeze_with_the_lock)
        shoppers.go_on(0, through=1)
        first.send_signal(signal.SIGCONT)

        for _ in range(5):
            second.relay.lose_a_commit()
        shoppers.go_on()

        postgres.chosen.crash()
        try:
            eventually(lambda: "NOT_SERVING" in health(first))
        finally:
            postgres.chosen.start()
        shoppers.go_on()
        eventually(lambda: health(first) == health(second) == "SERVING\n")

        shoppers.go_on(through=0)
        first.relay.is_cut = True
        shoppers.go_on(0, through=1)
        eventually(lambda: "NOT_SERVING" in health(first))
        first.relay.is_cut = False


def health(replica):
    return CliRunner().invoke(app, ["health", "--server", replica.address]).output


def test_jobs_are_shared_and_move_from_a_replica_that_is_dead_or_frozen(replicas, tmp_path):
    first, second = replicas
    job = first.client.jobs.submit("solve", CHICKEN, request_id="once")
    assert second.client.jobs.submit("solve", CHICKEN, request_id="once").name == job.name
    assert_same(second.client.jobs.collect(job), games.solve(CHICKEN))

    second.send_signal(signal.SIGTERM)
    second.process.join()
    endless = first.client.jobs.submit("solve", RANDOM, **FOREVER)
    eventually(lambda: first.client.jobs.get(endless).progress)
    second.start()
    eventually(lambda: second.client.jobs.get(endless).progress)
    postgres.chosen.crash()
    time.sleep(2.5)  # past the takeover, which an outage must not bring about
    postgres.chosen.start()
    brief = second.client.jobs.submit("solve", CHICKEN)
    assert (second.client.jobs.collect(brief).status, first.client.jobs.get(endless).crashes) == ("converged", 0)

    def moved(replica, crashes):
        found = replica.client.jobs.get(endless)
        return (found.state, found.crashes) == ("running", crashes)

    first.send_signal(signal.SIGSTOP)
    eventually(lambda: moved(second, 1))
    first.send_signal(signal.SIGCONT)
    second.kill()
    eventually(lambda: moved(first, 2))
    assert first.client.jobs.cancel(endless).state == "cancelled"


def test_a_job_outlasts_a_database_that_is_away_when_its_answer_is_ready(replicas):
    replicas[1].send_signal(signal.SIGTERM)
    replicas[1].process.join()
    jobs = replicas[0].client.jobs
    job = jobs.submit("solve", RANDOM, **FOREVER, time_limit=1)
    eventually(lambda: jobs.get(job).progress)
    postgres.chosen.crash()
    time.sleep(1.5)
    postgres.chosen.start()
    assert (jobs.collect(job).status, jobs.get(job).crashes) == ("time_limit", 0)


def test_a_replica_of_an_earlier_release_turns_its_callers_away_with_a_hint(replicas, tmp_path):
    query(tmp_path, "UPDATE store SET format = format + 1")
    error = pytest.raises(Unavailable, replicas[0].client.learners, timeout=0.5).value
    assert ("later release" in str(error), error.retry_after is not None) == (True, True)
    eventually(lambda: "NOT_SERVING" in health(replicas[0]))


def test_long_work_is_not_taken_for_a_frozen_server(tmp_path):
    with contextlib.closing(places.serving(Settings(store=store_for(tmp_path)))) as database:
        database.begin()
        time.sleep(3.5)
        assert tables.next_number(database, "it") == 1
        database.commit()


def test_a_backup_asks_for_no_whole_log_at_once(tmp_path, monkeypatch):
    """A statement that outlasts SILENCE_SECONDS, as the count of a long log would, is taken for an outage."""
    from hannan.server.store.postgres.link import Link

    asked, execute = [], Link.execute
    monkeypatch.setattr(Link, "execute", lambda link, *given: asked.append(given[0]) or execute(link, *given))
    served(tmp_path, lambda client: client.backup(tmp_path / "copy.db"))
    assert {"LIMIT" in statement for statement in asked if "FROM decisions" in statement} == {True}


def test_bad_pages_and_lost_tables_are_damage_which_a_restore_mends(tmp_path):
    backup, place = str(sample.FORMATS / "1" / "hannan.db"), store_for(tmp_path)
    maintenance.restore(backup, place)
    query(tmp_path, "INSERT INTO servers VALUES ('dead', 1, '[]', 0)")
    where = "current_setting('data_directory'), pg_relation_filepath(unnest(ARRAY['replies', 'servers']))"
    files = [Path(*parts) for parts in query(tmp_path, f"SELECT {where}")]
    query(tmp_path, "CHECKPOINT")
    postgres.chosen.crash()
    for file in files:
        file.write_bytes(b"\xff" * file.stat().st_size)
    postgres.chosen.start()
    pytest.raises(StoreDamaged, maintenance.check, place).match("invalid page")
    assert maintenance.restore(backup, place).replaced
    assert maintenance.check(place).jobs == 1
    query(tmp_path, "DROP TABLE store")
    pytest.raises(StoreDamaged, maintenance.check, place)
    pytest.raises(StoreDamaged, places.serving, Settings(store=place))


def test_a_database_that_cannot_be_used_is_named_without_its_password(tmp_path):
    wrong = store_for(tmp_path).replace("hannan:", "hannan:s3cret")
    message = Hannan()("store", "check", wrong, code=1).stderr
    assert ("password authentication failed" in message, "s3cret" in message) == (True, False)
    assert "has no store" in Hannan()("store", "check", store_for(tmp_path), code=2).stderr
    served(tmp_path, lambda client: client.create_online_learner("it", 2))
    query(tmp_path, "DELETE FROM store")
    assert "damaged" in Hannan()("store", "check", store_for(tmp_path), code=1).stderr
