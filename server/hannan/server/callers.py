"""Who is calling, and what the scopes of their token let them do."""

from contextvars import ContextVar
from dataclasses import dataclass
from enum import StrEnum

from hannan.errors import PermissionDenied


class Scope(StrEnum):
    SOLVE = "solve"  # compute, at once or in jobs of one's own
    LEARNERS = "learners"
    METRICS = "metrics"
    ADMIN = "admin"  # all of those, everyone's jobs, and backups


@dataclass(frozen=True)
class Caller:
    """`name` is the token's. The scope LEARNERS covers those whose names start with one of `prefixes`."""

    name: str | None
    scopes: frozenset[Scope] = frozenset({Scope.ADMIN})
    prefixes: tuple[str, ...] = ()

    def has(self, scope: Scope) -> bool:
        return scope in self.scopes or Scope.ADMIN in self.scopes

    @property
    def learner_prefixes(self) -> tuple[str, ...]:
        return ("",) if Scope.ADMIN in self.scopes else self.prefixes

    @property
    def job_owner(self) -> str | None:
        """Whose jobs it may see, or None for everyone's."""
        return None if Scope.ADMIN in self.scopes else self.name or ""

    def require(self, scope: Scope) -> None:
        if not self.has(scope):
            raise PermissionDenied(f"this call needs the scope {scope}, which the token {self.name!r} lacks")

    def require_learner(self, learner: str) -> None:
        if not learner.startswith(self.learner_prefixes):
            allowed = " or ".join(map(repr, self.prefixes))
            raise PermissionDenied(f"the token {self.name!r} is only for learners whose names start with {allowed}")


NOBODY = Caller(None, frozenset())
ANYBODY = Caller(None)  # where something other than a token guards the server

caller: ContextVar[Caller] = ContextVar("caller", default=NOBODY)
