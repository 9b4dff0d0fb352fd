"""Traffic on a road network: its equilibrium, and its price of anarchy."""

from collections.abc import Iterator

import numpy as np

from hannan.formats.documents import Document, spelled
from hannan.model.arrays import Floats
from hannan.model.games.traffic import Assignment, NetworkBounds
from hannan.model.words import counted
from hannan.runtime.driver import Status
from hannan.views.blocks import Block, Sentence, Table, Tone, check_table, fields_of, headline, method
from hannan.views.text import aligned, amount, percent, small

METHOD = "gradient projection"
_LINKS = 10


def assignment_view(found: Assignment) -> Iterator[Block]:
    kind = "the system optimum" if found.is_optimum else "the traffic equilibrium"
    lead = (
        f"Found {kind}"
        if found.status is Status.CONVERGED
        else f"After {counted(found.rounds, 'round')}, the flows approximate {kind}"
    )
    figures = f"the trips cost {amount(found.total, 7)} in all, and the relative gap is {small(found.gap)}"
    yield from headline(f"{lead}: {figures}.", found.status, found.checks)
    yield from _about(found)
    rows = [("Mean cost of a trip", amount(found.total / found.trips))]
    rows += [(found.objective.name, amount(found.objective.value, 7))] * (not found.is_optimum)
    yield Table("", ("", ""), "<>", rows)
    yield from _congestion(found)
    yield from check_table(found.checks)
    yield method(METHOD, found.rounds, None)


def assignment_document(found: Assignment) -> Document:
    nodes = found.nodes
    placed = {"coordinates": None if nodes.coordinates is None else spelled(nodes.coordinates)}
    return fields_of(found, "nodes", "links") | {
        "costs": found.costs,
        "nodes": vars(nodes) | placed,
        "links": found.links,
    }


def network_bounds_view(bounds: NetworkBounds) -> Iterator[Block]:
    selfish, best = bounds.equilibrium, bounds.at_optimum
    answer = f"At equilibrium the trips cost {amount(selfish.total, 7)} in all, and at best {amount(best.total, 7)}"
    if bounds.status is not Status.CONVERGED:
        answer = f"So far the trips cost {amount(selfish.total, 7)} at equilibrium, and {amount(best.total, 7)} at best"
    elif bounds.price_of_anarchy:
        answer += f": the price of anarchy is {amount(bounds.price_of_anarchy, 7)}"
    yield from headline(f"{answer}.", bounds.status, bounds.checks)
    yield from _about(selfish)
    rows = [
        (name, amount(end.total, 7), amount(end.total / end.trips), small(end.gap))
        for name, end in (("Equilibrium", selfish), ("System optimum", best))
    ]
    yield Table("", ("", "Total cost", "Mean cost of a trip", "Relative gap"), "<>>>", rows)
    yield from _congestion(selfish)
    if shown := greatest(bounds.tolls, _LINKS):
        columns = [aligned(each[shown]) for each in (bounds.tolls, selfish.flows, best.flows)]
        rows_by_toll = list(zip([link_name(best, k) for k in shown], *columns, strict=True))
        headings = "Link", "Toll", "Flow at equilibrium", "Flow at the optimum"
        title = "The largest marginal-cost tolls, in units of time"
        yield Table(title, headings, "<>>>", rows_by_toll, int(np.count_nonzero(bounds.tolls)) - len(shown))
        yield Sentence("Charging every link its marginal-cost toll leads drivers to the system optimum.")
    yield from check_table(bounds.checks)


def network_bounds_document(bounds: NetworkBounds) -> Document:
    totals = {name: getattr(bounds, name) for name in ("status", "lowest", "highest", "optimum", "price_of_stability")}
    ends = {name: assignment_document(getattr(bounds, name)) for name in ("equilibrium", "at_optimum")}
    return fields_of(bounds, *ends, **totals) | ends


def link_name(found: Assignment, link: int) -> str:
    """Parallel links that have the same name, or none, are numbered in the order in which they were given."""
    links, nodes = found.links, found.nodes.names
    tail, head = links.tails[link], links.heads[link]
    parallel = np.flatnonzero((links.tails == tail) & (links.heads == head)).tolist()
    alike = [k for k in parallel if not links.names or links.names[k] == links.names[link]]
    ends = f"{nodes[tail]} → {nodes[head]}" + f" #{alike.index(link) + 1}" * (len(alike) > 1)
    return f"{links.names[link]} ({ends})" if links.names and links.names[link] else ends


def greatest(values: Floats, most: int) -> list[int]:
    """The positions of the greatest values above 0, greatest first."""
    return [k for k in np.argsort(-values, kind="stable")[:most].tolist() if values[k] > 0]


def most_congested(found: Assignment, most: int) -> list[int]:
    """The links that traffic slows by the greatest factor, of those that it slows enough to show."""
    return greatest((found.slowdowns - 1.005) * (found.links.powers > 0), most)


def _about(found: Assignment) -> Iterator[Block]:
    links = found.links
    size = f"{counted(len(found.nodes.names), 'node')}, {counted(len(links), 'link')}, {amount(found.trips)} trips"
    yield Sentence(f"{found.title[:300]} ({size})" if found.title else size)
    if links.charges.any():
        factors = f"{amount(links.toll_factor)} × toll + {amount(links.distance_factor)} × length"
        yield Sentence(f"A link's cost is its time + {factors}.")
    if links.tolls.any() and not links.toll_factor:
        yield Sentence("Some links have tolls, which do not count, since the toll factor is 0.", Tone.DOUBT)


def _congestion(found: Assignment) -> Iterator[Block]:
    if shown := most_congested(found, _LINKS):
        links = found.links
        columns = [aligned(each[shown]) for each in (found.flows, found.times, links.free_flow_times)]
        loads = [percent(share) for share in found.flows[shown] / links.capacities[shown]]
        slowdowns = [f"{small(factor)}×" for factor in found.slowdowns[shown]]
        rows = list(zip([link_name(found, k) for k in shown], columns[0], loads, *columns[1:], slowdowns, strict=True))
        headings = "Link", "Flow", "Of capacity", "Time", "When empty", "Slowdown"
        yield Table("The most congested links", headings, "<>>>>>", rows, len(found.flows) - len(rows))
