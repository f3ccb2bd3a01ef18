"""The protocol by hand, and what the intervals and the deploy promise claim, by seeded simulation."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from calibcore.stats import bootstrap
from calibcore.stats.constraint import Constraint, Feasibility, feasibility, finer_configurations
from calibcore.stats.groups import correlations, gaps, group_means, group_users
from calibcore.stats.paired import differences, holm, p_value
from calibcore.stats.protocol import per_map, rank_systems
from calibcore.stats.uncertainty import score_uncertainty

COLUMNS = ["recommender", "tradeoff", "divergence", "map", "mace", "mrmc"]


def replicates(values, seed):
    return bootstrap.replicate_means(np.ones(len(values)), lambda users: values[users], seed).astype(float)


def uncertainty(accuracy, error, seed):
    means = replicates(np.hstack([accuracy, error]), seed)
    return score_uncertainty(per_map(*np.hsplit(means, 2)[::-1]))


def users_of(random, true_maps, n=400):
    """Skewed accuracy with many zeros, as MAP has, and a part that a user's systems share."""
    shared = random.exponential(size=(n, 1))
    return true_maps * shared * 2 * (random.random((n, len(true_maps))) < 0.5), random.uniform(
        0.1, 0.5, (n, len(true_maps))
    )


def test_the_protocol_by_hand():
    rows = [
        ("a", 0.1, 0.1, 0.3),
        ("a", 0.3, 0.1, 0.5),
        ("none", 0, 0, 0),
        ("b", 0.5, 0.25, 0.5),
        ("c", 0.2, 0.2, 0.3),
    ]
    ranking = rank_systems(
        pd.DataFrame([(name, "LIN", "KL", *rest) for name, *rest in rows], columns=COLUMNS)
    )
    assert ranking["recommender"].tolist() == ["b", "a", "c", "none"]
    assert ranking["rank"].tolist() == [1, 2, 2, 4]
    assert ranking.loc[1, ["cce", "cmc", "score"]].tolist() == pytest.approx([0.5, 2, 2.5])
    assert ranking["score"].iloc[-1] == np.inf


def test_resamples_are_seeded_and_have_the_right_spread_across_blocks(monkeypatch):
    monkeypatch.setattr(bootstrap, "_BLOCK", 64)
    values = np.sort(np.random.default_rng(0).normal(size=(500, 1)), axis=0)  # blocks differ a lot
    means = replicates(values, 1)
    assert (means == replicates(values, 1)).all()
    assert means[0, 0] == pytest.approx(values.mean(), abs=1e-6)
    assert means[1:].std() == pytest.approx(values.std() / 500**0.5, rel=0.08)


def test_copies_share_the_win_equally():
    accuracy, error = users_of(np.random.default_rng(0), np.array([0.2, 0.1]))
    table = uncertainty(accuracy[:, [0, 0, 1, 0]], error[:, [0, 0, 1, 0]], 0)
    assert table["win_probability"].tolist() == pytest.approx([1 / 3, 1 / 3, 0, 1 / 3])
    assert table["ties_winner"].tolist() == [True, True, False, True]


def test_a_clearly_better_system_takes_nearly_all_and_one_without_hits_none():
    table = uncertainty(*users_of(np.random.default_rng(1), np.array([0.1, 0.2, 0.1, 0.0])), 0)
    assert table["win_probability"][1] > 0.99
    assert table["ties_winner"].tolist() == [False, True, False, False]
    assert table.isna().sum().loc[lambda blanks: blanks > 0].to_dict() == {"gap_low": 1, "gap_high": 1}


def test_a_gap_is_blank_where_some_resample_has_no_hit():
    scores = np.exp(np.random.default_rng(0).normal([0, 1, 2], 0.1, (1001, 3)))
    scores[500, 2] = np.inf
    assert score_uncertainty(scores)["gap_low"].isna().tolist() == [False, False, True]
    scores[500, 0] = np.inf
    assert score_uncertainty(scores)["gap_high"].isna().tolist() == [False, True, True]


def test_intervals_cover_about_95_percent_and_equals_are_rarely_told_apart():
    random, true_maps, covered, told_apart = np.random.default_rng(2), np.full(6, 0.2), [], []
    for seed in range(300):
        table = uncertainty(*users_of(random, true_maps), seed)
        covered += ((table["score_low"] <= 0.3 / 0.2) & (table["score_high"] >= 0.3 / 0.2)).tolist()
        told_apart.append(not table["ties_winner"].all())
    assert np.mean(covered) == pytest.approx(0.95, abs=0.02)
    assert np.mean(told_apart) == pytest.approx(0.05, abs=0.03)


