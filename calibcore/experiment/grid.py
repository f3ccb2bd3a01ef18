"""The grid specification: one validated value that the form, the command line, Python and TOML all build."""

import math
import re
import tomllib
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import tomli_w
from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, field_validator, model_validator

from calibcore.calibration.distributions import PositionWeights, ProfileWeights
from calibcore.calibration.divergences import DIVERGENCES
from calibcore.calibration.problem import Rules
from calibcore.calibration.weights import DEFAULT_WEIGHTS, weight_name, weight_order
from calibcore.datasets.model import Feedback, Filters
from calibcore.datasets.source import Order
from calibcore.datasets.splitting import Barring, Holdout, SplitBy
from calibcore.errors import InputError
from calibcore.experiment.presets import PRESETS, Method, Preset, Settings
from calibcore.metrics.registry import extra_metrics
from calibcore.recommenders.algorithm import Value
from calibcore.recommenders.registry import ALGORITHMS
from calibcore.rerankers.registry import DEFAULT_RERANKERS, RERANKERS, find_reranker
from calibcore.rerankers.selection import NO_DIVERGENCE, Calibration, uncalibrated
from calibcore.workspace import checked_name

FROM_FILE = "file"
FROM_PYTHON = "python"
MAX_TRIALS = 500
MAX_TOML_BYTES = 1_000_000


class Recommender(Settings):
    """A built-in algorithm with its parameters, a file of candidates, or a model passed from Python."""

    name: Annotated[str, AfterValidator(checked_name)]
    algorithm: str
    parameters: dict[str, Value] = Field(default_factory=dict)
    search: dict[str, Annotated[tuple[Value, ...], Field(min_length=1)]] | None = None
    file: str | None = None
    model: str | None = None  # which of the file's, where a column names several
    order: Order | None = None  # what the file's numbers are, where that cannot be told

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, given: Any) -> Any:
        if isinstance(given, str):
            given = {"name": given.strip().lower()}
        if not isinstance(given, dict):
            return given
        if given.get("file"):
            file = Path(str(given["file"]))
            stem = str(given.get("model") or re.sub(r"\.(csv|tsv|jsonl?|tar)$", "", file.stem))
            name = f"{stem} (file)" if stem in ALGORITHMS else stem
            return {"name": name, "algorithm": FROM_FILE, **given, "file": str(file)}
        return {"name": given.get("algorithm"), "algorithm": given.get("name"), **given}

    @property
    def is_own(self) -> bool:
        return self.algorithm in (FROM_FILE, FROM_PYTHON)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.name in ALGORITHMS and self.name != self.algorithm:
            raise ValueError(f"the name {self.name} belongs to a built-in recommender; choose another")
        if (self.algorithm == FROM_FILE) != bool(self.file):
            raise ValueError(f"{self.name} needs either an algorithm or a file")
        if self.is_own:
            if self.parameters or self.search:
                raise ValueError(f"{self.name} is your own model, so it takes no parameters here")
            return self
        if self.algorithm not in ALGORITHMS:
            raise ValueError(f"there is no recommender {self.algorithm}. Choose from {', '.join(ALGORITHMS)}")
        for name, values in [*((n, (v,)) for n, v in self.parameters.items()), *(self.search or {}).items()]:
            for value in values:
                ALGORITHMS[self.algorithm].checked(name, value)
        if math.prod(map(len, (self.search or {}).values())) > MAX_TRIALS:
            raise ValueError(f"the search space of {self.name} has more than {MAX_TRIALS} combinations")
        return self


def _listed(given: Any) -> Any:
    """`"a,b"` stands for `["a", "b"]`."""
    if isinstance(given, str):
        return [part.strip() for part in given.split(",") if part.strip()]
    if hasattr(given, "tolist"):  # NumPy's and pandas' arrays and numbers
        given = given.tolist()
    return [given] if isinstance(given, int | float) else given


def _moment(given: Any) -> str:
    """The one spelling of a date or a time. Without a zone it is UTC."""
    try:
        moment = datetime.fromisoformat(str(given).strip())
    except ValueError:
        raise ValueError(f"write the date like 2024-01-31 or 2024-01-31 18:30, not {given}") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC).isoformat(" ")


Names = Annotated[tuple[str, ...], BeforeValidator(_listed), Field(min_length=1)]
Weight = Annotated[str, BeforeValidator(weight_name)]


