"""Equilibria, their certificates and their bounds."""

from collections.abc import Iterator, Sequence

import numpy as np

from hannan.families.crowd import CrowdGame
from hannan.formats.documents import Document
from hannan.games.files.answers import distribution_document
from hannan.model.arrays import Floats, Ints
from hannan.model.games.bounds import TOTAL, Bounds
from hannan.model.games.counts import Counts, members_of
from hannan.model.games.distributions import Profiles
from hannan.model.games.game import Game, Outline, Sense
from hannan.model.games.options import Concept, Select
from hannan.model.games.results import Certificate, Group, Objective, Result
from hannan.model.words import counted
from hannan.runtime.driver import Status
from hannan.views.blocks import (
    MAX_ROWS,
    Block,
    Sentence,
    Table,
    Tone,
    check_table,
    fields_of,
    headline,
    largest,
    method,
)
from hannan.views.text import aligned, amount, listed, percent, shortened, small

CONCEPTS = {Concept.CCE: "coarse correlated", Concept.CE: "correlated", Concept.NASH: "Nash"}
_LIKELIEST = 10
_MAX_COLUMNS = 8
_MAX_BANS = 5
_MAX_TABULATED = 2_000_000  # profiles; past it, finding the likeliest could take longer than the solve
NEGLIGIBLE = 5e-5  # a probability
UNNAMED = Outline((), Sense.COSTS)  # numbers the players and actions of a certificate that comes without its game

Parties = Sequence[tuple[str, Ints]]  # what each row is called, and the players that it stands for


def result_view(result: Result, ran_as_asked: bool = False) -> Iterator[Block]:
    outline = result.outline
    status = Status.CONVERGED if ran_as_asked or result.ran_as_asked else result.status
    yield from headline(_answer(result), status, result.checks)
    yield from _slivers("This total", result)
    yield from _course(result)
    yield from about(outline)
    yield _players(outline, result.certificate, parties(result), result.marginals(), result.regret_bounds)
    if len(outline.shape) > 2:
        yield Sentence(f"The total expected {unit_name(outline)} is {amount(result.values.sum())}.")
    yield from _strategies(result) if result.concept.is_product else _profiles(result)
    for name, figures in result.statistics.items():
        names, values = list(figures), np.array(list(figures.values()))
        shown = notable(values)
        rows = [(names[i], figure) for i, figure in zip(shown, aligned(values[shown]), strict=True)]
        yield Table(name.replace("_", " ").capitalize(), ("", ""), "<>", rows, len(names) - len(rows))
    yield from _nash_equilibria(result)
    yield from check_table(result.checks)
    yield method(result.algorithm, result.rounds, result.finish)


def result_document(result: Result) -> Document:
    return fields_of(
        result,
        "outline",
        "certificate",
        status=result.status,
        **certificate_document(result.outline, result.certificate),
        checks=result.checks,
        marginals=result.marginals(),
        distribution=distribution_document(result.distribution),
    )


def certificate_view(
    game: Game | None, certificate: Certificate, marginals: tuple[Floats, ...] = ()
) -> Iterator[Block]:
    outline = game.outline if game else UNNAMED
    kind = f"a {CONCEPTS[certificate.concept]} equilibrium"
    if certificate.is_equilibrium:
        yield from headline(f"This is {kind}: {_gap(certificate.gap)}.")
    else:
        player = int(np.where(certificate.gains > certificate.tolerances, certificate.gains, 0).argmax())
        gain, tolerance = small(certificate.gains[player]), small(certificate.tolerances[player])
        gainer = f"{outline.player_name(player)} gains {gain} by deviating"
        yield from headline(f"This is not {kind}: {gainer}, and the tolerance is {tolerance}.")
    yield from about(outline) if game else ()
    yield _players(outline, certificate, parties_in(game, certificate), marginals)


def certificate_document(outline: Outline, certificate: Certificate) -> Document:
    verdict = {"gap": certificate.gap, "values": certificate.values, "is_equilibrium": certificate.is_equilibrium}
    return fields_of(certificate, **verdict) | fields_of(outline)


