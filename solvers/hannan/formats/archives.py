"""Zip archives, which .npz and .xlsx files are."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from hannan.errors import InvalidInput, TooLarge
from hannan.formats.files import MAX_BYTES, Source
from hannan.runtime.memory import count_text, require_memory


@contextmanager
def open_archive(source: Source) -> Iterator[zipfile.ZipFile]:
    """Open an archive, unless it says that it unpacks to more than a file may hold."""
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
