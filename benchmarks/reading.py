"""Reading a game of a million profiles in each format, beside `json.load` on the same numbers, polars and OpenSpiel.

`.outcomes.nfg` is the form of .nfg that Gambit saves, with a list of outcomes. Most of the time for any .nfg goes on
turning text into numbers. In .xlsx, and in CSV that is a matrix or is irregular, every cell becomes a Python string,
so that titles, quotes and decimal commas are understood. Use .npz, JSON or .nfg for large games.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import pyspiel

from benchmarks import inputs
from benchmarks.harness import SEED, Comparison, at_most, duration, multiple, row, table, timed
from hannan import games


def write_outcomes(game, path):
    """The form that Gambit itself saves: a list of outcomes, then each profile's number in it."""
    rows = game.array.T.reshape(-1, len(game.shape)).tolist()
    outcomes = "\n".join(f'{{ "" {", ".join(str(x).removesuffix(".0") for x in row)} }}' for row in rows)
    players, counts = '"" ' * len(game.shape), " ".join(map(str, game.shape))
    order = " ".join(map(str, range(1, len(rows) + 1)))
    path.write_text(f'NFG 1 R "" {{ {players}}} {{ {counts} }}\n{{\n{outcomes}\n}}\n{order}\n')


def load_json(path):
    with path.open() as file:
        return json.load(file)


def compare(name, payoffs, endings, folder):
    """The greatest multiple of `json.load` that JSON or .nfg takes."""
    game, greatest = games.from_payoffs(payoffs), 0
    games.write(game, folder / "baseline.json")
    baseline, _ = timed(lambda: load_json(folder / "baseline.json"), budget=0.3)
    for ending in endings:
        path = folder / f"game.{ending}"
        (write_outcomes if ending == "outcomes.nfg" else games.write)(game, path)
        seconds, back = timed(lambda: games.read(path, "payoffs"), budget=0.3)
        assert np.array_equal(back.array, game.array)
        if path.suffix in (".json", ".nfg"):
            greatest = max(greatest, seconds / baseline)
        row(f"{name}, .{ending}", duration(baseline), duration(seconds), multiple(seconds / baseline))
    return greatest


def beside_open_spiel(payoffs, path):
    """Both times, from the file to the two matrices."""

    def theirs():
        game = pyspiel.load_nfg_game(path.read_text())
        return np.stack([game.row_utilities(), game.col_utilities()])

    games.write(games.from_payoffs(payoffs), path)
    results = timed(theirs, budget=0.3), timed(lambda: games.read(path).array, budget=0.3)
    assert all(np.array_equal(array, payoffs) for _, array in results)
    return [seconds for seconds, _ in results]


def beside_polars(games_by_name, path):
    """The greatest multiple of the time that polars takes to read the same rows."""
    table(
        "Reading a CSV file with a row for each profile", "Input", "`polars.read_csv`", "Hannan", "Time, as a multiple"
    )
    ratios = []
    for name, payoffs in games_by_name.items():
        games.write(games.from_payoffs(payoffs), path)
        (theirs, _), (ours, game) = timed(lambda: pl.read_csv(path), 0.5), timed(lambda: games.read(path), 0.5)
        assert np.array_equal(game.array, payoffs)
        ratios.append(ours / theirs)
        row(name, duration(theirs), duration(ours), multiple(ratios[-1]))
    return max(ratios)


def main(quick=False):
    table("Reading a file", "Input", "`json.load`", "Hannan", "Time, as a multiple")
    text = ("json", "nfg", "outcomes.nfg")
    wide, deep = ((300, 300), (45,) * 3) if quick else ((1000, 1000), (100,) * 3)
    whole = np.random.default_rng(SEED).integers(-99, 100, (2, *wide))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        greatest = max(
            compare(f"{inputs.size(wide)}, 17 digits", inputs.opposed(wide), (*text, "npy", "csv"), folder),
            compare(f"{inputs.size(wide)}, whole numbers", whole, text, folder),
            compare(f"{inputs.size(deep)}, 2 decimals", inputs.uniform(deep).round(2), text, folder),
        )
        at_most(
            f"Reading JSON or .nfg, {inputs.size(wide)} profiles, slowest case", greatest, 3, "the time of `json.load`"
        )
        tabled = {f"{inputs.size(wide)}, 17 digits": inputs.opposed(wide), f"{inputs.size(wide)}, whole numbers": whole}
        greatest = beside_polars(tabled, folder / "game.csv")
        at_most(
            f"Reading a CSV game, {inputs.size(wide)} rows, slowest case",
            greatest,
            2,
            "the time that polars takes to read it",
        )
        with Comparison("Reading an .nfg file", "OpenSpiel") as comparison:
            for kind, payoffs in (("17 digits", inputs.opposed(wide)), ("whole numbers", whole)):
                comparison.add(f"{inputs.size(wide)}, {kind}", *beside_open_spiel(payoffs, folder / "game.nfg"))


if __name__ == "__main__":
    main("--quick" in sys.argv)
