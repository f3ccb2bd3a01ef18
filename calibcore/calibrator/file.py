"""What a deployed re-ranker must know of the run it came from, and the JSON file that carries it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, ValidationError

from calibcore.calibration.distributions import ProfileWeights
from calibcore.calibration.items import Items
from calibcore.calibration.problem import Rules
from calibcore.calibration.weights import weight_name
from calibcore.datasets.model import Feedback, equal_shares
from calibcore.errors import InputError
from calibcore.ragged import Ragged
from calibcore.rerankers.registry import RERANKERS
from calibcore.rerankers.selection import Calibration

FORMAT = 2


@dataclass(frozen=True)
class CalibratorSettings:
    """The configuration, and the run's rules for histories and candidates."""

    recommender: str
    calibration: Calibration
    rules: Rules
    calibrate_on: Literal["genres", "popularity"]
    feedback: Feedback
    log_counts: bool
    min_rating: float
    repeats: Literal["never", "allow"]
    bar_disliked: bool
    drop_unknown: bool  # a candidate that is not among the items is never listed
    round_scores: bool  # as the run rounds estimates of ratings
    profile_weights: ProfileWeights
    half_life_days: float
    scores: Literal["as given", "clipped", "stretched"]  # the last two: onto `rating_range`
    rating_range: tuple[float, float]


class _Versioned(BaseModel):
    format: int


class _File(_Versioned):
    model_config = ConfigDict(allow_inf_nan=False)

    settings: CalibratorSettings
    class_names: tuple[str, ...]
    mean: float
    items: list[str]
    classes: list[list[int]]
    biases: list[float]


def to_json(settings: CalibratorSettings, item_ids: pd.Index, items: Items) -> str:
    """The text of a calibrator's file."""
    return _File(
        format=FORMAT,
        settings=settings,
        class_names=items.class_names,
        mean=items.mean,
        items=item_ids.tolist(),
        classes=[row.tolist() for row in np.split(items.classes.index, items.classes.start[1:-1])],
        biases=items.bias.tolist(),
    ).model_dump_json()


def _from_format_1(stored: dict[str, Any]) -> str:
    """Version 0.1.0 let an item without a class compete for a position, and take up weight in q."""
    settings = stored["settings"]
    rules = stored["settings"]["rules"]
    rules["relevance"] = "scaled" if rules.pop("scale_scores") else "as given"
    rules |= {"depth": settings.pop("depth"), "holds_unclassed": False}
    settings |= {"repeats": "never", "drop_unknown": False, "round_scores": False}
    return json.dumps(stored)


def read_json(path: Path) -> tuple[CalibratorSettings, pd.Index, Items]:
    """The settings, item ids and items in a calibrator's file. Raises InputError if it is unsound."""
    data = path.read_bytes()
    not_ours = f"{path.name} is not a calibrator's file, or it is damaged"
    try:
        if (number := _Versioned.model_validate_json(data).format) > FORMAT:
            raise InputError(f"{path.name} has format {number}, from a newer calibcore. Upgrade to read it.")
        file = _File.model_validate_json(data if number == FORMAT else _from_format_1(json.loads(data)))
    except (KeyError, TypeError, AttributeError):
        raise InputError(f"{not_ours}: some of its settings are missing.") from None
    except ValidationError as error:
        raise InputError(f"{not_ours}: {error.errors()[0]['msg']}.") from None
    classes = [g for row in file.classes for g in row]
    settings = file.settings
    try:
        weight_name(settings.calibration.weight)
    except ValueError as error:
        raise InputError(f"{not_ours}: {error}.") from None
    if not (
        len(set(file.items)) == len(file.items) == len(file.classes) == len(file.biases)
        and all(0 <= g < len(file.class_names) for g in classes)
        and settings.calibration.tradeoff in RERANKERS
        and RERANKERS[settings.calibration.tradeoff].takes_divergence == bool(settings.calibration.divergence)
        and 1 <= settings.rules.list_size <= settings.rules.depth <= np.iinfo(np.int16).max
    ):
        raise InputError(f"{not_ours}: its parts contradict each other.")
    table = equal_shares(Ragged.from_lengths([len(row) for row in file.classes], np.array(classes)))
    return (
        settings,
        pd.Index(file.items, dtype="str"),
        Items(file.class_names, table, file.mean, np.array(file.biases)),
    )
