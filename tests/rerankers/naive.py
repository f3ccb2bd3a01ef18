"""What the re-rankers promise, written plainly over `tests.reference.User`. Lists hold items."""

import math
from itertools import combinations

from tests import reference


def free(user, items=None):
    """The candidates, or those of `items`, that are not held."""
    return [item for item in (user.score if items is None else items) if item not in user.held]


def around_held(user, chosen, size):
    """`chosen` fills the positions that held candidates leave."""
    left = iter(chosen)
    return [item if item in user.held else next(left) for item in list(user.score)[:size]]


def shown(user, chosen, size):
    """A set in the recommender's order."""
    return around_held(user, [item for item in user.score if item in chosen], size)


def n_free(user, size):
    return len(free(user, list(user.score)[:size]))


def with_replaced(user, listed, item):
    """For each candidate that could replace `item`, the list that would be shown."""
    kept = set(free(user, listed)) - {item}
    return {rival: shown(user, kept | {rival}, len(listed)) for rival in free(user) if rival not in listed}


def best_set_value(user, size, divergence, weight):
    sets = combinations(free(user), n_free(user, size))
    return max(user.value(around_held(user, chosen, size), "LIN", divergence, weight) for chosen in sets)


def greedily(user, size, value_of):
    """`value_of(listed, item)` judges an item after the list so far. The earliest of the best wins."""
    listed = []
    for uncalibrated in list(user.score)[:size]:
        if uncalibrated in user.held:
            listed.append(uncalibrated)
            continue
        values = {item: value_of(listed, item) for item in free(user) if item not in listed}
        listed.append(next(item for item, value in values.items() if value >= max(values.values()) - 1e-9))
    return listed


def xquad(user, size, weight):
    weight = reference.trade_off_weight(weight, user.p)

    def chance(item, genre):
        total = sum(max(score, 0) for other, score in user.score.items() if genre in user.genres_of[other])
        return max(user.score[item], 0) / total if total and genre in user.genres_of[item] else 0.0

    def value_of(listed, item):
        novelty = sum(
            user.p[genre] * chance(item, genre) * math.prod(1 - chance(other, genre) for other in listed)
            for genre in user.genres_of[item]
        )
        return (1 - weight) * user.score[item] + weight * novelty

    return greedily(user, size, value_of)


def mmr(user, size, weight):
    weight = reference.trade_off_weight(weight, user.p)

    def cosine(one, other):
        ours, theirs = set(user.genres_of[one]), set(user.genres_of[other])
        return len(ours & theirs) / math.sqrt(len(ours) * len(theirs) or 1)

    def value_of(listed, item):
        if not free(user, listed):
            return user.score[item]
        return (1 - weight) * user.score[item] - weight * max(
            cosine(item, other) for other in free(user, listed)
        )

    return greedily(user, size, value_of)


def leap(user, size, divergence, weight):
    weight = reference.trade_off_weight(weight, user.p)

    def value_of(listed, item):
        return user.value([*listed, item], "LIN", divergence, weight ** (1 / (len(free(user, listed)) + 1)))

    return greedily(user, size, value_of)


def prefix_value(user, listed, divergence, weight):
    weight = reference.trade_off_weight(weight, user.p)
    relevance = sum(2 / (k + 1) * user.score[item] for k, item in enumerate(listed, start=1))
    prefixes = [listed[:k] for k in range(1, len(listed) + 1)]
    total = sum(reference.divergence(divergence, user.p, user.q(prefix), user.alpha) for prefix in prefixes)
    return (1 - weight) * relevance - weight * total / len(listed)
