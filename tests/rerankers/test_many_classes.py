"""Many classes at a great depth, where items weigh unevenly: the same lists, in little memory."""

import pytest

from calibcore.rerankers.replacements import allocate_cells
from calibcore.rerankers.slots import allocate
from tests.rerankers import cases, naive
from tests.rerankers.test_swap import assert_no_replacement_improves

BY_SCORE = {"per_class": False, "weigh_by_score": True, "relevance": "rank", "holds_unclassed": False}


def test_no_kernel_holds_a_table_of_candidates_by_classes():
    problem = cases.drawn(0, n_users=1, depth=1000, n_genres=1000, list_size=5, **BY_SCORE).problem
    slots, candidates = allocate(problem)
    cells = allocate_cells(problem, candidates)
    assert max(array.size for array in (*slots, *candidates, *cells)) < 1000 * 1000 / 20


@pytest.mark.parametrize("weights", ["uniform", "discounted"])
def test_swap_finds_every_replacement_when_it_takes_the_candidates_in_stretches(weights):
    case = cases.drawn(
        1, n_users=1, depth=130, n_genres=300, list_size=3, position_weights=weights, **BY_SCORE
    )
    for user, weight, listed in case.lists("SWAP", "KL", ["1.0"]):
        assert_no_replacement_improves(user, listed, "KL", weight, naive.free(user, listed))
