"""A function of the user's as a metric, and what stands in for it where a run's figures are only read."""

import inspect
import math
import re
import uuid
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from types import MappingProxyType
from typing import Any

import numpy as np

from calibcore.errors import InputError
from calibcore.metrics.catalogue import Catalogue
from calibcore.metrics.lists import Lists
from calibcore.metrics.metric import Basis, Metric
from calibcore.metrics.names import CONFIGURATION
from calibcore.metrics.registry import BUILT_IN, EXTRA, METRIC_LABELS, METRICS, metric_names, register
from calibcore.ragged import Array, Ragged

ON_REQUEST: dict[str, tuple[Basis, ...]] = {
    "user": (),
    "history": (),
    "counts": (),
    "test": ("test",),
    "classes": ("classes",),
    "class_names": ("classes",),
    "target": ("classes", "target"),
}
# A metric is a column beside these, in tables and in the data of charts.
_TAKEN = {
    *CONFIGURATION,
    *("configuration_key", "in_grid", "split", "position", "user", "warning", "sample", "partial", "rank"),
    *("metric", "value", "series", "label", "row", "order", "line", "name", "system", "to_deploy", "dataset"),
}
_NO_HELP = "A metric of your own."
_definitions: dict[str, str] = {}  # by name: what tells this call of `add_metric` from any other


def add_metric(
    name: str, function: Callable[..., float | None], *, lower_is_better: bool = False, help: str = _NO_HELP
) -> None:
    """Make the mean over users of `function` available as the metric `name`, for new runs and for old ones.

    Args:
        name: Of lower-case letters, digits and _. Calling again with the same name replaces the metric.
        function: Takes the ids of one list's items, in order, and returns a number, or None to leave the
            user out. It is also given those of `user`, `history`, `counts`, `test`, `classes`,
            `class_names` and `target` that it names.
        lower_is_better: Its direction.
        help: A sentence that defines it, for pages and reports.
    """
    if not is_own_name(name):
        raise InputError(
            f"A metric needs a name of lower-case letters, digits and _ that no built-in metric or column "
            f"has, which {name!r} is not."
        )
    wanted = _requested(name, function)
    uses = tuple(dict.fromkeys(basis for one in wanted for basis in ON_REQUEST[one]))
    described = _described(name, help, lower_is_better)
    register(name, replace(described, of_users=_OwnMetric(name, function, wanted), uses=uses))
    _definitions[name] = uuid.uuid4().hex


def is_own_name(name: object) -> bool:
    """Whether a metric of the user's may have this name."""
    if not isinstance(name, str) or not re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", name) or name in _TAKEN:
        return False
    built_in = {one: label for one, label in METRIC_LABELS.items() if one in BUILT_IN or one not in METRICS}
    return name not in built_in and name.replace("_", " ") not in map(str.lower, built_in.values())


def grid_metrics(names: Iterable[str]) -> tuple[str, ...]:
    """Those of `names` that a run stores only on request. An own one need not be defined here."""
    wanted = [str(name).strip().lower() for name in names]
    own = sorted(set(filter(is_own_name, wanted)))
    built_in = metric_names(name for name in wanted if name not in own)
    return (*(name for name in EXTRA if name in built_in), *own)


def is_defined(name: str) -> bool:
    """Whether this process can measure it."""
    return name in BUILT_IN or name in _definitions


def require_defined(names: Collection[str], is_audit: bool = False) -> None:
    """Raise InputError unless this process can measure them all on a run of this kind."""
    if lacking := [name for name in names if not is_defined(name)]:
        raise InputError(
            f"There is no metric {lacking[0]} here. Choose from {', '.join(filter(is_defined, METRICS))}, or "
            "define it from Python with calibcore.add_metric. A run holds no code."
        )
    if is_audit and (needy := [name for name in names if "test" in METRICS[name].uses]):
        raise InputError(f"An audit has no test set, which the metric {needy[0]} needs. Run a grid for that.")


