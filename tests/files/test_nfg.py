import dataclasses
import json
import random
from pathlib import Path

import numpy as np
import pytest

from hannan import games
from hannan.errors import InvalidInput
from hannan.formats.files import Source
from tests.reference import extremes

CASES = Path(__file__).parents[1] / "cases"
COUNTS, NAMES = "{ 3 2 }", '{ { "u" "m" "" } { "l" "l" } } "a {comment}"'
PAYOFFS = "1 3. .5 1/4 2.5E-1 1e+2 0 0 -1 -2 1 3"
OUTCOMES = '{ { "a \\"}" 1, 3. } { "" .5 1/4 } {"{"2.5E-1,1e+2} { "" -1, -2 } }\n1 2 3 0 4 1'


def read(text):
    return games.read(Source("game.nfg", text.encode() if isinstance(text, str) else text))


@pytest.mark.parametrize("actions", [COUNTS, NAMES])
@pytest.mark.parametrize("body", [PAYOFFS, OUTCOMES])
def test_either_body_follows_either_header(actions, body):
    game = read(f'\ufeffNFG 1 D "say \\"Zoë\\"" {{ "a" "b" }}\r\n{actions}\r\n{body}')
    assert game.array.tolist() == [[[1, 0], [0.5, -1], [0.25, 1]], [[3, 0], [0.25, -2], [100, 3]]]
    assert (game.sense, game.outline.title) == ("payoffs", 'say "Zoë"')
    assert game.outline.actions == (None if actions == COUNTS else (("u", "m", ""), ("l", "l")))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{ 1 1 } 1", "has 1 payoff, but needs 2, for 1 profile of 2 players"),
        ("{ 1 1 }", "has 0 payoffs"),
        ("{ 1 0 }", "line 2: expected a number of actions"),
        ("{ 1 1 1 } 1 2", "line 2: expected } after the actions of 2 players, but found '1'"),
        ("{ 1 1 }\n1\nnan", "line 4: 'nan' is not a number"),
        ("{ 1 1 }\n1/0 1", "line 3: '1/0' is not a number"),
        ("{ 1 1 }\n1 1e999", "line 3: '1e999' is not a number"),
        pytest.param("{ 1 1 } 1 " + "1" * 10**6 + "x", "'1111.* is not a number", id="a long word"),
        pytest.param('{ 1 1 } "' + 'a\\"' * 10**6, "unclosed quotation mark", id="many escapes"),
        ("{ 1 1 }\n1 true", "line 3: 'true' is not a number"),
        ('{ 1 1 } "open\n1 2', "line 2: .*unclosed quotation mark"),
        ('{ 1 1 } { { "" 1 2 } }\n2', "line 3: there is no outcome 2; the last is 1"),
        ('{ 1 1 } { { "" 1 2 } }\n0.5', "line 3: there is no outcome 0.5"),
        ('{ 1 1 } { { "" 1 2 } } 1 1', "has 2 outcome numbers for 1 profile"),
        ('{ 1 1 } {\n{ "" 1 2 3 }\n{ "" 1 } } 1', "line 3: each outcome needs 2 payoffs"),
        ('{ 1 1 } { { "" 1 2 } 1', "braces of the outcomes do not match"),
        ("{ 99999999999 99999999999 } 1 2", "claims 1.0e22 profiles"),
        ("{ 100000 100000 } { } 0", "claims 10,000,000,000 profiles"),
    ],
)
def test_faults_name_their_line(text, message):
    with pytest.raises(InvalidInput, match=message):
        read('NFG 1 R "" { "a" "b" }\n' + text)


def check_expected(folder):
    expectations = json.loads((folder / "expected.json").read_text())
    paths = list(folder.glob("*.nfg"))
    assert paths
    for path in paths:
        expected = expectations[path.name]
        if expected.get("rejected"):
            with pytest.raises(InvalidInput, match="payoffs, but"):
                games.read(path)
            continue
        game = games.read(path)
        assert list(game.shape) == expected.get("shape", [2, 2])
        for concept in ("cce", "ce"):
            found = extremes(-game.array, game.array.sum(axis=0), concept)
            np.testing.assert_allclose(
                found, expected[f"{concept}_total"], atol=1e-7 * np.ptp(game.array), err_msg=path.name
            )


def test_the_awkward_cases():
    check_expected(CASES)


def test_gambits_own_games(public_data):
    check_expected(public_data / "gambit")


def test_open_spiels_exports(public_data):
    assert games.read(public_data / "open_spiel/sample.nfg").array[1].tolist() == [[1, 1], [2, 3], [2, 0]]
    assert games.read(public_data / "open_spiel/matching_pennies_3p.nfg").array[:, 0, 0, 0].tolist() == [1, 1, -1]


def test_what_is_written_avoids_what_gambit_refuses(tmp_path):
    game = games.from_costs(
        [[1e22, 0, -2.5e-7]], title="ends in \\", players=["東"], actions=[["Zoë", "Zoe", " a\n b"]]
    )
    games.write(game, tmp_path / "game.nfg")
    text = (tmp_path / "game.nfg").read_bytes()
    assert text.isascii()
    assert text.startswith(b'NFG 1 R "ends in" { "(2)" }\n{ { "Zoe (3)" "Zoe" "a b" } }')
    assert games.read(tmp_path / "game.nfg").outline == dataclasses.replace(game.outline, sense="payoffs")
    assert text.split()[-3:] == [b"-1e22", b"0.0", b"2.5e-7"]


def test_fuzzed_files_give_a_game_or_a_clean_error():
    pieces = [b"{", b"}", b'"', b"\\", b" ", b",", b"0", b"-", b"/", b".", b"e", b"9" * 30, b"\0", b"\xff", b"]", b""]
    draw = random.Random(0)
    games_read = 0
    for _ in range(5000):
        header, body = draw.choice([COUNTS, NAMES]), draw.choice([PAYOFFS, OUTCOMES, "1 2 3 4 5 6 7 8 9 0 1 2"])
        data = bytearray(f'NFG 1 R "t" {{ "a" "b" }} {header} {body}'.encode())
        for _ in range(draw.randint(1, 3)):
            at = draw.randrange(len(data) + 1)
            data[at : at + draw.choice([0, 0, 1, 1, 5, 200])] = draw.choice(pieces)
        try:
            game = read(bytes(data))
        except InvalidInput:
            continue
        assert np.isfinite(game.array).all()
        games_read += 1
    assert 100 < games_read < 4000
