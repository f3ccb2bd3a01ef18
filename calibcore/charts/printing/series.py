"""Telling series apart without colour: by dashes and shapes, or for bars by lightness."""

from dataclasses import dataclass
from itertools import accumulate, cycle
from typing import Any

import numpy as np

from calibcore.charts.printing.lettering import INK, text_width

Spec = dict[str, Any]

# There are seven of one and six of the other, so 42 series differ.
_SHAPES = ("circle", "square", "triangle-up", "diamond", "triangle-down", "cross", "triangle-right")
_DASHES = ([1, 0], [5, 2], [1, 1.5], [6, 1.5, 1, 1.5], [2.5, 2.5], [9, 2])
_LUMA = np.array([0.299, 0.587, 0.114])
_PALEST_LINE = 125  # of 255
_PALEST_TEXT = 70
_BARS = (225, 70)  # from the first series to the last
POINT_SIZE = 17
_ROW = 10
_SAMPLE = 20  # the length of a line in the legend
_AXIS = 46  # what the vertical axis takes of a figure's width


def _with_lightness(colour: str, lightest: float, darkest: float = 0) -> str:
    """Mixed with black or white until its grey lies between the two."""
    parts = np.array(list(bytes.fromhex(colour[1:])), float)
    grey = parts @ _LUMA
    if grey > lightest:
        parts *= lightest / grey
    elif grey < darkest:
        parts += (255 - parts) * (darkest - grey) / (255 - grey)
    return "#" + bytes(parts.round().astype(np.uint8)).hex()


@dataclass(frozen=True)
class Series:
    """How each series of a chart is drawn, in the legend's order."""

    field: str
    labels: list[str]
    colours: list[str]
    are_bars: bool
    has_lines: bool
    has_legend: bool

    @classmethod
    def of(cls, layers: list[Spec]) -> "Series | None":
        """From the layers of a chart, if any is coloured by a list of labels."""
        coloured = [layer for layer in layers if is_by_series(layer)]
        if not coloured:
            return None
        colour = coloured[0]["encoding"]["color"]
        labels = colour["scale"]["domain"]
        kinds = {layer["mark"]["type"] for layer in coloured}
        if "bar" in kinds:
            greys = np.linspace(*_BARS, len(labels))
            colours = list(map(_with_lightness, colour["scale"]["range"], greys, greys))
        else:
            colours = [_with_lightness(one, _PALEST_LINE) for one in colour["scale"]["range"]]
        has_legend = colour.get("legend") is not None
        return cls(colour["field"], labels, colours, "bar" in kinds, "line" in kinds, has_legend)

    def _by_label(self, values: Any) -> Spec:
        in_turn = [value for _, value in zip(self.labels, cycle(values))]
        scale = {"domain": self.labels, "range": in_turn}
        return {"field": self.field, "type": "nominal", "scale": scale, "legend": None}

    def restyle(self, layer: Spec) -> None:
        """Change a layer that is coloured by series."""
        mark = layer["mark"]
        encoding = layer["encoding"]
        encoding["color"] = self._by_label(self.colours)
        if mark["type"] == "bar":
            mark |= {"stroke": INK, "strokeWidth": 0.25}
        elif mark["type"] == "text":
            del encoding["color"]  # all layers share its scale
            encoding["fill"] = self._by_label([_with_lightness(one, _PALEST_TEXT) for one in self.colours])
        elif mark["type"] == "line":
            mark["strokeWidth"] = 0.9
            encoding["strokeDash"] = self._by_label(_DASHES)
        elif mark["type"] in ("point", "circle"):
            mark.pop("shape", None)
            # A point that has no place among the λs is hollow.
            hollow = {"expr": "datum.lambda === null ? 0 : 1"}
            mark |= {"type": "point", "filled": True, "opacity": 1, "fillOpacity": hollow}
            mark |= {"size": POINT_SIZE, "strokeWidth": 0.7}
            encoding["stroke"] = self._by_label(self.colours)
            if self.has_legend:
                encoding["shape"] = self._by_label(_SHAPES)

    def legend(self, width: float) -> list[Spec]:
        """Layers above the plot. Vega's own legend cannot show a shape on a line."""
        if not self.has_legend or not self.labels:
            return []
        sample = _SAMPLE if self.has_lines else 8
        room = width - _AXIS
        widths = [min(sample + 3 + text_width(label) + 7, room) for label in self.labels]
        lefts = _columns(widths, room)
        n_rows = -(-len(self.labels) // len(lefts))
        entries = [
            {self.field: label, "left": lefts[at % len(lefts)], "top": (at // len(lefts) - n_rows) * _ROW}
            for at, label in enumerate(self.labels)
        ]

        def layer(kind: str, shift: float, encoding: Spec, **mark: Any) -> Spec:
            place = {"x": {"expr": f"datum.left + {shift}"}, "y": {"expr": "datum.top"}}
            return {
                "data": {"values": entries},
                "mark": {"type": kind, **place, **mark},
                "encoding": encoding,
            }

        colour = {"color": self._by_label(self.colours)}
        text = {"text": {"field": self.field, "type": "nominal"}}
        layers = [layer("text", sample + 3, text, align="left", limit=room - sample - 3)]
        if self.are_bars:
            square = layer("square", sample / 2, colour, size=49, opacity=1, stroke=INK, strokeWidth=0.25)
            return [*layers, square]
        if self.has_lines:
            dashed = colour | {"strokeDash": self._by_label(_DASHES)}
            ends = {
                "x": {"value": {"expr": "datum.left"}},
                "x2": {"value": {"expr": f"datum.left + {sample}"}},
                "y": {"value": {"expr": "datum.top"}},
            }
            layers.append(layer("rule", 0, dashed | ends, strokeWidth=0.9))
        point = layer("point", sample / 2, colour.copy())
        self.restyle(point)
        return [*layers, point]


def _columns(widths: list[float], room: float) -> list[float]:
    """Where each column of a legend begins, if its entries of these widths take as few rows as they can."""
    for n_rows in range(1, len(widths)):
        n_columns = -(-len(widths) // n_rows)
        columns = [max(widths[at::n_columns]) for at in range(n_columns)]
        if sum(columns) <= room:
            return [0, *accumulate(columns[:-1])]
    return [0]


def is_by_series(layer: Spec) -> bool:
    """Whether a layer's colours stand for labels that it lists."""
    colour = layer["encoding"].get("color", {})
    return colour.get("type") == "nominal" and {"domain", "range"} <= set(colour.get("scale", {}))
