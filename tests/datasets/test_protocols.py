"""Leave-one-out, k-fold and validation sets, read from the files that are handed out."""

import pandas as pd
import pytest

import calibcore
from calibcore.planning.plan import make_plan
from tests import made_up, plain
from tests.plain import ONE_SYSTEM, PAIR, TEXT

ALL_ROWS = {"dataset": "films", "min_rating": 0, "min_user": 0, "min_item": 0}
LIKED = ALL_ROWS | {"min_rating": 3}
WAYS = ["random", "time", "date", "leave-one-out", "k-fold"]
RATINGS = made_up.films()[0].astype(TEXT)


@pytest.fixture(autouse=True)
def in_a_folder(films, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pairs(rows):
    return set(zip(rows["user"], rows["item"], strict=True))


def handed_out(folder, **settings):
    return {path.stem: plain.read(path) for path in calibcore.split(folder, **settings)}


def times_of(rows):
    return rows[PAIR].merge(RATINGS).groupby("user")["timestamp"]


def test_leave_one_out_tests_the_latest_item_and_validates_the_one_before():
    files = handed_out("out", **ALL_ROWS, split_by="leave-one-out", validation_share=0.1)
    age = RATINGS.groupby("user")["timestamp"].rank(ascending=False)
    assert len(files) == 4
    assert pairs(files["test-1"]) == pairs(RATINGS[age == 1])
    assert pairs(files["validation-1"]) == pairs(RATINGS[age == 2])
    assert pairs(files["train-1"]) == pairs(RATINGS[age > 2])


def test_leave_one_out_without_times_draws_an_item_for_each_split():
    calibcore.add_dataset("timeless", RATINGS.drop(columns="timestamp"), made_up.films()[1])
    files = handed_out("out", **ALL_ROWS | {"dataset": "timeless"}, split_by="leave-one-out", splits=2)
    for number in (1, 2):
        assert sorted(files[f"test-{number}"]["user"]) == sorted(RATINGS["user"].unique())
        assert pairs(files[f"train-{number}"]) == pairs(RATINGS) - pairs(files[f"test-{number}"])
    assert len(pairs(files["test-1"]) & pairs(files["test-2"])) < 20


def test_leave_one_out_of_a_log_trains_on_nothing_after_the_item_was_first_met():
    log = made_up.listens().astype(TEXT)
    calibcore.add_dataset("music", log, made_up.films()[1])
    files = handed_out("out", **ALL_ROWS | {"dataset": "music"}, split_by="leave-one-out")
    newest = log.sort_values("timestamp").drop_duplicates(PAIR).groupby("user").tail(1)
    earlier = log[log["timestamp"] < log["user"].map(newest.set_index("user")["timestamp"])]
    assert pairs(files["test-1"]) == pairs(newest)
    assert files["train-1"].set_index(PAIR)["rating"].to_dict() == earlier.value_counts(PAIR).to_dict()


def test_k_fold_tests_every_row_once_in_even_parts():
    files = handed_out("out", **ALL_ROWS, split_by="k-fold")
    tests = pd.concat([files[f"test-{fold}"].assign(fold=fold) for fold in range(1, 6)])
    assert (len(tests), pairs(tests)) == (len(RATINGS), pairs(RATINGS))
    sizes = pd.crosstab(tests["user"], tests["fold"])
    assert (sizes.max(axis=1) - sizes.min(axis=1)).max() == 1
    for fold in range(1, 6):
        assert pairs(files[f"train-{fold}"]) == pairs(RATINGS) - pairs(files[f"test-{fold}"])


@pytest.mark.parametrize("split_by", WAYS)
def test_validation_rows_come_out_of_training_and_leave_the_test_rows_alone(split_by):
    whole = handed_out("whole", **LIKED, split_by=split_by)
    carved = handed_out("carved", **LIKED, split_by=split_by, validation_share=0.2)
    train, validation = carved["train-1"], carved["validation-1"]
    assert carved["test-1"].equals(whole["test-1"])
    assert pairs(train) | pairs(validation) == pairs(whole["train-1"])
    assert not pairs(validation) & (pairs(train) | pairs(carved["exclude-1"]))
    sizes = whole["train-1"]["user"].value_counts()
    if split_by == "date":
        assert len(validation) == sizes.sum() // 5
        assert times_of(train).max().max() < times_of(validation).min().min()
    else:
        share = 0 if split_by == "leave-one-out" else 0.2
        expected = (sizes * share + 1e-9).astype(int).clip(lower=1)
        assert validation["user"].value_counts().to_dict() == expected.to_dict()
    if split_by in ("time", "leave-one-out"):
        assert (times_of(train).max() < times_of(validation).min()).all()


@pytest.mark.parametrize("split_by", ["random", "leave-one-out"])
def test_one_file_of_candidates_is_measured_on_validation_rows_and_on_test_rows(split_by):
    files = handed_out("out", **LIKED, split_by=split_by, splits=1, validation_share=0.2)
    train = files["train-1"]
    offer = plain.without(plain.popular_for_all(train, train["user"]), files["exclude-1"])
    offer.assign(split=1).to_csv("mine.csv", index=False)
    settings = {"candidates": "mine.csv", "hand_out": "out", "recommenders": "popularity", **ONE_SYSTEM}

    validated = calibcore.run("validated", measured_on="validation", **settings)
    assert plain.uncalibrated_map(validated, "mine") == pytest.approx(
        plain.mean_average_precision(plain.top(offer), files["validation-1"])
    )
    tested = calibcore.run("tested", **settings)
    for name in ("mine", "popularity"):
        assert not pairs(tested.table("candidates", recommender=name)) & pairs(files["validation-1"])
    allowed = plain.without(offer, files["validation-1"])
    if split_by == "leave-one-out":  # so are the dislikes that came between the two items
        disliked = RATINGS[RATINGS["rating"] < 3]
        is_known = disliked["timestamp"] < disliked["user"].map(times_of(files["test-1"]).min())
        allowed = plain.without(allowed, disliked[is_known])
    assert plain.uncalibrated_map(tested, "mine") == pytest.approx(
        plain.mean_average_precision(plain.top(allowed), files["test-1"])
    )


def test_a_run_on_validation_rows_is_the_same_whatever_the_test_rows_are():
    curves = []
    for name, test in (("one", RATINGS.iloc[::8]), ("other", RATINGS.iloc[4::8])):
        calibcore.add_dataset(name, RATINGS[RATINGS.index % 4 > 0], made_up.films()[1], test)
        settings = {"validation_share": 0.2, "measured_on": "validation", **ONE_SYSTEM}
        curves.append(calibcore.run(name, dataset=name, recommenders="ease", **settings).curves())
    assert curves[0]["map"].min() > 0
    pd.testing.assert_frame_equal(*curves)


def test_a_model_that_left_the_validation_rows_out_is_refused():
    files = handed_out("out", **LIKED, splits=1, validation_share=0.2)
    seen = pd.concat([files["train-1"], files["validation-1"]])
    offer = plain.without(plain.popular_for_all(seen, seen["user"]), seen)
    offer.assign(split=1).to_csv("mine.csv", index=False)
    with pytest.raises(calibcore.InputError, match="no validation item among its candidates"):
        calibcore.run("mine", candidates="mine.csv", hand_out="out", measured_on="validation")


def test_a_hand_out_of_folds_binds_their_number():
    files = handed_out("out", **LIKED, split_by="k-fold", splits=3)
    made_up.scores_for(files["train-1"]).assign(split=1).to_csv("mine.csv", index=False)
    with pytest.raises(calibcore.InputError, match="asks for splits 2"):
        calibcore.run("mine", candidates="mine.csv", hand_out="out", splits=2)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"measured_on": "validation"}, "no validation rows to measure on"),
        ({"validation_share": 1}, "validation_share: input should be less than 1"),
        ({"split_by": "k-fold", "splits": 1}, "at least 2 under k-fold"),
    ],
)
def test_protocols_that_cannot_work_are_refused(settings, message):
    with pytest.raises(calibcore.InputError, match=message):
        calibcore.run("odd", **LIKED, **settings)


