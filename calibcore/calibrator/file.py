"""What a deployed re-ranker must know of the run it came from, and the JSON file that carries it."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, NonNegativeFloat, PositiveFloat, ValidationError

from calibcore.calibration.items import Items, Mix, are_ends_of
from calibcore.calibration.lambdas import lambda_name
from calibcore.calibration.problem import ListSettings
from calibcore.calibration.rules import check_rules
from calibcore.calibration.targets import ProfileSettings
from calibcore.calibrator import format_1
from calibcore.calibrator.promise import Promise
from calibcore.datasets.model import Feedback
from calibcore.errors import InputError
from calibcore.ragged import Array, Ragged
from calibcore.rerankers.registry import find_reranker
from calibcore.rerankers.reranker import Reranker
from calibcore.rerankers.selection import Calibration

FORMAT = 2


@dataclass(frozen=True)
class CalibratorSettings:
    """The configuration, and the run's rules for histories and candidates."""

    recommender: str
    calibration: Calibration  # names a built-in re-ranker
    list_settings: ListSettings
    calibrate_on: tuple[str, ...]
    feedback: Feedback
    log_counts: bool
    min_rating: float
    repeats: Literal["never", "allow"]
    bar_disliked: bool
    drop_unknown: bool  # a candidate that is not among the items is never listed
    round_scores: bool  # as the run rounds estimates of ratings
    profiles: ProfileSettings
    scores: Literal["as given", "clipped", "stretched"]  # the last two: onto `rating_range`
    rating_range: tuple[float, float]
    parameters: dict[str, Any] = field(default_factory=dict)  # of the re-ranker
    needs_targets: bool = False  # the run had a table of them
    blocked: tuple[str, ...] = ()
    pinned: dict[str, int] = field(default_factory=dict)
    at_least: dict[str, int] = field(default_factory=dict)
    # How the run measured, and what it found. Only a check needs these.
    min_hit: float = 0.0
    average_precision: bool = True  # or else MAP is the mean precision
    own_mrmc: bool = False  # or else MRMC is by KL
    promise: Promise | None = None

    @property
    def reranker(self) -> Reranker:
        """Raises ValueError if there is no such re-ranker, or it does not take the parameters."""
        return find_reranker(self.calibration.tradeoff).with_parameters(self.parameters)


class _Versioned(BaseModel):
    format: int


class _File(_Versioned):
    model_config = ConfigDict(allow_inf_nan=False)

    settings: CalibratorSettings
    class_names: tuple[str, ...]
    mean: float
    items: list[str]
    classes: list[list[int]]
    shares: list[list[NonNegativeFloat]]
    biases: list[float]
    neighbours: list[list[int]] | None = None
    has_personal_classes: bool = False
    attributes: tuple[tuple[int, PositiveFloat], ...] = ()
    mix: tuple[list[NonNegativeFloat], PositiveFloat] | None = None


def to_json(settings: CalibratorSettings, item_ids: list[str], items: Items) -> str:
    """The text of a calibrator's file."""
    return _File(
        format=FORMAT,
        settings=settings,
        class_names=items.class_names,
        mean=items.mean,
        items=item_ids,
        classes=_rows(items.classes, items.classes.index),
        shares=_rows(items.classes, items.classes.value),
        biases=items.bias.tolist(),
        neighbours=_rows(items.neighbours, items.neighbours.index) if items.neighbours else None,
        has_personal_classes=items.has_personal_classes,
        attributes=items.attributes,
        mix=(items.mix.shares.tolist(), items.mix.strength) if items.mix else None,
    ).model_dump_json()


def _rows(table: Ragged, values: Array) -> list[list[Any]]:
    return [row.tolist() for row in np.split(values, table.start[1:-1])]


def read_json(path: Path) -> tuple[CalibratorSettings, list[str], Items]:
    """The settings, item ids and items in a calibrator's file. Raises InputError if it is unsound."""
    data = path.read_bytes()
    not_ours = f"{path.name} is not a calibrator's file, or it is damaged"
    try:
        if (number := _Versioned.model_validate_json(data).format) > FORMAT:
            raise InputError(f"{path.name} has format {number}, from a newer calibcore. Upgrade to read it.")
        text = data if number == FORMAT else json.dumps(format_1.upgraded(json.loads(data)))
        file = _File.model_validate_json(text)
    except (KeyError, TypeError, AttributeError):
        raise InputError(f"{not_ours}: some of its settings are missing.") from None
    except ValidationError as error:
        raise InputError(f"{not_ours}: {error.errors()[0]['msg']}.") from None
    settings = file.settings
    neighbours = file.neighbours
    try:
        reranker = settings.reranker
        check_rules(settings.blocked, settings.pinned, settings.at_least, settings.list_settings.list_size)
        if reranker.takes_lambda:
            lambda_name(settings.calibration.weight)
    except ValueError as error:
        raise InputError(f"{not_ours}: {error}.") from None
    if not (
        len(set(file.items)) == len(file.items) == len(file.classes) == len(file.biases)
        and list(map(len, file.classes)) == list(map(len, file.shares))
        and all(0 <= g < len(file.class_names) for row in file.classes for g in row)
        and (not file.attributes or are_ends_of([end for end, _ in file.attributes], len(file.class_names)))
        and (file.mix is None or len(file.mix[0]) == len(file.class_names))
        and all(0 <= item < len(file.items) for row in neighbours or () for item in row)
        and (
            len(neighbours) == len(file.items)
            if neighbours
            else not (file.has_personal_classes or reranker.needs_neighbours)
        )
        and reranker.takes_divergence == bool(settings.calibration.divergence)
        and 0 < settings.list_settings.smoothing < 1
        and 1 <= settings.list_settings.list_size <= settings.list_settings.depth <= np.iinfo(np.int16).max
    ):
        raise InputError(f"{not_ours}: its parts contradict each other.")
    classes = _table(file.classes).with_values(np.array([share for row in file.shares for share in row]))
    items = Items(
        file.class_names,
        classes,
        file.mean,
        np.array(file.biases),
        _table(neighbours) if neighbours else None,
        file.has_personal_classes,
        file.attributes,
        Mix(np.array(file.mix[0]), file.mix[1]) if file.mix else None,
    )
    return settings, file.items, items


def _table(rows: list[list[int]]) -> Ragged:
    return Ragged.from_lengths(list(map(len, rows)), np.array([entry for row in rows for entry in row]))
