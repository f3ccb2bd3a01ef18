"""Every metric. An entry here appears in the form, the command line, TOML, the charts and the exports."""

from collections.abc import Iterable

from calibcore.metrics import diversity, gini, hit_rate, interests, novelty, popularity
from calibcore.metrics.core import CORE
from calibcore.metrics.names import LOST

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
METRICS = CORE | FROM_LISTS
LOWER_IS_BETTER = frozenset(name for name, metric in METRICS.items() if metric.lower_is_better)


def metric_name(given: str) -> str:
    """As it is registered. Raises ValueError if it is not."""
    if (name := str(given).strip().lower()) not in METRICS:
        raise ValueError(f"there is no metric {name or 'without a name'}. Choose from {', '.join(METRICS)}")
    return name


def extra_metrics(names: Iterable[str]) -> tuple[str, ...]:
    """Those of `names` that not every run holds, in the registry's order. Raises ValueError if unknown."""
    wanted = set(map(metric_name, names))
    return tuple(name for name in FROM_LISTS if name in wanted)
