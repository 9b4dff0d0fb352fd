"""Errors name the flag on the command line and the keyword in Python, and leave the user's own text alone."""

import ast
import inspect
import pickle
import re
import shlex
from pathlib import Path

import click
import pytest

from hannan import bwk, games, online, ranking
from hannan.cli.app import app
from hannan.cli.failures import with_flags
from hannan.client import Client
from hannan.client.channels import Endpoint
from hannan.errors import MARK, DeadlineExceeded, InvalidInput
from hannan.ranking.files.reading import Layout
from hannan.server import Settings, maintenance
from hannan.wire.errors import from_status, to_status
from tests.service.servers import server_process

ROOT = Path(__file__).parents[2]
# What each command needs to be right but for the option under test.
GOOD = {
    "solve": "crossing.json --algorithm hedge --rounds 9 --no-check",
    "bounds": "crossing.json --no-check",
    "equilibria": "crossing.json --no-check",
    "logit": "crossing.json",
    "undominated": "crossing.json",
    "verify": "crossing.json even.json",
    "rank": "log.csv",
    "simulate": "pricing.json --runs 1 --policy ucb --drift-to pricing.json",
    "evaluate": "decisions.csv --arm 0",
    "convert": "crossing.json out.json",
    "learner create": "new --arms 2 --budget 9 --max-consumption 1 --period day",
    "learner decide": "shop",
    "learner observe": "shop 1 --reward 1 --consumption 1",
    "learner add-reward": "shop 1 --reward 1",
    "learner add-arm": "shop --max-consumption 1",
    "learner learn-from": "shop decisions.csv",
    "learner retire-arm": "shop 0",
    "learner cancel": "shop 1",
    "learner top-up": "shop 1",
    "learner set-budgets": "shop 9",
    "learner set-horizon": "shop 99",
    "learner extend": "shop 1",
    "learner backup": "backup.db",
    "learner list": "",
    "learner": "shop",
    "job list": "",
    "job": "nothing",
}
BAD = {"N": "-1", "N,…": "-1", "SIZE": "-1", "float": "nan", "X,…": "nan"}  # by the option's type
BAD_TEXT = {"--request-id": "x" * 999, "--arms": "0", "--advertisers": "0", "--data": ""}
FREE = {"--title", "--service", "--sheet", "--decimal"}  # any text will do, at least until a table is read
ACCESS = {"--tls-ca", "--tls-cert", "--tls-key", "--token-file"}  # declared once for all clients, so walked in one


def commands(group=app, line=""):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from commands(command, f"{line}{name} ")
        else:
            yield line + name, command


COMMANDS = dict(commands())
OPTIONS = {it.name for command in COMMANDS.values() for it in command.params if isinstance(it, click.Option)}
KEYWORD = re.compile("|".join(rf"(?<![\w-]){name}{'' if '_' in name else '='}" for name in OPTIONS))


@pytest.fixture(scope="module")
def address():
    with server_process() as process, Client(process.address) as client:
        client.create_learner("shop", arms=2, budgets=[9], horizon=99, max_consumption=1).decide()
        client.create_learner("brief", ["a", "b"], [9, 9], 99, max_consumption=1, features=["x y"], expires_after=1e-6)
        client.learner("brief").decide()
        yield process.address


def bad_lines(name, server):
    """Each option whose value click leaves to Hannan, with a line on which only that value is bad."""
    known = name.removeprefix("job submit ")
    good = GOOD.get(known, GOOD.get(known.split()[0], ""))
    for option in COMMANDS[name].params:
        flag, is_clicks = option.opts[0], isinstance(option.type, click.Choice | click.Path)
        if not isinstance(option, click.Option) or option.is_flag or is_clicks or flag in FREE:
            continue
        if flag in ACCESS and name not in ("solve", "serve"):
            continue
        value = "" if flag in ACCESS else BAD_TEXT.get(flag, BAD.get(option.type.name, "no good,no good"))
        yield flag, [*f"{name} {good}".split(), *server, flag, value]


@pytest.mark.parametrize("name", COMMANDS)
def test_a_bad_value_of_any_option_is_refused_under_its_flag(name, hannan, address, folder, monkeypatch):
    monkeypatch.setattr("hannan.cli.commands.serve.serve", pytest.fail)
    (folder / "even.json").write_text("[[0.25, 0.25], [0.25, 0.25]]")
    (folder / "decisions.csv").write_text("arm,probability,reward,used_1\n" + "0,0.5,1,0\n1,0.5,0,1\n" * 50)
    server = next((it for it in COMMANDS[name].params if it.name == "server"), None)
    in_process = server is None or not isinstance(server.default, str)
    for place in [()] * in_process + [("--server", address)] * bool(server):
        for flag, line in bad_lines(name, place):
            if (name, flag) == ("job submit bounds", "--quantity"):  # it is found out once the job runs
                line = ["job", "collect", hannan(*line).stdout.strip(), *place]
            said = hannan(*line, code=2).stderr.splitlines()[-1]
            assert flag in said, line
            assert not KEYWORD.search(said), line


