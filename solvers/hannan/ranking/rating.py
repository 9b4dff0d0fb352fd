"""`rank`: turn results into a zero-sum game, solve it, and see how much of the answer may be chance."""

import re
import threading
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from hannan.model import validate
from hannan.model.arrays import Ints
from hannan.model.ranking.inputs import MAX_NAMED, MatchLog, PairTable, TaskTable, described
from hannan.model.ranking.options import DEFAULT_RESAMPLES, Layout, Prior, RankOptions
from hannan.model.ranking.results import Ranking, TaskGame
from hannan.model.words import listed
from hannan.ranking.ballots import Ballots
from hannan.ranking.bootstrap import Draw, Records, Resampler, resample
from hannan.ranking.contest import ballot_contest, match_contest, pair_contest, task_contest
from hannan.ranking.equilibrium import rate
from hannan.ranking.files.reading import Rankable, as_results
from hannan.ranking.filling import Copies
from hannan.ranking.groups import linked_pairs, linked_tally, linked_tasks
from hannan.ranking.intervals import doubts, intervals
from hannan.ranking.posterior import Model, Posterior
from hannan.ranking.tally import Tally
from hannan.runtime.blas import single_threaded
from hannan.runtime.driver import Driver, OnProgress, Status


@single_threaded()
def rank(
    results: Rankable,
    *,
    prior: str = "fitted",
    task_scale: str = "range",
    resamples: int = DEFAULT_RESAMPLES,
    confidence: float = 0.95,
    seed: int = 0,
    tolerance: float | None = None,
    time_limit: float | None = None,
    scheduler: str | None = None,
    progress: OnProgress | None = None,
    cancel: threading.Event | None = None,
    **layout: Unpack[Layout],
) -> Ranking:
    """Rate agents against the maximum-entropy Nash equilibrium of their results.

    Args:
        results: results, or the path of a file or a data frame, which `read` is given with `layout`.
        prior: "fitted" shrinks a log's thin records towards a fitted model, and reads each task as a match. "none"
            takes records at face value, and has agents play against tasks.
        task_scale: for means and the game against tasks, "range" scales each task from its worst agent (0) to its best
            (1), and "none" leaves scores as they are.
        resamples: how many times to resample a log or the tasks, for intervals at level `confidence`; 0 for none.
        seed: fixes the resamples.
        tolerance: the largest gap to accept. By default it is a millionth of the ordinary difference between results.
        time_limit: after this many seconds, return the best answer and the resamples so far.
        scheduler: the address of a Dask scheduler, whose cluster then computes the resamples.
        progress: called with a Progress up to twenty times a second.
        cancel: setting it from another thread raises Cancelled in this one.
    """
    options = RankOptions.checked(prior, task_scale, resamples, confidence, seed, tolerance, time_limit)
    scheduler, results = validate.scheduler(scheduler), as_results(results, layout)
    ranker = _Ranker(options, Driver(options.time_limit, progress, cancel), scheduler)
    if isinstance(results, MatchLog):
        tally, strays = linked_tally(Tally.of(results))
        ranking = ranker.matches(tally)
    elif isinstance(results, PairTable):
        pairs, strays = linked_pairs(results)
        ranking = rate(pair_contest(pairs, options.tolerance), options, ranker.driver)
    else:
        tasks, strays = linked_tasks(results)
        ranking = ranker.tasks(tasks)
    read_as = results.read_as or f"Read as {described(results)}."
    notes = (*strays, *_misspelt(results.agents), *ranking.notes)
    return replace(ranking, read_as=read_as, notes=notes, seconds=ranker.driver.seconds)


