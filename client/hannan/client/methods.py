"""The clients' computations: check the arguments as the library does, and say what to send.

What only one method needs is imported inside it, so that the client starts quickly.
"""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, Unpack, overload

from hannan import bwk, games, ranking
from hannan.client.computation import Computation
from hannan.errors import HannanError, InvalidInput
from hannan.model.arrays import as_floats
from hannan.model.games.bounds import BoundsOptions
from hannan.model.games.distributions import as_distribution, as_product
from hannan.model.games.game import require_game
from hannan.model.games.options import LogitOptions, SolveOptions, Steering
from hannan.model.games.traffic import NetworkOptions
from hannan.runtime.driver import Progress
from hannan.wire import calls
from hannan.wire.arguments import PLURALS
from hannan.wire.forms import Fields

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from hannan.client.keywords import (
        BoundsKeywords,
        CallKeywords,
        EquilibriaKeywords,
        GameKeywords,
        LogitKeywords,
        RankKeywords,
        SimulateKeywords,
        SolveKeywords,
        TimedKeywords,
        VerifyKeywords,
    )
    from hannan.ranking.files.reading import Rankable

ForGame = TypeVar("ForGame", covariant=True)
ForNetwork = TypeVar("ForNetwork", covariant=True)
ForInstance = TypeVar("ForInstance", covariant=True)


class Solve(Protocol[ForGame, ForNetwork, ForInstance]):
    """The signatures of a client's `solve`."""

    @overload
    def __call__(
        self, game: games.Game, /, concept: str = ..., select: str = ..., **options: Unpack[GameKeywords]
    ) -> ForGame: ...
    @overload
    def __call__(self, network: games.Network, /, **options: Unpack[SolveKeywords]) -> ForNetwork: ...
    @overload
    def __call__(self, instance: bwk.Instance, /, **options: Unpack[SolveKeywords]) -> ForInstance: ...


class Bound(Protocol[ForGame, ForNetwork]):
    """The signatures of a client's `bounds`."""

    @overload
    def __call__(
        self,
        game: games.Game,
        quantity: str | int | ArrayLike | None = ...,
        concept: str = ...,
        **options: Unpack[BoundsKeywords],
    ) -> ForGame: ...
    @overload
    def __call__(self, game: games.Network, **options: Unpack[BoundsKeywords]) -> ForNetwork: ...


def solve(problem: games.Game | games.Network | bwk.Instance, /, *arguments: Any, **options: Any) -> Computation[Any]:
    """`games.solve` for a game or a network, and `bwk.solve` for an instance."""
    own, call = _split(options)
    if isinstance(problem, games.Game | games.Network):
        steering = {name: own.pop(name) for name in Steering.__dataclass_fields__ if name in own}
        if isinstance(problem, games.Network):
            limits = NetworkOptions.of_solve(SolveOptions.checked(*arguments, **own), Steering.checked(**steering))
            return Computation(calls.SOLVE_NETWORK, [{"game": problem, **_fields(limits)}], **call)
        fields = {"game": problem, **_fields(checked := SolveOptions.checked(*arguments, **own))}
        if steering:  # checking rescales a start, so the original goes, to be rescaled only once
            fields |= vars(Steering.checked(**steering).suiting(checked, problem.shape))
            fields["start"] = fields["start"] and [as_floats(each, "start") for each in steering["start"]]
        is_small = isinstance(problem, games.DenseGame) and not fields.get("history")
        return Computation(calls.SOLVE_GAME, [fields], is_small, **call)
    if isinstance(problem, bwk.Instance):
        from hannan.model.bwk.options import SolveOptions as BwkOptions

        fields = {"instance": problem, **_fields(BwkOptions.checked(*arguments, **own))}
        return Computation(calls.SOLVE_BWK, [fields], True, **call)
    raise InvalidInput("game", f"must be a game or a BwK instance, not a {type(problem).__name__}")


def verify(
    game: games.Game,
    joint: games.Distribution | games.Result | ArrayLike,
    concept: str = "cce",
    **options: Unpack[VerifyKeywords],
) -> Computation[games.Certificate]:
    """`games.verify`."""
    own, call = _split(options)
    tolerance = own.pop("tolerance", None)
    if own:
        raise TypeError(f"verify() got an unexpected keyword argument {next(iter(own))!r}")
    checked = SolveOptions.checked(concept, tolerance=tolerance)
    answer = joint.distribution if isinstance(joint, games.Result) else joint
    answer = as_product(answer, require_game(game).shape, checked.concept.is_product) or answer
    as_distribution(answer, game.shape)  # it rescales, so the original goes, to be rescaled only once
    if not isinstance(answer, games.Distribution):
        answer = games.Table(as_floats(answer, "joint"))
    fields = {"game": game, "joint": answer, "concept": checked.concept, "tolerance": checked.tolerance}
    return Computation(calls.VERIFY, [fields], isinstance(game, games.DenseGame), **call)


