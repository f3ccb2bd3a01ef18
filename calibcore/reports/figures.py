"""A run's charts by name, each with a caption: for Python, the command line and reports."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import altair as alt
import pandas as pd

from calibcore.analysis import fairness
from calibcore.analysis.choice import Deployment, deploy
from calibcore.analysis.extra_metrics import with_metrics
from calibcore.analysis.groups import GroupBy
from calibcore.analysis.off_grid import covering, including
from calibcore.analysis.results import Results
from calibcore.calibration.lambdas import NO_LAMBDA, PERSONAL_LAMBDAS, lambda_order
from calibcore.charts import curves, protocol
from calibcore.charts.distributions import genre_bars
from calibcore.charts.groups import before_and_after, group_curves
from calibcore.charts.images import IMAGE_TYPES, specification
from calibcore.charts.labels import METRIC_LABELS, dotted, metric_in_prose
from calibcore.charts.lines import Lines, contenders, limit_of, nearest_system
from calibcore.charts.printing import printed
from calibcore.errors import InputError
from calibcore.experiment.configuration import EVERYTHING, Configuration, Subset
from calibcore.metrics.names import COEFFICIENTS, CONFIGURATION, SYSTEM
from calibcore.metrics.registry import extra_metrics, metric_name
from calibcore.reports import sentences
from calibcore.stats.groups import group_means
from calibcore.workspace import exporting

_SERIES = {"tradeoff": "re-ranker", "recommender": "recommender", "divergence": "divergence"}


@dataclass(frozen=True)
class Figure:
    """A chart, and what a reader must be told about it."""

    chart: alt.TopLevelMixin
    caption: str
    subject: str = ""  # what all its lines share, such as "ALS · KL"

    def printed(self, width: str | float = "column", kind: str = "pdf") -> bytes:
        """As a file for a paper: with 8 pt text at this width, and readable in grey."""
        return printed(specification(self.chart), width, kind)

    def save(self, path: Path, width: str | float = "column") -> None:
        """Write it for a paper, in the format that the ending of `path` names."""
        kind = path.suffix.lower().removeprefix(".")
        if kind not in IMAGE_TYPES:
            raise InputError(f"Cannot tell the format of {path.name}. End it in .pdf, .svg or .png.")
        content = self.printed(width, kind)
        with exporting(path) as sink:
            sink.write(content)


class Figures:
    """The figures of a part of a run. Where one shows a single system, that is the `answer`'s."""

    def __init__(
        self, results: Results, subset: Subset = EVERYTHING, answer: Deployment | None = None
    ) -> None:
        self.results = covering(results, subset)
        self.subset = subset
        self.names = sentences.names_of(results)
        self.kept = self.results.curves(subset)
        if self.kept.empty:
            raise InputError("No configuration of this selection has results.")
        self._given_answer = answer

    @cached_property
    def answer(self) -> Deployment | None:
        if self._given_answer or self.results.grid.is_audit:
            return self._given_answer
        return deploy(self.results, None, self.subset)

    @cached_property
    def configuration(self) -> Configuration:
        """The only one that was asked for, or else the answer's."""
        if self.answer and len(self.kept) > 1:
            return self.answer.configuration
        return Configuration(*self.kept[CONFIGURATION].iloc[0])

    def _metric(self, given: str | None) -> str:
        if given is None:
            return self.answer.calibration_metric if self.answer else "miscalibration"
        metric = metric_name(given)
        if metric not in self.results.metrics and not extra_metrics([metric]):
            self.results.require_accuracy()
        return metric

    def _lines(
        self, results: Results, table: pd.DataFrame, by: str | None, *metrics: str
    ) -> tuple[Lines, str, str]:
        """The lines with these metrics, a phrase that says what they are, and what they share."""
        varying = [field for field in _SERIES if table[field].nunique() > 1]
        by = next(iter(varying), "recommender") if by is None else by
        if by not in _SERIES:
            raise InputError(f"A figure has a line for each {' or '.join(_SERIES)}, not for each {by}.")
        fields = [field for field in SYSTEM if field != by]
        fixed = nearest_system(table, self.configuration, fields)
        if by == "tradeoff" and not fixed["divergence"]:
            fixed["divergence"] = next(filter(None, table["divergence"]), "")
        lines = Lines.of(table, self.names, by, fixed)
        lines = lines.with_points(with_metrics(results, lines.points, extra_metrics(metrics)))
        shared = dotted(*self.names.readable(pd.DataFrame([fixed])).iloc[0])
        return lines, f"with a line for each {_SERIES[by]} ({shared})", shared

    def tradeoff(
        self,
        x: str | None = None,
        y: str | None = None,
        lines: str | None = None,
        log: bool | None = None,
        pareto: bool = False,
        star: bool = True,
    ) -> Figure:
        """Calibration against accuracy, with a point for each λ."""
        self.results.require_accuracy()
        assert self.answer
        x = self._metric(x or self.answer.constraint.metric)
        y = self._metric(y)
        if x == y:
            raise InputError(f"The trade-off needs two metrics, but both axes are {x}.")
        answer = self.answer if star else None
        results = self.results
        if answer and not {x, y} <= set(answer.means):
            # The answer knows its own place on some axes. On the others it is measured as any point is.
            results = including(results, answer.configuration)
        drawn, about, shared = self._lines(results, results.curves(self.subset), lines, x, y)
        drawn = drawn.starring(answer, self.subset)
        if log is None:
            log = len(contenders(drawn.points)) < drawn.points["recommender"].nunique()
        limit = limit_of(answer, self.results.means, x)
        notes = [
            f"{METRIC_LABELS[y]} against {metric_in_prose(x)}, {about}. Numbers beside points are λ.",
            _about_hollow(drawn),
        ]
        if answer and drawn.points["to_deploy"].any():
            name = self.names.configuration(*answer.configuration)
            notes.append(f"The star is the configuration to deploy, {name}.")
        if limit:
            notes.append(f"The upright dashed line is the lowest {metric_in_prose(x)} that the limit allows.")
        if pareto:
            notes.append("The grey band is the Pareto front.")
        if log:
            notes.append("Both axes are logarithmic.")
        caption = " ".join(filter(None, notes))
        return Figure(
            curves.trade_off_curves(drawn, x, y, log=log, pareto=pareto, limit=limit), caption, shared
        )

    def by_lambda(self, metric: str | None = None, lines: str | None = None, log: bool = False) -> Figure:
        """A metric against λ."""
        if (self.kept["weight"] == NO_LAMBDA).all():
            raise InputError("This selection has no λ to draw a metric against.")
        metric = self._metric(metric)
        drawn, about, _ = self._lines(self.results, self.kept, lines, metric)
        caption = f"{METRIC_LABELS[metric]} against λ, {about}. {_about_hollow(drawn)}".strip()
        return Figure(curves.against_lambda(drawn, metric, log=log), caption)

    def by_position(self, metric: str | None = None, lines: str | None = None, log: bool = False) -> Figure:
        """A metric against the position in the list, at one λ."""
        metric = self._metric(metric)
        table = self.results.in_grid(self.subset, self.results.positions)
        weights = sorted(set(table["weight"]) - {NO_LAMBDA}, key=lambda_order)
        weight = curves.usual_lambda(weights) if weights else NO_LAMBDA
        table = table[table["weight"].isin([weight, NO_LAMBDA])].drop(columns="configuration_key")
        drawn, about, _ = self._lines(self.results, table, lines, metric)
        at = f" at λ = {weight}" if weight else ""
        caption = f"{METRIC_LABELS[metric]} of the lists down to each position{at}, {about}."
        return Figure(curves.against_position(drawn, metric, log=log), caption)

    def heat(self, value: str) -> Figure:
        """The protocol's score or one of its coefficients, for each system."""
        ranking = self.results.ranking(self.subset)
        chart = protocol.heat_table(ranking, self.names, value, self.results.grid.used_divergences)
        return Figure(
            chart, f"{METRIC_LABELS[value]} of each system. Darker is better, and the best is bold."
        )

    def intervals(self) -> Figure:
        """The best systems' scores with their intervals."""
        ranking = self.results.ranking(self.subset)
        if "win_probability" not in ranking:
            raise InputError("Intervals are computed when the run finishes.")
        chart = protocol.score_intervals(ranking.head(protocol.MOST_INTERVALS), self.names)
        return Figure(chart, "The scores of the best systems, with 95% bootstrap intervals over the users.")

    def genres(self) -> Figure:
        """Each class's place in the profiles and in the lists."""
        shares = fairness.genre_shares(self.results, self.configuration)
        name = self.names.configuration(*self.configuration)
        caption = f"The classes of the users' profiles and of their lists, on average, under {name}."
        return Figure(genres_chart(self.results, shares), caption)

    def groups(
        self,
        metric: str | None = None,
        by: str | None = None,
        bins: int | None = None,
        binning: str | None = None,
    ) -> Figure:
        """A metric for groups of users, before and after calibration."""
        metric = self._metric(metric or "miscalibration")
        means, label = by_group(self.results, self.configuration, metric, GroupBy(by, bins, binning))
        caption = f"{METRIC_LABELS[metric]} of users grouped by {label.lower()}, with 95% intervals."
        return Figure(group_curves(means, before_and_after(means["series"].unique()), label, metric), caption)


