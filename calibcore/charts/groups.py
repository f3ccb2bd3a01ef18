"""Groups of users against a metric."""

import altair as alt
import pandas as pd

from calibcore.charts.encodings import CLICKED, faded_unless, legend_filter, metric_title, recommender_colour
from calibcore.charts.labels import AFTER, NEUTRAL, Names, metric_in_prose


def group_curves(means: pd.DataFrame, names: Names, trait: str, metric: str) -> alt.TopLevelMixin:
    """From `group_means`, with a recommender as each series. A group's size stands under its name."""
    table = names.readable(means.rename(columns={"series": "recommender"}))
    table["name"] = table["label"] + table["users"].map("\n(n = {:,})".format)
    # A band around two users would flatten every curve, so bands are cut off at the plot's edge.
    margin = 0.15 * (table["mean"].max() - table["mean"].min()) or 0.1
    scale = alt.Scale(
        domain=[table["mean"].min() - margin, table["mean"].max() + margin], nice=False, zero=False
    )
    axis = alt.Axis(
        labelAngle=0 if table["group"].nunique() <= 12 else -40,
        labelExpr="split(datum.label, '\\n')",
        labelOverlap=False,
    )
    in_legend = legend_filter()
    base = alt.Chart(table, height=420).encode(
        x=alt.X(
            "name:N", title=trait, sort=None, axis=axis, scale=alt.Scale(paddingInner=0.6, paddingOuter=0.3)
        ),
        color=recommender_colour(names, means["series"]),
    )
    y = alt.Y("mean:Q", title=metric_title(metric), scale=scale)
    band = {"y": "low:Q", "y2": "high:Q"}
    if "trait" in table:
        under = [
            base.mark_area(clip=True).encode(**band, opacity=faded_unless(in_legend, 0.14)),
            base.mark_line().encode(y=y, opacity=faded_unless(in_legend, 1)),
        ]
    else:
        base = base.encode(xOffset=alt.XOffset("recommender:N", sort=None))
        under = [
            base.mark_rule(clip=True, strokeWidth=2).encode(**band, opacity=faded_unless(in_legend, 0.7))
        ]
    numbers = (alt.Tooltip(f"{field}:Q", format=".3f") for field in ("mean", "low", "high"))
    dots = base.mark_circle(size=80, cursor="pointer").encode(
        y=y,
        opacity=faded_unless(in_legend, 1),
        tooltip=["recommender:N", alt.Tooltip("label:N", title="group"), "users:Q", *numbers],
    )
    clicked = alt.selection_point(CLICKED, fields=["group", "recommender"], toggle=False)
    return alt.layer(*under, dots.add_params(in_legend, clicked))


def gap_bars(gaps: pd.DataFrame, metric: str) -> alt.LayerChart:
    """From `gaps`, with a λ as each series."""
    base = alt.Chart(gaps, height=240).encode(
        x=alt.X("series:N", title="λ", sort=None, axis=alt.Axis(labelAngle=0)),
        y=alt.Y("gap:Q", title=f"Gap in {metric_in_prose(metric)}"),
        tooltip=[
            alt.Tooltip("series:N", title="λ"),
            alt.Tooltip("gap:Q", format=".3f"),
            "lowest:N",
            "highest:N",
        ],
    )
    return base.mark_bar(color=AFTER) + base.mark_text(dy=-8, color=NEUTRAL).encode(
        text=alt.Text("gap:Q", format=".3f")
    )
