"""Accuracy against calibration, and any metric against λ or position."""

from collections.abc import Iterable, Sequence
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from calibcore.calibration.lambdas import NO_LAMBDA, PERSONAL_LAMBDAS
from calibcore.charts.encodings import (
    LAMBDA_LABELS,
    ROOM,
    clicked_row,
    faded_unless,
    legend_filter,
    metric_title,
    series_colour,
)
from calibcore.charts.labels import METRIC_LABELS, NEUTRAL, heading
from calibcore.charts.lines import Lines
from calibcore.metrics.names import CONFIGURATION, SYSTEM
from calibcore.metrics.registry import LOWER_IS_BETTER

_HEIGHT = 500
_STAR = "M0,-1L.29,-.4L.95,-.31L.48,.15L.59,.81L0,.5L-.59,.81L-.48,.15L-.95,-.31L-.29,-.4Z"
_RED = "#e0245e"
_WIDTHS = (300, 600, 900, 1200)  # for which λs are set beside their points, as far as there is room
_LABEL = np.array([30, 14])  # pixels across and up
_MOST_LABELLED = 4  # of more lines, only the star's is labelled


def on_pareto_front(points: pd.DataFrame, x: str, y: str) -> pd.Series:
    """Mark the points that no other beats on one metric without losing on the other."""
    signs = {metric: 1 if metric in LOWER_IS_BETTER else -1 for metric in (x, y)}
    costs = points[[x, y]].mul(signs).sort_values([x, y])[y]
    return (costs < costs.cummin().shift(fill_value=np.inf)).reindex(points.index)


def trade_off_curves(
    lines: Lines, x: str, y: str, *, log: bool = False, pareto: bool = False, limit: float | None = None
) -> alt.LayerChart:
    """A point per λ, joined in order, of lines that are `starring`. A rule marks the `limit` of `x`."""
    table = _drawn(lines, [x, y], log)
    table["front"] = on_pareto_front(table, x, y) & pareto
    table["label"] = [_short(weight) for weight in table["weight"]]
    table["room"] = _room_for_labels(table, np.log(table[[x, y]]) if log else table[[x, y]])
    across = _scale(
        [*table[x], *filter(None, [limit])], log, padding=48, nice=False
    )  # which leaves room for the labels at the right
    up = _scale(table[y], log, padding=22, nice=False)
    base = alt.Chart().encode(
        x=alt.X(f"{x}:Q", title=metric_title(x), scale=across, axis=alt.Axis(tickCount=6, labelOverlap=True)),
        y=alt.Y(f"{y}:Q", title=metric_title(y), scale=up, axis=alt.Axis(tickCount=6)),
    )
    front = base.transform_filter("datum.front").mark_line(
        color=NEUTRAL, strokeWidth=12, opacity=0.2, strokeCap="round", strokeJoin="round", aria=False
    )
    star = base.transform_filter("datum.to_deploy").mark_point(
        shape=_STAR, size=620, strokeWidth=2, color=_RED, opacity=1, description="The configuration to deploy"
    )
    labels = (
        base.transform_filter(f"datum.room > 0 && datum.room <= {ROOM}")
        .mark_text(
            align="left",
            fontSize=11,
            aria=False,
            dx=alt.ExprRef("datum.to_deploy ? 15 : 7"),
            dy=8,
            style=LAMBDA_LABELS,
        )
        .encode(text="label:N", color=series_colour(lines.colours), opacity=faded_unless(legend_filter()))
    )
    under = [front, *(_limit(limit) if limit else ())]
    return _layers(table, lines, base, "lambda", [x, y], [*under, labels, star])


def against_lambda(lines: Lines, metric: str, *, log: bool = False) -> alt.LayerChart:
    """Personal λs, and re-rankers that have none, stand apart to the right of λ = 1."""
    table = _drawn(lines, [metric], log)
    apart = [name for name in (*PERSONAL_LAMBDAS, NO_LAMBDA) if name in set(table["weight"])]
    places = {name: round(1.15 + 0.15 * at, 2) for at, name in enumerate(apart)}
    table["place"] = table["lambda"].fillna(table["weight"].map(places))
    cases = (f"datum.value == {place} ? '{name or 'none'}'" for name, place in places.items())
    axis = alt.Axis(
        values=[0, 0.2, 0.4, 0.6, 0.8, 1, *places.values()],
        labelExpr=" : ".join([*cases, "datum.value"]),
        labelOverlap=False,
        labelFlush=False,
    )
    x = alt.X(
        "place:Q",
        title="λ",
        axis=axis,
        scale=alt.Scale(domain=[0, max([1, *places.values()])], nice=False, padding=10),
    )
    return _against(table, lines, x, "lambda", metric, log)


