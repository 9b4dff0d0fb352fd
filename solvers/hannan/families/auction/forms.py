"""An auction in a file or a message."""

from hannan.families import Arguments
from hannan.families.auction.game import AuctionGame, auction
from hannan.formats.documents import fields, given, numbers

NAMES = ("players",)
build = auction


def arguments(game: AuctionGame) -> Arguments:
    return {"rule": game.rule, **given(players=game.outline.players), "values": game.values, "bids": game.bids}


to_document = arguments


def from_document(body: Arguments) -> Arguments:
    return fields(body, "", ("rule", "values", "bids"), NAMES) | {
        key: numbers(body[key], key) for key in ("values", "bids")
    }


def from_message(message: Arguments) -> Arguments:
    return {"rule": None, "values": [], "bids": []} | message