@pytest.mark.parametrize(
    ("text", "line", "advice"),
    [
        ("a,b\n1,2\n", "rank t.csv --kind matches", "give --winner …,"),
        ("team,played,won,lost,points\na,2,2,0,6\nb,2,0,2,0\n", "rank t.csv", "with --tasks …"),
        ("m;x;y\na;1,250;2\nb;3;4\n", "rank t.csv", "give --decimal . or --decimal ,"),
        ("a,b,winner\nx,y,x\n", "rank t.csv --lower-is-better", "leave out --lower-is-better,"),
        ("a,b,winner\nx,y,it's\n", "rank t.csv", "--codes " + shlex.quote("it's=tie")),
        ("1,2\n3,4\n", "solve t.csv", "--layout zero-sum or --layout symmetric, and add --costs or --payoffs"),
        ("1,2\n3,4\n", "solve t.csv --sheet one", "leave out --sheet …"),
        ("[[0.5, 0.5], [0.2, 0.8]]", "verify crossing.json -", "two strategies, give --concept nash"),
        ("", "solve crossing.json --payoffs", "leave out --payoffs"),
        ("a,b,won\nx,y,x\n", "rank t.csv --winner wn", "has no column 'wn' (did you mean 'won'?); check --winner …"),
        ("a,b,won\nx,y,x\n", "rank t.csv --first a --second c", "check --second …"),
        ("a,b,won\nx,y,1\n", "rank t.csv --pivot a,b,c", "check --pivot …"),
        ("", "solve matches.csv", "not 'novice'; if this is a match log, use `hannan rank`"),
        ("a,b,won,n\nx,y,x,2\n", "bounds t.csv", "if this is a match log, use `hannan rank`"),
        ("", "solve requests.csv", "if this is a table of requests, use `hannan simulate`"),
        ("", "learner add-reward brief 1 --reward 1 --server {}", "`hannan learner create --expires-after` sets"),
        ("", "solve crossing.json --step 1", "as in --algorithm hedge"),
        ("", "bounds crossing.json --concept nash --epsilon 1", "use --concept cce or --concept ce"),
        ("", "simulate pricing.json --drift-end 1", "with --drift-to …"),
        (
            "",
            "serve --listen 0.0.0.0:0",
            "(--token-file or --tls-client-ca) or, if something else guards it, --insecure",
        ),
        # These commands cannot say what the mark is, or can for another file only.
        ("1,250;0\n0;0\n", "verify crossing.json t.csv", "write it with no thousands"),
        ("id;reward\n1;1,250\n", "learner add-reward shop --from t.csv --server {}", "write it with no thousands"),
    ],
)
def test_advice_is_in_the_command_s_own_terms(hannan, address, folder, monkeypatch, text, line, advice):
    monkeypatch.setattr("hannan.cli.commands.serve.serve", pytest.fail)
    (folder / "t.csv").write_text(text)
    assert advice in hannan(*line.format(address).split(), code=2, stdin=text).stderr


@pytest.mark.parametrize(
    ("line", "start"),
    [
        ("simulate pricing.json --policy all --policy best", "--policy: must be one of"),
        ("simulate pricing.json --sweep-at 5,-1", "--sweep-at, item 2: "),
        ("solve crossing.json --algorithm mw --start 1,0;2,-1", "--start, list 2, item 2: "),
        ("solve crossing.json --algorithm mw --start 1;1", "--start, item 1: has 1 probability for 2 actions"),
        ("simulate sure.json --drift-to large.json", "--drift-to: rewards[0]: must be from 0 to 1"),
        ("simulate pricing.json --drift-to sure.json", "--drift-to: has 1 arm and 0 budgets,"),
        ("evaluate decisions.csv --arm 0", "LOG: is from a learner that does not explore"),
        ("evaluate narrow.csv --arm 1", "--arm: has arm 1 for the log's request number 2,"),
        ("make scheduling --capacity 1", "--capacity: has 1 number;"),
        ("learner show nobody", "NAME: there is no learner"),
        ("learner cancel shop 99", "ID: 99 is unknown"),
        ("learner retire-arm shop 2", "ARM: must be at most 1"),
        ("learner add-arm brief a --max-consumption 1", "ARM: there is already an arm"),
        ("learner add-arm brief --max-consumption 1,1,1", "--max-consumption: has 3 numbers; give one number, or one"),
        ("learner extend shop 1e18", "ROUNDS: "),
        ("learner top-up brief 2=-1", "AMOUNT, item 1: must be at least 0"),
        ("learner set-budgets brief 1=5", "BUDGET: has no amount for '2'"),
        ("learner decide brief --count 2 --feature 'x y=inf'", "--feature, 'x y': must be a finite number"),
    ],
)
def test_the_place_is_named_as_the_user_typed_it(hannan, address, folder, line, start):
    (folder / "sure.json").write_text('{"horizon": 9, "rewards": [1]}')
    (folder / "large.json").write_text('{"horizon": 9, "rewards": [2]}')
    (folder / "decisions.csv").write_text("arm,probability,reward,explore\n0,1,1,0\n")
    (folder / "narrow.csv").write_text("arm,probability,reward,allowed\n1,0.5,0,\n0,1,1,0\n")
    server = ("--server", address) * line.startswith("learner")
    assert hannan(*shlex.split(line), *server, code=2).stderr.startswith(f"Error: {start}")