def descriptions(names: Iterable[str]) -> dict[str, dict[str, Any]]:
    """What a run keeps of the user's own metrics among `names`."""
    return {
        name: {
            "help": METRICS[name].help,
            "lower_is_better": METRICS[name].lower_is_better,
            "definition": _definitions[name],
        }
        for name in names
        if name not in BUILT_IN
    }


def declare(name: str, description: Mapping[str, Any]) -> None:
    """Let tables and charts name a metric that a run holds, if this process lacks its function."""
    if not is_defined(name):
        help = description.get("help", _NO_HELP)
        register(name, _described(name, help, description.get("lower_is_better", False)))


def is_outdated(name: str, description: Mapping[str, Any]) -> bool:
    """Whether the metric has been defined here since a run stored it, perhaps as another function."""
    return name in _definitions and _definitions[name] != description.get("definition")


def _described(name: str, help: object, lower_is_better: object) -> Metric:
    return Metric(name.replace("_", " ").capitalize(), str(help), bool(lower_is_better))


def _requested(name: str, function: Any) -> tuple[str, ...]:
    try:
        signature = inspect.signature(function)
        wanted = tuple(one for one in list(signature.parameters)[1:] if one in ON_REQUEST)
        signature.bind("items", **dict.fromkeys(wanted))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The metric {name} must be a function of a list's items, and perhaps of "
            f"{', '.join(ON_REQUEST)}: {error}."
        ) from None
    return wanted


@dataclass(frozen=True)
class _OwnMetric:
    name: str
    function: Callable[..., float | None]
    wanted: tuple[str, ...]

    def __call__(self, lists: Lists, catalogue: Catalogue) -> Array:
        """A list that several configurations share is measured once."""
        values = np.full(lists.lengths.shape, np.nan)
        shared: dict[str, Any] = {"class_names": lists.known.class_names}
        if "counts" in self.wanted:
            shared["counts"] = catalogue.counts_by_id
        for row, key in enumerate(lists.users):
            user = catalogue.user_ids[key]
            of_user = shared | self._of_user(lists, catalogue, row) | {"user": user}
            measured: dict[bytes, float] = {}
            for (column, cutoff), length in np.ndenumerate(lists.lengths[row]):
                entries = lists.entries[row, column, :length]
                if length and entries.tobytes() not in measured:
                    given = of_user | (
                        {"classes": _classes(lists, entries)} if "classes" in self.wanted else {}
                    )
                    items = catalogue.item_ids[lists.items[row, column, :length]].tolist()
                    measured[entries.tobytes()] = self._value(items, given, user)
                values[row, column, cutoff] = measured.get(entries.tobytes(), np.nan)
        return values

    def _of_user(self, lists: Lists, catalogue: Catalogue, row: int) -> dict[str, Any]:
        """All calls for a user share these, so none can be changed."""
        target = lists.problem.target[row].copy()
        target.flags.writeable = False
        liked, ratings = catalogue.histories.row(lists.users[row])
        history = dict(zip(catalogue.item_ids[liked], ratings.tolist(), strict=True))
        test = frozenset(catalogue.item_ids[lists.test.row(row)[0]])
        return {"target": target, "history": MappingProxyType(history), "test": test}

    def _value(self, items: list[str], given: Mapping[str, Any], user: str) -> float:
        try:
            value = self.function(items, **{one: given[one] for one in self.wanted})
        except Exception as error:
            raise InputError(
                f"The metric {self.name} raised {type(error).__name__} for user {user}: {error}"
            ) from error
        if value is None:
            return math.nan
        if not isinstance(value, Real | np.bool_) or math.isinf(value):
            raise InputError(
                f"The metric {self.name} returned {value!r:.40} for user {user}. It must return a finite "
                "number, or None to leave the user out."
            )
        return float(value)


def _classes(lists: Lists, entries: Array) -> Array:
    """Listed items × classes, of p(g|i)."""
    problem = lists.problem
    shares = Ragged(problem.class_start, problem.class_index, problem.class_share).take(
        problem.class_row[entries]
    )
    classes = np.zeros((len(entries), problem.target.shape[1]))
    classes[shares.rows, shares.index] = shares.value
    return classes
