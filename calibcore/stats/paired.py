"""Paired comparisons of two configurations on the same users."""

import numpy as np
import pandas as pd

from calibcore.errors import InputError
from calibcore.metrics.registry import LOWER_IS_BETTER
from calibcore.ragged import Array
from calibcore.stats.uncertainty import CONFIDENCE

UNCHANGED = 1e-6  # per-user metrics are stored as float32
TESTS = {"t": "paired t-test", "wilcoxon": "Wilcoxon signed-rank test"}


def half_width(deviation: Array, n: Array | int) -> Array:
    """Of the t interval around a mean of `n` values."""
    from scipy.special import stdtrit

    return stdtrit(np.subtract(n, 1), (1 + CONFIDENCE) / 2) * deviation / np.sqrt(n)


def differences(before: pd.DataFrame, after: pd.DataFrame) -> pd.DataFrame:
    """A row per metric. Both tables have a row per user, in the same order, and a column per metric."""
    change = after.to_numpy(float) - before.to_numpy(float)
    change[np.abs(change) <= UNCHANGED] = 0.0
    gain = change * [-1 if metric in LOWER_IS_BETTER else 1 for metric in before]
    changes = pd.DataFrame(change, columns=before.columns, copy=False)
    mean = changes.mean()
    count = changes.count()
    width = half_width(changes.std(), count)
    columns = {
        "before": before.mean(),
        "after": after.mean(),
        "difference": mean,
        "low": mean - width,
        "high": mean + width,
        "helped": np.count_nonzero(gain > 0, axis=0) / count,
        "hurt": np.count_nonzero(gain < 0, axis=0) / count,
    }
    return pd.DataFrame(columns).rename_axis("metric").reset_index()


def p_value(before: pd.Series, after: pd.Series, test: str = "t") -> float:
    """Of a two-sided test, one of `TESTS`, on the users who have both values."""
    if test not in TESTS:
        raise InputError(f"There is no test {test}. Choose from {', '.join(TESTS)}.")
    change = (after - before).dropna().to_numpy(float)
    if len(change) < 2 or np.abs(change).max() <= UNCHANGED:
        return 1.0
    return _paired_t(change) if test == "t" else _signed_ranks(change)


def _paired_t(change: Array) -> float:
    """scipy.stats takes longer to import than a page may take to open."""
    from scipy.special import stdtr

    if (deviation := change.std(ddof=1)) < UNCHANGED**2:
        return 0.0
    return float(2 * stdtr(len(change) - 1, -abs(change.mean()) / deviation * np.sqrt(len(change))))


def _signed_ranks(change: Array) -> float:
    """Users who do not change are left out. Changes that differ only by rounding share a rank."""
    from scipy.stats import wilcoxon

    return float(wilcoxon(np.round(change / UNCHANGED)).pvalue)


def holm(p_values: Array) -> Array:
    """Holm's step-down correction for testing them all."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)
