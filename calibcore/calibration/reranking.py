"""From profiles and candidates to calibrated lists. The grid, the pages and `Calibrator` all come here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from calibcore.calibration.distributions import PositionWeights, distributions, position_weights
from calibcore.calibration.divergences import Divergence
from calibcore.calibration.greedy import NO_PICK, Problem, select
from calibcore.calibration.items import Items
from calibcore.calibration.relevance import Relevance, relevance_of
from calibcore.calibration.weights import weights_per_user
from calibcore.ragged import Array, Ragged

TRADEOFFS = {"LIN": False, "LOG": True}  # whether it is logarithmic
_NO_TRACE = np.empty((0, 2, 0))


class Calibration(NamedTuple):
    """One way to re-rank a recommender's candidates."""

    tradeoff: str
    divergence: str
    weight: str


@dataclass(frozen=True)
class Rules:
    """The settings that shape every list of a run."""

    list_size: int
    depth: int  # λ holds only at this number of candidates
    per_class: bool
    relevance: Relevance
    weigh_by_score: bool
    position_weights: PositionWeights
    holds_unclassed: bool  # a candidate without a class keeps its uncalibrated position

    @property
    def weighs_raw_scores(self) -> bool:
        """Whether an item whose score is not positive has no weight in q."""
        return self.weigh_by_score and self.relevance == "as given"


def pose(profiles: Ragged, candidates: Ragged, items: Items, rules: Rules) -> Problem:
    """`profiles` holds weighted histories, and `candidates` scores in candidate order, a row per user."""
    score = relevance_of(candidates, rules.relevance, rules.depth)
    return Problem(
        distributions(profiles, items.classes, len(items.class_names), rules.per_class),
        candidates.start,
        candidates.index,
        score,
        np.maximum(score, 0.0) if rules.weigh_by_score else np.ones(len(score)),
        score - items.mean - items.bias[candidates.index],
        items.lacks_class[candidates.index] if rules.holds_unclassed else np.zeros(len(score), dtype=bool),
        *items.classes.arrays,
        position_weights(rules.position_weights, rules.list_size),
        rules.per_class,
    )


def rerank(
    problem: Problem,
    calibrations: Sequence[Calibration],
    divergences: Mapping[str, Divergence],
    trace: Array = _NO_TRACE,
) -> Array:
    """Pick users × calibrations × positions, as places among each user's candidates."""
    shape = (len(problem.target), len(calibrations), len(problem.position_weight))
    picks = np.empty(shape, dtype=np.int16)
    for name in {calibration.divergence for calibration in calibrations}:
        columns = [at for at, calibration in enumerate(calibrations) if calibration.divergence == name]
        weights = weights_per_user([calibrations[at].weight for at in columns], problem.target)
        logarithmic = np.array([TRADEOFFS[calibrations[at].tradeoff] for at in columns])
        picks[:, columns] = select(problem, weights, logarithmic, divergences[name].addresses, trace)
    return picks


def picked_entries(problem: Problem, picks: Array) -> tuple[tuple[Array, ...], Array]:
    """The (user, calibration, position) of every pick, and its entry among the block's candidates."""
    where = np.nonzero(picks != NO_PICK)
    return where, problem.start[where[0]] + picks[where]
