"""An audit: a run that holds nothing out, and measures the calibration of the lists that are served today."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from calibcore.datasets import library
from calibcore.datasets.source import Source
from calibcore.errors import InputError
from calibcore.experiment.entries import FROM_LISTS
from calibcore.experiment.grid import Grid
from calibcore.experiment.settings import AUDIT_SETTINGS, LONGEST_LIST, MOST_CANDIDATES
from calibcore.io.opening import Given
from calibcore.planning.offers import own_entries, read_offers
from calibcore.planning.plan import Plan, make_plan, plan_as_set
from calibcore.recommenders.candidates import Recipe, find_candidates
from calibcore.recommenders.registry import ALGORITHMS
from calibcore.storage.store import release_unused

_NAME = "Served today"
# Every user and every served item counts, also one that the user has seen or disliked.
_AS_SERVED = {
    "is_audit": True,
    "min_rating": 0,
    "min_user": 0,
    "min_item": 0,
    "min_hit": 0,
    "repeats": "allow",
    "method": {"never_recommend": "seen"},
    "tradeoffs": ["LIN"],
    "divergences": ["KL"],
    "weights": [0],
}


def audit_plan(history: Source | str, lists: Given, settings: Mapping[str, Any]) -> Plan:
    """Import the histories and items as a dataset, and plan the audit of `lists` on it.

    Args:
        history: The users' histories as its ratings, with the items and any users' attributes; or the name of
            a dataset that holds them.
        lists: A row for each user, item and rank.
        settings: Some of `AUDIT_SETTINGS`. Unless they say otherwise, the longest list gives the size.
    """
    given = {name: value for name, value in settings.items() if value is not None}
    if unknown := [name for name in given if name not in AUDIT_SETTINGS]:
        raise InputError(f"An audit has no setting {unknown[0]}. It takes {', '.join(AUDIT_SETTINGS)}.")
    entries = own_entries({_NAME: lists}, None if isinstance(history, str) else history.order, FROM_LISTS)
    grid = Grid.of(_AS_SERVED | given | {"recommenders": entries, "depth": MOST_CANDIDATES})
    if not all(Path(str(one.file)).exists() for one in grid.entries):
        raise InputError(f"There is no file {lists}.")
    if not isinstance(history, str):
        history = library.add(replace(history, order=None, is_history=True)).name
    release_unused()
    grid, offers = read_offers(grid)
    release_unused()
    if any("split" in rows and (rows["split"] != 1).any() for rows in offers.values()):
        raise InputError("An audit has no splits. Keep the lists of one, and delete their split column.")
    lengths = (rows.groupby(["method", "lambda", "user"], observed=True).size() for rows in offers.values())
    longest = max(int(of_lists.max()) for of_lists in lengths)
    size = grid.list_size if "list_size" in given else min(longest, LONGEST_LIST)
    depth = min(size * max(len(one.lists) for one in grid.entries), MOST_CANDIDATES)
    return plan_as_set(grid.changed(dataset=history, list_size=size, depth=depth), offers=offers)


def example_audit() -> Plan:
    """Of the lists that ALS would serve the users of the bundled data, from all that they liked."""
    plan = make_plan(Grid.of({"is_audit": True, "recommenders": ["als"]}))
    split = plan.split(1)
    als = ALGORITHMS["als"]
    recipe = Recipe(partial(als.fit, **als.defaults), False, 0, plan.grid.list_size, False, True)
    barred = split.barred(plan.holdout.barring).take(split.users)
    served = find_candidates(recipe, split.train, split.users, barred, plan.grid.list_size).candidates
    assert served is not None
    dataset = plan.dataset
    users = dataset.user_ids[split.users[served.rows]]
    lists = pd.DataFrame({"user": users, "item": dataset.item_ids[served.index], "rank": served.places + 1})
    return audit_plan(dataset.info.name, lists, {"min_rating": plan.grid.min_rating})
