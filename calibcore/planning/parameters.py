"""The values with which a recommender is fitted, and those that tuning tries."""

from calibcore.experiment.entries import Recommender
from calibcore.experiment.grid import Grid
from calibcore.recommenders.algorithm import Value
from calibcore.recommenders.registry import ALGORITHMS


def parameters(grid: Grid, recommender: Recommender, for_counts: bool) -> dict[str, Value]:
    """The algorithm's defaults for this kind of data and preset, then the user's changes."""
    algorithm = ALGORITHMS[recommender.algorithm]
    values = {**algorithm.defaults, **(algorithm.for_counts if for_counts else {})}
    if "init_high" in values:
        values["init_high"] = grid.method.nmf_init_high
    return {name: algorithm.checked(name, value) for name, value in (values | recommender.parameters).items()}


def search_space(grid: Grid, recommender: Recommender) -> dict[str, list[Value]]:
    """The recommender's own space, else its algorithm's without the parameters that the user has set."""
    if grid.tuning == "none" or recommender.algorithm not in ALGORITHMS:
        return {}
    algorithm = ALGORITHMS[recommender.algorithm]
    space = recommender.search
    if space is None:
        space = {
            name: values for name, values in algorithm.search.items() if name not in recommender.parameters
        }
    return {
        name: [algorithm.checked(name, value) for value in dict.fromkeys(values)]
        for name, values in space.items()
    }
