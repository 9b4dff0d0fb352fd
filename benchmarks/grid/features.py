"""What the grid is made of: a feature, and one call of it through the library, the client and the command."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from hannan import bwk, games
from hannan.client import Client

TIME_LIMIT = 1.5  # seconds


@dataclass
class Case:
    """One size of a feature, with an empty folder and a running server."""

    size: int
    seed: int
    folder: Path
    client: Client
    address: str


@dataclass
class Calls:
    """`command` does any preparation, which is not timed, and returns the arguments of `hannan`.

    `library` is None for what only a server does. `problem` is what the calls solve, if anything.
    """

    library: Callable | None
    client: Callable | None = None
    command: Callable | None = None
    problem: object = None


@dataclass
class Feature:
    """`calls(case)` is tried at a small size, a typical one, and ten times that."""

    name: str
    unit: str
    sizes: tuple[int, int, int]
    calls: Callable[[Case], Calls]


def saved(problem, case):
    """Dense games go in the quickest format, since reading is timed apart."""
    path = case.folder / ("input.npz" if isinstance(problem, games.DenseGame) else "input.json")
    _package(problem).write(problem, path)
    return path


def everywhere(case, package, method, arguments, files=None, **options):
    """One call, made three ways.

    The command takes `files()` in place of the arguments, or else the first one, saved.
    """
    files = files or (lambda: [saved(arguments[0], case)])
    return Calls(
        lambda: getattr(package, method)(*arguments, **options),
        lambda: getattr(case.client, method)(*arguments, **options),
        lambda: [method, *files(), *_flags(options)],
        arguments[0],
    )


def calling(method, build, **options):
    """The calls of a solver on `build(size, seed)`, within the time limit and by default with no cross-checks."""
    checks = {"check": False} if method in ("solve", "bounds", "equilibria") else {}

    def calls(case):
        problem = build(case.size, case.seed)
        return everywhere(case, _package(problem), method, [problem], **checks | {"time_limit": TIME_LIMIT} | options)

    return calls


def as_json(calls, case):
    """The same calls, but the command prints the whole answer."""
    plain = calls(case)
    return replace(plain, command=lambda: [*plain.command(), "--json"])


def _package(problem):
    return bwk if isinstance(problem, bwk.Instance) else games


def _flags(options):
    for name, value in options.items():
        flag = name.replace("_", "-")
        if name == "check":
            yield from ["--no-check"] * (not value)
        elif value is not None:
            yield f"--{flag}" if value is True else f"--{flag}={value}"
