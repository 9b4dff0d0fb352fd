"""From a result to what a command prints and its exit code, whether it was computed just now or by a job."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from hannan.cli.failures import Exit, code_of
from hannan.formats.documents import Document
from hannan.model.checks import Check, Verdict
from hannan.runtime.driver import Status
from hannan.views.blocks import Block, fields_of

_BY_GRAVITY = (Exit.DONE, Exit.LIMIT_REACHED, Exit.COULD_NOT_RUN, Exit.BAD_INPUT, Exit.DISAGREED)


class Shown(NamedTuple):
    """The arguments of `Run.finish`."""

    view: Iterable[Block]
    document: Callable[[], Document]
    code: Exit = Exit.DONE


def solution(result: Any, has_tolerance: bool) -> Shown:
    """Rounds that were given without a tolerance ran as asked, and did not run out."""
    from hannan.model.games.results import Result
    from hannan.model.games.traffic import Assignment

    if isinstance(result, Assignment):
        from hannan.views.networks import assignment_document, assignment_view

        return Shown(
            assignment_view(result), lambda: assignment_document(result), exit_code(result.status, result.checks)
        )
    if isinstance(result, Result):
        from hannan.views.games import result_document, result_view
    else:
        from hannan.views.budgets import result_document, result_view  # type: ignore[assignment]
    is_cut_short = isinstance(result, Result) and result.is_cut_short
    ran_as_asked = result.status is Status.ROUND_LIMIT and not (has_tolerance or is_cut_short)
    code = exit_code(result.status, result.checks, ran_as_asked)
    return Shown(result_view(result, ran_as_asked), lambda: result_document(result), code)


def batch(files: Sequence[str], outcomes: Sequence[Any], has_tolerance: bool, explain: Callable[[Any], str]) -> Shown:
    """The exit code is the gravest that any file would have had alone. `explain` words an error."""
    from hannan.views.batches import batch_view

    def entry(outcome: Any) -> Shown:
        if not isinstance(outcome, Exception):
            return solution(outcome, has_tolerance)
        return Shown((), lambda: {"status": "error", "error": explain(outcome)}, code_of(outcome))

    entries = [entry(outcome) for outcome in outcomes]

    def document() -> Document:
        pairs = zip(files, entries, strict=True)
        return {"results": [{"file": file, "exit_code": int(each.code), **each.document()} for file, each in pairs]}

    view = batch_view(files, [explain(each) if isinstance(each, Exception) else each for each in outcomes])
    return Shown(view, document, max((each.code for each in entries), key=_BY_GRAVITY.index, default=Exit.DONE))


def bounds(result: Any) -> Shown:
    from hannan.model.games.traffic import NetworkBounds
    from hannan.views.games import bounds_document, bounds_view
    from hannan.views.networks import network_bounds_document, network_bounds_view

    code = exit_code(result.status, result.checks)
    if isinstance(result, NetworkBounds):
        return Shown(network_bounds_view(result), lambda: network_bounds_document(result), code)
    return Shown(bounds_view(result), lambda: bounds_document(result), code)


def equilibria(result: Any) -> Shown:
    from hannan.views.nash import equilibria_document, equilibria_view

    return Shown(equilibria_view(result), lambda: equilibria_document(result), exit_code(result.status, result.checks))


def dominance(result: Any) -> Shown:
    from hannan.views.nash import dominance_document, dominance_view

    return Shown(dominance_view(result), lambda: dominance_document(result), exit_code(result.status))


def simulation(result: Any) -> Shown:
    from hannan.views.budgets import simulation_document, simulation_view

    code = exit_code(result.status, result.optimum.checks if result.optimum else ())
    return Shown(simulation_view(result), lambda: simulation_document(result), code)


def evaluation(result: Any) -> Shown:
    from hannan.views.evaluations import evaluation_view

    return Shown(evaluation_view(result), lambda: fields_of(result))


def ranking(result: Any) -> Shown:
    from hannan.views.rankings import ranking_document, ranking_view

    return Shown(ranking_view(result), lambda: ranking_document(result), exit_code(result.status))


def exit_code(status: Status, checks: Iterable[Check] = (), ran_as_asked: bool = False) -> Exit:
    if any(check.verdict is Verdict.DISAGREED for check in checks):
        return Exit.DISAGREED
    return Exit.DONE if status is Status.CONVERGED or ran_as_asked else Exit.LIMIT_REACHED
