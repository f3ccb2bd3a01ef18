"""The Gini index of how often each training item is listed: Σ (2i − n − 1)·xᵢ / (n·Σx), with x ascending."""

import numpy as np

from calibcore.metrics.catalogue import Catalogue
from calibcore.metrics.metric import Metric
from calibcore.ragged import Array


def _gini(exposure: Array, catalogue: Catalogue) -> float:
    ascending = np.sort(exposure[catalogue.counts > 0]).astype(float)
    n_items = len(ascending)
    weights = 2 * np.arange(1, n_items + 1) - n_items - 1
    return float((weights * ascending).sum() / (n_items * max(ascending.sum(), 1)))


GINI = Metric(
    label="Gini index",
    help="How unequally the lists expose the training items: 0 if all alike, near 1 if a few take all.",
    lower_is_better=True,
    of_exposure=_gini,
)
