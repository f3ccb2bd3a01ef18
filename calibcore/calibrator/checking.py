"""Measuring a calibrator on newer data, by the kernels and definitions of the run that it came from."""

import logging
from collections import Counter
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from calibcore.calibration.divergences import find_divergence
from calibcore.calibration.problem import as_measured
from calibcore.calibrator.batches import Batch, Part
from calibcore.calibrator.choosing import Chooser, Posed
from calibcore.calibrator.promise import Limit, Promise
from calibcore.datasets.filtering import is_below
from calibcore.datasets.importer.matching import GO_ON, NEARLY_ALL
from calibcore.datasets.splitting import is_hit
from calibcore.errors import InputError, UnmatchedError
from calibcore.metrics.fused import measure
from calibcore.metrics.interests import lost_interests
from calibcore.metrics.names import ACCURACY_METRICS, FIRST_HIT, LIST_METRICS, LOST, NEED_A_TEST
from calibcore.ragged import Array, Ragged
from calibcore.stats.paired import UNCHANGED, differences, half_width

METRICS = ("miscalibration", "mrmc", LOST, *ACCURACY_METRICS, FIRST_HIT)
_log = logging.getLogger("calibcore")


@dataclass(frozen=True)
class Check:
    """What a calibrator does to some users' lists, against their best candidates as they are.

    Attributes:
        effects: A row for each metric, with the columns of a deployment's effects. Then come the relative
            `change`, its 95% interval from `change_low` to `change_high`, and the change that was `promised`.
            What is not known is NaN.
        limit: What the effects are held to.
        promise: That of the calibrator's file, if it has one.
        counts: Of users, candidates and test rows.
        unknown_shares: Of the "candidates" and of the "history", the share of rows with an unknown item.
        notes: What each column was taken for.
    """

    effects: pd.DataFrame
    limit: Limit
    promise: Promise | None
    counts: dict[str, int]
    unknown_shares: dict[str, float]
    notes: list[str]

    @property
    def is_judged(self) -> bool:
        """False if no limited metric has an interval, for want of test rows or of hits."""
        limited = [*self.limit.lowest_changes, *self.limit.highest_changes]
        return bool(self.effects["change_low"].reindex(limited).notna().any())

    @property
    def missed(self) -> list[str]:
        """The metrics whose whole interval lies beyond the limit."""
        low = self.effects["change_low"]
        high = self.effects["change_high"]
        limit = self.limit
        return [
            *(name for name, least in limit.lowest_changes.items() if high.get(name, 0) < least - UNCHANGED),
            *(name for name, most in limit.highest_changes.items() if low.get(name, -1) > most + UNCHANGED),
        ]

    def summary(self) -> dict[str, Any]:
        """As plain values."""
        return {
            "missed": self.missed,
            "is_judged": self.is_judged,
            "limit": asdict(self.limit),
            "promised_by": self.promise and self.promise.run,
            "effects": self.effects.to_dict("index"),
            **self.counts,
            "unknown_shares": self.unknown_shares,
        }


def check(batch: Batch, chooser: Chooser, limit: Limit, is_confirmed: bool) -> Check:
    """As in a run, a user is measured who has candidates, a target and, with test rows, a hit to find."""
    metrics = [name for name in METRICS if batch.test or name not in NEED_A_TEST]
    parts = []
    counts: Counter[str] = Counter()
    for values, its_counts in batch.each_part(partial(_measured, batch, chooser, metrics)):
        parts.append(values)
        counts.update(its_counts)
    if batch.test:
        _check_test_is_new(batch, counts, is_confirmed)
    per_user = np.concatenate(parts)
    parts.clear()
    if not len(per_user):
        hit = ", and a test row that is a hit" if batch.test else ""
        raise InputError(
            f"No user can be measured. That takes candidates, a liked item with a class in the history{hit}. "
            "Check that the files have the same users."
        )
    promise = batch.settings.promise
    effects = pd.concat(_effect(name, per_user[:, :, at], promise) for at, name in enumerate(metrics))
    unknown = {"candidates": batch.unknown_share(batch.candidates)}
    unknown["history"] = batch.unknown_share(batch.history) if batch.history else 0.0
    totals = batch.counts | {"measured_users": len(per_user), **counts}
    return Check(effects, limit, promise, totals, unknown, batch.notes)


