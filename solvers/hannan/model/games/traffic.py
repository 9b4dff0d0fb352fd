"""The options and the results of solving a road network."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hannan.errors import InvalidInput
from hannan.model.arrays import Floats
from hannan.model.checks import Check
from hannan.model.display import Reported
from hannan.model.games.bounds import TOTAL, BoundsOptions
from hannan.model.games.network import Links, Nodes
from hannan.model.games.options import UNSTEERED, Select, SolveOptions, Steering
from hannan.model.games.results import Objective, Trace
from hannan.runtime.driver import Status

RELATIVE_GAP = 1e-10  # the default tolerance. A total is less accurate than the gap, and this gives it eight digits
_NOT_FOR_NETWORKS = "does not apply to a road network"


@dataclass(frozen=True)
class NetworkOptions:
    """The options of `solve` and `bounds` that mean something for a network. The others are refused or change nothing.

    Link times never fall with flow, so equilibria of every concept have the same total, and each is the best and worst.
    """

    tolerance: float | None
    rounds: int | None
    time_limit: float | None
    check: bool

    @classmethod
    def of_solve(cls, options: SolveOptions, steering: Steering = UNSTEERED) -> Self:
        for name, value in {"algorithm": options.algorithm, **vars(steering)}.items():
            if value:
                raise InvalidInput(name, _NOT_FOR_NETWORKS)
        if options.select in (Select.GINI, Select.ENTROPY):
            raise InvalidInput("select", f"{options.select} {_NOT_FOR_NETWORKS}")
        return cls(options.tolerance, options.rounds, options.time_limit, options.check)

    @classmethod
    def of_bounds(cls, options: BoundsOptions) -> Self:
        if not (isinstance(options.quantity, str) and options.quantity.strip().casefold() == TOTAL):
            raise InvalidInput("quantity", "a road network has only the quantity 'total'")
        if options.epsilon:
            raise InvalidInput("epsilon", _NOT_FOR_NETWORKS)
        return cls(options.tolerance, None, options.time_limit, options.check)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Assignment(Reported):
    """Every trip assigned to a route: a Wardrop equilibrium or, if `is_optimum`, the system optimum.

    Attributes:
        gap: the relative gap, 1 − (the trips' cost on the cheapest routes)/`total`. At the optimum, in marginal costs.
        flows, times: for each link, in the order given.
        total: what all the trips cost together.
        trips: how many there are, with those that stay within a node.
        objective: what these flows minimise, which is Beckmann's objective or the total, and a proved lower bound.
    """

    BRIEF = "status", "gap", "total", "flows"

    status: Status
    gap: float
    tolerance: float
    total: float
    flows: Floats
    times: Floats
    trips: float
    objective: Objective
    is_optimum: bool
    title: str
    nodes: Nodes
    links: Links
    rounds: int
    trace: Trace
    seconds: float
    checks: tuple[Check, ...] = ()

    @property
    def costs(self) -> Floats:
        """Each link's time, plus its toll and its length at their factors."""
        return self.times + self.links.charges

    @property
    def slowdowns(self) -> Floats:
        """Each link's time over its free-flow time."""
        free = self.links.free_flow_times
        return np.divide(self.times, free, out=np.ones(len(free)), where=free > 0)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NetworkBounds(Reported):
    """A network's equilibrium beside its system optimum. It has the names of `Bounds` too.

    Attributes:
        price_of_anarchy: the equilibrium's total over the optimum. None if that is 0.
        tolls: for each link, in units of time, the delay that one more trip would cause the others at the optimum.
            Drivers who pay them choose the optimum.
        status: "converged" only if both assignments are.
    """

    BRIEF = "status", "highest", "optimum", "price_of_anarchy"

    status: Status
    price_of_anarchy: float | None
    equilibrium: Assignment
    at_optimum: Assignment
    tolls: Floats
    seconds: float
    checks: tuple[Check, ...] = ()

    @property
    def optimum(self) -> float:
        """The least total of any routing."""
        return self.at_optimum.total

    @property
    def highest(self) -> float:
        """The total, which is the same at every equilibrium."""
        return self.equilibrium.total

    @property
    def at_highest(self) -> Assignment:
        return self.equilibrium

    @property
    def price_of_stability(self) -> float | None:
        return self.price_of_anarchy

    lowest, at_lowest = highest, at_highest
