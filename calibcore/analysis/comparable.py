"""What two runs measure alike, and why the rest cannot be compared."""

from collections.abc import Sequence
from typing import Any

from calibcore.analysis.results import Results
from calibcore.metrics.metric import Basis
from calibcore.metrics.registry import METRICS

_OF_ONE_METRIC = ("map", "mace", "mrmc")  # each of these settings defines the metric of its name
# Any other setting that affects metrics is taken to change the target.
_BASIS_OF: dict[str, Basis] = {
    **dict.fromkeys(("calibrate_on", "subprofile_neighbours"), "classes"),
    **dict.fromkeys(("list_weights", "position_weights", "scores", "depth"), "distribution"),
}


def why_not_comparable(one: Results, other: Results) -> str | None:
    """The reason why two runs' users cannot be paired, as a clause; None if they can."""
    if one.meta["split_keys"] == other.meta["split_keys"]:
        return None
    return (
        "they were tested on different splits: the data, the filters, the seed or the number of splits differ"
    )


def _settings(results: Results) -> dict[str, Any]:
    grid = results.grid
    settings = grid.affecting("metrics") | {"targets": results.meta.get("targets")}
    # Where a list's items weigh by their scores, what shapes those changes the list's distribution too.
    if grid.list_settings.weigh_by_score:
        settings["scores"] = grid.method.scores
        settings["depth"] = grid.depth if grid.method.scores != "clipped" else None
    if grid.has_personal_classes:
        settings["subprofile_neighbours"] = grid.subprofile_neighbours
    return settings


def differing_settings(runs: Sequence[Results]) -> dict[str, list[Any]]:
    """The settings that affect metrics and in which the runs differ, each with its values."""
    each = list(map(_settings, runs))
    differing = {}
    for name in dict.fromkeys(name for settings in each for name in settings):
        values = [settings[name] for settings in each if name in settings]
        distinct = [value for at, value in enumerate(values) if value not in values[:at]]
        if len(distinct) > 1:
            differing[name] = distinct
    return differing


def why_unlike(metric: str, differing: dict[str, list[Any]]) -> str | None:
    """Why the metric means different things in runs with these `differing_settings`, as a clause.

    Lists of different sizes are alike at a cut-off that both reach.
    """
    causes = [
        _with_values(name, values)
        for name, values in differing.items()
        if name != "list_size"
        and (
            name == metric
            if name in _OF_ONE_METRIC
            else _BASIS_OF.get(name, "target") in METRICS[metric].uses
        )
    ]
    return f"the runs differ in {', '.join(causes)}" if causes else None


def _with_values(name: str, values: list[Any]) -> str:
    """Tables of targets are known only by their digests, which would tell a reader nothing."""
    return name if name == "targets" else f"{name} ({' and '.join(map(str, values))})"
