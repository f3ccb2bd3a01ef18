from functools import partial

import numpy as np
import pandas as pd
import pytest
import surprise
from scipy.optimize import approx_fprime

from calibcore.datasets import library
from calibcore.experiment.grid import Grid
from calibcore.planning.plan import make_plan
from calibcore.ragged import Ragged
from calibcore.recommenders import similarities, top
from calibcore.recommenders.algorithms import knn
from calibcore.recommenders.algorithms.listrank import loss_and_gradient
from calibcore.recommenders.candidates import Recipe, find_candidates
from calibcore.recommenders.registry import ALGORITHMS, PAPER_SEVEN
from calibcore.recommenders.training import Scorer, Training
from calibcore.recommenders.tuning import validate
from tests.oracle import surprise_algorithm, surprise_trainset

SEED = 7


def sparse(matrix):
    rows, columns = np.nonzero(matrix)
    return Ragged.from_sorted(rows, columns, matrix[rows, columns], len(matrix))


def random_ratings(levels, seed=0, shape=(70, 60)):
    random = np.random.default_rng(seed)
    is_rated = random.random(shape) < np.linspace(0.8, 0.02, shape[1])[random.permutation(shape[1])]
    return random.choice(levels, shape) * is_rated


def estimates(name, training, **changes):
    algorithm = ALGORITHMS[name]
    scorer = algorithm.fit(training, SEED, **{**algorithm.defaults, **changes})
    scores = np.vstack([tile for _, tile in top.tiles(scorer, training, np.arange(training.n_users))])
    return scores.T if scorer.by_item else scores


def assert_equals_surprise(name, train, users=slice(None), **changes):
    training = Training.of(train)
    oracle = surprise_algorithm(name, SEED, **changes).fit(surprise_trainset(training))
    users = np.arange(training.n_users)[users]
    expected = np.array(
        [[oracle.predict(user, item, clip=False).est for item in range(training.n_items)] for user in users]
    )
    is_unseen = training.by_user.matrix(training.n_items)[users].toarray() == 0
    np.testing.assert_allclose(
        estimates(name, training, **changes)[users][is_unseen], expected[is_unseen], rtol=0, atol=1e-6
    )


@pytest.mark.parametrize("levels", [[1.0, 2, 3, 4, 5], [4.0, 5]], ids=["all stars", "many ties"])
@pytest.mark.parametrize("name", PAPER_SEVEN)
def test_estimates_equal_surprise(name, levels):
    assert_equals_surprise(name, sparse(random_ratings(levels)))


@pytest.mark.parametrize("name", PAPER_SEVEN)
def test_estimates_equal_surprise_on_real_ratings(name):
    rows = library.load("ml-small").ratings
    rows = rows.where((rows.item < 500) & (rows.user < 300) & (rows.rating % 1 == 0))
    changes = {"n_epochs": 5} if name == "svdpp" else {}  # Surprise takes minutes for all 50
    assert_equals_surprise(name, rows.by_user(300), slice(None, None, 20), **changes)


@pytest.mark.parametrize("similarity", ["msd", "cosine", "pearson"])
@pytest.mark.parametrize("name", ["user-knn", "item-knn"])
def test_knn_equals_surprise_with_few_neighbours_and_any_values(name, similarity):
    for levels in ([4, 4.5, 5], np.log1p(np.arange(3, 400))):
        assert_equals_surprise(name, sparse(random_ratings(levels)), k=4, similarity=similarity)


@pytest.mark.parametrize("bits", [31, 0], ids=["packed", "too wide to pack"])
@pytest.mark.parametrize("name", ["user-knn", "item-knn"])
def test_knn_equals_surprise_when_it_reads_the_tiers_of_large_data(monkeypatch, name, bits):
    monkeypatch.setattr(knn, "_CACHED_ENTRIES", 0)
    monkeypatch.setattr(similarities, "_PACKED_BITS", bits)
    assert_equals_surprise(name, sparse(random_ratings([3, 4.5, 5], shape=(150, 140))), slice(10), k=3)


def test_nmf_equals_surprise_even_as_it_diverges():
    train = make_plan(Grid()).split(1).train
    assert np.abs(estimates("nmf", Training.of(train), init_high=1.0) - 4.5).max() > 100
    assert_equals_surprise("nmf", train, slice(None, None, 40), init_high=1.0)


