"""The draft of a run: what it started from, and what the user has chosen since."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import streamlit as st

from calibcore.calibration.divergences import DIVERGENCES
from calibcore.datasets.source import Order
from calibcore.engine.launch import dataset_of_run
from calibcore.errors import InputError
from calibcore.experiment.entries import FROM_PYTHON, Recommender
from calibcore.experiment.grid import Grid
from calibcore.experiment.studies import EXAMPLE, STUDIES, study_title
from calibcore.recommenders.registry import ALGORITHMS
from calibcore.rerankers.registry import RERANKERS
from calibcore.storage.folder import all_folders, named
from calibcore.ui.state.data import FILTERS
from calibcore.ui.state.drafts.entries import RecommenderDraft, RerankerDraft, variant_name
from calibcore.ui.state.drafts.fields import on_page
from calibcore.ui.state.drafts.files import GivenFile
from calibcore.workspace import MAX_NAME_LENGTH

DEFAULTS = "The defaults"
TOML = "A TOML file"
COPY_OF = "Copy of "
_EXAMPLE = "The example"
SUITED_TO_DATA = (*FILTERS, "min_hit", "repeats")


@dataclass
class OwnModel:
    """A file from the user's own model, and what the user has said of it."""

    has_lists: bool  # which are finished, and so not re-ranked; otherwise it has candidates
    file: GivenFile = field(default_factory=GivenFile)
    order: Order | None = None
    name: str = ""


def _built_in_recommenders() -> dict[str, RecommenderDraft]:
    return {name: RecommenderDraft(Recommender.model_validate(name)) for name in ALGORITHMS}


def _built_in_rerankers() -> dict[str, RerankerDraft]:
    return {name: RerankerDraft(name, name) for name in RERANKERS}


