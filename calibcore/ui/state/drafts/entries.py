"""The recommenders and re-rankers of a run's draft, with their parameters as the user typed them."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

from pydantic import ValidationError

from calibcore.experiment.entries import Recommender, Variant
from calibcore.experiment.grid import Grid
from calibcore.planning.parameters import parameters, search_space
from calibcore.recommenders.algorithm import Parameter, Value
from calibcore.recommenders.registry import ALGORITHMS
from calibcore.rerankers.registry import RERANKERS
from calibcore.ui.state.drafts.fields import Field, as_sentence, as_text, choices_in
from calibcore.workspace import MAX_NAME_LENGTH


@dataclass
class RecommenderDraft:
    """A recommender as it was given, and the user's changes. Searches wait while tuning is off."""

    given: Recommender
    values: dict[str, str] = field(default_factory=dict)
    searches: dict[str, str] = field(default_factory=dict)

    def again(self, name: str) -> Self:
        """A copy under another name."""
        return type(self)(
            self.given.model_copy(update={"name": name}), dict(self.values), dict(self.searches)
        )

    def _store(self, name: str, is_tuned: bool, value: Value) -> None:
        text = as_text(value)
        self.searches.pop(name, None)
        (self.searches if is_tuned and "," in text else self.values)[name] = text

    def review(self, grid: Grid, for_counts: bool) -> tuple[dict[str, Any], list[Field]]:
        """Its entry in a grid, and a field for each parameter. With tuning, a field takes several values."""
        entry = self.given.model_dump()
        if self.given.is_own:
            return entry, []
        is_tuned = grid.tuning != "none"
        typed = self.values | self.searches if is_tuned else self.values
        space = search_space(grid, self.given)
        fields = []
        tried: dict[str, list[Value]] = {}
        for name, value in parameters(grid, self.given, for_counts).items():
            parameter = ALGORITHMS[self.given.algorithm].parameters[name]
            untouched = ", ".join(map(as_text, space.get(name, [value])))
            text = typed.get(name, untouched)
            store = partial(self._store, name, is_tuned)
            one = Field(f"recommender/{self.given.name}/{name}", name, text, store, placeholder=untouched)
            fields.append(one)
            text = text.strip() or untouched
            if is_tuned:
                one.help = "One value, or several to search, with commas between them."
            elif isinstance(value, bool):
                one.value = text.lower() == "true"
            elif parameter.choices:
                one.value = text
                one.choices = {choice: choice for choice in (*parameter.choices, text)}
            try:
                tried[name] = [_parsed(parameter, part) for part in (text.split(",") if is_tuned else [text])]
            except ValueError as allowed:
                one.mistake = f"It takes {allowed}."
        if not typed:
            return entry, fields
        usual = parameters(grid, self.given.model_copy(update={"parameters": {}}), for_counts)
        fixed = {name: each[0] for name, each in tried.items() if len(each) == 1 and each[0] != usual[name]}
        search = {name: each for name, each in tried.items() if len(each) > 1} if is_tuned else None
        return entry | {"parameters": fixed, "search": search}, fields


def _parsed(parameter: Parameter, text: str) -> Value:
    """Raises ValueError, naming what the parameter takes."""
    text = text.strip()
    if isinstance(parameter.default, bool):
        return parameter.checked({"true": True, "false": False}.get(text.lower(), text))
    try:
        value: Value = text if isinstance(parameter.default, str) else float(text)
    except ValueError:
        value = text
    return parameter.checked(value)


@dataclass
class RerankerDraft:
    """A built-in re-ranker or a variant of one, with the values that were given or typed."""

    name: str
    reranker: str
    values: dict[str, Any] = field(default_factory=dict)

    def again(self, name: str) -> Self:
        """A copy under another name."""
        return replace(self, name=name, values=dict(self.values))

    def review(self) -> tuple[str, Variant | None, list[Field]]:
        """Its name in a grid, its variant unless it is the built-in one, and a field for each parameter."""
        usual = RERANKERS[self.reranker].parameters
        fields = {}
        for name, declared in type(usual).model_fields.items():
            default = getattr(usual, name)
            value = self.values.get(name, default)
            choices = choices_in(declared.annotation)
            fields[name] = Field(
                f"reranker/{self.name}/{name}",
                name,
                value if choices or isinstance(default, bool) else as_text(value),
                partial(self.values.__setitem__, name),
                declared.description,
                choices,
                as_text(default),
            )
        typed = {name: value for name, value in self.values.items() if as_text(value).strip()}
        try:
            chosen = type(usual).model_validate(dict(usual) | typed)
        except ValidationError as error:
            for problem in error.errors():
                fields[str(next(iter(problem["loc"] or typed)))].mistake = as_sentence(problem)
            chosen = usual
        changes = {name: value for name, value in chosen if value != getattr(usual, name)}
        if self.name == self.reranker and not changes:
            return self.name, None, list(fields.values())
        stated = changes or usual.model_dump(exclude_none=True)  # a variant states at least one value
        name = variant_name(self.reranker, changes) if self.name == self.reranker else self.name
        return name, Variant(reranker=self.reranker, parameters=stated), list(fields.values())


def variant_name(reranker: str, changes: dict[str, Any]) -> str:
    """A built-in re-ranker's name is kept for its own values, so one with other values says them."""
    said = ", ".join(f"{name} {as_text(value)}" for name, value in changes.items())
    return f"{reranker} ({said[: MAX_NAME_LENGTH - len(reranker) - 3]})"
