"""The selection kernel: greedy lists for many trade-offs at once.

Configurations whose lists agree so far share one evaluation of the candidates. For a wide grid,
`branches.py` is quicker.
"""

import numpy as np

from calibcore.calibration.problem import NO_PICK, Problem, finish_attribute
from calibcore.compiled import kernel_using, strict_inner
from calibcore.ragged import Array
from calibcore.rerankers.objectives import Step, best_candidate, leaped, objective, prepare_user
from calibcore.rerankers.slots import (
    Candidates,
    Sizes,
    Slots,
    allocate,
    append,
    clear,
    describe_user,
    evaluate,
    insert_held,
    list_free_positions,
    refresh,
)
from calibcore.rerankers.ties import earliest_best
from calibcore.vectors import aligned_zeros


@kernel_using(allocate, best_candidate, earliest_best, finish_attribute, aligned_zeros)
def select(
    problem: Problem,
    lambdas: Array,
    logarithmic: Array,
    leaps: bool,
    divergence: tuple[int, int],
    trace: Array,
) -> Array:
    """Pick users × configurations × positions, as places among the user's candidates.

    `lambdas` holds λ for each user and configuration. If it `leaps`, pick k is made with λ^(1/k).
    If `trace` has rows, it receives each candidate's divergence and trade-off value at each position that is
    not held, for one user and one configuration.
    """
    n_users, n_configurations = lambdas.shape
    picks = np.full((n_users, n_configurations, len(problem.position_weight)), NO_PICK, np.int16)
    slots, candidates = allocate(problem)
    branches = np.empty((3, n_configurations), np.int64)
    boosts = np.zeros((len(problem.position_weight), len(candidates.score)))
    for user in range(n_users):
        sizes = describe_user(problem, user, slots, candidates)
        _select_for_user(
            problem,
            user,
            slots,
            candidates,
            sizes,
            lambdas,
            logarithmic,
            leaps,
            divergence,
            branches,
            boosts,
            picks,
            trace,
        )
        insert_held(problem, user, picks)
    return picks


@strict_inner
def _select_for_user(
    problem: Problem,
    user: int,
    slots: Slots,
    candidates: Candidates,
    sizes: Sizes,
    lambdas: Array,
    logarithmic: Array,
    leaps: bool,
    divergence: tuple[int, int],
    branches: Array,
    boosts: Array,
    picks: Array,
    trace: Array,
) -> None:
    """Follow one configuration to the end, taking along those that agree; the rest wait on a branch."""
    n, n_configurations = problem.start[user + 1] - problem.start[user], lambdas.shape[1]
    length = list_free_positions(problem, user, candidates.discount)
    is_large = prepare_user(candidates, n, length, logarithmic, boosts)
    branch, resumes_at, members = branches[0], branches[1], branches[2]
    branch[:] = 0
    resumes_at[:] = 0
    for leader in range(n_configurations):
        if resumes_at[leader] >= length:
            continue
        n_members, shared = 0, resumes_at[leader]
        for other in range(leader, n_configurations):
            members[n_members] = other
            n_members += branch[other] == branch[leader]
        clear(problem, user, slots, candidates, sizes[0])
        relevance = whole = 0.0
        for position in range(length):
            if position >= shared:
                discount = candidates.discount[position]
                is_one_step = position > shared and discount == candidates.discount[position - 1]
                latest = picks[user, leader, position - 1] if is_one_step else NO_PICK
                refresh(problem, user, slots, sizes[0], discount, latest, whole, divergence)
                evaluate(problem, slots, candidates, sizes, n, divergence)
                step = Step(position, relevance, candidates.divergence, candidates.barrier)
                n_staying = 0
                for member in range(n_members):
                    one = members[member]
                    lambda_ = leaped(lambdas[user, one], position) if leaps else lambdas[user, one]
                    pick = best_candidate(candidates, n, step, lambda_, logarithmic[one], is_large, boosts)
                    picks[user, one, position] = pick
                    if len(trace):
                        objective(candidates, n, step, lambda_, logarithmic[one])
                    resumes_at[one] = position + 1
                    branch[one] = 1 + (leader * length + position) * n + pick
                    members[n_staying] = one
                    n_staying += pick == picks[user, leader, position]
                n_members = n_staying
                for candidate in range(n if len(trace) else 0):
                    trace[position, 0, candidate] = candidates.divergence[candidate]
                    trace[position, 1, candidate] = candidates.value[candidate]
            if position == length - 1:
                break
            pick = picks[user, leader, position]
            relevance += candidates.score[pick]
            candidates.barrier[pick] = -np.inf
            whole += append(problem, problem.start[user] + pick, candidates.discount[position], slots)
