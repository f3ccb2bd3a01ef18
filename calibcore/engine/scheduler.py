"""Keeping an executor fed with units whose results lead to more units."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from dataclasses import dataclass
from typing import Any

from calibcore.storage.progress import Tracker


@dataclass(frozen=True)
class Unit:
    """A piece of `work` for a worker. The coordinator passes its result to `then`, which may give more."""

    stage: str
    seconds: float  # estimated
    work: Callable[[], Any]  # runs in a worker
    then: Callable[[Any], Iterable["Unit"] | None] = lambda _: None  # runs in the coordinator


def run_units(
    units: Iterable[Unit], executor: Executor, capacity: Callable[[], int], tracker: Tracker
) -> None:
    """Units are made only as workers need them, and follow-ups go first, so that little is held in memory."""
    sources: deque[Iterator[Unit]] = deque([iter(units)])
    running: dict[Future[Any], tuple[Unit, float]] = {}
    while sources or running:
        workers = capacity()
        while sources and len(running) <= workers:  # one spare, so that no worker waits for the coordinator
            if (unit := next(sources[0], None)) is None:
                sources.popleft()
            else:
                running[executor.submit(unit.work)] = unit, time.monotonic()
        for future in wait(running, timeout=0.1, return_when=FIRST_COMPLETED).done:
            unit, _ = running.pop(future)
            sources.appendleft(iter(unit.then(future.result()) or ()))
            tracker.add(unit.stage, unit.seconds)
        started = list(running.values())[:workers]
        tracker.tick(sum(min(time.monotonic() - since, 0.9 * unit.seconds) for unit, since in started))
