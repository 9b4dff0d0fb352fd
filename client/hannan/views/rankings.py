"""Rankings."""

from collections.abc import Iterator

from hannan.formats.documents import Document
from hannan.model.ranking.results import Ranking
from hannan.views.blocks import MAX_ROWS, Block, Sentence, Table, fields_of, headline
from hannan.views.text import aligned, counted, listed, percent, small

_MAX_AGENTS = 100
NEGLIGIBLE = 5e-5  # a weight


def ranking_view(ranking: Ranking) -> Iterator[Block]:
    agents = ranking.ranking
    leaders = [f"{agent.name} ({percent(agent.weight)})" for agent in agents if agent.weight > NEGLIGIBLE]
    among = f"among {counted(len(agents), 'agent')}"
    if len(leaders) == 1:
        answer = f"{agents[0].name} is the best {among}, and takes all of the equilibrium's weight."
    else:
        answer = f"No one is best alone {among}: the equilibrium mixes {listed(leaders)}."
    yield from headline(answer, ranking.status)

    shown = agents[:_MAX_AGENTS]
    intervals = [agent.rating_interval for agent in shown if agent.rating_interval]
    ratings = aligned(
        [*(agent.rating for agent in shown), *(end for ends in intervals for end in ends), _scale(ranking)], 3
    )
    columns = {"#": [str(place + 1) for place in range(len(shown))], "Agent": [agent.name for agent in shown]}
    columns["Rating"] = ratings[: len(shown)]
    if intervals:
        ends = ratings[len(shown) : -1]
        columns[f"{100 * ranking.confidence:g}% interval"] = [
            f"{low} to {high}" for low, high in zip(ends[::2], ends[1::2], strict=True)
        ]
    columns["Weight"] = [percent(agent.weight) if agent.weight > NEGLIGIBLE else "0" for agent in shown]
    columns["Mean"] = aligned((agent.mean for agent in shown), 3)
    if intervals:
        columns["On top"] = [f"{agent.top_share:.0%}" for agent in shown]
    if agents[0].matches is not None:
        columns["Matches"] = [f"{agent.matches:,}" for agent in shown]
    rows = list(zip(*columns.values(), strict=True))
    yield Table("", list(columns), "><" + ">" * (len(columns) - 2), rows, len(agents) - len(shown))

    if tasks := [task for task in ranking.tasks if task.weight > NEGLIGIBLE]:
        title = f"The tasks that carry weight, {len(tasks):,} of {len(ranking.tasks):,}"
        weights = [(task.name, percent(task.weight)) for task in tasks[:MAX_ROWS]]
        yield Table(title, ("", ""), "<>", weights, len(tasks) - len(weights))
    legend = "Rating is the expected advantage against the equilibrium mixture. Mean is the plain average."
    if intervals:
        legend += f" On top is the share of {counted(ranking.resamples, 'resample')} with a rating of 0."
    yield Sentence(f"{legend} The equilibrium's gap is {small(ranking.gap)}.")
    yield from map(Sentence, ranking.notes)


def ranking_document(ranking: Ranking) -> Document:
    return fields_of(ranking, status=ranking.status, ranking=ranking.ranking)


def _scale(ranking: Ranking) -> float:
    """The size of an advantage, so that ratings which are 0 but for rounding show as 0."""
    return float(abs(ranking.table).max()) / 2
