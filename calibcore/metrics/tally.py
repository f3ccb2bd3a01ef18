"""Adding up metrics over blocks of users."""

from collections.abc import Mapping

import numpy as np

from calibcore.metrics.catalogue import Catalogue
from calibcore.metrics.lists import Lists
from calibcore.metrics.metric import Metric
from calibcore.ragged import Array


def _values(metric: Metric, lists: Lists, catalogue: Catalogue) -> Array:
    if metric.of_users:
        return metric.of_users(lists, catalogue)
    assert metric.of_lists
    items = lists.items
    return lists.at_cutoffs(
        metric.of_lists(items.reshape(-1, items.shape[2]), catalogue).reshape(items.shape)
    )


class Tally:
    """The `metrics` of these `users`, whose keys ascend, under `n_lists` configurations at `n_cutoffs`."""

    def __init__(
        self, metrics: Mapping[str, Metric], catalogue: Catalogue, users: Array, n_lists: int, n_cutoffs: int
    ) -> None:
        self._catalogue = catalogue
        self._users = users
        self._of_exposure = {name: one.of_exposure for name, one in metrics.items() if one.of_exposure}
        self._of_users = {name: one for name, one in metrics.items() if not one.of_exposure}
        self.weights = {
            name: one.weights(users, catalogue) if one.weights else np.ones(len(users))
            for name, one in self._of_users.items()
        }
        self._sums = {name: np.zeros((n_lists, n_cutoffs)) for name in self._of_users}
        self._total_weights = {name: np.zeros((n_lists, n_cutoffs)) for name in self._of_users}
        n_items = len(catalogue.counts) if self._of_exposure else 0
        self._listed = np.zeros((n_lists, n_cutoffs, n_items), np.int32)

    def add(self, lists: Lists) -> dict[str, Array]:
        """Count a block of the users. Returns users × configurations × cut-offs for each mean over users."""
        values = {name: _values(one, lists, self._catalogue) for name, one in self._of_users.items()}
        rows = np.searchsorted(self._users, lists.users)
        for name, its_values in values.items():
            weights = self.weights[name][rows, None, None]
            self._sums[name] += np.nansum(weights * its_values, axis=0)
            self._total_weights[name] += (weights * ~np.isnan(its_values)).sum(axis=0)
        if self._of_exposure:
            self._count(lists)
        return values

    def _count(self, lists: Lists) -> None:
        """Each pick counts once, under the first cut-off that includes it."""
        n_lists, n_cutoffs, n_items = self._listed.shape
        cutoff = np.searchsorted(lists.cutoffs, np.arange(1, lists.picks.shape[2] + 1))
        cells = (np.arange(n_lists)[:, None] * n_cutoffs + cutoff) * n_items + lists.items
        np.add.at(self._listed.ravel(), cells[lists.is_item & (cutoff < n_cutoffs)], np.int32(1))

    def means(self) -> dict[str, Array]:
        """Configurations × cut-offs, for each metric."""
        with np.errstate(invalid="ignore"):  # a metric may have no value for any user
            means = {name: sums / self._total_weights[name] for name, sums in self._sums.items()}
        for name, measure in self._of_exposure.items():
            exposures = (listed.cumsum(axis=0) for listed in self._listed)
            means[name] = np.array([[measure(row, self._catalogue) for row in rows] for rows in exposures])
        return means
