"""Choosing who serves each arrival: which ad a visitor sees, or which machine runs a job."""

import re
from collections.abc import Sequence

import numpy as np

from hannan.bwk.scenarios.draws import DEFAULT_ARMS, MAX_ARMS, Draws, for_each_arm, greatest, require_size, rounded
from hannan.bwk.scenarios.sources import Reading, Source, find_column, numbers, one_each, resolve
from hannan.errors import InvalidInput
from hannan.formats.files import load
from hannan.formats.tables import read_sheet
from hannan.model import validate
from hannan.model.arrays import Floats, frozen
from hannan.model.bwk.instance import Instance, from_outcomes, non_negative
from hannan.model.words import counted

_JOB_CELLS = 6  # of each of a job's three sizes


def pay_per_click(
    *,
    values: Source = "uniform(0.1, 0.9)",
    click_rates: Source = "uniform(0.02, 0.28)",
    ads: int | None = None,
    advertisers: int | str | Sequence[str] = 5,
    budgets: Sequence[float] | None = None,
    horizon: int = 10_000,
    seed: int = 0,
    sheet: str | None = None,
    decimal: str | None = None,
) -> Instance:
    """Show each visitor one ad; a click earns that ad's value, out of its advertiser's budget.

    Args:
        values: what a click on each ad pays: a number for each ad, or a distribution to draw them from.
        click_rates: each ad's chance of a click, given in the same way.
        ads: how many ads there are; by default as many as are listed, or else 20.
        advertisers: how many share the ads in turn; or each ad's advertiser, as a list of names or FILE:COLUMN.
        budgets: each advertiser's budget, in order of first appearance, or one for all. By default they add up to
            what showing the ads evenly would earn.
        horizon: the number of visitors.
        seed: fixes what is drawn from the distributions.
        sheet: the sheet to read, where a workbook has several.
        decimal: a table's decimal mark, where its numbers leave that unclear.
    """
    reading = Reading(sheet, decimal)
    owners = _owners(advertisers, reading)
    usual = len(owners) if isinstance(owners, list) else max(owners, DEFAULT_ARMS)
    rates, paid = for_each_arm({"click_rates": click_rates, "values": values}, ads, "ad", seed, reading, usual)
    count = len(rates)
    if isinstance(owners, list) and len(owners) != count:
        raise InvalidInput("advertisers", f"has {counted(len(owners), 'name')} for {counted(count, 'ad')}")
    names = owners if isinstance(owners, list) else [f"advertiser {ad % owners + 1}" for ad in range(count)]
    places = {name: place for place, name in enumerate(dict.fromkeys(names))}
    require_size(count, len(places), "advertisers")
    spent = np.zeros((count, len(places)))
    spent[np.arange(count), [places[name] for name in names]] = paid
    even = rounded(validate.count(horizon, "horizon", least=1) * float(paid @ rates) / spent.size)
    return from_outcomes(
        rates, paid, frozen(spent),
        one_each(even if budgets is None else budgets, len(places), "budgets", "advertiser"),
        horizon, title="Pay-per-click", arms=[f"ad {ad + 1}" for ad in range(count)], resources=list(places),
    )  # fmt: skip


