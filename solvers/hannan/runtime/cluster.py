"""Running the parts of a computation on a Dask cluster. Dask itself runs again whatever a lost worker had."""

import contextlib
import functools
import itertools
import logging
import operator
import pickle
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from importlib.metadata import version
from typing import Any

import distributed

from hannan.errors import HannanError, Unavailable
from hannan.runtime.driver import REPORT_SECONDS

CONNECT_SECONDS = 5
_PARTS_A_THREAD = 4  # on the cluster at once: enough to keep it busy, and no second copy of a whole batch
_LEAST_PARTS = 32
_ASKING_SECONDS = 0.25

log = logging.getLogger("hannan.cluster")


def arrivals(work: Callable[..., Any], parts: Sequence[Any], scheduler: str) -> Generator[tuple[int, Any] | None]:
    with _connected(scheduler) as client, client.as_current(), distributed.Semaphore() as wanted:
        threads = sum(client.nthreads().values())
        if not threads:
            log.warning("The Dask scheduler at %s has no workers yet; waiting for one.", scheduler)
        # A task's result is made again if its worker is lost, as scattered data would not be.
        shared = client.submit(bytes, _packed(work), pure=False)
        # The scheduler unpickles every task, and would need Hannan for a function of ours that was not packed.
        run = client.submit(pickle.loads, _packed(functools.partial(_run_part, version("hannan"))), pure=False)
        waiting = enumerate(parts)
        running: dict[Any, int] = {}
        while True:
            for index, part in itertools.islice(waiting, max(_LEAST_PARTS, _PARTS_A_THREAD * threads) - len(running)):
                task = operator.call, run, wanted, shared, _packed(part)
                running[client.submit(*task, pure=False, priority=-index)] = index
            if client.status != "running":
                raise CancelledError
            finished = [future for future in running if future.done()]
            for future, reply in zip(finished, client.gather(finished), strict=True):
                yield running.pop(future), pickle.loads(reply)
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


def _run_part(release: str, wanted: Any, work: bytes, part: bytes) -> bytes:
    if (own := version("hannan")) != release:
        raise HannanError(f"a Dask worker has Hannan {own}, and needs {release} as here")
    return _packed(pickle.loads(work)(pickle.loads(part), None, _Released(wanted)))


class _Released(threading.Event):
    """Set once the caller has left, or died and lost its lease on the semaphore. Dask would leave its tasks running."""

    def __init__(self, wanted: Any) -> None:
        super().__init__()
        self._wanted, self._due = wanted, time.monotonic() + _ASKING_SECONDS

    def is_set(self) -> bool:
        if time.monotonic() > self._due:
            self._due = time.monotonic() + _ASKING_SECONDS
            if not self._wanted.get_value():
                self.set()
        return super().is_set()
