import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from hannan import games
from hannan.errors import HannanError, InvalidInput, TooLarge
from hannan.formats import files
from hannan.formats.files import Source

EXAMPLES = Path(__file__).parents[2] / "examples"
PADDING = " " * 100_000  # long files take a quicker parser


def read(text):
    return games.read(Source("game.json", text.encode()))


@pytest.mark.parametrize("padding", ["", PADDING], ids=["short", "long"])
def test_a_dense_game_with_names_and_a_byte_order_mark(padding):
    game = read("\ufeff" + (EXAMPLES / "crossing.json").read_text() + padding)
    assert game.array.tolist() == [[[1, 1], [0, 5]], [[1, 0], [1, 5]]]
    assert (game.sense, game.outline.title, game.outline.players) == ("costs", "Crossing", ("north", "east"))


@pytest.mark.parametrize("padding", ["", PADDING], ids=["short", "long"])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"costs":\n [[1, 2],]}', "line 2, column (9|10): is not valid JSON"),
        ('{"costs": [[1]], "costs" : [[2]]}', "costs: is given more than once"),
        ('{"Payofs": [[1]]}', "Payofs: is not a known key; did you mean 'payoffs'"),
        ('{"costs": [[1]], "payoffs": [[1]]}', "has both costs and payoffs"),
        ('{"title": "x"}', "needs one of costs, payoffs"),
        ("[[1, 2]]", "must be a JSON object"),
        ('{"costs": [[1, NaN]]}', r"costs\[0\]\[1\]: must be a finite number"),
        ('{"costs": [[-Infinity, 1]]}', r"costs\[0\]\[0\]: must be a finite number"),
        ('{"costs": [[1, -1e999]]}', r"costs\[0\]\[1\]: must be a finite number"),
        ('{"costs": [[[1, 2.5]], [[3, false]]]}', r"costs\[1\]\[0\]\[1\]: must be a number, not false"),
        ('{"costs": [[1, "2"]]}', r"costs\[0\]\[1\]: must be a number"),
        ('{"costs": [[[1, 2]], [[3]]]}', r"costs\[1\]\[0\]: has 1 entry"),
        ('{"costs": [[[1, 2], [3]], [[4], [5, 6]]]}', r"costs\[0\]\[1\]: has 1 entry"),
        ('{"costs": [[[1], []], [[2], [3]]]}', r"costs\[0\]\[1\]: has 0 entries"),
        ('{"costs": [[[1]], 2]}', r"costs\[1\]: must be a list"),
        ('{"costs": [[[1]], [[-1e999]]]}', r"costs\[1\]\[0\]\[0\]: must be a finite number"),
        ('{"costs": [[1]], "title": "\\ud800"}', "half of a UTF-16 surrogate pair"),
        ('{"auction": {"rule": "all-pay", "values": [true], "bids": [1]}}', r"auction.values\[0\]: must be a number"),
        ('{"auction": {"rule": "dutch", "values": [1], "bids": [1]}}', "auction.rule: must be one of"),
        ('{"auction": {}, "players": []}', "players: only a title may stand beside auction"),
        ('{"congestion": {"resources": {"a": [1], "a": [2]}, "players": []}}', "congestion.resources.a: is given more"),
        (
            '{"congestion": {"resources": {"a": [1]}, "players": [{"routes": [["b"]]}]}}',
            r"congestion.players\[0\].routes\[0\]\[0\]: 'b' is not one",
        ),
        ('{"polymatrix": {"edges": [3]}}', r"polymatrix.edges\[0\]: must be a JSON object"),
    ],
)
def test_faults_name_their_place(text, message, padding):
    with pytest.raises(InvalidInput, match=rf"^game\.json: .*{message}"):
        read(text + padding)


@pytest.mark.parametrize("key", ["costs", "title", "players", "actions"])
def test_absurd_nesting_is_refused_at_any_depth(key):
    for depth in [*range(40, 1100, 3), 100_000]:
        document = {"costs": "[[1]]", key: "[" * depth + "]" * depth}
        with pytest.raises(InvalidInput):
            read("{" + ", ".join(f'"{name}": {value}' for name, value in document.items()) + "}")


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "vast.json").open("wb") as file:
        file.truncate(files.MAX_BYTES + 1)
    with pytest.raises(TooLarge, match="limit of 2 GiB"):
        games.read(tmp_path / "vast.json")


@pytest.mark.parametrize("text", ['{"payoffs": [[1, 2]]}', 'NFG 1 R "" { "a" } { 2 } 1 2', "a,a payoff\nx,1\ny,2"])
def test_standard_input_is_known_by_its_content(text, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    assert games.read("-").array.tolist() == [[1, 2]]


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "game.json").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(HannanError, match="No space left"):
        games.write(games.from_costs([[1]]), tmp_path / "game.json")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_writing_keeps_a_link_and_the_file_mode(tmp_path):
    target, link = tmp_path / "game.json", tmp_path / "link.json"
    target.touch(mode=0o600)
    link.symlink_to(target)
    games.write(games.from_costs([[1]]), link)
    assert link.is_symlink()
    assert (json.loads(target.read_text()), target.stat().st_mode & 0o777) == ({"costs": [[1]]}, 0o600)


def test_the_compact_forms():
    roads = read("""{"congestion": {"resources": {"bridge": [0, 0.5], "ring": [1]},
                     "players": [{"count": 2, "weight": 3, "routes": [["bridge"], ["ring"]]}]}}""")
    assert roads.dense().array[0].tolist() == [[3, 1.5], [1, 1]]
    sale = read('{"auction": {"rule": "first-price", "values": [1, 0.5], "bids": [0, 0.5]}}')
    assert sale.dense().array[0].tolist() == [[0.5, 0], [0.5, 0.25]]
    line = read("""{"polymatrix": {"players": ["a", "b", "c"], "edges": [
        {"between": ["a", "b"], "costs": [[[1], [2]], [[3], [4]]]},
        {"between": [2, 0], "costs": [[[5, 6]], [[7, 8]]]}]}}""")
    np.testing.assert_array_equal(line.dense().flat, [[8, 10], [3, 4], [5, 6]])


def test_reading_json_loads_nothing_heavy():
    code = f"""import sys; from hannan import games; games.read({str(EXAMPLES / "crossing.json")!r})
print([name for name in ("numba", "scipy", "msgspec", "python_calamine", "xlsxwriter") if name in sys.modules])"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"
