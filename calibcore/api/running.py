"""Running a grid or an audit from Python."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from calibcore.analysis.results import Results
from calibcore.api.results import Run
from calibcore.datasets.model import steps_table
from calibcore.datasets.source import Order, Source
from calibcore.engine.coordinator import execute
from calibcore.engine.launch import assess, create_run, same_run
from calibcore.errors import InputError
from calibcore.experiment.entries import FROM_LISTS, FROM_PYTHON
from calibcore.experiment.grid import Grid
from calibcore.experiment.settings import AUDIT_SETTINGS
from calibcore.experiment.studies import grid_of
from calibcore.io.opening import Given
from calibcore.planning.audits import audit_plan
from calibcore.planning.hand_outs import hand_out_name
from calibcore.planning.offers import own_entries
from calibcore.planning.plan import Plan, check_functions, make_plan
from calibcore.storage.folder import RunFolder
from calibcore.storage.progress import Progress, duration
from calibcore.storage.removing import remove_run
from calibcore.workspace import checked_name


def run(
    name: str,
    grid: Grid | Path | str | None = None,
    *,
    candidates: Given | Sequence[Given] | Mapping[str, Given] = (),
    lists: Given | Sequence[Given] | Mapping[str, Given] = (),
    order: Order | None = None,
    hand_out: Path | str | None = None,
    models: Mapping[str, Any] | None = None,
    rerankers: Mapping[str, Callable[..., Any]] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    **settings: Any,
) -> Run:
    """Run a grid and return its results. The same call resumes an unfinished run, or returns a finished one.

    Args:
        name: Its name in the workspace. Other settings under a name that is taken are refused.
        grid: A Grid, a TOML file or a study's name, to start from.
        candidates: Files or DataFrames from your own model: one, a list, or a mapping from names.
        lists: Files or DataFrames of finished lists, given in the same ways.
        order: Whether their numbers are a "score" or a "rank", where that cannot be told.
        hand_out: The name, folder or zip of the splits that your model was trained on.
        models: Surprise algorithms, or objects with `fit` and `score`, by name.
        rerankers: Functions of `scores, classes, target, size, weight` that return places, by name.
        workers: How many cores to use. By default, all.
        scheduler: The address of a Dask scheduler to send the work to.
        **settings: Fields of Grid, which override those of `grid`.
    """
    own = [*own_entries(candidates, order), *own_entries(lists, order, FROM_LISTS)]
    own += [{"name": model, "algorithm": FROM_PYTHON} for model in models or {}]
    settings["hand_out"] = hand_out and hand_out_name(hand_out)
    grid = grid_of(grid, settings, functions=list(rerankers or {}))
    check_functions(grid, rerankers or {})
    plan = partial(make_plan, with_own_entries(grid, own), models)
    return Run(_carry_out(checked_name(name), plan, workers, scheduler, models=models, rerankers=rerankers))


def with_own_entries(grid: Grid, own: Sequence[Mapping[str, Any]]) -> Grid:
    """The grid with these recommenders of the user's, in place of any that have their names."""
    named = {one.get("name") for one in own}
    return grid.changed(recommenders=[*(one for one in grid.entries if one.name not in named), *own] or None)


def audit(
    name: str,
    history: Given,
    lists: Given,
    items: Given | None = None,
    users: Given | None = None,
    *,
    workers: int | None = None,
    **options: Any,
) -> Run:
    """Measure the calibration of the lists that are served today. It needs no scores, model or test set.

    Args:
        name: Its name in the workspace, where it is stored like a run.
        history: A DataFrame or path of users and items, perhaps with ratings and times.
        lists: The same of user, item and rank.
        items: The items and their classes, unless `history` has them.
        users: Users' attributes.
        workers: How many cores to use. By default, all.
        **options: How to read the files, as for `add_dataset`; and settings that shape the metrics, such as
            `calibrate_on` or `min_rating`.
    """
    name = checked_name(name)
    settings = {one: options.pop(one) for one in AUDIT_SETTINGS if one in options}
    source = Source.of(options | {"ratings": history, "items": items, "users": users})
    return Run(_carry_out(name, partial(audit_plan, source, lists, settings), workers, None))


def _carry_out(
    name: str, make: Callable[[], Plan], workers: int | None, scheduler: str | None, **code: Any
) -> RunFolder:
    plan = make()
    folder = existing = same_run(name, plan)
    if folder is None:
        expected = assess(plan, workers, scheduler)
        folder = create_run(name, plan, expected)
        splits = f" of the hand-out {plan.grid.hand_out}" if plan.grid.hand_out else ""
        print(steps_table(plan.steps), f"{plan.grid.extent}{splits}. {expected}", sep="\n", file=sys.stderr)
    # A plan holds the whole dataset, which the coordinator can let go of only if nothing here refers to it.
    take_plan = [plan].pop
    del plan
    try:
        return resume(folder, take_plan=take_plan, workers=workers, scheduler=scheduler, **code)
    except InputError:
        if not existing and Results(folder).means.empty:  # the corrected command may use the name again
            remove_run(folder)
        raise


def resume(folder: RunFolder, **options: Any) -> RunFolder:
    """Carry a run to its end in this process, with a progress bar. Returns it under its name by then."""
    with progress_bar() as show:
        execute(folder, on_progress=show, **options)
    return RunFolder.at(folder.path)


@contextmanager
def progress_bar() -> Iterator[Callable[[Progress], None]]:
    """Yield the function that moves it."""
    with tqdm(
        total=1.0,
        bar_format="{desc:<26}{percentage:3.0f}%|{bar}| {elapsed}{postfix}",
        disable=None,
        leave=False,
    ) as bar:

        def show(progress: Progress) -> None:
            bar.n = progress.share
            bar.desc = progress.stage
            bar.set_postfix_str(f"{duration(progress.seconds_left)} left" if progress.seconds_left else "")

        yield show
