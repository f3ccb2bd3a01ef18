"""Running a study from Python, and reading its results."""

import sys
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from calibcore.analysis.main_table import MainTable
from calibcore.analysis.study_runs import reported_runs, runs_table
from calibcore.api.results import Run
from calibcore.api.running import progress_bar, with_own_entries
from calibcore.engine.executors import local_workers
from calibcore.engine.studies import execute_study
from calibcore.engine.study_launch import create_study, same_study
from calibcore.errors import InputError
from calibcore.experiment.design import design_of
from calibcore.experiment.entries import FROM_PYTHON
from calibcore.experiment.grid import Grid
from calibcore.planning.plan import check_functions
from calibcore.planning.study_plan import plan_study
from calibcore.reports import results_table
from calibcore.reports.table_sources import RESULTS, StudyTables
from calibcore.storage.studies import StudyFolder, find_study
from calibcore.workspace import checked_name


class Study:
    """The results of a study, from `study` or `open_study`.

    Where a method takes `**choice`, that is `metrics`, `baseline`, `test` and `max_loss`, which override the
    study's `[table]`; and `recommender`, `tradeoff`, `divergence` and `weight`, as for a run.

    Attributes:
        name: Its name in the workspace.
    """

    def __init__(self, folder: StudyFolder) -> None:
        self._folder = folder
        self.name = folder.name

    @cached_property
    def _tables(self) -> StudyTables:
        return StudyTables(reported_runs(self._folder), self._folder.design.table)

    @cached_property
    def _main_table(self) -> MainTable:
        return self._tables.main_table()

    @property
    def _title(self) -> str:
        return f"Study {self.name}, of {self._folder.extent}"

    def __repr__(self) -> str:
        if not self._folder.is_finished:
            return f"{self._title}. It is {self._folder.status().state}."
        return f"{self._title}\n\n{results_table.as_text(self._main_table, is_short=True)}"

    def _repr_html_(self) -> str | None:
        return (
            results_table.first_as_html(self._main_table, self._title) if self._folder.is_finished else None
        )

    @property
    def runs(self) -> pd.DataFrame:
        """A row for each run: its dataset, its varied settings, what it is measured on, and its name."""
        return runs_table(self._folder)

    def run(self, *, measured_on: str | None = None, **levels: Any) -> Run:
        """One of its runs.

        Args:
            measured_on: "validation" for the run on which λ was chosen.
            **levels: Its dataset and its varied settings, as `dataset="ml-1m", list_size=10`.
        """
        is_for_choosing = measured_on == "validation"
        found = [
            run.validation if is_for_choosing else run.results
            for run in self._tables.runs
            if levels.items() <= run.levels.items()
        ]
        if len(found) != 1 or found[0] is None:
            design = self._folder.design
            offered = "; ".join(
                f"{name}: {', '.join(map(str, values))}"
                for name, values in {"dataset": design.datasets, **design.varied}.items()
            )
            raise InputError(f"That names no single run of {self.name}. Give one value of each ({offered}).")
        return Run(found[0].folder)

    def table(self, table: str = RESULTS, **choice: Any) -> pd.DataFrame:
        """The main table; or one of a run's tables for all runs, with columns that tell them apart."""
        return pa.concat_tables(self._tables.batches(table, **choice)).to_pandas()

    def export(self, table: str, path: Path | str, **choice: Any) -> None:
        """Stream such a table to `path`, which ends in .csv, .parquet or .tex."""
        self._tables.export(table, Path(path), **choice)

    def paper(self, folder: Path | str, *, overwrite: bool = False, **choice: Any) -> Path:
        """Write the tables, figures, methods, references and settings, and return the path of `main.tex`.

        Args:
            folder: Where to put them. It is made if need be.
            overwrite: Whether files that are there may be replaced.
        """
        from calibcore.reports.paper import write_paper

        table = self._tables.main_table(**choice)
        return write_paper(self._folder.design, table, Path(folder), overwrite)


def study(
    name: str,
    design: Grid | Path | str | None = None,
    *,
    models: Mapping[str, Any] | None = None,
    rerankers: Mapping[str, Callable[..., Any]] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    **settings: Any,
) -> Study:
    """Run a grid on every combination of some settings' values. The same call resumes an unfinished study.

    Args:
        name: Its name in the workspace. Other settings under a name that is taken are refused.
        design: A TOML file, a ready-made study's name or a Grid, to start from.
        models: Surprise algorithms, or objects with `fit` and `score`, by name.
        rerankers: Functions of `scores, classes, target, size, weight` that return places, by name.
        workers: How many cores to use. By default, all.
        scheduler: The address of a Dask scheduler to send the work to.
        **settings: Fields of Grid, of which `dataset`, `list_size`, `depth`, `smoothing`, `profile_weights`
            and `position_weights` may be lists. `datasets` has further settings for each dataset, and
            `table` those of the main table.
    """
    name = checked_name(name)
    wanted = design_of(design, settings, functions=list(rerankers or {}))
    own = [{"name": model, "algorithm": FROM_PYTHON} for model in models or {}]
    wanted = wanted.model_copy(update={"grids": tuple(with_own_entries(grid, own) for grid in wanted.grids)})
    for grid in wanted.grids:
        check_functions(grid, rerankers or {})
    plan = plan_study(wanted, local_workers(workers), models)
    folder = same_study(name, plan)
    if folder is None:
        folder = create_study(name, plan, is_local=not scheduler)
        print(f"{plan.extent}. {plan.estimate}", file=sys.stderr)
    return resume_study(folder, models=models, rerankers=rerankers, workers=workers, scheduler=scheduler)


def resume_study(folder: StudyFolder, **options: Any) -> Study:
    """Carry a study to its end in this process, with one progress bar."""
    with progress_bar() as show:
        execute_study(folder, on_progress=show, **options)
    return Study(StudyFolder.at(folder.path))


def open_study(name: str) -> Study:
    """A study of the workspace, by its name."""
    return Study(find_study(name))
