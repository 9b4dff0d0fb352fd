"""Traffic assignment by route flows (gradient projection with column generation).

    minimise Σ over links of ∫₀^flow cost    subject to    each pair's routes carrying its trips

That is Beckmann's program, whose solutions are the Wardrop equilibria. With marginal costs it gives the system optimum.
A round is one search for shortest routes, which also measures the gap, and then sweeps that equalise the known routes.
"""

import dataclasses
import math
import threading

import numpy as np

from hannan.games.traffic import routes, shifts, trees
from hannan.games.traffic.certificate import Certified, certify
from hannan.games.traffic.extrapolation import extrapolate
from hannan.model.games.bounds import TOTAL
from hannan.model.games.network import Network
from hannan.model.games.results import Objective, Trace
from hannan.model.games.traffic import RELATIVE_GAP, Assignment, NetworkBounds, NetworkOptions
from hannan.optimize.tolerances import SUM_ROUNDING
from hannan.runtime.driver import Driver, OnProgress, Status

_SETTLED = 0.01  # of a round's gap: past it, the routes that are still unknown matter more
_EARLY_SWEEPS, _MOST_SWEEPS, _REPEATS = 8, 24, 8  # only those after the early ones are extrapolated
_COLD = 4  # how much longer a search takes with no trees to repair
_URGENT = 0.1  # of a choice's mean excess cost
_CRAWL = 5  # rounds in which the gap does not halve
_PATIENCE = 100  # rounds in which the least gap does not fall by a hundredth


def solve(
    network: Network, options: NetworkOptions, progress: OnProgress | None, cancel: threading.Event | None
) -> Assignment:
    driver = Driver(options.time_limit, progress, cancel)
    if options.check:
        from hannan.games.checks import networks

        networks.prepare(network)
    found = _Traffic(network).assign(options, driver, is_optimum=False)
    return dataclasses.replace(found, checks=(networks.check(network, found, driver),)) if options.check else found


def bounds(
    network: Network, options: NetworkOptions, progress: OnProgress | None, cancel: threading.Event | None
) -> NetworkBounds:
    """The optimum starts from the equilibrium's routes."""
    driver = Driver(options.time_limit, progress, cancel)
    if options.check:
        from hannan.games.checks import networks

        networks.prepare(network)
    traffic = _Traffic(network)
    equilibrium, optimum = ends = [
        traffic.assign(options, Driver(share * driver.remaining, progress, cancel), is_optimum)
        for share, is_optimum in ((0.5, False), (1.0, True))
    ]
    return NetworkBounds(
        status=next((end.status for end in ends if end.status is not Status.CONVERGED), Status.CONVERGED),
        price_of_anarchy=max(1.0, equilibrium.total / optimum.total) if optimum.total else None,
        equilibrium=equilibrium,
        at_optimum=optimum,
        tolls=network.links.powers * network.links.delays(optimum.flows),
        seconds=driver.seconds,
        checks=tuple(networks.check(network, end, driver) for end in ends) if options.check else (),
    )


