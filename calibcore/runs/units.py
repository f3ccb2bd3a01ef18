"""Units of work: pure functions from arrays to arrays, so that any process on any machine can run them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from calibcore.calibration.divergences import Divergence, find_divergence
from calibcore.calibration.items import Items
from calibcore.calibration.reranking import Calibration, pose, rerank
from calibcore.datasets.model import equal_shares
from calibcore.evaluation.metrics import measure
from calibcore.evaluation.names import USER_METRICS
from calibcore.ragged import Array, Ragged
from calibcore.recommenders.candidates import Recipe, find_candidates
from calibcore.recommenders.registry import ALGORITHMS
from calibcore.runs.grid import Grid
from calibcore.runs.loading import Cohort


@dataclass(frozen=True)
class Outcome:
    """One block of users under some calibrations."""

    per_user: Array  # users × calibrations × USER_METRICS
    checksums: Array  # users × calibrations
    sums: dict[str, Array]  # see `Measured`, and the targets' sum


def divergences_of(calibrations: Sequence[Calibration]) -> dict[str, Divergence]:
    return {one.divergence: find_divergence(one.divergence) for one in calibrations}


def checksums(picks: Array) -> Array:
    """16 bits for each list, by which a recomputed list is known to be the one that was measured."""
    mixed = np.zeros(picks.shape[:2], dtype=np.uint32)
    for position in range(picks.shape[2]):
        mixed = (mixed + picks[:, :, position].astype(np.uint32)) * np.uint32(0x9E3779B1)
    return (mixed >> 16).astype(np.uint16)


def evaluate(
    cohort: Cohort, grid: Grid, calibrations: Sequence[Calibration], divergences: Mapping[str, Divergence]
) -> Outcome:
    problem = pose(cohort.profiles, cohort.candidates, cohort.items, grid.rules)
    picks, method = rerank(problem, calibrations, divergences), grid.method
    judges = np.array([one.divergence if method.mrmc == "own" else "KL" for one in calibrations])
    groups = {name: np.flatnonzero(judges == name) for name in dict.fromkeys(judges.tolist())}
    flags = method.map == "average-precision", method.mace == "all-genres"
    parts = [
        measure(
            problem, picks[:, columns], cohort.test, divergences.get(name) or find_divergence(name), *flags
        )
        for name, columns in groups.items()
    ]
    order = np.argsort(np.concatenate(list(groups.values())))
    per_user = np.hstack([part.per_user[:, :, : len(USER_METRICS)].astype(np.float32) for part in parts])
    sums = {
        name: np.concatenate([getattr(part, name) for part in parts])[order]
        for name in ("position_sums", "class_sums", "first_listed")
    }
    return Outcome(per_user[:, order], checksums(picks), sums | {"target_sums": problem.target.sum(axis=0)})


_TOY = Ragged.from_lengths([2, 2, 2], np.array([0, 1, 1, 2, 0, 2]), np.array([5.0, 4.0, 3.0, 1.0, 5.0, 2.0]))


def compile_recommenders(algorithms: Sequence[str]) -> None:
    """Run each on a toy, so that compiling is a stage of its own. Later runs find the code on disk."""
    for algorithm in map(ALGORITHMS.__getitem__, algorithms):
        recipe = Recipe(
            partial(algorithm.fit, **algorithm.defaults), algorithm.predicts_ratings, 0, 1, True, True
        )
        find_candidates(recipe, _TOY, np.arange(3), _TOY, 1)


def compile_reranking(grid: Grid, divergences: Mapping[str, Divergence]) -> None:
    items = Items(("a", "b", "c"), equal_shares(_TOY), 0.0, np.zeros(3))
    evaluate(Cohort(np.arange(3), _TOY, _TOY, _TOY, items), grid, grid.calibrations, divergences)
