"""α acts on every re-ranker that takes KL or χ², and on no metric."""

from dataclasses import replace

import numpy as np
import pytest

from calibcore.analysis.evaluation import evaluate
from calibcore.calibration.divergences import BUILT_IN, DIVERGENCES
from calibcore.experiment.grid import Grid
from calibcore.metrics.names import USER_METRICS
from calibcore.rerankers.registry import RERANKERS
from calibcore.rerankers.selection import Calibration, variants_of
from calibcore.storage.loading import UserBlock
from tests import reference
from tests.rerankers import cases, naive
from tests.rerankers.test_exact import assert_optimal
from tests.rerankers.test_prefix import neighbours
from tests.rerankers.test_swap import assert_no_replacement_improves

ALPHA = 0.3
pytestmark = pytest.mark.parametrize("divergence", ["KL", "CHI"])


def drawn(seed, **changes):
    return cases.drawn(seed, smoothing=ALPHA, list_size=4, **changes)


def test_it_changes_the_lists_of_every_reranker_that_takes_it(divergence):
    case = drawn(0, n_users=30, most_genres=1, relevance="rank", **cases.EVEN)
    usual = replace(case, settings=replace(case.settings, smoothing=0.01))
    for name, one in RERANKERS.items():
        if one.takes_divergence and divergence in (one.only_divergences or [divergence]):
            assert (case.picks(name, divergence) != usual.picks(name, divergence)).any(), name


def test_the_other_divergences_have_none(divergence):
    assert DIVERGENCES[divergence].with_smoothing(0.01) is DIVERGENCES[divergence]
    assert [one.name for one in BUILT_IN if one.with_smoothing(ALPHA) != one] == ["KL", "CHI"]


@pytest.mark.parametrize("seed", range(8))
def test_lists_equal_the_plain_ones(seed, divergence):
    case = drawn(seed)
    for name in ("LIN", "LOG"):
        for user, weight, listed in case.lists(name, divergence):
            assert listed == user.select(case.size, name, divergence, weight)
    for user, weight, listed in case.lists("LEAP", divergence, ["0.3"]):
        assert listed == naive.leap(user, case.size, divergence, weight)
    for user, weight, listed in case.lists("SWAP", divergence, ["0.8"]):
        assert_no_replacement_improves(user, listed, divergence, weight, naive.free(user, listed))
    for user, weight, listed in case.lists("PREFIX", divergence, ["0.8"]):
        values = [naive.prefix_value(user, other, divergence, weight) for other in neighbours(user, listed)]
        assert max(values, default=-np.inf) <= naive.prefix_value(user, listed, divergence, weight) + 1e-7
    assert_optimal(drawn(seed, depth=8, most_genres=1, **cases.EVEN), "FLOW", divergence, ["0.8"])


def test_an_explanation_uses_it(divergence):
    case = drawn(0, holds_unclassed=False).only(0)
    ((user, weight, listed),) = case.lists("LIN", divergence, ["0.8"])
    variants = variants_of(case.problem, [Calibration("LIN", divergence, weight)], DIVERGENCES)
    reasons = RERANKERS["LIN"].explain(case.problem, variants, case.picks("LIN", divergence, [weight])[0, 0])
    ours, theirs = (
        reference.divergence(divergence, user.p, user.q([item]), ALPHA)
        for item in (listed[0], list(user.score)[reasons.runner_up[0]])
    )
    assert reasons.calibration_gain[0] == pytest.approx(theirs - ours)
    assert theirs != ours


def test_metrics_keep_the_usual_one(divergence, monkeypatch):
    case = drawn(0, holds_unclassed=False)
    monkeypatch.setattr(Grid, "list_settings", case.settings)
    grid = Grid.of({"method": {"mrmc": "own"}})
    block = UserBlock(np.arange(3), case.profiles, case.candidates, case.candidates, case.items)
    outcome = evaluate(block, grid, [Calibration("LIN", divergence, "0.8")], DIVERGENCES)
    lists = case.lists("LIN", divergence, ["0.8"])
    for (user, _, listed), values in zip(lists, outcome.per_user[:, 0], strict=True):
        expected = user.metrics(listed, case.size, user.score, divergence, True, True)
        for name in ("mrmc", "miscalibration"):
            assert values[USER_METRICS.index(name)] == pytest.approx(expected[name], rel=1e-5)
