import pandas as pd

import calibcore
from tests import made_up
from tests.plain import by_user

CHOSEN = ("ease", "LIN", "KL", 0.9)
NARROW = {"recommender": "ease", "tradeoff": "LIN", "divergence": "KL"}


def test_smoothing_shapes_the_lists_of_a_run_and_its_calibrator_but_not_the_metrics(base, tmp_path):
    smooth = calibcore.run("smooth", **made_up.GRID | {"recommenders": ["ease"]}, smoothing=0.4)
    usual, measured = (by_user(run.table("lists", **NARROW, weight=0.9, split=1)) for run in (base, smooth))
    assert sum(usual[user] != measured[user] for user in usual) > len(usual) / 2
    pd.testing.assert_frame_equal(base.curves(**NARROW, weight=0), smooth.curves(**NARROW, weight=0))

    smooth.calibrator(CHOSEN).save(tmp_path / "calibrator.json")
    train = calibcore.split(tmp_path / "splits", smooth.grid)[0]
    candidates = smooth.table("candidates", split=1)
    served = by_user(calibcore.Calibrator.load(tmp_path / "calibrator.json").rerank(candidates, train))
    assert {user: served[user] for user in measured} == measured
