"""Running code that may hang or crash in worker processes that can be killed.

A worker is a fresh interpreter joined to us by two pipes. Unlike multiprocessing's, it never imports the user's
`__main__`, so it works from any script or notebook, and it needs no fork, which gRPC forbids.
"""

import atexit
import contextlib
import gc
import importlib
import math
import os
import pickle
import pkgutil
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, BinaryIO

from hannan.errors import HannanError, Overloaded
from hannan.runtime.memory import account
from hannan.runtime.threads import CORES

START_SECONDS = 60.0  # for a worker to start and import its modules, even on a cold and busy disk
USUAL_BYTES = 2**27 + 2**26  # of a worker with the solvers or cvxpy loaded, until it has been measured
_POLL_SECONDS = 0.02
_PROTOCOL = 5  # which keeps read-only arrays so; a kernel would compile again for writable ones
# systemd signals every process of a service, whose work would then fail while its server is still stopping.
_DEAF = "from signal import *; signal(SIGTERM, SIG_IGN); signal(SIGINT, SIG_IGN)"


_Outcome = tuple[bool, Any]  # whether it succeeded, and its value, its HannanError or the cause of its failure
_Replies = queue.SimpleQueue[Any]


class Purpose(Enum):
    """Each has workers of its own, so that a long batch never keeps a cross-check waiting."""

    CHECKING = auto()
    SOLVING = auto()
    STOPPING = auto()  # work that is apart only so that it can be killed
    REHEARSING = auto()
    COMPILING = auto()


MAX_WORKERS = dict.fromkeys(Purpose, CORES) | {Purpose.CHECKING: max(4, CORES + 2), Purpose.STOPPING: max(4, CORES)}


class WorkerFailed(HannanError):
    """The call had a fault, crashed its worker or ran out of time. `how` completes "it …"."""

    def __init__(self, how: str) -> None:
        super().__init__(f"a worker process {how}")
        self.how = how


@dataclass
class _Claim:
    size: int


@dataclass
class CallersAccount:
    """In a worker, the caller's memory account. A claim that the caller cannot meet ends the worker."""

    limit: int

    def room(self) -> int:
        return self.limit

    def claim(self, size: int) -> None:
        tell(_Claim(size))

    def allows_process(self, siblings: int) -> bool:
        return True


class _Worker:
    """One process. A thread of its own does the talking, so that a caller is never stuck in a pipe."""

    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"{_DEAF}; from {__name__} import _serve; _serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C is for the parent to act on
        )
        self.size = USUAL_BYTES
        self._requests: queue.SimpleQueue[tuple[object, queue.SimpleQueue[Any]] | None] = queue.SimpleQueue()
        threading.Thread(target=self._talk, name="hannan-worker", daemon=True).start()

    def send(self, function: str, *arguments: object) -> _Replies:
        """Queue a call. Whatever it tells, and then its outcome, arrive in the queue returned."""
        reply: _Replies = queue.SimpleQueue()
        payer = account.get()
        self._requests.put(((function, arguments, None if payer is None else payer.room()), reply))
        return reply

    def measure(self) -> None:
        """What it keeps between calls. What a call needs beyond that, the call claims."""
        import psutil

        with contextlib.suppress(psutil.Error):
            self.size = psutil.Process(self.process.pid).memory_info().rss

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
        self._requests.put(None)

    def _talk(self) -> None:
        source, sink = self.process.stdout, self.process.stdin
        assert source
        assert sink
        with contextlib.suppress(OSError), source, sink:
            for request, reply in iter(self._requests.get, None):
                try:
                    pickle.dump(request, sink, _PROTOCOL)
                    sink.flush()
                    while not isinstance(message := pickle.load(source), tuple):
                        reply.put(message)
                    reply.put(message)
                except (OSError, EOFError, pickle.UnpicklingError):
                    self.process.kill()
                    reply.put((False, f"crashed (exit status {self.process.wait()})"))


class _Pool:
    def __init__(self, size: int) -> None:
        self.slots = threading.Semaphore(size)
        self.idle: list[_Worker] = []
        self.running: set[_Worker] = set()

    @contextlib.contextmanager
    def worker(self, poll: Callable[[], object]) -> Iterator[_Worker]:
        """Lend a worker to a caller that holds a slot. One that fails, or is left in mid-call, is killed."""
        try:
            while (worker := self._take()) is None:
                poll()
                time.sleep(_POLL_SECONDS)
            try:
                yield worker
            except BaseException:
                self._end(worker)
                raise
            self.idle.append(worker)
        finally:
            self.slots.release()

    def close(self) -> None:
        for worker in list(self.running):
            self._end(worker)

    def end_idle(self) -> bool:
        """End one worker that has nothing to do, if there is one."""
        with contextlib.suppress(IndexError):
            self._end(self.idle.pop(0))
            return True
        return False

    def _take(self) -> _Worker | None:
        """None if the caller's account has no room for another, so that it must wait for one that is at work."""
        with contextlib.suppress(IndexError):
            while (worker := self.idle.pop()).process.poll() is not None:
                self._end(worker)
            return worker
        with _starting:
            while (payer := account.get()) is not None and not payer.allows_process(len(self.running)):
                if self.running:
                    return None
                if not end_idle():
                    raise Overloaded("the server is busy: its memory has no room for a worker process")
            try:
                worker = _Worker()
            except OSError as error:
                raise WorkerFailed(f"could not start ({error.strerror})") from None
            self.running.add(worker)
        return worker

    def _end(self, worker: _Worker) -> None:
        worker.kill()
        self.running.discard(worker)


