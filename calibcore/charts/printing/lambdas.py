"""Setting λs beside their points in a printed figure, each where it is clear of everything else."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from calibcore.charts.images import scene
from calibcore.charts.printing.lettering import FONT_SIZE, text_width
from calibcore.charts.printing.series import Spec
from calibcore.ragged import Array

_SIDES = np.array([(1, 0), (0, 1), (0, -1), (-1, 0), (1, 1), (1, -1), (-1, 1), (-1, -1)])
_POINT = 3.0  # the room around a point, from its centre
_STAR = 6.5
_CLEAR = 1.5  # nearer than this to a point of another line, a label could be taken for its own
_MOST_LABELLED = 3  # of more lines, all but one have only their ends and their middle labelled


def place_lambdas(spec: Spec, layer: Spec) -> None:
    """Give the `layer` of λs its own rows: those for which there is room, each with its place."""
    points = pd.DataFrame(spec["datasets"][spec["data"]["name"]])
    layer.pop("transform")
    if points.empty:
        return
    layer["name"] = "lambdas"
    layer["mark"] |= {"align": "center", "baseline": "middle", "text": ""}
    layer["mark"] |= {"dx": 0, "dy": 0}
    text = layer["encoding"].pop("text")
    (plot,) = scene(spec)["items"]
    drawn = next(mark["items"] for mark in plot["items"] if mark.get("name") == "lambdas_marks")
    places = np.array([(item["x"], item["y"]) for item in drawn], float)
    taken = [
        (
            np.array([item["x"] + item.get("dx", 0) - text_width(item["text"]) / 2, item["y"] + 4]),
            item["text"],
        )
        for mark in plot["items"]
        if mark["marktype"] == "text"
        for item in mark["items"]
        if item.get("align") == "right"
    ]
    rows = _placed(points, places, np.array([plot["width"], plot["height"]]), taken)
    layer["data"] = {"values": rows.astype(object).where(rows.notna(), None).to_dict("records")}
    layer["encoding"]["text"] = text
    layer["mark"] |= {"dx": {"expr": "datum.dx"}, "dy": {"expr": "datum.dy"}}


def _half_size(text: str) -> Array:
    return np.array([text_width(text) / 2 + 0.5, FONT_SIZE * 0.45])


def _wanted(points: pd.DataFrame) -> pd.DataFrame:
    """The points to label, from the most important: the star, the ends of the lines, and the rest."""
    lambdas = points["lambda"].astype(float)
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


def _placed(
    points: pd.DataFrame, places: Array, size: Array, others: list[tuple[Array, str]]
) -> pd.DataFrame:
    """The rows whose label has room, with its shift `dx` and `dy`.

    The star's and those of a line's ends may cross a line if they must.
    """
    radii = np.where(points["to_deploy"], _STAR, _POINT)
    lines = _along_lines(points, places)
    boxes = [(centre, _half_size(text)) for centre, text in others]
    rows: list[dict[str, Any]] = []
    for at, point in _wanted(points).iterrows():
        text = f"λ = {point['label']}" if point["to_deploy"] and point["lambda"] else point["label"]
        text = text if pd.notna(point["lambda"]) else point["label"]
        if any(
            row["weight"] == point["weight"] and np.allclose(places[row["at"]], places[at], atol=6)
            for row in rows
        ):
            continue
        half = _half_size(text)
        options: list[tuple[int, int, int, Array]] = []
        for shift in _SIDES * (half + radii[at] * np.where(_SIDES.all(axis=1), 0.6, 1.1)[:, None]):
            centre = places[at] + shift
            is_inside = (centre >= half).all() and (centre <= size - half).all()
            if not is_inside or any((np.abs(centre - one) < half + its + 1).all() for one, its in boxes):
                continue
            distances = np.linalg.norm(np.maximum(np.abs(places - centre) - half, 0), axis=1) - radii
            n_covered = int((distances < min(distances[at], 0) - 0.5).sum())
            if not point["is_end"]:
                n_covered += int((distances[points["line"] != point["line"]] < _CLEAR).sum())
            n_crossed = int((np.abs(lines - centre) < half).all(axis=1).sum())
            options.append((n_covered, n_crossed, len(options), shift))
        if not options:
            continue
        n_covered, n_crossed, _, shift = min(options)
        if point["to_deploy"] or (not n_covered and (point["is_end"] or not n_crossed)):
            boxes.append((places[at] + shift, half))
            rows.append({**point, "at": at, "label": text, "dx": shift[0], "dy": shift[1]})
    return pd.DataFrame(rows)
