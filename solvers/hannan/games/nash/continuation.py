"""Following the logit equilibria from uniform play, by predictor–corrector continuation (as in Turocy, 2005).

At precision λ, player i with costs c in its ordinary differences σ has ε = 1/(1 + λσ), and the equations

    ε·(ln p − tilt) + (1 − ε)·c(p) = v,    Σp = 1.

The unknowns are w = p + ε·ln p, the levels v, and s = ln(1 + λ·widest difference). In w the branch stays bounded as λ
grows, and at ε = 0 the equations are the normal map of Nash's conditions, with p = max(w, 0). Steps are measured by arc
length, since λ may turn back. The sign of the Jacobian shows a step that has landed on another branch; one that still
changes it when very short is at a bifurcation, and goes straight on.

`advance` takes one Newton iteration from the costs at the current point, so any oracle can supply those.
"""

import math
from typing import NamedTuple

from hannan.games.nash.slopes import Tables, differentiate
from hannan.model.arrays import Floats, Ints
from hannan.runtime.jit import inlined, kernel, subroutine

STEPPING, LANDING, JUMPING, ARRIVED, LOST = range(5)  # a landing ends at the target; a jump has no branch to keep to
MODE, ROUNDS, STEPS, KEPT, STRIDE, BIFURCATIONS, _ITERATION, _REFUSALS = range(8)
TARGET, STEP, CUT_OFF, NARROW, STEEPNESS, _ORIENTATION, _MOVE, _FIRST, _LATEST = range(9)
POINT, BASE, _TANGENT, _BEND, _PREDICTED, _CORRECTION, _HEADING = range(7)

# Sizes of a change of w are relative to the distance over which p(w) bends.
_LOOSE, _TIGHT, _NOISE = 0.05, 1e-8, 1e-4
_SHARE = 0.1  # of a step: the last correction is no larger, since short steps mean that another branch may be near
_USUAL_CORRECTION, _MOST_CORRECTION = 0.3, 1.5
_USUAL_TURN, _MOST_TURN = 0.3, 0.7  # radians
_MOST_DRIFT = 0.4  # from the predicted point, as a share of the step
_CONTRACTION, _MOST_ITERATIONS = 0.7, 12
_SHORT, _LEAST = 1e-2, 1e-10
_S_WEIGHT = 0.1  # in the arc length
_LONGEST = 0.3


class Path(NamedTuple):
    starts: Ints
    ratios: Floats  # each player's ordinary difference over the widest
    tilt: Floats
    counts: Ints  # indexed by MODE and so on
    numbers: Floats  # indexed by TARGET and so on
    vectors: Floats  # indexed by POINT and so on; each is w, v and s
    strategies: Floats
    costs: Floats
    slopes: Floats
    used: Ints
    matrix: Floats
    terms: Floats  # for each action: ε, dp/dw, dp/ds, the residual, its slope in s, and two of scratch
    history: Floats  # the strategies and s, after every STRIDE-th step
    bifurcations: Floats  # s


@kernel
def follow(game: Tables, path: Path, stop: int) -> None:
    """Iterate on a dense game until the path has arrived or is lost, or `stop` rounds are done."""
    while path.counts[MODE] < ARRIVED and path.counts[ROUNDS] < stop:
        locate(path, POINT, path.numbers[CUT_OFF])
        differentiate(game, path.strategies, path.costs, path.slopes)
        advance(path)


@kernel
def locate(path: Path, vector: int, cut_off: float) -> None:
    """Set the strategies from w, with 0 wherever p/ε is under about exp(`cut_off`)."""
    point = path.vectors[vector]
    growth = math.expm1(point[-1])
    for i in range(len(path.ratios)):
        epsilon = 1 / (1 + path.ratios[i] * growth)
        shift = math.log(epsilon)
        for a in range(path.starts[i], path.starts[i + 1]):
            z = point[a] / epsilon - shift
            path.terms[0, a], path.strategies[a] = epsilon, epsilon * _wright_omega(z) if z > cut_off else 0.0


