import csv
import io
import json
import random
import zipfile
from pathlib import Path

import numpy as np
import pytest

from hannan import games
from hannan.errors import InvalidInput, TooLarge
from hannan.formats.files import FORMATS, Source
from hannan.games.files.answers import distribution_document

EXAMPLES = Path(__file__).parents[2] / "examples"
NAMES = ["007", "NA", "Zoë", "=1+1", "-x", "'=", "# 1", 'a "b", c;', "two\nlines", "@x", "1,5", "total"]


def awkward_game():
    draw = np.random.default_rng(0)
    costs = draw.standard_normal((3, len(NAMES), 2, 1)) * 10.0 ** draw.integers(-300, 140, (3, len(NAMES), 2, 1))
    costs[0, :4, 0, 0] = 0.1 + 0.2, 5e-324, 2.0**63, 1.234
    actions = [NAMES, ["1", "2"], ["only"]]
    return games.from_costs(costs, title='Köln, "East"', players=["=a", "cost cutter", "3"], actions=actions)


@pytest.mark.parametrize("format", FORMATS)
def test_a_round_trip_loses_no_digit_and_no_name(format, tmp_path):
    game, path = awkward_game(), tmp_path / f"game.{format}"
    games.write(game, path)
    back = games.read(path, "costs" if format == "npy" else None)
    np.testing.assert_array_equal(back.sense.sign * back.array, game.array)
    assert back.sense == ("payoffs" if format == "nfg" else "costs")
    if format != "npy":
        for field in ("title", "players", "actions"):
            assert getattr(back.outline, field) == getattr(game.outline, field)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("shape", [(1,), (3,), (1, 1), (1, 3), (2, 2), (2, 3, 4)])
def test_every_shape_without_names(format, shape, tmp_path):
    game = games.from_payoffs(np.random.default_rng(0).integers(-5, 5, (len(shape), *shape)))
    games.write(game, tmp_path / f"game.{format}")
    back = games.read(tmp_path / f"game.{format}", "payoffs")
    np.testing.assert_array_equal(back.array, game.array)
    assert back.outline.actions is None


@pytest.mark.parametrize("format", ["json", "nfg"])
def test_a_file_long_enough_to_be_parsed_in_pieces(format, tmp_path):
    game = games.from_payoffs(np.random.default_rng(0).standard_normal((3, 30, 1, 200)))
    games.write(game, tmp_path / f"game.{format}")
    np.testing.assert_array_equal(games.read(tmp_path / f"game.{format}").array, game.array)


def test_repeated_names_keep_their_own_rows(tmp_path):
    games.write(games.from_costs([[1, 2, 3]], actions=[["a", "a", ""]]), tmp_path / "game.csv")
    back = games.read(tmp_path / "game.csv")
    assert (back.array.tolist(), back.outline.actions) == ([[1, 2, 3]], (("a", "a (2)", "3"),))


def test_no_name_becomes_a_formula(tmp_path):
    games.write(awkward_game(), tmp_path / "game.csv")
    with (tmp_path / "game.csv").open(encoding="utf-8-sig", newline="") as file:
        assert not [row[0] for row in csv.reader(file) if row and row[0][0] in "=+-@"]
    games.write(awkward_game(), tmp_path / "game.xlsx")
    assert b"<f>" not in zipfile.ZipFile(tmp_path / "game.xlsx").read("xl/worksheets/sheet1.xml")


def test_a_compact_game_expands_only_where_it_fits(tmp_path):
    small = games.auction("all-pay", [1, 0.8], [0, 0.5, 1])
    games.write(small, tmp_path / "small.nfg")
    np.testing.assert_array_equal(games.read(tmp_path / "small.nfg").array, small.dense().array)
    with pytest.raises(TooLarge, match="profiles"):
        games.write(games.auction("all-pay", [1] * 30, range(10)), tmp_path / "large.csv")
    with pytest.raises(InvalidInput, match="must end in one of json, nfg"):
        games.write(small, tmp_path / "small.doc")


@pytest.mark.parametrize("format", FORMATS)
def test_a_file_without_an_ending_is_known_by_its_content(format, tmp_path):
    games.write(games.from_payoffs([[1, 2]]), tmp_path / "game", format)
    assert games.read(tmp_path / "game", "payoffs").array.tolist() == [[1, 2]]