def bounds_view(bounds: Bounds) -> Iterator[Block]:
    outline, unit = bounds.outline, unit_name(bounds.outline)
    quantity = quantity_name(bounds)
    scope = f"{CONCEPTS[bounds.concept]} equilibria"
    scope += f" with a gap of up to {small(bounds.epsilon)}" if bounds.epsilon else ""
    objectives = [end.objective for end in (bounds.at_lowest, bounds.at_highest) if end.objective]
    lowest, highest = (rounded_value(objective.value, objective.tolerance) for objective in objectives)
    span = f"is {lowest}" if lowest == highest else f"ranges from {lowest} to {highest}"
    answer = f"Over all {scope}, {quantity} {span}."
    if bounds.status is not Status.CONVERGED:
        ends = [amount(objective.bound) for objective in objectives]
        gap = _gap(max(bounds.at_lowest.gap, bounds.at_highest.gap))
        answer = f"Over all {scope}, {quantity} lies within {' to '.join(ends)}"
        answer += f"; the search reached {lowest} and {highest}, where {gap}."
    yield from headline(answer, bounds.status, bounds.checks)
    yield from _slivers("The lowest value", bounds.at_lowest)
    yield from _slivers("The highest value", bounds.at_highest)
    yield from about(outline)
    if bounds.optimum is not None:
        prices = ("Price of anarchy", bounds.price_of_anarchy), ("Price of stability", bounds.price_of_stability)
        rows = [(f"Best total {unit} of any profile", amount(bounds.optimum))]
        if bounds.status is Status.CONVERGED:
            rows += [(name, "undefined" if price is None else amount(price)) for name, price in prices]
        yield Table("", ("", ""), "<>", rows)
    for end, value, result in (("lowest", lowest, bounds.at_lowest), ("highest", highest, bounds.at_highest)):
        where = f"t the {end}, {value} (gap {small(result.gap)})"
        if shown_groups(result):
            yield _players(outline, result.certificate, parties(result), result.marginals())._replace(title=f"A{where}")
        yield from _profiles(result, f" a{where}", 5)
    yield from _nash_equilibria(bounds.at_lowest)
    yield from check_table(bounds.checks)


def bounds_document(bounds: Bounds) -> Document:
    ends = {"at_lowest": result_document(bounds.at_lowest), "at_highest": result_document(bounds.at_highest)}
    return (
        fields_of(bounds, "outline", *ends, status=bounds.status, lowest=bounds.lowest, highest=bounds.highest) | ends
    )


def quantity_name(bounds: Bounds) -> str:
    outline, unit = bounds.outline, unit_name(bounds.outline)
    named = {TOTAL: f"total {unit}", "custom": "the quantity"}
    is_player = bounds.quantity in map(outline.player_name, range(len(outline.shape)))
    return named.get(bounds.quantity, f"the {unit} of {bounds.quantity}" if is_player else bounds.quantity)


def objective_name(objective: Objective) -> str:
    return "Gini impurity" if objective.name == Select.GINI else objective.name


def notable(figures: Floats) -> list[int]:
    """The positions of all figures if they are few, or else of the largest, without zeros to fill the list."""
    return largest(
        figures, MAX_ROWS if len(figures) <= MAX_ROWS else min(MAX_ROWS, int((figures > 0).sum()) or MAX_ROWS)
    )


def likeliest(result: Result, most: int) -> Profiles | None:
    """The profiles that matter, likeliest first. None where they are too wide to show or too many to search."""
    outline = result.outline
    if len(outline.shape) > _MAX_COLUMNS or not (
        isinstance(result.distribution, Profiles) or outline.profiles <= _MAX_TABULATED
    ):
        return None
    top = result.distribution.likeliest(most)
    used = _used(top.probabilities)
    return Profiles(top.shape, top.actions[used], top.probabilities[used])


def shown_groups(result: Result) -> tuple[Group, ...]:
    """Its groups, unless there are so few players that each can have a row of its own."""
    return result.groups if isinstance(result.distribution, Counts) or len(result.values) > _MAX_COLUMNS else ()


def parties(result: Result) -> Parties:
    return [(group.name, group.players) for group in shown_groups(result)] or _each(result.outline, result.certificate)


def parties_in(game: Game | None, certificate: Certificate) -> Parties:
    if isinstance(game, CrowdGame) and len(game.shape) > _MAX_COLUMNS:
        return [(game.name_of(players), players) for players in members_of(game.alike)]
    return _each(game.outline if game else UNNAMED, certificate)


def _each(outline: Outline, certificate: Certificate) -> Parties:
    return [(outline.player_name(i), one) for i, one in enumerate(np.arange(len(certificate.gains))[:, None])]


def gainers(certificate: Certificate, rows: Parties) -> Ints:
    """For each party, the member who gains most by deviating."""
    if len(rows) == len(certificate.gains):
        return np.concatenate([players for _, players in rows])
    return np.array([players[certificate.gains[players].argmax()] for _, players in rows])


