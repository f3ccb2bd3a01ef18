"""The main table laid out: methods down, datasets and metrics across, and a sheet for each ablation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from calibcore.analysis.main_table import MainTable
from calibcore.analysis.study_runs import Reported
from calibcore.charts.labels import Names, divergence_label, dotted
from calibcore.experiment.design import Level
from calibcore.experiment.table_settings import NOT_CALIBRATED
from calibcore.metrics.measures import Measure
from calibcore.metrics.names import SYSTEM
from calibcore.reports import latex
from calibcore.reports.latex import Block, Cell, Column
from calibcore.reports.latex.cells import BLANK

SIGNIFICANT = 0.05
DIFFERS = "*"
BEYOND_LIMIT = "†"


@dataclass(frozen=True)
class Sheet:
    """The runs that differ only in their dataset, side by side."""

    ablation: dict[str, Level]
    runs: Sequence[Reported]
    parts: Sequence[pd.DataFrame]  # the main table's rows, for each run
    measures: Sequence[Measure]

    @property
    def title(self) -> str:
        """Its values of the settings that are varied, such as "list size 10"."""
        return in_words(self.ablation)

    @property
    def key(self) -> str:
        """The same for a file's name, such as "-list-size-10". Empty if nothing is varied."""
        return (
            "".join(f"-{name}-{value}" for name, value in self.ablation.items())
            .replace("_", "-")
            .replace(".", "p")
        )

    @property
    def rows(self) -> pd.DataFrame:
        return pd.concat(self.parts, ignore_index=True)

    @property
    def names(self) -> Names:
        recommenders = dict.fromkeys(name for run in self.runs for name in run.results.grid.names)
        return Names.of(list(recommenders), {name for run in self.runs for name in run.results.warnings})

    def columns(self) -> list[Column]:
        """A column for each dataset and measure. Headings state the cut-off."""
        return [
            Column(measure.heading(run.results.grid.list_size), run.results.grid.dataset)
            for run in self.runs
            for measure in self.measures
        ]

    def blocks(self) -> list[Block]:
        """A block for each recommender, with a row for each of its systems."""
        return self._blocks(
            lambda row, part: [_cell(row, part, measure) for measure in self.measures], len(self.measures)
        )

    def lambda_blocks(self) -> list[Block]:
        """The same rows, with the λ that was chosen on each dataset."""
        return self._blocks(
            lambda row, _: [Cell(row["weight"] or BLANK, mark="" if row["within_limit"] else BEYOND_LIMIT)],
            1,
        )

    def _blocks(self, cells_of: Callable[[Any, pd.DataFrame], list[Cell]], n_cells: int) -> list[Block]:
        found = [
            {tuple(row[name] for name in SYSTEM): cells_of(row, part) for row in part.to_dict("records")}
            for part in self.parts
        ]
        rows: dict[str, list[list[Cell | str]]] = {}
        for system in dict.fromkeys(system for cells in found for system in cells):
            recommender, tradeoff, divergence = system
            values = [cell for cells in found for cell in cells.get(system, [Cell(BLANK)] * n_cells)]
            label = (
                "Uncalibrated"
                if tradeoff == NOT_CALIBRATED
                else dotted(tradeoff, divergence_label(divergence))
            )
            rows.setdefault(recommender, []).append([label, *values])
        names = self.names
        return [Block(its_rows, names[recommender]) for recommender, its_rows in rows.items()]

    def cells(self) -> pd.DataFrame:
        """The values and each dataset's λ as a frame of `Cell`s, with two levels of rows and of columns."""
        of_values = self.blocks()
        index = [(block.heading, str(row[0])) for block in of_values for row in block.rows]
        values, weights = (
            np.array([row[1:] for block in blocks for row in block.rows], dtype=object).reshape(
                len(index), len(self.runs), -1
            )
            for blocks in (of_values, self.lambda_blocks())
        )
        headings = ["λ", *(column.heading for column in self.columns()[: len(self.measures)])]
        return pd.DataFrame(
            np.concatenate([weights, values], axis=2).reshape(len(index), -1),
            pd.MultiIndex.from_tuples(index),
            pd.MultiIndex.from_product([[run.results.grid.dataset for run in self.runs], headings]),
        )


def in_words(levels: dict[str, Level]) -> str:
    """Such as "list size 10, depth 50"."""
    return ", ".join(f"{factor_in_words(name)} {value}" for name, value in levels.items())


def factor_in_words(name: str) -> str:
    """A varied setting's name, for the middle of a sentence."""
    return "smoothing α" if name == "smoothing" else name.replace("_", " ")


def sheets(table: MainTable) -> list[Sheet]:
    """In the order of the design."""
    by_ablation: dict[str, list[tuple[Reported, pd.DataFrame]]] = {}
    for run, part in zip(table.runs, table.parts, strict=True):
        by_ablation.setdefault(repr(run.ablation), []).append((run, part))
    made = []
    for pairs in by_ablation.values():
        runs, parts = zip(*pairs, strict=True)
        size = runs[0].results.grid.list_size
        # Without a cut-off of its own, a measure may be one that has the list's size for its cut-off.
        in_reach = {one.heading(size): one for one in table.measures if (one.cutoff or 0) <= size}
        if in_reach:
            made.append(Sheet(runs[0].ablation, runs, parts, list(in_reach.values())))
    return made


def _cell(row: dict[str, Any], part: pd.DataFrame, measure: Measure) -> Cell:
    largest = part[str(measure)].abs().max()
    digits = 4 if largest < 0.1 else 3 if largest < 10 else 1
    mark = DIFFERS if row[f"{measure}_p"] < SIGNIFICANT else ""
    return Cell(latex.number(row[str(measure)], digits), row[f"{measure}_best"], mark)
