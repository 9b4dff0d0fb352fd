"""Work for other processes, which import it by name."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

from hannan.errors import InvalidInput
from hannan.runtime.driver import Driver


def wait_until(condition, cancel=None):
    driver = Driver(60, cancel=cancel)
    while not condition():
        assert driver.proceed("waiting")
        time.sleep(0.01)


def stuck_at_three(part, progress, cancel):
    wait_until(lambda: part != 3, cancel)
    return part


@dataclass
class Meeting:
    """No part ends until two processes have each begun one."""

    folder: Path

    def __call__(self, part, progress, cancel):
        (self.folder / str(os.getpid())).touch()
        wait_until(lambda: len(list(self.folder.iterdir())) > 1, cancel)
        return part, os.getpid()


@dataclass
class Away:
    """It waits in the process `home`, and fails in any other."""

    home: int
    crash: bool

    def __call__(self, part, progress, cancel):
        wait_until(lambda: os.getpid() != self.home, cancel)
        if self.crash:
            os._exit(1)
        raise InvalidInput("part", "failed elsewhere")
