"""The fields of a run's single-valued settings. They follow from the declarations in `settings.py`."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any, get_args, get_origin

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from calibcore.datasets.model import DatasetInfo
from calibcore.datasets.splitting import may_split_often
from calibcore.experiment.attributes import ATTRIBUTES
from calibcore.experiment.grid import Grid
from calibcore.experiment.presets import PRESETS
from calibcore.experiment.settings import Method
from calibcore.planning.hand_outs import HandOut
from calibcore.planning.plan import default_splits, with_data_defaults
from calibcore.ui.state.data import filter_label
from calibcore.ui.state.drafts.fields import Field, as_sentence, as_text, choices_in
from calibcore.ui.state.drafts.files import GivenFile, path_in
from calibcore.ui.state.drafts.run import RunDraft

DECLARED = Grid.declared() | Method.declared()
SEVERAL = ("recommenders", "tradeoffs", "divergences", "weights", "metrics")
_NOT_FOR_OWN_TEST_SET = ("min_user", "min_item", "filtering", "split_date", "splits", "test_share")
_SUITING_ALL = {"tradeoffs": "LIN", "divergences": "KL"}  # they stand in until the chosen ones are added
_FILES = ("targets",)
_NEED_TIMES = ("split_by", "profile_weights")
_ANY_SHARE = 0.1  # of validation rows; beside a dataset's own test set, a split is chosen only for those
_CHOICE_LABELS = {
    "repeats": {"never": "Never: seen items are left out", "allow": "Allow: seen items can be hits"}
}
_WHEN_EMPTY = {
    "sample": "All users",
    "last_items": "All items",
    "split_date": "Where the test share begins",
    "repeats": "Never, unless the test set has them",
}


def defaults_for(preset: str, info: DatasetInfo | None, hand_out: HandOut | None) -> dict[str, Any]:
    """The value of each setting that nobody has chosen."""
    usual = Grid.of({"preset": preset})
    defaults = dict(usual) | dict(usual.method)
    if info:
        defaults |= vars(info.filters) | {"repeats": None if info.has_test else "never"}
    return defaults | (hand_out.settings if hand_out else {})


def setting_fields(
    draft: RunDraft, defaults: Mapping[str, Any], info: DatasetInfo | None, hand_out: HandOut | None
) -> dict[str, Field]:
    """A field for each setting that has an effect. The draft keeps the values of the others for later."""
    locked = hand_out.binding if hand_out else {}
    split_by = {**defaults, **draft.chosen, **locked}["split_by"]
    defaults = {**defaults, "splits": defaults["splits"] or default_splits(split_by)}
    values = {**defaults, **draft.chosen, **locked}
    idle = _idle(values, info)
    fields = {
        name: _field(draft, name, values[name], defaults[name], info) for name in DECLARED if name not in idle
    }
    for name in fields.keys() & locked.keys():
        fields[name].is_locked = True
    if info:
        fields["min_rating"].label = filter_label("min_rating", info)
        for name in fields.keys() & _NEED_TIMES:
            with fields[name].taking_blame():
                with_data_defaults(Grid.of({name: values[name], "validation_share": _ANY_SHARE}), info)
        if info.has_test and "split_by" in fields:
            fields["split_by"].label = "Choose validation rows by"
    return fields


def _idle(values: Mapping[str, Any], info: DatasetInfo | None) -> set[str]:
    idle = {"dataset", *SEVERAL, *(name for name, setting in DECLARED.items() if setting.is_idle(values))}
    if "split_date" not in idle and as_text(values["split_date"]).strip():
        idle.add("test_share")
    if info and not may_split_often(values["split_by"], info):
        idle.add("splits")
    if info and info.has_test:
        idle |= {*_NOT_FOR_OWN_TEST_SET}
        if not as_text(values["validation_share"]).strip(" 0."):
            idle.add("split_by")
    return idle


def _field(draft: RunDraft, name: str, value: Any, default: Any, info: DatasetInfo | None) -> Field:
    setting = DECLARED[name]
    is_of_method = name in Method.model_fields
    annotation = (Method if is_of_method else Grid).model_fields[name].annotation
    store = partial(_store, draft, name, default)
    field = Field(f"setting/{name}", setting.label, as_text(value), store, setting.help)
    field.placeholder = as_text(default) or _WHEN_EMPTY.get(name, "None")
    field.choices = _CHOICE_LABELS.get(name) or choices_in(annotation)
    if name == "calibrate_on":
        columns = dict(info.attributes or ()) if info else {}
        field.choices = {attribute: attribute for attribute in (*ATTRIBUTES, *columns)}
        field.help = setting.help + _paragraphs({name: f"{one.help}." for name, one in ATTRIBUTES.items()})
    if is_of_method:
        field.help = setting.help + _paragraphs(
            {preset: getattr(one, name) for preset, one in PRESETS.items()}
        )
    if name in _FILES:
        field.value = value or GivenFile()
    elif field.choices and any(get_origin(side) is dict for side in get_args(annotation)):
        field.choices = {**field.choices, field.value: field.value}
        field.takes_others = True  # names with weights
    elif field.choices or annotation is bool:
        field.value = value
    return field


def _paragraphs(texts: Mapping[str, Any]) -> str:
    return "".join(f"\n\n**{heading}:** {text}" for heading, text in texts.items())


def _store(draft: RunDraft, name: str, default: Any, value: Any) -> None:
    draft.settings[name] = value
    if name in Method.model_fields and as_text(value) == as_text(default):
        del draft.settings[name]  # it is the preset's again, so it follows a change of preset


def _field_named_in(problem: ErrorDetails, fields: Mapping[str, Field]) -> str:
    """A complaint about two settings has no place of its own, but names one of them or its chosen value."""
    by_word = {field.value: name for name, field in fields.items() if field.choices}
    by_word |= {name: name for name in fields}
    words = (*problem["loc"], *re.findall(r"[\w-]+", problem["msg"]))
    return next((by_word[word] for word in words if word in by_word), "preset")


def _value_of(field: Field, chosen: Any) -> Any:
    if isinstance(field.value, GivenFile):
        return path_in(field)
    if isinstance(chosen, dict | tuple):  # as it was copied, since text would split an id at its comma
        return chosen
    return field.value.strip() or None if isinstance(field.value, str) else field.value


def sound_grid(fields: Mapping[str, Field], chosen: Mapping[str, Any]) -> Grid:
    """The grid of the fields' values. A value that is refused gets its mistake, and its default stands in."""
    given = {name: _value_of(field, chosen.get(name)) for name, field in fields.items() if not field.mistake}
    values = {name: value for name, value in given.items() if value is not None}
    while True:
        of_grid = {name: value for name, value in values.items() if name not in Method.model_fields}
        of_method = {name: value for name, value in values.items() if name in Method.model_fields}
        try:
            return Grid.model_validate(_SUITING_ALL | of_grid | {"method": of_method})
        except ValidationError as error:
            problem = error.errors()[0]
        blamed = _field_named_in(problem, fields)
        is_blamed_before = fields[blamed].mistake is not None
        fields[blamed].mistake = fields[blamed].mistake or as_sentence(problem)
        if is_blamed_before or blamed not in values:  # its default does not help, so the lists' settings go
            kept = Grid.declared("data", "split", "hits", "candidates") | Method.declared()
            values = {name: value for name, value in values.items() if name in kept and name != blamed}
            if len(values) == len(of_grid) + len(of_method):
                return Grid()
        values.pop(blamed, None)
