"""Gambit's strategic-form files. They hold payoffs, and the first player's action varies fastest."""

import math
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from urllib.parse import parse_qsl, urlencode

import msgspec.json
import numpy as np
from numpy.typing import NDArray

from hannan.errors import InvalidInput, TooLarge
from hannan.formats.bulk_numbers import parse_commas
from hannan.formats.documents import plain
from hannan.formats.files import Source
from hannan.model.arrays import LARGEST, MAX_DEPTH, Floats, Ints
from hannan.model.games.game import DenseGame, Sense, dense_game
from hannan.model.words import counted
from hannan.runtime.memory import count_text, require_memory

# Each can match a text in only one way, so it takes linear time. Python 3.11.2 gets possessive quantifiers wrong.
_TOKEN = re.compile(rb'[\s,]*(".*?(?<!\\)"|[{}"]|[^\s,{}"]*)', re.DOTALL)
_DECIMAL = re.compile(rb"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?")
_FRACTION = re.compile(rb"([-+]?\d{1,4000})/(\d{1,4000})")

_FULL_NAMES = "Full names: "  # in the comment, where labels stand in for names that Gambit would refuse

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
    scanner = _Scanner(source.data if source.data.isascii() else source.text().encode())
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
    scanner.take(rb"\}", f"}} after the actions of {counted(len(players), 'player')}")
    comment = scanner.text("a comment") if scanner.token.startswith(b'"') else ""
    if full := dict(parse_qsl(comment.partition(_FULL_NAMES)[2])):
        title, players = full.get(title, title), [full.get(name, name) for name in players]
        actions = actions and [[full.get(name, name) for name in names] for names in actions]

    profiles = math.prod(shape)
    if profiles > len(scanner.data):
        raise InvalidInput("", f"claims {count_text(profiles)} profiles, far more than it holds")
    require_memory(16 * len(players) * profiles, "", f"a table of {profiles:,} profiles")
    read_body = _outcome_body if scanner.token == b"{" else _payoff_body
    payoffs = read_body(scanner, profiles, len(players))
    return dense_game(payoffs.reshape(*shape[::-1], len(players)).T, Sense.PAYOFFS, title, players, actions)


def _payoff_body(scanner: _Scanner, profiles: int, players: int) -> Floats:
    # Programs write one blank between numbers, and then nothing needs to find where each starts.
    text = scanner.data[scanner.start :].rstrip().translate(bytes.maketrans(b" \n", b",,"))
    if b",," in text[:4096] or not _in_range(payoffs := parse_commas(text, _number)).all():
        payoffs, _ = _numbers(scanner, _body(scanner))
    if len(payoffs) != profiles * players:
        need = f"needs {profiles * players:,}, for {counted(profiles, 'profile')} of {counted(players, 'player')}"
        raise InvalidInput("", f"has {counted(len(payoffs), 'payoff')}, but {need}")
    return payoffs


