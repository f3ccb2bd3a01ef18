"""A metric with the cut-off at which it is taken, as in nDCG@5."""

from typing import NamedTuple, Self

from calibcore.errors import InputError
from calibcore.metrics.metric import Metric
from calibcore.metrics.registry import METRICS, metric_name


class Measure(NamedTuple):
    """A metric of each list's first `cutoff` items, or else of the whole list."""

    name: str
    cutoff: int | None = None

    @classmethod
    def of(cls, text: str) -> Self:
        """From a text such as "ndcg@5" or "MAP". Raises InputError if it is none."""
        given, at, cutoff = map(str.strip, str(text).partition("@"))
        name = metric_name(given)
        if at and not (cutoff.isdecimal() and int(cutoff) >= 1):
            raise InputError(f"The cut-off in {text} must be a whole number from 1 up, as in {name}@5.")
        return cls(name, int(cutoff) if at else None)

    def __str__(self) -> str:
        return self.name if self.cutoff is None else f"{self.name}@{self.cutoff}"

    @property
    def metric(self) -> Metric:
        return METRICS[self.name]

    @property
    def lower_is_better(self) -> bool:
        return self.metric.lower_is_better

    @property
    def is_per_user(self) -> bool:
        """False for a figure of all lists together, such as coverage, which has no paired test."""
        return self.metric.of_exposure is None

    def heading(self, list_size: int | None = None) -> str:
        """Such as "nDCG@5". Without a cut-off of its own it states `list_size`, if that is given."""
        cutoff = self.cutoff or list_size
        return f"{self.metric.label}@{cutoff}" if cutoff else self.metric.label