def keys_of(**settings):
    return make_plan(calibcore.Grid.of(LIKED | {"recommenders": ["svd", "ease"]} | settings)).keys


def test_each_protocol_has_keys_of_its_own():
    protocols = [{"split_by": way} for way in WAYS] + [{"split_by": "k-fold", "splits": 4}]
    uses = [{}, {"validation_share": 0.1}, {"validation_share": 0.1, "measured_on": "validation"}]
    keys = [keys_of(**protocol, **use) for protocol in protocols for use in uses]
    assert len({one.split_keys[0] for one in keys}) == len(keys)
    assert len({one.fit_keys[0]["svd"] for one in keys}) == len(keys)


@pytest.mark.parametrize(("preset", "cut"), [("standard", ["svd", "ease"]), ("paper", ["svd"])])
def test_fit_keys_are_equal_where_fewer_candidates_are_the_first_of_more(preset, cut):
    settings = {"preset": preset, "splits": 1, "recommenders": ["svd", "ease"], **ONE_SYSTEM}
    few, many = (keys_of(**settings, depth=depth) for depth in (12, 30))
    assert [name for name, key in few.fit_keys[0].items() if key == many.fit_keys[0][name]] == cut
    assert not set(few.candidates_keys[0].values()) & set(many.candidates_keys[0].values())
    few, many = (calibcore.run(f"top {depth}", **LIKED, **settings, depth=depth) for depth in (12, 30))
    for name in ("svd", "ease"):
        first = many.table("candidates", recommender=name).groupby("user").head(12).reset_index(drop=True)
        assert first.equals(few.table("candidates", recommender=name)) == (name in cut)
