"""Which configurations share a chart, and the label and colour of each line."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import pandas as pd

from calibcore.analysis.choice import Deployment
from calibcore.calibration.divergences import DIVERGENCES
from calibcore.charts.labels import Names, coloured, divergence_label, dotted
from calibcore.experiment.configuration import EVERYTHING, Configuration, Subset
from calibcore.metrics.names import CONFIGURATION, SYSTEM
from calibcore.rerankers.registry import RERANKERS

_CONTENDING = 0.25  # of the best MAP
# From Petroff's and Tol's sets for colour-blind readers: those that show on light and on dark.
_COLOURS = (
    "#3f90da", "#f09400", "#9c4fd6", "#009e73", "#d6402a", "#a96b59",
    "#33bbee", "#ee77aa", "#999933", "#717581", "#6a6ad6", "#44aa99",
)  # fmt: skip


def contenders(means: pd.DataFrame) -> list[str]:
    """The recommenders, but for those so much less accurate that they would crowd at a chart's edge."""
    best = means.groupby("recommender")["map"].max()
    return best.index[best >= _CONTENDING * best.max()].tolist()


def nearest_system(
    table: pd.DataFrame, configuration: Configuration, fields: Iterable[str]
) -> dict[str, str]:
    """The configuration's values of `fields`, or where `table` has no such rows, the first that it has."""
    system = {}
    for field in fields:
        wanted = getattr(configuration, field)
        system[field] = wanted if (table[field] == wanted).any() else table[field].iloc[0]
        table = table[table[field] == system[field]]
    return system


def limit_of(answer: Deployment | None, means: pd.DataFrame, metric: str) -> float | None:
    """The lowest value of `metric` that the answer's limit allows, if the limit is on that metric."""
    if not answer or answer.constraint.min_gain is not None or answer.constraint.metric != metric:
        return None
    reference = means.loc[(means[CONFIGURATION] == list(answer.reference)).all(axis=1), metric]
    return (1 - answer.constraint.max_loss) * float(reference.iloc[0])


@dataclass(frozen=True)
class Lines:
    """The points of one chart. Those of a system make a line, and each system belongs to a series."""

    points: pd.DataFrame
    series: dict[tuple[str, ...], str]  # the label in the legend, by system
    colours: dict[str, str]  # by label
    names: Names

    @classmethod
    def of(cls, table: pd.DataFrame, names: Names, by: str, fixed: Mapping[str, str]) -> Self:
        """A series for each value of the field `by`, among the rows that have the `fixed` values.

        Where re-rankers are compared, one that lacks the fixed divergence is shown with its first.
        """
        for field, value in fixed.items():
            wanted: pd.Series | str = value
            if (by, field) == ("tradeoff", "divergence"):
                has_it = (table[field] == value).groupby(table[by]).transform("any")
                wanted = table.groupby(by)[field].transform("first").mask(has_it, value)
            table = table[table[field] == wanted]
        values = table[by].unique().tolist()
        built_in = RERANKERS if by == "tradeoff" else DIVERGENCES
        of_value = names.colours if by == "recommender" else coloured(values, built_in, _COLOURS)
        series = {}
        colours = {}
        systems = table[SYSTEM].drop_duplicates().to_dict("records")
        for system in sorted(systems, key=lambda one: values.index(one[by])):
            label = _label(system, names, by, fixed)
            series[tuple(system.values())] = label
            colours[label] = of_value[system[by]]
        return cls(table.reset_index(drop=True), series, colours, names)

    def with_points(self, points: pd.DataFrame) -> Self:
        """With some of its points, or with more columns. The lines that remain keep their colours."""
        systems = set(points[SYSTEM].itertuples(index=False, name=None))
        series = {system: label for system, label in self.series.items() if system in systems}
        colours = {label: colour for label, colour in self.colours.items() if label in series.values()}
        return replace(self, points=points.reset_index(drop=True), series=series, colours=colours)

    def starring(self, answer: Deployment | None, subset: Subset = EVERYTHING) -> Self:
        """With a column `to_deploy` that marks the answer, if it has a line here and is in `subset`."""
        points = self.points.assign(to_deploy=False)
        is_kept = answer and answer.has_hits and len(subset.apply(pd.DataFrame([answer.configuration])))
        if answer and is_kept and answer.configuration[: len(SYSTEM)] in self.series:
            points["to_deploy"] = (points[CONFIGURATION] == list(answer.configuration)).all(axis=1)
            if not points["to_deploy"].any():
                line = points[(points[SYSTEM] == list(answer.configuration[: len(SYSTEM)])).all(axis=1)]
                added = line.head(1).copy()
                added[added.select_dtypes(float).columns] = float("nan")
                means = {metric: mean for metric, mean in answer.means.items() if metric in points}
                added = added.assign(weight=answer.configuration.weight, to_deploy=True, **means)
                points = pd.concat([points, added], ignore_index=True)
        return replace(self, points=points)


def _label(system: Mapping[str, str], names: Names, by: str, fixed: Mapping[str, str]) -> str:
    if by == "recommender":
        return names[system[by]]
    divergence = divergence_label(system["divergence"])
    if by == "divergence":
        return divergence or system["tradeoff"]
    return dotted(system[by], "" if system["divergence"] == fixed.get("divergence") else divergence)
