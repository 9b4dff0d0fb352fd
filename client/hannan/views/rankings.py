"""Rankings."""

import itertools
from collections.abc import Iterator, Sequence

from hannan.formats.documents import Document
from hannan.model.ranking.results import Ranking, Standing
from hannan.model.words import counted
from hannan.views.blocks import MAX_ROWS, Block, Sentence, Table, Tone, fields_of, headline
from hannan.views.text import aligned, listed, percent, shortened, small

_MAX_AGENTS = 100
_NAMES_IN_A_SENTENCE, _ROOM_FOR_NAMES = 4, 100  # names, and characters
NEGLIGIBLE = 5e-5  # a weight


def ranking_view(ranking: Ranking) -> Iterator[Block]:
    agents = ranking.ranking
    yield from headline(_answer(ranking), ranking.status)
    if ranking.read_as:
        yield Sentence(ranking.read_as)
    yield from (Sentence(note, Tone.DOUBT) for note in ranking.notes)

    shown = agents[:_MAX_AGENTS]
    intervals = [agent.rating_interval for agent in shown if agent.rating_interval]
    figures = [*(agent.rating for agent in shown), *(end for ends in intervals for end in ends), _scale(ranking)]
    ratings = aligned(figures, 3, ranking.tolerance)
    columns = {"Rank": places(ranking)[:_MAX_AGENTS], "Agent": [agent.name for agent in shown]}
    columns["Rating"] = ratings[: len(shown)]
    if intervals:
        ends = ratings[len(shown) : -1]
        columns[f"{100 * ranking.confidence:g}% interval"] = [
            f"{low} to {high}" for low, high in zip(ends[::2], ends[1::2], strict=True)
        ]
    columns["Weight"] = [percent(agent.weight) if agent.weight > NEGLIGIBLE else "0" for agent in shown]
    if agents[0].elo is not None:
        columns["Elo"] = list(map(_elo, shown))
    columns["Mean"] = aligned((agent.mean for agent in shown), 3)
    if intervals:
        columns["On top"] = [percent(agent.top_share or 0, 0) for agent in shown]
    if agents[0].matches is not None:
        columns["Matches"] = ["provisional, " * agent.provisional + f"{agent.matches:,}" for agent in shown]
    rows = list(zip(*columns.values(), strict=True))
    yield Table("", list(columns), "><" + ">" * (len(columns) - 2), rows, len(agents) - len(shown))

    legend = "Rating is the agent's expected advantage against the equilibrium mixture of agents, so the best have 0."
    legend += " Weight is its share of that mixture. Mean is the plain average of its results."
    if intervals:
        legend += f" On top is the share of {counted(ranking.resamples, 'resample')} in which its rating is 0."
    yield Sentence(legend)
    if intervals:
        proven = " has played enough and" * any(agent.provisional for agent in agents)
        ranks = f"Every agent that{proven} may deserve the greatest weight has rank 1."
        ranks += " A later rank is one more than the number of agents that are clearly better."
        ranks += " A range runs from that rank to the last row that has it."
        yield Sentence(ranks)
    yield from _task_view(ranking)
    yield Sentence(f"The equilibrium's certified gap is {small(ranking.gap)}.")


def places(ranking: Ranking) -> list[str]:
    """Each agent's rank, as a range up to the last row that has it.

    A rank counts only the agents that are clearly better, so bare ranks can run 1, 1, 1, 3, which looks miscounted.
    """
    last = {agent.rank: row for row, agent in enumerate(ranking.ranking, 1)}
    return [f"{a.rank}–{last[a.rank]}" if last[a.rank] > a.rank else str(a.rank) for a in ranking.ranking]


def named(agents: Sequence[Standing]) -> str:
    """Their names for a sentence. It counts more of them where they are long, or they would bury what it says."""
    names = [shortened(agent.name, _ROOM_FOR_NAMES) for agent in agents]
    fitting = sum(end <= _ROOM_FOR_NAMES for end in itertools.accumulate(map(len, names[:_NAMES_IN_A_SENTENCE])))
    return listed(names, max(fitting, 1))


def leaders(ranking: Ranking) -> tuple[list[Standing], list[Standing]]:
    """The agents in the equilibrium, and the others who share rank 1."""
    agents = ranking.ranking
    return [a for a in agents if a.weight > NEGLIGIBLE], [a for a in agents if a.rank == 1 and a.weight <= NEGLIGIBLE]


def _answer(ranking: Ranking) -> str:
    """It calls best only those who are on top in as many resamples as the intervals hold."""
    agents, among = ranking.ranking, f"among {counted(len(ranking.ranking), 'agent')}"
    weighted, tied = leaders(ranking)
    mixture = listed([f"{agent.name} ({percent(agent.weight)})" for agent in weighted])
    leads = f"{named(agents[:1])} leads {among}"
    if len(weighted) > 1:
        leads = f"{named(weighted)} share the lead {among}"
    if not ranking.resamples:
        why = "with no resamples" if agents[0].matches is not None or ranking.task_game else "at face value"
        return f"{leads}; {why}, there is no telling how much of that is chance."
    doubts = []
    if tied:
        doubts.append(f"the results do not separate {'them' if weighted[1:] else 'it'} from {named(tied)}")
    elif any((agent.top_share or 0) < ranking.confidence for agent in weighted):
        doubts.append("the results leave it open who is best")
    unproven = [a for a in agents if a.provisional and a.rank > 1 and (a.top_share or 0) > 1 - ranking.confidence]
    if unproven:
        doubts.append(f"there are too few matches to rule out {named(unproven)}")
    if doubts:
        return f"{leads}, but {', and '.join(doubts)}."
    if len(weighted) == 1:
        return f"{named(agents[:1])} is the best {among}, and takes all of the equilibrium's weight."
    return f"No one is best alone {among}: the equilibrium mixes {mixture}."


def _elo(agent: Standing) -> str:
    margin = f" ± {(agent.elo_interval[1] - agent.elo_interval[0]) / 2:.0f}" if agent.elo_interval else ""
    return f"{agent.elo:z.0f}{margin}"


def _task_view(ranking: Ranking) -> Iterator[Block]:
    if game := ranking.task_game:
        order = [i for i in (-game.weights).argsort(kind="stable") if game.weights[i] > NEGLIGIBLE]
        mixture = listed([f"{ranking.names[i]} ({percent(game.weights[i])})" for i in order])
        told = f"If the sizes of scores count too, the best mixture against the hardest mixture of tasks is {mixture}."
        yield Sentence(" ".join([told, *game.notes]))
    if tasks := [task for task in ranking.tasks if task.weight > NEGLIGIBLE]:
        title = f"The tasks that carry weight, {len(tasks):,} of {len(ranking.tasks):,}"
        weights = [(task.name, percent(task.weight)) for task in tasks[:MAX_ROWS]]
        yield Table(title, ("", ""), "<>", weights, len(tasks) - len(weights))


def ranking_document(ranking: Ranking) -> Document:
    return fields_of(ranking, status=ranking.status, ranking=ranking.ranking)


def _scale(ranking: Ranking) -> float:
    """The size of an advantage, so that ratings which are 0 but for rounding show as 0."""
    return float(abs(ranking.table).max()) / 2
