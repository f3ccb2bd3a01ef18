"""The Python interface: the same verbs as the pages and the command line."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from tqdm import tqdm

from calibcore.analysis import comparison
from calibcore.analysis.calibrators import calibrator_of
from calibcore.analysis.choice import Deployment, deploy
from calibcore.analysis.results import Results
from calibcore.analysis.tables import Narrowing, batches
from calibcore.analysis.user import UserView, inspect_user
from calibcore.calibrator.calibrator import Calibrator
from calibcore.datasets import library
from calibcore.datasets.importer.side_files import read_configurations
from calibcore.datasets.model import steps_table
from calibcore.datasets.source import Order, Source
from calibcore.engine.coordinator import execute
from calibcore.engine.launch import add_run_file, assess, create_run, same_run
from calibcore.errors import InputError
from calibcore.experiment.configuration import Configuration, Subset
from calibcore.experiment.grid import FROM_PYTHON, Grid
from calibcore.experiment.studies import grid_of
from calibcore.io.opening import Given
from calibcore.planning.hand_outs import hand_out_name
from calibcore.planning.handing_out import write_splits
from calibcore.planning.offers import own_entries
from calibcore.planning.plan import Plan, make_plan
from calibcore.reports import caveats
from calibcore.reports.exports import export
from calibcore.stats.constraint import Constraint
from calibcore.stats.protocol import rank_systems
from calibcore.storage.finding import find_folder
from calibcore.storage.folder import RunFolder
from calibcore.storage.progress import Progress, duration
from calibcore.storage.removing import remove_run
from calibcore.workspace import checked_name, export_text


class Run:
    """A run's results. `narrow` takes recommender, tradeoff, divergence and weight: one value, or several."""

    def __init__(self, folder: RunFolder) -> None:
        self._results = Results(folder)
        self.name, self.grid, self.file = folder.name, self._results.grid, folder.file

    def __repr__(self) -> str:
        return f"<Run {self.name!r}: {self.grid.n_configurations} configurations on {self.grid.dataset}>"

    @property
    def caveats(self) -> list[str]:
        """What to know before trusting its figures, beginning with whom they are about."""
        return caveats.footnotes(self._results)

    def table(
        self, table: str, *, split: int | None = None, user: str | None = None, **narrow: Any
    ) -> pd.DataFrame:
        """Any table of `calibcore export`."""
        return pa.concat_tables(
            batches(self._results, table, Narrowing.of(split, user, **narrow))
        ).to_pandas()

    def ranking(self, **narrow: Any) -> pd.DataFrame:
        """The decision protocol: a row per system, best first."""
        return self.table("ranking", **narrow)

    def curves(self, **narrow: Any) -> pd.DataFrame:
        """A row per configuration."""
        return self.table("curves", **narrow)

    def export(
        self,
        table: str,
        path: Path | str,
        *,
        split: int | None = None,
        user: str | None = None,
        **narrow: Any,
    ) -> None:
        """Stream a table to a .csv, .parquet or .tex file."""
        export(self._results, table, Narrowing.of(split, user, **narrow), Path(path))

    def user(self, user: object, configuration: Sequence[Any] | None = None, split: int = 1) -> UserView:
        """One user's genres and lists, at any λ; by default under the configuration to deploy."""
        chosen = (
            Configuration.of(configuration)
            if configuration is not None
            else deploy(self._results).configuration
        )
        return inspect_user(self._results, user, chosen, split)

    def deploy(
        self, metric: str = "map", max_loss: float | None = None, min_gain: float | None = None, **narrow: Any
    ) -> Deployment:
        """The best calibration within `max_loss` of `metric`; or the best `metric` for a `min_gain`."""
        constraint = Constraint(metric, self.grid.max_loss if max_loss is None else max_loss, min_gain)
        return deploy(self._results, constraint, Subset.of(**narrow)).offered()

    def calibrator(self, configuration: Sequence[Any] | None = None, split: int = 1) -> Calibrator:
        """A re-ranker for a configuration; by default the one to deploy."""
        chosen = Configuration.of(configuration) if configuration is not None else self.deploy().configuration
        return calibrator_of(self._results, chosen, split)

    def report(self, path: Path | str) -> None:
        """Write one self-contained HTML page."""
        from calibcore.reports.html import report

        export_text(Path(path), report(self._results))


