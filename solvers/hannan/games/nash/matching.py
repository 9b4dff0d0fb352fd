"""From the vertices of two best-reply polytopes to extreme equilibria, and from those to the sets that they span.

Two vertices are an equilibrium if no action is both played and worse than a best reply: if their masks are disjoint.
"""

from collections import defaultdict

import numpy as np

from hannan.games.nash.vertices import WORD, Spend
from hannan.model.arrays import Ints
from hannan.runtime.jit import kernel

_BUCKET_BITS = 4  # about sixteen masks share a bucket
_SLICE = 2**23  # comparisons


def distinct(masks: Ints) -> Ints:
    if masks.shape[1] > 1:
        return np.unique(masks, axis=0)
    ordered = np.sort(masks[:, 0])
    return ordered[np.append(True, ordered[1:] != ordered[:-1])[: len(ordered)], None]


def disjoint_pairs(
    first: Ints, second: Ints, shape: tuple[int, int], most: int, spend: Spend
) -> tuple[Ints, Ints, bool]:
    """The two masks of each of up to `most` equilibria, and whether those are all. Both lists are `distinct`."""
    pairs, searches = [], [(first, second)]
    if sum(shape) <= WORD:  # between nondegenerate vertices, one mask is the other's complement
        simple, others = (np.bitwise_count(masks[:, 0]) == n for masks, n in ((first, shape[1]), (second, shape[0])))
        every = (1 << sum(shape)) - 1
        matched = np.intersect1d(first[simple], every ^ second[others], assume_unique=True)[:, None]
        pairs, searches = [(matched, every ^ matched)], [(first[~simple], second), (first[simple], second[~others])]
    is_complete = True
    for own, other in searches:
        if len(own) and len(other):
            bits = int(np.clip(len(other).bit_length() - _BUCKET_BITS, 0, min(sum(shape), WORD)))
            keys = other[:, 0] & (1 << bits) - 1
            other, starts = other[keys.argsort()], np.append(0, np.bincount(keys, minlength=1 << bits).cumsum())
            found, cursor = np.empty((most + 1, 2), dtype=np.int64), np.zeros(2, dtype=np.int64)
            columns, may_go_on = np.ascontiguousarray(other.T), True
            while may_go_on and cursor[0] < len(own) and cursor[1] <= most:
                may_go_on = spend(0, _match(own, columns, starts, cursor, found))
            is_complete &= bool(cursor[0] == len(own))
            pairs.append((own[found[: cursor[1], 0]], other[found[: cursor[1], 1]]))
    left, right = (np.concatenate([masks[:0], *(pair[i] for pair in pairs)]) for i, masks in enumerate((first, second)))
    return left[:most], right[:most], is_complete and len(left) <= most


@kernel
def _match(first: Ints, second: Ints, starts: Ints, cursor: Ints, pairs: Ints) -> int:
    """Compare masks with the buckets of `second`, a row a word, whose low bits they lack. Returns the work done."""
    work, count = 0, cursor[1]
    while cursor[0] < len(first) and work < _SLICE:
        mask = first[cursor[0]]
        free = bucket = ~mask[0] & len(starts) - 2
        while True:
            rivals, hits = second[0, starts[bucket] : starts[bucket + 1]], 0
            for k in range(len(rivals)):
                hits += rivals[k] & mask[0] == 0
            for rival in range(starts[bucket], starts[bucket + 1] if hits else 0):
                shared = 0
                for word in range(len(mask)):
                    shared |= second[word, rival] & mask[word]
                if shared == 0 and count < len(pairs):
                    pairs[count, 0], pairs[count, 1] = cursor[0], rival
                    count += 1
            work += 8 + len(rivals) // 4
            if bucket == 0:
                break
            bucket = bucket - 1 & free
        cursor[0] += 1
    cursor[1] = count
    return work


def maximal_sets(profiles: Ints, spend: Spend) -> tuple[list[tuple[int, ...]], bool]:
    """The equilibria in each maximal Nash subset, and whether those are all the subsets.

    A row of `profiles` numbers an equilibrium's two strategies. A subset is a maximal biclique of the graph with those
    edges, and so its second side is an intersection of first strategies' neighbourhoods.
    """
    partners: dict[int, dict[int, int]] = defaultdict(dict)
    sharing: dict[int, list[int]] = defaultdict(list)
    for k, (x, y) in enumerate(profiles.tolist()):
        partners[x][y] = k
        sharing[y].append(x)
    neighbours = {x: frozenset(own) for x, own in partners.items()}
    seen, sets = set(neighbours.values()), list[tuple[int, ...]]()
    waiting, work = list(seen), 0
    while waiting:
        side = waiting.pop()
        meets = {x: neighbours[x] & side for x in {x for y in side for x in sharing[y]}}
        sets.append(tuple(sorted(partners[x][y] for x, meet in meets.items() if meet == side for y in side)))
        waiting += (new := set(meets.values()) - seen)
        seen |= new
        if (work := work + 2000 + 400 * sum(map(len, meets.values()))) > _SLICE:
            if not spend(0, work):
                break
            work = 0
    return sorted(sets), not waiting