class Grid(Settings):
    """What to run. `None` stands for the default that fits the dataset."""

    dataset: str = "ml-small"
    preset: Preset = "standard"
    recommenders: Annotated[tuple[Recommender, ...], BeforeValidator(_listed), Field(min_length=1)] | None = (
        None
    )
    tradeoffs: Names = DEFAULT_RERANKERS
    divergences: Names = ("KL", "HE", "CHI")
    weights: Annotated[tuple[Weight, ...], BeforeValidator(_listed), Field(min_length=1, max_length=250)] = (
        DEFAULT_WEIGHTS
    )
    metrics: Annotated[tuple[str, ...], BeforeValidator(_listed), AfterValidator(extra_metrics)] = ()
    list_size: int = Field(default=10, ge=1, le=200)
    depth: int = Field(default=100, ge=1, le=10_000)
    min_rating: float | None = None
    min_user: int | None = Field(default=None, ge=0)
    min_item: int | None = Field(default=None, ge=0)
    min_hit: float | None = Field(default=None, ge=0)
    repeats: Literal["never", "allow"] | None = None
    hand_out: str | None = None
    split_by: SplitBy = "random"
    split_date: Annotated[str, BeforeValidator(_moment)] | None = None
    splits: int | None = Field(default=None, ge=1, le=50)
    test_share: float = Field(default=0.3, gt=0, lt=1)
    seed: int = Field(default=0, ge=0, lt=2**32)
    sample: int | None = Field(default=None, ge=1)
    tuning: Literal["none", "mae", "precision"] = "none"
    calibrate_on: Literal["genres", "popularity"] = "genres"
    profile_weights: ProfileWeights = "rating"
    half_life_days: float = Field(default=365.0, gt=0)
    position_weights: PositionWeights = "uniform"
    max_loss: float = Field(default=0.05, ge=0, le=1)
    method: Method = PRESETS["standard"]

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, given: Any) -> Any:
        if isinstance(given, dict) and isinstance(changes := given.get("method", {}), dict):
            preset = PRESETS.get(str(given.get("preset")), PRESETS["standard"])
            return {**given, "method": preset.model_dump() | changes}
        return given

    @field_validator("tradeoffs")
    @classmethod
    def _known_tradeoffs(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            find_reranker(name)
        return tuple(dict.fromkeys(name.upper() for name in names))

    @field_validator("divergences")
    @classmethod
    def _spelled_as_registered(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        """Unknown names pass here, so that a run with someone's own divergence still opens."""
        if odd := [name for name in names if not name.isidentifier()]:
            raise ValueError(f"there is no divergence {odd[0]}. Choose from {', '.join(DIVERGENCES)}")
        return tuple(dict.fromkeys(name.upper() if name.upper() in DIVERGENCES else name for name in names))

    @field_validator("weights")
    @classmethod
    def _in_order(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(sorted(set(names), key=weight_order))

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.depth < self.list_size:
            raise ValueError(
                f"a list of {self.list_size} needs a depth of at least {self.list_size} candidates"
            )
        if self.split_date and self.split_by != "date":
            raise ValueError(f"split_date is for a split by date, and this one is by {self.split_by}")
        if repeated := [name for name in self.names if self.names.count(name) > 1]:
            raise ValueError(f"two recommenders are called {repeated[0]}; give one another name")
        return self

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Self:
        """Validate, and report mistakes in plain words."""
        try:
            return cls.model_validate({name: value for name, value in settings.items() if value is not None})
        except ValidationError as error:
            raise InputError(in_plain_words(error)) from None

    @classmethod
    def from_toml(cls, path: Path | str) -> Self:
        """Files of candidates are found relative to the TOML file."""
        path = Path(path)
        if path.stat().st_size > MAX_TOML_BYTES:
            raise InputError(f"{path.name} is too large to be a grid: the limit is {MAX_TOML_BYTES:,} bytes.")
        try:
            if not (settings := tomllib.loads(path.read_text(encoding="utf-8-sig"))):
                raise InputError("it holds no settings. Leave the file out to run the defaults.")
            grid = cls.of(settings)
            if len(grid.method_changes) >= len(Method.model_fields) - 1:
                raise InputError(
                    f"it asks for the {grid.preset} preset, and its [method] table undoes all of that "
                    "preset. Delete the table, or name the other preset."
                )
        except UnicodeDecodeError:
            raise InputError(
                f"{path.name} is not UTF-8 text, which TOML requires. Save it as UTF-8."
            ) from None
        except (tomllib.TOMLDecodeError, InputError) as error:
            raise InputError(f"{path.name} is not a valid grid: {error}") from None
        located = [
            one.model_copy(update={"file": str(path.absolute().parent / one.file)}) if one.file else one
            for one in grid.entries
        ]
        return grid.changed(recommenders=located or None)

    def to_toml(self) -> str:
        """The method is given as its changes to the preset, so that naming another preset takes effect."""
        settings = self.model_dump(exclude_none=True, exclude={"method"})
        if self.method_changes:
            settings["method"] = self.method_changes
        if self.recommenders:
            settings["recommenders"] = [_shortest(one) for one in self.recommenders]
        return tomli_w.dumps(settings)

    def without_paths(self) -> Self:
        """For other people's eyes: files of candidates go by their names alone."""
        entries = [
            one.model_copy(update={"file": Path(one.file).name}) if one.file else one for one in self.entries
        ]
        return self.changed(recommenders=entries or None)

    def changed(self, **changes: Any) -> Self:
        """A copy with other settings. A new preset brings its own method."""
        kept = self.model_dump(
            exclude={"method"} if changes.get("preset", self.preset) != self.preset else None
        )
        if isinstance(changes.get("method"), dict):
            changes["method"] = kept.get("method", {}) | changes["method"]
        return self.of(kept | changes)

    @property
    def essence(self) -> dict[str, Any]:
        """The settings without the names of data, which count by their content."""
        return self.model_dump(
            exclude={"dataset": True, "hand_out": True, "recommenders": {"__all__": {"file"}}}
        )

    @property
    def method_changes(self) -> dict[str, Any]:
        """The settings of the method that are not the preset's."""
        return {name: value for name, value in self.method if value != getattr(PRESETS[self.preset], name)}

    @property
    def method_label(self) -> str:
        """The preset's name, only as far as the method is still the preset's."""
        changes = ", ".join(f"{name} = {value}" for name, value in self.method_changes.items())
        return f"changed method ({self.preset} with {changes})" if changes else f"{self.preset} preset"

    @property
    def entries(self) -> tuple[Recommender, ...]:
        return self.recommenders or ()

    @property
    def names(self) -> list[str]:
        return [one.name for one in self.entries]

    @property
    def split_numbers(self) -> range:
        return range(1, (self.splits or 0) + 1)

    @property
    def filters(self) -> Filters:
        return Filters(self.min_rating or 0, self.min_user or 0, self.min_item or 0)

    def barring(self, feedback: Feedback) -> Barring:
        """Where users come back to items, one that they played only once or twice is no dislike."""
        bars_seen = self.repeats != "allow"
        bars_disliked = self.method.never_recommend == "seen-or-disliked"
        return Barring(bars_seen, bars_disliked and (bars_seen or feedback == "ratings"))

    def holdout(self, feedback: Feedback) -> Holdout:
        """How test rows are held out of a dataset with this kind of `feedback`."""
        return Holdout(
            by=self.split_by,
            share=self.test_share,
            seed=self.seed,
            date=datetime.fromisoformat(self.split_date).timestamp() if self.split_date else None,
            min_hit=self.min_hit or 0,
            barring=self.barring(feedback),
            log_counts=self.method.play_counts == "log",
        )

    @property
    def n_configurations(self) -> int:
        return len(self.entries) * len(self.chosen_calibrations)

    @property
    def extent(self) -> str:
        """Its size in words."""
        splits = f"{self.splits} splits" if self.splits != 1 else "1 split"
        return f"{self.n_configurations:,} configuration{'s' * (self.n_configurations != 1)} on {splits}"

    @property
    def chosen_calibrations(self) -> list[Calibration]:
        """Every re-ranker at every λ, and under every divergence if it takes one."""
        return [
            Calibration(reranker, divergence, weight)
            for divergence in (*self.divergences, NO_DIVERGENCE)
            for reranker in self.tradeoffs
            if RERANKERS[reranker].takes_divergence == bool(divergence)
            for weight in self.weights
        ]

    @property
    def calibrations(self) -> list[Calibration]:
        """What is measured for each recommender: the grid, and the uncalibrated list in any case."""
        chosen = self.chosen_calibrations
        divergences = [*self.divergences, *(one.own_divergence for one in chosen)]
        return list(dict.fromkeys([*chosen, *map(uncalibrated, divergences)]))

    @property
    def rules(self) -> Rules:
        return Rules(
            list_size=self.list_size,
            depth=self.depth,
            per_class=self.method.distribution == "per-genre",
            relevance="as given" if self.method.scores == "clipped" else self.method.scores,
            weigh_by_score=self.method.list_weights == "score",
            position_weights=self.position_weights,
            holds_unclassed=self.method.unclassed == "hold",
        )


def _shortest(recommender: Recommender) -> str | dict[str, Any]:
    given = recommender.model_dump(exclude_defaults=True)
    return recommender.name if given == {"name": recommender.name, "algorithm": recommender.name} else given


def in_plain_words(error: ValidationError) -> str:
    """The first of pydantic's complaints, as a sentence that names the setting."""
    problem = error.errors()[0]
    where = ".".join(str(part) for part in problem["loc"] if isinstance(part, str))
    if problem["type"] == "extra_forbidden":
        return f"There is no setting called {where}."
    reason = (
        problem["msg"]
        .removeprefix("Value error, ")
        .replace("Tuple", "the list")
        .replace(" after validation", "")
    )
    return f"{where or 'grid'}: {reason[0].lower()}{reason[1:].rstrip('.')}."
