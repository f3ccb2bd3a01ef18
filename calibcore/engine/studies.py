"""Carrying a study to its end: its runs one after another, under one lock and one measure of progress."""

import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from calibcore.engine.coordinator import CancelledError, execute
from calibcore.engine.launch import checked_estimate, create_run
from calibcore.errors import PARTS_KEPT, InputError, RunError
from calibcore.experiment.design import Cell
from calibcore.planning.plan import Plan, plan_as_set
from calibcore.planning.study_plan import in_run, in_running_order
from calibcore.storage.folder import RunFolder, unused_name
from calibcore.storage.progress import Progress, seconds_left
from calibcore.storage.studies import StudyFolder
from calibcore.storage.study_manifest import Member
from calibcore.workspace import MAX_NAME_LENGTH


def execute_study(
    study: StudyFolder,
    *,
    models: Mapping[str, Any] | None = None,
    rerankers: Mapping[str, Any] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    on_progress: Callable[[Progress], None] = lambda _: None,
) -> None:
    """Run or resume, as `execute` does one run. A run that has been removed is made again."""
    cells = study.design.cells()
    with study.locked():
        tracker = _Tracker(study, on_progress)
        try:
            for at in in_running_order(cells):
                member = study.members[at]
                tracker.report(member, Progress())
                plans: list[Plan | None] = [None]
                try:
                    if not study.path_of(member).exists():
                        plans[0] = _begin(study, at, cells[at], models, workers, scheduler)
                    execute(
                        RunFolder.at(study.path_of(member)),
                        take_plan=plans.pop,  # so that the coordinator can let go of the dataset
                        models=models,
                        rerankers=rerankers,
                        workers=workers,
                        scheduler=scheduler,
                        on_progress=partial(tracker.report, member),
                    )
                except InputError as error:
                    raise in_run(cells[at], error) from None
                tracker.finish(member)
        except (KeyboardInterrupt, CancelledError):
            study.note_stop("cancelled")
            raise
        except (InputError, RunError, OSError) as error:
            study.note_stop("failed", str(error))
            raise
        study.note(progress=Progress(share=1.0))


def _begin(
    study: StudyFolder,
    at: int,
    cell: Cell,
    models: Mapping[str, Any] | None,
    workers: int | None,
    scheduler: str | None,
) -> Plan:
    """Make the folder of the run at this place among the members."""
    member = study.members[at]
    plan = plan_as_set(cell.grid, models)
    if plan.keys.identity != member.identity:
        raise InputError("The dataset or a file has changed since the study began. Start a new study.")
    name = unused_name(_run_name(study.name, at, cell))
    create_run(name, plan, checked_estimate(plan, workers, scheduler), member.place)
    return plan


def _run_name(study: str, at: int, cell: Cell) -> str:
    """Such as "paper/ml-1m/list_size=5", which needs no quotes in a shell."""
    parts = [str(value) if name == "dataset" else f"{name}={value}" for name, value in cell.levels.items()]
    name = "/".join([study, *parts, *["validation"] * cell.is_for_choosing])
    return name if len(name) <= MAX_NAME_LENGTH else f"{study[: MAX_NAME_LENGTH - 10]}/{at + 1}"


class _Tracker:
    """Weighs each run by its estimated seconds. The study's stages are its datasets."""

    def __init__(self, study: StudyFolder, on_progress: Callable[[Progress], None]) -> None:
        self._study = study
        self._on_progress = on_progress
        self._shares = {member.place: float(study.has_finished(member)) for member in study.members}
        self._done_before = self._done(study.members)
        self._began = time.monotonic()

    def _done(self, members: list[Member]) -> float:
        return sum(member.seconds * self._shares[member.place] for member in members)

    def _share(self, members: list[Member]) -> float:
        return self._done(members) / sum(member.seconds for member in members)

    def finish(self, member: Member) -> None:
        self._shares[member.place] = 1.0

    def report(self, member: Member, of_run: Progress) -> None:
        study = self._study
        if study.is_cancelled:
            raise CancelledError(f"The study was cancelled. {PARTS_KEPT}")
        self._shares[member.place] = max(self._shares[member.place], of_run.share)
        stages = {
            dataset: self._share([one for one in study.members if one.levels["dataset"] == dataset])
            for dataset in study.design.datasets
        }
        total = sum(one.seconds for one in study.members)
        left = seconds_left(
            total, self._done(study.members), self._done_before, time.monotonic() - self._began
        )
        progress = Progress(stages, self._share(study.members), left)
        study.note(progress=progress)
        self._on_progress(progress)
