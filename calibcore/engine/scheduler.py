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
    """Units are made only as workers need them, and follow-ups go first, so that little is held in memory.

    One of `units` is begun before the last follow-ups are used up, or other workers would wait for its own.
    """
    originals = iter(units)
    follow_ups: deque[Iterator[Unit]] = deque()
    running: dict[Future[Any], tuple[Unit, float]] = {}
    latest_original = None
    while True:
        workers = capacity()
        while len(running) <= workers:  # one spare, so that no worker waits for the coordinator
            is_due = not follow_ups or (len(follow_ups) == 1 and latest_original not in running)
            if is_due and (unit := next(originals, None)):
                latest_original = executor.submit(unit.work)
                running[latest_original] = unit, time.monotonic()
            elif not follow_ups:
                break
            elif unit := next(follow_ups[0], None):
                running[executor.submit(unit.work)] = unit, time.monotonic()
            else:
                follow_ups.popleft()
        if not running:
            return
        for future in wait(running, timeout=0.1, return_when=FIRST_COMPLETED).done:
            unit, _ = running.pop(future)
            if more := unit.then(future.result()):
                follow_ups.append(iter(more))
            tracker.add(unit.stage, unit.seconds)
        started = list(running.values())[:workers]
        tracker.tick(sum(min(time.monotonic() - since, 0.9 * unit.seconds) for unit, since in started))
