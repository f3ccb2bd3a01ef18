"""A chart at the width of a paper's column or page, with 8 pt text and nothing that needs a pointer."""

from typing import Any

from calibcore.charts.encodings import LAMBDA_LABELS, ROOM
from calibcore.charts.images import IMAGE_TYPES, image, scene
from calibcore.charts.printing.lambdas import place_lambdas
from calibcore.charts.printing.lettering import FONT, FONT_SIZE, INK
from calibcore.charts.printing.series import Series, Spec, is_by_series
from calibcore.errors import InputError

# In PDF points: a column of a two-column paper, the text of a plain `article`, and both columns.
WIDTHS = {"column": 240, "page": 343, "wide": 504}
_NARROWEST = 150
_WIDEST = 1200
_SHRINKING = 2 / 3  # from a screen's 12 pixels to 8 points
_ROW = 12  # of a chart that has a row for each of its labels
_UPRIGHT_ROW = 28
_NUMBER = 23  # the width of one in a cell or over a bar
_MARGIN = 1
_LEAST_AXIS = 20
_NARROWEST_PLOT = 40
_TEXT = {"labelFontSize": FONT_SIZE, "titleFontSize": FONT_SIZE, "labelColor": INK, "titleColor": INK}
_CONFIG = {
    "font": FONT,
    "view": {"stroke": None},
    "text": {"fontSize": FONT_SIZE, "color": INK},
    "title": {"fontSize": FONT_SIZE, "fontWeight": "normal"},
    "legend": _TEXT,
    "axis": _TEXT
    | {"titleFontWeight": "normal", "titlePadding": 3, "labelSeparation": 4, "labelLineHeight": 9}
    | {"domainColor": INK, "domainWidth": 0.5, "tickColor": INK, "tickWidth": 0.5, "tickSize": 2.5}
    | {"gridColor": "#e4e4e4", "gridWidth": 0.3},
}


def points_of(width: str | float) -> float:
    """A width by its name, or as a number of points."""
    try:
        points = float(WIDTHS.get(str(width), width))
    except (TypeError, ValueError):
        points = 0
    if not _NARROWEST <= points <= _WIDEST:
        raise InputError(
            f"A figure's width is {', '.join(WIDTHS)}, or from {_NARROWEST} to {_WIDEST} points, not {width}."
        )
    return round(points)


def printed(spec: Spec, width: str | float = "column", kind: str = "pdf") -> bytes:
    """A chart's `specification` as a file for a paper. A PNG has 300 dots an inch."""
    if kind not in IMAGE_TYPES:
        raise InputError(f"A figure's format is {', '.join(IMAGE_TYPES)}, not {kind}.")
    return image(for_print(spec, width), kind)


def for_print(spec: Spec, width: str | float) -> Spec:
    """A copy of a chart's `specification` that is exactly this wide, and can be read in grey."""
    points = points_of(width)
    figure = _with_room(spec, points)
    figure.pop("params", None)
    if "layer" not in figure:
        figure["layer"] = [{part: figure.pop(part) for part in ("mark", "encoding")}]
    layers = _layers(figure)
    series = Series.of(layers)
    for layer in layers:
        _shrink(layer, points)
        if series and is_by_series(layer):
            series.restyle(layer)
    # A point that stands for no series, as the star, must not be lost among those that do.
    figure["layer"].sort(key=lambda one: one.get("mark", {}).get("type") == "point" and not is_by_series(one))
    figure["layer"] += series.legend(points) if series else []
    if isinstance(figure.get("height"), dict):
        is_upright = any("angle" in layer["mark"] for layer in layers)
        figure["height"] = {"step": _UPRIGHT_ROW if is_upright else _ROW}
    else:
        figure["height"] = round(80 + 0.3 * points)
    figure |= {"autosize": "pad", "background": "white", "config": _CONFIG}
    lambdas = [layer for layer in layers if layer["mark"].get("style") == LAMBDA_LABELS]
    for layer in lambdas:
        layer["transform"] = [{"filter": "false"}]  # they will stand within the plot, and take no room
    _fit(figure, points)
    for layer in lambdas:
        place_lambdas(figure, layer)
    return figure


def _fit(figure: Spec, points: float) -> None:
    """Narrow the plot until all around it fits too. Vega's own fitting cuts off labels that stick out."""
    figure |= {"width": points - _LEAST_AXIS, "padding": _MARGIN}
    while (excess := scene(figure)["width"] - points) > 0:
        figure["width"] -= excess
        if figure["width"] < _NARROWEST_PLOT:
            raise InputError(f"This figure's labels do not fit into {points:g} points. Choose a wider one.")
    figure["padding"] = dict.fromkeys(("left", "top", "bottom"), _MARGIN) | {"right": _MARGIN - excess}


def _with_room(part: Any, points: float) -> Any:
    """A copy in which axes adapt to this width, as they would to a screen's."""
    if isinstance(part, list):
        return [_with_room(one, points) for one in part]
    if not isinstance(part, dict):
        return part
    if isinstance(part.get("expr"), str):
        return {"expr": part["expr"].replace(ROOM, f"{points / _SHRINKING:.0f}")}
    return {key: value if key == "datasets" else _with_room(value, points) for key, value in part.items()}


def _layers(chart: Spec) -> list[Spec]:
    if "mark" in chart:
        chart.setdefault("encoding", {})
        return [chart]
    return [layer for part in chart["layer"] for layer in _layers(part)]


def _shrink(layer: Spec, points: float) -> None:
    """Take out what serves a pointer, and bring lengths down to the size of the text."""
    mark = layer["mark"]
    encoding = layer["encoding"]
    layer.pop("params", None)
    encoding.pop("tooltip", None)
    if "condition" in encoding.get("opacity", {}):
        mark["opacity"] = encoding.pop("opacity")["condition"]["value"]
    for name, factor in {"strokeWidth": 0.45, "size": 0.2, "dx": 0.5, "dy": _SHRINKING}.items():
        if isinstance(mark.get(name), int | float):
            mark[name] *= factor
    # On a screen such text gets smaller as its room does. Here it stands upright instead.
    if isinstance(mark.pop("fontSize", None), dict):
        n_columns = len(encoding["x"]["scale"]["domain"])
        if (points - 60) / max(n_columns, 1) < _NUMBER:
            mark |= {"angle": 270, "dx": 0, "dy": 0} | ({"align": "left", "dx": 2} if mark.get("dy") else {})
    if mark["type"] in ("text", "point") and "color" in mark:
        mark["color"] = INK
    for channel in (encoding.get("x", {}), encoding.get("y", {})):
        if channel.get("type") == "quantitative" and "padding" in channel.get("scale", {}):
            channel["scale"]["padding"] = max(6, channel["scale"]["padding"] / 2.4)
        if channel.get("title") and channel.get("axis", {}) is not None:
            channel.setdefault("axis", {})["titleLimit"] = 0.7 * points
        if axis := channel.get("axis"):
            axis.pop("labelFontSize", None)
            if "labelLimit" in axis:
                axis["labelLimit"] = min(axis["labelLimit"] * _SHRINKING, points / 2)
