"""The computations that the services offer. The server and both clients work from this one table."""

import functools
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from google.longrunning import operations_proto_pb2
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from hannan.v1 import job_service_pb2
from hannan.v1 import solver_service_pb2 as service_pb2
from hannan.wire.errors import from_message
from hannan.wire.results import decode_result
from hannan.wire.tensors import Unpacker

SERVICE = service_pb2.DESCRIPTOR.services_by_name["SolverService"]
JOB_SERVICE = job_service_pb2.DESCRIPTOR.services_by_name["JobService"]
OPERATIONS = operations_proto_pb2.DESCRIPTOR.services_by_name["Operations"]
STREAMING_METHOD = "Compute"


@dataclass(frozen=True)
class Call:
    """One computation. Its function and its result are given by name, so that each is imported only where it is used.

    Attributes:
        method: the unary method.
        field: its field in Task and in Answer.
        function_name: the library function, whose arguments are the request's fields.
        result_name: the class that it returns.
        required: the arguments that have no default.
        is_observable: whether the function takes `progress` and `cancel`.
        is_divisible: whether it takes `scheduler`, which the operator sets and no request can.
    """

    method: str
    field: str
    function_name: str
    result_name: str
    required: tuple[str, ...]
    is_observable: bool = True
    is_divisible: bool = False

    @functools.cached_property
    def request_type(self) -> type[Message]:
        return GetMessageClass(SERVICE.methods_by_name[self.method].input_type)

    @functools.cached_property
    def response_type(self) -> type[Message]:
        return GetMessageClass(SERVICE.methods_by_name[self.method].output_type)

    @functools.cached_property
    def function(self) -> Callable[..., Any]:
        return pkgutil.resolve_name(self.function_name)  # type: ignore[no-any-return]

    @functools.cached_property
    def result_type(self) -> type:
        return pkgutil.resolve_name(self.result_name)  # type: ignore[no-any-return]

    def result(self, response: Any, unpacker: Unpacker) -> Any:
        """What the function returned, from the response."""
        if issubclass(self.result_type, list):
            return self.result_type(_solution(solution, unpacker) for solution in response.solutions)
        return decode_result(response, self.result_type, unpacker)


SOLVE_GAME = Call("SolveGame", "solve_game", "hannan.games:solve", "hannan.games:Result", ("game",))
VERIFY = Call("Verify", "verify", "hannan.games:verify", "hannan.games:Certificate", ("game", "joint"), False)
FIND_BOUNDS = Call("FindBounds", "find_bounds", "hannan.games:bounds", "hannan.games:Bounds", ("game",))
FIND_EQUILIBRIA = Call(
    "FindEquilibria", "find_equilibria", "hannan.games:equilibria", "hannan.games:Equilibria", ("game",)
)
FIND_LOGIT = Call("FindLogit", "find_logit", "hannan.games:logit", "hannan.games:Result", ("game",))
FIND_UNDOMINATED = Call(
    "FindUndominated", "find_undominated", "hannan.games:undominated", "hannan.games:Dominance", ("game",)
)
SOLVE_NETWORK = Call("SolveNetwork", "solve_network", "hannan.games:solve", "hannan.games:Assignment", ("game",))
FIND_NETWORK_BOUNDS = Call(
    "FindNetworkBounds", "find_network_bounds", "hannan.games:bounds", "hannan.games:NetworkBounds", ("game",)
)
SOLVE_BWK = Call("SolveBwk", "solve_bwk", "hannan.bwk:solve", "hannan.bwk:Result", ("instance",))
SIMULATE = Call(
    "Simulate", "simulate", "hannan.bwk:simulate", "hannan.bwk:Simulation", ("instance",), is_divisible=True
)
EVALUATE = Call("Evaluate", "evaluate", "hannan.bwk:evaluate", "hannan.bwk:Evaluation", ("log", "choices"), False)
RANK = Call("Rank", "rank", "hannan.ranking:rank", "hannan.ranking:Ranking", ("results",), is_divisible=True)
BATCH_SOLVE = Call(
    "BatchSolve", "batch_solve", "hannan.batch:solve", "hannan.model.batch:Batch", ("problems",), is_divisible=True
)

_FOR_GAMES = SOLVE_GAME, VERIFY, FIND_BOUNDS, FIND_EQUILIBRIA, FIND_LOGIT, FIND_UNDOMINATED
CALLS = {
    call.field: call
    for call in (*_FOR_GAMES, SOLVE_NETWORK, FIND_NETWORK_BOUNDS, SOLVE_BWK, SIMULATE, EVALUATE, RANK, BATCH_SOLVE)
}


def _solution(solution: service_pb2.Solution, unpacker: Unpacker) -> Any:
    if solution.HasField("game"):
        return SOLVE_GAME.result(solution.game, unpacker)
    if solution.HasField("network"):
        return SOLVE_NETWORK.result(solution.network, unpacker)
    if solution.HasField("instance"):
        return SOLVE_BWK.result(solution.instance, unpacker)
    return from_message(solution.error)


def arity(method: MethodDescriptor) -> str:
    """gRPC's name for a method's kind, such as "unary_stream"."""
    return "_".join("stream" if streams else "unary" for streams in (method.client_streaming, method.server_streaming))
