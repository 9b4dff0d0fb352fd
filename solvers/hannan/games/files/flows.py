"""A solved network's links as a table."""

import os
from typing import Any

import numpy as np

from hannan.errors import FileName, InvalidInput
from hannan.formats.files import FilePath, format_of, save
from hannan.games.files.formats import table_bytes
from hannan.model.games.traffic import Assignment, NetworkBounds

_FORMATS = "csv", "tsv", "xlsx"


def write_flows(result: Assignment | NetworkBounds, path: FilePath) -> None:
    """Write a row for each link, in the order given, to a .csv, .tsv or .xlsx file. "-" is CSV on standard output."""
    if not isinstance(result, Assignment | NetworkBounds):
        raise InvalidInput("result", f"must come from solving a road network, not be a {type(result).__name__}")
    format, columns = flows_format(path, FileName(os.fspath(path))), link_columns(result)
    save(path, table_bytes([list(columns), *zip(*(each.tolist() for each in columns.values()), strict=True)], format))


def flows_format(path: FilePath, place: str) -> str:
    if (format := "csv" if path == "-" else format_of(path)) is None or format not in _FORMATS:
        raise InvalidInput(place, f"must end in one of {', '.join(_FORMATS)}")
    return format


def link_columns(result: Assignment | NetworkBounds) -> dict[str, Any]:
    found = result if isinstance(result, Assignment) else result.equilibrium
    links, nodes = found.links, np.array(found.nodes.names, dtype=object)
    columns: dict[str, Any] = {"from": nodes[links.tails], "to": nodes[links.heads]}
    if links.names:
        columns["name"] = np.array(links.names, dtype=object)
    columns |= {"flow": found.flows, "time": found.times, "cost": found.costs, "slowdown": found.slowdowns}
    if isinstance(result, NetworkBounds):
        optimum = result.at_optimum
        columns |= {"optimal_flow": optimum.flows, "optimal_time": optimum.times, "optimal_toll": result.tolls}
    return columns
