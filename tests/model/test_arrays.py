"""Nothing that Hannan keeps changes when its caller writes to an array, and what nobody can write is not copied."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from hannan import bwk, games, ranking
from hannan.errors import TooLarge
from hannan.model.arrays import read_only
from hannan.model.games.bounds import BoundsOptions
from hannan.model.ranking.inputs import match_log
from hannan.runtime import memory
from hannan.v1.games_pb2 import SolveGameRequest
from hannan.wire.arguments import decode_arguments
from hannan.wire.encoding import encode
from hannan.wire.tensors import Packer, Unpacker

KEEPERS = {
    "game": lambda a: games.from_costs(a.reshape(1, 4)).array,
    "edge": lambda a: games.polymatrix([{"between": [0, 1], "costs": a.reshape(2, 2, 1)}]).edges[0].tables,
    "values": lambda a: games.auction("all-pay", a, [0, 1]).values,
    "bids": lambda a: games.auction("all-pay", [1], a).bids,
    "quantity": lambda a: BoundsOptions.checked(a).quantity,
    "rewards": lambda a: bwk.from_means(a, np.ones(4), [1], 9).rewards,
    "consumption": lambda a: bwk.from_means(np.ones(4), a, [1], 9).consumption,
    "budgets": lambda a: bwk.from_means([1], np.ones((1, 4)), a, 9).budgets,
    "outcomes": lambda a: bwk.from_outcomes(a, a, a, [1], 9).outcomes.probability,
    "shares": lambda a: match_log(["a", "b"], [0] * 4, [1] * 4, a).shares,
    "scores": lambda a: ranking.from_scores(a.reshape(2, 2)).values,
}


@pytest.mark.parametrize("keeper", KEEPERS)
def test_later_writes_change_nothing(keeper):
    array = np.array([0.1, 0.2, 0.3, 0.4])
    kept = KEEPERS[keeper](array)
    array[:] = 0
    assert kept.ravel().tolist() == [0.1, 0.2, 0.3, 0.4]


def test_what_only_looks_read_only_is_copied(tmp_path):
    array, buffer, series = np.ones(500), bytearray(np.ones(500).tobytes()), pd.Series(np.ones(500))
    unpickled = pickle.loads(pickle.dumps(array, 4))  # writable, although its memory is that of a bytes object
    array.tofile(tmp_path / "file")
    views = [
        read_only(array),
        np.broadcast_to(array, (500,)),
        np.lib.stride_tricks.as_strided(array, writeable=False),
        np.frombuffer(memoryview(buffer).toreadonly()),
        np.memmap(tmp_path / "file", np.float64, "r"),
        read_only(unpickled),
        series,
        series.to_numpy(),
    ]
    kept = [bwk.from_means(view, [], [], 9).rewards for view in views]
    array[0] = unpickled[0] = series.iloc[0] = np.frombuffer(buffer)[0] = 0
    np.memmap(tmp_path / "file", np.float64, "r+")[0] = 0
    assert [rewards[0] for rewards in kept] == [1] * len(views)
    assert not any(np.shares_memory(*pair) for pair in zip(kept, views, strict=True))


def test_what_nobody_can_write_is_shared():
    owner = np.ones((2, 3, 3))
    owner.flags.writeable = False
    for array in (owner, owner[:1, 0], np.frombuffer(owner.tobytes()).reshape(2, 3, 3), games.from_costs([[1]]).array):
        assert np.shares_memory(games.from_costs(array).array, array)


def test_a_copy_that_would_not_fit_is_refused(monkeypatch):
    monkeypatch.setattr(memory, "_shortage", lambda _: (0, "none is free"))
    with pytest.raises(TooLarge, match="costs: copying it would take 4"):
        games.from_costs(np.ones((2, 500, 500)))


def peak_of(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("entry", [1, np.inf])
def test_reading_and_receiving_make_no_copy(entry, tmp_path):
    costs = np.ones((2, 700, 700))
    costs[0, 0] = entry
    game, packer = games.from_costs(costs), Packer(packed=True)
    request = encode({"game": game}, SolveGameRequest, packer)
    unpacker = Unpacker(packer.data_size)
    for chunk in packer.chunks():
        unpacker.add(chunk)
    assert peak_of(lambda: decode_arguments(request, (), unpacker)) < 0.5 * costs.nbytes
    games.write(game, tmp_path / "game.npy")
    assert peak_of(lambda: games.read(tmp_path / "game.npy", "costs")) < 1.5 * costs.nbytes
