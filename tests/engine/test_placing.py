"""Short runs of built-in components use threads, which leave the caller's process as it was."""

import threading

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from calibcore.engine.executors import open_threads
from calibcore.experiment.entries import FROM_PYTHON
from calibcore.experiment.grid import Grid
from calibcore.planning import placing
from calibcore.storage.manifest import Work


def planned(fit=1.0, reranking=1.0, **settings):
    grid = Grid.of({"recommenders": ["svd"], **settings})
    work = Work(1.0, dict.fromkeys(grid.names, 0.0), dict.fromkeys(grid.names, fit), reranking, 1.0)
    return grid, work


@pytest.mark.parametrize(
    ("changes", "in_threads"),
    [
        ({}, True),
        ({"fit": 60.0}, False),
        ({"reranking": 60.0}, False),
        ({"recommenders": ["svd", {"name": "mine", "algorithm": FROM_PYTHON}]}, False),
    ],
)
def test_long_units_and_users_code_get_processes(monkeypatch, changes, in_threads):
    monkeypatch.setattr(placing, "is_compiled", lambda _: True)
    assert placing.suits_threads(*planned(**changes)) == in_threads


def test_a_first_run_compiles_in_processes(monkeypatch):
    monkeypatch.setattr(placing, "is_compiled", lambda _: False)
    assert not placing.suits_threads(*planned())


def test_threads_add_up_on_one_core_each_and_the_limit_ends_with_them():
    import scipy.linalg  # noqa: F401

    def counts():
        return {library["num_threads"] for library in threadpool_info()}

    with threadpool_limits(2):
        with open_threads(2) as (executor, _):
            assert executor.submit(counts).result() == {1}
        assert counts() == {2}


def test_leaving_does_not_wait_for_a_unit():
    has_begun = threading.Event()
    may_end = threading.Event()
    with open_threads(1) as (executor, _):
        begun = executor.submit(lambda: (has_begun.set(), may_end.wait(60)))
        waiting = executor.submit(print)
        has_begun.wait(60)
    assert (begun.done(), waiting.cancelled()) == (False, True)
    may_end.set()
