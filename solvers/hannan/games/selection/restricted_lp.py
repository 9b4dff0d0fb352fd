"""The equilibrium LP restricted to a working set of profiles, in a form that never lists its matrix.

Each player has a block of rows, in groups: one group for a CCE, and one for each recommendation for a CE. Row a of a
group says that switching to action a gains nothing. The last block is one group, in which row 0 makes the probabilities
sum to 1 and row 1 + i keeps player i's gap within epsilon.

In each block a column meets one group, through a *context*: what the player's actions would cost against the others'
part of the profile. Profiles share contexts, so a product with the matrix costs far less than its entries would.

Before the profiles come two artificial columns for each of the players' groups, which allow a gain there. One pays a
penalty, so that every working set is feasible. The other, present only when epsilon is above 0, spends that epsilon.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hannan.model.arrays import Floats, Ints
from hannan.runtime.jit import kernel, subroutine


class Layout(NamedTuple):
    """Block b has the groups from `first_group[b]`, of `sizes[b]` rows each. Group g's rows begin at `first_row[g]`."""

    sizes: Ints
    first_group: Ints
    first_row: Ints
    block_of_group: Ints
    group_of_row: Ints

    @classmethod
    def of(cls, shape: tuple[int, ...], correlated: bool) -> "Layout":
        sizes = np.array([*shape, len(shape) + 1])
        groups = np.array([0, *(n if correlated else 1 for n in shape), 1])
        blocks = np.arange(len(sizes)).repeat(groups[1:])
        heights = sizes[blocks]
        return cls(sizes, groups.cumsum(), heights.cumsum() - heights, blocks, np.arange(len(blocks)).repeat(heights))


class Master(NamedTuple):
    """Where column j meets row r of block b, the matrix holds `own[b, j] − table[row_start[r] + context[b, j]]`.

    Group g has the contexts from `first_context[g]`. `own` is 0 in a block of several groups. `magnitudes` holds the
    largest gain in each column and then the largest loss in each row, at least 1, for tolerances to follow.
    """

    table: Floats
    row_start: Ints
    first_context: Ints
    context: NDArray[np.uint32]
    group: Ints
    own: Floats
    magnitudes: Floats


