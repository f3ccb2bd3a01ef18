"""From a block of users to their lists. The grid, the pages and `Calibrator` all come here."""

import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from calibcore.calibration.divergences import Divergence, find_divergence
from calibcore.calibration.lambdas import lambdas_per_user
from calibcore.calibration.problem import Problem, pooled
from calibcore.ragged import Array
from calibcore.rerankers.held import select_around_held
from calibcore.rerankers.registry import RERANKERS
from calibcore.rerankers.reranker import Histories, Reranker, Variants

NO_DIVERGENCE = ""


class Calibration(NamedTuple):
    """One way to re-rank a recommender's candidates: a re-ranker, its divergence if it takes one, and λ."""

    tradeoff: str
    divergence: str
    weight: str

    @property
    def own_divergence(self) -> str:
        """Its MRMC's, where each system is measured by its own divergence. KL stands in for none."""
        return self.divergence or "KL"


UNCALIBRATED = Calibration("LIN", "KL", "0.0")


def uncalibrated(divergence: str) -> Calibration:
    """The first N candidates. The divergence matters only where MRMC uses each system's own."""
    return UNCALIBRATED._replace(divergence=divergence)


def divergences_of(calibrations: Sequence[Calibration]) -> dict[str, Divergence]:
    """By name. A worker is sent these, since a user's own divergence is registered only where it was made."""
    return {one.own_divergence: find_divergence(one.own_divergence) for one in calibrations}


class Selection(NamedTuple):
    """The lists of a block of users under some calibrations, and what they took."""

    picks: Array  # users × calibrations × positions, as places among each user's candidates
    seconds: Array  # of each calibration; those that were made together share their time evenly
    n_cut_short: Array  # of each calibration: the lists whose search ran out of time


def rerank(
    problem: Problem,
    calibrations: Sequence[Calibration],
    divergences: Mapping[str, Divergence],
    rerankers: Mapping[str, Reranker] = RERANKERS,
    histories: Histories | None = None,
) -> Array:
    """Pick users × calibrations × positions, as places among each user's candidates.

    Args:
        problem: A block of users.
        calibrations: The lists to make for each of them.
        divergences: Those that the calibrations name.
        rerankers: Those that the calibrations name, if some are variants or the user's own.
        histories: For the re-rankers that look beyond the targets.
    """
    if len(calibrations) > 1:
        return timed_rerank(problem, calibrations, divergences, rerankers, histories).picks
    reranker = rerankers[calibrations[0].tradeoff]
    return _select(reranker, problem, variants_of(problem, calibrations, divergences, rerankers, histories))


def timed_rerank(
    problem: Problem,
    calibrations: Sequence[Calibration],
    divergences: Mapping[str, Divergence],
    rerankers: Mapping[str, Reranker] = RERANKERS,
    histories: Histories | None = None,
    made: Mapping[Calibration, Array] | None = None,
) -> Selection:
    """`rerank`, with what each calibration took. Those that can share work are made in one call.

    `made` holds users × positions of the lists that need not be made again. Their time is unknown.
    """
    picks = np.empty((len(problem.target), len(calibrations), len(problem.position_weight)), np.int16)
    groups: dict[tuple[object, ...], list[int]] = {}
    for column, one in enumerate(calibrations):
        reranker = rerankers[one.tradeoff]
        if made and one in made:
            picks[:, column] = made[one]
        else:
            groups.setdefault((reranker.select, reranker.parameters, one.divergence), []).append(column)
    seconds = np.full(len(calibrations), np.nan)
    n_cut_short = np.zeros(len(calibrations), np.int64)
    for columns in groups.values():
        began = time.thread_time()
        together = [calibrations[column] for column in columns]
        variants = variants_of(problem, together, divergences, rerankers, histories)
        picks[:, columns] = _select(rerankers[together[0].tradeoff], problem, variants)
        seconds[columns] = (time.thread_time() - began) / len(columns)
        n_cut_short[columns] = variants.n_cut_short
    return Selection(picks, seconds, n_cut_short)


def variants_of(
    problem: Problem,
    calibrations: Sequence[Calibration],
    divergences: Mapping[str, Divergence],
    rerankers: Mapping[str, Reranker] = RERANKERS,
    histories: Histories | None = None,
) -> Variants:
    """What a re-ranker is told of `calibrations`, which share its `select`, parameters and divergence."""
    divergence = divergences.get(calibrations[0].divergence)
    return Variants(
        [one.tradeoff for one in calibrations],
        lambdas_per_user([one.weight for one in calibrations], problem.target),
        divergence and divergence.with_smoothing(problem.smoothing),
        rerankers[calibrations[0].tradeoff].parameters,
        histories,
        np.zeros(len(calibrations), np.int64),
    )


def _select(reranker: Reranker, problem: Problem, variants: Variants) -> Array:
    if variants.divergence is not None and variants.divergence.is_a_sum:
        problem = pooled(problem)
    if reranker.places_held or not problem.is_held.any():
        return reranker.select(problem, variants)
    return select_around_held(reranker.select, problem, variants)