def _new_pools() -> dict[Purpose, _Pool]:
    return {purpose: _Pool(size) for purpose, size in MAX_WORKERS.items()}


_pools = _new_pools()
_starting = threading.Lock()
is_worker = False  # a worker has its core to itself, and starts no solvers of its own
_to_caller: BinaryIO  # set in a worker


def resident_bytes() -> int:
    """The memory that the workers keep."""
    return sum(worker.size for pool in _pools.values() for worker in list(pool.running))


def end_idle() -> bool:
    """Free the memory of one idle worker. False if there is none."""
    return any(pool.end_idle() for pool in _pools.values())


def preload(module: str, purpose: Purpose = Purpose.CHECKING) -> None:
    """Have a worker import `module`, and return at once, so that a later `call` finds it ready."""
    pool = _pools[purpose]

    def give_up() -> None:
        raise WorkerFailed("could not start")

    if pool.slots.acquire(blocking=False):
        with contextlib.suppress(WorkerFailed, Overloaded), pool.worker(give_up) as worker:
            worker.send(f"{__name__}:_load", module)


def call(
    function: str,
    *arguments: object,
    seconds: float = math.inf,
    poll: Callable[[], object] = lambda: None,
    hear: Callable[[Any], object] = lambda _: None,
    purpose: Purpose = Purpose.CHECKING,
) -> Any:
    """Return `function(*arguments)` from a worker. It is named "module:function", so only the worker imports it.

    Raises the function's own HannanError, or WorkerFailed unless it returns within `seconds` of being imported. `poll`
    is called often meanwhile; if it raises, the worker is killed. `hear` is given what the function passes to `tell`.
    """
    poll()
    pool = _pools[purpose]
    while not pool.slots.acquire(timeout=_POLL_SECONDS):
        poll()
    with pool.worker(poll) as worker:
        loading = worker.send(f"{__name__}:_load", function.partition(":")[0])
        succeeded, value = _wait(loading, START_SECONDS, poll, hear)
        if succeeded:
            succeeded, value = _wait(worker.send(function, *arguments), seconds, poll, hear)
        if account.get() is not None:
            worker.measure()
    if not succeeded:
        raise value if isinstance(value, HannanError) else WorkerFailed(value)
    return value


def _wait(reply: _Replies, seconds: float, poll: Callable[[], object], hear: Callable[[Any], object]) -> _Outcome:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        poll()
        with contextlib.suppress(queue.Empty):
            message = reply.get(timeout=_POLL_SECONDS)
            if isinstance(message, tuple):
                return message
            if not isinstance(message, _Claim):
                hear(message)
            elif (payer := account.get()) is not None:
                payer.claim(message.size)
    raise WorkerFailed(f"took more than {seconds:g} s")


def _leave_to_parent() -> None:
    """After a fork, the workers are the parent's. Holding their pipes open would let them outlive it."""
    global _starting
    _starting = threading.Lock()
    with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        for worker in [worker for pool in _pools.values() for worker in pool.running]:
            if worker.process.stdin:
                os.dup2(nowhere.fileno(), worker.process.stdin.fileno(), inheritable=False)
    _pools.update(_new_pools())


def end(*purposes: Purpose) -> None:
    for purpose in purposes:
        _pools[purpose].close()


@atexit.register
def _close() -> None:
    end(*Purpose)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_to_parent)


def tell(message: object) -> None:
    """In a worker, send the caller a message ahead of the outcome. It must not be a tuple."""
    _send(pickle.dumps(message, _PROTOCOL))


def _send(data: bytes) -> None:
    _to_caller.write(data)
    _to_caller.flush()


def _load(module: str) -> None:
    importlib.import_module(module)


def _serve() -> None:
    """The worker's side: answer calls until the parent's end of the pipe closes, as it does even on SIGKILL."""
    global is_worker, _to_caller
    is_worker = True
    gc.set_threshold(10_000)  # the default searches too often while a library is imported or a kernel compiled
    _to_caller = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints goes nowhere
    requests: queue.SimpleQueue[tuple[str, tuple[object, ...], int | None]] = queue.SimpleQueue()

    def listen() -> None:
        try:
            while True:
                requests.put(pickle.load(sys.stdin.buffer))
        finally:
            os._exit(1)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        function, arguments, room = requests.get()
        account.set(None if room is None else CallersAccount(room))
        try:
            reply = pickle.dumps((True, pkgutil.resolve_name(function)(*arguments)), _PROTOCOL)
        except HannanError as error:
            reply = pickle.dumps((False, error))
        except Exception as error:
            reply = pickle.dumps((False, f"failed ({type(error).__name__}: {' '.join(str(error).split())[:160]})"))
        del arguments
        _send(reply)
        del reply
