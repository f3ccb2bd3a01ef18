"""A run's results, for Python."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa

from calibcore.analysis import comparison
from calibcore.analysis.calibrators import calibrator_of
from calibcore.analysis.choice import deploy
from calibcore.analysis.results import Results
from calibcore.analysis.user import inspect_user
from calibcore.api.answers import NOTEBOOK_WIDTH, Deployment, Differences, UserView
from calibcore.calibrator.calibrator import Calibrator
from calibcore.datasets.importer.side_files import read_configurations
from calibcore.engine.launch import add_run_file
from calibcore.experiment.configuration import Configuration, Subset
from calibcore.io.opening import Given
from calibcore.reports import caveats, glances, sentences
from calibcore.reports.answers import as_values
from calibcore.reports.display import Display, Displayed
from calibcore.reports.table_sources import RunTables
from calibcore.stats.constraint import Constraint
from calibcore.stats.protocol import rank_systems
from calibcore.storage.finding import find_folder
from calibcore.storage.folder import RunFolder
from calibcore.workspace import export_text

if TYPE_CHECKING:
    import altair as alt


class Run(Displayed):
    """The results of a run, from `run` or `open_run`.

    Where a method takes `**narrow`, that is `recommender`, `tradeoff`, `divergence` and `weight`, each one
    value or several. A `configuration` is a tuple of those four.

    Attributes:
        name: Its name in the workspace.
        grid: Its settings, with every default filled in.
        file: The `.duckdb` file that holds all of it.
    """

    def __init__(self, folder: RunFolder) -> None:
        self._results = Results(folder)
        self.name = folder.name
        self.grid = self._results.grid
        self.file = folder.file

    def _display(self) -> Display:
        return glances.of_run(self._results)

    @property
    def caveats(self) -> list[str]:
        """What to know before trusting its figures, beginning with whom they are about."""
        return caveats.footnotes(self._results)

    def table(
        self, table: str, *, split: int | None = None, user: str | None = None, **narrow: Any
    ) -> pd.DataFrame:
        """Read one of the tables of `calibcore export`.

        Args:
            table: Its name, such as "curves" or "lists".
            split: Keep only this split.
            user: Keep only this user, in a table that has users.
            **narrow: Keep only these configurations. `metrics` adds extra metrics to a table of means, or
                names those of "groups" and "gaps", whose users are grouped with `by`, `bins` and `binning`.
                The table "results" takes what it does in a `Study`.
        """
        batches = RunTables(self._results).batches(table, split=split, user=user, **narrow)
        return pa.concat_tables(batches).to_pandas()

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
        """Stream a table to `path`, which ends in .csv, .parquet or .tex. The rest is as for `table`."""
        RunTables(self._results).export(table, Path(path), split=split, user=user, **narrow)

    def plot(self, figure: str = "tradeoff", **options: Any) -> "alt.TopLevelMixin":
        """Make one of the dashboard's charts, with its tooltips and its zoom.

        Args:
            figure: "tradeoff", "lambda", "position", "score", "cce", "cmc", "intervals", "genres" or
                "groups".
            **options: The figure's own, such as `x`, `y`, `metric` and `lines`, and those of `**narrow`.
        """
        from calibcore.charts.images import drawable
        from calibcore.reports import figures

        chart = figures.figure(self._results, figure, **options).chart
        return drawable(chart.properties(width=NOTEBOOK_WIDTH))

    def figure(self, figure: str, path: Path | str, *, width: str | float = "column", **options: Any) -> str:
        """Write a chart for a paper, with 8 pt text and readable in grey. Returns a caption for it.

        Args:
            figure: As for `plot`.
            path: Ends in .pdf, .svg or .png.
            width: "column" (240 pt), "page" (343 pt), "wide" (504 pt), or a number of points.
            **options: As for `plot`.
        """
        from calibcore.reports import figures

        drawn = figures.figure(self._results, figure, **options)
        drawn.save(Path(path), width)
        return drawn.caption

    def user(self, user: object, configuration: Sequence[Any] | None = None, split: int = 1) -> UserView:
        """Inspect one user's genres and lists, before and after re-ranking.

        Args:
            user: Their id.
            configuration: At any λ. By default, the one to deploy, or an audit's served lists.
            split: The split whose history and candidates are used.
        """
        if configuration is not None:
            chosen = Configuration.of(configuration, self.grid)
        elif self.grid.is_audit:
            chosen = Configuration(*self._results.configurations().iloc[0])
        else:
            chosen = deploy(self._results).configuration
        view = inspect_user(self._results, user, chosen, split)
        name = sentences.names_of(self._results).configuration(*chosen)
        return UserView(
            **vars(view),
            title=f"User {user} under {name}"
            + (f", on split {split}" if len(self.grid.split_numbers) > 1 else ""),
            is_served=self.grid.is_audit,
            are_shares=not self.grid.list_settings.per_class,
        )

    def deploy(
        self,
        metric: str = "map",
        max_loss: float | None = None,
        min_gain: float | None = None,
        *,
        goal: str | None = None,
        **narrow: Any,
    ) -> Deployment:
        """Choose the best calibrated configuration that keeps its accuracy.

        Args:
            metric: The accuracy to keep: "map", "ndcg" or "recall".
            max_loss: The share of it that may be lost. By default, the grid's.
            min_gain: Instead, choose the most accurate one that cuts miscalibration by this share.
            goal: "shelf" if the list is seen whole, or "feed" if from the top. By default, the grid's.
            **narrow: Choose only among these.
        """
        constraint = Constraint.of(self.grid, metric=metric, max_loss=max_loss, min_gain=min_gain, goal=goal)
        chosen = deploy(self._results, constraint, Subset.of(**narrow)).offered()
        return Deployment(**vars(chosen), names=sentences.names_of(self._results))

    def summary(self, **choice: Any) -> dict[str, Any]:
        """A run's verdict and configuration as plain values, or an audit's findings.

        Args:
            **choice: What `deploy` takes.
        """
        return as_values(self._results, *self._decision(**choice))

    def calibrator(
        self, configuration: Sequence[Any] | Deployment | None = None, split: int = 1
    ) -> Calibrator:
        """Make the re-ranker to serve.

        Args:
            configuration: At any λ, or what `deploy` returned, whose limit `check` then holds it to. By
                default, the one to deploy.
            split: The split whose training rows give the items' classes and biases.
        """
        chosen = self.deploy() if configuration is None else configuration
        if isinstance(chosen, Deployment):
            return calibrator_of(self._results, chosen.configuration, split, chosen)
        return calibrator_of(self._results, Configuration.of(chosen, self.grid), split)

    def report(self, path: Path | str, **choice: Any) -> None:
        """Write one self-contained HTML page to `path`. `choice` is what `deploy` takes."""
        from calibcore.reports.html import report

        export_text(Path(path), report(self._results, *self._decision(**choice)))

    def _decision(self, **choice: Any) -> tuple[Subset, Constraint]:
        limits = {name: choice.pop(name, None) for name in ("metric", "max_loss", "min_gain", "goal")}
        return Subset.of(**choice), Constraint.of(self.grid, **limits)


def open_run(name: str | Path) -> Run:
    """A run of the workspace by its name; or, given a Path, someone's .duckdb file, copied in once."""
    return Run(add_run_file(name) if isinstance(name, Path) else find_folder(name))


def rank(configurations: Given) -> pd.DataFrame:
    """Apply the decision protocol to figures that were measured elsewhere.

    Args:
        configurations: A DataFrame or file with recommender, tradeoff, divergence, map, mace and mrmc.
    """
    return rank_systems(read_configurations(configurations))


def compare(
    *contenders: tuple[Run, Sequence[Any]],
    metrics: Sequence[str] | str | None = None,
    cutoff: int | None = None,
    test: str = "t",
) -> pd.DataFrame:
    """Test how each configuration differs from the first, on the users that all have.

    A warning says what was left out or cut short, where the runs do not measure everything alike.

    Args:
        *contenders: Pairs of a run and a configuration. The runs must have the same splits.
        metrics: Their names. By default, those that every run holds for each user.
        cutoff: The number of each list's items to measure. By default, as many as the shortest lists have.
        test: "t" or "wilcoxon".
    """
    chosen = [(one._results, Configuration.of(given, one.grid)) for one, given in contenders]
    compared = comparison.compare(chosen, metrics, cutoff, test)
    for note in compared.notes:
        warnings.warn(note, stacklevel=2)
    labels = [sentences.contender_name(chosen[0][0], one) for one in chosen]
    return Differences.of(compared, labels)
