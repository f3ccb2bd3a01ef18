"""What a table is made of. All text here is plain, and is escaped when the table is written."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

BLANK = "–"


@dataclass(frozen=True)
class Cell:
    """A value. The best is bold, and a `mark` such as "*" or "†" is its superscript."""

    text: str
    best: bool = False
    mark: str = ""


@dataclass(frozen=True)
class Column:
    """A column of values. Neighbours with the same `group` share it as a heading over theirs."""

    heading: str
    group: str = ""
    under: str = ""  # a second line of its heading, such as a cut-off


@dataclass(frozen=True)
class Block:
    """Rows under one heading. A row is its labels, and then its values."""

    rows: Sequence[Sequence[Cell | str]]
    heading: str = ""


def number(value: float, digits: int = 4) -> str:
    """With a true minus sign, or a dash if there is no such number."""
    return f"{value:z.{digits}f}".replace("-", "−") if np.isfinite(value) else BLANK


def numbers(values: Iterable[float], best: float | None = None, digits: int = 4) -> list[Cell]:
    """A cell for each value, with those that equal `best` marked as such."""
    return [Cell(number(value, digits), bool(value == best and np.isfinite(value))) for value in values]