def _answer(result: Result) -> str:
    kind, gap = f"{CONCEPTS[result.concept]} equilibrium", _gap(result.gap)
    converged, objective = result.status is Status.CONVERGED, result.objective
    if (branch := result.branch) and branch.precision is not None:
        answer = f"{'Found' if converged else 'Did not reach'} the logit equilibrium at precision"
        answer += f" {amount(branch.precision)}: its equations hold to {small(branch.residual or 0)}, and {gap}."
    elif branch and converged:
        answer = f"Found the Nash equilibrium at the end of the logit branch: {gap}."
    elif not converged:
        answer = f"After {counted(result.rounds, 'round')}, play is an approximate {kind}: {gap}."
        if objective:
            answer += f" Its {objective_name(objective)} is {amount(objective.value)}"
            answer += f", and the proved bound is {amount(objective.bound)}."
    elif objective:
        greatest = (result.select is Select.BEST) == (result.outline.sense is Sense.PAYOFFS)
        total = f"{'greatest' if greatest else 'least'} total {unit_name(result.outline)}"
        aim = f"greatest {objective_name(objective)}" if result.select in (Select.GINI, Select.ENTROPY) else total
        answer = f"Found the {kind} with the {aim}, {rounded_value(objective.value, objective.tolerance)}: {gap}."
    else:
        answer = f"Found a {kind}: {gap}."
    if result.value_bounds:
        low, high = (rounded_value(bound, result.certificate.tolerances[0]) for bound in result.value_bounds)
        value = low if low == high else f"between {low} and {high}"
        answer += f" The game's value to {result.outline.player_name(0)} is {value}."
    return answer


def _course(result: Result) -> Iterator[Sentence]:
    """What a reader might not expect of the way to the answer."""
    if (branch := result.branch) and branch.is_tilted:
        yield Sentence(
            "The branch was lost at a bifurcation, so it was traced again with earlier actions slightly favoured."
        )
    elif branch and len(branch.bifurcations):
        places = listed([small(each) for each in branch.bifurcations])
        yield Sentence(f"The branch forks at precision {places}, and was followed straight through.")
    if (
        result.regret_bounds is not None
        and result.rounds
        and result.trace.gaps.max() <= result.certificate.tolerances.min()
    ):
        yield Sentence("Play started at an equilibrium. To see it move, give it another start.")


def rounded_value(value: float, tolerance: float) -> str:
    """A value, or 0 where only rounding keeps it from being that."""
    return amount(value if abs(value) > 1e-6 * tolerance else 0)


def _gap(gap: float) -> str:
    return f"no player can gain {f'more than {small(gap)} ' if gap else ''}by deviating"


def unit_name(outline: Outline) -> str:
    return outline.sense.removesuffix("s")


def _slivers(figure: str, result: Result) -> Iterator[Sentence]:
    if result.slivers:
        sense = result.outline.sense
        cause = f"{figure} rests on tiny probabilities ({small(result.slivers)} in all) that meet huge {sense}."
        advice = (
            f"If those stand for a forbidden action, ban it: make its player's {sense} for it {sense.sign * np.inf}."
        )
        yield Sentence(f"{cause} {advice}", Tone.DOUBT)


def about(outline: Outline) -> Iterator[Sentence]:
    shape = outline.shape
    actions = " × ".join(f"{n:,}" for n in shape) if len(shape) <= _MAX_COLUMNS else f"up to {max(shape):,}"
    size = f"{counted(len(shape), 'player')}, {actions} actions"
    yield Sentence(f"{outline.title[:300]} ({size})" if outline.title else size)
    if banned := outline.banned:
        names = [
            f"action {shortened(outline.action_name(i, a), 60)} of {shortened(outline.player_name(i), 60)}"
            for i, a in banned[:_MAX_BANS]
        ]
        more = [f"{len(banned) - len(names):,} more"] * (len(banned) > len(names))
        yield Sentence(f"Banned: {', '.join(names + more)}.")