def test_a_faulty_game_is_not_taken_for_another_kind_of_table(hannan, folder):
    (folder / "t.csv").write_text("north,east,north cost,east cost\nstop,stop,1,1\nstop,go,1,0\ngo,stop,0,1\n")
    assert "hannan" not in hannan("solve", "t.csv", code=2).stderr


def test_refused_rows_name_their_columns(hannan, address, folder):
    (folder / "t.csv").write_text("id,reward,used_1\n99,1,1\n1,1,-1\n")
    said = hannan("learner", "observe", "shop", "--from", "t.csv", "--server", address, code=2).stdout
    assert "row 2  id: 99 is unknown" in said
    assert "row 3  used_1: must be at least 0" in said


def test_a_change_to_a_learner_is_confirmed(hannan, address, folder):
    (folder / "past.csv").write_text("arm,reward,used_stock\nlow,1,1\n")
    for line, said in {
        "create sale --arms low,high --budget stock=5 --horizon 9 --max-consumption 1": "Created the learner sale.",
        "learn-from sale past.csv": "Learned from 1 past outcome.",
        "retire-arm sale high": "Retired arm 'high'.",
        "top-up sale 2": "Topped up this period's budgets.",
        "set-budgets sale 3": "Set the budgets for this period and those to come.",
        "set-horizon sale 2000": "Set the horizon to 2,000 rounds.",
        "extend sale 1": "Added 1 round to the horizon.",
    }.items():
        assert hannan("learner", *line.split(), "--server", address).stdout.splitlines()[0] == said


@pytest.mark.parametrize(
    ("mistake", "said"),
    [
        (lambda: bwk.from_means([1], [[1, 2]], [5], 9), "but 1 arm and 1 budget need (1, 1)"),
        (lambda: bwk.from_means([1], [1], [5], 9, arms=["a", "b"]), "has 2 names for 1 arm"),
        (lambda: bwk.Learner(2, {"stock": 5}, 9, max_consumption=1), "budgets: must be a list of numbers, not {"),
        (lambda: games.network([("a", "b", 1)], {("b", "a"): 1}), "no route leads from node b to node a; links are"),
        (lambda: ranking.rank("log.csv", counts="n"), "; check counts=…"),
    ],
)
def test_python_s_messages_read_as_sentences(mistake, said):
    with pytest.raises(InvalidInput, match=re.escape(said) + r"(?!s\b)"):
        mistake()


def test_advice_from_a_server_names_flags_to_the_command_and_keywords_to_python(hannan, address):
    line, there = ["three.json", "--concept", "nash", "--select", "best", "--no-check"], ("--server", address)
    hannan("make", "random", "--shape", "2,2,2", "-o", "three.json")
    job, batch = (hannan("job", "submit", "solve", *line, *more, *there).stdout.strip() for more in ([], ["--batch"]))
    said = hannan("solve", *line, code=2).stderr.partition("Error: ")[2].strip()
    assert said.startswith("--select: ")
    assert "use --concept ce or --concept cce," in said
    for command in (["solve", *line], ["solve", *line, "--batch"], ["job", "collect", job], ["job", "collect", batch]):
        assert said in hannan(*command, *there, code=2).output
    assert said in hannan("job", "status", job, *there).stdout
    assert said in {it["error"] for it in hannan.json("job", "list", *there)["jobs"]}

    with Client(address) as client:
        for solve in (games.solve, client.solve):
            with pytest.raises(InvalidInput, match='use concept="ce" or concept="cce",') as caught:
                solve(games.read("three.json"), concept="nash", select="best")
            assert caught.value.path == "select"
            assert str(caught.value) == f"select: {caught.value.reason}"