@dataclass(frozen=True)
class _Ranker:
    options: RankOptions
    driver: Driver
    scheduler: str | None

    def matches(self, tally: Tally) -> Ranking:
        options, driver = self.options, self.driver
        strengths = Model.bradley_terry(tally, driver)
        model = strengths.with_cycles(driver) if options.prior is Prior.FITTED else None
        is_fitted = driver.remaining > 0
        ranking = rate(match_contest(tally, model, options.tolerance), options, driver)
        places = _places(tally.agents, ranking)
        if model:
            ranking = _with(ranking, provisional=model.provisional[model.copies.groups[places]].tolist())
            ranking = self._resampled(ranking, lambda: Posterior.of(model), model.copies, places)
        else:
            ranking = self._resampled(ranking, lambda: Records.of(tally), Copies.none(len(places)), places)
        elo, played = strengths.elo()[places], ranking.observed.sum(axis=1).tolist()
        ranking = _with(ranking, elo=elo.tolist(), matches=list(map(round, played)))
        if ranking.resamples:
            margins = strengths.elo_margins(options.confidence)[places]
            ranking = _with(
                ranking, elo_interval=list(zip((elo - margins).tolist(), (elo + margins).tolist(), strict=True))
            )
        ranking = replace(ranking, notes=(*ranking.notes, *doubts(ranking)))
        return ranking if is_fitted else self._cut_short(ranking, "Time ran out while the model was being fitted.")

    def tasks(self, table: TaskTable) -> Ranking:
        options, driver = self.options, self.driver
        contest = task_contest(table, options.task_scale, options.tolerance)
        if options.prior is Prior.NONE:
            return rate(contest, options, driver)
        ballots = Ballots.of(table)
        ranking = rate(ballot_contest(contest, ballots, options.tolerance), options, driver)
        # A tolerance is in the unit of the main game.
        beside = rate(contest, replace(options, tolerance=None), driver)
        rows = _places(beside.names, ranking)
        ratings, weights = np.array([(s.rating, s.weight) for s in beside.ranking])[rows].T
        game = TaskGame(ratings, weights, beside.table[rows], beside.observed[rows], beside.gap, beside.notes)
        status = beside.status if ranking.status is Status.CONVERGED else ranking.status
        ranking = replace(ranking, tasks=beside.tasks, task_game=game, status=status)

        # In the order of the ranking, so that an agent at the bottom changes no other's random numbers.
        places = _places(table.agents, ranking)
        scores, wins = ballots.scores[places], ballots.wins[np.ix_(places, places)]
        if scores.shape[1] == 1:
            ranking = _with(ranking, rank=(1 + (wins > 0).sum(axis=0)).tolist())
            note = "There is only one task, so agents are in the order of their scores, with no intervals."
            return replace(ranking, notes=(*ranking.notes, note))
        copies = Copies.among(scores)
        # A sign test, for those whom the ratings cannot part because the best beat them all alike.
        beats = wins - wins.T > -NormalDist().inv_cdf((1 - options.confidence) / 2) * np.sqrt(wins + wins.T)
        draw = Ballots(scores[copies.originals])
        return self._resampled(ranking, lambda: draw, copies, np.arange(len(scores)), beats)

    def _resampled(
        self, ranking: Ranking, draw: Callable[[], Draw], copies: Copies, places: Ints,
        beats: NDArray[np.bool_] | bool = False,
    ) -> Ranking:  # fmt: skip
        """The draws are of games among the originals of `copies`, in which the ranking's agents have these `places`."""
        wanted, groups = self.options.resamples, copies.groups[places]
        if wanted and self.driver.remaining > 0:
            contending = groups[[s.weight > 0 or not s.provisional for s in ranking.ranking]]
            contenders = np.array(list(dict.fromkeys(contending.tolist())))
            resampler = Resampler(draw(), len(copies.originals), contenders, self.options.seed)
            if len(outcomes := resample(resampler, wanted, self.driver, self.scheduler)):
                ranking = _with(ranking, **intervals(ranking, outcomes, groups, self.options.prior, beats))
                ranking = replace(ranking, resamples=len(outcomes))
        if ranking.resamples < wanted:
            return self._cut_short(ranking, f"Time ran out after {ranking.resamples:,} of {wanted:,} resamples.")
        return ranking

    def _cut_short(self, ranking: Ranking, note: str) -> Ranking:
        return replace(ranking, status=self.driver.status(False), notes=(*ranking.notes, note))


def _misspelt(agents: Sequence[str]) -> list[str]:
    def bare(name: str) -> str:
        """A stop or a dash between digits stays, since 3.1 is not 31."""
        letters = unicodedata.normalize("NFKD", name).casefold().replace("–", "-")
        return re.sub(r"[\s_()'’\u0300-\u036f]|(?<!\d)[.,-]|[.,-](?!\d)", "", letters)

    spellings = Counter(map(bare, agents))
    alike = listed(sorted((name for name in agents if spellings[bare(name)] > 1), key=bare), MAX_NAMED)
    ways = "letter case, spacing, accents or punctuation"
    return [f"These names differ only in {ways}, and count as different agents: {alike}."] * bool(alike)


def _with(ranking: Ranking, **columns: Sequence[Any]) -> Ranking:
    """With these fields of its standings replaced."""
    rows = zip(ranking.ranking, *columns.values(), strict=True)
    return replace(ranking, ranking=tuple(replace(s, **dict(zip(columns, row, strict=True))) for s, *row in rows))


def _places(agents: Sequence[str], ranking: Ranking) -> Ints:
    """Where each of the ranking's agents is among `agents`."""
    position = {name: i for i, name in enumerate(agents)}
    return np.array([position[name] for name in ranking.names])
