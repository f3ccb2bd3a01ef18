"""The grid specification: one validated value that the form, the command line, Python and TOML all build."""

import tomllib
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Self

import pandas as pd
import tomli_w
from pydantic import Field, ValidationError, field_validator, model_validator

from calibcore.calibration.items import MOST_ATTRIBUTES, Items
from calibcore.calibration.lambdas import NO_LAMBDA
from calibcore.calibration.problem import ListSettings
from calibcore.calibration.rules import Rules, check_rules
from calibcore.calibration.targets import ProfileSettings
from calibcore.datasets.model import Feedback, Filters, OnePassFilters
from calibcore.datasets.splitting import Barring, Holdout
from calibcore.errors import InputError
from calibcore.experiment.attributes import ATTRIBUTES
from calibcore.experiment.entries import Recommender, Variant
from calibcore.experiment.presets import DEFAULT_RERANKERS, PRESETS
from calibcore.experiment.settings import FACTORS, Affects, GridSettings, Method
from calibcore.experiment.spelling import SpelledSettings
from calibcore.rerankers.own import stand_in
from calibcore.rerankers.registry import RERANKERS, find_reranker
from calibcore.rerankers.reranker import Reranker
from calibcore.rerankers.selection import NO_DIVERGENCE, Calibration, uncalibrated
from calibcore.workspace import checked_name

MAX_TOML_BYTES = 1_000_000
_WHOLE_METHOD = 11  # settings: version 0.1.0 had so many, and wrote all of them into a grid's file
# An attribute's shares are scaled by its weight, and these divergences' terms scale with them.
_SCALABLE = ("KL", "HE", "CHI", "JS", "TV")


