"""Reading and writing whole files, where "-" is standard input or output."""

import io
import os
import sys
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from hannan.errors import HannanError, InvalidInput, TooLarge
from hannan.runtime.memory import count_text, require_memory

FilePath = str | os.PathLike[str]

MAX_BYTES = 2**31

TABLE_FORMATS = ("csv", "tsv", "xlsx")
FORMATS = ("json", "nfg", "npy", "npz", *TABLE_FORMATS)
_OPENINGS = {b"{": "json", b"[": "json", b"NFG": "nfg", b"\x93NUMPY": "npy", b"PK\3\4": "xlsx", b"\xd0\xcf\x11": "xlsx"}


@dataclass(frozen=True)
class Source:
    """A file's name and content. Standard input can be read only once, so readers pass this on rather than a path."""

    name: str
    data: bytes = field(repr=False)

    @property
    def format(self) -> str:
        """One of FORMATS, by the name's ending or, failing that, the first bytes."""
        if named := format_of(self.name):
            return named
        opening = self.data[:256].removeprefix(BOM_UTF8).lstrip()
        if opening.startswith(b"PK\3\4") and b".npy" in opening:
            return "npz"
        return next((format for start, format in _OPENINGS.items() if opening.startswith(start)), "csv")

    def text(self) -> str:
        try:
            return self.data.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = self.data.count(b"\n", 0, error.start) + 1
            raise InvalidInput(f"line {line}", "is not UTF-8 text; save the file as UTF-8") from None

    @contextmanager
    def located(self) -> Iterator["Source"]:
        """Put the file's name before the place in any InvalidInput."""
        try:
            yield self
        except InvalidInput as error:
            raise type(error)(f"{self.name}: {error.path}" if error.path else self.name, error.reason) from None
        except RecursionError:
            raise TooLarge(self.name, "is nested too deeply") from None


def format_of(path: FilePath) -> str | None:
    ending = Path(path).suffix.lower().removeprefix(".")
    return ending if ending in FORMATS else None


def load(path: FilePath | Source) -> Source:
    if isinstance(path, Source):
        return path
    if not isinstance(path, str | os.PathLike):
        raise InvalidInput("path", f"must be the name of a file, not a {type(path).__name__}")
    name = "standard input" if path == "-" else os.fspath(path)
    try:
        if path == "-":
            return Source(name, _read(sys.stdin.buffer, 0, name))
        with Path(path).open("rb") as file:
            return Source(name, _read(file, os.fstat(file.fileno()).st_size, name))
    except OSError as error:
        raise InvalidInput(name, f"cannot be read: {error.strerror}") from None


def _read(stream: BinaryIO, size: int, name: str) -> bytes:
    """A pipe's size is unknown, and given as 0."""
    chunks, total = [], 0
    while max(size, total) <= MAX_BYTES and (chunk := stream.read(max(size - total, 2**20))):
        chunks.append(chunk)
        total += len(chunk)
    if max(size, total) > MAX_BYTES:
        raise TooLarge(name, f"is larger than the limit of {MAX_BYTES // 2**30} GiB")
    if not total:
        raise InvalidInput(name, "is empty")
    return b"".join(chunks)


def save(path: FilePath, data: bytes) -> None:
    """Write a file whole or not at all: if this fails, what was there before is still there."""
    with saving(path) as file:
        file.write(data)


@contextmanager
def saving(path: FilePath) -> Iterator[BinaryIO]:
    """Like `save`, for what comes in pieces."""
    try:
        if path == "-":
            sys.stdout.flush()
            yield sys.stdout.buffer
        elif Path(path).exists() and not Path(path).is_file():
            with Path(path).open("wb") as file:  # a pipe or a device must not be replaced
                yield file
        else:
            yield from _replacing(Path(path).resolve())
    except HannanError:  # the block's own, some of which are OSErrors too
        raise
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise InvalidInput(os.fspath(path), f"cannot be written: {error.strerror}") from None
    except BrokenPipeError:
        raise  # the reader has had enough, as `head` does, and that is no fault
    except OSError as error:
        raise HannanError(f"{path} could not be written: {error.strerror}") from None


def _replacing(target: Path) -> Iterator[BinaryIO]:
    draft = target.with_name(f".hannan-{os.urandom(6).hex()}")
    try:
        with draft.open("xb") as file:
            if target.exists():
                target.open("ab").close()  # renaming would get round a read-only file's protection
                draft.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def open_archive(source: Source) -> Iterator[Any]:
    """Open an .npz or .xlsx file, unless it says that it unpacks to more than a file may hold."""
    import zipfile
    import zlib

    try:
        with zipfile.ZipFile(io.BytesIO(source.data)) as archive:
            size = sum(member.file_size for member in archive.infolist())
            if size > MAX_BYTES:
                raise TooLarge("", f"unpacks to {count_text(size)} bytes, past the limit of {MAX_BYTES // 2**30} GiB")
            require_memory(2 * size, "", "unpacking it")
            yield archive
    except InvalidInput:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise InvalidInput("", f"is damaged, has a password, or is not an .{source.format} file ({error})") from None