def _players(
    outline: Outline,
    certificate: Certificate,
    rows: Parties,
    marginals: tuple[Floats, ...],
    bounds: Floats | None = None,
) -> Table:
    """A group's deviation is that of the member who gains most."""
    unit, is_grouped = "value" if outline is UNNAMED else unit_name(outline), len(rows) < len(certificate.gains)
    speakers = gainers(certificate, rows)
    sizes = np.array([len(players) for _, players in rows])
    shown = sorted(np.lexsort((-sizes, -certificate.gains[speakers]))[:MAX_ROWS].tolist())
    cells = []
    for (name, players), i in ((rows[k], speakers[k]) for k in shown):
        row = [name, *[f"{len(players):,}"] * is_grouped]
        row.append(rounded_value(certificate.values[players].mean(), certificate.tolerances[i]))
        row += [mix(outline, i, np.mean([marginals[j] for j in players], axis=0))] if marginals else []
        cells.append(row + _deviation(outline, certificate, i) + ([] if bounds is None else [small(bounds[i])]))
    columns = (
        {"Group": "<", "Players": ">", f"Mean {unit}": ">"} if is_grouped else {"Player": "<", f"Expected {unit}": ">"}
    )
    columns |= {"Plays": "<"} if marginals else {}
    columns |= {"Best deviation": "<", "Gain": ">"} | ({} if bounds is None else {"Proved bound": ">"})
    omitted = len(rows) - len(shown)
    title = (
        f"The {'groups' if is_grouped else 'players'} who gain most by deviating" if omitted and certificate.gap else ""
    )
    return Table(title, list(columns), "".join(columns.values()), cells, omitted)


def _deviation(outline: Outline, certificate: Certificate, player: int) -> list[str]:
    """The cells for a player's best deviation and its gain."""
    deviation = outline.action_name(player, certificate.deviations[player])
    if certificate.recommendations is not None:
        deviation += f" when told {outline.action_name(player, certificate.recommendations[player])}"
    return [deviation if certificate.gains[player] else "none", small(certificate.gains[player])]


def mix(outline: Outline, player: int, strategy: Floats, most: int = 3) -> str:
    """A strategy in a few words: "stop (60%), go (40%)"."""
    used = _used(strategy)
    if len(used) == 1:
        return outline.action_name(player, used[0])
    shares = [f"{outline.action_name(player, a)} ({percent(strategy[a])})" for a in used[:most]]
    return ", ".join(shares + [f"{len(used) - most:,} more"] * (len(used) > most))


def _used(probabilities: Floats) -> list[int]:
    """The positions that matter, likeliest first."""
    count = np.count_nonzero(probabilities > NEGLIGIBLE * probabilities.max())
    return np.argsort(-probabilities.round(9), kind="stable")[:count].tolist()  # type: ignore[no-any-return]


def _strategies(result: Result) -> Iterator[Block]:
    """The strategies of a Nash equilibrium, where the table of players had no room for them."""
    for i, strategy in enumerate(result.marginals()[:_MAX_COLUMNS]):
        if len(used := _used(strategy)) > 3:
            rows = [(percent(strategy[a]), result.outline.action_name(i, a)) for a in used[:MAX_ROWS]]
            yield Table(f"Strategy of {result.outline.player_name(i)}", ("", ""), "><", rows, len(used) - len(rows))
    if hidden := sum(len(_used(strategy)) > 3 for strategy in result.marginals()[_MAX_COLUMNS:]):
        yield Sentence(f"The full strategies of {counted(hidden, 'more player')} are left out.")


def _profiles(result: Result, where: str = "", most: int = _LIKELIEST) -> Iterator[Block]:
    """The likeliest profiles or, for a crowd, how many of each group take each action in them."""
    outline, answer = result.outline, result.distribution
    if isinstance(answer, Counts):
        answer = answer.likeliest_counts(most)
        title, names, chances = "Likeliest counts", [group.name for group in result.groups], answer.probabilities
        columns = [
            [
                ", ".join(f"{row[a]:,} × {outline.action_name(players[0], a)}" for a in np.flatnonzero(row).tolist())
                for row in own
            ]
            for players, own in zip(answer.members, answer.by_group(), strict=True)
        ]
    elif top := likeliest(result, most):
        title, names, chances = (
            "Likeliest profiles",
            [*map(outline.player_name, range(len(top.shape)))],
            top.probabilities,
        )
        columns = [[outline.action_name(i, a) for a in own] for i, own in enumerate(top.actions.T)]
    else:
        return
    rows = list(zip(map(percent, chances), *columns, strict=True))
    if (rest := 1 - chances.sum()) >= 0.0005:
        rows.append((percent(rest), "(all others)", *[""] * (len(names) - 1)))
    yield Table(title + where, ("Probability", *names), ">" + "<" * len(names), rows)


def _nash_equilibria(result: Result) -> Iterator[Block]:
    if found := result.nash_equilibria:
        outline = result.outline
        rows = [[mix(outline, i, pair[i], most=7) for i in range(2)] for pair in found[:_LIKELIEST]]
        names = outline.player_name(0), outline.player_name(1)
        yield Table("Nash equilibria that nashpy found", names, "<<", rows, len(found) - len(rows))
