"""What a log says of other choices."""

from collections.abc import Iterator

from hannan.model.bwk.logs import Evaluation
from hannan.model.words import counted
from hannan.views.blocks import MAX_ROWS, Block, Sentence, Table, headline
from hannan.views.text import amount


def evaluation_view(result: Evaluation) -> Iterator[Block]:
    mean, low, high, logged = (amount(it, 4) for it in (result.reward, *result.interval, result.logged_reward))
    yield from headline(f"These choices would earn {mean} a round (95%: {low} to {high}); the learner earned {logged}.")
    names = result.resources or [str(i + 1) for i in range(len(result.consumption))]
    figures = zip(result.consumption, *result.consumption_intervals.T, result.logged_consumption, strict=True)
    if rows := [(name, *(amount(it, 4) for it in own)) for name, own in zip(names[:MAX_ROWS], figures, strict=False)]:
        headings = "Resource", "Use a round", "95%: from", "to", "The learner's"
        yield Table("", headings, "<>>>>", rows, len(names) - len(rows))
    worth = f"worth {result.effective_rows:,.0f} for these choices"
    yield Sentence(f"Doubly robust estimates from {counted(result.rows, 'row')}, which are {worth}.")
    if result.left_out:
        cause = "a chosen arm was retired, not yet added or out of budget"
        yield Sentence(f"Left out {counted(result.left_out, 'row')} on which {cause}.")