@pytest.mark.parametrize("constraint", [Constraint(), Constraint(min_gain=0.1)], ids=["accuracy", "mirrored"])
def test_the_promise_holds_on_unseen_users_where_a_plain_pick_breaks_it(constraint):
    random, n = np.random.default_rng(3), 200
    loss, gain = np.linspace(0, 0.15, 31), np.linspace(0, 0.3, 31)  # true, relative to configuration 0
    broken, plainly_broken, chosen = [], [], []
    for seed in range(200):
        noise = random.normal(size=(2, n, 31)) * np.array([0.15, 0.4])[:, None, None] * (loss > 0)
        accuracy, error = random.exponential(0.2, (2, n, 1)) * (1 - np.stack([loss, gain])[:, None] + noise)
        means = np.hsplit(replicates(np.hstack([accuracy, error]), seed), 2)
        for record, rows in ((plainly_broken, slice(1)), (broken, slice(None))):
            best = feasibility([means[0][rows], means[1][rows]], 0, constraint).best
            record.append(gain[best] < 0.1 - 1e-9 if constraint.min_gain else loss[best] > 0.05 + 1e-9)
        chosen.append(best)
    assert np.mean(broken) <= 0.05
    assert np.mean(plainly_broken) > 0.25
    assert np.median(chosen) > 0  # it does not keep its promise by never calibrating


@pytest.mark.parametrize(
    ("accuracy", "miscalibration", "best"),
    [
        ([0.2, 0.195, 0.193], [0.5, 0.3, 0.2], 2),
        ([0.2, 0.195, 0.193], [0.5, 0.5 - 1e-8, 0.499], 0),  # no gain to speak of
        ([0.0, 0.0, 0.0], [0.5, 0.3, 0.2], 0),
        ([0.0, 0.1, 0.0], [0.5, 0.3, 0.2], 1),
    ],
)
def test_a_configuration_needs_hits_and_a_gain(accuracy, miscalibration, best):
    assert feasibility(np.array([[accuracy], [miscalibration]]), 0, Constraint()).best == best


def test_weights_are_refined_where_the_curve_crosses_the_limit():
    configurations = pd.DataFrame(
        {"recommender": "a", "tradeoff": "LIN", "divergence": "CHI", "weight": ["0.0", "0.1", "0.2", "VAR"]}
    )
    finer = finer_configurations(
        configurations,
        Feasibility(np.array([1.0, -1, -2, -3]), np.array([0.4, 0.2, 0.1, 0.1]), np.ones(4, bool)),
        is_quick=[True] * 4,
    )
    assert finer["weight"].tolist() == ["0.001", "0.002", "0.005", "0.01", "0.02", "0.03", "0.05", "0.07"]


def test_paired_differences_agree_with_scipy():
    random = np.random.default_rng(0)
    before = pd.DataFrame({"map": random.random(50), "mrmc": random.random(50)})
    after = before + random.normal(0.02, 0.1, (50, 2))
    table = differences(before, after).set_index("metric")
    expected = stats.ttest_rel(after["map"], before["map"])
    assert table.loc["map", ["low", "high"]].tolist() == pytest.approx(list(expected.confidence_interval()))
    assert table["helped"].tolist() == [
        (after["map"] > before["map"]).mean(),
        (after["mrmc"] < before["mrmc"]).mean(),
    ]
    assert p_value(before["map"], before["map"]) == 1
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])).tolist() == pytest.approx([0.09, 0.04, 0.09, 0.6])


@pytest.mark.parametrize("n_users", [8, 40, 400])
def test_both_paired_tests_agree_with_scipy_through_float32_noise(n_users):
    random = np.random.default_rng(n_users)
    hits = random.integers(0, 6, n_users)
    more_hits = hits + random.integers(-2, 4, n_users)
    before, after = (pd.Series((one / 10).astype(np.float32), dtype=float) for one in (hits, more_hits))
    assert p_value(before, after) == pytest.approx(stats.ttest_rel(more_hits, hits).pvalue, rel=1e-4)
    assert p_value(before, after, "wilcoxon") == pytest.approx(stats.wilcoxon(more_hits, hits).pvalue)
    assert p_value(before, before, "wilcoxon") == 1
    with pytest.raises(ValueError, match=r"no test z\. Choose from t, wilcoxon"):
        p_value(before, after, "z")


def test_groups_by_hand():
    trait = pd.Series([0.0] * 10 + [0.4] * 10 + [1.0, 3.0])
    values = pd.DataFrame({"svd": [1.0] * 10 + [2.0, 4.0] * 5 + [5.0, 9.0]})
    grouping = group_users(trait, bins=10)
    means = group_means(grouping, values)
    assert means[["label", "users", "mean"]].to_numpy().tolist() == [
        ["0 to 0.3", 10, 1],
        ["0.3 to 0.6", 10, 3],
        ["0.9 to 1.2", 1, 5],
        ["2.7 to 3", 1, 9],
    ]
    assert means["high"][1] == pytest.approx(3 + stats.t.ppf(0.975, 9) / 3)
    expected = [stats.pearsonr(trait, values["svd"])[0], stats.pearsonr([0, 0.4, 1, 3], [1, 3, 5, 9])[0]]
    assert correlations(grouping, values).loc["svd"].tolist() == pytest.approx(expected)
    assert gaps(means).iloc[0].tolist() == ["svd", "0 to 0.3", "0.3 to 0.6", 2]
    assert (
        group_users(pd.Series(np.arange(100.0) ** 3), 4, quantiles=True)
        .users["group"]
        .value_counts()
        .tolist()
        == [25] * 4
    )
    assert group_users(pd.Series(["18", "1", "56", "1"])).labels == ("1", "18", "56")
