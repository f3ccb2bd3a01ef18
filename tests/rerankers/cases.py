"""Seeded blocks of users under every list setting, each with its plain counterpart from `tests.reference`."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from calibcore.calibration.divergences import DIVERGENCES
from calibcore.calibration.items import Items
from calibcore.calibration.problem import ListSettings, Problem, problem_of
from calibcore.datasets.model import equal_shares
from calibcore.ragged import Ragged
from calibcore.rerankers.registry import RERANKERS
from calibcore.rerankers.reranker import Histories
from calibcore.rerankers.selection import Calibration, rerank
from tests import reference

NAMES = ("KL", "HE", "CHI", "JS", "TV", "WTV")
WEIGHTS = ("0.0", "0.3", "0.65", "0.9", "1.0", "VAR", "CGR")
EVEN = {"per_class": False, "weigh_by_score": False, "position_weights": "uniform"}
_MIXES = [
    dict(zip(EVEN, values, strict=True))
    for values in product((False, True), (False, True), ("uniform", "discounted"))
]
_N_SEEN = 8


def table(rows):
    """From rows of (index, value)."""
    entries = np.array([entry for row in rows for entry in row], dtype=float).reshape(-1, 2)
    return Ragged.from_lengths([len(row) for row in rows], entries[:, 0], entries[:, 1])


def items_with(genres_of, n_genres, bias=None):
    classes = equal_shares(table([[(g, 1) for g in sorted(each)] for each in genres_of]))
    bias = np.zeros(len(genres_of)) if bias is None else np.array(bias)
    return Items(tuple(map(str, range(n_genres))), classes, 0.0, bias)


@dataclass(frozen=True)
class Case:
    profiles: Ragged
    candidates: Ragged
    items: Items
    settings: ListSettings
    users: list[reference.User]

    @property
    def problem(self) -> Problem:
        return problem_of(self.profiles, self.candidates, self.items, self.settings)

    @property
    def histories(self):
        return Histories(self.profiles, self.items)

    @property
    def size(self):
        return self.settings.list_size

    def only(self, row):
        rows = np.array([row])
        return replace(
            self,
            profiles=self.profiles.take(rows),
            candidates=self.candidates.take(rows),
            users=[self.users[row]],
        )

    def picks(self, name, divergence="", weights=WEIGHTS, rerankers=RERANKERS):
        calibrations = [Calibration(name, divergence, weight) for weight in weights]
        return rerank(self.problem, calibrations, DIVERGENCES, rerankers, self.histories)

    def lists(self, name, divergence="", weights=WEIGHTS, rerankers=RERANKERS):
        """Yields a plain user, a weight, and the items of their list."""
        for user, picks in zip(self.users, self.picks(name, divergence, weights, rerankers), strict=True):
            offered = list(user.score)
            for weight, places in zip(weights, picks, strict=True):
                yield user, weight, [offered[place] for place in places if place >= 0]


def drawn(seed, *, n_users=3, depth=13, n_genres=None, most_genres=3, **changes):
    """Ties, short lists, scores below zero and candidates without a genre all occur.

    Any eight seeds in a row cover the ways to weigh a list.
    """
    random = np.random.default_rng(seed)
    n_genres = n_genres or int(random.integers(2, 11))
    n_items = _N_SEEN + depth + 3
    counts = random.integers(1, min(most_genres, n_genres) + 1, n_items)
    counts[_N_SEEN:] *= random.random(depth + 3) >= random.choice([0, 0.25])
    genres_of = [random.choice(n_genres, count, replace=False).tolist() for count in counts]
    chosen = _MIXES[seed % len(_MIXES)] | {
        "list_size": int(random.integers(1, 7)),
        "relevance": str(random.choice(["rank", "scaled", "as given"])),
        "holds_unclassed": random.random() < 0.8,
    }
    settings = ListSettings(depth=depth, **chosen | changes)
    histories = []
    offers = []
    for row in range(n_users):
        seen = random.choice(_N_SEEN, random.integers(1, _N_SEEN), replace=False)
        histories.append(list(zip(seen.tolist(), random.integers(1, 6, len(seen)).tolist(), strict=True)))
        n = random.integers(1, depth + 1) if row % 3 == 2 else depth
        offered = _N_SEEN + random.choice(depth + 3, n, replace=False)
        scores = random.integers(-1, 4, n) if random.random() < 0.4 else random.normal(2, 2, n)
        offers.append(list(zip(offered.tolist(), np.sort(scores)[::-1].tolist(), strict=True)))
    users = [
        reference.User(
            history,
            offered,
            genres_of,
            range(n_genres),
            np.zeros(n_items),
            per_genre=settings.per_class,
            relevance=settings.relevance,
            depth=depth,
            by_score=settings.weigh_by_score,
            hold=settings.holds_unclassed,
            discounted=settings.position_weights != "uniform",
            alpha=settings.smoothing,
        )
        for history, offered in zip(histories, offers, strict=True)
    ]
    neighbours = [[(other, 1) for other in random.choice(n_items, 3, replace=False)] for _ in genres_of]
    items = replace(items_with(genres_of, n_genres), neighbours=table(neighbours))
    return Case(table(histories), table(offers), items, settings, users)


def by_hand(history, scores, genres_of, size):
    """One user under `standard`, with scores as given. `genres_of` begins with the history's items."""
    items = items_with(genres_of, 1 + max(g for genres in genres_of for g in genres))
    items = replace(items, neighbours=table([[] for _ in genres_of]))
    settings = ListSettings(size, len(scores), relevance="as given", holds_unclassed=True, **EVEN)
    candidates = table([list(enumerate(scores, start=len(history)))])
    return Case(table([list(enumerate(history))]), candidates, items, settings, [])
