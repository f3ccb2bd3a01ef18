"""Writing the splits that the user's own model must train on."""

from pathlib import Path

import pyarrow as pa

from calibcore import workspace
from calibcore.datasets.model import Dataset
from calibcore.errors import InputError
from calibcore.experiment.grid import Grid
from calibcore.io.writing import write_table
from calibcore.planning.hand_outs import FILE_NAME, HandOut, needs_hand_out, remember
from calibcore.planning.plan import Plan, make_plan
from calibcore.ragged import Array, Ragged


def write_splits(grid: Grid, folder: Path, name: str | None = None) -> tuple[list[Path], HandOut | None]:
    """Write each split's training, validation and test rows and exclusions, and the settings that made them.

    A dataset with its own test set has one possible split, so it needs a hand-out only for a validation set.
    """
    plan = make_plan(
        grid.changed(recommenders=["popularity"], measured_on="test", method={"play_counts": "raw"})
    )
    kinds = ["train", *(["validation"] if plan.grid.validation_share else []), "test", "exclude"]
    names = [f"{kind}-{number}.csv" for number in plan.grid.split_numbers for kind in kinds]
    if taken := [file for file in (*names, FILE_NAME) if (folder / file).exists()]:
        raise InputError(
            f"{folder / taken[0]} exists. Choose an empty folder, so that two sets of splits never mix."
        )
    folder.mkdir(parents=True, exist_ok=True)
    hand_out = None
    if needs_hand_out(plan.grid, plan.dataset.info):
        hand_out = remember(HandOut.of(plan.grid, plan.filtered, name), is_named=name is not None)
        workspace.export_text(folder / FILE_NAME, hand_out.model_dump_json(indent=2))
    for number in plan.grid.split_numbers:
        for kind, table in _tables(plan, number).items():
            write_table([table], folder / f"{kind}-{number}.csv")
    return [folder / file for file in names], hand_out


def _tables(plan: Plan, number: int) -> dict[str, pa.Table]:
    split = plan.split(number)
    times = {} if split.train_time is None else {"timestamp": split.train_time}
    tables = {
        "train": _rows(plan.dataset, split.train, rating=split.train.value, **times),
        "test": _rows(plan.dataset, split.test, rating=split.test.value),
    }
    excluded = split.barred(plan.holdout.barring)
    if plan.grid.validation_share:
        validating = Plan(plan.grid.changed(measured_on="validation"), plan.filtered)
        split = validating.split(number)
        tables["validation"] = _rows(plan.dataset, split.test, rating=split.test.value)
        # One file of candidates serves both runs, so only what both bar is excluded.
        excluded = excluded.where(excluded.also_in(split.barred(validating.holdout.barring)))
    return tables | {"exclude": _rows(plan.dataset, excluded)}


def _rows(dataset: Dataset, table: Ragged, **columns: Array) -> pa.Table:
    users = pa.array(dataset.user_ids).take(table.rows)
    items = pa.array(dataset.item_ids).take(table.index)
    return pa.table({"user": users, "item": items, **columns})
