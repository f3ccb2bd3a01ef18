"""What is measured is what is served: the run, a user's view and the Calibrator give one list."""

import numpy as np
import pandas as pd
import pytest

import calibcore
from calibcore.experiment.configuration import Configuration
from calibcore.experiment.settings import Method
from calibcore.rerankers.registry import RERANKERS
from tests import made_up, plain
from tests.plain import ONE_SYSTEM, PAIR, TEXT, by_user

N_ITEMS = 60
SETTINGS = {
    "preset": ["standard", "paper"],
    "repeats": ["never", "allow"],
    "calibrate_on": ["genres", "genres", "popularity"],
    "profile_weights": ["rating", "uniform", "recency"],
    "half_life_days": [1.0, 365.0],
    "position_weights": ["uniform", "discounted"],
    "list_size": [1, 4, 9],
    "depth": [9, 15, 100],
    "min_rating": [0, 2],
    "divergences": ["KL", "HE", "CHI", "JS", "TV"],
    "weights": ["0.2", "0.9", "1", "VAR", "CGR"],
}
TARGETS = {
    "profile_weights": ["rating", "steps"],
    "half_life_steps": [1.0, 20.0],
    "last_items": [None, 1, 5],
    "blend_with": ["none", "population"],
}
# The two that suit only some data, or take long, are served in their own tests.
OTHERS = [name for name in RERANKERS if name not in ("LIN", "LOG", "FLOW", "EXACT")]
METHOD = {
    name: field.annotation.__args__ for name, field in Method.model_fields.items() if name != "nmf_init_high"
}


def drawn(choices, random):
    return {name: options[random.integers(len(options))] for name, options in choices.items()}


