"""The Curves page: what to plot, and the plot."""

from dataclasses import dataclass
from functools import partial

import altair as alt
import pandas as pd
import streamlit as st

from calibcore.calibration.lambdas import NO_LAMBDA, PERSONAL_LAMBDAS, lambda_order
from calibcore.charts import curves
from calibcore.charts.lines import Lines, contenders, limit_of
from calibcore.experiment.configuration import Configuration
from calibcore.metrics.names import CONFIGURATION, SYSTEM
from calibcore.metrics.registry import METRIC_LABELS
from calibcore.reports import latex, sentences
from calibcore.ui.state import url
from calibcore.ui.state.current import CurrentRun, including_of, with_metrics_of
from calibcore.ui.state.metrics import of_configurations
from calibcore.ui.user.link import open_user
from calibcore.ui.widgets.choosing import pick_system
from calibcore.ui.widgets.showing import show_chart, table_downloads
from calibcore.ui.widgets.terms import TERMS, about_rerankers, explain
from calibcore.ui.widgets.text import plain

_CALIBRATION = ("miscalibration", "mrmc", "mace")
_TRADE_OFF = "Trade-off"
_BY_LAMBDA = "Against λ"
_BY_POSITION = "Against position"
_LINES = {"Re-ranker": "tradeoff", "Recommender": "recommender", "Divergence": "divergence"}
_EVERY_SYSTEM = "System"


@dataclass(frozen=True)
class Plot:
    """What the page's controls ask for."""

    view: str
    metrics: tuple[str, ...]  # across and up; or up alone, against λ or position
    lines: Lines
    log: bool
    pareto: bool


def pick_plot(run: CurrentRun) -> Plot:
    """Draw the controls. They begin with the re-rankers on the recommender to deploy."""
    axes = st.container(horizontal=True, vertical_alignment="bottom")
    with axes:
        view = url.sections([_TRADE_OFF, _BY_LAMBDA, _BY_POSITION], "plot")
        metrics = _pick_metrics(run, view)
        table = _positions(run) if view == _BY_POSITION else _means(run, view, metrics)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        varying = [label for label, field in _LINES.items() if run.kept[field].nunique() > 1]
        kind = url.segments("A line for each", [*_LINES, _EVERY_SYSTEM], "lines", next(iter(varying), None))
        by = _LINES.get(kind, "recommender")
        fields = [field for field in SYSTEM if field != by] if kind in _LINES else []
        lines = Lines.of(table, run.names, by, pick_system(run, table, run.configuration, fields))
        has_weak = False
        if by == "recommender" and not run.decision.subset.recommender:
            lines, has_weak = _pick_contenders(run, lines)
    with axes:
        log = url.toggle("Log axes", "log", has_weak, help="Points at 0 are left out.")
        tip = "The grey band: the points that none here beats on both axes."
        pareto = view == _TRADE_OFF and url.toggle("Pareto front", "pareto", help=tip)
    lines = lines.with_points(with_metrics_of(run.results, lines.points, *metrics))
    if view == _TRADE_OFF:
        lines = lines.starring(run.answer, run.decision.subset)
    if own := [name for name in metrics if name in run.results.own_metrics]:
        st.caption("A run holds no code, so a metric of your own is known only at the λs of its grid.")
        lines = lines.with_points(lines.points.dropna(subset=own))
    return Plot(view, metrics, lines, log, pareto)


def _pick_metrics(run: CurrentRun, view: str) -> tuple[str, ...]:
    def metric(label: str, options: list[str], key: str, default: str) -> str:
        return url.choice(label, options, key, default, METRIC_LABELS.__getitem__, width=190)

    calibration = run.answer.calibration_metric if run.answer else _CALIBRATION[0]
    offered = of_configurations(run.results)
    if view != _TRADE_OFF:
        return (metric("Metric", offered, "metric", calibration),)
    others = [name for name in offered if name not in _CALIBRATION]
    return (
        metric("X axis", others, "x", run.decision.constraint.metric),
        metric("Y axis", list(_CALIBRATION), "y", calibration),
    )


def _means(run: CurrentRun, view: str, metrics: tuple[str, ...]) -> pd.DataFrame:
    """The answer knows its own place on some axes. On the others it is measured as any point is."""
    results = run.results
    if view == _TRADE_OFF and run.answer and not set(metrics) <= set(run.answer.means):
        results = including_of(results, run.answer.configuration)
    return results.curves(run.decision.subset)


def _positions(run: CurrentRun) -> pd.DataFrame:
    positions = run.results.in_grid(run.decision.subset, run.results.positions)
    weights = sorted(set(positions["weight"]) - {NO_LAMBDA}, key=lambda_order)
    if weights:
        usual = "0.5" if "0.5" in weights else weights[len(weights) // 2]
        weight = url.choice("λ", weights, "at", usual, help=TERMS["λ"], width=110)
        positions = positions[positions["weight"].isin([weight, NO_LAMBDA])]
    return run.results.labelled(positions.drop(columns="configuration_key"))


def _pick_contenders(run: CurrentRun, lines: Lines) -> tuple[Lines, bool]:
    """The lines to draw, and whether they include far less accurate recommenders."""
    strong = contenders(run.kept[run.kept["recommender"].isin(lines.points["recommender"])])
    n_weak = lines.points["recommender"].nunique() - len(strong)
    if n_weak and url.toggle(f"Add the {n_weak} far less accurate", "all"):
        return lines, True
    return lines.with_points(lines.points[lines.points["recommender"].isin(strong)]), False


def _chart(run: CurrentRun, plot: Plot) -> alt.LayerChart:
    if plot.view == _TRADE_OFF:
        x, y = plot.metrics
        limit = limit_of(run.answer, run.results.means, x)
        return curves.trade_off_curves(plot.lines, x, y, log=plot.log, pareto=plot.pareto, limit=limit)
    draw = curves.against_lambda if plot.view == _BY_LAMBDA else curves.against_position
    return draw(plot.lines, plot.metrics[0], log=plot.log)


def show_plot(run: CurrentRun, plot: Plot) -> None:
    """Draw the chart with its points to download, and say how to read it. A click opens a point's users."""
    points = plot.lines.points
    as_latex = partial(latex.means_latex, points, run.names, run.notes, plot.metrics)
    name = "positions" if plot.view == _BY_POSITION else "curves"
    more = partial(table_downloads, points, name, as_latex, inline=True)
    clicked = show_chart(_chart(run, plot), name, clickable=True, notes=run.notes, more=more)
    if clicked and clicked["row"] in points.index:
        open_user((run.results, Configuration(*points.loc[clicked["row"], CONFIGURATION])), more="All users")
    personal = [name for name in PERSONAL_LAMBDAS if name in set(points["weight"])]
    st.caption(
        f"{plain(_about_star(run, points))}Click a point for its users, or the legend for one line. Ctrl and "
        "scroll zooms, and a double click resets."
    )
    explain("λ", *personal, metrics=plot.metrics)
    st.caption(about_rerankers(points["tradeoff"].unique(), run.results.grid))
    if personal:
        st.caption(f"Diamonds are personal λs. {sentences.personal_lambdas(run.results, personal)}")


def _about_star(run: CurrentRun, points: pd.DataFrame) -> str:
    if "to_deploy" not in points:
        return ""
    if not run.answer or not run.answer.has_hits:
        return f"{run.refusal} "
    name = run.names.configuration(*run.answer.configuration)
    if points["to_deploy"].any():
        return f"The star is the configuration to deploy, {name}. "
    return f"The configuration to deploy, {name}, is not on these lines. "
