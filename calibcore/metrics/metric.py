"""What a metric declares of itself."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from calibcore.metrics.catalogue import Catalogue
from calibcore.metrics.lists import Lists
from calibcore.ragged import Array

Basis = Literal["test", "classes", "target", "distribution"]
OF_CALIBRATION: tuple[Basis, ...] = ("classes", "target", "distribution")


@dataclass(frozen=True)
class Metric:
    """A figure for each configuration. Those of `core.py` come from the fused kernel, in every run.

    Attributes:
        label: Its name for readers.
        help: A sentence that defines it.
        lower_is_better: Its direction.
        of_lists: Takes lists × positions of items, and gives the value of each list's every prefix.
            The metric is the mean over users.
        of_exposure: Takes the number of lists that hold each item, and gives the metric.
        of_users: Like `of_lists`, for a metric that needs more than items. It gives users × configurations ×
            cut-offs, with NaN for a list that does not count.
        weights: Takes the keys of all the users that a mean is over, and gives each one's weight in it.
        uses: What it reads beside the listed items and the training rows: the `test` items, the items'
            `classes`, the user's `target`, or the list's `distribution`. Two runs can be compared on it if
            they define those alike.
    """

    label: str
    help: str
    lower_is_better: bool = False
    of_lists: Callable[[Array, Catalogue], Array] | None = None
    of_exposure: Callable[[Array, Catalogue], float] | None = None
    of_users: Callable[[Lists, Catalogue], Array] | None = None
    weights: Callable[[Array, Catalogue], Array] | None = None
    uses: tuple[Basis, ...] = ()
