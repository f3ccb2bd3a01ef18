"""Runs on the same splits are compared on what they measure alike."""

import pandas as pd
import pytest
from scipy import stats

import calibcore
from calibcore.analysis.comparison import compare
from calibcore.experiment.configuration import Configuration
from calibcore.metrics.names import USER_METRICS
from tests import made_up
from tests.ui.result_pages import opened

EASE = Configuration("ease", "LIN", "KL", "0.3")
SMALL = made_up.GRID | {
    "recommenders": ["ease"],
    "tradeoffs": ["LIN"],
    "divergences": ["KL"],
    "weights": [0.3],
}
ASKED = [*USER_METRICS, "lost_interests", "diversity", "novelty"]
OF_CALIBRATION = {"mace", "mrmc", "miscalibration"}


def means_at(run, position, metrics):
    rows = run.table("positions", metrics=metrics, **EASE._asdict())
    return rows[rows["position"] == position][metrics].mean().tolist()


@pytest.mark.parametrize(
    ("changes", "left_out", "reason"),
    [
        (
            {"calibrate_on": "country"},
            {*OF_CALIBRATION, "lost_interests", "diversity"},
            "(genres and country)",
        ),
        ({"profile_weights": "uniform"}, {*OF_CALIBRATION, "lost_interests"}, "(rating and uniform)"),
        ({"position_weights": "discounted"}, OF_CALIBRATION, "position_weights (uniform and discounted)"),
        ({"method": {"map": "mean-precision"}}, {"map"}, "map (average-precision and mean-precision): MAP."),
        ({"list_size": 4, "depth": 20, "smoothing": 0.2}, set(), "measured up to position 4"),
    ],
)
def test_what_is_alike_is_compared_and_the_rest_is_named(base, changes, left_out, reason):
    other = calibcore.run("other", **SMALL | changes)
    comparison = compare([(base._results, EASE), (other._results, EASE)], ASKED)
    kept = [name for name in ASKED if name not in left_out]
    table = comparison.differences
    assert table["metric"].tolist() == kept
    assert reason in " ".join(comparison.notes)
    for column, run in (("before", base), ("after", other)):
        assert table[column].tolist() == pytest.approx(means_at(run, other.grid.list_size, kept), abs=1e-6)


def test_the_page_says_what_it_leaves_out_and_the_user_page_takes_no_such_run(base):
    other = calibcore.run("other", **SMALL, calibrate_on="country")
    both = "configurations=ease/LIN/KL/0.3&configurations=other/ease/LIN/KL/0.45"
    page = opened(f"compare?run=base&also=other&{both}&more=gini")
    assert page.table("comparison")["metric"].tolist() == ["map", "ndcg", "recall", "gini"]
    assert "Left out, because the runs differ in calibrate_on (genres and country): MACE, MRMC," in page.text
    assert "does not offer: Set against" in opened("user?run=base&against=other/ease/LIN/KL/0.3").text
    with pytest.raises(
        calibcore.InputError, match="cannot be compared on mace: the runs differ in calibrate_on"
    ):
        compare([(base._results, EASE), (other._results, EASE)], "mace")


def test_any_metric_at_a_cutoff_with_wilcoxons_test(base):
    pair = [(base._results, one) for one in (EASE.uncalibrated, EASE)]
    names = ["precision", "popularity_lift", "gini"]
    table = compare(pair, names, 5, "wilcoxon").differences.set_index("metric")
    assert table["after"].tolist() == pytest.approx(means_at(base, 5, names))
    first, second = (
        (one["precision"] * 10).round() for one in compare(pair, "precision", 5).per_user
    )  # each user's hits on both splits
    assert table.loc["precision", "p"] == pytest.approx(stats.wilcoxon(second, first).pvalue)
    assert table["p_holm"].min() == pytest.approx(2 * table["p"].min(), abs=0)
    assert table.loc["gini", ["low", "p", "p_holm"]].isna().all()
    assert pd.notna(compare(pair, "gini").differences["difference"]).all()
    with pytest.raises(calibcore.InputError, match="have 10 items, so there is no map@11"):
        compare(pair, cutoff=11)
