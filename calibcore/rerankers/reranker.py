"""What a re-ranker declares of itself."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from calibcore.calibration.divergences import Divergence
from calibcore.calibration.problem import Problem
from calibcore.ragged import Array


class Variants(NamedTuple):
    """The lists to make for each user of a block. They come in one call, so that they can share work."""

    rerankers: list[str]  # of each variant; they differ only where re-rankers share one `select`
    lambdas: Array  # users × variants
    divergence: Divergence | None


Select = Callable[[Problem, Variants], Array]


@dataclass(frozen=True)
class Reranker:
    """A way to choose a list from a user's candidates.

    Attributes:
        help: What it does, as the rest of a sentence that begins with its name.
        select: Returns users × variants × positions: each pick's place among its user's candidates, and
            `NO_PICK` once those run out. Lists are recomputed on demand, so equal input must give equal
            picks.
        takes_divergence: If not, it is measured once, and its divergence is empty.
        places_held: Whether `select` puts held candidates in their positions. If not, it never sees them.
        trace: For one user and variant, gives positions × 2 × candidates: the divergence, and the value by
            which each position that is not held was decided.
    """

    help: str
    select: Select
    takes_divergence: bool = False
    places_held: bool = False
    trace: Select | None = None
