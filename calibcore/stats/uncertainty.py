"""Is the winner real? Intervals and win probabilities from bootstrap replicates of each system's score."""

import numpy as np
import pandas as pd

from calibcore.ragged import Array

CONFIDENCE = 0.95
_SAME = 1e-5  # replicates are float32 sums, so scores this close are equal


def score_uncertainty(scores: Array) -> pd.DataFrame:
    """`scores` is (1 + replicates) × systems, with the measured scores in row 0; lower is better.

    `gap_low` and `gap_high` bound score / the winner's score − 1, for all systems at once. They are NaN
    where some resample gives the system or the winner no hit, or a score that is not positive.
    """
    replicates = scores[1:]
    tail = (1 - CONFIDENCE) / 2
    wins = np.isclose(replicates, replicates.min(axis=1, keepdims=True), rtol=_SAME, atol=0)
    low, high = np.quantile(replicates, [tail, 1 - tail], axis=0, method="inverted_cdf")
    gap_low, gap_high = _gaps(scores)
    return pd.DataFrame(
        {
            "score_low": low,
            "score_high": high,
            "win_probability": (wins / wins.sum(axis=1, keepdims=True)).mean(axis=0),
            "gap_low": gap_low,
            "gap_high": gap_high,
            "ties_winner": gap_low <= _SAME,
        }
    )


def _gaps(scores: Array) -> tuple[Array, Array]:
    """Max-t intervals on paired differences of log scores, which are far less skewed than the scores."""
    winner = scores[0].argmin()
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.log(scores)
        gaps = logs - logs[:, [winner]]
        is_regular = np.isfinite(logs).all(axis=0) & np.isfinite(logs[:, winner]).all()
    low, high = np.full((2, scores.shape[1]), np.nan)
    low[winner] = high[winner] = 0.0
    if is_regular.any():
        width = _widest_of_all_pairs(logs[:, is_regular]) * gaps[1:, is_regular].std(axis=0)
        low[is_regular], high[is_regular] = (np.expm1(gaps[0, is_regular] + side * width) for side in (-1, 1))
    return low, high


def _widest_of_all_pairs(logs: Array) -> float:
    """The winner was chosen by the data, so the critical value covers every pair, not only the winner's."""
    deviations = logs[1:] - logs[0]
    widest = np.zeros(len(logs) - 1)
    for system in range(logs.shape[1]):
        pairs = deviations[:, system + 1 :] - deviations[:, [system]]
        widest = np.maximum(
            widest, (np.abs(pairs) / np.maximum(pairs.std(axis=0), _SAME)).max(axis=1, initial=0)
        )
    return float(np.quantile(widest, CONFIDENCE))
