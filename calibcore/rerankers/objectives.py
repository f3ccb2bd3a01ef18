"""The candidate that LIN or LOG picks next, given the divergence of the list with each one added.

LIN = (1 − λ)·Σ score − λ·F, and LOG = sign(LIN)·log₂(|LIN| + 1) + Σ bias/(0.01 + |L|). The bias of the items
already listed is the same for every candidate, so it is left out.
"""

import math
from typing import NamedTuple

import numpy as np

from calibcore.calibration.items import BIAS_DAMPING
from calibcore.calibration.problem import TIE
from calibcore.compiled import LANES, inner, larger, log2, multiply_add, padded, strict_inner
from calibcore.ragged import Array
from calibcore.rerankers.slots import Candidates
from calibcore.rerankers.ties import earliest_best
from calibcore.vectors import filled, largest_lane, load, maximum, store, times_plus, vector_of, where

_LARGE_SCORE = 100.0  # above it, rounding errors come close enough to TIE to decide picks
_TIE_FACTOR = 2**-TIE
_POWER_SERIES = tuple(math.log(2) ** degree / math.factorial(degree) for degree in range(13, -1, -1))


class Step(NamedTuple):
    """One position of one list. The arrays have a number for each candidate."""

    position: int
    relevance: float  # of the list so far
    divergence: Array
    barrier: Array  # −∞ if held, or once taken


@inner
def prepare_user(candidates: Candidates, n: int, length: int, logarithmic: Array, boosts: Array) -> bool:
    """Returns whether scores are large. If not, `boosts` gets 2 to the power of LOG's bias term."""
    largest = 0.0
    for candidate in range(n):
        largest = larger(largest, larger(abs(candidates.score[candidate]), abs(candidates.bias[candidate])))
    if largest > _LARGE_SCORE:
        return True
    has_log = False
    for is_log in logarithmic:
        has_log |= is_log
    for candidate in range(n, padded(n)):
        candidates.bias[candidate] = 0.0  # an earlier user's may be large
    for position in range(length if has_log else 0):
        damped_length = position + (BIAS_DAMPING + 1)
        for candidate in range(padded(n)):
            boosts[position, candidate] = _power_of_two(candidates.bias[candidate] / damped_length)
    return False


@strict_inner
def _power_of_two(x: float) -> float:
    """To within 1e-15, for x from −1000 to 1000. Unlike the C library's, it vectorises."""
    whole = np.rint(x)
    power = 0.0
    for coefficient in _POWER_SERIES:
        power = multiply_add(power, x - whole, coefficient, False)
    return np.int64(np.float64(power).view(np.int64) + (np.int64(whole) << 52)).view(np.float64)


@strict_inner
def leaped(lambda_: float, position: int) -> float:
    """LEAP's λ at a position, which counts from 0."""
    return lambda_ ** (1 / (position + 1))


@strict_inner
def best_candidate(
    candidates: Candidates, n: int, step: Step, lambda_: float, is_log: bool, is_large: bool, boosts: Array
) -> int:
    """The first that is within `TIE` of the best. `is_large` and `boosts` are from `prepare_user`."""
    if is_large:
        return earliest_best(candidates.value, n, objective(candidates, n, step, lambda_, is_log))
    # Powers of two are in the same order as their logarithms, and 2 to the power of LOG takes no logarithm.
    best = filled(-np.inf)
    for at in range(0, padded(n), LANES):
        penalty = -lambda_ * load(step.divergence, at)
        value = times_plus(1 - lambda_, step.relevance + load(candidates.score, at), penalty)
        if is_log:
            boost = load(boosts, step.position * boosts.shape[1] + at)
            value = where(value >= 0.0, boost * (1.0 + value), boost / (1.0 - value))
        value = value + load(step.barrier, at)
        store(candidates.value, at, value)
        best = maximum(value, best)
    enough = largest_lane(best) * _TIE_FACTOR if is_log else largest_lane(best) - TIE
    # Candidates are counted from the end, so that the earliest has the largest number.
    from_the_end = vector_of((8.0, 7.0, 6.0, 5.0, 4.0, 3.0, 2.0, 1.0))
    earliest = filled(0.0)
    for at in range(padded(n) - LANES, -1, -LANES):
        earliest = where(load(candidates.value, at) >= enough, from_the_end, earliest)
        from_the_end = from_the_end + LANES
    return min(padded(n) - int(largest_lane(earliest)), n - 1)


@strict_inner
def objective(candidates: Candidates, n: int, step: Step, lambda_: float, is_log: bool) -> float:
    """Put each candidate's into `candidates.value`, and return the highest. Every processor rounds alike."""
    damped_length = step.position + (BIAS_DAMPING + 1)
    best = -np.inf
    for at in range(padded(n)):
        penalty = lambda_ * step.divergence[at]
        value = multiply_add(1 - lambda_, step.relevance + candidates.score[at], -penalty, True)
        if is_log:
            value = np.copysign(log2(abs(value) + 1, True), value) + candidates.bias[at] / damped_length
        candidates.value[at] = value = value + step.barrier[at]
        best = larger(best, value)
    return best