def run(
    name: str,
    grid: Grid | Path | str | None = None,
    *,
    candidates: Given | Sequence[Given] | Mapping[str, Given] = (),
    order: Order | None = None,
    hand_out: Path | str | None = None,
    models: Mapping[str, Any] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    **settings: Any,
) -> Run:
    """Run a grid and return its results. The same call resumes an unfinished run, or returns a finished one.

    `grid` is a Grid, a TOML file or a study's name, and `settings` are Grid's fields. `candidates` are
    files or DataFrames from your own model, perhaps by name, and `order` says whether their numbers are
    scores or ranks. `hand_out` is the name, folder or zip of the splits that the model was trained on.
    `models` maps names to Surprise algorithms or objects with `fit` and `score`.
    """
    own = own_entries(candidates, order)
    own += [{"name": model, "algorithm": FROM_PYTHON} for model in models or {}]
    grid = grid_of(grid, settings | {"hand_out": hand_out and hand_out_name(hand_out)})
    named = {one.get("name") for one in own}
    grid = grid.changed(recommenders=[*(one for one in grid.entries if one.name not in named), *own] or None)
    return Run(_carry_out(checked_name(name), make_plan(grid, models), models, workers, scheduler))


def _carry_out(
    name: str, plan: Plan, models: Mapping[str, Any] | None, workers: int | None, scheduler: str | None
) -> RunFolder:
    folder = existing = same_run(name, plan)
    if folder is None:
        expected = assess(plan, workers, scheduler)
        folder = create_run(name, plan, expected)
        splits = f" of the hand-out {plan.grid.hand_out}" if plan.grid.hand_out else ""
        print(steps_table(plan.steps), f"{plan.grid.extent}{splits}. {expected}", sep="\n", file=sys.stderr)
    try:
        return resume(folder, plan=plan, models=models, workers=workers, scheduler=scheduler)
    except InputError:
        if not existing and Results(folder).means.empty:  # the corrected command may use the name again
            remove_run(folder)
        raise


def resume(folder: RunFolder, **options: Any) -> RunFolder:
    """Carry a run to its end in this process, with a progress bar. Returns it under its name by then."""
    with tqdm(
        total=1.0,
        bar_format="{desc:<26}{percentage:3.0f}%|{bar}| {elapsed}{postfix}",
        disable=None,
        leave=False,
    ) as bar:

        def show(progress: Progress) -> None:
            bar.n, bar.desc = progress.share, progress.stage
            bar.set_postfix_str(f"{duration(progress.seconds_left)} left" if progress.seconds_left else "")

        execute(folder, on_progress=show, **options)
    return RunFolder.at(folder.path)


def open_run(name: str | Path) -> Run:
    """A run of the workspace by its name; or, given a Path, someone's .duckdb file, copied in once."""
    return Run(add_run_file(name) if isinstance(name, Path) else find_folder(name))


def add_dataset(
    name: str,
    ratings: Given | None = None,
    items: Given | None = None,
    test: Given | None = None,
    users: Given | None = None,
    **options: Any,
) -> str:
    """Import DataFrames or files; with neither, download the catalogue's entry `name`. Returns the name.

    What each column was taken for, and the classes that were found, are printed to standard error.
    """
    tables = {"ratings": ratings, "items": items, "test": test, "users": users}
    if ratings is not None:
        info = library.add(Source.of(options | tables), name)
    elif options or any(table is not None for table in tables.values()):
        raise InputError("Give the ratings too, as a DataFrame or a path.")
    else:
        info = library.download(name)
    print(*info.notes, sep="\n", file=sys.stderr)
    return info.name


def split(
    folder: Path | str, grid: Grid | Path | str | None = None, *, name: str | None = None, **settings: Any
) -> list[Path]:
    """Write each split's train, test and exclude files for your own model, as a hand-out called `name`."""
    return write_splits(grid_of(grid, settings), Path(folder), name)[0]


def rank(configurations: Given) -> pd.DataFrame:
    """The decision protocol on configurations measured elsewhere."""
    return rank_systems(read_configurations(configurations))


def compare(*contenders: tuple[Run, Sequence[Any]]) -> pd.DataFrame:
    """Paired differences of each (run, configuration) from the first."""
    return comparison.compare(
        [(one._results, Configuration.of(given)) for one, given in contenders]
    ).differences
