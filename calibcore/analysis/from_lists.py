"""Any metric at any cut-off, measured on lists that are made again or read from the run."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from calibcore.analysis.lists import checked_picks, map_blocks, users_of
from calibcore.analysis.results import Results
from calibcore.calibration.divergences import find_divergence
from calibcore.experiment.configuration import Configuration
from calibcore.metrics import fused
from calibcore.metrics.catalogue import Catalogue
from calibcore.metrics.lists import Lists
from calibcore.metrics.names import LIST_METRICS
from calibcore.metrics.own import require_defined
from calibcore.metrics.registry import METRICS
from calibcore.metrics.tally import Tally
from calibcore.ragged import Array
from calibcore.storage.loading import UserBlock, load_ids, load_split

_MOST_COUNTERS = 50_000_000  # of configurations × cut-offs × items, at a time


@dataclass(frozen=True)
class Batch:
    """Some configurations of one recommender, on one split. The mappings are by metric."""

    split: int
    places: list[int]  # of its configurations, among those that were asked for
    users: Array
    means: dict[str, Array]  # configurations × cut-offs; not of the fused kernel's metrics
    values: dict[str, Array]  # users × configurations × cut-offs, if they were asked for
    weights: dict[str, Array]  # of the users in each of `means`


def batches_of(
    results: Results,
    configurations: Sequence[Configuration],
    names: Sequence[str],
    cutoffs: Array,
    users: Array | None = None,
    per_user: bool = False,
) -> Iterator[Batch]:
    """Measure the metrics `names` on every split, for all users or for those with the keys in `users`."""
    require_defined(names, results.grid.is_audit)
    places_of = defaultdict(list)
    for place, configuration in enumerate(configurations):
        places_of[configuration.recommender].append(place)
    splits_of = {recommender: results.splits_of(recommender) for recommender in places_of}
    for split in sorted(set().union(*splits_of.values())):
        is_fused = set(names) <= set(LIST_METRICS)
        catalogue = None if is_fused else _catalogue(results, split)
        step = max(1, _MOST_COUNTERS // (len(cutoffs) * len(results.items(split).bias)))
        for recommender, places in places_of.items():
            if split not in splits_of[recommender]:
                continue
            block = users_of(results, split, recommender)
            if users is not None:
                block = block.take(np.flatnonzero(np.isin(block.users, users)))
            for first in range(0, len(places) if len(block.users) else 0, step):
                chosen = {place: configurations[place] for place in places[first : first + step]}
                yield _batch(results, split, block, catalogue, chosen, names, cutoffs, per_user)


def _catalogue(results: Results, split: int) -> Catalogue:
    store = results.store
    with store.held_open():
        return Catalogue(
            load_split(store, split).train,
            results.items(split).classes,
            load_ids(store, "users", "user_key"),
            load_ids(store, "items", "item_key"),
        )


def _batch(
    results: Results,
    split: int,
    block: UserBlock,
    catalogue: Catalogue | None,
    configurations: dict[int, Configuration],
    names: Sequence[str],
    cutoffs: Array,
    per_user: bool,
) -> Batch:
    of_kernel = [name for name in names if name in LIST_METRICS]
    others = {name: METRICS[name] for name in names if name not in LIST_METRICS}
    tally = Tally(others, catalogue, block.users, len(configurations), len(cutoffs)) if catalogue else None
    work = partial(_lists, results, split, list(configurations.values()), of_kernel, cutoffs)
    parts = defaultdict(list)
    for lists, values in map_blocks(results, block, work):
        values |= tally.add(lists) if tally else {}
        for name in values if per_user else ():
            parts[name].append(values[name])
    return Batch(
        split,
        list(configurations),
        block.users,
        tally.means() if tally else {},
        {name: np.concatenate(its_parts) for name, its_parts in parts.items()},
        tally.weights if tally else {},
    )


def _lists(
    results: Results,
    split: int,
    configurations: Sequence[Configuration],
    of_kernel: Sequence[str],
    cutoffs: Array,
    block: UserBlock,
) -> tuple[Lists, dict[str, Array]]:
    """The block's lists, and users × configurations × cut-offs of the fused kernel's metrics `of_kernel`."""
    problem, picks = checked_picks(results, split, block, configurations)
    lists = Lists(block.users, problem, picks, block.test, block.items, cutoffs)
    if not of_kernel:
        return lists, {}
    method = results.grid.method
    settings = method.map == "average-precision", method.mace == "all-genres", len(block.items.bias)
    is_own = method.mrmc == "own" and "mrmc" in of_kernel
    judges = np.array([one.calibration.own_divergence if is_own else "KL" for one in configurations])
    values = np.empty((*picks.shape[:2], len(cutoffs), len(LIST_METRICS)))
    for judge in set(judges.tolist()):
        for at, cutoff in enumerate(cutoffs):
            shortened = picks[:, judges == judge, :cutoff]
            measured = fused.measure(problem, shortened, block.test, find_divergence(judge), *settings)
            values[:, judges == judge, at] = measured.per_user
    return lists, {name: values[..., LIST_METRICS.index(name)].copy() for name in of_kernel}
