"""Gambit's strategic-form files. They hold payoffs, and the first player's action varies fastest."""

import math
import re
from contextlib import suppress

import msgspec.json
import numpy as np
from numpy.typing import NDArray

from hannan.core.arrays import LARGEST, MAX_DEPTH, Floats, Ints
from hannan.core.documents import plain
from hannan.core.files import Source
from hannan.core.memory import count_text, require_memory
from hannan.errors import InvalidInput, TooLarge
from hannan.games.model import DenseGame, Sense, dense_game

_TOKEN = re.compile(rb'[\s,]*+("(?:[^"]++|(?<=\\)")*+"|[{}"]|[^\s,{}"]*+)')
_DECIMAL = re.compile(rb"[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?")
_FRACTION = re.compile(rb"([-+]?\d{1,4000})/(\d{1,4000})")

Bytes = NDArray[np.uint8]


class _Scanner:
    """Takes the header a token at a time. Commas count as blanks."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.start = self.end = 0
        self.token = b""
        self.advance()

    def advance(self) -> bytes:
        match = _TOKEN.match(self.data, self.end)
        assert match  # the last alternative matches anywhere
        taken, self.token, (self.start, self.end) = self.token, match[1], match.span(1)
        return taken

    def take(self, pattern: bytes, what: str) -> bytes:
        if not re.fullmatch(pattern, self.token, re.DOTALL):
            found = {b"": "the end of the file", b'"': "an unclosed quotation mark"}.get(self.token)
            raise self.error(self.start, f"expected {what}, but found {found or _shown(self.token)}")
        return self.advance()

    def text(self, what: str) -> str:
        return self.take(rb'".*"', f"{what} in quotation marks")[1:-1].replace(b'\\"', b'"').decode()

    def names(self, of: str) -> list[str]:
        self.take(rb"\{", f"{{ before {of}")
        names = [self.text(of)]
        while self.token != b"}":
            names.append(self.text(f"}} or more of {of}"))
        self.advance()
        return names

    def error(self, offset: int, reason: str) -> InvalidInput:
        return InvalidInput(f"line {len(self.data[: offset + 1].splitlines()) or 1}", reason)


def read_nfg(source: Source) -> DenseGame:
    require_memory(24 * len(source.data), "", "reading it")
    scanner = _Scanner(source.text().encode())
    scanner.take(b"NFG", "NFG")
    scanner.take(b"1", "version 1")
    scanner.take(b"[RD]", "R or D")
    title = scanner.text("the title")
    players = scanner.names("the players' names")
    if len(players) >= MAX_DEPTH:
        raise TooLarge("", f"has {len(players):,} players, and a table holds fewer than {MAX_DEPTH}")
    scanner.take(rb"\{", "{ before the actions")
    actions = [scanner.names(f"the actions of {name[:40]!r}") for name in players] if scanner.token == b"{" else None
    counts = (int(scanner.take(rb"0{0,9}[1-9]\d{0,99}", "a number of actions, from 1")) for _ in players)
    shape = tuple(map(len, actions) if actions else counts)
    scanner.take(rb"\}", f"}} after the actions of {len(players)} players")
    if scanner.token.startswith(b'"'):
        scanner.text("a comment")

    profiles = math.prod(shape)
    if profiles > len(scanner.data):
        raise InvalidInput("", f"claims {count_text(profiles)} profiles, far more than it holds")
    require_memory(16 * len(players) * profiles, "", f"a table of {profiles:,} profiles")
    read_body = _outcome_body if scanner.token == b"{" else _payoff_body
    payoffs = read_body(scanner, profiles, len(players))
    return dense_game(payoffs.reshape(*shape[::-1], len(players)).T, Sense.PAYOFFS, title, players, actions)


def _payoff_body(scanner: _Scanner, profiles: int, players: int) -> Floats:
    payoffs, _ = _numbers(scanner, _body(scanner))
    if len(payoffs) != profiles * players:
        need = f"{profiles:,} profiles of {players} players need {profiles * players:,}"
        raise InvalidInput("", f"has {len(payoffs):,} payoffs, but {need}")
    return payoffs


def _outcome_body(scanner: _Scanner, profiles: int, players: int) -> Floats:
    """A list of outcomes, { { "name" 3, 1 } … }, and then an outcome's number for each profile."""
    body = _body(scanner)
    quotes = body == ord('"')
    quotes[1:] &= body[:-1] != ord("\\")
    in_name = np.logical_xor.accumulate(quotes)
    if in_name[-1]:
        raise scanner.error(scanner.start + int(np.flatnonzero(quotes)[-1]), "a quotation mark is not closed")
    body[in_name | quotes] = ord(" ")
    braces = np.flatnonzero((body == ord("{")) | (body == ord("}")))
    expected = b"{" + b"{}" * max(0, len(braces) // 2 - 1) + b"}"
    if body[braces].tobytes() != expected:
        wrong = next((i for i, pair in enumerate(zip(body[braces], expected, strict=False)) if pair[0] != pair[1]), -1)
        raise scanner.error(scanner.start + int(braces[wrong]), "the braces of the outcomes do not match")
    body[braces] = ord(" ")
    numbers, starts = _numbers(scanner, body)

    before = np.searchsorted(starts, braces)  # how many numbers precede each brace
    wrong_counts = np.flatnonzero(np.diff(before) != np.arange(len(braces) - 1) % 2 * players)
    if wrong_counts.size:
        offset = scanner.start + int(braces[wrong_counts[0]])
        raise scanner.error(offset, f"each outcome needs {players} payoffs, inside its braces")
    outcomes = np.concatenate([np.zeros(players), numbers[: before[-1]]]).reshape(-1, players)
    chosen = numbers[before[-1] :]
    if len(chosen) != profiles:
        raise InvalidInput("", f"has {len(chosen):,} outcome numbers for {profiles:,} profiles")
    unknown = np.flatnonzero((chosen < 0) | (chosen >= len(outcomes)) | (chosen != np.trunc(chosen)))
    if unknown.size:
        offset = scanner.start + int(starts[before[-1] + unknown[0]])
        raise scanner.error(offset, f"there is no outcome {chosen[unknown[0]]:.15g}; the last is {len(outcomes) - 1}")
    return outcomes.take(chosen.astype(np.int64), axis=0)


def _body(scanner: _Scanner) -> Bytes:
    """A copy of the rest of the file, with blanks for commas."""
    return np.frombuffer(bytearray(memoryview(scanner.data)[scanner.start :]).replace(b",", b" "), np.uint8)


def _numbers(scanner: _Scanner, body: Bytes) -> tuple[Floats, Ints]:
    """The numbers in a body that holds nothing else, and where each starts."""
    filled = body > ord(" ")
    filled[1:] &= ~filled[:-1]
    starts = np.flatnonzero(filled)
    body[starts[1:] - 1] = ord(",")
    text = b"".join([b"[", body.data, b"]"])
    try:  # most files spell their numbers as JSON does, and its parsers are the quickest
        values = msgspec.json.decode(text, type=list[float])
    except msgspec.DecodeError:
        values = [_number(word.strip()) for word in text[1:-1].split(b",")]
    numbers = np.fromiter(values, np.float64, len(values))
    if (faults := np.flatnonzero(~(np.abs(numbers) <= LARGEST))).size:
        offset = scanner.start + int(starts[faults[0]] if len(starts) else 0)
        word = re.split(rb"[\s,]", scanner.data[offset : offset + 40])[0]
        raise scanner.error(offset, f"{_shown(word)} is not a number within ±{LARGEST:g}")
    return numbers, starts


def _number(word: bytes) -> float:
    if _DECIMAL.fullmatch(word):
        return float(word)
    with suppress(ArithmeticError):
        if fraction := _FRACTION.fullmatch(word):
            return int(fraction[1]) / int(fraction[2])
    return math.nan


def _shown(token: bytes) -> str:
    return repr(token[:40].decode(errors="replace"))


def nfg_bytes(game: DenseGame) -> bytes:
    """The game as Gambit reads it. Costs are negated, since the format holds only payoffs."""
    outline = game.outline
    players = _quoted(*map(outline.player_name, range(len(game.shape))))
    actions = [f"{{ {_quoted(*names)} }}" for names in outline.actions] if outline.actions else map(str, game.shape)
    costs = game.sense is Sense.COSTS
    comment = _quoted("The payoffs are negated costs." if costs else "")
    header = f"NFG 1 R {_quoted(outline.title)} {{ {players} }}\n{{ {' '.join(actions)} }}\n{comment}\n\n"
    payoffs = (0 - game.array if costs else game.array).T.reshape(-1, len(game.shape) * game.shape[0])
    lines = msgspec.json.encode(plain(payoffs))[2:-2]  # shortest exact digits, and never the e+ that Gambit refuses
    return header.encode() + lines.replace(b"],[", b"\n").replace(b",", b" ") + b"\n"


def _quoted(*names: str) -> str:
    """A final backslash would escape the closing quotation mark, and so gets a blank after it."""
    return " ".join('"' + name.replace('"', '\\"') + (' "' if name.endswith("\\") else '"') for name in names)
