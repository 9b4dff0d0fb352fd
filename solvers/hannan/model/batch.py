"""What a batch holds, and how it is cut into bundles."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from hannan.errors import HannanError, InvalidInput
from hannan.model.bwk.instance import Instance
from hannan.model.display import Reported
from hannan.model.games.game import DenseGame, Game, require_game
from hannan.model.games.network import Network

Problem = Game | Network | Instance
Solution = TypeVar("Solution")

BUNDLE_PROBLEMS = 256
BUNDLE_BYTES = 2**23


class Batch(list[Solution], Reported):
    """A batch's outcomes: a list that a notebook shows as a table."""


def as_problems(problems: object) -> list[Problem | HannanError]:
    """Each item as it is, or the error that is its outcome. An item that is an error already stays one."""
    if isinstance(problems, str) or not isinstance(problems, Iterable):
        raise InvalidInput("problems", f"must be a list of games or instances, not a {type(problems).__name__}")
    return [_checked(item, f"problems[{i}]") for i, item in enumerate(problems)]


def _checked(item: object, path: str) -> Problem | HannanError:
    if not isinstance(item, Problem | HannanError):
        return InvalidInput(path, f"must be a game or a BwK instance, not a {type(item).__name__}")
    try:
        return require_game(item) if isinstance(item, Game) else item
    except InvalidInput as error:
        return error


def bundles(problems: Sequence[Problem], at_least: int = 1) -> Iterator[Sequence[Problem]]:
    """Runs of problems: long enough to be worth sending somewhere, and small enough to hold there."""
    longest = max(1, min(BUNDLE_PROBLEMS, len(problems) // at_least))
    start = size = 0
    for end, problem in enumerate(problems, 1):
        size += size_of(problem)
        if end - start == longest or size >= BUNDLE_BYTES or end == len(problems):
            yield problems[start:end]
            start, size = end, 0


def size_of(problem: Problem) -> int:
    """Roughly the bytes of its numbers or, for a compact game, of its answer."""
    if isinstance(problem, Network):
        return problem.nbytes
    if isinstance(problem, Instance):
        numbers = problem.rows or problem
        return numbers.rewards.nbytes + numbers.consumption.nbytes
    return problem.array.nbytes if isinstance(problem, DenseGame) else 1024 * sum(problem.shape)


def in_place(items: Sequence[Problem | HannanError], solved: Iterable[Solution]) -> list[Solution | HannanError]:
    """`items`, with each problem replaced by the next of `solved`."""
    solutions = iter(solved)
    return Batch(item if isinstance(item, HannanError) else next(solutions) for item in items)