@pytest.mark.filterwarnings("ignore:Reading `.npy`")  # NumPy takes some damaged headers for Python 2's
@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("[cinv]*.*")), ids=lambda path: path.name)
def test_damaged_files_give_a_game_or_a_clean_error(path):
    pieces = [bytes([byte]) for byte in b'",;#\n\t 0-.[]{}\0\xff'] + [b"", b"9" * 30, b"\n\n"]
    draw = random.Random(0)
    refused = 0
    for _ in range(300):
        data = bytearray(path.read_bytes())
        for _ in range(draw.randint(1, 4)):
            at = draw.randrange(len(data) + 1)
            data[at : at + draw.choice([0, 1, 1, 1, 5, 60])] = draw.choice(pieces)
        try:
            games.read(Source(path.name, bytes(data)), "costs" if path.suffix == ".npy" else None)
        except InvalidInput:
            refused += 1
    assert refused


def saved(save, name, *arrays, **named):
    output = io.BytesIO()
    save(output, *arrays, **named)
    return Source(name, output.getvalue())


def test_arrays_as_people_save_them():
    a, b = np.arange(6).reshape(2, 3), np.ones((2, 3), ">f4")
    for source in (
        saved(np.save, "game.npy", np.asfortranarray([a, b])),
        saved(np.savez, "game.npz", a, b),
        saved(np.savez_compressed, "game.npz", row=a, column=b),
        saved(np.savez, "game.npz", game=[a, b]),
    ):
        np.testing.assert_array_equal(games.read(source, "costs").array, [a, b])
        with pytest.raises(InvalidInput, match="costs or payoffs"):
            games.read(source)
    np.testing.assert_array_equal(games.read(saved(np.save, "game.npy", a), "costs", "zero-sum").array, [a, -a])


def test_pickles_and_false_headers_are_refused():
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (2, 10**6, 10**6)})
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as file:
        file.writestr("costs.npy", header.getvalue())
    for source, message in [
        (saved(np.save, "game.npy", np.array([[{}]])), "would need pickle"),
        (saved(np.savez, "game.npz", costs=np.array([[{}]])), "would need pickle"),
        (saved(np.save, "game.npy", np.array([[1j]])), "complex128"),
        (saved(np.savez, "game.npz", costs=[[1]], player=["a"]), "did you mean 'players'"),
        (Source("game.npy", header.getvalue()), "claims 2,000,000,000,000 values"),
        (Source("game.npz", archive.getvalue()), "claims 2,000,000,000,000 values"),
        (Source("game.npy", b"1,2\n3,4"), "not an .npy file"),
    ]:
        with pytest.raises(InvalidInput, match=message):
            games.read(source, "costs")


CROSSING = games.from_costs(np.zeros((2, 2, 2)), actions=[["stop", "go"], ["stop", "go"]])
JOINT = [[0.25, 0.5], [0.25, 0]]


@pytest.mark.parametrize(
    "source",
    [
        Source("a.json", json.dumps(JOINT).encode()),
        Source("a.json", json.dumps({"joint": JOINT}).encode()),
        Source("a.json", b'{"actions": [[0, 0], [0, 1], [1, 0]], "probabilities": [0.25, 0.5, 0.25]}'),
        Source("a.json", b'{"weights": [0.5, 0.5], "strategies": [[[0.5, 0.5], [1, 0]], [[1, 0], [0, 1]]]}'),
        Source("a.csv", b"1/4,0.5\n25%,0"),
        Source("a.csv", b";Go;Stop\ngo;0;0,25\nstop;0,5;0,25"),
        saved(np.save, "a.npy", JOINT),
    ],
)
def test_answers_in_every_form_and_back(source):
    answer = games.read_distribution(source, CROSSING)
    assert answer.joint().tolist() == JOINT
    output = json.dumps({"status": "converged", "distribution": distribution_document(answer)})
    back = games.read_distribution(Source("out.json", output.encode()), CROSSING)
    assert (type(back), back.joint().tolist()) == (type(answer), JOINT)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.json", "[[1, 1], [0, 0]]", "must sum to 1"),
        ("a.json", "[1, 0, 0, 0]", r"has shape \(4,\)"),
        ("a.json", '{"joints": []}', "did you mean 'joint'"),
        ("a.json", '{"weights": [1]}', "strategies: is missing"),
        ("a.json", '{"actions": [[0, 0.5]], "probabilities": [1]}', r"actions\[0\]\[1\]"),
        ("a.csv", ",go,stpo\nstop,1,0\ngo,0,0", "has no column for the action 'stop'"),
        ("a.csv", "0,0,0\n0,1,0\n0,0,0", "is 3×3, but the game is 2×2"),
    ],
)
def test_bad_answers(name, text, message):
    with pytest.raises(InvalidInput, match=message):
        games.read_distribution(Source(name, text.encode()), CROSSING)