@pytest.mark.parametrize("text", ["time_limit", "seed=3", "a `seed=3` b", "seed", "seed.csv", "seed[0]"])
def test_the_user_s_text_is_never_taken_for_an_option(hannan, address, folder, text):
    assert hannan("solve", text, code=2).stderr.startswith(f"Error: {text}: cannot be read")
    assert hannan.json("solve", text, "--batch", "--server", address, code=2)["results"][0]["error"].startswith(text)

    (folder / "links.csv").write_text(f"from,to,time,capacity\nx,{text},1,1\n")
    (folder / "demand.csv").write_text(f"from,to,trips\n{text},x,1\n")
    assert f"from node {text} to" in hannan("solve", "links.csv", "--trips", "demand.csv", code=2).stderr

    (folder / "log.csv").write_text(f"a,b,winner\nx,y,{text}\n")
    said = hannan("rank", "log.csv", code=2).stderr
    assert f"not {text!r}; " in said
    assert f"--codes {shlex.quote(text + '=tie')} or" in said


def test_a_file_called_as_an_option_does_not_hide_the_flag(hannan, folder):
    (folder / "seed").write_bytes((folder / "crossing.json").read_bytes())
    assert hannan("solve", "seed", "--seed", "-1", code=2).stderr.startswith("Error: --seed: ")


@pytest.mark.parametrize("length", [1, 5000])
def test_advice_survives_a_pickle_and_a_status_of_any_length(length):
    context, advice = click.Context(COMMANDS["solve"]), ["use `from_tasks`", "give `time_limit=5`"]
    for error in (InvalidInput("seed", "é" * length, *advice), DeadlineExceeded("é" * length, advice=advice)):
        code, text, trailers = to_status(error)
        assert text.endswith("; use from_tasks")  # what a client in another language shows
        for copy in (pickle.loads(pickle.dumps(error)), from_status(code, text, trailers)):
            assert type(copy) is type(error)
            assert str(copy).endswith("; use from_tasks")
            assert re.fullmatch("(--seed: )?é+…?; give --time-limit 5", with_flags(copy, context))


def test_long_advice_is_shortened_on_the_wire_and_not_dropped():
    context, long = click.Context(COMMANDS["solve"]), "wait, " * 200
    with_alternative = from_status(*to_status(InvalidInput("", "is slow", "give `time_limit=5`", long)))
    assert with_flags(with_alternative, context) == "is slow; give --time-limit 5"
    assert re.fullmatch("é+…; wait, wait, .*…", str(from_status(*to_status(InvalidInput("", "é" * 999, long)))))


def literals():
    """The text of each string outside the command, with 'x' for what an f-string fills in. Docstrings don't count."""
    folders = "solvers", "server", "proto/hannan/wire", "client/hannan/client"
    for file in (file for folder in folders for file in (ROOT / folder).rglob("*.py")):
        waiting = [ast.parse(file.read_text())]
        while waiting:
            match node := waiting.pop():
                case ast.JoinedStr(parts):
                    yield file, "".join(it.value if isinstance(it, ast.Constant) else "x" for it in parts)
                case ast.Constant(str(text)):
                    yield file, text
                case _ if not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
                    waiting += ast.iter_child_nodes(node)


def test_the_library_marks_only_real_keywords_and_names_no_flag():
    public = [getattr(package, name) for package in (games, bwk, ranking, online) for name in package.__all__]
    functions = [*filter(inspect.isfunction, public), bwk.Learner, bwk.Learner.observe, online.Learner.observe]
    signatures = map(inspect.signature, [*functions, Endpoint, Settings, maintenance.copy])
    keywords = {name for it in signatures for name in it.parameters} | {*Layout.__annotations__}
    only_in_python = {"None", *ranking.__all__, *dir(games.Distribution)}
    marked = set()
    for file, text in literals():
        marked |= {mark["name"] for mark in MARK.finditer(text)} - {"x"}
        words = re.sub("`hannan [^`]*`", "", MARK.sub("", text))
        if " " in words and "CREATE " not in words:
            assert not re.search(r"(?<!\S)--[a-z]", words), file
    assert marked - only_in_python <= keywords & {*OPTIONS, "sense"}
    assert len(marked) > 20


@pytest.mark.parametrize(
    "call",
    [
        lambda: games.from_costs([[1, 2]], actions=["a", "b"]),
        lambda: games.solve(games.from_costs([[1, 2]]), algorithm=["hedge", "hedge"], rounds=3),
        lambda: games.symmetric(2, ["a"], cost=[[1, 2, 3]]),
    ],
)
def test_one_thing_is_counted_in_the_singular(call):
    with pytest.raises(InvalidInput, match=r"\b1 (player|action)\b"):
        call()


def test_several_errors_in_a_batch_are_counted_in_the_plural(hannan):
    assert hannan("solve", "gone.json", "lost.json", code=2).stdout.startswith("2 problems: 2 errors.")