class Grid(SpelledSettings):
    """What to run: the settings of `GridSettings`, checked against the registries and each other."""

    recommenders: Annotated[
        tuple[Recommender, ...] | None, Field(min_length=1), GridSettings.declared()["recommenders"]
    ] = None
    variants: dict[str, Variant] = Field(default_factory=dict)  # by their names among `tradeoffs`
    method: Method = PRESETS["standard"]

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        preset = str(given.get("preset")) if str(given.get("preset")) in PRESETS else "standard"
        given = {"tradeoffs": DEFAULT_RERANKERS[preset], **given}
        if isinstance(changes := given.get("method", {}), dict):
            given["method"] = PRESETS[preset].model_dump() | changes
        return given

    @field_validator("variants")
    @classmethod
    def _with_new_names(cls, variants: dict[str, Variant]) -> dict[str, Variant]:
        for name in variants:
            if checked_name(name) != name or name.upper() in RERANKERS:
                raise ValueError(f"the name “{name}” is a built-in re-ranker's or has spaces around it")
        return variants

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name in self.tradeoffs:
            if name not in self.variants:
                find_reranker(name)
        if unused := [name for name in self.variants if name not in self.tradeoffs]:
            raise ValueError(
                f"the variant {unused[0]} is not among the tradeoffs. Add it there, or delete it"
            )
        if self.depth < self.list_size:
            raise ValueError(
                f"a list of {self.list_size} needs a depth of at least {self.list_size} candidates"
            )
        check_rules(self.blocked, self.pinned, self.at_least, self.list_size)
        self._check_attributes()
        if self.split_date and self.split_by != "date":
            raise ValueError(f"split_date is for a split by date, and this one is by {self.split_by}")
        if self.split_by == "k-fold" and self.splits == 1:
            raise ValueError("splits must be at least 2 under k-fold, as one fold would hold out every row")
        if repeated := [name for name in self.names if self.names.count(name) > 1]:
            raise ValueError(f"two recommenders are called {repeated[0]}; give one another name")
        return self

    def _check_attributes(self) -> None:
        if len(self.attribute_names) > MOST_ATTRIBUTES:
            raise ValueError(f"lists can be calibrated on up to {MOST_ATTRIBUTES} attributes")
        if len(self.attribute_weights) > 1 and (odd := set(self.used_divergences) - {*_SCALABLE}):
            raise ValueError(
                f"{odd.pop()} cannot weigh several attributes. Choose among {', '.join(_SCALABLE)}"
            )
        if not self.has_personal_classes:
            return
        if self.method.distribution != "shares":
            raise ValueError("subprofiles need distributions of shares, as the standard preset has")
        if len(self.attribute_names) > 1 or self.targets or self.at_least or self.blend_with != "none":
            raise ValueError(
                "subprofiles differ by user, so no other attribute, mix, target or minimum fits them"
            )

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Self:
        """Validate, and report mistakes in plain words."""
        _refuse_study(settings)
        try:
            return cls.model_validate({name: value for name, value in settings.items() if value is not None})
        except ValidationError as error:
            raise InputError(in_plain_words(error)) from None

    @classmethod
    def from_toml(cls, path: Path | str, settings: Mapping[str, Any] | None = None) -> Self:
        """Any `settings` stand in for the file's. Files of candidates are found relative to the TOML file."""
        path = Path(path)
        settings = read_toml(path) if settings is None else settings
        try:
            grid = cls.of(settings)
        except InputError as error:
            raise _no_valid_grid(path, error) from None
        if len(grid.method_changes) >= _WHOLE_METHOD:
            raise _no_valid_grid(
                path,
                f"it asks for the {grid.preset} preset, and its [method] table undoes all of that preset. "
                "Delete the table, or name the other preset.",
            )
        located = [
            one.model_copy(update={"file": str(path.absolute().parent / one.file)}) if one.file else one
            for one in grid.entries
        ]
        targets = grid.targets and path.absolute().parent / grid.targets
        return grid.changed(recommenders=located or None, targets=targets)

    def to_toml(self) -> str:
        """The method is given as its changes to the preset, so that naming another preset takes effect."""
        settings = self.model_dump(exclude_none=True, exclude={"method", "variants"})
        for name in ("blocked", "pinned", "at_least", "is_audit"):
            if not settings[name]:
                del settings[name]
        if self.variants:
            settings["variants"] = {name: one.model_dump() for name, one in self.variants.items()}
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
        return self.changed(recommenders=entries or None, targets=self.targets and Path(self.targets).name)

    def changed(self, **changes: Any) -> Self:
        """A copy with other settings. A new preset brings its method, and its default re-rankers."""
        kept = self.model_dump()
        if changes.get("preset", self.preset) != self.preset:
            del kept["method"]
            if self.tradeoffs == DEFAULT_RERANKERS[self.preset]:
                del kept["tradeoffs"]
        if isinstance(changes.get("method"), dict):
            changes["method"] = kept.get("method", {}) | changes["method"]
        return self.of(kept | changes)

    @property
    def essence(self) -> dict[str, Any]:
        """The settings without the names of data, which count by their content."""
        return self.model_dump(
            exclude={
                "dataset": True,
                "hand_out": True,
                "targets": True,
                "recommenders": {"__all__": {"file"}},
            }
        )

    def affecting(self, *affects: Affects) -> dict[str, Any]:
        """The values of the settings, the method's among them, that affect one of `affects`."""
        return dict([*self.in_effect(*affects), *self.method.in_effect(*affects)])

    @property
    def method_changes(self) -> dict[str, Any]:
        """The settings of the method that are not the preset's."""
        return {name: value for name, value in self.method if value != getattr(PRESETS[self.preset], name)}

    @property
    def method_label(self) -> str:
        """The preset's name, only as far as the method is still the preset's."""
        if self.is_audit:
            return "no test set"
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
        kind = Filters if self.method.filtering == "k-core" else OnePassFilters
        return kind(self.min_rating or 0, self.min_user or 0, self.min_item or 0)

    def barring(self, feedback: Feedback) -> Barring:
        """Where users come back to items, one that they played only once or twice is no dislike."""
        bars_seen = self.repeats != "allow"
        bars_disliked = self.method.never_recommend == "seen-or-disliked"
        sets_aside = self.validation_share > 0 and not self.is_on_validation
        return Barring(bars_seen, bars_disliked and (bars_seen or feedback == "ratings"), sets_aside)

    @property
    def is_on_validation(self) -> bool:
        return self.measured_on == "validation"

    def holdout(self, feedback: Feedback) -> Holdout:
        """How test rows are held out of a dataset with this kind of `feedback`."""
        return Holdout(
            by="nothing" if self.is_audit else self.split_by,
            share=self.test_share,
            seed=self.seed,
            date=datetime.fromisoformat(self.split_date).timestamp() if self.split_date else None,
            min_hit=self.min_hit or 0,
            barring=self.barring(feedback),
            log_counts=self.method.play_counts == "log",
            folds=len(self.split_numbers),
            validation_share=self.validation_share,
            on_validation=self.is_on_validation,
        )

    @property
    def n_configurations(self) -> int:
        return sum(len(self.chosen_of(name)) for name in self.names)

    @property
    def extent(self) -> str:
        """Its size in words."""
        if self.is_audit:
            return f"an audit of lists of {self.list_size}"
        splits = f"{self.splits} {'fold' if self.split_by == 'k-fold' else 'split'}{'s' * (self.splits != 1)}"
        if self.is_on_validation:
            splits = f"the validation rows of {splits}"
        return f"{self.n_configurations:,} configuration{'s' * (self.n_configurations != 1)} on {splits}"

    def reranker(self, name: str) -> Reranker:
        """The variant, method of a file or built-in re-ranker of that name. Raises ValueError if none is."""
        reranker = self._reranker(name)
        # Its reasons would not be those of a list that rules have shaped.
        return replace(reranker, explain=None) if self.has_rules else reranker

    def _reranker(self, name: str) -> Reranker:
        if name in self.variants:
            return self.variants[name].made(name)
        if name not in RERANKERS and name in (methods := self._methods):
            return stand_in(name, "is a method whose lists came from a file.", bool(methods[name]))
        return find_reranker(name)

    @property
    def _methods(self) -> dict[str, str]:
        """Of the files of lists, each with one of its λs."""
        return {method: weight for one in self.entries for method, weight in one.lists}

    @property
    def rerankers(self) -> dict[str, Reranker]:
        """Every re-ranker that a configuration of this grid may name."""
        return RERANKERS | {name: self.reranker(name) for name in (*self.variants, *self._methods)}

    @property
    def used_tradeoffs(self) -> tuple[str, ...]:
        """The re-rankers that are measured: the grid's, and the methods of its files of lists."""
        is_all_lists = bool(self.entries) and all(one.has_lists for one in self.entries)
        return (*(() if is_all_lists else self.tradeoffs), *self._methods)

    @property
    def needs_neighbours(self) -> bool:
        """Whether the run finds and stores each item's nearest neighbours."""
        return self.has_personal_classes or any(
            self.reranker(name).needs_neighbours for name in self.tradeoffs
        )

    def require_suited(self, name: str, items: Items) -> None:
        """Raise InputError if the re-ranker of that name cannot work on these items under these settings."""
        reranker = self.reranker(name)
        if reranker.needs_neighbours and items.neighbours is None:
            raise InputError(
                f"{name} needs the items' neighbours, which only a run with {name} in it stores."
            )
        if reason := reranker.unsuited(items, self.list_settings):
            raise InputError(f"{name} {reason.rstrip('.')}.")

    def can_serve(self, reranker: str) -> bool:
        """Whether calibcore has the re-ranker's code, as a `Calibrator` needs."""
        return reranker in RERANKERS or (reranker in self.variants and not self.variants[reranker].is_own)

    def divergences_for(self, reranker: str) -> tuple[str, ...]:
        """Those of the grid that the re-ranker takes. If it takes none of them, its own first one."""
        one = self.reranker(reranker)
        if not one.takes_divergence:
            return (NO_DIVERGENCE,)
        if not one.only_divergences:
            return self.divergences
        return (
            tuple(name for name in self.divergences if name in one.only_divergences)
            or one.only_divergences[:1]
        )

    @property
    def used_divergences(self) -> tuple[str, ...]:
        """The grid's, and any that a re-ranker brings."""
        brought = (name for reranker in self.tradeoffs for name in self.divergences_for(reranker) if name)
        return tuple(dict.fromkeys([*self.divergences, *brought]))

    @property
    def chosen_calibrations(self) -> list[Calibration]:
        """Every re-ranker under each divergence that it takes, and at every λ if it has one."""
        divergences = {name: self.divergences_for(name) for name in self.tradeoffs}
        lambdas = {
            name: self.weights if self.reranker(name).takes_lambda else [NO_LAMBDA] for name in divergences
        }
        return [
            Calibration(reranker, divergence, weight)
            for divergence in (*self.used_divergences, NO_DIVERGENCE)
            for reranker in self.tradeoffs
            if divergence in divergences[reranker]
            for weight in lambdas[reranker]
        ]

    @property
    def calibrations(self) -> list[Calibration]:
        """What is measured on a recommender's candidates: the grid, and the uncalibrated list."""
        return self._with_uncalibrated(self.chosen_calibrations)

    def entry(self, recommender: str) -> Recommender:
        """The recommender of that name."""
        return self.entries[self.names.index(recommender)]

    def chosen_of(self, recommender: str) -> list[Calibration]:
        """What was asked for one recommender. A file of lists brings its own methods and λs."""
        entry = self.entry(recommender)
        if entry.has_lists:
            return [Calibration(method, NO_DIVERGENCE, weight) for method, weight in entry.lists]
        return self.chosen_calibrations

    def calibrations_of(self, recommender: str) -> list[Calibration]:
        """What is measured for one recommender."""
        return self._with_uncalibrated(self.chosen_of(recommender))

    def keys_of(self, recommender: str) -> dict[Calibration, int]:
        """The key of each of the recommender's configurations. Keys count up through the recommenders."""
        first = sum(len(self.calibrations_of(name)) for name in self.names[: self.names.index(recommender)])
        return {one: key for key, one in enumerate(self.calibrations_of(recommender), start=first)}

    def stored_of(self, recommender: str) -> dict[Calibration, int]:
        """Those of `keys_of` whose lists are stored."""
        names = {name for name, reranker in self.rerankers.items() if reranker.is_stored}
        if not names.intersection(self.used_tradeoffs):
            return {}
        return {one: key for one, key in self.keys_of(recommender).items() if one.tradeoff in names}

    @property
    def n_keys(self) -> int:
        """The number of configurations that are measured, the uncalibrated ones among them."""
        return sum(len(self.calibrations_of(name)) for name in self.names)

    def _with_uncalibrated(self, chosen: list[Calibration]) -> list[Calibration]:
        divergences = [*self.divergences, *(one.own_divergence for one in chosen)]
        return list(dict.fromkeys([*chosen, *map(uncalibrated, divergences)]))

    @property
    def attribute_names(self) -> list[str]:
        return [self.calibrate_on] if isinstance(self.calibrate_on, str) else list(self.calibrate_on)

    @property
    def attribute_weights(self) -> dict[str, float]:
        """Of the attributes that lists are calibrated on. They add up to 1."""
        given = {self.calibrate_on: 1.0} if isinstance(self.calibrate_on, str) else self.calibrate_on
        return {name: weight / sum(given.values()) for name, weight in given.items() if weight}

    @property
    def has_personal_classes(self) -> bool:
        return any(ATTRIBUTES[name].is_personal for name in self.attribute_names if name in ATTRIBUTES)

    @property
    def has_rules(self) -> bool:
        return bool(self.blocked or self.pinned or self.at_least)

    def rules_for(self, item_ids: pd.Index, items: Items) -> Rules:
        """The rules, for items that have these ids and classes."""
        return Rules.of(self.blocked, self.pinned, self.at_least, item_ids.get_indexer, items)

    @property
    def profile_settings(self) -> ProfileSettings:
        return ProfileSettings(
            self.profile_weights, self.half_life_days, self.half_life_steps, self.last_items
        )

    @property
    def list_settings(self) -> ListSettings:
        return ListSettings(
            list_size=self.list_size,
            depth=self.depth,
            per_class=self.method.distribution == "per-genre",
            relevance="as given" if self.method.scores == "clipped" else self.method.scores,
            weigh_by_score=self.method.list_weights == "score",
            position_weights=self.position_weights,
            holds_unclassed=self.method.unclassed == "hold",
            smoothing=self.smoothing,
        )