@inlined
def _wright_omega(z: float) -> float:
    """The ω with ω + ln ω = z, by Fritsch's iteration of fourth order."""
    omega = z - math.log(z) if z > 1 else math.exp(z)
    if z < -12:
        return omega * (1 - omega)
    omega = omega if z > 1 else omega / (1 + 0.7 * omega)
    for _ in range(4):
        miss = (z - omega - math.log(omega)) / (1 + omega)
        bend = 2 * (1 + omega) * (1 + 2 * miss / 3)
        omega *= 1 + miss * (bend - miss) / (bend - 2 * miss)
        if abs(miss) < 2e-4:
            break
    return omega


@kernel
def advance(path: Path) -> None:
    """Correct the point by the costs and slopes at it. Then go on correcting, take the step, or try a shorter one."""
    counts, numbers, vectors = path.counts, path.numbers, path.vectors
    orientation = _newton(path)
    size, limit = _size(path, vectors[_CORRECTION]), _CONTRACTION * numbers[_LATEST]
    if counts[_ITERATION] == 0:
        numbers[_FIRST], limit = size, math.inf if counts[MODE] == JUMPING else _MOST_CORRECTION
    numbers[_LATEST] = size
    counts[ROUNDS] += 1
    counts[_ITERATION] += 1
    for k in range(vectors.shape[1]):
        vectors[POINT, k] += vectors[_CORRECTION, k]
    aim = min(_LOOSE, _SHARE * numbers[_MOVE]) if counts[MODE] == STEPPING else 0.0
    if size < max(aim, _TIGHT) or limit <= size < _NOISE:
        _conclude(path, orientation)
    elif not size < limit or counts[_ITERATION] == _MOST_ITERATIONS:
        _retreat(path)


@subroutine
def _conclude(path: Path, orientation: float) -> None:
    """Take the step to the corrected point, unless it may have left the branch."""
    counts, numbers, vectors = path.counts, path.numbers, path.vectors
    point, heading, tangent, drift = vectors[POINT], vectors[_HEADING], vectors[_TANGENT], vectors[_CORRECTION]
    length, turn = math.sqrt(_inner(path, heading, heading)), 0.0
    if counts[MODE] != JUMPING:
        for k in range(len(point)):
            drift[k] = point[k] - vectors[_PREDICTED, k]
        turn = math.acos(min(_inner(path, heading, tangent) / length / math.sqrt(_inner(path, tangent, tangent)), 1.0))
        is_smooth = turn < _MOST_TURN and _inner(path, drift, drift) < (_MOST_DRIFT * numbers[STEP]) ** 2
        has_flipped = orientation != numbers[_ORIENTATION]
        is_past = counts[MODE] == STEPPING and not 0 <= point[-1] <= numbers[TARGET]
        if is_past or not (is_smooth or numbers[_MOVE] < _SHORT) or (has_flipped and numbers[_MOVE] > numbers[NARROW]):
            _retreat(path)
            return
        if has_flipped and counts[BIFURCATIONS] < len(path.bifurcations):
            path.bifurcations[counts[BIFURCATIONS]] = point[-1]
            counts[BIFURCATIONS] += 1
    for k in range(len(point)):
        vectors[_BEND, k] = (heading[k] / length - tangent[k]) / numbers[STEP] if 0 < turn < _MOST_TURN else 0.0
        vectors[BASE, k], tangent[k] = point[k], heading[k] / length
    growth = min(math.sqrt(_USUAL_CORRECTION / numbers[_FIRST]), _USUAL_TURN / turn if turn > 0 else math.inf)
    numbers[STEP] = min(numbers[STEP] * max(0.5, min(growth, 1.0 if counts[_REFUSALS] else 2.0)), _LONGEST)
    numbers[_ORIENTATION], counts[_REFUSALS] = orientation, 0
    _record(path)
    if counts[MODE] == STEPPING or point[-1] < numbers[TARGET] * (1 - 1e-14):
        predict(path)
    else:
        counts[MODE] = ARRIVED


@subroutine
def _retreat(path: Path) -> None:
    path.numbers[STEP] /= 2
    path.counts[_REFUSALS] += 1
    if path.counts[MODE] == JUMPING or not path.numbers[_MOVE] > _LEAST:
        path.counts[MODE] = LOST
    else:
        predict(path)


