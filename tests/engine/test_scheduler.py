"""The order in which units are handed to workers."""

from concurrent.futures import Executor, Future
from functools import partial

from calibcore.engine.scheduler import Unit, run_units
from calibcore.storage.progress import FITTING, RERANKING, Tracker


class AtOnce(Executor):
    def submit(self, work):
        future = Future()
        future.set_result(work())
        return future


def test_fits_stay_just_ahead_of_their_blocks_so_that_few_are_held_and_no_worker_waits_for_the_last():
    begun = []
    held = set()
    most_held = 0

    def blocks(fit, _):
        nonlocal most_held
        held.add(fit)
        most_held = max(most_held, len(held))
        for block in range(9):
            yield Unit(RERANKING, 1, partial(begun.append, (fit, block)))
        held.remove(fit)

    fits = (Unit(FITTING, 1, partial(begun.append, fit), partial(blocks, fit)) for fit in range(8))
    run_units(fits, AtOnce(), lambda: 2, Tracker({FITTING: 8, RERANKING: 72}, 2, lambda _: None))

    assert len(begun) == len(set(begun)) == 8 + 72
    assert most_held == 1
    for fit in range(3, 8):
        before = begun[: begun.index(fit)]
        n_waiting = 9 * fit - sum(isinstance(one, tuple) for one in before)
        assert 0 < n_waiting <= 9