def scheduling(
    *,
    cpu: Source = "gamma(2, scale=1)",
    memory: Source = "lognorm(0.5, scale=4)",
    bandwidth: Source = "expon(scale=10)",
    machines: int | None = None,
    multiples: Sequence[float] | None = None,
    capacity: Sequence[float] | None = None,
    horizon: int = 10_000,
    sheet: str | None = None,
    decimal: str | None = None,
) -> Instance:
    """Send each job, before its size is known, to a machine with limited CPU, memory and bandwidth.

    Args:
        cpu: the CPU that a job needs. Columns of one file give one job in each row.
        memory: the memory that a job needs.
        bandwidth: the bandwidth that a job needs.
        machines: how many there are; by default as many as the multiples, or else 4.
        multiples: for each machine, the multiple of a job's needs that it uses; by default they run from 1 to 2.
        capacity: a machine's CPU, memory and bandwidth in all: three numbers for every machine, or three for each in
            turn. By default the machines together have half of what the jobs need.
        horizon: the number of jobs.
        sheet: the sheet to read, where a workbook has several.
        decimal: a table's decimal mark, where its numbers leave that unclear.
    """
    needs = {"cpu": cpu, "memory": memory, "bandwidth": bandwidth}
    factors = _multiples(multiples, machines)
    count = len(factors)

    chances, sizes, largest = np.ones(1), np.zeros((1, 3)), np.zeros(3)
    for group in resolve(needs, Reading(sheet, decimal)):  # groups are independent, so their chances multiply
        places = [list(needs).index(path) for path in group.paths]
        draws = (whole := Draws.of(group)).merged(_JOB_CELLS)
        largest[places] = np.maximum(greatest(group, whole), draws.values.max(axis=0))  # pooling hides the largest jobs
        own = draws.values @ np.eye(3)[places]
        chances, sizes = np.outer(chances, draws.chances).reshape(-1), (sizes[:, None] + own).reshape(-1, 3)
    require_size(count * len(chances), 3 * count, "machines")
    used = np.zeros((count, len(chances), count, 3))
    used[np.arange(count), :, np.arange(count)] = factors[:, None] * sizes

    share = validate.count(horizon, "horizon", least=1) / (2 * count)
    limits = numbers([rounded(share * need) for need in chances @ sizes] if capacity is None else capacity, "capacity")
    if len(limits) not in (3, 3 * count):
        raise InvalidInput(
            "capacity", f"has {counted(len(limits), 'number')}; give 3 for all machines, or {3 * count} in all"
        )
    names = [f"machine {machine + 1}" for machine in range(count)]
    return from_outcomes(
        np.tile(chances, count), np.ones(count * len(chances)), frozen(used.reshape(-1, 3 * count)),
        np.resize(limits, 3 * count), horizon, starts=len(chances) * np.arange(count + 1),
        max_consumption=(np.eye(count)[:, :, None] * (factors * largest)[:, None]).reshape(count, -1),
        title="Job scheduling", arms=names, resources=[f"{name} {need}" for name in names for need in needs],
    )  # fmt: skip


def _multiples(multiples: object, machines: object) -> Floats:
    """A row for each machine. From Python a row may hold a multiple for each of the three needs."""
    count = None if machines is None else validate.count(machines, "machines", least=1, most=MAX_ARMS)
    factors = np.linspace(1, 2, count or 4) if multiples is None else non_negative(multiples, "multiples")
    if factors.shape[1:] == (3,) and len(factors) == (count or len(factors) or 1):
        return factors
    return one_each(factors, count or factors.size, "multiples", "machine")[:, None]


def _owners(advertisers: object, reading: Reading) -> int | list[str]:
    """How many advertisers there are, or the name of each ad's."""
    if isinstance(advertisers, str):
        if (column := find_column(advertisers)) and column.name:
            with load(column.file).located() as source:
                table = read_sheet(source, reading.sheet, decimal=reading.decimal)
                index = table.column(column.name)
                for row in range(1, table.height):
                    if not table.rows[row][index]:
                        raise InvalidInput(table.place(row, index), "must name an advertiser, not be empty")
                return [row[index] for row in table.rows[1:]]
        if "," in advertisers:
            return [name.strip() for name in advertisers.split(",")]
        if not re.fullmatch(r"\s*[0-9]{1,18}\s*", advertisers):
            forms = "a count, names separated by commas, or FILE:COLUMN of a file that exists"
            raise InvalidInput("advertisers", f"must be {forms}, not {advertisers[:80]!r}")
        advertisers = int(advertisers)
    if isinstance(advertisers, list | tuple | np.ndarray) and len(advertisers):
        return list(validate.names(advertisers, len(advertisers), "advertisers", "ad"))
    return validate.count(advertisers, "advertisers", least=1)
