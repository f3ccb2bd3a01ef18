"""The greedy kernel for wide grids against the plain method, and against the kernel for narrow ones."""

import numpy as np
import pytest

from calibcore.calibration.divergences import DIVERGENCES
from calibcore.rerankers import branches
from calibcore.rerankers.selection import Calibration, rerank
from tests.rerankers import cases

WEIGHTS = (*(str(tenth / 10) for tenth in range(11)), "VAR", "CGR")
EQUAL_WEIGHTS = {"per_class": False, "weigh_by_score": False}


def grid(divergence, names=("LIN", "LOG")):
    return [Calibration(name, divergence, weight) for name in names for weight in WEIGHTS]


@pytest.mark.parametrize("seed", range(12))
def test_a_wide_grid_equals_the_plain_method(seed):
    case = cases.drawn(seed, **EQUAL_WEIGHTS)
    calibrations = grid(cases.NAMES[seed // 2])
    assert branches.suits(case.problem, len(calibrations))
    for user, picks in zip(case.users, rerank(case.problem, calibrations, DIVERGENCES), strict=True):
        offered = list(user.score)
        for one, places in zip(calibrations, picks, strict=True):
            assert [offered[place] for place in places if place >= 0] == user.select(case.size, *one)


@pytest.mark.parametrize("scale", [1, 1e6])
@pytest.mark.parametrize("seed", range(12))
def test_a_list_is_the_same_alone_as_in_a_wide_grid(seed, scale):
    problem = cases.drawn(seed, n_users=30, depth=70, n_genres=8, list_size=12, **EQUAL_WEIGHTS).problem
    problem = problem._replace(score=problem.score * scale, bias=problem.bias * scale)
    if seed % 3 == 0:
        problem = problem._replace(attribute_end=np.array([3, 8]), attribute_weight=np.array([0.25, 0.75]))
    calibrations = grid(cases.NAMES[seed // 2], ("LIN", "LOG", "LEAP"))
    alone = np.hstack([rerank(problem, [one], DIVERGENCES) for one in calibrations])
    assert len(np.unique(alone[0], axis=0)) > 1
    np.testing.assert_array_equal(rerank(problem, calibrations, DIVERGENCES), alone)
