"""Candidates from the user's own model: the splits it must train on, and what becomes of its file."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from calibcore import workspace
from calibcore.datasets.cleaning import positions_in
from calibcore.datasets.model import Dataset
from calibcore.datasets.splitting import Split, apply_filters
from calibcore.errors import InputError
from calibcore.ragged import Array, Ragged
from calibcore.recommenders.offered import arrange, grouped
from calibcore.runs.grid import Grid
from calibcore.runs.planning import Plan, make_plan
from calibcore.runs.writing import write_table

_USERS_CHECKED, _TELLING_OVERLAP = 2000, 30
_STEPS = (
    "Run `calibcore split` with this run's data, filters, splits and seed (or download the splits on the "
    "Runs page), train on each train file, and give user, item, score and split; or bring your own test "
    "file (--test)."
)


def write_splits(grid: Grid, folder: Path) -> list[Path]:
    """Write each split's training rows, test rows and exclusions, and remember that they were handed out."""
    plan = make_plan(grid.changed(recommenders=["popularity"]))
    plan = replace(plan, filtered=apply_filters(plan.dataset, plan.grid.filters, log_counts=False))
    names = [
        f"{kind}-{number}.csv" for number in plan.grid.split_numbers for kind in ("train", "test", "exclude")
    ]
    if taken := [name for name in names if (folder / name).exists()]:
        raise InputError(
            f"{folder / taken[0]} exists. Choose an empty folder, so that two sets of splits never mix."
        )
    folder.mkdir(parents=True, exist_ok=True)
    for number in plan.grid.split_numbers:
        split = plan.split(number)
        barred = split.barred(plan.grid.method.bars_disliked)
        times = {} if split.train_time is None else {"timestamp": split.train_time}
        tables = {
            "train": _rows(plan.dataset, split.train, rating=split.train.value, **times),
            "test": _rows(plan.dataset, split.test, rating=split.test.value),
            "exclude": _rows(plan.dataset, barred),
        }
        for kind, table in tables.items():
            write_table([table], folder / f"{kind}-{number}.csv")
        workspace.write_text(
            _receipt(plan, number), json.dumps([plan.dataset.info.fingerprint, _how(plan), number])
        )
    return [folder / name for name in names]


def _rows(dataset: Dataset, table: Ragged, **columns: Array) -> pa.Table:
    users, items = pa.array(dataset.user_ids).take(table.rows), pa.array(dataset.item_ids).take(table.index)
    return pa.table({"user": users, "item": items, **columns})


def _how(plan: Plan) -> dict[str, Any]:
    return plan.grid.model_dump(
        include={"min_rating", "min_user", "min_item", "split_by", "test_share", "seed"}
    )


def _receipt(plan: Plan, number: int) -> Path:
    return workspace.folder("handed-out") / plan.rows_key(number)


def check_offers(plan: Plan) -> None:
    """Refuse candidates from a model that may have seen this run's test rows."""
    numbers = list(plan.grid.split_numbers)
    for name, offer in plan.offers.items():
        if "split" not in offer:
            if not plan.dataset.info.has_test:
                raise InputError(
                    f"{name} has no split column, so its model may have seen the test rows. {_STEPS}"
                )
            continue
        if missing := sorted(set(numbers) - set(offer["split"].unique())):
            raise InputError(
                f"{name} has no candidates for split {missing[0]}. Add them, or run fewer splits."
            )
        if not plan.dataset.info.has_test and not all(_receipt(plan, number).exists() for number in numbers):
            raise InputError(
                f"This run's splits were never written here, so {name} may have seen their test rows. "
                f"{_STEPS}"
            )


def _check_made_for(plan: Plan, split: Split, name: str, offer: Ragged) -> None:
    """Candidates that hold this split's training items, and none of another's, were made for that other."""
    rows = np.flatnonzero(offer.lengths)[:_USERS_CHECKED]
    offer = offer.take(rows)
    if plan.dataset.info.has_test or offer.also_in(split.train.take(rows)).sum() < _TELLING_OVERLAP:
        return
    for receipt in workspace.folder("handed-out").glob("[!.]*"):
        fingerprint, how, number = json.loads(receipt.read_bytes())
        if fingerprint == plan.dataset.info.fingerprint:
            grid = plan.grid.changed(**how)
            other = Plan(grid, apply_filters(plan.dataset, grid.filters, log_counts=False)).split(number)
            trained_on = other.train.take(rows)
            if trained_on.lengths.all() and not offer.also_in(trained_on).any():
                settings = ", ".join(f"{setting} {value}" for setting, value in how.items())
                raise InputError(
                    f"{name}'s candidates for split {split.number} were made for split {number} of "
                    f"{settings}, so its model has seen this run's test rows. Run with those settings and "
                    "split numbers."
                )


@dataclass(frozen=True)
class Matched:
    candidates: Ragged  # a row for every user of the split's tables
    note: str


def match_offer(name: str, plan: Plan, split: Split, barred: Ragged) -> Matched:
    """Keep the candidates that can be recommended, and count the rest."""
    offer = plan.offers[name]
    if "split" in offer:
        offer = offer[offer["split"] == split.number]
    users = positions_in(offer["user"].array, plan.dataset.user_ids)
    items = positions_in(offer["item"].array, plan.dataset.item_ids)
    is_user = np.isin(users, split.users)
    known = is_user & (items >= 0)
    scores = offer["score"].to_numpy(float)
    offered = grouped(users[known], items[known], scores[known], len(barred))[0]
    _check_made_for(plan, split, name, offered)
    arranged = arrange(offered, barred, split.n_items, plan.grid.depth)
    candidates = arranged.candidates
    dropped = {
        "name unknown or filtered users": (~is_user).sum(),
        "name unknown items": (is_user & ~known).sum(),
        "may never be recommended to their user": arranged.n_barred,
        "are repeats": arranged.n_repeated,
    }
    reasons = ", ".join(f"{count:,} that {reason}" for reason, count in dropped.items() if count) or "none"
    covered = (candidates.lengths[split.test.lengths > 0] > 0).mean()
    found = candidates.also_in(split.test).sum() / len(split.test.index)
    return Matched(
        candidates,
        f"Of {len(offer):,} candidates, dropped {reasons}. They cover {covered:.1%} of users "
        f"and hold {found:.1%} of test items.",
    )
