"""The ways in which a setting may be typed, each brought to its one spelling."""

from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import ValidationError, field_validator

from calibcore.calibration.divergences import DIVERGENCES
from calibcore.calibration.lambdas import lambda_name, lambda_order
from calibcore.experiment.settings import GridSettings
from calibcore.io.cells import id_text
from calibcore.metrics.own import grid_metrics
from calibcore.rerankers.registry import spelled_as_registered


def as_list(given: Any) -> Any:
    """`"a,b"` stands for `["a", "b"]`."""
    if isinstance(given, str):
        return [part.strip() for part in given.split(",") if part.strip()]
    if hasattr(given, "tolist"):  # NumPy's and pandas' arrays and numbers
        given = given.tolist()
    return [given] if isinstance(given, int | float) else given


def as_mapping(given: Any) -> Any:
    """`"a=1,b=2"` stands for `{"a": "1", "b": "2"}`. Other text is left as it is."""
    if isinstance(given, str) and ("=" in given or not given.strip()):
        pairs = [part.rpartition("=") for part in as_list(given)]
        if odd := [value for _, sign, value in pairs if not sign]:
            raise ValueError(f"write each entry as name=number, unlike “{odd[0]}”")
        return {name.strip(): value.strip() for name, _, value in pairs}
    return {id_text(name): value for name, value in given.items()} if isinstance(given, Mapping) else given


class SpelledSettings(GridSettings):
    """The settings, each read on its own. `Grid` checks them against each other."""

    @field_validator("recommenders", "tradeoffs", "divergences", "metrics", mode="before")
    @classmethod
    def _as_a_list(cls, given: Any) -> Any:
        return as_list(given)

    @field_validator("tradeoffs")
    @classmethod
    def _spelled_as_registered_rerankers(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(map(spelled_as_registered, names)))

    @field_validator("metrics")
    @classmethod
    def _known_metrics(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return grid_metrics(names)

    @field_validator("calibrate_on", "blend_with", "pinned", "at_least", mode="before")
    @classmethod
    def _as_a_mapping(cls, given: Any) -> Any:
        return as_mapping(given)

    @field_validator("calibrate_on", "blend_with", mode="wrap")
    @classmethod
    def _a_name_or_shares(cls, given: Any, validate: Callable[[Any], Any]) -> Any:
        try:
            value = validate(given)
        except ValidationError:
            raise ValueError(f"give one of its names, or names with numbers from 0 up, not {given}") from None
        if isinstance(value, dict) and not any(value.values()):
            raise ValueError("give at least one name a number above 0")
        return value

    @field_validator("blocked", mode="before")
    @classmethod
    def _as_ids(cls, given: Any) -> Any:
        listed = as_list(given)
        return sorted(set(map(id_text, listed))) if isinstance(listed, Iterable) else given

    @field_validator("targets", mode="before")
    @classmethod
    def _as_a_path(cls, given: Any) -> Any:
        return str(given) if isinstance(given, Path) else given or None

    @field_validator("split_date", mode="before")
    @classmethod
    def _as_a_moment(cls, given: Any) -> str | None:
        """The one spelling of a date or a time. Without a zone it is UTC."""
        if given is None:
            return None
        try:
            moment = datetime.fromisoformat(str(given).strip())
        except ValueError:
            raise ValueError(f"write the date like 2024-01-31 or 2024-01-31 18:30, not {given}") from None
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC).isoformat(" ")

    @field_validator("divergences")
    @classmethod
    def _spelled_as_registered(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        """Unknown names pass here, so that a run with someone's own divergence still opens."""
        if odd := [name for name in names if not name.isidentifier()]:
            raise ValueError(f"there is no divergence {odd[0]}. Choose from {', '.join(DIVERGENCES)}")
        return tuple(dict.fromkeys(name.upper() if name.upper() in DIVERGENCES else name for name in names))

    @field_validator("weights", mode="before")
    @classmethod
    def _in_order(cls, given: Any) -> Any:
        listed = as_list(given)
        return (
            sorted(set(map(lambda_name, listed)), key=lambda_order) if isinstance(listed, Iterable) else given
        )
