"""Everything in the library crosses the wire. A new field or option fails here until a .proto file has it."""

import dataclasses
import enum
import inspect
import itertools
import typing

import numpy as np
import pytest

from hannan import games
from hannan.client import keywords, methods
from hannan.model.arrays import Floats, Ints
from hannan.model.ranking.options import Layout
from hannan.wire import calls
from hannan.wire.arguments import KEYWORDS, decode_arguments
from hannan.wire.encoding import encode
from hannan.wire.tensors import CHUNK_BYTES, Packer, Unpacker
from tests.service import samples
from tests.service.samples import assert_same

WAYS = {"values": (False, 2**20), "packed": (True, 2**20), "chunks": (True, 0)}
FORMS = (games.Mixture, games.Profiles, games.Table, games.Counts)


def carried(value, kind, way):
    packer = Packer(*WAYS[way])
    message = kind.FromString(encode(value, kind, packer).SerializeToString())
    unpacker = Unpacker(packer.data_size)
    for chunk in packer.chunks():
        assert len(chunk) <= CHUNK_BYTES
        unpacker.add(chunk)
    assert unpacker.missing == 0
    return message, unpacker


def example(hint, variant, numbers):
    """A value of this type in which no two numbers are alike. Variant 0 leaves out all that is optional."""
    arguments = typing.get_args(hint)
    if hint in (Floats, Ints):
        return np.array([next(numbers), next(numbers)]) * (0.5 if hint == Floats else 1)
    if type(None) in arguments:
        return example(arguments[0], variant, numbers) if variant else None
    if typing.get_origin(hint) is tuple:
        return tuple(example(arguments[0] if own is ... else own, variant, numbers) for own in arguments)
    if typing.get_origin(hint) is dict:
        return {name: example(arguments[1], variant, numbers) for name in "zam"}
    if hint is games.Distribution:
        return example(FORMS[variant % len(FORMS)], variant, numbers)
    if dataclasses.is_dataclass(hint):
        hints = typing.get_type_hints(hint)
        return hint(**{own.name: example(hints[own.name], variant, numbers) for own in dataclasses.fields(hint)})
    if issubclass(hint, enum.Enum):
        return list(hint)[variant % len(hint)]
    return hint(next(numbers))


@pytest.mark.parametrize(
    "call", [call for call in calls.CALLS.values() if call is not calls.BATCH_SOLVE], ids=lambda c: c.method
)
@pytest.mark.parametrize("way", ["values", "chunks"])
def test_every_field_of_every_result_comes_back(call, way):
    for variant in range(8):
        result = example(call.result_type, variant, itertools.count(1))
        assert_same(call.result(*carried(result, call.response_type, way)), result, but=())


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    ("call", "names"),
    [
        (calls.SOLVE_GAME, ["CHICKEN", "RANDOM", "AUCTION", "ROADS", "NETWORK", "SYMMETRIC"]),
        (calls.SOLVE_NETWORK, ["STREETS"]),
        (calls.SOLVE_BWK, ["TWO_ARMS", "NO_BUDGETS", "PRICES"]),
        (calls.RANK, ["RATES", "SCORES", "TASKS", "MATCHES"]),
    ],
)
def test_every_model_arrives_as_it_left(call, names, way):
    for name in names:
        fields = {call.required[0]: getattr(samples, name)}
        message, unpacker = carried(fields, call.request_type, way)
        assert_same(decode_arguments(message, call.required, unpacker), fields, name)


@pytest.mark.parametrize(
    ("call", "method", "typed"),
    [
        (calls.SOLVE_GAME, methods.solve_batch, keywords.GameKeywords),
        (calls.FIND_EQUILIBRIA, methods.equilibria, keywords.EquilibriaKeywords),
        (calls.FIND_LOGIT, methods.logit, keywords.LogitKeywords),
        (calls.FIND_UNDOMINATED, methods.undominated, keywords.TimedKeywords),
        (calls.SOLVE_BWK, methods.solve, keywords.SolveKeywords),
        (calls.VERIFY, methods.verify, keywords.VerifyKeywords),
        (calls.FIND_BOUNDS, methods.bounds, keywords.BoundsKeywords),
        (calls.SIMULATE, methods.simulate, keywords.SimulateKeywords),
        (calls.RANK, methods.rank, keywords.RankKeywords),
        (calls.BATCH_SOLVE, methods.solve_batch, keywords.SolveKeywords),
    ],
)
def test_requests_and_clients_have_the_librarys_options(call, method, typed):
    parameters = inspect.signature(call.function).parameters
    assert ("cancel" in parameters) == call.is_observable
    assert ("scheduler" in parameters) == call.is_divisible
    options = set(parameters) - {"progress", "cancel", "layout", "scheduler"}  # only an operator names a scheduler
    assert {KEYWORDS.get(name, name) for name in call.request_type.DESCRIPTOR.fields_by_name} == options
    defaults = {n: p.default for n, p in inspect.signature(method).parameters.items() if p.default is not p.empty}
    assert defaults == {name: parameters[name].default for name in defaults}
    extras = {*keywords.CallKeywords.__annotations__, *Layout.__annotations__}
    assert {*defaults, *typed.__annotations__} - extras == options - set(call.required)


def test_chunks_are_cut_across_arrays_in_any_memory_order():
    table = np.random.default_rng(0).random((700, 300))
    joint = games.Mixture(table[::2, 0], (table, table.T, table.astype(">f8")))
    message, unpacker = carried({"joint": joint}, calls.VERIFY.request_type, "chunks")
    assert_same(decode_arguments(message, (), unpacker)["joint"], games.Mixture(table[::2, 0], (table, table.T, table)))
