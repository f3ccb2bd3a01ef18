"""The decision protocol's coefficients, and how sure its ranking is."""

import altair as alt
import numpy as np
import pandas as pd

from calibcore.charts.encodings import in_order, series_colour, slanting_axis
from calibcore.charts.labels import METRIC_LABELS, Names, divergence_label, dotted
from calibcore.metrics.names import SYSTEM
from calibcore.rerankers.selection import NO_DIVERGENCE

MOST_INTERVALS = 15


def heat_table(
    ranking: pd.DataFrame, names: Names, value: str, divergences: tuple[str, ...]
) -> alt.LayerChart:
    """A row per divergence and re-ranker and a column per recommender, shaded by rank; the best is bold."""
    table = names.readable(ranking[SYSTEM]).assign(
        text=[f"{number:,.2f}" if np.isfinite(number) else "no hits" for number in ranking[value]],
        place=ranking[value].rank(pct=True),
        is_best=ranking[value] == ranking[value].min(),
    )
    table["row"] = list(map(dotted, table["divergence"], table["tradeoff"]))
    rows = [
        dotted(divergence_label(name), tradeoff)
        for name in (*divergences, NO_DIVERGENCE)
        for tradeoff in sorted(set(table["tradeoff"]))
    ]
    rows = [row for row in rows if row in set(table["row"])]
    columns = list(names.colours_by_label(set(ranking["recommender"])))
    axis = slanting_axis(columns, orient="top", labelFlush=False, ticks=False, domain=False)
    base = alt.Chart(table).encode(
        x=alt.X("recommender:N", title=None, scale=in_order(columns), axis=axis),
        y=alt.Y(
            "row:N",
            title=None,
            scale=in_order(rows),
            axis=alt.Axis(ticks=False, domain=False, labelFlush=False, labelFontSize=12),
        ),
        tooltip=[
            "recommender:N",
            "divergence:N",
            "tradeoff:N",
            alt.Tooltip("text:N", title=METRIC_LABELS[value]),
        ],
    )
    shades = alt.Color(
        "place:Q", scale=alt.Scale(range=["#4f9bdc", "#f3f7fb"], interpolate="rgb"), legend=None
    )
    cells = base.mark_rect(stroke="white", strokeWidth=1).encode(color=shades)
    text = base.encode(text="text:N")
    size = alt.ExprRef(f"clamp(width / {len(columns)} / 4, 7, 13)")
    usual = text.transform_filter("!datum.is_best").mark_text(color="#10151c", fontSize=size)
    best = text.transform_filter("datum.is_best").mark_text(color="#10151c", fontSize=size, fontWeight="bold")
    return (cells + usual + best).properties(height=alt.Step(30))


def score_intervals(ranking: pd.DataFrame, names: Names) -> alt.LayerChart:
    """Each system's score with its 95% interval, for those whose interval is finite."""
    finite = ranking[np.isfinite(ranking["score_high"])]
    table = names.readable(finite).assign(system=[names.system(*row) for row in finite[SYSTEM].to_numpy()])
    base = alt.Chart(
        table[["system", "recommender", "score", "score_low", "score_high", "win_probability"]]
    ).encode(
        y=alt.Y("system:N", title=None, scale=in_order(table["system"]), axis=alt.Axis(labelLimit=260)),
        color=series_colour(names.colours_by_label(set(finite["recommender"])), "recommender").legend(None),
        tooltip=[
            "system:N",
            *(alt.Tooltip(f"{field}:Q", format=".3f") for field in ("score", "score_low", "score_high")),
            alt.Tooltip("win_probability:Q", format=".1%"),
        ],
    )
    x = alt.X(
        "score_low:Q", title="Score, with its 95% interval (lower is better)", scale=alt.Scale(zero=False)
    )
    bars = base.mark_rule(strokeWidth=2).encode(x=x, x2="score_high:Q")
    return (bars + base.mark_circle(size=70, opacity=1).encode(x="score:Q")).properties(height=alt.Step(24))
