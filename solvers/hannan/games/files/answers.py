"""Files about a game's profiles: the answers that `solve` writes and `verify` reads, and quantities for `bounds`."""

import math

import numpy as np

from hannan.errors import InvalidInput
from hannan.formats.documents import Document, entries, fields, mapping, numbers, parse_json
from hannan.formats.files import TABLE_FORMATS, TABLE_OPTIONS, FilePath, Source, load
from hannan.formats.tables import Sheet, is_number, read_sheet
from hannan.model.arrays import Floats, as_floats
from hannan.model.games.counts import Counts
from hannan.model.games.distributions import Distribution, Mixture, Profiles, Table, as_distribution
from hannan.model.games.game import Game, Outline

_COUNTS = "groups", "counts", "probabilities"


def read_distribution(path: FilePath | Source, game: Game) -> Distribution:
    """Read a distribution over the profiles of `game` from JSON, an .npy file, or a matrix in a table."""
    with load(path).located(lacking=TABLE_OPTIONS) as source:
        if source.format == "json":
            answer = _from_document(parse_json(source), game.shape)
        else:
            answer = Table(_array(source, game.outline))
        return as_distribution(answer, game.shape)


def read_array(path: FilePath | Source, game: Game) -> Floats:
    """Read one number for each profile of `game` from nested JSON lists, an .npy file, or a matrix in a table."""
    with load(path).located(lacking=TABLE_OPTIONS) as source:
        return _array(source, game.outline)


def _array(source: Source, outline: Outline) -> Floats:
    finite = not outline.banned  # what lies at a banned action is for `verify` and `bounds` to judge
    if source.format == "json":
        return numbers(parse_json(source), "", finite=finite)
    if source.format == "npy":
        from hannan.games.files.arrays import parse_npy

        return as_floats(parse_npy(source.data), "", finite=finite)
    if source.format in TABLE_FORMATS:
        return _from_matrix(read_sheet(source), outline)
    raise InvalidInput("", f"must be JSON, .npy or a table, not .{source.format}")


def distribution_document(distribution: Distribution) -> Document:
    """The distribution as plain data, in the form in which it is held."""
    if isinstance(distribution, Mixture):
        strategies = [strategy.tolist() for strategy in distribution.strategies]
        return {"weights": distribution.weights.tolist(), "strategies": strategies}
    if isinstance(distribution, Profiles):
        return {"actions": distribution.actions.tolist(), "probabilities": distribution.probabilities.tolist()}
    if isinstance(distribution, Counts):
        return {name: getattr(distribution, name).tolist() for name in _COUNTS}
    return {"joint": distribution.joint().tolist()}


def _from_document(value: object, shape: tuple[int, ...]) -> Distribution:
    if isinstance(value, dict) and "distribution" in value:  # the output of `solve`
        value = mapping(value, "")["distribution"]
    if not isinstance(value, dict):
        return Table(numbers(value, "joint"))
    fields(value, "", optional=("joint", "weights", "strategies", "actions", *_COUNTS))
    if "groups" in value or "counts" in value:
        return Counts(shape, *(numbers(fields(value, "", _COUNTS)[name], name) for name in _COUNTS))  # type: ignore[arg-type]
    if "weights" in value or "strategies" in value:
        fields(value, "", ("weights", "strategies"))
        strategies = tuple(numbers(item, path) for path, item in entries(value["strategies"], "strategies"))
        return Mixture(numbers(value["weights"], "weights"), strategies)
    if "actions" in value or "probabilities" in value:
        fields(value, "", ("actions", "probabilities"))
        actions = numbers(value["actions"], "actions")  # as_distribution sees that they are whole
        return Profiles(shape, actions, numbers(value["probabilities"], "probabilities"))  # type: ignore[arg-type]
    return Table(numbers(fields(value, "", ("joint",))["joint"], "joint"))


def _from_matrix(sheet: Sheet, outline: Outline) -> Floats:
    """The game's shape shows whether there are labels, and those that are its actions may come in any order."""
    if len(outline.shape) > 2:
        raise InvalidInput(
            "", f"is a matrix, which suits two players, but the game has {len(outline.shape)}; use JSON or .npy"
        )
    height, width = outline.shape[0], math.prod(outline.shape[1:])
    header, labels = sheet.height - height, sheet.width - width
    if header not in (0, 1) or labels not in (0, 1) or (header + labels and is_number(sheet.rows[0][0])):
        raise InvalidInput("", f"is {sheet.height}×{sheet.width}, but the game is {height}×{width}")
    rows, columns = list(range(header, sheet.height)), list(range(labels, sheet.width))
    if outline.actions and labels:
        rows = [rows[k] for k in _by_name([sheet.rows[i][0] for i in rows], outline.actions[0], "row")]
    if outline.actions and header and len(outline.shape) == 2:
        columns = [columns[k] for k in _by_name(sheet.rows[0][labels:], outline.actions[1], "column")]
    return np.reshape(sheet.numbers(rows, columns, infinite=bool(outline.banned)), outline.shape)


def _by_name(labels: list[str], actions: tuple[str, ...], of: str) -> list[int]:
    """The position of each action among the labels. Labels that share no name with the game stay in order."""
    given, wanted = [label.casefold() for label in labels], [name.casefold() for name in actions]
    lines = {label: line for line, label in enumerate(given)}
    if given == wanted or lines.keys().isdisjoint(wanted):
        return list(range(len(given)))
    for name in actions:
        if name.casefold() not in lines:
            raise InvalidInput("", f"has no {of} for the action {name[:40]!r}")
    if len(lines) < len(given):
        raise InvalidInput("", f"has repeated names, so each {of} must be in the game's order")
    return [lines[name] for name in wanted]
