"""Asking another library for a cross-check, so that whatever goes wrong there only skips the check."""

from dataclasses import dataclass
from typing import Any

from hannan.model.checks import Check, Verdict
from hannan.runtime import processes
from hannan.runtime.driver import Driver

CHECK_SECONDS = 10.0

Opinion = tuple[Verdict, str]


@dataclass(frozen=True)
class Peer:
    """The library `method`, and our `module` that uses it, which only a worker process imports."""

    method: str
    module: str

    def preload(self) -> None:
        processes.preload(self.module)

    def ask(self, function: str, driver: Driver, *arguments: object) -> Any:
        """Call one of the module's functions. Raises WorkerFailed, or Cancelled if the driver is."""
        target = f"{self.module}:{function}"
        return processes.call(target, *arguments, seconds=CHECK_SECONDS, poll=lambda: driver.proceed("cross-checking"))

    def check(self, subject: str, function: str, driver: Driver, *arguments: object) -> Check:
        """The check made by one of the module's functions, which returns an Opinion."""
        try:
            return Check(self.method, subject, *self.ask(function, driver, *arguments))
        except processes.WorkerFailed as failure:
            return self.skip(subject, f"{self.method} {failure.how}")

    def skip(self, subject: str, reason: str) -> Check:
        return Check(self.method, subject, Verdict.SKIPPED, reason)
