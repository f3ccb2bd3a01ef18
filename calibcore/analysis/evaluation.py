"""Re-ranking and measuring a block of users. It takes and gives arrays, so any machine can do it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from calibcore.calibration.divergences import Divergence, find_divergence
from calibcore.calibration.problem import Problem, as_measured, problem_of
from calibcore.experiment.grid import Grid
from calibcore.metrics.fused import measure
from calibcore.metrics.interests import lost_interests
from calibcore.metrics.names import FIRST_HIT, LIST_METRICS, LOST, USER_METRICS
from calibcore.ragged import Array
from calibcore.rerankers.reranker import Reranker
from calibcore.rerankers.selection import Calibration, Selection, timed_rerank
from calibcore.storage.loading import UserBlock, require_sound

_MEASURED_SUMS = ("position_sums", "class_sums", "first_listed")
SUMS = (*_MEASURED_SUMS, "target_sums", "lost_sums", "viewers", "lost_viewers", "seconds", "n_cut_short")


@dataclass(frozen=True)
class Outcome:
    """One block of users under some calibrations."""

    per_user: Array  # users × calibrations × USER_METRICS
    flags: dict[str, Array]  # users × calibrations, for each of USER_FLAGS
    checksums: Array  # users × calibrations
    new_lists: dict[Calibration, Array]  # users × positions, of those that must be stored
    sums: dict[str, Array]  # by the names in `SUMS`


def checksums(picks: Array) -> Array:
    """16 bits for each list, by which a recomputed list is known to be the one that was measured."""
    mixed = np.zeros(picks.shape[:2], dtype=np.uint32)
    for position in range(picks.shape[2]):
        mixed = (mixed + picks[:, :, position].astype(np.uint32)) * np.uint32(0x9E3779B1)
    return (mixed >> 16).astype(np.uint16)


def select(
    block: UserBlock,
    grid: Grid,
    calibrations: Sequence[Calibration],
    divergences: Mapping[str, Divergence],
    own: Mapping[str, Reranker] | None = None,
) -> tuple[Problem, Selection]:
    """The block's lists: read where the block holds them, and else made. `own` are the user's functions."""
    candidates, is_pinned = (
        block.rules.applied_to(block.candidates)[:2] if block.rules else (block.candidates, None)
    )
    problem = problem_of(
        block.profiles, candidates, block.items, grid.list_settings, block.targets, is_pinned
    )
    require_sound(all((picks < candidates.lengths[:, None]).all() for picks in block.lists.values()))
    rerankers = grid.rerankers | dict(own or {})
    selection = timed_rerank(problem, calibrations, divergences, rerankers, block.histories, block.lists)
    block.rules.keep_minimums(problem, is_pinned, selection.picks)
    return problem if is_pinned is None else as_measured(problem, block.items), selection


def evaluate(
    block: UserBlock,
    grid: Grid,
    calibrations: Sequence[Calibration],
    divergences: Mapping[str, Divergence],
    own: Mapping[str, Reranker] | None = None,
) -> Outcome:
    """`select` a block's lists under each of `calibrations`, and measure them."""
    problem, (picks, seconds, n_cut_short) = select(block, grid, calibrations, divergences, own)
    method = grid.method
    for_mrmc = np.array([one.own_divergence if method.mrmc == "own" else "KL" for one in calibrations])
    groups = {name: np.flatnonzero(for_mrmc == name) for name in dict.fromkeys(for_mrmc.tolist())}
    settings = method.map == "average-precision", method.mace == "all-genres", len(block.items.bias)
    order = np.argsort(np.concatenate(list(groups.values())))
    # Each metric is stored as a column, so its values lie together.
    per_user = np.moveaxis(np.empty((len(USER_METRICS), *picks.shape[:2]), np.float32), 0, 2)
    parts = []
    for name, columns in groups.items():
        which = columns if len(groups) > 1 else slice(None)  # which needs no copy
        divergence = divergences.get(name) or find_divergence(name)
        parts.append(measure(problem, picks[:, which], block.test, divergence, *settings))
        per_user[:, which] = parts[-1].per_user[:, :, : len(USER_METRICS)]
    lost = lost_interests(problem, picks, block.items)
    flags = {FIRST_HIT: np.hstack([part.first_hits for part in parts])[:, order], LOST: lost.per_user}
    sums = {name: np.concatenate([getattr(part, name) for part in parts])[order] for name in _MEASURED_SUMS}
    sums |= {"target_sums": problem.target.sum(axis=0), "seconds": seconds, "n_cut_short": n_cut_short}
    sums |= {"lost_sums": lost.position_sums, "viewers": lost.viewers, "lost_viewers": lost.class_sums}
    rerankers = grid.rerankers
    new_lists = {
        one: picks[:, column]
        for column, one in enumerate(calibrations)
        if rerankers[one.tradeoff].is_stored and one not in block.lists
    }
    return Outcome(per_user, flags, checksums(picks), new_lists, sums)


def mean_tables(
    sums: Iterable[dict[str, Array]], keys: Array, block: UserBlock, catalogue: Array
) -> dict[str, dict[str, Any]]:
    """The columns of `effort`, `class_means` and `position_means`, from the sums of each part of a block."""
    total: dict[str, Array] = {}
    for its_sums in sums:
        for name, array in its_sums.items():
            combine = np.minimum if name == "first_listed" else np.add
            total[name] = combine(total[name], array) if name in total else array
    n_users = len(block.users)
    names = block.items.class_names
    size = total["position_sums"].shape[1]
    listed = [
        np.bincount(first[catalogue], minlength=size)[:size].cumsum() for first in total["first_listed"]
    ]
    class_means = {
        "configuration_key": np.repeat(keys, len(names)),
        "class": list(names) * len(keys),
        "target": np.tile(total["target_sums"] / n_users, len(keys)),
        "realized": total["class_sums"].ravel() / n_users,
        "viewers": np.tile(total["viewers"], len(keys)),
        "get_none": (total["lost_viewers"] / np.where(total["viewers"], total["viewers"], np.nan)).ravel(),
    }
    position_means = {
        "configuration_key": np.repeat(keys, size),
        "position": np.tile(np.arange(1, size + 1), len(keys)),
        **{name: total["position_sums"][:, :, at].ravel() / n_users for at, name in enumerate(LIST_METRICS)},
        "coverage": np.ravel(listed) / len(catalogue),
        LOST: total["lost_sums"].ravel() / n_users,
    }
    effort = {
        "configuration_key": keys,
        "seconds": total["seconds"] / n_users,
        "cut_short": total["n_cut_short"],
    }
    return {"effort": effort, "class_means": class_means, "position_means": position_means}
