"""Steck's greedy calibration (LIN), and the re-rankers that vary it.

LOG is da Silva and Durão's logarithmic objective. LEAP is LeapRec's schedule (Jeon et al., 2024), which
raises λ along the list. SORTED shows LIN's items in the recommender's order.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from calibcore.calibration.problem import Problem
from calibcore.ragged import Array
from calibcore.rerankers import branches, greedy
from calibcore.rerankers.reranker import Reasons, Reranker, Variants

_NO_TRACE = np.empty((0, 2, 0))


def _select(problem: Problem, variants: Variants, trace: Array = _NO_TRACE, leaps: bool = False) -> Array:
    assert variants.divergence is not None
    is_logarithmic = np.array([name == "LOG" for name in variants.rerankers])
    addresses = variants.divergence.addresses
    if branches.suits(problem, len(is_logarithmic)):
        return branches.select(problem, variants.lambdas, is_logarithmic, leaps, addresses)
    return greedy.select(problem, variants.lambdas, is_logarithmic, leaps, addresses, trace)


def _select_leaping(problem: Problem, variants: Variants) -> Array:
    return _select(problem, variants, leaps=True)


def _select_sorted(problem: Problem, variants: Variants) -> Array:
    # Without its sign, `NO_PICK` sorts last.
    return np.sort(_select(problem, variants).view(np.uint16)).view(np.int16)


def _explain(problem: Problem, variants: Variants, picks: Array, leaps: bool = False) -> Reasons:
    """Each position's winner against the second best at that step. A held item has no rival."""
    trace = np.zeros((len(problem.position_weight), 2, len(problem.item)))
    _select(problem, variants, trace, leaps)
    positions = np.flatnonzero(~problem.is_held[picks])
    winners = picks[positions]
    steps = np.arange(len(winners))
    divergence = trace[steps, 0]
    value = trace[steps, 1]
    won_with = value[steps, winners]
    value[steps, winners] = -np.inf
    second = value.argmax(axis=1)
    has_rival = np.isfinite(value[steps, second])
    gain = divergence[steps, second] - divergence[steps, winners]
    margin = won_with - value[steps, second]
    return Reasons(positions[has_rival], second[has_rival], gain[has_rival], margin[has_rival])


LIN = Reranker(
    help="greedily maximises relevance minus the weighted divergence from the profile.",
    select=_select,
    takes_divergence=True,
    places_held=True,
    explain=_explain,
)
LOG = replace(
    LIN, help="takes the logarithm of LIN's objective and adds a bias term, so it reorders even at λ = 0."
)
LEAP = replace(
    LIN,
    help="is LIN with a λ that rises along the list, so that the first positions stay relevant.",
    select=_select_leaping,
    explain=partial(_explain, leaps=True),
)
SORTED = Reranker(
    help="shows LIN's items in the recommender's order.", select=_select_sorted, takes_divergence=True
)