def restrict(
    costs: Floats, factors: Floats, offsets: Floats, layout: Layout, profiles: Ints, artificials: int
) -> Master:
    """The LP over `profiles`, after so many artificial columns. `factors` turn the players' numbers into costs."""
    blocks, groups, rows = len(layout.sizes), len(layout.first_row), len(layout.group_of_row)
    shape = (blocks, artificials + len(profiles))
    first_context, context, group = (
        np.zeros(groups + 1, np.int64),
        np.zeros(shape, np.uint32),
        np.empty(shape, np.int64),
    )
    seen = np.empty(costs.shape[1] // 2, np.uint32)  # room for any player's fibres; only what is used gets touched
    entries = _number_contexts(layout, profiles, costs.shape[1], seen, first_context, context, group)
    master = Master(
        np.zeros(entries), np.empty(rows, np.int64), first_context, context, group, np.zeros(shape),
        np.ones(shape[1] + rows),
    )  # fmt: skip
    _fill(costs, factors, offsets, layout, profiles, master, np.full((2, first_context[-1]), np.nan))
    return master


@kernel
def _number_contexts(
    layout: Layout, profiles: Ints, size: int, seen: NDArray[np.uint32],
    counts: Ints, context: NDArray[np.uint32], group: Ints,
) -> int:  # fmt: skip
    """Number each column's contexts within their groups, and return the size of the table.

    In a player's group, context 0 is all zeros and context 1 all ones. In the last, context 1 + r picks out row r.
    """
    players, incentive_groups = len(layout.sizes) - 1, len(layout.first_row) - 1
    artificials = context.shape[1] - len(profiles)
    for g in range(incentive_groups):
        counts[g + 1] = 2
    counts[incentive_groups + 1] = players + 2
    for block in range(players + 1):
        for j in range(context.shape[1]):
            group[block, j] = layout.first_group[block]
            context[block, j] = block == players and j >= artificials
    for j in range(artificials):
        player = layout.block_of_group[j % incentive_groups]
        group[player, j], context[player, j] = j % incentive_groups, 1
        context[players, j] = 2 + player if j >= incentive_groups else 0
    stride = size
    for player in range(players):
        actions, first = layout.sizes[player], layout.first_group[player]
        stride //= actions
        if actions == 1:
            continue
        shared = layout.first_group[player + 1] == first + 1
        if shared:
            seen[: size // actions] = 0
        for k in range(len(profiles)):
            line = profiles[k] // stride
            fibre, g = line // actions * stride + profiles[k] % stride, first if shared else first + line % actions
            number = seen[fibre] if shared else 0
            if number == 0:
                number = counts[g + 1]
                counts[g + 1] += 1
                if shared:
                    seen[fibre] = number
            group[player, artificials + k], context[player, artificials + k] = g, number
    entries = 0
    for g in range(incentive_groups + 1):
        entries += counts[g + 1] * layout.sizes[layout.block_of_group[g]]
        counts[g + 1] += counts[g]
    for block in range(players + 1):
        for j in range(context.shape[1]):
            context[block, j] += counts[group[block, j]]
    return entries


@kernel
def _fill(
    costs: Floats, factors: Floats, offsets: Floats, layout: Layout, profiles: Ints, master: Master, known: Floats
) -> None:
    table, players, columns = master.table, len(factors), master.own.shape[1]
    start = 0
    for row in range(len(master.row_start)):
        g = layout.group_of_row[row]
        master.row_start[row] = start - master.first_context[g]
        if layout.block_of_group[g] < players:
            table[start + 1] = 1
        else:
            table[start + 1 + row - layout.first_row[g]] = -1
        start += master.first_context[g + 1] - master.first_context[g]
    stride = costs.shape[1]
    for player in range(players):
        actions, factor = layout.sizes[player], factors[player]
        stride //= actions
        shared = layout.first_group[player + 1] == layout.first_group[player] + 1
        for k in range(len(profiles) if actions > 1 else 0):
            j = columns - len(profiles) + k
            context, first = master.context[player, j], layout.first_row[master.group[player, j]]
            paid = costs[player, profiles[k]]
            if np.isnan(known[0, context]):
                fibre = costs[player, profiles[k] - profiles[k] // stride % actions * stride :]
                # Measuring from an ordinary entry keeps a huge one from rounding away the rest.
                origin, least = paid, 0.0
                if shared and abs((paid - offsets[player]) * factor) > 1e3:
                    for a in range(actions):
                        if abs(fibre[a * stride] - offsets[player]) < abs(origin - offsets[player]):
                            origin = fibre[a * stride]
                for a in range(actions):
                    entry = (fibre[a * stride] - origin) * factor
                    table[master.row_start[first + a] + context] = entry
                    least = min(least, entry)
                known[0, context], known[1, context] = origin, least
            master.own[player, j] = (paid - known[0, context]) * factor
            master.magnitudes[j] = max(master.magnitudes[j], master.own[player, j] - known[1, context])
    for row in range(len(master.row_start)):
        g = layout.group_of_row[row]
        line, largest = table[master.row_start[row] + master.first_context[g] :], 1.0
        for c in range(master.first_context[g + 1] - master.first_context[g]):
            largest = max(largest, line[c])
        master.magnitudes[columns + row] = largest


@subroutine
def read_column(layout: Layout, master: Master, j: int, starts: Ints, entries: Floats) -> None:
    """Write column j's entries, block after block, and the row at which each block's begin."""
    at = 0
    for block in range(len(starts)):
        first = starts[block] = layout.first_row[master.group[block, j]]
        for a in range(layout.sizes[block]):
            entries[at + a] = (
                master.own[block, j] - master.table[master.row_start[first + a] + master.context[block, j]]
            )
        at += layout.sizes[block]


@kernel
def read_columns(layout: Layout, master: Master, columns: Ints, starts: Ints, entries: Floats) -> None:
    for k in range(len(columns)):
        read_column(layout, master, columns[k], starts[k], entries[k])


@subroutine
def combine_rows(layout: Layout, master: Master, rows: Ints, weights: Floats, scratch: Floats, out: Floats) -> None:
    """Write the weighted sum of `rows`. `scratch` has room for every context and every block."""
    contexts = master.first_context[-1]
    for c in range(len(scratch)):
        scratch[c] = 0
    for t in range(len(rows)):
        weight, group = weights[t], layout.group_of_row[rows[t]]
        if weight != 0:
            scratch[contexts + layout.block_of_group[group]] += weight
            start = np.uint64(master.row_start[rows[t]] + master.first_context[group])
            first = np.uint64(master.first_context[group])
            for c in range(np.uint64(master.first_context[group + 1]) - first):
                scratch[first + c] += weight * master.table[start + c]
    context = master.context[-1]
    for j in range(len(context)):
        out[j] = -scratch[context[j]]
    for block in range(len(layout.sizes) - 1):
        total, own, context = scratch[contexts + block], master.own[block], master.context[block]
        for j in range(len(context)):
            out[j] += total * own[j] - scratch[context[j]]
