import pytest

from hannan.client import Client
from tests.scaling.parts import wait_until
from tests.service.samples import RANDOM
from tests.service.servers import server_process


@pytest.fixture
def there():
    with server_process() as process:
        yield "--server", process.address


def test_collecting_answers_as_the_command_would(hannan, there, folder):
    for line, code in (
        ("solve price-war.json --select best --no-check", 0),
        ("solve price-war.json --algorithm mw --rounds 9 --no-check", 0),
        ("solve price-war.json --algorithm mw --rounds 9 --tolerance 1e-9 --no-check", 3),
        ("solve price-war.json --concept nash --select gini --no-check", 2),
        ("solve price-war.json pricing.json --concept nash --select gini --no-check", 2),
        ("equilibria price-war.json --no-check", 0),
        ("logit price-war.json --precision 0.1", 0),
        ("undominated price-war.json --weak", 0),
        ("bounds price-war.json --no-check", 0),
        ("bounds commute.json --concept ce --no-check", 0),
        ("solve town_links.csv --rounds 1 --no-check", 3),
        ("bounds town_links.csv --no-check", 0),
        ("rank log.csv --resamples 20", 0),
        ("simulate pricing.json --runs 2", 0),
    ):
        expected = hannan(*line.split(), code=code)
        name = hannan("job", "submit", *line.split(), *there).stdout.strip()
        collected = hannan("job", "collect", name, *there, code=code)
        assert collected.stdout == expected.stdout
        assert expected.stderr.endswith(collected.stderr)  # after any notice of compiling
    assert hannan.json("job", "collect", name, *there).keys() == hannan.json(*line.split()).keys()
    assert hannan.json("job", "list", *there)["jobs"][0]["title"] == "simulate pricing.json"


def test_a_job_from_python_exits_as_its_limits_say(hannan, there):
    with Client(there[1]) as client:
        for limits, code in (({}, 0), ({"tolerance": 1e-9}, 3)):
            for method, problem in (("solve", RANDOM), ("solve_batch", [RANDOM])):
                job = client.jobs.submit(method, problem, algorithm="mw", rounds=9, **limits)
                hannan("job", "collect", job.name, *there, code=code)


def test_watching_cancelling_and_deleting(hannan, there):
    assert "gone.json" in hannan("job", "submit", "solve", "crossing.json", "gone.json", *there, code=2).stderr
    endless = "solve", "crossing.json", "--algorithm", "mw", "--rounds", "1e10", "--request-id", "once"
    (name,) = {hannan.json("job", "submit", *endless, *there)["name"] for _ in range(2)}
    wait_until(lambda: hannan.json("job", "status", name, *there)["progress"])
    assert "Progress" in hannan("job", "status", name.removeprefix("operations/"), *there).stdout
    assert "still running" in hannan("job", "collect", name, "--timeout", "0.05", *there, code=1).stderr
    assert "cancelled" in hannan("job", "cancel", name, *there).stdout
    assert "cancelled" in hannan("job", "watch", name, *there).stdout
    assert "cancelled" in hannan("job", "collect", name, *there, code=1).stderr
    hannan("job", "delete", name, *there)
    assert "no job" in hannan("job", "status", name, *there, code=2).stderr
    assert hannan("job", "list", *there).stdout == "There are no jobs.\n"