def _outcome_body(scanner: _Scanner, profiles: int, players: int) -> Floats:
    """A list of outcomes, { { "name" 3, 1 } … }, and then an outcome's number for each profile."""
    body = _body(scanner)
    quotes = body == ord('"')
    quotes[1:] &= body[:-1] != ord("\\")
    marks = np.flatnonzero(quotes)
    if len(marks) % 2:
        raise scanner.error(scanner.start + int(marks[-1]), "a quotation mark is not closed")
    if (marks[1::2] - marks[::2] > 1).any():
        body[np.logical_xor.accumulate(quotes)] = ord(" ")
    body[marks] = ord(" ")
    del quotes, marks  # so that their memory serves again: fresh pages cost more than the parsing
    braces = np.flatnonzero((body == ord("{")) | (body == ord("}")))
    expected = b"{" + b"{}" * max(0, len(braces) // 2 - 1) + b"}"
    if body[braces].tobytes() != expected:
        wrong = next((i for i, pair in enumerate(zip(body[braces], expected, strict=False)) if pair[0] != pair[1]), -1)
        raise scanner.error(scanner.start + int(braces[wrong]), "the braces of the outcomes do not match")
    body[braces] = ord(" ")
    numbers, starts = _numbers(scanner, body)

    listed = _count_payoffs(scanner, braces, starts, players)
    outcomes = np.concatenate([np.zeros(players), numbers[:listed]]).reshape(-1, players)
    chosen = numbers[listed:]
    if len(chosen) != profiles:
        raise InvalidInput("", f"has {counted(len(chosen), 'outcome number')} for {counted(profiles, 'profile')}")
    unknown = np.flatnonzero((chosen < 0) | (chosen >= len(outcomes)) | (chosen != np.trunc(chosen)))
    if unknown.size:
        offset = scanner.start + int(starts[listed + unknown[0]])
        raise scanner.error(offset, f"there is no outcome {chosen[unknown[0]]:.15g}; the last is {len(outcomes) - 1}")
    return outcomes.take(chosen.astype(np.int64), axis=0)


def _count_payoffs(scanner: _Scanner, braces: Ints, starts: Ints, players: int) -> int:
    """How many numbers the outcomes hold, given that each must have one for every player between its braces."""
    listed = int(np.searchsorted(starts, braces[-1]))
    opening, closing, payoffs = braces[1:-1:2], braces[2::2], starts[:listed]
    if listed == players * len(opening):
        firsts, lasts = payoffs[::players], payoffs[players - 1 :: players]
        if (opening < firsts).all() and (lasts < closing).all():
            return listed
    between = np.diff(np.searchsorted(starts, braces))
    wrong = np.argmax(between != np.arange(len(between)) % 2 * players)
    cause = f"each outcome needs {counted(players, 'payoff')}, inside its braces"
    raise scanner.error(scanner.start + int(braces[wrong]), cause)


def _body(scanner: _Scanner) -> Bytes:
    """A copy of the rest of the file, with blanks for commas."""
    return np.frombuffer(bytearray(scanner.data).replace(b",", b" "), np.uint8, offset=scanner.start)


def _numbers(scanner: _Scanner, body: Bytes) -> tuple[Floats, Ints]:
    """The numbers in a body that holds nothing else, and where each starts."""
    filled = body > ord(" ")
    starts = np.flatnonzero(np.concatenate([filled[:1], filled[1:] > filled[:-1]]))
    body[starts[1:] - 1] = ord(",")
    numbers = parse_commas(body.tobytes(), _number)
    if (faults := np.flatnonzero(~_in_range(numbers))).size:
        offset = scanner.start + int(starts[faults[0]] if len(starts) else 0)
        word = re.split(rb"[\s,]", scanner.data[offset : offset + 40])[0]
        raise scanner.error(offset, f"{_shown(word)} is not a number within ±{LARGEST:g}")
    return numbers, starts


def _in_range(numbers: Floats) -> NDArray[np.bool_]:
    return (numbers >= -LARGEST) & (numbers <= LARGEST)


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
    outline, costs = game.outline, game.sense is Sense.COSTS
    players = [outline.player_name(i) for i in range(len(game.shape))]
    labels = _labels([outline.title, *players, *chain.from_iterable(outline.actions or ())])

    def quoted(names: Iterable[str]) -> str:
        return " ".join('"' + labels.get(name, name).replace('"', '\\"') + '"' for name in names)

    actions = [f"{{ {quoted(names)} }}" for names in outline.actions] if outline.actions else map(str, game.shape)
    remarks = ["The payoffs are negated costs."] if costs else []
    if labels:
        remarks.append(_FULL_NAMES + urlencode({label: name for name, label in labels.items()}))
    header = f"NFG 1 R {quoted([outline.title])} {{ {quoted(players)} }}\n"
    header += f"{{ {' '.join(actions)} }}\n" + (f'"{" ".join(remarks)}"\n\n' if remarks else "\n")
    payoffs = (0 - game.array if costs else game.array).T.reshape(-1, len(game.shape) * game.shape[0])
    lines = msgspec.json.encode(plain(payoffs))[2:-2]  # shortest exact digits, and never the e+ that Gambit refuses
    return header.encode() + lines.replace(b"],[", b"\n").replace(b",", b" ") + b"\n"


def _labels(names: list[str]) -> dict[str, str]:
    """A distinct label for each name that Gambit would refuse: version 16.7 takes only singly spaced ASCII."""
    taken = set(names)
    labels: dict[str, str] = {}
    for name in dict.fromkeys(names):
        letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
        label = " ".join(re.findall(r"[!-\[\]-~]+", letters))  # no backslash, which could escape the closing quote
        if label != name:
            while not label or label in taken:
                label = f"{label} ({len(labels) + 1})".strip()
            taken.add(label)
            labels[name] = label
    return labels
