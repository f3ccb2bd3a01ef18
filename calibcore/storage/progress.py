"""How far a run has come. The coordinator writes it down, and pages and the command line show it."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

COMPILING, SPLITTING, TUNING, FITTING, RERANKING, FINISHING = STAGES = (
    "Compiling",
    "Splitting",
    "Tuning",
    "Fitting recommenders",
    "Re-ranking and measuring",
    "Finishing",
)
_REPORT_EVERY = 0.2
_TRUST_IN_ESTIMATE = 0.05  # as much as in this share of the work, once done


@dataclass(frozen=True)
class Progress:
    """How much of a run is done, by stage and in all."""

    stages: dict[str, float] = field(default_factory=dict)  # the share done of each
    share: float = 0.0
    seconds_left: float | None = None

    @property
    def stage(self) -> str:
        return next((stage for stage, share in self.stages.items() if share < 1), FINISHING)


class Tracker:
    """Weighs each stage by its estimated seconds, and corrects the estimate by the pace so far."""

    def __init__(self, seconds: dict[str, float], workers: int, report: Callable[[Progress], None]) -> None:
        self._total = {stage: seconds[stage] for stage in STAGES if seconds.get(stage)}
        self._done = dict.fromkeys(self._total, 0.0)
        self._workers = workers
        self._report = report
        self._began = time.monotonic()
        self._reported = 0.0
        self._skipped = 0.0

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._began

    def add(self, stage: str, seconds: float, skipped: bool = False) -> None:
        """Count so many estimated `seconds` as done. `skipped` work says nothing of the pace."""
        self._done[stage] += seconds
        self._skipped += seconds * skipped
        if stage == COMPILING:
            self._began = time.monotonic()  # compiling happens once, and says nothing of the pace
        self.tick()

    def tick(self, under_way: float = 0.0) -> None:
        """`under_way` is the estimated seconds' worth that unfinished units have behind them."""
        now = time.monotonic()
        if now - self._reported < _REPORT_EVERY:
            return
        self._reported = now
        total = sum(self._total.values())
        done = min(total, sum(self._done.values()) + under_way)
        left = seconds_left(total, done, self._skipped, self.elapsed, self._workers)
        stages = {
            stage: min(1.0, round(self._done[stage] / seconds, 6)) for stage, seconds in self._total.items()
        }
        is_known = stages.get(COMPILING, 1) >= 1  # the first run on a machine compiles for a while
        self._report(Progress(stages, done / total, left if is_known else None))


def seconds_left(total: float, done: float, skipped: float, elapsed: float, workers: int = 1) -> float:
    """The estimated seconds that are not `done`, at the pace of those that were done and not `skipped`."""
    trust = _TRUST_IN_ESTIMATE * total
    pace = (elapsed + trust / workers) / (max(0.0, done - skipped) + trust)
    return (total - done) * pace


def duration(seconds: float) -> str:
    """A time for readers, in seconds, minutes or hours."""
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
