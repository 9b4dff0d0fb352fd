"""What the user says about a file that does not say it itself."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from hannan.errors import InvalidInput
from hannan.model import validate
from hannan.model.arrays import Floats, frozen
from hannan.model.games.game import Sense
from hannan.model.validate import Options, choice, option


class Layout(StrEnum):
    """How a table holds a game."""

    ZERO_SUM = "zero-sum"  # one matrix, the row player's; the column player gets its negative
    SYMMETRIC = "symmetric"  # one matrix, the row player's; the column player gets its transpose
    PAIRS = "pairs"  # a matrix with both players' numbers in each cell
    PROFILES = "profiles"  # one row a profile


ASK_MATRIX = '`layout="zero-sum"` or `layout="symmetric"`'
_ASK_SENSE = '`sense="costs"` or `sense="payoffs"`'


@dataclass(frozen=True)
class ReadOptions(Options):
    sense: Sense | None = option(choice, None, kind=Sense)
    layout: Layout | None = option(choice, None, kind=Layout)
    sheet: str | None = option(validate.text, None)
    decimal: str | None = option(validate.text, None)

    def settle_sense(self, stated: Sense | None) -> Sense:
        """The sense that the file states or the user gives. It is never guessed."""
        if stated and self.sense and stated is not self.sense:
            raise InvalidInput(
                "",
                f"says that it holds {stated}, but was to be read as {self.sense}",
                f'leave out `sense="{self.sense}"`',
            )
        if not (sense := stated or self.sense):
            raise InvalidInput("", "does not say whether its numbers are costs or payoffs", f"add {_ASK_SENSE}")
        return sense

    def both_players(self, matrix: Floats, stated: Sense | None) -> Floats:
        """Both players' tables from the row player's."""
        if self.layout is Layout.ZERO_SUM:
            return frozen(np.stack([matrix, 0 - matrix]))
        if self.layout is not Layout.SYMMETRIC:
            also = "" if stated or self.sense else f", and add {_ASK_SENSE}"
            advice = f"say what the column player gets with {ASK_MATRIX}{also}"
            raise InvalidInput("", "holds one matrix, the row player's", advice)
        if matrix.shape[0] != matrix.shape[1]:
            raise InvalidInput("", f"is {matrix.shape[0]}×{matrix.shape[1]}, but a symmetric game is square")
        return frozen(np.stack([matrix, matrix.T]))
