"""Tokens and TLS files, as both sides read them. No message shows a secret, nor a path, where one may be mistyped."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from hannan.errors import InvalidInput

File = str | os.PathLike[str]

TOKEN_VARIABLE = "HANNAN_TOKEN"


def checked_token(value: object, path: str) -> str:
    if not (isinstance(value, str) and re.fullmatch(r"[!-~]{1,4096}", value.strip())):
        raise InvalidInput(
            path, "a token must be 1 to 4,096 ASCII letters, digits and punctuation marks, with no spaces"
        )
    return value.strip()


def token_lines(content: bytes) -> Iterator[tuple[int, str, str]]:
    """Each line's number, its token, and what follows that. Empty lines and comments don't count."""
    for number, line in enumerate(content.decode("utf-8-sig", errors="replace").splitlines(), 1):
        if words := re.split(r"(?:^|\s)#", line)[0].split(maxsplit=1):
            yield number, words[0], "".join(words[1:])


def first_token(file: File, path: str) -> str:
    for _, token, rest in token_lines(read_file(file, path)):
        return checked_token(token if re.match(r"\w+=|$", rest) else "", path)  # not a word of some other file
    raise InvalidInput(path, "holds no token")


def read_file(file: File, path: str) -> bytes:
    try:
        return Path(file).read_bytes()
    except OSError as error:
        raise InvalidInput(path, f"cannot be read: {error.strerror}") from None


class Tls:
    """One side's PEM files. gRPC would find a fault in them late, and report it as a failure to bind or to connect."""

    def __init__(self, cert: File | None, key: File | None, ca: File | None, ca_path: str) -> None:
        import ssl  # slow to import

        if (cert is None) != (key is None):
            raise InvalidInput(
                "tls_key" if key is None else "tls_cert", "is missing", "`tls_cert` and `tls_key` go together"
            )
        self.cert, self.key, self.ca = (
            None if file is None else read_file(file, path)
            for file, path in ((cert, "tls_cert"), (key, "tls_key"), (ca, ca_path))
        )
        self.server_context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            if cert is not None:
                self.server_context.load_cert_chain(cert, key, password="")
        except OSError:
            raise InvalidInput(
                "tls_cert", "must be a PEM certificate that matches the key", "`tls_key` must be unencrypted PEM"
            ) from None
        try:
            if ca is not None:
                self.server_context.load_verify_locations(ca)
                self.server_context.verify_mode = ssl.CERT_REQUIRED
        except OSError:
            raise InvalidInput(ca_path, "must hold PEM certificates") from None