def genres_chart(results: Results, shares: pd.DataFrame) -> alt.Chart:
    """The bars of what `genre_shares` gave."""
    after = "Served lists" if results.grid.is_audit else "List after calibration"
    return genre_bars(shares, not results.grid.list_settings.per_class, after=after)


def by_group(
    results: Results, configuration: Configuration, metric: str, group_by: GroupBy
) -> tuple[pd.DataFrame, str]:
    """The groups' means without and with the configuration, and the label of what makes the groups."""
    by, grouping = group_by.of(results)
    series = fairness.with_baseline(results, configuration, sentences.names_of(results).configuration)
    (values,) = fairness.weighted_values(results, series, metric)
    return group_means(grouping, *values), fairness.TRAITS.get(by, by)


def _about_hollow(lines: Lines) -> str:
    weights = set(lines.points["weight"])
    kinds = {"a personal λ": weights & set(PERSONAL_LAMBDAS), "no λ": NO_LAMBDA in weights}
    present = [kind for kind, is_present in kinds.items() if is_present]
    return f"A hollow point has {' or '.join(present)}." if present else ""


def _heat(value: str, figures: Figures) -> Figure:
    return figures.heat(value)


FIGURES: dict[str, Callable[..., Figure]] = {
    "tradeoff": Figures.tradeoff,
    "lambda": Figures.by_lambda,
    "position": Figures.by_position,
    **{value: partial(_heat, value) for value in COEFFICIENTS},
    "intervals": Figures.intervals,
    "genres": Figures.genres,
    "groups": Figures.groups,
}


def figure(results: Results, name: str = "tradeoff", **options: Any) -> Figure:
    """One of the `FIGURES`. `options` are its own, and the fields of a configuration, which narrow it."""
    if name not in FIGURES:
        raise InputError(f"There is no figure {name}. Choose from {', '.join(FIGURES)}.")
    subset = Subset.of(**{field: options.pop(field, None) for field in CONFIGURATION})
    known = list(inspect.signature(FIGURES[name]).parameters)[1:]
    if unknown := [option for option in options if option not in known]:
        takes = sentences.listed([*known, *CONFIGURATION])
        raise InputError(f"The figure {name} has no option {unknown[0]}. It takes {takes}.")
    return FIGURES[name](Figures(results, subset), **options)