def bounds(
    game: games.Game | games.Network,
    quantity: str | int | ArrayLike | None = None,
    concept: str = "cce",
    **options: Unpack[BoundsKeywords],
) -> Computation[games.Bounds | games.NetworkBounds]:
    """`games.bounds`."""
    own, call = _split(options)
    checked = BoundsOptions.checked(quantity, concept, **own)
    if isinstance(game, games.Network):
        return Computation(
            calls.FIND_NETWORK_BOUNDS, [{"game": game, **_fields(NetworkOptions.of_bounds(checked))}], **call
        )
    fields = {"game": require_game(game), **_fields(checked)}
    return Computation(calls.FIND_BOUNDS, [fields], isinstance(game, games.DenseGame), **call)


def equilibria(game: games.Game, **options: Unpack[EquilibriaKeywords]) -> Computation[games.Equilibria]:
    """`games.equilibria`."""
    from hannan.model.games.equilibria import EquilibriaOptions

    own, call = _split(options)
    fields = {"game": require_game(game), **_fields(EquilibriaOptions.checked(**own))}
    return Computation(calls.FIND_EQUILIBRIA, [fields], **call)


def logit(
    game: games.Game, precision: float | None = None, **options: Unpack[LogitKeywords]
) -> Computation[games.Result]:
    """`games.logit`."""
    own, call = _split(options)
    fields = {"game": require_game(game), **_fields(LogitOptions.checked(precision, **own))}
    return Computation(calls.FIND_LOGIT, [fields], **call)


def undominated(game: games.Game, weak: bool = False, **options: Unpack[TimedKeywords]) -> Computation[games.Dominance]:
    """`games.undominated`."""
    from hannan.model.games.dominance import DominanceOptions

    own, call = _split(options)
    fields = {"game": require_game(game), **_fields(DominanceOptions.checked(weak, **own))}
    return Computation(calls.FIND_UNDOMINATED, [fields], **call)


def simulate(
    instance: bwk.Instance,
    policy: str | Sequence[str] | None = None,
    runs: int = 100,
    seed: int = 0,
    **options: Unpack[SimulateKeywords],
) -> Computation[bwk.Simulation]:
    """`bwk.simulate`."""
    from hannan.model.bwk.instance import require_instance
    from hannan.model.bwk.options import SimulateOptions, sweep_amounts

    own, call = _split(options)
    own["sweep"] = sweep_amounts(require_instance(instance), own.get("sweep"))
    fields = {"instance": instance, **_fields(SimulateOptions.checked(policy, runs, seed, **own))}
    return Computation(calls.SIMULATE, [fields], **call)


def evaluate(log: Any, choices: Any, **options: Unpack[CallKeywords]) -> Computation[bwk.Evaluation]:
    """`bwk.evaluate`. A file or a data frame is read here, never on the server."""
    from hannan.bwk.log_files import as_log

    own, call = _split(options)
    if own:
        raise TypeError(f"evaluate() got an unexpected keyword argument {next(iter(own))!r}")
    return Computation(calls.EVALUATE, [{"log": (log := as_log(log)), "choices": log.checked_choices(choices)}], **call)


def rank(results: Rankable, **options: Unpack[RankKeywords]) -> Computation[ranking.Ranking]:
    """`ranking.rank`. A file or a data frame is read here, never on the server."""
    from hannan.model.ranking.options import Layout, RankOptions
    from hannan.ranking.files.reading import as_results

    own, call = _split(options)
    layout: Any = {name: own.pop(name) for name in Layout.__annotations__ if name in own}
    fields = _fields(RankOptions.checked(**own))
    return Computation(calls.RANK, [{"results": as_results(results, layout), **fields}], **call)


def solve_batch(
    problems: Iterable[games.Game | games.Network | bwk.Instance | HannanError],
    concept: str = "cce",
    select: str = "any",
    **options: Unpack[SolveKeywords],
) -> Computation[list[games.Result | games.Assignment | bwk.Result | HannanError]]:
    """`batch.solve`. The problems go in bundles, so that the server solves one while the last one's results arrive."""
    from hannan.model.batch import as_problems, bundles, in_place

    own, call = _split(options)
    fields = _fields(SolveOptions.checked(concept, select, **own))
    items = as_problems(problems)
    valid = [item for item in items if not isinstance(item, HannanError)]
    computation = Computation(
        calls.BATCH_SOLVE,
        [{"problems": bundle, **fields} for bundle in bundles(valid)],
        combine=lambda solved: in_place(items, itertools.chain.from_iterable(solved)),
        **call,
    )
    if (report := computation.progress) is not None:  # the server counts within a bundle
        start = time.perf_counter()
        computation.progress = lambda part: report(
            Progress(
                part.stage,
                part.done + sum(map(len, computation.results)),
                len(valid),
                None,
                time.perf_counter() - start,
            )
        )
    return computation


def _split(options: Any) -> tuple[Fields, Fields]:
    """The options of the computation, and those of the call."""
    return options, {name: options.pop(name) for name in ("progress", "cancel", "timeout") if name in options}


def _fields(options: Any) -> Fields:
    """Checked options as a request's fields. One that may hold several names is plural there."""
    return {
        PLURALS[name] if isinstance(it, tuple) else name: it for name, it in vars(options).items() if it is not None
    }
