"""From the draft of a run to its form's fields, and to the plan that Launch would start."""

import re
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from calibcore import workspace
from calibcore.calibration.divergences import DIVERGENCES
from calibcore.calibration.lambdas import PERSONAL_LAMBDAS, lambda_name
from calibcore.charts.labels import METRIC_LABELS, Names, divergence_label
from calibcore.datasets import library
from calibcore.datasets.model import DatasetInfo
from calibcore.engine.launch import checked_estimate, is_run_of, same_run
from calibcore.errors import InputError
from calibcore.experiment.grid import Grid
from calibcore.experiment.presets import DEFAULT_RECOMMENDERS
from calibcore.metrics.registry import EXTRA
from calibcore.planning.estimates import Estimate
from calibcore.planning.hand_outs import HandOut, needs_hand_out
from calibcore.planning.plan import Plan, default_min_hit, default_recommenders
from calibcore.storage.folder import all_folders
from calibcore.ui.state.data import check_offers_once, filtered_of, plan_of
from calibcore.ui.state.drafts.fields import Field, as_sentence, as_text, on_page
from calibcore.ui.state.drafts.run import TOML, RunDraft, origins
from calibcore.ui.state.drafts.run_models import (
    check_copied_file,
    fields_for_more,
    hand_out_fields,
    model_fields,
)
from calibcore.ui.state.drafts.run_settings import DECLARED, defaults_for, setting_fields, sound_grid


