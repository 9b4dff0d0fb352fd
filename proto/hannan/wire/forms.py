"""The messages whose fields are not simply their model's attributes, each with its way there and its way back.

A message holds the arguments of the model's public constructor, which does all the checking. Models are reached
through their lazy packages, so that a client imports only those that it sends.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from hannan import bwk, games, ranking
from hannan.errors import HannanError, InvalidInput
from hannan.families import COMPACT, forms
from hannan.model.bwk.features import FeatureTable
from hannan.model.games.game import Sense, dense_game, require_game
from hannan.model.games.network import checked_network
from hannan.model.words import counted
from hannan.wire.errors import error_fields

Built = TypeVar("Built")
Fields = dict[str, Any]


class Form(NamedTuple):
    """`fields` takes a value apart, and `build` makes it from the fields that a request sets."""

    fields: Callable[[Any], Fields]
    build: Callable[[Fields], Any] = dict


def inside(path: str, error: InvalidInput) -> InvalidInput:
    """The same error, as seen from the message that holds the field `path`."""
    return error.at(f"{path}.{error.path}" if error.path else path)


def _game_fields(game: games.Game) -> Fields:
    game = require_game(game)
    outline = game.outline
    if game.family not in COMPACT:
        return {
            "title": outline.title,
            "players": outline.players,
            "actions": outline.actions,
            game.sense: game.dense().array,
        }
    arguments = forms(game.family).arguments(game)
    names = {name: arguments.pop(name, None) for name in forms(game.family).NAMES}
    return {"title": outline.title, **names, game.family: arguments}


def _game(fields: Fields) -> games.Game:
    family, given = _take_one(fields, (*Sense, *COMPACT))
    if family not in COMPACT:
        return dense_game(given, Sense(family), **fields)
    for name in ("actions", "players"):
        if name not in forms(family).NAMES:
            _refuse(fields, name, family)
    try:
        arguments = forms(family).from_message(given)
    except InvalidInput as error:
        raise inside(family, error) from None
    return _built(family, forms(family).build, arguments, fields)


def _instance_fields(instance: bwk.Instance) -> Fields:
    fields = {name: getattr(instance, name) for name in ("title", "horizon", "budgets", "arms", "resources")}
    if instance.rows is not None:
        return {**fields, "rows": instance.rows}
    if instance.outcomes is None:
        return {**fields, "rewards": instance.rewards, "consumption": instance.consumption}
    return {**fields, "outcomes": {**vars(instance.outcomes), **(vars(instance.declared) if instance.declared else {})}}


def _instance(fields: Fields) -> bwk.Instance:
    form, given = _take_one(fields, ("rewards", "outcomes", "rows"))
    fields = {"budgets": [], "horizon": 0, **fields}
    if form == "rewards":
        return bwk.from_means(given, **{"consumption": [], **fields})
    _refuse(fields, "consumption", form)
    if form == "rows":
        horizon = fields.pop("horizon")
        table = _built(form, bwk.from_rows, {"rewards": [], "consumption": [], **given}, fields)
        if horizon not in (0, table.horizon):
            raise InvalidInput("horizon", f"is {horizon:,}, but the table has {counted(table.horizon, 'row')}")
        return table
    return _built(form, bwk.from_outcomes, {"probability": [], "reward": [], "consumption": [], **given}, fields)


def _results_fields(results: ranking.Results) -> Fields:
    fields: Fields = {"agents": results.agents, "read_as": results.read_as}
    if isinstance(results, ranking.MatchLog):
        return {**fields, "matches": results}
    fields["lower_is_better"] = results.lower_is_better
    if isinstance(results, ranking.TaskTable):
        return {**fields, "scores": results.values, "tasks": results.tasks}
    return {**fields, "rates" if results.kind is ranking.Kind.WIN_RATES else "scores": results.values}


def _results(fields: Fields) -> ranking.Results:
    read_as = fields.pop("read_as", "")
    return dataclasses.replace(_bare_results(fields), read_as=read_as)


def _bare_results(fields: Fields) -> ranking.Results:
    form, given = _take_one(fields, ("rates", "scores", "matches"))
    if form == "scores":
        return ranking.from_tasks(given, **fields) if "tasks" in fields else ranking.from_scores(given, **fields)
    _refuse(fields, "tasks", form)
    if form == "rates":
        return ranking.from_win_rates(given, **fields)
    _refuse(fields, "lower_is_better", form)
    return _built(form, ranking.match_log, {"first": [], "second": [], "shares": [], **given}, {"agents": [], **fields})


def _distribution(fields: Fields) -> games.Distribution:
    """Unchecked, like any that a user builds: `verify` checks it against the game."""
    form, given = _take_one(fields, ("mixture", "profiles", "table", "counts"))
    if form == "mixture":
        return games.Mixture(given.get("weights", []), tuple(given.get("strategies", ())))
    if form == "profiles":
        return games.Profiles(tuple(given.get("sizes", ())), given.get("actions", []), given.get("probabilities", []))
    if form == "counts":
        arrays = (given.get(name, []) for name in ("groups", "counts", "probabilities"))
        return games.Counts(tuple(given.get("sizes", ())), *arrays)
    return games.Table(given.get("probabilities", []))


def _distribution_fields(distribution: games.Distribution) -> Fields:
    return _one_of(distribution, "table", mixture=games.Mixture, profiles=games.Profiles, counts=games.Counts)


def _network(fields: Fields) -> games.Network:
    return checked_network(fields.get("title", ""), *(fields.get(part, {}) for part in ("nodes", "links", "demand")))


def _one_of(value: object, otherwise: str, **kinds: type) -> Fields:
    """The value in the field for its class."""
    return {next((name for name, kind in kinds.items() if isinstance(value, kind)), otherwise): value}


def _quantity_fields(quantity: object) -> Fields:
    return {"name" if isinstance(quantity, str) else "player" if isinstance(quantity, int) else "table": quantity}


def _solution_fields(solution: object) -> Fields:
    if isinstance(solution, HannanError):
        return {"error": error_fields(solution)}
    return _one_of(solution, "instance", game=games.Result, network=games.Assignment)


def _take_one(fields: Fields, names: Sequence[str]) -> tuple[str, Any]:
    """Remove the one of `names` that is set."""
    present = [name for name in names if name in fields]
    if not present:
        raise InvalidInput("", f"needs {', '.join(names[:-1])} or {names[-1]}")
    if len(present) > 1:
        raise InvalidInput("", f"has both {present[0]} and {present[1]}; keep one")
    return present[0], fields.pop(present[0])


def _refuse(fields: Fields, name: str, form: str) -> None:
    if name in fields:
        raise InvalidInput(name, f"cannot be set together with {form}")


def _built(path: str, constructor: Callable[..., Built], inner: Fields, outer: Fields) -> Built:
    """Call a constructor with the fields of the message at `path`, and those of the message around it."""
    try:
        return constructor(**inner, **outer)
    except InvalidInput as error:
        if error.path.split(".")[0].split("[")[0] in inner:
            raise inside(path, error) from None
        raise


FORMS = {
    "Game": Form(_game_fields, _game),
    "Network": Form(lambda network: dict(vars(network)), _network),
    "Instance": Form(_instance_fields, _instance),
    "FeatureTable": Form(lambda table: dict(vars(table)), lambda fields: FeatureTable.checked(**fields)),
    "Log": Form(lambda log: dict(vars(log)), lambda fields: bwk.Log.checked(**fields)),
    "Results": Form(_results_fields, _results),
    "Distribution": Form(_distribution_fields, _distribution),
    "Quantity": Form(_quantity_fields, lambda fields: _take_one(fields, ("name", "player", "table"))[1]),
    "Problem": Form(
        lambda problem: _one_of(problem, "instance", game=games.Game, network=games.Network),
        lambda fields: _take_one(fields, ("game", "network", "instance"))[1],
    ),
    "Solution": Form(_solution_fields),
}
