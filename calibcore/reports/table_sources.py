"""The tables of a run or of a study, as Python and the command line ask for them: by name and keywords."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa

from calibcore.analysis.main_table import MainTable, main_table
from calibcore.analysis.results import Results
from calibcore.analysis.study_runs import Reported
from calibcore.analysis.tables import PER_USER, TableFilter, batches
from calibcore.errors import InputError
from calibcore.experiment.table_settings import TableSettings
from calibcore.reports.exports import export, write
from calibcore.reports.results_table import all_latex

RESULTS = "results"


def _filter_of(split: int | None = None, user: str | None = None, **narrow: Any) -> TableFilter:
    return TableFilter.of(split, user, **narrow)


@dataclass(frozen=True)
class StudyTables:
    """The main table, and each of a run's tables for all runs together."""

    runs: Sequence[Reported]
    settings: TableSettings = field(default_factory=TableSettings)

    def main_table(self, **choice: Any) -> MainTable:
        """`choice` has changes to the settings, and the part of the grid to keep."""
        changes = {name: choice.pop(name, None) for name in TableSettings.model_fields}
        table_filter = _filter_of(**choice)
        if table_filter != TableFilter(table_filter.subset):
            raise InputError(
                f"The table {RESULTS} is over all users and splits, and cannot be narrowed to some."
            )
        settings = self.settings.changed(**changes | {"metrics": changes["metrics"] or None})
        return main_table(self.runs, settings, table_filter.subset)

    def batches(self, table: str, **choice: Any) -> Iterator[pa.Table]:
        """At least one batch, with a column for the dataset and for each setting that is varied."""
        if table == RESULTS:
            return iter([pa.Table.from_pandas(self.main_table(**choice).rows, preserve_index=False)])
        table_filter = _filter_of(**choice)
        labelled = (
            self._labelled(batch, run)
            for run in self.runs
            for batch in batches(run.results, table, table_filter)
        )
        # Summaries are small, and may have more columns on one dataset than on another.
        return (
            labelled
            if table in PER_USER
            else iter([pa.concat_tables(labelled, promote_options="permissive")])
        )

    def _labelled(self, batch: pa.Table, run: Reported) -> pa.Table:
        columns = {name: pa.repeat(value, batch.num_rows) for name, value in run.levels.items()}
        columns |= zip(batch.column_names, batch.columns, strict=True)
        if any(one.results.grid.sample for one in self.runs):
            columns["sample"] = pa.repeat(pa.scalar(run.results.grid.sample, pa.int64()), batch.num_rows)
        return pa.table(columns)

    def export(self, table: str, path: Path, **choice: Any) -> None:
        """Write `table` to `path`, in the format that its ending names."""

        def as_latex() -> str:
            if table != RESULTS:
                raise InputError(
                    f"A study's LaTeX is for the table {RESULTS}. Export {table} from one of its runs."
                )
            return all_latex(self.main_table(**choice))

        write(path, lambda: self.batches(table, **choice), as_latex)


@dataclass(frozen=True)
class RunTables:
    """A run's own tables, and the main table of a study that has this run alone."""

    results: Results

    def batches(self, table: str, **choice: Any) -> Iterator[pa.Table]:
        """At least one batch."""
        if table == RESULTS:
            return StudyTables([Reported.alone(self.results)]).batches(table, **choice)
        return batches(self.results, table, _filter_of(**choice))

    def export(self, table: str, path: Path, **choice: Any) -> None:
        """Write `table` to `path`, in the format that its ending names."""
        if table == RESULTS:
            StudyTables([Reported.alone(self.results)]).export(table, path, **choice)
        else:
            export(self.results, table, _filter_of(**choice), path)
