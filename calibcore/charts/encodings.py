"""Encodings that several charts share. Legends and axes adapt to the width that a chart is given."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import altair as alt

from calibcore.charts.labels import METRIC_LABELS
from calibcore.metrics.registry import LOWER_IS_BETTER

CLICKED = "clicked"  # the selection that a page listens to
LAMBDA_LABELS = "lambdas"  # the style of the λs beside points, which print places anew
_LETTER = 7  # about its width in pixels
_LONGEST_LABEL = 280
# A chart's own width depends on its legend and axes, so they cannot depend on it in turn.
ROOM = "(containerSize()[0] || 900)"


def metric_title(metric: str) -> str:
    """An axis title that says which direction is better."""
    return f"{METRIC_LABELS[metric]} ({'lower' if metric in LOWER_IS_BETTER else 'higher'} is better)"


def in_order(values: Iterable[str], **options: Any) -> alt.Scale:
    """A page hands new data to the chart that it has, which would keep the order of the old."""
    return alt.Scale(domain=list(dict.fromkeys(values)), **options)


def slanting_axis(labels: Collection[str], **options: Any) -> alt.Axis:
    """Its labels lie flat where there is room for them, and stand up as the chart narrows."""
    longest = max((len(line) for label in labels for line in label.splitlines()), default=0)
    room = f"({ROOM} - 70) / {max(len(labels), 1)}"
    is_flat = f"{room} > {(_LETTER - 1) * longest}"
    is_on_top = options.get("orient") == "top"
    return alt.Axis(
        labelAngle=alt.ExprRef(f"{is_flat} ? 0 : {room} > 30 ? -40 : -90"),
        labelAlign=alt.ExprRef(f"{is_flat} ? 'center' : '{'left' if is_on_top else 'right'}'"),
        labelBaseline=alt.ExprRef(f"{is_flat} ? '{'bottom' if is_on_top else 'top'}' : 'middle'"),
        labelOverlap=False,
        labelLimit=140,
        **options,
    )


def series_colour(colours: Mapping[str, str], field: str = "series") -> alt.Color:
    """These colours for these labels, with a legend above the chart that wraps."""
    entries = [min(_LETTER * len(label), _LONGEST_LABEL) + 25 for label in colours] or [1]
    room = f"({ROOM} - 60)"
    legend = alt.Legend(
        orient="top",
        title=None,
        symbolOpacity=1,
        symbolType="circle",
        labelLimit=_LONGEST_LABEL,
        columns=alt.ExprRef(
            f"{room} > {sum(entries)} ? {len(entries)} : max(1, floor({room} / {max(entries)}))"
        ),
    )
    return alt.Color(f"{field}:N", scale=in_order(colours, range=list(colours.values())), legend=legend)


def legend_filter() -> alt.Parameter:
    """The series that was clicked in the legend."""
    return alt.selection_point("in_legend", fields=["series"], bind="legend")


def clicked_row() -> alt.Parameter:
    """The mark that was clicked, by the number in its column `row`."""
    return alt.selection_point(CLICKED, fields=["row"], toggle=False)


def faded_unless(chosen: alt.Parameter, opacity: float = 1.0) -> Any:
    """An opacity that fades the marks outside `chosen`."""
    return alt.condition(chosen, alt.value(opacity), alt.value(opacity / 14))
