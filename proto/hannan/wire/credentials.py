"""Tokens and TLS files, as both sides read them. No message shows a secret, nor a path, where one may be mistyped."""

import os
import re
from pathlib import Path

from hannan.errors import InvalidInput

File = str | os.PathLike[str]

TOKEN_VARIABLE = "HANNAN_TOKEN"


def checked_token(value: object, path: str) -> str:
    if not (isinstance(value, str) and re.fullmatch(r"[!-~]{1,4096}", value.strip())):
        raise InvalidInput(path, "a token must be 1 to 4,096 ASCII letters, digits and marks, with no spaces")
    return value.strip()


def read_tokens(file: File, path: str) -> list[str]:
    """One a line. Empty lines, and those that start with #, don't count."""
    lines = map(str.strip, read_file(file, path).decode("utf-8-sig", errors="replace").splitlines())
    tokens = [checked_token(line, path) for line in lines if line and not line.startswith("#")]
    if not tokens:
        raise InvalidInput(path, "holds no token")
    return tokens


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
            raise InvalidInput("tls_key" if key is None else "tls_cert", "is missing; tls_cert and tls_key go together")
        self.cert, self.key, self.ca = (
            None if file is None else read_file(file, path)
            for file, path in ((cert, "tls_cert"), (key, "tls_key"), (ca, ca_path))
        )
        self.server_context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            if cert is not None:
                self.server_context.load_cert_chain(cert, key, password="")
        except OSError:
            raise InvalidInput("tls_cert", "must be a PEM certificate, and tls_key its unencrypted PEM key") from None
        try:
            if ca is not None:
                self.server_context.load_verify_locations(ca)
                self.server_context.verify_mode = ssl.CERT_REQUIRED
        except OSError:
            raise InvalidInput(ca_path, "must hold PEM certificates") from None
