"""Nash equilibria of general games, beside Gambit, QuantEcon and lrsnash (from Debian's `lrslib`).

Each *draw* is another random game of the same size. The *logit limit* is the Nash equilibrium at the end of the
branch of logit equilibria that starts from uniform play.

QuantEcon's `lemke_howson` gets the faster of its plain and capped forms. Its vertex enumeration cannot handle ties, so
games with payoffs of 0, 1 and 2 are compared with lrsnash alone.
"""

import multiprocessing
import shutil
import subprocess
import sys
import tempfile
from fractions import Fraction
from pathlib import Path

import numpy as np
import pygambit
from quantecon import game_theory

from benchmarks import inputs
from benchmarks.harness import SEED, Comparison, timed
from hannan import games

MANY_PLAYERS = (10,) * 3, (20,) * 3, (5,) * 5, (3,) * 8
IPA_SECONDS = 1.5


def opposed(shape, draw=0):
    return inputs.shared(-inputs.opposed(shape, (SEED, draw)))


def gap(payoffs, strategies):
    """The greatest gain from deviating, by brute force."""
    gains = []
    for i, table in enumerate(payoffs):
        for j in reversed(range(len(strategies))):
            table = table if j == i else np.tensordot(table, strategies[j], (j, 0))
        gains.append(table.max() - table @ strategies[i])
    return max(gains)


def strategies_of(game, result):
    return [np.array([float(chance) for _, chance in result.equilibrium[player]]) for player in game.players]


def ours(call, payoffs, budget):
    seconds, result = timed(lambda: call(games.from_payoffs(payoffs)), budget)
    assert result.status == "converged"
    for each in result if isinstance(result, games.Equilibria) else [result]:
        assert gap(payoffs, each.marginals()) < 1e-6
    return seconds, result


def nash(game):
    return games.solve(game, "nash")


def _ipa(payoffs, pipe):
    game = pygambit.StrategicGame.from_arrays(*payoffs)
    pipe.send("ready")
    seconds, result = timed(lambda: pygambit.nash.ipa_solve(game), 0.1)
    is_right = result.equilibrium is not None and gap(payoffs, strategies_of(game, result)) < 1e-5
    pipe.send(seconds if is_right else None)


def by_ipa(payoffs):
    """The seconds that `ipa_solve` takes, or None if it has no answer in time. Only its process can be stopped."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("fork").Process(target=_ipa, args=(payoffs, theirs))
    process.start()
    try:
        return ours.recv() if ours.poll(30) and ours.recv() and ours.poll(IPA_SECONDS) else None
    finally:
        process.kill()
        process.join()


def many_players(draws, budget):
    rows = []
    for shape in MANY_PLAYERS:
        for draw in range(draws):
            payoffs = opposed(shape, draw)
            game = pygambit.StrategicGame.from_arrays(*payoffs)
            theirs, result = timed(lambda: pygambit.nash.logit_solve(game), budget)
            (limit, found), (solving, _) = ours(games.logit, payoffs, budget), ours(nash, payoffs, budget)
            distance = np.abs(np.concatenate(found.marginals()) - np.concatenate(strategies_of(game, result))).max()
            name = f"{inputs.size(shape)}, draw {draw + 1}"
            rows.append((name, " (the limits differ)" * bool(distance > 1e-4), theirs, limit, solving, by_ipa(payoffs)))
    with Comparison("The logit limit", "Gambit's `logit_solve`", target=50, floor=15) as comparison:
        for name, note, theirs, limit, _, _ in rows:
            comparison.add(name + note, theirs, limit)
    job = "A Nash equilibrium of three to eight players"
    with Comparison(job, "Gambit's `logit_solve`", target=50, floor=15) as comparison:
        for name, _, theirs, _, solving, _ in rows:
            comparison.add(name, theirs, solving)
    if answered := [(name, ipa, solving) for name, *_, solving, ipa in rows if ipa]:
        baseline = f"Gambit's `ipa_solve`, where it answers within {IPA_SECONDS} s"
        with Comparison(job, baseline, target=10) as comparison:
            for each in answered:
                comparison.add(*each)


def for_quantecon(payoffs):
    return game_theory.NormalFormGame((game_theory.Player(payoffs[0].copy()), game_theory.Player(payoffs[1].T.copy())))


def two_players(draws, budget):
    game_theory.lemke_howson(for_quantecon(opposed((3, 3))), capping=10)  # it compiles
    baseline = "QuantEcon's `lemke_howson`"
    with Comparison("A Nash equilibrium of two players", baseline, target=3, floor=1.5) as comparison:
        for n in (100, 300):
            for draw in range(draws):
                game = for_quantecon(payoffs := opposed((n, n), draw))
                runs = [timed(lambda: game_theory.lemke_howson(game, capping=cap), budget) for cap in (None, 10)]
                right = [seconds for seconds, pair in runs if gap(payoffs, pair) < 1e-6]
                theirs, seconds = min(right or [each for each, _ in runs]), ours(nash, payoffs, budget)[0]
                comparison.add(f"{n}×{n}, draw {draw + 1}", theirs, seconds, capped=not right)


def by_lrsnash(payoffs, budget, cap=None):
    """The seconds and the number of extreme equilibria, or `cap` and None. It reads floats as six decimals."""
    rows = [" ".join(str(Fraction(round(1e6 * entry), 10**6)) for entry in row) for table in payoffs for row in table]
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "game")).write_text("\n".join([f"{payoffs.shape[1]} {payoffs.shape[2]}", *rows, ""]))
        try:
            seconds, text = timed(lambda: subprocess.check_output(["lrsnash", path], text=True, timeout=cap), budget)
        except subprocess.TimeoutExpired:
            return cap, None
    return seconds, int(text.partition("equilibria found:")[2].split()[0])


def all_equilibria(sizes, budget):
    assert shutil.which("lrsnash"), "lrsnash is missing; install Debian's lrslib"
    game_theory.vertex_enumeration(for_quantecon(opposed((3, 3))))
    baseline = "the faster of lrsnash and QuantEcon"
    with Comparison("All Nash equilibria of two players", baseline, target=15, floor=4) as comparison:
        for n in sizes:
            seconds, found = ours(games.equilibria, payoffs := opposed((n, n)), budget)
            game = for_quantecon(payoffs)
            theirs, listed = timed(lambda: game_theory.vertex_enumeration(game), budget)
            theirs = min(theirs, by_lrsnash(payoffs, budget, cap=theirs)[0])
            note = f" (QuantEcon lists {len(listed)})" * (len(listed) != len(found))
            comparison.add(f"{n}×{n}, {len(found)} found{note}", theirs, seconds)
        for n in sizes:
            payoffs = inputs.shared(np.random.default_rng(SEED).integers(0, 3, (2, n, n)))
            (seconds, found), (theirs, count) = ours(games.equilibria, payoffs, budget), by_lrsnash(payoffs, budget)
            assert count == len(found)
            comparison.add(f"{n}×{n} of 0, 1 and 2, {count} found", theirs, seconds)


def main(quick=False):
    many_players(1 if quick else 3, 0.1)
    two_players(2 if quick else 5, 0.1)
    all_equilibria((12,) if quick else (12, 16), 0.2)


if __name__ == "__main__":
    main("--quick" in sys.argv)