class _Traffic:
    """The trips on their routes."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._graph, self._trees = trees.lay_out(network)
        self._routes = routes.no_routes(self._graph, self._trees)
        self._curves = shifts.curves_of(network.links)

    def assign(self, options: NetworkOptions, driver: Driver, is_optimum: bool) -> Assignment:
        tolerance = RELATIVE_GAP if options.tolerance is None else options.tolerance
        stage, curves = "optimum" if is_optimum else "equilibrium", self._curves
        if is_optimum:
            curves = curves._replace(scales=curves.scales * (1 + curves.powers))
        if not self._routes.stored[0]:
            self._search(curves, driver)
            self._routes = routes.extended(self._routes, self._graph, self._trees, curves.flows)
        gaps, least, deadline = list[float](), math.inf, _PATIENCE
        while True:
            paid, excess = self._search(curves, driver)
            gaps.append(gap := excess / paid if paid else 0.0)
            if gap < 0.99 * least:
                least, deadline = gap, len(gaps) + _PATIENCE
            is_over = not driver.proceed(stage, len(gaps), options.rounds, gap) or len(gaps) in (
                options.rounds,
                deadline,
            )
            if gap <= tolerance or is_over:
                certified = certify(self._network, self._trees, self._routes, is_optimum, driver)
                if certified.gap <= tolerance or is_over:
                    break
                curves.flows[:] = certified.flows  # the running sums have drifted
            self._routes = routes.extended(self._routes, self._graph, self._trees, curves.flows)
            goal = max(_SETTLED * excess, max(0.3 * tolerance, SUM_ROUNDING / 16) * paid)
            # Where the flows creep, a sweep can meet far less excess than there is, so all the sweeps are then made.
            is_stuck = len(gaps) > 1 and gap > 0.9 * min(gaps[:-1]) and gap > SUM_ROUNDING
            self._equalise(curves, excess, 0.0 if is_stuck else goal, driver)
            if gap > max(min(gaps[:-_CRAWL], default=math.inf) / 2, SUM_ROUNDING):
                from hannan.games.traffic.valleys import descend  # it needs SciPy, which few networks should wait for

                descend(curves, self._routes, driver)
        status = driver.status(certified.gap <= tolerance, len(gaps) == options.rounds)
        trace = Trace(np.arange(1, len(gaps) + 1), np.array([*gaps[:-1], certified.gap]))
        return _assignment(self._network, certified, tolerance, is_optimum, status, trace, driver.seconds)

    def _search(self, curves: shifts.Curves, driver: Driver) -> tuple[float, float]:
        """What the trips pay, and how much of it the shortest routes would save."""
        shifts.refresh(curves)
        graph, costs, totals = self._graph, curves.costs, np.empty(len(self._trees.origins))

        def search(first: int, stop: int) -> None:
            routes.search(graph, costs, self._trees, self._routes, trees.labels_for(graph), totals, first, stop)

        trees.over_origins(search, len(totals), len(costs) * (1 if self._trees.sizes[0] else _COLD), driver)
        paid = float((curves.flows * curves.costs).sum())
        return paid, max(paid - float(totals.sum()), 0.0)

    def _equalise(self, curves: shifts.Curves, excess: float, goal: float, driver: Driver) -> None:
        choices = shifts.choices_among(self._routes, len(curves.flows))
        for k in range(_MOST_SWEEPS):
            threshold = _URGENT * excess / max(1, len(choices.urgent))
            is_slow = k >= _EARLY_SWEEPS and k % 3 == 2
            earlier = self._routes.flows[: self._routes.stored[0] * is_slow].copy()
            excess = shifts.sweep(curves, choices, self._routes.flows, threshold, _REPEATS if k else 0)
            driver.stop_if_cancelled()
            if excess <= goal or driver.remaining <= 0:
                return
            if is_slow:
                extrapolate(curves, self._routes, earlier)


def _assignment(
    network: Network, found: Certified, tolerance: float, is_optimum: bool, status: Status, trace: Trace, seconds: float
) -> Assignment:
    links, flows = network.links, found.flows
    fixed = links.free_flow_times + links.charges
    total = float((flows * (fixed + found.delays)).sum())
    value = total if is_optimum else float((flows * (fixed + found.delays / (1 + links.powers))).sum())
    # The objective is convex and the costs are its gradient, so no routing undercuts it by more than the excess.
    name, bound = TOTAL if is_optimum else "Beckmann objective", max(value - found.excess, 0.0)
    return Assignment(
        status=status,
        gap=found.gap,
        tolerance=tolerance,
        total=total,
        flows=flows,
        times=links.free_flow_times + found.delays,
        trips=float(network.demand.trips.sum()),
        objective=Objective(name, value, bound, (tolerance + SUM_ROUNDING) * found.paid),
        is_optimum=is_optimum,
        title=network.title,
        nodes=network.nodes,
        links=links,
        rounds=len(trace.rounds),
        trace=trace,
        seconds=seconds,
    )
