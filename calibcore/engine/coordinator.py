"""Carrying a run from wherever it stands to its end. Only this process writes; any step may be its last."""

import errno
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import BrokenExecutor, Executor
from functools import cache, partial
from typing import Any

from calibcore.analysis.results import Results
from calibcore.engine.compiling import compile_recommenders, compile_reranking
from calibcore.engine.completeness import discard_fit, discard_measures, discard_unusable
from calibcore.engine.executors import open_executor, open_threads
from calibcore.engine.launch import is_run_of
from calibcore.engine.scheduler import Unit, run_units
from calibcore.engine.stages.fit import Fitting
from calibcore.engine.stages.rerank import Measuring, changed_rerankers
from calibcore.engine.stages.reusing import reuse_fit
from calibcore.engine.stages.seal import finish, require_complete
from calibcore.engine.stages.split import write_description, write_histories, write_split
from calibcore.engine.stages.yardstick import yardstick_units
from calibcore.errors import PARTS_KEPT, InputError, RunError
from calibcore.experiment.entries import FROM_PYTHON
from calibcore.planning.placing import suits_threads
from calibcore.planning.plan import Plan, check_functions, check_models, plan_as_set
from calibcore.recommenders.registry import ALGORITHMS
from calibcore.rerankers.own import own_reranker
from calibcore.rerankers.reranker import Reranker
from calibcore.rerankers.selection import divergences_of
from calibcore.storage import progress, queries
from calibcore.storage.folder import RunFolder
from calibcore.storage.loading import load_ids, load_items, load_split, load_users
from calibcore.storage.progress import Progress, Tracker
from calibcore.storage.reuse import EarlierRuns
from calibcore.storage.store import Store, part_name, release_unused

_COMPILING_SECONDS = 0.5


class CancelledError(RunError):
    """Someone asked the run to stop."""


def execute(
    folder: RunFolder,
    *,
    take_plan: Callable[[], Plan | None] = lambda: None,
    models: Mapping[str, Any] | None = None,
    rerankers: Mapping[str, Any] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    on_progress: Callable[[Progress], None] = lambda _: None,
) -> None:
    """Run or resume. Why it stopped, if it does, is noted in the folder as well as raised.

    `take_plan` hands over a plan that was made already, and `models` and `rerankers` are the user's own.
    """

    def report(now: Progress) -> None:
        if folder.is_cancelled:
            raise CancelledError(f"The run was cancelled. {PARTS_KEPT}")
        folder.note(progress=now)
        on_progress(now)

    with folder.locked():
        store = Store(folder.path)
        is_new = not (folder.path / "parts").exists()
        if store.is_sealed:
            store.drop_parts()
            if models or rerankers:
                _Coordinator(folder, store, None, models, rerankers).require_same_code(workers, scheduler)
            return
        try:
            folder.reserve_room()
            report(Progress())
            if not is_new:
                discard_unusable(store, folder.grid)
            _Coordinator(folder, store, take_plan(), models, rerankers).run(workers, scheduler, report)
        except (KeyboardInterrupt, CancelledError):
            folder.note_stop("cancelled")
            raise
        except Exception as error:
            if str(error) == "Query interrupted":  # how DuckDB passes on a Ctrl-C
                folder.note_stop("cancelled")
                raise KeyboardInterrupt from None
            explained = _explained(error)
            folder.note_stop("failed", str(explained))
            raise explained from (None if explained is error else error)


def _explained(error: Exception) -> Exception:
    if isinstance(error, InputError | RunError):
        return error
    is_full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EFBIG)
    if is_full or any(
        words in str(error) for words in ("No space left", "not enough space", "File too large")
    ):
        return RunError(f"The disk is full. Free some space. {PARTS_KEPT}")
    if isinstance(error, MemoryError | BrokenExecutor) or type(error).__name__ == "KilledWorker":
        return RunError(
            "A worker ran out of memory or was killed. Close other programs, or use fewer workers. "
            + PARTS_KEPT
        )
    return RunError(f"The run failed with {type(error).__name__}: {error}. {PARTS_KEPT}")