def _effect(metric: str, values: Array, promise: Promise | None) -> pd.DataFrame:
    """A row of `Check.effects`, from users × (before, after)."""
    before, after = values.astype(float).T
    row = differences(pd.DataFrame({metric: before}), pd.DataFrame({metric: after})).set_index("metric")
    low, high = _change_interval(before, after)
    promised = promise.effects.get(metric) if promise else None
    return row.assign(
        change=_change(before.mean(), after.mean()),
        change_low=low,
        change_high=high,
        promised=_change(promised.before, promised.after) if promised else np.nan,
    )


def _change(before: float, after: float) -> float:
    return (after - before) / abs(before) if before else np.nan


def _change_interval(before: Array, after: Array) -> list[float]:
    """Fieller's: it has every ratio r for which a t-test cannot tell the mean of after − r·before from 0.

    It has no ends, and so is NaN, where the mean before cannot itself be told from 0.
    """
    if len(before) < 2:
        return [np.nan, np.nan]
    means = np.array([before.mean(), after.mean()])
    (a, b), (_, c) = np.outer(means, means) - np.cov(before, after) * half_width(np.ones(1), len(before)) ** 2
    if a <= 0:
        return [np.nan, np.nan]
    root = np.sqrt(max(b * b - a * c, 0))
    return sorted(_change(means[0], means[0] * ratio) for ratio in ((b - root) / a, (b + root) / a))


def _measured(batch: Batch, chooser: Chooser, metrics: list[str], part: Part) -> tuple[Array, dict[str, int]]:
    """Users × (before, after) × metrics, and counts of the test rows."""
    settings = batch.settings
    request = part.request
    posed = chooser.pose(request)
    picks = chooser.without_and_with(posed, request.rules)
    is_measured = posed.has_target & (posed.allowed.lengths > 0)
    counts = {}
    hits = Ragged.from_lengths(np.zeros(len(picks), int), np.empty(0))
    if part.test is not None:
        hits = _hits(batch, part.test, posed, len(chooser.items.bias) - 1)
        is_measured &= hits.lengths > 0
        n_seen = int(part.test.also_in(request.past).sum())
        counts = {"test_rows": len(part.test.index), "test_rows_in_history": n_seen}

    # Each unknown item can be a hit of its own.
    problem = as_measured(posed.problem, chooser.items)._replace(item=posed.offered.index)
    divergence = find_divergence(settings.calibration.own_divergence if settings.own_mrmc else "KL")
    found = measure(problem, picks, hits, divergence, settings.average_precision, True, request.n_items)
    values = dict(zip(LIST_METRICS, np.moveaxis(found.per_user, 2, 0), strict=True))
    values |= {FIRST_HIT: found.first_hits, LOST: lost_interests(problem, picks, chooser.items).per_user}
    return np.stack([values[name] for name in metrics], axis=2, dtype=np.float32)[is_measured], counts


def _hits(batch: Batch, test: Ragged, posed: Posed, n_known: int) -> Ragged:
    """The liked test items that could be recommended. Rows without a rating are all liked."""
    settings = batch.settings
    assert batch.test is not None
    is_kept = ~test.also_in(posed.barred)
    if batch.test.columns["rating"] or settings.feedback == "clicks":
        is_kept &= is_hit(test.value, settings.min_hit) & ~is_below(test.value, settings.min_rating)
    if settings.drop_unknown:
        is_kept &= test.index < n_known
    return test.where(is_kept)


def _check_test_is_new(batch: Batch, counts: Counter[str], is_confirmed: bool) -> None:
    n_seen = counts["test_rows_in_history"]
    if not n_seen:
        return
    problem = f"{n_seen:,} of the {counts['test_rows']:,} test rows are in the history too"
    remedy = "The history, and the model's training rows, must end before the test rows begin."
    if n_seen >= NEARLY_ALL * counts["test_rows"] and not is_confirmed:
        raise UnmatchedError(f"{problem}, so accuracy cannot be measured. {remedy} {GO_ON}")
    fate = (
        "can be hits, since the run allowed repeats" if batch.settings.repeats == "allow" else "are no hits"
    )
    _log.warning(f"{problem}, and {fate}. {remedy}")