def test_slope_one_keeps_half_stars():
    # dev(item 1, item 0) = 4.5 − 3, which truncation would make 1.
    assert estimates("slope-one", Training.of(sparse(np.array([[3, 4.5], [2, 0]]))))[1, 1] == pytest.approx(
        3.5
    )


@pytest.mark.parametrize("name", ["user-knn-rank", "item-knn-rank"])
def test_ranking_knn_sums_the_nearest_similarities(name):
    ratings = random_ratings([1.0, 2, 3, 4, 5], shape=(25, 20))
    training = Training.of(sparse(ratings))
    ratings = ratings[training.users][:, training.items]
    rows = ratings if name.startswith("user") else ratings.T

    def cosine(a, b):
        both = (a > 0) & (b > 0)
        return both.any() and a[both] @ b[both] / np.sqrt(
            (a[both] @ a[both]) * (b[both] @ b[both])
        ) * both.sum() / (both.sum() + 5)

    expected = np.array(
        [
            [sum(sorted(cosine(row, peer) for peer in rows[column > 0])[-3:]) for column in rows.T]
            for row in rows
        ]
    )
    np.testing.assert_allclose(
        estimates(name, training, k=3, shrinkage=5), expected if rows is ratings else expected.T
    )


@pytest.mark.parametrize("block", [7, 512])
def test_ease_equals_its_closed_form(block, monkeypatch):
    monkeypatch.setattr("calibcore.recommenders.algorithms.ease._EASE_BLOCK", block)
    training = Training.of(sparse(random_ratings([3.0, 5.0])))
    seen = (training.by_user.matrix(training.n_items).toarray() > 0).astype(float)
    inverse = np.linalg.inv(seen.T @ seen + 7 * np.eye(training.n_items))
    weights = np.eye(training.n_items) - inverse / np.diag(inverse)
    np.testing.assert_allclose(estimates("ease", training, regularization=7.0), seen @ weights, atol=1e-10)


def test_listrank_loss_is_the_papers_and_its_gradient_matches_finite_differences():
    training = Training.of(sparse(random_ratings([1.0, 3, 5], shape=(6, 8))))
    factors = np.random.default_rng(1).normal(size=(training.n_users + training.n_items, 3))

    def loss(flat):
        users, items = np.split(flat.reshape(-1, 3), [training.n_users])
        total = 0.1 / 2 * flat @ flat
        for user, vector in enumerate(users):
            rated, ratings = training.by_user.row(user)
            predicted = np.exp(1 / (1 + np.exp(-items[rated] @ vector)))
            total -= np.exp(ratings) / np.exp(ratings).sum() @ np.log(predicted / predicted.sum())
        return total

    value, gradient = loss_and_gradient(training.by_user.arrays, factors, 0.1)
    assert value == pytest.approx(loss(factors.ravel()))
    np.testing.assert_allclose(gradient.ravel(), approx_fprime(factors.ravel(), loss, 1e-7), atol=1e-5)


def test_als_finds_two_separate_audiences():
    liked = np.kron(np.eye(2), np.ones((30, 10))) * (np.random.default_rng(0).random((60, 20)) < 0.7)
    scores = estimates("als", Training.of(sparse(liked)), factors=2, regularization=1.0)
    assert scores[:30, :10].min() > scores[:30, 10:].max()


def fixed(scores, by_item=False, **settings):
    """A recipe whose model has exactly these scores."""
    scorer = Scorer(lambda rows: (scores.T if by_item else scores)[rows], by_item)
    usual = {
        "predicts_ratings": True,
        "seed": 0,
        "depth": 12,
        "on_rating_scale": False,
        "popular_first": True,
    }
    return Recipe(lambda *_: scorer, **usual | settings)


