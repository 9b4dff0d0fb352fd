"""The tokens that a server knows, and the operator's file of them, which is read again when it changes."""

import asyncio
import hashlib
import logging
import shlex

from hannan.errors import InvalidInput
from hannan.server.callers import Caller, Scope
from hannan.server.logs import note
from hannan.server.settings import Settings
from hannan.wire.credentials import TOKEN_VARIABLE, checked_token, read_file, token_lines

MIN_TOKEN_LENGTH = 16
LOOK_SECONDS = 0.25

_FORM = "a token must be alone on its line, or be followed by name=NAME and scopes=SCOPE,SCOPE"


class Tokens:
    """Only digests are kept and compared, so timing tells nothing of a token."""

    def __init__(self, settings: Settings) -> None:
        self._file, self._is_exposed = settings.token_file, bool(settings.exposed)
        self._fixed: dict[bytes, Caller] = {}
        self._listed: dict[bytes, Caller] = {}
        if settings.token is not None:
            self.add(self._long_enough(settings.token), Caller(TOKEN_VARIABLE))
        if self._file is not None:
            self._content = read_file(self._file, "token_file")
            self._listed = self._parse(self._content)
            if not self._listed:
                raise InvalidInput("token_file", "holds no token")

    def add(self, token: str, caller: Caller) -> None:
        self._fixed[_digest(token)] = caller

    def find(self, authorization: object) -> Caller | None:
        """Whoever sent this header."""
        scheme, _, token = str(authorization).partition(" ")
        digest = _digest(token.strip())
        return (self._fixed.get(digest) or self._listed.get(digest)) if scheme.lower() == "bearer" else None

    async def follow_file(self) -> None:
        """A change counts once it has been seen twice, since half a line could grant more than the whole."""
        applied: bytes | str = self._content
        previous = applied
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            content = await asyncio.to_thread(self._look)
            if content == previous != applied:
                self._reload(applied := content)
            previous = content

    def _look(self) -> bytes | str:
        """The file's content, or why there is none."""
        try:
            return read_file(self._file or "", "token_file")
        except InvalidInput as error:
            return str(error)

    def _reload(self, content: bytes | str) -> None:
        """A file with a slip in it grants nothing new, but still revokes the tokens that it has lost."""
        if isinstance(content, str):
            return note(logging.ERROR, "tokens not reloaded", error=content)
        try:
            self._listed = self._parse(content)
        except InvalidInput as error:
            left = {_digest(token) for _, token, _ in token_lines(content)}
            self._listed = {digest: caller for digest, caller in self._listed.items() if digest in left}
            return note(logging.ERROR, "tokens not reloaded", error=str(error))
        return note(logging.INFO, "tokens reloaded", names=[caller.name for caller in self._listed.values()])

    def _parse(self, content: bytes) -> dict[bytes, Caller]:
        listed: dict[bytes, Caller] = {}
        for number, token, rest in token_lines(content):
            try:
                if token.lower().startswith(("name=", "scopes=")):  # it would be an admin's, and easy to guess
                    raise InvalidInput("", "the token is missing; it goes first, on the line of its name and scopes")
                digest, caller = _digest(self._long_enough(checked_token(token, ""))), _caller(rest, number)
                first = listed.setdefault(digest, caller)
                if (first.scopes, first.prefixes) != (caller.scopes, caller.prefixes):
                    raise InvalidInput("", "the token is on an earlier line too, with other scopes")
            except InvalidInput as error:
                raise InvalidInput("token_file", f"{error.reason} (line {number})") from None
        return listed

    def _long_enough(self, token: str) -> str:
        if self._is_exposed and len(token) < MIN_TOKEN_LENGTH:
            raise InvalidInput("", f"a token that guards a network address needs {MIN_TOKEN_LENGTH} characters or more")
        return token


def _caller(rest: str, line: int) -> Caller:
    """From what follows a token. No error shows any of it, since a secret may stand in the wrong place."""
    try:
        pairs = [word.partition("=") for word in shlex.split(rest, comments=False)]
    except ValueError:
        raise InvalidInput("", "a quotation mark is not closed") from None
    fields = {key.lower(): value for key, _, value in pairs if value}
    if len(fields) != len(pairs) or fields.keys() - {"name", "scopes"}:
        raise InvalidInput("", _FORM)
    if "scopes" not in fields:
        return Caller(fields.get("name", f"line {line}"))
    if "name" not in fields:
        raise InvalidInput("", "a token with scopes needs a name, under which its jobs are kept")
    scopes, prefixes = set(), []
    for word in fields["scopes"].split(","):
        kind, colon, prefix = word.strip().partition(":")
        if kind.lower() not in list(Scope) or (colon and not (prefix and kind.lower() == Scope.LEARNERS)):
            raise InvalidInput("", "a scope must be solve, learners, learners:PREFIX, metrics or admin")
        scopes.add(scope := Scope(kind.lower()))
        prefixes += [prefix.removesuffix("*")] * (scope is Scope.LEARNERS)
    return Caller(fields["name"], frozenset(scopes), tuple(prefixes))


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).digest()
