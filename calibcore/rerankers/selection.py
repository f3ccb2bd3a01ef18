"""From a block of users to their lists. The grid, the pages and `Calibrator` all come here."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from calibcore.calibration.divergences import Divergence, find_divergence
from calibcore.calibration.problem import Problem
from calibcore.calibration.weights import weights_per_user
from calibcore.ragged import Array
from calibcore.rerankers.held import select_around_held
from calibcore.rerankers.registry import RERANKERS
from calibcore.rerankers.reranker import Select, Variants

NO_DIVERGENCE = ""


class Calibration(NamedTuple):
    """One way to re-rank a recommender's candidates: a re-ranker, its divergence if it takes one, and λ."""

    tradeoff: str
    divergence: str
    weight: str

    @property
    def own_divergence(self) -> str:
        """What it is judged by where each system's own divergence judges. KL stands in for none."""
        return self.divergence or "KL"


UNCALIBRATED = Calibration("LIN", "KL", "0.0")


def uncalibrated(divergence: str) -> Calibration:
    """The first N candidates. The divergence matters only where MRMC uses each system's own."""
    return UNCALIBRATED._replace(divergence=divergence)


def divergences_of(calibrations: Sequence[Calibration]) -> dict[str, Divergence]:
    """By name. A worker is sent these, since a user's own divergence is registered only where it was made."""
    return {one.own_divergence: find_divergence(one.own_divergence) for one in calibrations}


def rerank(
    problem: Problem, calibrations: Sequence[Calibration], divergences: Mapping[str, Divergence]
) -> Array:
    """Pick users × calibrations × positions, as places among each user's candidates."""
    groups: dict[tuple[Select, str], list[int]] = {}
    for column, one in enumerate(calibrations):
        groups.setdefault((RERANKERS[one.tradeoff].select, one.divergence), []).append(column)
    if len(groups) == 1:
        return _select(problem, calibrations, divergences)
    picks = np.empty((len(problem.target), len(calibrations), len(problem.position_weight)), np.int16)
    for columns in groups.values():
        picks[:, columns] = _select(problem, [calibrations[column] for column in columns], divergences)
    return picks


def trace(problem: Problem, calibration: Calibration) -> Array | None:
    """How one user's list was decided, as `Reranker.trace` gives it; None if the re-ranker cannot tell."""
    explain = RERANKERS[calibration.tradeoff].trace
    if explain is None:
        return None
    return explain(problem, _variants(problem, [calibration], divergences_of([calibration])))


def _variants(
    problem: Problem, calibrations: Sequence[Calibration], divergences: Mapping[str, Divergence]
) -> Variants:
    return Variants(
        [one.tradeoff for one in calibrations],
        weights_per_user([one.weight for one in calibrations], problem.target),
        divergences.get(calibrations[0].divergence),
    )


def _select(
    problem: Problem, calibrations: Sequence[Calibration], divergences: Mapping[str, Divergence]
) -> Array:
    reranker = RERANKERS[calibrations[0].tradeoff]
    variants = _variants(problem, calibrations, divergences)
    if reranker.places_held or not problem.is_held.any():
        return reranker.select(problem, variants)
    return select_around_held(reranker.select, problem, variants)
