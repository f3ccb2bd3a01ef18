"""Every metric. An entry here appears in the form, the command line, TOML, the charts and the exports."""

from collections.abc import Iterable

from calibcore.errors import InputError
from calibcore.metrics import diversity, gini, hit_rate, interests, novelty, popularity
from calibcore.metrics.core import CORE
from calibcore.metrics.metric import Metric
from calibcore.metrics.names import FIRST_HIT, LOST

EXTRA = {
    "hit_rate": hit_rate.HIT_RATE,
    "diversity": diversity.DIVERSITY,
    "novelty": novelty.NOVELTY,
    "average_popularity": popularity.AVERAGE_POPULARITY,
    "long_tail": popularity.LONG_TAIL,
    "popularity_lift": popularity.POPULARITY_LIFT,
    "upd": popularity.UPD,
    "gini": gini.GINI,
}
# Only a run of an older version lacks the first of these.
FROM_LISTS = {LOST: interests.LOST_INTERESTS} | EXTRA
BUILT_IN = CORE | FROM_LISTS

# These three gain the user's own metrics while a program runs, so read them when they are needed.
METRICS: dict[str, Metric] = {}
METRIC_LABELS = {"cce": "CCE", "cmc": "CMC", "score": "Score", FIRST_HIT: "First-slot hit rate"}
LOWER_IS_BETTER: set[str] = set()


def register(name: str, metric: Metric) -> None:
    """Add a metric, or replace the one of this name."""
    METRICS[name] = metric
    METRIC_LABELS[name] = metric.label
    if metric.lower_is_better:
        LOWER_IS_BETTER.add(name)
    else:
        LOWER_IS_BETTER.discard(name)


for _name, _metric in BUILT_IN.items():
    register(_name, _metric)


def metric_name(given: str) -> str:
    """As it is registered. Raises InputError if it is not."""
    if (name := str(given).strip().lower()) not in METRICS:
        raise InputError(
            f"There is no metric {name or 'without a name'}. Choose from {', '.join(METRICS)}, or define it "
            "from Python with calibcore.add_metric."
        )
    return name


def metric_names(given: Iterable[str] | str) -> list[str]:
    """From a list, or from names with commas between them. Each comes once."""
    return list(dict.fromkeys(map(metric_name, given.split(",") if isinstance(given, str) else given)))


def extra_metrics(names: Iterable[str]) -> tuple[str, ...]:
    """Those of `names` that not every run holds, in the registry's order. Raises InputError if unknown."""
    wanted = metric_names(names)
    return tuple(name for name in METRICS if name in wanted and name not in CORE)
