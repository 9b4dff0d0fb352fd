"""The token that a server on loopback makes when it is given none, and how clients of the same account find it.

Each address has a file of its own, which its server keeps locked while it listens. So a client sends the token to no
other program, not even to one that takes the port while the server is down.
"""

import contextlib
import functools
import os
import secrets
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from hannan.wire.address import Address

_LOCK_TRIES = 50


def places(address: Address) -> list[Path]:
    """Where the token may be: in the configuration folder or, if that cannot be written, in the runtime folder."""
    default = os.path.expanduser("~/.config")  # noqa: PTH111 (Path's own raises for an account that has no home)
    folders = [Path(os.environ.get("XDG_CONFIG_HOME") or default, "hannan")]
    if runtime := os.environ.get("XDG_RUNTIME_DIR"):
        folders.append(Path(runtime, "hannan"))
    return [folder / "tokens" / f"{address.host.strip('[]').replace(':', '_')}-{address.port}" for folder in folders]


def read(paths: list[Path]) -> str | None:
    """The token, if its server is listening."""
    for path in paths:
        with contextlib.suppress(OSError, ValueError), path.open("rb") as file:
            if sys.platform == "win32" or not _lock(file, exclusive=False):
                return file.read().decode("ascii").strip()
    return None


@contextlib.contextmanager
def published(path: Path, is_lasting: bool) -> Iterator[str]:
    """The token for a server that has bound its address. If it `is_lasting`, it serves the next server there too."""
    path.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.parent.mkdir(mode=0o700, exist_ok=True)
    if not _is_sound(path):
        path.unlink(missing_ok=True)
        with open(path, "x", opener=functools.partial(os.open, mode=0o600)) as new:
            new.write(f"{secrets.token_hex(32)}\n")
    with path.open("r+b") as file:
        for _ in range(_LOCK_TRIES):  # a client that looks holds the lock for a moment
            if _lock(file, exclusive=True):
                break
            time.sleep(0.01)
        try:
            yield file.read().decode("ascii").strip()
        finally:
            if not is_lasting:
                with contextlib.suppress(OSError):
                    path.unlink()


def _is_sound(path: Path) -> bool:
    """Whether the file holds a whole token that no other account can have read."""
    try:
        status, token = path.stat(), bytes.fromhex(path.read_text())
    except (OSError, ValueError):
        return False
    return len(token) == 32 and (sys.platform == "win32" or (status.st_uid, status.st_mode & 0o77) == (os.geteuid(), 0))


def _lock(file: BinaryIO, exclusive: bool) -> bool:
    """False if another holds it. It ends when the file is closed, or with the process."""
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(file, (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True