@kernel
def predict(path: Path) -> None:
    """Step from the base along its tangent and its bend, or as far as the target."""
    numbers, vectors = path.numbers, path.vectors
    base, tangent, point, move = vectors[BASE], vectors[_TANGENT], vectors[POINT], vectors[_CORRECTION]
    step, rest = numbers[STEP], numbers[TARGET] - base[-1]
    lands = tangent[-1] > 0 and step * (tangent[-1] + max(step / 2 * vectors[_BEND, -1], 0.0)) >= rest
    if lands:
        step = min(step, rest / tangent[-1])
        numbers[STEP] = max(step, _LEAST)
    for k in range(len(point)):
        move[k] = step * (tangent[k] + step / 2 * vectors[_BEND, k])
        point[k] = vectors[_PREDICTED, k] = base[k] + move[k]
    if lands:
        point[-1] = vectors[_PREDICTED, -1] = numbers[TARGET]
    numbers[_MOVE] = _size(path, move)
    path.counts[MODE], path.counts[_ITERATION] = LANDING if lands else STEPPING, 0


def jump(path: Path, s: float) -> None:
    """Look for the solution at `s` straight from the base."""
    path.vectors[POINT] = path.vectors[BASE]
    path.vectors[POINT, -1], path.counts[MODE], path.counts[_ITERATION] = s, JUMPING, 0


@subroutine
def _record(path: Path) -> None:
    """When the history is full, every other row goes."""
    counts, history = path.counts, path.history
    if len(history) and counts[STEPS] % counts[STRIDE] == 0:
        if counts[KEPT] == len(history):
            counts[KEPT], counts[STRIDE] = len(history) // 2, 2 * counts[STRIDE]
            for row in range(counts[KEPT]):
                for a in range(history.shape[1]):
                    history[row, a] = history[2 * row, a]
        locate(path, BASE, -math.inf)
        for a in range(len(path.strategies)):
            history[counts[KEPT], a] = path.strategies[a]
        history[counts[KEPT], -1] = path.vectors[BASE, -1]
        counts[KEPT] += 1
    counts[STEPS] += 1


@subroutine
def _size(path: Path, change: Floats) -> float:
    """The largest relative change. It is NaN if any is."""
    point, size, total = path.vectors[POINT], abs(change[-1]), change[-1]
    for i in range(len(path.ratios)):
        epsilon = path.terms[0, path.starts[i]]
        band = epsilon * path.numbers[STEEPNESS] / 2  # beside huge entries, far smaller probabilities matter too
        corner = epsilon * math.log(epsilon) - band
        for a in range(path.starts[i], path.starts[i + 1]):
            size = max(size, abs(change[a]) / (epsilon + 0.5 * max(abs(point[a] - corner) - band, 0.0)))
            total += change[a]
    return size if math.isfinite(total) else math.nan


@subroutine
def _inner(path: Path, first: Floats, second: Floats) -> float:
    """The product that gives arc length. An action counts for less the further it is from being played."""
    total = _S_WEIGHT**2 * first[-1] * second[-1]
    for a in range(len(path.strategies)):
        total += first[a] * second[a] / (1 - min(path.vectors[BASE, a], 0.0)) ** 2
    return float(total)


