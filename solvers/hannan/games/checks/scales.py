"""The checks' own idea of an ordinary difference, which no share of huge entries may inflate.

It takes nothing from the solvers' `units`, and looks at every entry where they sample.
"""

import numpy as np

from hannan.model.arrays import Floats

ROUNDING = 1e-13  # what a long sum may lose, relative to the size of its terms
_OUTLYING = 1e3  # times the small differences: what is larger involves a penalty
_FINER = 500  # how much narrower than the usual difference a cluster is, at least
_GAP = 30  # times a cluster's width, to the nearest value outside it
_CROWD = 16
_ODDS = 1e5  # against chance having made a cluster
_NOISE = 1e-11  # a cluster this narrow, both in itself and beside the usual difference, is a tie


def real(differences: Floats, size: Floats | float) -> Floats:
    """The sizes of those differences that are more than rounding in numbers of this size."""
    sizes = np.abs(differences)
    largest = sizes.max(initial=0)
    # Residues of sums such as 0.3 - 3 * 0.1. Those of single precision are larger, but have only a few bits.
    few_bits = np.frexp(sizes)[0] * 2**7 % 1 == 0
    residues = (sizes < min(1e-14 * largest, 1e-12)) | (few_bits & (sizes < 1e-6 * min(largest, 1)))
    return np.extract((sizes > ROUNDING * size) & ~(residues & (sizes > 1e-20 * largest)), sizes)


def ordinary(differences: Floats, size: Floats | float) -> float:
    """The lowest decile of the real differences."""
    found = real(differences, size)
    return float(np.quantile(found, 0.1, method="lower") if len(found) else np.median(size) or 1.0)


def typical(entries: Floats, differences: Floats, size: Floats | float) -> float:
    """The median of the real `differences` between `entries`, penalties aside. Less is better in `entries`."""
    found = real(differences, size)
    if not len(found):
        return float(np.median(size) or 1.0)
    usual = float(np.median(found[found <= _OUTLYING * np.quantile(found, 0.25, method="lower")]))
    # Where nearly all entries are penalties, so are nearly all differences, but the other entries still crowd together.
    values = np.unique(entries)
    values = values[np.diff(values, prepend=-np.inf) > ROUNDING / 16 * (np.abs(values) + min(usual, 1))]
    for centre in (values[0], 0):
        while (member := _cluster(values, centre, usual)) is not None:  # a cluster may hold a finer one
            usual, centre = member, _nearest_at(values, centre, member)
    return usual


def _nearest_at(values: Floats, centre: float, distance: float) -> float:
    return float(values[np.abs(np.abs(values - centre) - distance).argmin()])


def _cluster(values: Floats, centre: float, usual: float) -> float | None:
    """The median distance from `centre` of the values that lie far nearer to it than all the others, if any do."""
    distances = np.sort(real(values - centre, abs(centre)))
    counts = np.arange(1, len(distances) + 1)
    gaps, rooms = (distances[np.minimum(k, len(distances) - 1)] / distances for k in (counts, 2 * counts))
    # Among evenly scattered values, the nearest k have such room with a chance of about (4 / room)^k.
    ends = (gaps >= _GAP) & (rooms >= _FINER / 2) & (counts * np.log(rooms / 4) >= np.log(_ODDS))
    ends &= (counts >= _CROWD) | (gaps * distances >= usual / _OUTLYING)  # or it is a step in a geometric tail
    ends &= (distances <= usual / _FINER) & (distances > _NOISE * min(usual, 1))
    ends[:1] &= (values == centre).any()  # one value alone is no cluster
    return float(distances[ends.argmax() // 2]) if ends.any() else None
