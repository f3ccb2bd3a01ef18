"""The recommenders that `implicit` and Surprise fit, against those libraries used directly."""

import numpy as np
import pandas as pd
import pytest
import surprise
from implicit.cpu.bpr import BayesianPersonalizedRanking
from scipy.sparse import csr_matrix

import calibcore
from calibcore.recommenders.registry import ALGORITHMS
from calibcore.recommenders.training import Training
from tests import made_up, plain
from tests.oracle import surprise_trainset
from tests.plain import ONE_SYSTEM
from tests.recommenders.test_algorithms import SEED, estimates, random_ratings, sparse

RATINGS = random_ratings([0.5, 2, 3, 4.5, 5], shape=(30, 25))
TRAINING = Training.of(sparse(RATINGS))
NEIGHBOURS = {
    "knn-with-means": surprise.KNNWithMeans,
    "knn-with-z-score": surprise.KNNWithZScore,
    "knn-baseline": surprise.KNNBaseline,
}
DATA = {"dataset": "films", "min_rating": 0, "min_user": 0, "min_item": 0, "splits": 1}


def assert_equals(model, name, **changes):
    model.fit(surprise_trainset(TRAINING))
    expected = [
        [model.predict(user, item, clip=False).est for item in range(TRAINING.n_items)]
        for user in range(TRAINING.n_users)
    ]
    np.testing.assert_allclose(estimates(name, TRAINING, **changes), expected, rtol=0, atol=1e-12)


def test_every_algorithm_of_surprise_has_a_name():
    from_surprise = {
        name
        for name in surprise.__all__
        if surprise.AlgoBase in getattr(getattr(surprise, name), "__mro__", [])[1:]
    }
    with_other_names = {"KNNBasic"}
    names = {name.replace("-", "") for name in ALGORITHMS}
    assert {name for name in from_surprise if name.lower() not in names} == with_other_names


@pytest.mark.parametrize(("name", "kind"), [*NEIGHBOURS.items(), ("baseline-only", surprise.BaselineOnly)])
def test_the_defaults_are_those_of_surprise(name, kind):
    assert_equals(kind(), name)


@pytest.mark.parametrize("similarity", ["cosine", "pearson", "pearson_baseline"])
@pytest.mark.parametrize("name", NEIGHBOURS)
def test_parameters_reach_surprises_neighbourhood_models(name, similarity):
    shared = {"user_based": False, "min_support": 3, "shrinkage": 5}
    model = NEIGHBOURS[name](k=4, min_k=2, sim_options={"name": similarity, **shared})
    assert_equals(model, name, k=4, min_k=2, similarity=similarity, **shared)


def test_parameters_reach_surprises_baselines():
    options = {"n_epochs": 2, "reg_u": 0.5, "reg_i": 0}
    assert_equals(surprise.BaselineOnly(bsl_options=options), "baseline-only", **options)
    assert_equals(surprise.KNNBaseline(bsl_options=options), "knn-baseline", **options)


def test_ratings_of_zero_under_surprises_cosine_get_a_clear_error():
    zeros = Training.of(TRAINING.by_user.with_values(np.floor(TRAINING.by_user.value / 5)))
    with pytest.raises(calibcore.InputError, match="Choose another similarity"):
        estimates("knn-with-means", zeros, similarity="cosine")


def test_the_normal_predictors_draws_follow_from_the_seed_and_the_user():
    model = surprise.NormalPredictor().fit(surprise_trainset(TRAINING))
    np.random.seed([SEED, 3])
    expected = [model.predict(3, item, clip=False).est for item in range(TRAINING.n_items)]
    np.testing.assert_allclose(estimates("normal-predictor", TRAINING)[3], expected)
    fit = ALGORITHMS["normal-predictor"].fit
    np.testing.assert_allclose(fit(TRAINING, SEED).scores(np.array([9, 3]))[1], expected)
    assert not np.allclose(fit(TRAINING, SEED + 1).scores(np.array([3]))[0], expected)


def test_a_run_has_the_candidates_that_implicits_bpr_recommends(films, tmp_path):
    values = {"factors": 8, "iterations": 30, "learning_rate": 0.05}
    train = pd.read_csv(calibcore.split(tmp_path / "splits", **DATA, seed=5)[0])
    users, items = (pd.Categorical(train[name]) for name in ("user", "item"))
    matrix = csr_matrix((np.ones(len(train)), (users.codes, items.codes)))
    model = BayesianPersonalizedRanking(num_threads=1, random_state=5, **values)
    model.fit(matrix, show_progress=False)
    best, scores = model.recommend(np.arange(matrix.shape[0]), matrix, N=10)

    recommenders = [{"algorithm": "bpr", "parameters": values}]
    run = calibcore.run("bpr", **DATA, **ONE_SYSTEM, seed=5, depth=10, recommenders=recommenders)
    found = run.table("candidates")
    assert found["item"].astype(int).tolist() == items.categories[best.ravel()].tolist()
    np.testing.assert_allclose(found["score"], scores.ravel(), atol=1e-5)


def test_bpr_follows_its_seed():
    first, again, other = (
        ALGORITHMS["bpr"].fit(TRAINING, seed, iterations=5).scores(np.arange(30)) for seed in (0, 0, 1)
    )
    assert (first == again).all()
    assert not np.allclose(first, other)


def test_a_bpr_that_diverges_is_named_as_failed(films):
    wild = {"name": "wild", "algorithm": "bpr", "parameters": {"learning_rate": 1000, "iterations": 5}}
    run = calibcore.run("one", **DATA, **ONE_SYSTEM, recommenders=["popularity", wild])
    assert run.table("fits").set_index("recommender")["failed"].to_dict() == {
        "popularity": False,
        "wild": True,
    }


def test_a_name_on_the_command_line_equals_surprises_model_from_python(films, cli):
    options = [word for name, value in DATA.items() for word in (f"--{name.replace('_', '-')}", value)]
    assert (
        cli("run", "--name", "named", *options, "--recommenders", "baseline-only", "--weights", "0")[0] == 0
    )
    models = {"baseline-only": surprise.BaselineOnly(verbose=False)}
    given = calibcore.run("given", **DATA, **ONE_SYSTEM, models=models)
    pd.testing.assert_frame_equal(calibcore.open_run("named").table("candidates"), given.table("candidates"))


def test_a_users_file_keeps_the_name_bpr(films, tmp_path):
    train = plain.read(calibcore.split(tmp_path / "splits", **DATA)[0])
    made_up.scores_for(train).assign(split=1).to_csv(tmp_path / "bpr.csv", index=False)
    settings = {"candidates": tmp_path / "bpr.csv", **DATA, **ONE_SYSTEM}
    assert [(one.name, one.algorithm) for one in calibcore.run("own", **settings).grid.entries] == [
        ("bpr", "file")
    ]
    with pytest.raises(calibcore.InputError, match="two recommenders are called bpr"):
        calibcore.run("both", recommenders="bpr", **settings)
