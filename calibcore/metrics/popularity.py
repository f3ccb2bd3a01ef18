"""How popular the listed items are, by themselves and against each user's own taste."""

import numpy as np

from calibcore.calibration.items import POPULARITY_CLASSES
from calibcore.metrics.catalogue import Catalogue
from calibcore.metrics.lists import Lists
from calibcore.metrics.metric import Metric
from calibcore.ragged import Array

_TASTE_QUANTILES = (0.2, 0.8)  # niche users lie below the first, and blockbuster users above the second


def _is_in(tier: str, catalogue: Catalogue) -> Array:
    return catalogue.tiers.index == POPULARITY_CLASSES.index(tier)


def _lift(lists: Lists, catalogue: Catalogue) -> Array:
    """Weighted by the profile's mean count, a group's mean of these is the lift of the group's means."""
    of_profiles = catalogue.profile_counts[lists.users, None, None]
    return lists.means_of(catalogue.counts) / np.where(of_profiles > 0, of_profiles, np.nan) - 1


def _deviation(lists: Lists, catalogue: Catalogue) -> Array:
    """The Jensen-Shannon divergence, in bits, of the list's popularity classes from the profile's."""
    from scipy.special import rel_entr  # slow to import, and most runs do without

    total = np.zeros(lists.lengths.shape)
    for tier, of_profiles in zip(POPULARITY_CLASSES, catalogue.profile_tiers[lists.users].T, strict=True):
        p = of_profiles[:, None, None]
        q = lists.means_of(_is_in(tier, catalogue))
        middle = (p + q) / 2
        total += rel_entr(p, middle) + rel_entr(q, middle)
    return total / (2 * np.log(2))


def _equal_by_taste(users: Array, catalogue: Catalogue) -> Array:
    """Weights under which niche, diverse and blockbuster users count alike, however many each are."""
    head_shares = catalogue.profile_means(_is_in("head", catalogue))
    low, high = np.quantile(head_shares[catalogue.histories.lengths > 0], _TASTE_QUANTILES)
    # Many users may have no head item at all. They are niche, even if the quantile is 0 too.
    taste = (head_shares[users] > low).astype(int) + (head_shares[users] > high)
    return 1 / np.bincount(taste)[taste]


AVERAGE_POPULARITY = Metric(
    label="Average popularity",
    help="The mean number of training users that a listed item has.",
    lower_is_better=True,
    of_users=lambda lists, catalogue: lists.means_of(np.maximum(catalogue.counts, 1)),
)
LONG_TAIL = Metric(
    label="Long-tail share",
    help="The share of a list that is tail items: the least popular, which draw 20% of the training rows.",
    of_users=lambda lists, catalogue: lists.means_of(_is_in("tail", catalogue)),
)
POPULARITY_LIFT = Metric(
    label="Popularity lift",
    help="How much more popular the listed items are than those in the same users' profiles: 0 if they are "
    "as popular, and 1 if twice.",
    lower_is_better=True,
    of_users=_lift,
    weights=lambda users, catalogue: catalogue.profile_counts[users],
)
UPD = Metric(
    label="UPD",
    help="User popularity deviation: how far a list's mix of head, middle and tail items is from the "
    "profile's. Niche, diverse and blockbuster users count a third each.",
    lower_is_better=True,
    of_users=_deviation,
    weights=_equal_by_taste,
)
