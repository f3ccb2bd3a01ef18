"""Groups of users against a metric."""

from collections.abc import Iterable, Mapping

import altair as alt
import pandas as pd

from calibcore.charts.encodings import (
    clicked_row,
    faded_unless,
    in_order,
    legend_filter,
    metric_title,
    series_colour,
    slanting_axis,
)
from calibcore.charts.labels import AFTER, BEFORE, NEUTRAL, metric_in_prose


def before_and_after(labels: Iterable[str]) -> dict[str, str]:
    """The colours of the uncalibrated lists and, if they are others, of the calibrated ones."""
    return dict(zip(labels, (BEFORE, AFTER), strict=False))


def group_curves(
    means: pd.DataFrame, colours: Mapping[str, str], trait: str, metric: str
) -> alt.TopLevelMixin:
    """From `group_means`, with these colours for its series. A group's size stands under its name."""
    table = means.assign(
        row=range(len(means)), name=means["label"] + means["users"].map("\n(n = {:,})".format)
    )
    # A band around two users would flatten every curve, so bands are cut off at the plot's edge.
    margin = 0.25 * (table["mean"].max() - table["mean"].min()) or 0.1
    lowest = table["mean"].min() - margin
    lowest = lowest if table["mean"].min() < 0 else max(lowest, 0)
    scale = alt.Scale(domain=[lowest, table["mean"].max() + margin], nice=False, zero=False)
    groups = table["name"].unique().tolist()
    axis = slanting_axis(groups, labelExpr="split(datum.label, '\\n')")
    in_legend = legend_filter()
    base = alt.Chart(table, height=440).encode(
        x=alt.X("name:N", title=trait, axis=axis, scale=in_order(groups, padding=0.4)),
        color=series_colour(colours),
    )
    y = alt.Y("mean:Q", title=metric_title(metric), scale=scale)
    band = {"y": "low:Q", "y2": "high:Q"}
    if "trait" in table:
        under = [
            base.mark_area(clip=True).encode(**band, opacity=faded_unless(in_legend, 0.14)),
            base.mark_line().encode(y=y, opacity=faded_unless(in_legend, 1)),
        ]
    else:
        base = base.encode(xOffset=alt.XOffset("series:N", scale=in_order(colours)))
        under = [
            base.mark_rule(clip=True, strokeWidth=2).encode(**band, opacity=faded_unless(in_legend, 0.7))
        ]
    numbers = (alt.Tooltip(f"{field}:Q", format=".3f") for field in ("mean", "low", "high"))
    dots = base.mark_circle(size=80, cursor="pointer").encode(
        y=y,
        opacity=faded_unless(in_legend, 1),
        tooltip=[
            alt.Tooltip("series:N", title="lists"),
            alt.Tooltip("label:N", title="group"),
            "users:Q",
            *numbers,
        ],
    )
    return alt.layer(*under, dots.add_params(in_legend, clicked_row()))


def gap_bars(gaps: pd.DataFrame, metric: str) -> alt.LayerChart:
    """From `worst_and_best`, with a λ as each series."""
    base = alt.Chart(gaps, height=260).encode(
        x=alt.X("series:N", title="λ", scale=in_order(gaps["series"]), axis=slanting_axis(gaps["series"])),
        y=alt.Y("gap:Q", title=f"Gap in {metric_in_prose(metric)}"),
        tooltip=[
            alt.Tooltip("series:N", title="λ"),
            alt.Tooltip("gap:Q", format=".3f"),
            alt.Tooltip("worst_served:N", title="worst served"),
            alt.Tooltip("best_served:N", title="best served"),
        ],
    )
    size = alt.ExprRef(f"clamp(width / {len(gaps)} / 3, 7, 11)")
    return base.mark_bar(color=AFTER) + base.mark_text(dy=-8, color=NEUTRAL, fontSize=size).encode(
        text=alt.Text("gap:Q", format=".3f")
    )
