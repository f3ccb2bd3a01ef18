"""A study's design: a grid in which some settings have several values. Each combination is a run."""

import math
import tomllib
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w
from pandas.api.types import is_list_like
from pydantic import BaseModel

from calibcore.datasets import library
from calibcore.errors import InputError
from calibcore.experiment.grid import Grid, read_toml
from calibcore.experiment.settings import FACTORS
from calibcore.experiment.spelling import as_list
from calibcore.experiment.studies import READY_MADE, grid_of
from calibcore.experiment.table_settings import TableSettings

MOST_COMBINATIONS = 200
Level = str | int | float


class Cell(NamedTuple):
    """One run of a study. `levels` has its dataset, and its value of each setting that is varied."""

    levels: dict[str, Level]
    grid: Grid
    is_for_choosing: bool  # measured on the validation set, beside the run that is reported


class Design(BaseModel, frozen=True, defer_build=True):
    """What a study runs, and how its main table is laid out.

    Attributes:
        grids: One for each dataset, with the first value of each varied setting.
        varied: The settings, other than the dataset, that have several values.
    """

    grids: tuple[Grid, ...]
    varied: dict[str, tuple[Level, ...]] = {}
    table: TableSettings = TableSettings()

    @property
    def datasets(self) -> list[str]:
        return [grid.dataset for grid in self.grids]

    @property
    def ablations(self) -> list[dict[str, Level]]:
        """Every combination of the varied settings' values."""
        return [dict(zip(self.varied, values, strict=True)) for values in product(*self.varied.values())]

    def cells(self) -> list[Cell]:
        """Every run. One for choosing λ follows the run that it chooses for."""
        return [cell for grid in self.grids for cell in self.cells_of(grid)]

    def cells_of(self, base: Grid) -> list[Cell]:
        """The runs on one dataset."""
        cells = []
        for ablation in self.ablations:
            levels = {"dataset": base.dataset, **ablation}
            grid = base.changed(**ablation)
            cells.append(Cell(levels, grid, is_for_choosing=False))
            if grid.validation_share and grid.measured_on == "test":
                cells.append(Cell(levels, grid.changed(measured_on="validation"), is_for_choosing=True))
        return cells

    def without_paths(self) -> "Design":
        """For other people's eyes: files go by their names alone."""
        return self.model_copy(update={"grids": tuple(grid.without_paths() for grid in self.grids)})

    def to_toml(self) -> str:
        """What the datasets have in common comes first, and then a table for each that has more."""
        each = {grid.dataset: tomllib.loads(grid.to_toml()) for grid in self.grids}
        first = each[self.datasets[0]]
        common = {
            name: first[name] for name in first if all(one.get(name) == first[name] for one in each.values())
        }
        common = {"dataset": None, **common, **self.varied} | {"dataset": self.datasets}
        own = {
            dataset: {name: value for name, value in settings.items() if name not in common}
            for dataset, settings in each.items()
        }
        tables = {
            "datasets": {dataset: settings for dataset, settings in own.items() if settings},
            "table": self.table.model_dump(exclude_defaults=True),
        }
        return tomli_w.dumps(common | {name: table for name, table in tables.items() if table})


def design_of(
    source: Design | Grid | Path | str | None, settings: Mapping[str, Any], functions: Sequence[str] = ()
) -> Design:
    """A TOML file, a ready-made study, a grid or the defaults; changed by the settings that are not None.

    `functions` are the names of re-rankers from Python, which join the others.
    """
    path = Path(READY_MADE.get(str(source), source)) if isinstance(source, Path | str) else None
    if isinstance(source, Grid):
        source = Design(grids=(source,))
    written = (
        tomllib.loads(source.to_toml()) if isinstance(source, Design) else read_toml(path) if path else {}
    )
    changes = {name: value for name, value in settings.items() if value is not None}
    table = TableSettings.of(_table(written, "table") | _table(changes, "table"))
    own = _table(written, "datasets")
    written.setdefault("dataset", list(own) or Grid().dataset)
    named = _values("dataset", written["dataset"])
    own |= _table(changes, "datasets")
    levels = {name: _values(name, value) for name, value in (written | changes).items() if name in FACTORS}
    _check_own_settings(own, [*named, *levels["dataset"]])
    if (count := math.prod(map(len, levels.values()))) > MOST_COMBINATIONS:
        raise InputError(
            f"These values make {count:,} combinations, and a study has at most {MOST_COMBINATIONS}."
        )

    grids = []
    for dataset in levels.pop("dataset"):
        first = {name: values[0] for name, values in levels.items()} | {"dataset": dataset}
        given = written | own.get(dataset, {}) | first
        grid = Grid.from_toml(path, given) if path else Grid.of(given)
        grids.append(grid_of(grid, changes | first, functions))
    design = Design(grids=tuple(grids), varied=_varied(grids[0], levels), table=table)
    design.cells()  # so that a combination that cannot be run is refused now
    return design


def _table(settings: dict[str, Any], name: str) -> dict[str, Any]:
    """Take the table with this name out of `settings`."""
    table = settings.pop(name, {})
    if not isinstance(table, Mapping):
        remedy = " The datasets themselves are listed under dataset." if name == "datasets" else ""
        raise InputError(f"{name} must be a table of settings.{remedy}")
    return dict(table)


def _values(name: str, given: Any) -> list[Any]:
    if name == "dataset" and isinstance(given, str) and given in (info.name for info in library.installed()):
        return [given]  # its name may have a comma
    listed = as_list(given)
    values = list(listed) if is_list_like(listed) and not isinstance(listed, Mapping) else [listed]
    if not values or any(map(is_list_like, values)):
        raise InputError(f"{name} needs one value, or a plain list of values.")
    return list(dict.fromkeys(values))


def _check_own_settings(own: Mapping[str, Any], datasets: Sequence[str]) -> None:
    for dataset, settings in own.items():
        if dataset not in datasets:
            raise InputError(f"There are settings for the dataset {dataset}, which the study does not list.")
        if not isinstance(settings, Mapping):
            raise InputError(f"datasets.{dataset} must be a table of settings.")
        if shared := [name for name in settings if name in FACTORS]:
            raise InputError(f"{shared[0]} is the same for all datasets, so it cannot be set for {dataset}.")


def _varied(grid: Grid, levels: Mapping[str, Sequence[Any]]) -> dict[str, tuple[Level, ...]]:
    """In the order of `FACTORS`, and with each value as the grid spells it."""
    spelled = {
        name: tuple(dict.fromkeys(getattr(grid.changed(**{name: value}), name) for value in levels[name]))
        for name in FACTORS
        if name in levels
    }
    return {name: values for name, values in spelled.items() if len(values) > 1}
