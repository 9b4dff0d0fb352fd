"""Lists of Nash equilibria, and what dominance leaves."""

from collections.abc import Iterator

from hannan.formats.documents import Document
from hannan.model.games.dominance import Dominance, Elimination
from hannan.model.games.equilibria import Equilibria
from hannan.model.games.game import Outline
from hannan.model.words import counted
from hannan.runtime.driver import Status
from hannan.views.blocks import MAX_ROWS, Block, Sentence, Table, Tone, check_table, fields_of, headline
from hannan.views.games import about, mix, rounded_value
from hannan.views.text import listed, percent

_MAX_LISTED = 100
_MAX_PLAYERS = 8
_MAX_ACTIONS = 12
_CUTS = {
    Status.ROUND_LIMIT: "The list is incomplete: the game is too large. A time limit lets the search run for longer.",
    Status.TIME_LIMIT: "The list is incomplete: the time limit came first.",
    Status.NUMERICAL_FAILURE: "Rounded to float64, some of these equilibria miss the tolerance.",
}


def equilibria_view(found: Equilibria) -> Iterator[Block]:
    outline, players = found.outline, range(min(len(found.outline.shape), _MAX_PLAYERS))
    spans = [each for each in found.sets if len(each) > 1]
    if found.status is not Status.CONVERGED:
        yield Sentence(_CUTS[found.status], Tone.DOUBT)
    kind = "pure " if len(outline.shape) != 2 else "extreme " * bool(spans)
    count = counted(len(found), f"{kind}Nash equilibrium", f"{kind}Nash equilibria")
    yield from headline(
        f"{'The game has' if found.status is Status.CONVERGED else 'Found'} {count}.", checks=found.checks
    )
    if len(outline.shape) > 2:
        yield Sentence("Mixed ones can be listed only for two players. To find one, solve with the concept nash.")
    yield from about(outline)
    if len(found) and len(players) < len(outline.shape):
        yield Sentence(f"The table shows the first {len(players)} of the {len(outline.shape):,} players.")
    if len(found):
        rows = [
            (str(k + 1), *(_strategy(found, k, i) for i in players), ", ".join(_values(found, k)[:_MAX_PLAYERS]))
            for k in range(min(len(found), _MAX_LISTED))
        ]
        headings = "Number", *map(outline.player_name, players), outline.sense.capitalize()
        yield Table("", headings, ">" + "<" * (len(players) + 1), rows, len(found) - len(rows))
    if spans:
        rows = [(listed([str(k + 1) for k in each], 30),) for each in spans[:MAX_ROWS]]
        title = "Within each of these sets, any mix of each player's strategies is an equilibrium too"
        yield Table(title, ("",), "<", rows, len(spans) - len(rows))
    yield from check_table(found.checks)


def equilibria_document(found: Equilibria) -> Document:
    def entry(k: int) -> Document:
        rows = found.profiles[k]
        exact = [own[row].probabilities for own, row in zip(found.exact, rows, strict=False)]
        return {
            "marginals": [own[row] for own, row in zip(found.strategies, rows, strict=True)],
            "values": found.values[k],
            "gap": float(found.gains[k].max()),
            "exact": {"marginals": exact, "values": _values(found, k)} if exact else None,
        }

    first = {"status": found.status, "equilibria": [entry(k) for k in range(len(found))], "sets": found.sets}
    rest = {name: getattr(found, name) for name in ("algorithm", "rounds", "seconds", "checks")}
    return first | rest | fields_of(found.outline)


def dominance_view(found: Dominance) -> Iterator[Block]:
    outline, kind = found.outline, "weak" if found.weak else "strict"
    if found.status is not Status.CONVERGED:
        yield Sentence("The time limit came first, so more actions may be dominated.", Tone.DOUBT)
    left, gone = sum(map(len, found)), len(found.eliminations)
    yield from headline(f"Iterated {kind} dominance removes {counted(gone, 'action')}, and leaves {left:,}.")
    yield from about(outline)
    survivors = [
        (outline.player_name(i), listed([outline.action_name(i, a) for a in own], _MAX_ACTIONS))
        for i, own in enumerate(found.actions[:MAX_ROWS])
    ]
    yield Table("", ("Player", "Surviving actions"), "<<", survivors, len(found) - len(survivors))
    if gone:
        rows = [
            (str(e.round), outline.player_name(e.player), outline.action_name(e.player, e.action), _rival(outline, e))
            for e in found.eliminations[:_MAX_LISTED]
        ]
        yield Table("Dominated actions", ("Round", "Player", "Action", "Dominated by"), "><<<", rows, gone - len(rows))


def dominance_document(found: Dominance) -> Document:
    """`actions` are the game's names, as in every other answer."""
    first = {"status": found.status, "undominated": found.actions}
    return fields_of(found, "outline", "actions", **first) | fields_of(found.outline)


def _strategy(found: Equilibria, k: int, player: int) -> str:
    row = found.profiles[k, player]
    if not found.exact:
        return mix(found.outline, player, found.strategies[player][row], _MAX_ACTIONS)
    shares = enumerate(found.exact[player][row].probabilities)
    return ", ".join(found.outline.action_name(player, a) + f" ({p})" * (p != "1") for a, p in shares if p != "0")


def _values(found: Equilibria, k: int) -> list[str]:
    if found.exact:
        return [found.exact[other][found.profiles[k, other]].reply_value for other in (1, 0)]
    return [rounded_value(*pair) for pair in zip(found.values[k], found.tolerances[k], strict=True)]


def _rival(outline: Outline, step: Elimination) -> str:
    names = [outline.action_name(step.player, action) for action in step.by]
    shares = [f"{name} ({percent(weight)})" for name, weight in zip(names, step.weights, strict=True)]
    return names[0] if len(names) == 1 else listed(shares, _MAX_ACTIONS)
