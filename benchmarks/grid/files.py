"""Reading and writing a game of three players. The command is `hannan convert`, to or from .npz."""

from functools import partial

import polars

from benchmarks.grid.correlated import three_players
from benchmarks.grid.features import Calls, Feature, saved
from benchmarks.grid.measuring import main
from hannan import games


def features():
    for form in ("json", "nfg", "npz", "csv", "xlsx"):
        sizes = {"xlsx": (27, 1_000, 10_000), "csv": (27, 10_000, 100_000)}.get(form, (27, 30_000, 300_000))
        yield Feature(f"Read .{form}", "profiles", sizes, partial(_read, form))
        yield Feature(f"Write .{form}", "profiles", sizes, partial(_write, form))
    yield Feature("Read .parquet", "profiles", (27, 30_000, 300_000), partial(_read, "parquet"))


def _read(form, case):
    game, path = three_players(case.size, case.seed), case.folder / f"game.{form}"
    if form == "parquet":
        games.write(game, text := path.with_suffix(".csv"))
        polars.read_csv(text).write_parquet(path)
    else:
        games.write(game, path)
    return Calls(lambda: games.read(path), command=lambda: ["convert", path, case.folder / "output.npz"])


def _write(form, case):
    game, path = three_players(case.size, case.seed), case.folder / f"output.{form}"
    return Calls(lambda: games.write(game, path), command=lambda: ["convert", saved(game, case), path])


if __name__ == "__main__":
    main(features())
