import numpy as np
import pytest

from calibcore.recommenders.sorting import rank_descending, room_to_rank


@pytest.mark.parametrize("n_distinct", [1, 7, 100_000])
def test_it_equals_a_stable_sort_each_time_that_its_room_is_used(n_distinct):
    random = np.random.default_rng(0)
    room = room_to_rank(1000)
    for n in (1000, 0, 1, 999):
        numbers = random.choice(random.lognormal(0, 20, n_distinct), (2, 1000))
        labels = np.tile(np.arange(1000, dtype=np.uint32), (2, 1))
        order = np.argsort(-numbers[0, :n], kind="stable")
        rank_descending(numbers, labels, n, room)
        assert labels[1, :n].tolist() == order.tolist()
        assert numbers[1, :n].tolist() == numbers[0, order].tolist()