def read_toml(path: Path) -> dict[str, Any]:
    """The settings in the file of a grid or a study. Raises InputError if it is no TOML, or has none."""
    if path.stat().st_size > MAX_TOML_BYTES:
        raise InputError(f"{path.name} is too large to be a grid: the limit is {MAX_TOML_BYTES:,} bytes.")
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is not UTF-8 text, which TOML requires. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise _no_valid_grid(path, error) from None
    if not settings:
        raise _no_valid_grid(path, "it holds no settings. Leave the file out to run the defaults.")
    return settings


def _no_valid_grid(path: Path, reason: object) -> InputError:
    return InputError(f"{path.name} is not a valid grid: {reason}")


def _refuse_study(settings: Mapping[str, Any]) -> None:
    reasons = [
        f"Several values of {name} make" for name in FACTORS if isinstance(settings.get(name), list | tuple)
    ]
    reasons += [f"The setting {name} makes" for name in ("datasets", "table") if name in settings]
    if reasons:
        raise InputError(
            f"{reasons[0]} a study, and this is one run. Use `calibcore study`, `calibcore.study`, or New "
            "study on the Runs page."
        )


def _shortest(recommender: Recommender) -> str | dict[str, Any]:
    given = recommender.model_dump(exclude_defaults=True, exclude={"lists"})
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