@subroutine
def _newton(path: Path) -> float:
    """Find the correction and the heading, and return the Jacobian's sign. Only the actions played are factorised."""
    starts, p, matrix, used, point = path.starts, path.strategies, path.matrix, path.used, path.vectors[POINT]
    epsilons, by_w, by_s, residuals, drifts = path.terms[0], path.terms[1], path.terms[2], path.terms[3], path.terms[4]
    actions, players, count, rate, growth = len(p), len(path.ratios), 0, math.exp(point[-1]), math.expm1(point[-1])
    for i in range(players):
        for a in range(starts[i], starts[i + 1]):
            by_w[a] = p[a] / (p[a] + epsilons[a])
            by_s[a] = by_w[a] * (point[a] - p[a]) * epsilons[a] * path.ratios[i] * rate
            used[count] = a
            count += p[a] > 0
    _moved(path, count, by_s, drifts)
    last, row = count + players, 0  # the columns are the w in use, v, s, and then the two right-hand sides
    for r in range(last + 1):
        for c in range(last + 3):
            matrix[r, c] = 0
    for i in range(players):
        epsilon, total = epsilons[starts[i]], matrix[count + i]
        share, total[last + 1] = epsilon * path.ratios[i] * growth, 1  # 1 − ε, which may be tiny
        for a in range(starts[i], starts[i + 1]):
            cost = path.costs[a]
            residuals[a] = point[a] - p[a] - epsilon * path.tilt[a] + share * cost - point[actions + i]
            drifts[a] = epsilon**2 * path.ratios[i] * rate * (path.tilt[a] + cost) - by_s[a] + share * drifts[a]
            if p[a] > 0:
                own = matrix[row]
                for c in range(count):
                    own[c] = share * path.slopes[used[c], a] * by_w[used[c]]
                own[row], own[count + i] = epsilon / (p[a] + epsilon), -1
                own[last], own[last + 1] = drifts[a], -residuals[a]
                total[row], total[last], total[last + 1] = by_w[a], total[last] + by_s[a], total[last + 1] - p[a]
                row += 1
    matrix[last, last], matrix[last, last + 2] = 1, 1
    if path.counts[MODE] == STEPPING:  # the correction is at right angles to the tangent
        tangent = path.vectors[_TANGENT]
        matrix[last, last] = _S_WEIGHT**2 * tangent[-1]
        for c in range(count):
            matrix[last, c] = tangent[used[c]] / (1 - min(path.vectors[BASE, used[c]], 0.0)) ** 2
    sign = _eliminate(matrix, last + 1)

    for side in range(2):
        change, shifts, moved = path.vectors[_CORRECTION + side], path.terms[5], path.terms[6]
        for k in range(players + 1):
            change[actions + k] = matrix[count + k, last + 1 + side]
        for c in range(count):
            change[used[c]] = matrix[c, last + 1 + side]
            shifts[used[c]] = by_w[used[c]] * change[used[c]]
        if count < actions:
            _moved(path, count, shifts, moved)
        for i in range(players):
            for a in range(starts[i], starts[i + 1]):
                if not p[a] > 0:
                    rest = (
                        (1 - side) * residuals[a]
                        + epsilons[a] * path.ratios[i] * growth * moved[a]
                        + drifts[a] * change[-1]
                    )
                    change[a] = change[actions + i] - rest
    return sign


@inlined
def _moved(path: Path, count: int, shifts: Floats, moved: Floats) -> None:
    """How all costs move when the probabilities in use shift."""
    for a in range(len(moved)):
        moved[a] = 0
    for b in path.used[:count]:
        slopes, shift = path.slopes[b], shifts[b]
        for a in range(len(moved)):
            moved[a] += shift * slopes[a]


@subroutine
def _eliminate(matrix: Floats, size: int) -> float:
    """Solve in place for the two columns after the square, with partial pivoting. Returns the determinant's sign."""
    sign = 1.0
    for k in range(size):
        best, largest = k, abs(matrix[k, k])
        for r in range(k + 1, size):
            if abs(matrix[r, k]) > largest:
                best, largest = r, abs(matrix[r, k])
        if best != k:
            sign = -sign
            for c in range(k, size + 2):
                matrix[k, c], matrix[best, c] = matrix[best, c], matrix[k, c]
        pivot, scale = matrix[k, k + 1 : size + 2], 1 / matrix[k, k]
        sign, matrix[k, k] = sign if scale > 0 else -sign, scale
        for r in range(k + 1, size):
            row, factor = matrix[r, k + 1 :], matrix[r, k] * scale
            if factor != 0:
                for c in range(len(pivot)):
                    row[c] -= factor * pivot[c]
    for k in range(size - 1, -1, -1):
        first, second = matrix[k, size] * matrix[k, k], matrix[k, size + 1] * matrix[k, k]
        matrix[k, size], matrix[k, size + 1] = first, second
        for r in range(k):
            matrix[r, size] -= matrix[r, k] * first
            matrix[r, size + 1] -= matrix[r, k] * second
    return sign