def usual_lambda(weights: Sequence[str]) -> str:
    """Of a run's λs in order, the one at which positions are shown unless another is asked for."""
    return "0.5" if "0.5" in weights else weights[len(weights) // 2]


def against_position(lines: Lines, metric: str, *, log: bool = False) -> alt.LayerChart:
    """For one λ."""
    x = alt.X(
        "position:Q",
        title="Position",
        axis=alt.Axis(tickMinStep=1, format="d"),
        scale=alt.Scale(zero=False, nice=False, padding=10),
    )
    return _against(_drawn(lines, [metric], log), lines, x, "position", metric, log)


def _against(
    table: pd.DataFrame, lines: Lines, x: alt.X, order: str, metric: str, log: bool
) -> alt.LayerChart:
    base = alt.Chart().encode(
        x=x, y=alt.Y(f"{metric}:Q", title=metric_title(metric), scale=_scale(table[metric], log))
    )
    return _layers(table, lines, base, order, [metric])


def _scale(values: Iterable[float], log: bool, **options: Any) -> alt.Scale:
    if len(distinct := set(values)) == 1:
        # Vega would round the one tick of such an axis to a whole number.
        value = distinct.pop()
        margin = abs(value) / 10 or 1
        options["domain"] = [value - margin, value + margin]
    return alt.Scale(type="log", **options) if log else alt.Scale(zero=False, **options)


def _drawn(lines: Lines, metrics: Sequence[str], log: bool) -> pd.DataFrame:
    """The points that can be drawn. `row` is each one's place among `lines.points`."""
    points = lines.points
    table = lines.names.readable(points.filter([*CONFIGURATION, *metrics, "position", "to_deploy"])).assign(
        row=points.index,
        line=points.groupby(SYSTEM).ngroup(),
        series=[lines.series[tuple(system)] for system in points[SYSTEM].to_numpy()],
        **{"lambda": pd.to_numeric(points["weight"], errors="coerce")},
    )
    return table[(table[list(metrics)] > (0 if log else -np.inf)).all(axis=1)]


def _short(weight: str) -> str:
    return "λ = 0" if weight == "0.0" else weight.removesuffix(".0")


def _room_for_labels(table: pd.DataFrame, places: pd.DataFrame) -> pd.Series:
    """The least width of the chart at which each point's λ is clear of the others', or 0 for never."""
    spans = (places.max() - places.min()).replace(0, 1)
    shares = (places - places.min()) / spans
    is_starred = table["line"].isin(table.loc[table["to_deploy"], "line"])
    wanted = table if table["line"].nunique() <= _MOST_LABELLED else table[is_starred]
    by_importance = wanted.assign(is_starred=is_starred).sort_values(
        ["to_deploy", "is_starred", "line", "lambda"], ascending=[False, False, True, True]
    )
    room = pd.Series(0, table.index)
    for width in _WIDTHS:
        in_labels = shares * np.array([width - 160, _HEIGHT - 150]) / _LABEL
        placed = in_labels[room > 0].to_numpy()
        for row, place in zip(
            by_importance.index, in_labels.loc[by_importance.index].to_numpy(), strict=True
        ):
            if not (np.abs(placed - place) < 1).all(axis=1).any():
                placed = np.vstack([placed, place])
                room[row] = width
    return room


def _limit(limit: float) -> list[alt.Chart]:
    once = alt.Chart().transform_sample(1).encode(x=alt.datum(limit))
    return [
        once.mark_rule(color=_RED, strokeDash=[4, 4], opacity=0.6, aria=False),
        once.mark_text(text="limit", color=_RED, align="right", dx=-5, baseline="top", y=2, aria=False),
    ]


def _layers(
    table: pd.DataFrame,
    lines: Lines,
    base: alt.Chart,
    order: str,
    metrics: Sequence[str],
    under: Sequence[alt.Chart] = (),
) -> alt.LayerChart:
    in_legend = legend_filter()
    # Plain scrolling must still scroll the page.
    zoom = alt.selection_interval("zoom", bind="scales", zoom="wheel![event.ctrlKey || event.metaKey]")
    base = base.encode(color=series_colour(lines.colours), opacity=faded_unless(in_legend))
    joined = (
        base.transform_filter(f"isValid(datum.{order}) && isFinite(datum.{order})")
        .mark_line(strokeWidth=1.8, aria=False)
        .encode(order=f"{order}:Q", detail="line:N")
    )
    is_constant = "isValid(datum.lambda) && isFinite(datum.lambda)"
    dots = base.mark_point(
        filled=True,
        cursor="pointer",
        shape=alt.ExprRef(f"{is_constant} ? 'circle' : 'diamond'"),
        size=alt.ExprRef(f"{is_constant} ? 48 : 110"),
    ).encode(
        tooltip=[
            *(alt.Tooltip(f"{field}:N", title=heading(field)) for field in CONFIGURATION),
            *(alt.Tooltip(f"{metric}:Q", title=METRIC_LABELS[metric], format=".4f") for metric in metrics),
        ]
    )
    chart = alt.layer(
        *under, joined, dots.add_params(in_legend, clicked_row(), zoom), data=table, height=_HEIGHT
    )
    assert isinstance(chart, alt.LayerChart)
    return chart
