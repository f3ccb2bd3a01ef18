"""The metrics that a page offers for a run."""

from calibcore.analysis.results import Results
from calibcore.metrics.registry import BUILT_IN


def of_lists(results: Results) -> list[str]:
    """Those that can be measured on its lists. A dashboard lacks the functions of the user's own."""
    return [name for name, one in BUILT_IN.items() if not (results.grid.is_audit and "test" in one.uses)]


def of_users(results: Results) -> list[str]:
    """Those that each user has a value of, beginning with the ones that the run holds."""
    per_user = (name for name in of_lists(results) if not BUILT_IN[name].of_exposure)
    return list(dict.fromkeys([*results.user_metrics, *per_user]))


def of_configurations(results: Results) -> list[str]:
    """Those with a mean for each configuration, among them the user's own once the run has stored them."""
    results.declare_own_metrics()  # another run may have a metric of the same name
    return [*of_lists(results), *(name for name, stored in results.own_metrics.items() if stored)]
