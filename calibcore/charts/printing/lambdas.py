"""Setting λs beside their points in a printed figure, each where it is clear of everything else."""

from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from calibcore.charts.images import scene
from calibcore.charts.printing.lettering import FONT_SIZE, text_width
from calibcore.charts.printing.series import Spec
from calibcore.ragged import Array

_SIDES = np.array([(1, 0), (0, 1), (0, -1), (-1, 0), (1, 1), (1, -1), (-1, 1), (-1, -1)])
_POINT = 3.0  # the room around a point, from its centre
_STAR = 6.5
_SAME_PLACE = 6
_CLEAR = 1.5  # how much nearer a label must be to its own point than to one of another λ
_MOST_LABELLED = 3  # of more lines, all but one have only their ends and their middle labelled


class _Box(NamedTuple):
    centre: Array
    half: Array  # of its width and height


def place_lambdas(spec: Spec, layer: Spec) -> None:
    """Give the `layer` of λs its own rows: those for which there is room, each with its place."""
    points = pd.DataFrame(spec["datasets"][spec["data"]["name"]])
    layer.pop("transform")
    if points.empty:
        return
    points["lambda"] = points["lambda"].astype(float)
    layer["name"] = "lambdas"
    layer["mark"] |= {"align": "center", "baseline": "middle", "text": "", "dx": 0, "dy": 0}
    text = layer["encoding"].pop("text")
    (plot,) = scene(spec)["items"]
    drawn = next(mark["items"] for mark in plot["items"] if mark.get("name") == "lambdas_marks")
    places = np.array([(item["x"], item["y"]) for item in drawn], float)
    rows = _placed(points, places, plot)
    layer["data"] = {"values": rows.astype(object).where(rows.notna(), None).to_dict("records")}
    layer["encoding"]["text"] = text
    layer["mark"] |= {"dx": {"expr": "datum.dx"}, "dy": {"expr": "datum.dy"}}


def _half_size(text: str) -> Array:
    return np.array([text_width(text) / 2 + 0.5, FONT_SIZE * 0.45])


def _wanted(points: pd.DataFrame) -> pd.DataFrame:
    """The points to label, from the most important: the star, the ends of the lines, and the rest."""
    lambdas = points["lambda"]
    by_line = lambdas.groupby(points["line"])
    is_end = (lambdas == by_line.transform("min")) | (lambdas == by_line.transform("max"))
    starred = points.loc[points["to_deploy"], "line"]
    is_first = points["line"] == (starred.iloc[0] if len(starred) else points["line"].iloc[0])
    ranked = points.assign(is_end=is_end, is_first=is_first, is_constant=lambdas.notna())
    if points["line"].nunique() > _MOST_LABELLED:
        ranked = ranked[is_end | is_first | lambdas.isna() | (lambdas == 0.5)]
    order = ["to_deploy", "is_end", "is_constant", "is_first"]
    return ranked[ranked["label"] != ""].sort_values(order, ascending=False, kind="stable")


def _along_lines(points: pd.DataFrame, places: Array) -> Array:
    """Places on the lines, about two points apart."""
    along = [np.empty((0, 2))]
    for _, line in points.dropna(subset="lambda").sort_values("lambda").groupby("line"):
        corners = places[line.index]
        for start, end in pairwise(corners):
            along.append(np.linspace(start, end, int(np.linalg.norm(end - start) / 2) + 2))
    return np.vstack(along)


def _limits(plot: Spec) -> tuple[list[_Box], Array]:
    """The box of the limit's label, and places on its rule. The legend's items stand above the plot."""
    boxes = []
    along = [np.empty((0, 2))]
    for mark in plot["items"]:
        for item in mark["items"]:
            if mark["marktype"] == "rule" and item["y"] >= 0:
                along.append(np.linspace((item["x"], 0), (item["x"], plot["height"]), plot["height"] // 2))
            elif mark["marktype"] == "text" and item.get("align") == "right":
                half = _half_size(item["text"])
                boxes.append(_Box(np.array([item["x"] + item["dx"] - half[0], item["y"] + half[1]]), half))
    return boxes, np.vstack(along)


class _Placing:
    """The room in a plot, as labels fill it."""

    def __init__(self, points: pd.DataFrame, places: Array, plot: Spec) -> None:
        self.points = points
        self.places = places
        self.size = np.array([plot["width"], plot["height"]])
        self.radii = np.where(points["to_deploy"], _STAR, _POINT)
        self.boxes, rules = _limits(plot)
        self.lines = np.vstack([rules, _along_lines(points, places)])

    def _is_free(self, box: _Box) -> bool:
        is_inside = (box.centre >= box.half).all() and (box.centre <= self.size - box.half).all()
        return bool(is_inside) and not any(
            (np.abs(box.centre - other.centre) < box.half + other.half + 1).all() for other in self.boxes
        )

    def _faults(self, box: _Box, point: pd.Series) -> tuple[int, int]:
        """How many points it covers or could be taken to name, and how much it crosses lines."""
        apart = np.maximum(np.abs(self.places - box.centre) - box.half, 0)
        distances = np.linalg.norm(apart, axis=1) - self.radii
        is_near = distances < distances[point.name] + _CLEAR
        is_apart = np.linalg.norm(self.places - self.places[point.name], axis=1) > self.radii[point.name]
        is_covered = distances < min(distances[point.name], 0) - 0.5
        is_confused = is_covered | (is_near & is_apart & (self.points["weight"] != point["weight"]))
        is_crossed = (np.abs(self.lines - box.centre) < box.half).all(axis=1)
        return int(is_confused.sum()), int(is_crossed.sum())

    def shift(self, point: pd.Series) -> Array | None:
        """Take the best place beside a point, if any will do. The label of a line's end may cross a line."""
        half = _half_size(point["label"])
        place = self.places[point.name]
        gaps = self.radii[point.name] * np.where(_SIDES.all(axis=1, keepdims=True), 0.6, 1.1)
        around = [_Box(place + shift, half) for shift in _SIDES * (half + gaps)]
        if not (free := list(filter(self._is_free, around))):
            return None
        best = min(free, key=lambda box: self._faults(box, point))
        n_confused, n_crossed = self._faults(best, point)
        if not point["to_deploy"] and (n_confused or (n_crossed and not point["is_end"])):
            return None
        self.boxes.append(best)
        return best.centre - place


def _placed(points: pd.DataFrame, places: Array, plot: Spec) -> pd.DataFrame:
    """The rows whose label has room, with its shift `dx` and `dy`. Points that coincide share a label."""
    placing = _Placing(points, places, plot)
    labelled: dict[str, list[Array]] = defaultdict(list)
    rows = []
    for at, point in _wanted(points).iterrows():
        if any(np.allclose(place, places[at], atol=_SAME_PLACE) for place in labelled[point["weight"]]):
            continue
        if (shift := placing.shift(point)) is not None:
            labelled[point["weight"]].append(places[at])
            rows.append({**point, "dx": shift[0], "dy": shift[1]})
    return pd.DataFrame(rows)
