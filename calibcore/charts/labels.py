"""Readable names, and the colour that each recommender has on every page."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Self

import pandas as pd

from calibcore.calibration.divergences import DIVERGENCES
from calibcore.experiment.configuration import Subset
from calibcore.experiment.entries import AS_GIVEN
from calibcore.metrics.registry import METRIC_LABELS as METRIC_LABELS
from calibcore.recommenders.registry import ALGORITHMS
from calibcore.rerankers.selection import UNCALIBRATED

WARNING_MARK = "⚠"
# From Petroff's, Tol's, and Okabe and Ito's sets for colour-blind readers, in the registry's order.
_COLOURS = (
    "#ffa90e", "#92dadd", "#b9ac70", "#a96b59", "#3f90da", "#bd1f01", "#94a4a2", "#717581", "#9c4fd6",
    "#009e73", "#e76300", "#cc79a7", "#6a6ad6", "#ee3377", "#117733", "#999933", "#44aa99", "#aa4499",
)  # fmt: skip
TARGET = "#8d96a0"
BEFORE = "#e69f00"
AFTER = "#2f7fd0"
NEUTRAL = "#808495"  # legible on light and dark


def heading(column: str) -> str:
    """A column's name for readers."""
    labels = {"tradeoff": "Re-ranker", "weight": "λ", "microseconds": "µs a list", **METRIC_LABELS}
    return labels.get(column) or column.replace("_", " ").capitalize()


def metric_in_prose(metric: str) -> str:
    """A metric's label for the middle of a sentence."""
    label = METRIC_LABELS[metric]
    return label.lower() if label == label.capitalize() else label


def divergence_label(name: str) -> str:
    """Someone's own divergence, which may not be registered here, goes by its name."""
    return DIVERGENCES[name].label if name in DIVERGENCES else name


def dotted(*parts: str) -> str:
    """The parts of a name, without any that is empty."""
    return " · ".join(filter(None, parts))


def coloured(names: Sequence[str], built_in: Iterable[str], palette: Sequence[str]) -> dict[str, str]:
    """A built-in name has one colour in every run. The others get the colours that those leave free."""
    fixed = dict(zip(built_in, palette, strict=False))
    taken = {fixed[name] for name in names if name in fixed}
    spare_first = [*palette[len(fixed) :], *palette[: len(fixed)]]
    free = cycle([*(colour for colour in spare_first if colour not in taken), *taken])
    return {name: fixed.get(name) or next(free) for name in names}


@dataclass(frozen=True)
class Names:
    """The labels and colours of one run's recommenders. A label carries the mark of a warning."""

    labels: dict[str, str]
    colours: dict[str, str]

    @classmethod
    def of(cls, recommenders: Sequence[str], warned: Collection[str] = ()) -> Self:
        """For a run's `recommenders`, of which the `warned` ones get a mark."""
        taken = {algorithm.label for algorithm in ALGORITHMS.values()}
        labels = {
            name: (ALGORITHMS[name].label if name in ALGORITHMS else name + " (own)" * (name in taken))
            + f" {WARNING_MARK}" * (name in warned)
            for name in recommenders
        }
        return cls(labels, coloured(recommenders, ALGORITHMS, _COLOURS))

    def __getitem__(self, recommender: str) -> str:
        return self.labels[recommender]

    def colours_by_label(self, recommenders: Collection[str]) -> dict[str, str]:
        """Of these recommenders, in the run's order."""
        return {label: self.colours[name] for name, label in self.labels.items() if name in recommenders}

    def system(self, recommender: str, tradeoff: str, divergence: str) -> str:
        """Such as "ALS · LIN · KL"."""
        return dotted(
            self[recommender], "" if tradeoff == AS_GIVEN else tradeoff, divergence_label(divergence)
        )

    def configuration(self, recommender: str, tradeoff: str, divergence: str, weight: str) -> str:
        """Such as "ALS · LIN · KL · λ = 0.5", or "ALS, uncalibrated"."""
        if (tradeoff, weight) == (UNCALIBRATED.tradeoff, UNCALIBRATED.weight):
            return f"{self[recommender]}, uncalibrated"
        return dotted(self.system(recommender, tradeoff, divergence), f"λ = {weight}" if weight else "")

    def readable(self, table: pd.DataFrame) -> pd.DataFrame:
        """`table` with labels in place of its recommenders and divergences."""
        labels = {"recommender": self.labels, "divergence": divergence_label}
        return table.assign(
            **{column: table[column].map(label) for column, label in labels.items() if column in table}
        )


def filters_in_words(subset: Subset, names: Names) -> str:
    """Such as "ALS, EASE · LIN · λ = 0.1, 0.2". Empty if the subset keeps everything."""
    return dotted(
        ", ".join(map(names.__getitem__, subset.recommender)),
        ", ".join(subset.tradeoff),
        ", ".join(map(divergence_label, subset.divergence)),
        f"λ = {', '.join(subset.weight)}" if subset.weight else "",
    )
