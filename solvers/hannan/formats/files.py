"""Reading and writing whole files, where "-" is standard input or output."""

import functools
import io
import os
import re
import sys
from codecs import BOM_UTF8
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, cast

from hannan.errors import FileName, HannanError, InvalidInput, TooLarge
from hannan.model.words import printable
from hannan.runtime.memory import count_text, require_memory

FilePath = str | os.PathLike[str]

MAX_BYTES = 2**31
LONG_TEXT = 2**21  # bytes from which polars earns the time that its import takes

TEXT_FORMATS = ("csv", "tsv")
TABLE_FORMATS = (*TEXT_FORMATS, "xlsx", "parquet", "jsonl")
TABLE_OPTIONS = "sheet", "decimal"
FORMATS = ("json", "nfg", "npy", "npz", *TEXT_FORMATS, "xlsx")  # those that are written too
_ENDINGS = {format: format for format in (*FORMATS, *TABLE_FORMATS)} | {"ndjson": "jsonl"}
_OPENINGS = {b"{": "json", b"[": "json", b"NFG": "nfg", b"\x93NUMPY": "npy", b"PK\3\4": "xlsx", b"\xd0\xcf\x11": "xlsx"}
_OPENINGS |= {b"PAR1\x15": "parquet"}
_RECORD_LINES = re.compile(rb"\{[^\n]*\}\s*\n\{")
_STREAMS = {"/dev/stdout": 1, "/dev/fd/1": 1, "/proc/self/fd/1": 1, "/dev/stderr": 2, "/dev/fd/2": 2}


class Source:
    """A file's name and content. Standard input can be read only once, so readers pass this on rather than a path."""

    def __init__(self, name: str, data: bytes) -> None:
        self.name, self.data, self.size = name, data, len(data)

    def open(self) -> BinaryIO:
        return io.BytesIO(self.data)

    @property
    def format(self) -> str:
        """By the name's ending or, failing that, the first bytes. JSON Lines is often saved as .json."""
        if (named := format_of(self.name)) in (None, "json") and _RECORD_LINES.match(self.data):
            return "jsonl"
        if named:
            return named
        opening = self.data[:256].removeprefix(BOM_UTF8).lstrip()
        if opening.startswith(b"PK\3\4") and b".npy" in opening:
            return "npz"
        return next((format for start, format in _OPENINGS.items() if opening.startswith(start)), "csv")

    def text(self) -> str:
        try:
            return self.data.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            if self.format in ("xlsx", "parquet", "npy", "npz"):
                raise InvalidInput("", f"is .{self.format}, which is not a format for this kind of input") from None
            line = self.data.count(b"\n", 0, error.start) + 1
            raise InvalidInput(f"line {line}", "is not UTF-8 text; save the file as UTF-8") from None

    @contextmanager
    def located(self, lacking: Collection[str] = ()) -> Iterator["Source"]:
        """Put the file's name before the place in any InvalidInput. `lacking` are options that this reader has not."""
        try:
            yield self
        except InvalidInput as error:
            raise error.at(f"{self.name}: {error.path}" if error.path else self.name, lacking) from None
        except RecursionError:
            raise TooLarge(self.name, "is nested too deeply") from None


class _LongText(Source):
    """It stays on disk until its bytes are asked for, since polars reads it there in less time than a copy takes."""

    def __init__(self, name: str, size: int) -> None:
        self.name, self.size, self._path = name, size, Path(name).absolute()

    def open(self) -> BinaryIO:
        try:
            return self._path.open("rb")
        except OSError as error:
            raise InvalidInput("", f"cannot be read: {error.strerror}") from None

    @functools.cached_property
    def data(self) -> bytes:  # type: ignore[override]
        with self.open() as file:
            return _read(file, self.size, "")


def format_of(path: FilePath) -> str | None:
    return _ENDINGS.get(Path(path).suffix.lower().removeprefix("."))


def require_page_name(path: FilePath, option: str) -> None:
    """Refuse an ending that promises another format. If it is an input's, the page's own name was likely forgotten."""
    ending = Path(path).suffix.lower()
    if format_of(path) or re.fullmatch(
        r"\.(pdf|png|jpe?g|gif|svg|eps|md|txt|tex|docx?|pptx?|xls|odt|rtf|ipynb)", ending
    ):
        raise InvalidInput(option, f"a report is written as HTML, so the name cannot end in {ending}")


def load(path: FilePath | Source) -> Source:
    if isinstance(path, Source):
        return path
    if not isinstance(path, str | os.PathLike):
        raise InvalidInput("path", f"must be the name of a file, not a {type(path).__name__}")
    name = FileName("standard input" if path == "-" else os.fspath(path))
    try:
        if path == "-":
            return Source(name, _read(sys.stdin.buffer, 0, name))
        with Path(path).open("rb") as file:
            if LONG_TEXT <= (size := os.fstat(file.fileno()).st_size) <= MAX_BYTES and format_of(name) in TEXT_FORMATS:
                return _LongText(name, size)
            return Source(name, _read(file, size, name))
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


def save(path: FilePath, data: bytes, is_private: bool = False) -> None:
    """Write a file whole or not at all: if this fails, what was there before is still there.

    One that `is_private` is its owner's alone, whatever it replaces.
    """
    with saving(path, is_private) as file:
        file.write(data)


@contextmanager
def saving(path: FilePath, is_private: bool = False) -> Iterator[BinaryIO]:
    """Like `save`, for what comes in pieces."""
    try:
        if path == "-" or os.fspath(path) in _STREAMS:  # opening one anew would empty a file that it appends to
            stream = sys.stderr if _STREAMS.get(os.fspath(path)) == 2 else sys.stdout
            stream.flush()
            yield cast(BinaryIO, _Terminal(stream.buffer)) if stream.isatty() else stream.buffer
        elif Path(path).exists() and not Path(path).is_file():
            with Path(path).open("wb") as file:  # a pipe or a device must not be replaced
                yield file
        else:
            yield from _replacing(Path(path).resolve(), is_private)
    except HannanError:  # the block's own, some of which are OSErrors too
        raise
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise InvalidInput(FileName(os.fspath(path)), f"cannot be written: {error.strerror}") from None
    except BrokenPipeError:
        raise  # the reader has had enough, as `head` does, and that is no fault
    except OSError as error:
        raise HannanError(f"{path} could not be written: {error.strerror}") from None


class _Terminal(NamedTuple):
    """Shows whatever could steer a terminal as its escape."""

    stream: BinaryIO

    def write(self, data: bytes) -> None:
        lines = data.decode(errors="backslashreplace").split("\n")
        self.stream.write("\n".join("\t".join(map(printable, line.split("\t"))) for line in lines).encode())


def _replacing(target: Path, is_private: bool) -> Iterator[BinaryIO]:
    draft = target.with_name(f".hannan-{os.urandom(6).hex()}")
    try:
        with open(draft, "xb", opener=functools.partial(os.open, mode=0o600 if is_private else 0o666)) as file:
            if target.exists():
                target.open("ab").close()  # renaming would get round a read-only file's protection
                draft.chmod(0o600 if is_private else target.stat().st_mode)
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