class RunReview:
    """A draft as its form shows it. No mistake keeps a field from being made.

    Attributes:
        fields: By the name of their setting.
        parameters: The fields of each chosen entry that has any, by its setting and its name.
        runs_as: The name in the grid of each chosen re-ranker.
        settled: A valid grid with the single-valued settings, in which defaults stand in for mistakes.
        refusal: A mistake that belongs to no one field.
        plan: What Launch would start. It is None while there is any mistake but in the run's name.
    """

    def __init__(self, draft: RunDraft) -> None:
        self.draft = draft
        self.fields: dict[str, Field] = {}
        self.parameters: dict[tuple[str, str], list[Field]] = {}
        self.runs_as: dict[str, str] = {}
        self.refusal: str | None = None
        self.hand_out: HandOut | None = None
        self.plan: Plan | None = None
        self.estimate: Estimate | None = None
        self.installed = {info.name: info for info in library.installed()}
        self.info = self.installed.get(draft.dataset or "")
        self.models = model_fields(draft)
        self.more_models = fields_for_more(draft)

        self._add_origin()
        self._add_dataset()
        self._add_hand_out()
        defaults = self._add_settings()
        several = (
            self._add_recommenders(defaults) | self._add_rerankers(defaults) | self._add_others(defaults)
        )
        if not self.mistakes:
            self._make_plan(several)
        self._add_name()

    @property
    def mistakes(self) -> list[str]:
        """All that stands in the way of a launch, each with the place where it is mended."""
        of_models = [field for model in self.models for field in (model.file, *model.details)]
        labelled = [(field.label, field) for field in (*self.fields.values(), *of_models)]
        for (setting, name), fields in self.parameters.items():
            labelled += [(f"{self.label_of(setting, name)}, {field.label}", field) for field in fields]
        found = [f"{label}: {field.mistake}" for label, field in labelled if field.mistake]
        return [*found, self.refusal] if self.refusal else found

    @property
    def run_name(self) -> str:
        return self.fields["name"].value.strip() or self.fields["name"].placeholder or ""

    def label_of(self, setting: str, name: str) -> str:
        """Of one of a setting's choices."""
        return (self.fields[setting].choices or {})[name]

    def _add_origin(self) -> None:
        draft = self.draft
        choices = {origin: origin for origin in (*origins(), draft.origin)}
        self.fields["origin"] = Field("origin", "Start from", draft.origin, draft.start_from, choices=choices)
        if draft.origin == TOML:
            mistake = draft.origin_mistake or (None if draft.toml else "Give the file to start from.")
            self.fields["toml"] = Field(
                "toml", "Grid (TOML)", draft.toml, draft.start_from_toml, mistake=mistake
            )
        else:
            self.fields["origin"].mistake = draft.origin_mistake

    def _add_dataset(self) -> None:
        draft = self.draft
        setting = DECLARED["dataset"]
        field = self.fields["dataset"] = Field(
            "dataset",
            setting.label,
            draft.dataset,
            partial(setattr, draft, "dataset"),
            setting.help,
            {name: name for name in (*self.installed, draft.dataset) if name},
            "Choose a dataset",
        )
        if draft.dataset is None:
            field.mistake = (
                f"The run was made from data called {draft.lacked_data}, and no dataset here has the same "
                "content. Add that data, or choose a dataset."
            )
        elif self.info is None:
            field.mistake = f"{draft.dataset} is not in the workspace. Add it, or choose another dataset."

    def _add_hand_out(self) -> None:
        files = [model.entry["file"] for model in self.models if model.entry]
        for name in self.draft.settings.get("recommenders", ()):
            copied = self.draft.recommenders[name].given
            if copied.file:
                with suppress(InputError):  # the field of the recommenders says it
                    check_copied_file(copied)
                    files.append(copied.file)
        if self.info and files and self._needs_hand_out(self.info):
            self.hand_out, fields = hand_out_fields(self.draft, self.info, list(map(Path, files)))
            self.fields |= fields

    def _needs_hand_out(self, info: DatasetInfo) -> bool:
        defaults = defaults_for(Grid().preset, info, None)
        return needs_hand_out(self._settled_by(setting_fields(self.draft, defaults, info, None)), info)

    def _add_settings(self) -> dict[str, Any]:
        """Returns the defaults. Some depend on what the filters leave, so the fields are made twice."""
        preset = self.draft.settings.get("preset", Grid().preset)
        defaults = defaults_for(preset, self.info, self.hand_out)
        defaults["recommenders"] = DEFAULT_RECOMMENDERS[preset]
        if self.info:
            grid = self._settled_by(setting_fields(self.draft, defaults, self.info, self.hand_out))
            with suppress(InputError, OSError):  # the plan says it
                filtered = filtered_of(self.info, grid.filters, grid.method.unclassed == "drop")
                defaults["recommenders"] = default_recommenders(preset, filtered)
                if defaults["min_hit"] is None:
                    defaults["min_hit"] = default_min_hit(filtered)
        fields = setting_fields(self.draft, defaults, self.info, self.hand_out)
        self.settled = self._settled_by(fields)
        self.fields |= fields
        return defaults

    def _settled_by(self, fields: dict[str, Field]) -> Grid:
        grid = sound_grid(fields, self.draft.chosen)
        if not self.info:
            return grid
        unset = {
            name: value for name, value in vars(self.info.filters).items() if getattr(grid, name) is None
        }
        return grid.changed(dataset=self.info.name, **unset)

    def _add_several(self, name: str, choices: dict[str, str], defaults: dict[str, Any]) -> Field:
        self.fields[name] = Field(
            f"setting/{name}",
            DECLARED[name].label,
            list(self.draft.settings.get(name, defaults[name])),
            partial(self.draft.settings.__setitem__, name),
            DECLARED[name].help,
            choices,
        )
        return self.fields[name]

    def _add_recommenders(self, defaults: dict[str, Any]) -> dict[str, Any]:
        offered = self.draft.recommenders
        field = self._add_several("recommenders", Names.of(list(offered)).labels, defaults)
        for_counts = bool(self.info and self.info.feedback != "ratings")
        entries = []
        for name in field.value:
            entry, fields = offered[name].review(self.settled, for_counts)
            entries.append(entry)
            if fields:
                self.parameters["recommenders", name] = fields
            if offered[name].given.file:
                with field.taking_blame():
                    check_copied_file(offered[name].given)
        if not entries and not self.draft.own_models:
            field.mistake = "Choose at least one."
        return {"recommenders": [*entries, *(model.entry for model in self.models if model.entry)]}

    def _add_rerankers(self, defaults: dict[str, Any]) -> dict[str, Any]:
        offered = self.draft.rerankers
        field = self._add_several("tradeoffs", {name: name for name in offered}, defaults)
        variants = {}
        for name in field.value:
            self.runs_as[name], variant, fields = offered[name].review()
            if variant:
                variants[self.runs_as[name]] = variant
            if fields:
                self.parameters["tradeoffs", name] = fields
        if not field.value:
            field.mistake = "Choose at least one."
        return {"tradeoffs": list(self.runs_as.values()), "variants": variants}

    def _add_others(self, defaults: dict[str, Any]) -> dict[str, Any]:
        offered_weights = (*Grid().weights, *PERSONAL_LAMBDAS, *self.draft.settings.get("weights", ()))
        fields = {
            name: self._add_several(name, choices, defaults)
            for name, choices in (
                ("divergences", {name: divergence_label(name) for name in DIVERGENCES}),
                ("metrics", {name: METRIC_LABELS[name] for name in EXTRA}),
                ("weights", {weight: weight for weight in offered_weights}),
            )
        }
        fields["weights"].takes_others = True
        for name in ("divergences", "weights"):
            if not fields[name].value:
                fields[name].mistake = "Choose at least one."
        try:
            for weight in fields["weights"].value:
                lambda_name(weight)
        except ValueError as error:
            fields["weights"].mistake = str(InputError.of(error))
        return {name: field.value for name, field in fields.items()}

    def _make_plan(self, several: dict[str, Any]) -> None:
        try:
            hand_out = {"hand_out": self.hand_out and self.hand_out.name}
            plan = plan_of(Grid.model_validate(self.settled.model_dump() | hand_out | several))
            if plan.offers:
                check_offers_once(plan)
            self.estimate = checked_estimate(plan)
        except ValidationError as error:
            self._blame(as_sentence(error.errors()[0]))
            return
        except (InputError, OSError) as error:
            self._blame(on_page(error))
            return
        self.plan = plan
        for name, value in plan.grid.method:
            if value != getattr(self.settled.method, name):  # the hand-out's splits depend on it
                self.fields[name].value = as_text(value)
                self.fields[name].is_locked = True
        self.settled = self.settled.changed(method=plan.grid.method)

    def _blame(self, message: str) -> None:
        """A message names its setting as an option, or begins with the re-ranker or divergence at fault."""
        names = [option.replace("-", "_") for option in re.findall(r"\(--([a-z-]+)", message)]
        for setting, subjects in (("tradeoffs", self.runs_as.values()), ("divergences", DIVERGENCES)):
            if message.startswith(tuple(f"{subject} " for subject in subjects)):
                names.append(setting)
        if blamed := [name for name in names if name in self.fields]:
            self.fields[blamed[0]].mistake = message
        else:
            self.refusal = message

    def _add_name(self) -> None:
        suggestion = self._suggested_name()
        field = self.fields["name"] = Field(
            "name", "Name", self.draft.name, partial(setattr, self.draft, "name"), placeholder=suggestion
        )
        with field.taking_blame():
            name = workspace.checked_name(self.run_name)
            if self.plan:
                same_run(name, self.plan)

    def _suggested_name(self) -> str:
        """A run of this very plan keeps its name on offer, so that a double click launches once."""
        stem = f"{(self.draft.dataset or 'run')[:80]} {self.settled.preset}"
        taken = {one.name for one in all_folders() if not (self.plan and is_run_of(one, self.plan))}
        return workspace.unused(stem, taken)
