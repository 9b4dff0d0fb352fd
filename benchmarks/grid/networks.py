"""Road networks: square grids of two-way streets, with random demand between zones.

Solves go to the default gap of 1e-10.
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np
import polars

from benchmarks import inputs
from benchmarks.grid.features import Calls, Feature, as_json, calling
from benchmarks.grid.measuring import main
from hannan import games

LINKS, PAIRS = (48, 2_500, 25_000), (25, 10_000, 100_000)


def features():
    yield Feature("Solve, 50 zones", "links", LINKS, calling("solve", town, time_limit=None))
    yield Feature("Solve, 2,500 links", "pairs of zones", PAIRS, calling("solve", _many_zones, time_limit=None))
    yield Feature("Bounds, 50 zones", "links", (48, 1_000, 10_000), calling("bounds", town, time_limit=None))
    yield Feature("One round, `--json`", "links", LINKS, partial(as_json, one_round("solve")))
    for form, write in (("TNTP", _write_tntp), ("CSV", _write_tables), ("JSON", _write_json)):
        yield Feature(f"Read {form}, with 10 pairs of zones a link", "links", LINKS, partial(_read, write))
    for form in ("csv", "xlsx"):
        yield Feature(f"One round, and its flows as .{form}", "links", LINKS, partial(_flows, form))


def _side(links):
    return round(math.sqrt(links) / 2 + 0.5)


def town(links, seed, zones=50):
    return games.network(*inputs.streets(side := _side(links), min(zones, side**2), seed), _junctions(side))


def one_round(method):
    """For timing what is done with an answer, which takes as long whatever its gap."""
    return calling(method, town, tolerance=1)  # which any routing meets


def _junctions(side):
    return {node: divmod(node, side) for node in range(side**2)}


def _many_zones(pairs, seed):
    return town(2_500, seed, math.isqrt(pairs))


def _write_tntp(links, demand, folder):
    """The format numbers the zones first, from 1."""
    zones, nodes = np.unique(demand["from"]), np.unique(links["from"])
    number = np.argsort(np.append(zones, np.setdiff1d(nodes, zones))) + 1
    counts = {"ZONES": len(zones), "NODES": len(nodes), "LINKS": len(links["from"])}
    lines = [
        *(f"<NUMBER OF {name}> {count}" for name, count in counts.items()),
        "<FIRST THRU NODE> 1",
        "<END OF METADATA>",
    ]
    rows = zip(number[links["from"]], number[links["to"]], links["capacity"], links["time"], strict=True)
    lines += [
        f"\t{tail}\t{head}\t{capacity:.2f}\t1\t{time:.3f}\t0.15\t4\t0\t0\t1\t;" for tail, head, capacity, time in rows
    ]
    (path := folder / "town_net.tntp").write_text("\n".join(lines))
    ends, lines = number[demand["to"][: len(zones)]], [f"<NUMBER OF ZONES> {len(zones)}", "<END OF METADATA>"]
    for origin, trips in zip(ends, demand["trips"].reshape(len(zones), -1), strict=True):
        lines += [f"Origin {origin}", " ".join(map("{} : {:.3f};".format, ends.tolist(), trips.tolist()))]
    (folder / "town_trips.tntp").write_text("\n".join(lines))
    return path


def _write_tables(links, demand, folder):
    polars.DataFrame(links).write_csv(path := folder / "town_links.csv")
    polars.DataFrame(demand).write_csv(folder / "town_trips.csv")
    return path


def _write_json(links, demand, folder):
    games.write(games.network(links, demand), path := folder / "town.json")
    return path


def _read(write, case):
    """The command cannot only read, so it has no time here."""
    side = _side(case.size)
    path = write(*inputs.streets(side, min(math.isqrt(10 * case.size), side**2), case.seed), case.folder)
    return Calls(lambda: games.read(path) if path.suffix == ".json" else games.read_network(path))


def _flows(form, case):
    calls, path = one_round("solve")(case), case.folder / f"flows.{form}"
    return replace(
        calls,
        library=lambda: games.write_flows(calls.library(), path),
        client=lambda: games.write_flows(calls.client(), path),
        command=lambda: [*calls.command(), "--flows", path],
    )


if __name__ == "__main__":
    main(features())
