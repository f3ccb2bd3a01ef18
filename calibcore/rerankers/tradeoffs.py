"""Steck's greedy calibration (LIN), and da Silva and Durão's logarithmic variant of it (LOG)."""

from dataclasses import replace

import numpy as np

from calibcore.calibration.problem import Problem
from calibcore.ragged import Array
from calibcore.rerankers import greedy
from calibcore.rerankers.reranker import Reranker, Variants

_NO_TRACE = np.empty((0, 2, 0))


def _select(problem: Problem, variants: Variants, trace: Array = _NO_TRACE) -> Array:
    assert variants.divergence is not None
    is_logarithmic = np.array([name == "LOG" for name in variants.rerankers])
    return greedy.select(problem, variants.lambdas, is_logarithmic, variants.divergence.addresses, trace)


def _trace(problem: Problem, variants: Variants) -> Array:
    trace = np.zeros((len(problem.position_weight), 2, len(problem.item)))
    _select(problem, variants, trace)
    return trace


LIN = Reranker(
    help="greedily maximises relevance minus the weighted divergence from the profile.",
    select=_select,
    takes_divergence=True,
    places_held=True,
    trace=_trace,
)
LOG = replace(
    LIN, help="takes the logarithm of LIN's objective and adds a bias term, so it reorders even at λ = 0."
)
