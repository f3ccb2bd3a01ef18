"""Whether the configuration to deploy is worth shipping, and the figures that say why."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from calibcore.analysis.choice import Deployment
from calibcore.analysis.lists import per_user, user_metrics
from calibcore.analysis.resampling import all_users, halves
from calibcore.analysis.results import Results
from calibcore.analysis.standing_out import Group, highest_group
from calibcore.analysis.user import both_lists
from calibcore.calibration.lambdas import lambda_name
from calibcore.metrics.names import LOST
from calibcore.ragged import Array
from calibcore.stats.paired import UNCHANGED

WORTHWHILE_GAIN = 0.1  # of the uncalibrated miscalibration
Kind = Literal["worth shipping", "not worth it", "too little data"]


@dataclass(frozen=True)
class Verdict:
    """Its figures are of the users who took no part in the choice, or of all if those were too few.

    Attributes:
        kind: The answer.
        deployment: The configuration that it is about.
        lost_before: The share of users who lose an interest without calibration.
        lost_after: The same with it.
        helped: The share of users whose accuracy rises.
        hurt: The share whose accuracy falls.
        most_hurt: The group whose accuracy falls clearly more than the others', with that fall as its mean.
        typical_user: The id of the user with the median gain, among those whose list changes.
        typical_split: A split on which their list does.
        has_tried: False if every λ of the run is 0, so that it says nothing of calibration.
    """

    kind: Kind
    deployment: Deployment
    lost_before: float
    lost_after: float
    helped: float
    hurt: float
    most_hurt: Group | None
    typical_user: str
    typical_split: int
    has_tried: bool


def verdict_of(results: Results, deployment: Deployment) -> Verdict:
    """The verdict on a run's configuration to deploy."""
    users = halves(results)[1] if deployment.n_checking else all_users(results)
    before, after = _paired(
        user_metrics(results, deployment.reference, True),
        user_metrics(results, deployment.configuration, True),
        users,
    )
    metric = deployment.constraint.metric
    means_before, means_after = (per_user(rows, [metric, LOST]) for rows in (before, after))
    fall = means_before[metric] - means_after[metric]
    split, key = _typical(before, after)
    has_tried = any(weight != lambda_name(0) for weight in results.configurations()["weight"])
    return Verdict(
        _kind(deployment) if has_tried else "too little data",
        deployment,
        float(means_before[LOST].mean()),
        float(means_after[LOST].mean()),
        float((fall < -UNCHANGED).mean()),
        float((fall > UNCHANGED).mean()),
        highest_group(results, fall),
        results.user_ids[key],
        split,
        has_tried,
    )


def typical_lists(results: Results, verdict: Verdict) -> list[list[tuple[str, str, bool]]]:
    """The typical user's lists before and after: each title, its genres, and whether both lists have it."""
    deployment = verdict.deployment
    against = results, deployment.reference
    before, after = both_lists(
        results, verdict.typical_user, deployment.configuration, verdict.typical_split, against
    )
    return [
        list(zip(one["title"], one["genres"], one["item"].isin(other["item"]), strict=True))
        for one, other in ((before, after), (after, before))
    ]


def _kind(deployment: Deployment) -> Kind:
    if not deployment.has_hits or deployment.basis != "confidence bound" or deployment.misses_limit:
        return "too little data"
    metric = deployment.calibration_metric
    is_sure = deployment.effects.set_index("metric").loc[metric, "high"] < 0
    if is_sure and deployment.change(metric) <= -WORTHWHILE_GAIN:
        return "worth shipping"
    return "too little data" if deployment.unproven_gain else "not worth it"


def _paired(before: pd.DataFrame, after: pd.DataFrame, users: Array) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows of `users` that both tables have, by split and then by user."""
    first, second = (
        rows["split"].to_numpy(np.int64) << 32 | rows["user_key"].to_numpy() for rows in (before, after)
    )
    _, in_before, in_after = np.intersect1d(first, second, assume_unique=True, return_indices=True)
    is_wanted = np.isin(before["user_key"].to_numpy()[in_before], users)
    return before.iloc[in_before[is_wanted]], after.iloc[in_after[is_wanted]]


def _typical(before: pd.DataFrame, after: pd.DataFrame) -> tuple[int, int]:
    """The split and the user of the median row of those that `_paired` gave."""
    values = before["miscalibration"].to_numpy()
    gains = values - after["miscalibration"].to_numpy()
    rows = np.arange(len(gains))
    if len(changed := np.flatnonzero(np.abs(gains) > UNCHANGED)):
        rows = changed
        values = gains[changed]
    median = rows[np.argsort(values, kind="stable")[len(rows) // 2]]
    return int(before["split"].iloc[median]), int(before["user_key"].iloc[median])