@pytest.mark.parametrize("by_item", [False, True])
@pytest.mark.parametrize("paper", [False, True])
def test_candidates_are_the_best_allowed_items_in_tie_order(by_item, paper, monkeypatch):
    monkeypatch.setattr(top, "TILE_CELLS", 300)
    ratings, random = random_ratings([2.0, 4.0]), np.random.default_rng(3)
    ratings[0] = 3  # has seen everything
    ratings[1, :-5] = 3  # has fewer items left than the depth
    scores = random.integers(0, 12, ratings.shape) / 2 + random.normal(0, 1e-12, ratings.shape)
    train, users, counts = sparse(ratings), np.array([0, 1, 5, 9, 60]), (ratings > 0).sum(axis=0)
    fit = find_candidates(
        fixed(scores, by_item, on_rating_scale=paper, popular_first=not paper),
        train,
        users,
        train.take(users),
        5,
    )
    for row, user in enumerate(users):
        clean = scores[user].round(9).clip(2, 4) if paper else scores[user].round(9)
        expected = sorted(
            np.flatnonzero(ratings[user] == 0), key=lambda i: (-clean[i], 0 if paper else -counts[i], i)
        )[:12]
        assert fit.candidates.row(row)[0].tolist() == expected
        assert fit.candidates.row(row)[1].tolist() == clean[expected].tolist()


def test_a_quiet_failure_is_named_before_clipping_hides_it():
    train, users = sparse(random_ratings([4.0, 5.0])), np.arange(70)
    distinct = np.random.default_rng(0).uniform(4, 5, (70, 60))

    def fit(scores):
        return find_candidates(fixed(scores, on_rating_scale=True), train, users, train, 10)

    assert fit(distinct).warning == ""
    assert "of top scores tie" in fit(distinct.round()).warning
    assert "on ratings of 4 to 5" in fit(distinct * 1e6).warning
    for bad in (np.nan, np.inf):
        failed = fit(np.where(distinct > 4.99, bad, distinct))
        assert failed.candidates is None
        assert "learning rate" in failed.warning


@pytest.mark.parametrize(("levels", "ends"), [([2.0, 4.0], [4, 2]), ([1.0], [2, 1])])
def test_a_ranking_models_scores_are_stretched_onto_the_rating_range(levels, ends):
    train = sparse(random_ratings(levels))
    recipe = fixed(
        np.random.default_rng(0).normal(size=(70, 60)), predicts_ratings=False, on_rating_scale=True
    )
    assert (
        find_candidates(recipe, train, np.arange(70), train, 10).candidates.row(3)[1][[0, -1]].tolist()
        == ends
    )


@pytest.mark.parametrize("name", ["item-knn", "svd"])
def test_cross_validation_equals_surprise_on_the_same_folds(name):
    ratings, algorithm, seen = random_ratings([1.0, 2, 3, 4, 5]), ALGORITHMS[name], []
    ratings = ratings[:, (ratings > 0).sum(axis=0) > 12]

    def fit(training, seed):
        seen.append(training)
        return partial(algorithm.fit, **algorithm.defaults)(training, seed)

    recipe, held_out = Recipe(fit, True, SEED, 10, False, False), []
    for fold in range(3):
        error = validate(recipe, sparse(ratings), fold, "mae", 5)
        oracle = surprise_algorithm(name, SEED).fit(surprise_trainset(seen[-1]))
        rest = ratings - seen[-1].by_user.matrix(ratings.shape[1]).toarray()
        held_out.append(rest)
        predictions = oracle.test(
            [(user, item, rest[user, item]) for user, item in zip(*np.nonzero(rest), strict=True)]
        )
        assert error == pytest.approx(surprise.accuracy.mae(predictions, verbose=False))
    assert (sum(held_out) == ratings).all()


def test_cross_validated_precision_by_a_plain_count():
    ratings, seen = random_ratings([4.0, 5.0]), []
    ratings = ratings[:, (ratings > 0).sum(axis=0) > 12]

    def fit(training, seed):
        seen.append(training.by_user.matrix(ratings.shape[1]).toarray() > 0)
        return ALGORITHMS["popularity"].fit(training, seed)

    precision = validate(Recipe(fit, False, 0, 100, False, False), sparse(ratings), 0, "precision", 5)
    order = pd.Series(seen[0].sum(axis=0)).sort_values(ascending=False, kind="stable").index
    hits = [
        [row[item] > 0 for item in order if not known[item]][:5]
        for row, known in zip(ratings, seen[0], strict=True)
    ]
    assert precision == pytest.approx(np.mean(hits))
