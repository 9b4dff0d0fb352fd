"""Running the parts of a computation on a Dask cluster. Dask itself runs again whatever a lost worker had."""

import contextlib
import itertools
import logging
import pickle
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from importlib.metadata import version
from typing import Any

import distributed

from hannan.errors import HannanError, Unavailable
from hannan.runtime.driver import REPORT_SECONDS
from hannan.runtime.parts import Arrivals, Outcome, Part, Work, delivered, outcome_or_error

CONNECT_SECONDS = 5
_PARTS_A_THREAD = 4  # on the cluster at once: enough to keep it busy, and no second copy of a whole batch
_LEAST_PARTS = 32

log = logging.getLogger("hannan.cluster")


def arrivals(work: Work[Part, Outcome], parts: Sequence[Part], scheduler: str) -> Arrivals[Outcome]:
    with _connected(scheduler) as client:
        threads = sum(client.nthreads().values())
        if not threads:
            log.warning("The Dask scheduler at %s has no workers yet; waiting for one.", scheduler)
        # A task's result is made again if its worker is lost, as scattered data would not be.
        shared = client.submit(bytes, _packed(work), pure=False)
        release, waiting = version("hannan"), enumerate(parts)
        running: dict[Any, int] = {}
        while True:
            for index, part in itertools.islice(waiting, max(_LEAST_PARTS, _PARTS_A_THREAD * threads) - len(running)):
                running[client.submit(_run_part, release, shared, _packed(part), pure=False, priority=-index)] = index
            if client.status != "running":
                raise CancelledError
            finished = [future for future in running if future.done()]
            for future, reply in zip(finished, client.gather(finished), strict=True):
                yield running.pop(future), delivered(pickle.loads(reply))
            if not finished:
                time.sleep(REPORT_SECONDS / 5)
                yield None


@contextlib.contextmanager
def _connected(scheduler: str) -> Iterator[Any]:
    """A client whose failures are Hannan's errors. Closing it, or dying, releases its tasks."""
    try:
        client = distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError:
        raise Unavailable(f"cannot reach a Dask scheduler at {scheduler}") from None
    except (TypeError, ValueError, RuntimeError) as error:  # such as tls:// with no certificates configured
        raise Unavailable(f"cannot use the Dask scheduler at {scheduler}: {error}") from None
    with client:
        try:
            yield client
        except HannanError:
            raise
        except distributed.KilledWorker:
            raise HannanError("a part of the work ended every Dask worker that ran it; they may lack memory") from None
        except (CancelledError, OSError):
            raise Unavailable(f"lost the Dask scheduler at {scheduler}") from None
        except Exception as error:
            raise HannanError(f"the Dask cluster failed; do its workers have Hannan? {error!r}") from None


def _packed(value: object) -> bytes:
    """Dask passes bytes on as they are. It would look inside tuples and lists, and make read-only arrays writable."""
    return pickle.dumps(value, 5)


def _run_part(release: str, work: bytes, part: bytes) -> bytes:
    if (own := version("hannan")) != release:
        return _packed((True, HannanError(f"a Dask worker has Hannan {own}, and needs {release} as here")))
    return _packed(outcome_or_error(pickle.loads(work), pickle.loads(part), _Released()))


class _Released(threading.Event):
    """Set once nobody wants the current task. Dask marks it then, but leaves it running."""

    def __init__(self) -> None:
        super().__init__()
        worker = distributed.get_worker()
        self._task = worker.state.tasks[worker.get_current_task()]

    def is_set(self) -> bool:
        return bool(self._task.state == "cancelled")