class _Coordinator:
    def __init__(
        self,
        folder: RunFolder,
        store: Store,
        plan: Plan | None,
        models: Mapping[str, Any] | None,
        functions: Mapping[str, Any] | None,
    ) -> None:
        self.folder = folder
        self.store = store
        self.plan = plan
        self.models = models or {}
        self.functions = functions or {}
        self.grid = folder.grid
        self.work = folder.manifest.estimated_work
        self.earlier = EarlierRuns()
        check_models(self.grid, self.models)
        check_functions(self.grid, self.functions)

    def run(self, workers: int | None, scheduler: str | None, report: Callable[[Progress], None]) -> None:
        n_splits = len(self.grid.split_numbers)
        work = self.work
        seconds = {
            progress.COMPILING: 2 * _COMPILING_SECONDS,
            progress.SPLITTING: n_splits * work.splitting,
            progress.TUNING: n_splits * sum(work.trials.values()),
            progress.FITTING: n_splits * sum(work.fits.values()),
            progress.RERANKING: n_splits * len(work.fits) * work.reranking,
            progress.FINISHING: work.finishing,
        }
        # An audit fits nothing, and its units are short however large it is.
        in_threads = self.grid.is_audit or (
            not scheduler and suits_threads(self.grid, self.folder.manifest.work)
        )
        pool = open_threads(workers) if in_threads else open_executor(workers, scheduler)
        with pool as (executor, capacity):
            self.tracker = Tracker(seconds, capacity(), report)
            run_units(self._units(executor), executor, capacity, self.tracker)
            require_complete(self.store, self.grid)
            run_units(yardstick_units(Results(self.folder)), executor, capacity, self.tracker)
        finish(
            self.folder,
            self.store,
            lambda share: self.tracker.add(progress.FINISHING, share * work.finishing),
        )

    def require_same_code(self, workers: int | None, scheduler: str | None) -> None:
        changed = changed_rerankers(self.store, self.grid, self._own_rerankers())
        if self.models:
            with open_executor(workers, scheduler) as (executor, _):
                changed += self._changed_models(executor)
        if changed:
            raise InputError(
                f"A run called {self.folder.name} exists with other settings: {changed[0]} returned "
                "other scores or lists then, so it has changed or is not seeded. A run is never "
                "overwritten. Choose another name, or open that one with calibcore.open_run."
            )

    def _own_rerankers(self) -> dict[str, Reranker]:
        if not self.functions:
            return {}
        ids = load_ids(self.store, "users", "user_key"), load_ids(self.store, "items", "item_key")
        return {name: own_reranker(name, function, *ids) for name, function in self.functions.items()}

    def _changed_models(self, executor: Executor) -> list[str]:
        """The models from Python that no longer return what the run holds of them."""
        if not self.models:
            return []
        first_splits = self.store.frame("fits").groupby("recommender")["split"].min()
        return [
            one.name
            for one in self.grid.entries
            if one.algorithm == FROM_PYTHON
            and one.name in first_splits
            and not self._fitting(int(first_splits[one.name])).gives_stored_candidates(one, executor.submit)
        ]

    def _fitting(self, number: int) -> Fitting:
        return Fitting.of(self.store, self.folder.manifest, number, self.models)

    def _compiling_units(self) -> Iterator[Unit]:
        grid = self.grid
        algorithms = {one.algorithm for one in self.grid.entries}
        for work in (
            partial(compile_recommenders, [name for name in ALGORITHMS if name in algorithms]),
            partial(compile_reranking, grid, divergences_of(grid.calibrations)),
        ):
            yield Unit(progress.COMPILING, _COMPILING_SECONDS, work)

    def _units(self, executor: Executor) -> Iterator[Unit]:
        yield from self._compiling_units()
        self._prepare()
        for name in self._changed_models(executor):
            for number in self.grid.split_numbers:
                discard_fit(self.store, part_name(number, self.grid.names.index(name)))
        own = self._own_rerankers()
        if changed_rerankers(self.store, self.grid, own):
            discard_measures(self.store)
        for number in self.grid.split_numbers:
            yield from self._units_of_split(number, own)

    def _prepare(self) -> None:
        """Store all that is needed of the dataset."""
        if not self.store.has("meta", "description"):
            write_description(self.store, self._planned(), self.folder.name, self.folder.manifest.created)
        for number in self.grid.split_numbers:
            is_stored = self.store.has("splits", part_name(number))
            if not is_stored:
                self._prepare_split(self._planned(), number)
            self.tracker.add(progress.SPLITTING, self.work.splitting, skipped=is_stored)
        self.plan = None
        release_unused()

    def _planned(self) -> Plan:
        if self.plan is None:
            self.plan = plan_as_set(self.grid, self.models)
            if not is_run_of(self.folder, self.plan):
                raise InputError(
                    "The dataset or a file of candidates has changed since the run began. Start a new run."
                )
        return self.plan

    def _prepare_split(self, plan: Plan, number: int) -> None:
        store = self.store
        self.tracker.tick()
        # Stored histories do not say how many test rows were dropped, and the results must.
        is_stored = not plan.may_drop_test_rows and (
            store.has("histories", part_name(number))
            or self.earlier.copy_histories(plan.reuse.split_key(number), store, number)
        )
        if is_stored:
            split = load_split(store, number)
        else:
            split = plan.split(number)
            self.tracker.tick()
            write_histories(store, split)
        self.tracker.tick()
        write_split(store, plan, split)

    def _units_of_split(self, number: int, own: Mapping[str, Reranker]) -> Iterator[Unit]:
        store = self.store
        grid = self.grid
        work = self.work
        fitting = cache(partial(self._fitting, number))
        items = load_items(store, grid, number)
        catalogue = queries.training_items(store, number)

        def measuring(name: str, part: str) -> Iterator[Unit]:
            if store.has("position_means", part) or not store.has("candidates", part):
                self.tracker.add(progress.RERANKING, work.reranking, skipped=True)
            else:
                block = load_users(store, grid, number, name, items, with_lists=grid.entry(name).has_lists)
                yield from Measuring(store, grid, number, name, block, catalogue, own).units(
                    work.reranking, self.tracker
                )

        longest_first = sorted(grid.entries, key=lambda one: -work.fits[one.name])  # which ends soonest
        for one in longest_first:
            name = one.name
            part = part_name(number, grid.names.index(one.name))
            if store.has("fits", part) or reuse_fit(self.earlier, store, self.folder.manifest, number, one):
                self.tracker.add(progress.FITTING, work.fits[name], skipped=True)
                if work.trials[name]:
                    self.tracker.add(progress.TUNING, work.trials[name], skipped=True)
                yield from measuring(name, part)
            else:
                yield from fitting().units(one, self.tracker, partial(measuring, name, part))
