"""The extra metrics by hand and against plain pandas, whether a run holds them or not."""

import io

import numpy as np
import pandas as pd
import pytest

import calibcore
from calibcore.calibration.items import Items
from calibcore.calibration.problem import NO_PICK, ListSettings, problem_of
from calibcore.metrics.catalogue import Catalogue
from calibcore.metrics.lists import Lists
from calibcore.metrics.names import CONFIGURATION
from calibcore.metrics.registry import METRICS
from calibcore.metrics.tally import Tally
from calibcore.ragged import Ragged
from tests import made_up

BOTH = ["novelty", "gini"]


def tallied(names, *blocks):
    """Items 0 to 3 have eight, four, two and no users. The last has no class either."""
    histories = Ragged.from_lengths([3, 3, 2, 2, 1, 1, 1, 1], np.array([0, 1, 2] * 2 + [0, 1] * 2 + [0] * 4))
    classes = Ragged.from_lengths([1, 1, 2, 0], np.array([0, 1, 0, 1]), np.array([1, 1, 0.5, 0.5]))
    items = Items(("a", "b"), classes, 0.0, np.zeros(4))
    catalogue = Catalogue(histories, classes, None, None)
    everyone = np.concatenate([list(block) for block in blocks])
    tally = Tally({name: METRICS[name] for name in names}, catalogue, everyone, n_lists=1, n_cutoffs=2)
    for block in blocks:
        users = np.array(list(block))
        offered = Ragged.from_lengths([4] * len(users), np.tile(np.arange(4), len(users)))
        test = Ragged.from_lengths([1] * len(users), np.full(len(users), 3))
        settings = ListSettings(2, 4, False, "rank", False, "uniform", False)
        problem = problem_of(histories.take(users), offered, items, settings)
        picks = np.array(list(block.values()))[:, None]
        tally.add(Lists(users, problem, picks, test, items, np.array([1, 2])))
    return {name: means[0].tolist() for name, means in tally.means().items()}


def test_by_hand_with_a_short_list_and_an_item_that_nobody_has():
    expected = {
        "novelty": [1 / 3, (1 + 1.5 + 1) / 3],  # the items hold 0, 1, 2 and 3 bits
        "gini": [4 / 9, 2 / 12],  # the three training items are listed 2, 1, 0 and then 2, 1, 1 times
        "hit_rate": [0, 1 / 3],
        "average_popularity": [20 / 3, (5 + 4.5 + 4) / 3],
        "long_tail": [0, (0.5 + 0.5 + 0) / 3],  # item 0 is the head, and item 1 the middle
        "popularity_lift": [20 / (14 / 3 + 6 + 8) - 1, 13 / (14 / 3 + 6 + 8) - 1],
        "diversity": [0, (1 - 0.5**0.5 + 1 + 0) / 3],
    }
    means = tallied(expected, {0: [0, 2], 2: [0, 3]}, {4: [1, NO_PICK]})
    assert means == {name: pytest.approx(values) for name, values in expected.items()}


def test_upd_by_hand_weighs_tastes_alike():
    # User 0 is niche, with a third in each class. Users 4 and 5 have only the head, and get all or none.
    of_niche = (np.log2(1.5) + (np.log2(0.5) + 2) / 3) / 2
    means = tallied(["upd"], {0: [0, NO_PICK], 4: [0, NO_PICK], 5: [1, 2]})
    assert means["upd"][1] == pytest.approx((of_niche + (0 + 1) / 2) / 2)


def plain(lists, train):
    counts = train["item"].value_counts()
    bits = -np.log2(lists["item"].map(counts) / train["user"].nunique())
    exposure = lists["item"].value_counts().reindex(counts.index, fill_value=0).to_numpy()
    gaps = np.abs(exposure[:, None] - exposure).mean()
    return [bits.groupby(lists["user"]).mean().mean(), gaps / 2 / exposure.mean()]


def test_stored_and_recomputed_values_equal_plain_pandas(base, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("calibcore.analysis.from_lists._MOST_COUNTERS", 10_000)
    holding = calibcore.run("holding", **made_up.GRID, metrics="Gini,novelty")
    narrow = {"recommender": "ease", "divergence": "KL", "weight": [0.3, 0.45]}
    calibcore.split(tmp_path / "splits", **made_up.GRID)
    lists = base.table("lists", **narrow)
    positions = holding.table("positions", **narrow)
    for row in positions[positions["position"].isin([1, 4, 10])].itertuples():
        train = pd.read_csv(tmp_path / "splits" / f"train-{row.split}.csv", dtype=str)
        its_own = lists.query("tradeoff == @row.tradeoff and weight == @row.weight and split == @row.split")
        assert [row.novelty, row.gini] == pytest.approx(
            plain(its_own[its_own["position"] <= row.position], train)
        )

    whole = positions[positions["position"] == 10].groupby(CONFIGURATION)[BOTH].mean()
    assert len(whole) == 4
    curves = holding.curves(**narrow).set_index(CONFIGURATION)
    pd.testing.assert_frame_equal(curves.loc[whole.index, BOTH], whole)

    assert "novelty" not in base.curves()
    for table, split in (("curves", None), ("curves", 2), ("baselines", None), ("positions", None)):
        stored = holding.table(table, split=split)
        pd.testing.assert_frame_equal(base.table(table, split=split, metrics=BOTH), stored)
    exported = pd.read_csv(io.StringIO(cli("export", "base", "--table", "curves", "--metrics", "gini")[1]))
    assert exported["gini"].tolist() == pytest.approx(holding.curves()["gini"].tolist())


def test_a_run_that_holds_them_reads_no_lists_and_reports_them(films, tmp_path, monkeypatch):
    run = calibcore.run("holding", **made_up.GRID | {"splits": 1}, metrics=BOTH)
    monkeypatch.setattr("calibcore.analysis.from_lists.checked_picks", None)
    assert run.curves()[BOTH].notna().all(axis=None)
    run.export("baselines", tmp_path / "baselines.tex")
    run.report(tmp_path / "report.html")
    assert "Gini index" in (tmp_path / "baselines.tex").read_text()
    assert "Novelty: The mean of" in (tmp_path / "report.html").read_text()
    assert '"novelty"' in run.grid.to_toml()


def test_mistakes_name_their_cause(base):
    with pytest.raises(calibcore.InputError, match=r"no metric serendipity here\. Choose from .*novelty"):
        calibcore.run("odd", **made_up.GRID, metrics="serendipity")
    with pytest.raises(calibcore.InputError, match="no metric serendipity"):
        base.curves(metrics="serendipity")
    with pytest.raises(
        calibcore.InputError, match="curves, baselines, positions, groups, gaps, not to lists"
    ):
        base.table("lists", metrics="gini")