@dataclass
class RunDraft:
    """A run that is being prepared.

    Attributes:
        origin: The label of what it started from. All of that was copied, so it may have gone since.
        origin_mistake: Why it could not start from there.
        left_out: A sentence on each part of the origin that a form cannot run.
        settings: Those that were chosen, the method's among them. The rest follow the preset and the data.
        suited: Filters that came with the dataset `suited_to`. They seldom suit another.
        lacked_data: The name of the data of a copied run, if no dataset here has its content.
        recommenders: All that are on offer. `settings` says which are chosen, as it does of `rerankers`.
        own_models: By a number that stays the same when others are removed.
    """

    origin: str = DEFAULTS
    toml: GivenFile = field(default_factory=GivenFile)
    origin_mistake: str | None = None
    left_out: list[str] = field(default_factory=list)
    dataset: str | None = Grid().dataset
    settings: dict[str, Any] = field(default_factory=dict)
    suited: dict[str, Any] = field(default_factory=dict)
    suited_to: str | None = None
    lacked_data: str | None = None
    recommenders: dict[str, RecommenderDraft] = field(default_factory=_built_in_recommenders)
    rerankers: dict[str, RerankerDraft] = field(default_factory=_built_in_rerankers)
    own_models: dict[int, OwnModel] = field(default_factory=dict)
    hand_out: str | None = None
    hand_out_file: GivenFile = field(default_factory=GivenFile)
    name: str = ""

    @property
    def chosen(self) -> dict[str, Any]:
        """The settings that were chosen or copied, as far as they hold for the dataset."""
        return (self.suited if self.suited_to in (None, self.dataset) else {}) | self.settings

    def start_from(self, origin: str) -> None:
        """Begin anew from one of the `origins`. Until a TOML file is given, nothing changes."""
        self.origin = origin
        self.origin_mistake = None
        try:
            if origin == TOML:
                if path := self.toml.path():
                    self._copy(Grid.from_toml(path))
            elif origin == DEFAULTS:
                self._clear()
            elif origin in (ready_made := _ready_made()):
                self._copy(ready_made[origin])
            else:
                self._copy_run(origin.removeprefix(COPY_OF))
        except (InputError, OSError) as error:
            self.origin_mistake = on_page(error)

    def start_from_toml(self, file: GivenFile) -> None:
        """Begin anew from this file. One that cannot be read leaves the choices as they are."""
        self.toml = file
        self.start_from(TOML)

    def use_data(self, dataset: str, filters: dict[str, Any]) -> None:
        """Go on with this dataset and these filters."""
        self.suited = (self.suited if self.suited_to == dataset else {}) | filters
        self.dataset = self.suited_to = dataset
        self.settings = {name: value for name, value in self.settings.items() if name not in filters}

    def enter_again(self, setting: str, chosen: list[str], name: str, label: str) -> None:
        """Add a copy of one of the `chosen` recommenders or tradeoffs, so that it can get other values."""
        offered: dict[str, Any] = self.recommenders if setting == "recommenders" else self.rerankers
        numbered = (f"{label[: MAX_NAME_LENGTH - 6]} ({number})" for number in count(2))
        new_name = next(one for one in numbered if one not in offered)
        offered[new_name] = offered[name].again(new_name)
        self.settings[setting] = [*chosen, new_name]

    def _clear(self) -> None:
        toml = self.toml if self.origin == TOML else GivenFile()
        vars(self).update(vars(RunDraft(self.origin, toml)))

    def _copy_run(self, name: str) -> None:
        if not (folder := named(name)):
            raise InputError(f"The run {name} is not here. Choose something else to start from.")
        dataset = dataset_of_run(folder)
        self._copy(folder.grid)
        self.dataset = self.suited_to = dataset
        self.lacked_data = None if dataset else folder.grid.dataset

    def _copy(self, grid: Grid) -> None:
        if grid.is_audit:
            raise InputError("That is an audit, which this form cannot repeat. Choose something else.")
        self._clear()
        given = grid.model_dump(include=set(Grid.declared()) - {"dataset", "recommenders"}, exclude_none=True)
        self.dataset = self.suited_to = grid.dataset
        self.hand_out = grid.hand_out
        self.suited = {name: given.pop(name) for name in SUITED_TO_DATA if name in given}
        self.settings = given | grid.method_changes
        self.settings["divergences"] = [name for name in grid.divergences if name in DIVERGENCES]
        self._leave_out("divergence", (name for name in grid.divergences if name not in DIVERGENCES))
        if grid.targets:
            self.settings["targets"] = GivenFile(typed=grid.targets)
        self._copy_recommenders(grid)
        self._copy_rerankers(grid)

    def _copy_recommenders(self, grid: Grid) -> None:
        kept = {one.name: RecommenderDraft(one) for one in grid.entries if one.algorithm != FROM_PYTHON}
        self._leave_out("model", (name for name in grid.names if name not in kept))
        self.recommenders |= kept
        if grid.entries:
            self.settings["recommenders"] = list(kept)

    def _copy_rerankers(self, grid: Grid) -> None:
        chosen = self.settings["tradeoffs"] = []
        for name in grid.tradeoffs:
            variant = grid.variants.get(name)
            if variant is None:
                chosen.append(name)
            elif variant.is_own:
                self._leave_out("re-ranker", [name])
            else:
                # One that is named after its values goes back under its re-ranker, so that the name follows.
                is_named_by_values = name == variant_name(variant.reranker, variant.parameters)
                is_free = variant.reranker not in (*grid.tradeoffs, *chosen)
                kept_as = variant.reranker if is_named_by_values and is_free else name
                self.rerankers[kept_as] = RerankerDraft(kept_as, variant.reranker, dict(variant.parameters))
                chosen.append(kept_as)

    def _leave_out(self, kind: str, names: Iterable[str]) -> None:
        self.left_out += [f"The {kind} {name} is left out: it is Python code." for name in names]


def _ready_made() -> dict[str, Grid]:
    studies = {f"Study: {study_title(name)}": Grid.from_toml(path) for name, path in STUDIES.items()}
    return {_EXAMPLE: EXAMPLE, **studies}


def origins() -> list[str]:
    """The labels of all that a draft can start from."""
    copies = [COPY_OF + folder.name for folder in all_folders() if not folder.grid.is_audit]
    return [DEFAULTS, *_ready_made(), TOML, *copies]


def run_draft(origin: str | None = None, dataset: str | None = None) -> RunDraft:
    """This visitor's. If there is none yet, it starts from the `origin` and `dataset` that a link names."""
    if "run_draft" not in st.session_state:
        draft = RunDraft()
        draft.start_from(origin or DEFAULTS)
        draft.dataset = dataset or draft.dataset
        st.session_state["run_draft"] = draft
    return st.session_state["run_draft"]
