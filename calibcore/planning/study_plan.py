"""A study checked against the workspace: a plan and an estimate for each run, before any of them begins."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from calibcore.datasets import library
from calibcore.errors import InputError
from calibcore.experiment.design import Cell, Design
from calibcore.planning.estimates import STARTING_SECONDS, Estimate, estimate
from calibcore.planning.own_candidates import check_offers
from calibcore.planning.plan import Plan, load_filtered, make_plan
from calibcore.storage.reuse import EarlierRuns
from calibcore.storage.studies import extent_of


@dataclass(frozen=True)
class StudyPlan:
    """A design with every default filled in. `identities` and `estimates` have an entry for each cell."""

    design: Design
    identities: list[str | None]
    estimates: list[Estimate]

    @property
    def extent(self) -> str:
        """Its size in words."""
        return extent_of(self.design, len(self.identities))

    @property
    def estimate(self) -> Estimate:
        """Of all runs, one after another in one process."""
        hungriest = max(self.estimates, key=lambda one: one.memory)
        return replace(
            hungriest,
            seconds=STARTING_SECONDS + sum(one.seconds - STARTING_SECONDS for one in self.estimates),
            disk=sum(one.disk for one in self.estimates),
            reused=sum(one.reused for one in self.estimates),
            quick_sample=None,
        )


def in_running_order(cells: Sequence[Cell]) -> list[int]:
    """Their places. A dataset's deepest run comes first, so that the others can cut its candidates short."""
    datasets = list(dict.fromkeys(cell.grid.dataset for cell in cells))
    return sorted(
        range(len(cells)), key=lambda at: (datasets.index(cells[at].grid.dataset), -cells[at].grid.depth)
    )


def plan_study(design: Design, workers: int, models: Mapping[str, Any] | None = None) -> StudyPlan:
    """Raises InputError, naming the run, if any of them could not be run or reported."""
    for dataset in design.datasets:
        library.info(dataset)  # a missing one is reported before the others are loaded
    load = lru_cache(maxsize=1)(load_filtered)
    earlier = EarlierRuns()

    def planned(cell: Cell) -> Plan:
        try:
            plan = make_plan(cell.grid, models, load)
            check_offers(plan)
        except InputError as error:
            raise in_run(cell, error) from None
        return plan

    grids = []
    identities: list[str | None] = []
    estimates: list[Estimate] = []
    for grid in design.grids:
        # Its defaults come first, as a hand-out may bring a validation set, and so more runs.
        grids.append(planned(design.cells_of(grid)[0]).grid)
        design.table.baseline_of(grids[-1])
        cells = design.cells_of(grids[-1])
        found = {}
        for at in in_running_order(cells):
            plan = planned(cells[at])
            found[at] = plan.keys.identity, estimate(plan, workers, earlier)
            earlier.expect(plan.keys, plan.grid)
        identities += [found[at][0] for at in sorted(found)]
        estimates += [found[at][1] for at in sorted(found)]
    settled = design.model_copy(update={"grids": tuple(grids)})
    design.table.measures([cell.grid for cell in settled.cells()])
    return StudyPlan(settled, identities, estimates)


def in_run(cell: Cell, error: InputError) -> InputError:
    """The error, with the run that it is about."""
    dataset, *others = cell.levels.items()
    where = ", ".join([f"On {dataset[1]}", *(f"{name} = {value}" for name, value in others)])
    return InputError(f"{where}: {error}", f"{where}: {error.on_page}")
