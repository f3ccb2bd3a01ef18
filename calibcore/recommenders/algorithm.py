"""What a built-in recommender declares of itself."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from calibcore.recommenders.costs import Cost, only_scoring
from calibcore.recommenders.training import Scorer

Value = bool | int | float | str
_HIGHEST = 1_000_000


@dataclass(frozen=True)
class Parameter:
    """A hyper-parameter, whose type is that of its default.

    Attributes:
        default: Its value unless the user sets one.
        choices: The values that it may take, if it is text.
        may_be_zero: Whether a number may be 0. None may be negative.
        for_counts: Its default on play counts, if that differs.
        search: The values that tuning tries.
    """

    default: Value
    choices: tuple[str, ...] = ()
    may_be_zero: bool = False
    for_counts: Value | None = None
    search: tuple[Value, ...] = ()

    def checked(self, value: Value) -> Value:
        """`value` in the parameter's type. Raises ValueError, naming what it takes, if that fails."""
        if isinstance(self.default, bool):
            if not isinstance(value, bool):
                raise ValueError("true or false")
            return value
        if isinstance(self.default, str):
            if not isinstance(value, str) or (self.choices and value not in self.choices):
                raise ValueError(f"one of {', '.join(self.choices)}" if self.choices else "text")
            return value
        kind = type(self.default)
        allows_zero = self.may_be_zero or self.default == 0
        is_in_range = not isinstance(value, bool | str) and 0 <= value <= _HIGHEST
        if not is_in_range or value != kind(value) or (value == 0 and not allows_zero):
            number = "a whole number" if kind is int else "a number"
            raise ValueError(f"{number} {'from' if allows_zero else 'above'} 0, up to a million")
        return kind(value)


@dataclass(frozen=True)
class Algorithm:
    """A recommender that calibcore can fit.

    Attributes:
        label: Its name for readers.
        fit: Called as `fit(training, seed, **parameters)`.
        parameters: By name.
        predicts_ratings: If so, its scores are rounded and checked as estimates of ratings.
        cost: Called as `cost(shape, **parameters)`, for the estimate before a run.
        needs_process: Whether its fit holds the GIL or seeds a global generator, so that no thread will do.
    """

    label: str
    fit: Callable[..., Scorer]
    parameters: Mapping[str, Parameter] = field(default_factory=dict)
    predicts_ratings: bool = False
    cost: Callable[..., Cost] = only_scoring
    needs_process: bool = False

    @property
    def defaults(self) -> dict[str, Value]:
        """On ratings."""
        return {name: one.default for name, one in self.parameters.items()}

    @property
    def for_counts(self) -> dict[str, Value]:
        """The defaults that differ on play counts."""
        return {name: one.for_counts for name, one in self.parameters.items() if one.for_counts is not None}

    @property
    def search(self) -> dict[str, tuple[Value, ...]]:
        """The space that tuning searches unless the user gives one."""
        return {name: one.search for name, one in self.parameters.items() if one.search}

    def checked(self, name: str, value: Value) -> Value:
        """`value` as the type that parameter `name` takes. Raises ValueError if it takes no such value."""
        if name not in self.parameters:
            known = ", ".join(self.parameters) or "none"
            raise ValueError(f"{self.label} has no parameter {name}. It takes {known}")
        try:
            return self.parameters[name].checked(value)
        except ValueError as allowed:
            raise ValueError(f"{self.label}'s {name} is {allowed}, not {value}") from None
