"""Each user's best items, against a plain sort of all scores."""

import tracemalloc

import numpy as np
import pytest

from calibcore.ragged import Ragged
from calibcore.recommenders import top
from calibcore.recommenders.heaps import Order
from calibcore.recommenders.training import Factors

N_USERS = 150
N_ITEMS = 1000


def nothing_barred(n_users):
    return Ragged.from_lengths(np.zeros(n_users, int), np.empty(0))


def plain_order(n_items):
    return Order(np.arange(n_items, dtype=np.int32), -np.inf, np.inf, 0.0)


@pytest.mark.parametrize("depth", [1, 7, 60, 400, 2000])
@pytest.mark.parametrize(
    ("low", "high", "decimals"), [(-np.inf, np.inf, 0.0), (-np.inf, np.inf, 0.5), (-3, 4, 2.0), (9, 30, 1e9)]
)
def test_a_products_candidates_are_those_of_a_full_sort(depth, low, high, decimals, monkeypatch):
    monkeypatch.setattr(top, "PRODUCT_COLUMNS", 300)
    random = np.random.default_rng(depth)
    # Quarters multiply and add exactly, and tie often.
    factors = Factors(*(random.integers(-8, 9, (n, 5)).astype(np.float32) / 4 for n in (N_USERS, N_ITEMS)))
    is_barred = random.random((N_USERS, N_ITEMS)) < np.linspace(0, 1, N_USERS)[:, None]
    scores = factors.users.astype(float) @ factors.items.T
    is_barred[0] = scores[0] > np.quantile(scores[0], 0.9)
    barred = Ragged.from_sorted(*np.nonzero(is_barred), None, N_USERS)
    tie_rank = random.permutation(N_ITEMS).astype(np.int32)

    found = top.top_of_product(factors, barred, Order(tie_rank, float(low), float(high), decimals), depth)

    assert (found.lowest, found.highest) == (scores.min(), scores.max())
    scores = (np.rint(scores * decimals) / decimals if decimals else scores).clip(low, high)
    for user in range(N_USERS):
        best_first = np.lexsort((tie_rank, -scores[user]))
        expected = best_first[~is_barred[user, best_first]][:depth]
        items, values = found.candidates.row(user)
        assert items.tolist() == expected.tolist()
        assert values.tolist() == scores[user, expected].tolist()


def test_equal_items_tie_exactly_wherever_they_lie_and_whoever_is_scored():
    random = np.random.default_rng(0)
    n_items = 2 * top.PRODUCT_COLUMNS + 3
    factors = Factors(random.normal(size=(131, 37)), np.tile(random.normal(size=37), (n_items, 1)))
    order = plain_order(n_items)
    found = top.top_of_product(factors, nothing_barred(131), order, 5).candidates
    assert found.index.tolist() == [0, 1, 2, 3, 4] * 131
    for user in (0, 77, 127, 130):
        alone = top.top_of_product(factors.of_users(np.array([user])), nothing_barred(1), order, 5)
        assert alone.lowest == alone.highest == found.row(user)[1][0]


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, 1e308])
def test_one_score_that_is_not_finite_is_noticed_in_any_tile(bad):
    factors = Factors(np.full((3, 2), 2.0), np.ones((5000, 2)))
    factors.items[-1, 0] = bad
    assert np.isnan(top.top_of_product(factors, nothing_barred(3), plain_order(5000), 5).highest)


def test_the_scores_of_a_huge_catalogue_are_never_held_at_once():
    n_items = 400_000
    factors = Factors(np.ones((200, 1)), np.random.default_rng(0).random((n_items, 1)))
    order = plain_order(n_items)
    top.top_of_product(factors.of_users(np.arange(1)), nothing_barred(1), order, 5)  # compiles
    tracemalloc.start()
    top.top_of_product(factors, nothing_barred(200), order, 5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 200 * n_items / 50
