"""A block of users as a re-ranker sees them: their targets, and their candidates' relevance and classes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from calibcore.calibration.distributions import PositionWeights, position_weights
from calibcore.calibration.divergences import SMOOTHING
from calibcore.calibration.items import Items
from calibcore.calibration.relevance import Relevance, relevance_of
from calibcore.calibration.subprofiles import MOST_SUBPROFILES, subprofiles
from calibcore.calibration.targets import targets_of
from calibcore.compiled import call, inner
from calibcore.ragged import Array, Ragged

NO_PICK = -1
TIE = 1e-9  # of candidates whose values are this close, the earliest wins


class Problem(NamedTuple):
    """A block of users, as selection sees them."""

    target: Array  # users × classes
    start: Array  # each user's stretch of the next six
    item: Array
    class_row: Array  # in `class_start`: the item, unless classes differ by user
    score: Array
    weight: Array  # in q
    bias: Array  # score − μ − b_i
    is_held: Array  # it keeps its position, and has no weight in q
    class_start: Array  # each row's stretch of the next two
    class_index: Array
    class_share: Array
    attribute_end: Array  # of each attribute's classes
    attribute_weight: Array  # to which its shares add up
    position_weight: Array  # in q; its length is the list's
    per_class: bool  # divide by the weight of the items that have the class, not of all items
    smoothing: float  # α of the divergence that a re-ranker is given


@dataclass(frozen=True)
class ListSettings:
    """The settings that shape every list of a run."""

    list_size: int
    depth: int  # λ holds only at this number of candidates
    per_class: bool
    relevance: Relevance
    weigh_by_score: bool
    position_weights: PositionWeights
    holds_unclassed: bool  # a candidate without a class keeps its uncalibrated position
    smoothing: float = SMOOTHING  # α of KL and χ² while re-ranking; metrics keep the default

    @property
    def weighs_raw_scores(self) -> bool:
        """Whether an item whose score is not positive has no weight in q."""
        return self.weigh_by_score and self.relevance == "as given"


def problem_of(
    profiles: Ragged,
    candidates: Ragged,
    items: Items,
    settings: ListSettings,
    own_targets: Ragged | None = None,
    is_pinned: Array | None = None,
) -> Problem:
    """A block of users, from tables that have a row for each.

    Args:
        profiles: Their weighted histories.
        candidates: Their candidates' scores, best first.
        items: What is known of the items.
        settings: The run's.
        own_targets: Shares of classes that stand in for a user's history, where their row has any.
        is_pinned: Marks the candidates that a rule has put in. They are held, and have full relevance.
    """
    n_entries = len(candidates.index)
    is_held = items.lacks_class[candidates.index] if settings.holds_unclassed else np.zeros(n_entries, bool)
    if is_pinned is None:
        score = relevance_of(candidates, settings.relevance, settings.depth)
    else:
        score = np.ones(n_entries)
        score[~is_pinned] = relevance_of(candidates.where(~is_pinned), settings.relevance, settings.depth)
        is_held |= is_pinned
    is_personal = items.has_personal_classes
    problem = Problem(
        np.empty((0, 0)) if is_personal else targets_of(profiles, items, settings.per_class, own_targets),
        candidates.start,
        candidates.index,
        candidates.index,
        score,
        np.maximum(score, 0.0) if settings.weigh_by_score else np.ones(len(score)),
        score - items.mean - items.bias[candidates.index],
        is_held,
        *items.classes.arrays,
        *items.attribute_arrays,
        position_weights(settings.position_weights, settings.list_size),
        settings.per_class,
        settings.smoothing,
    )
    return on_subprofiles(problem, profiles, items, len(items.class_names)) if is_personal else problem


def on_subprofiles(problem: Problem, profiles: Ragged, items: Items, most: int = MOST_SUBPROFILES) -> Problem:
    """The same users and candidates, with each user's `most` largest sub-profiles as their classes."""
    assert items.neighbours is not None
    target, classes = subprofiles(profiles, items.neighbours, problem.start, problem.item, most)
    return problem._replace(
        target=target,
        class_row=np.arange(len(problem.item), dtype=np.int32),
        class_start=classes.start,
        class_index=classes.index,
        class_share=classes.value,
        attribute_end=np.array([most]),
        attribute_weight=np.ones(1),
        per_class=False,
    )


def as_measured(problem: Problem, items: Items) -> Problem:
    """No re-ranker could move a pinned item, but its classes count in the list's."""
    return problem._replace(is_held=problem.is_held & items.lacks_class[problem.item])


def pooled(problem: Problem) -> Problem:
    """With all classes as one attribute. That is quicker, and no different if the divergence is a sum."""
    if len(problem.attribute_end) == 1:
        return problem
    return problem._replace(attribute_end=problem.attribute_end[-1:].copy(), attribute_weight=np.ones(1))


@inner
def finish_attribute(
    problem: Problem, attribute: int, finish: int, totals: Array, out: Array, n: int
) -> None:
    """Add an attribute's weighted divergence to `out`, from `n` sums of its terms. The first sets it."""
    if len(problem.attribute_end) == 1:
        call(finish, totals, totals, out, n)
        return
    weight = problem.attribute_weight[attribute]
    for at in range(n):
        totals[at] /= weight
    call(finish, totals, totals, totals, n)
    for at in range(n):
        out[at] = weight * totals[at] + (out[at] if attribute else 0.0)


def picked_entries(problem: Problem, picks: Array) -> tuple[tuple[Array, ...], Array]:
    """The (user, calibration, position) of every pick, and its entry among the block's candidates."""
    where = np.nonzero(picks != NO_PICK)
    return where, problem.start[where[0]] + picks[where]