def rules(settings, random):
    size = settings["list_size"]
    name = "Horror" if settings["calibrate_on"] == "genres" else "tail"
    pinned = {"902": random.integers(size) + 1}
    return {"blocked": [1, 2, 5], "pinned": pinned, "at_least": {name: size // 2}}


def catalogue(random):
    """Some items have no class, some are not listed, and one that nobody rates has a class of its own."""
    items = made_up.films(1, N_ITEMS)[1]
    items.loc[random.random(N_ITEMS) < 0.2, "genres"] = ""
    unrated = pd.DataFrame({"item": [901, 902, 903], "title": "New", "genres": ["Western", "Drama", ""]})
    return pd.concat([items[items["item"] % 11 > 0], unrated])


def offers(users, random):
    """With seen, unrated and unknown items, repeats, ties, an odd score, and lists that are too short."""
    items = [*range(1, N_ITEMS + 1), 901, 902, 903, "new", "newer"]
    parts = []
    for user in users:
        size = random.choice([3, 20, 40])
        scores = np.append(random.uniform(0.1, 6, size - 1).round(1), 999)
        parts.append(pd.DataFrame({"user": user, "item": random.choice(items, size), "score": scores}))
    return pd.concat(parts).sample(frac=1, random_state=0).astype(TEXT)


def added_log(seed, random):
    """Adds the dataset "log". Returns its kind of feedback, its history, its test rows, and scores."""
    feedback = ["ratings", "plays", "clicks"][seed % 3]
    log = made_up.listens(40, N_ITEMS, seed).astype(TEXT)
    if feedback != "clicks":
        log["rating"] = random.integers(-1 if feedback == "ratings" else 0, 6, len(log))
    history, test = log[log.index % 4 > 0], log[log.index % 4 == 0]
    calibcore.add_dataset("log", history, catalogue(random), test, feedback=feedback)
    scores = offers(log["user"].unique(), random)
    return feedback, history, test, scores


@pytest.mark.parametrize(
    "seed",
    [
        *range(3),
        *(pytest.param(seed, marks=pytest.mark.whole_system) for seed in range(3, 9)),
        *(pytest.param(seed, marks=pytest.mark.exhaustive) for seed in range(9, 36)),
    ],
)
def test_the_run_the_users_view_and_the_calibrator_give_one_list(seed, tmp_path):
    random = np.random.default_rng(seed)
    feedback, history, _, scores = added_log(seed, random)
    scores.to_csv(tmp_path / "mine.csv", index=False)
    settings = drawn(SETTINGS, random) | {"method": drawn(METHOD, random) if seed % 4 else {}}
    settings |= drawn(TARGETS, random) if seed % 2 else {}
    settings |= rules(settings, random) if seed % 5 < 2 else {}
    settings |= {"smoothing": 0.3, "divergences": "KL" if seed % 2 else "CHI"} if seed % 5 == 2 else {}
    settings["tradeoffs"] = ["LIN", "LOG", OTHERS[seed % len(OTHERS)]]
    run = calibcore.run(
        "one", dataset="log", candidates=tmp_path / "mine.csv", recommenders="als", **settings
    )

    latest = history.assign(rating=history.get("rating", 1)).sort_values("timestamp")
    if feedback != "ratings":
        latest = latest[latest["rating"] > 0]
    latest = latest.groupby(PAIR).agg(
        {"rating": "last" if feedback == "ratings" else "sum", "timestamp": "max"}
    )
    for name, candidates in (("mine", scores), ("als", run.table("candidates", recommender="als"))):
        best = plain.top(candidates, 999).drop_duplicates(PAIR).set_index("item")
        requests = {
            user: (offered["score"], latest.loc[user, "rating"], latest.loc[user, "timestamp"])
            for user, offered in best.groupby("user")
            if user in latest.index
        }
        for calibration in run.grid.chosen_calibrations:
            chosen = Configuration(name, *calibration)
            measured = by_user(run.table("lists", **chosen._asdict()))
            run.calibrator(chosen).save(tmp_path / "calibrator.json")
            calibrator = calibcore.Calibrator.load(tmp_path / "calibrator.json")
            served = by_user(calibrator.rerank(candidates, history))
            assert len(measured) > 5
            assert {user: served[user] for user in measured} == measured
            for user in list(measured)[:2]:
                assert run.user(user, chosen).after["item"].tolist() == measured[user]
            for user, items in measured.items():
                assert calibrator.rerank_user(*requests[user]) == items


@pytest.fixture
def own_split(tmp_path):
    """A training and a test set without dislikes, and scores for the unseen items."""
    ratings, items = made_up.films()
    ratings = ratings.astype(TEXT)
    train, test = ratings[ratings.index % 3 > 0], ratings[ratings.index % 3 == 0]
    return train, test, items, plain.without(plain.popular_for_all(train, train["user"]), train)


def run_of(scores, tmp_path, name="one", **settings):
    scores.to_csv(tmp_path / "mine.csv", index=False)
    return calibcore.run(name, dataset="own", candidates=tmp_path / "mine.csv", **ONE_SYSTEM | settings)


def test_items_without_a_class_and_new_releases_hold_their_positions(own_split, tmp_path):
    train, test, items, scores = own_split
    blanked = set(items["item"][::5].astype(str))
    calibcore.add_dataset("own", train, items.assign(genres=items["genres"].mask(items.index % 5 == 0)), test)
    releases = plain.top(scores, 2).groupby("user", as_index=False)["score"].mean().assign(item="new")
    scores = pd.concat([scores, releases])
    run = run_of(scores, tmp_path)

    assert plain.uncalibrated_map(run, "mine") == pytest.approx(
        plain.mean_average_precision(plain.top(scores), test)
    )
    before, after = by_user(plain.top(scores)), by_user(run.table("lists", weight=0.5))
    held = blanked | {"new"}
    assert before != after
    for user, listed in after.items():
        assert [item if item in held else None for item in listed] == [
            item if item in held else None for item in before[user]
        ]
        assert listed[1] == "new"
    view = run.user("1", ("mine", "LIN", "KL", 0.5))
    assert view.genres[["target", "after"]].sum().tolist() == pytest.approx([1, 1])
    assert (
        view.reasons["position"].tolist() == view.after["position"][~view.after["item"].isin(held)].tolist()
    )
    share = train["item"].isin(blanked).mean()
    assert f"Items without a class: 28, with {share:.1%} of the training rows" in " ".join(run.caveats)
    assert "160 name items that the dataset does not know" in " ".join(run.caveats)

    paper = run_of(scores, tmp_path, "paper", preset="paper")
    assert held.isdisjoint(paper.table("lists")["item"])
    assert paper.table("profiles")["size"].sum() == (~train["item"].isin(blanked)).sum()


def test_lists_depend_only_on_the_order_of_the_scores(own_split, tmp_path):
    train, test, items, scores = own_split
    calibcore.add_dataset("own", train, items, test)
    scores = plain.top(scores, 30)
    run = run_of(scores, tmp_path, depth=30)
    place = scores.groupby("user").cumcount()
    for odd in (
        scores["score"].mask(place == 29, -999),
        scores["score"].mask(place == 0, 1e6),
        1 / (1 + np.exp(-scores["score"] / 20)),
    ):
        served = run.calibrator(("mine", "LIN", "KL", 0.5)).rerank(scores.assign(score=odd), train)
        assert by_user(served) == by_user(run.table("lists", weight=0.5)) != by_user(plain.top(scores))


def test_noise_in_estimates_of_ratings_does_not_order_their_ties(films, tmp_path):
    grid = made_up.GRID | {"recommenders": "user-knn", "splits": 1, "min_rating": 4, "min_user": 3}
    run, chosen = calibcore.run("knn", **grid), Configuration("user-knn", "LIN", "KL", "0.3")
    candidates = run.table("candidates")
    assert candidates.duplicated(["user", "score"]).sum() > 300
    noisy = candidates.assign(
        score=candidates["score"] + np.random.default_rng(0).normal(0, 1e-14, len(candidates))
    )
    served = run.calibrator(chosen).rerank(noisy, plain.read(calibcore.split(tmp_path / "splits", **grid)[0]))
    assert by_user(served) == by_user(run.table("lists", **chosen._asdict()))


def test_log_probabilities_are_refused_where_scores_weigh_a_list(own_split, tmp_path):
    train, test, items, scores = own_split
    calibcore.add_dataset("own", train, items, test)
    logged = scores.assign(score=np.log(scores["score"] / 1000))
    with pytest.raises(calibcore.InputError, match="100% of mine's top scores are not positive"):
        run_of(logged, tmp_path, preset="paper")
    assert (run_of(logged, tmp_path).curves()["mace"] > 0.01).all()
    some = scores.mask(scores["user"].astype(int) <= 40, logged)
    assert (
        run_of(some, tmp_path, "some", preset="paper").ranking()["warning"][0].startswith("25% of top scores")
    )
