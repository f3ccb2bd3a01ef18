"""Reading splits and candidates back from a store, for the coordinator and for whoever recomputes lists."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from calibcore.calibration.items import Items, Mix, are_ends_of
from calibcore.calibration.problem import NO_PICK
from calibcore.calibration.rules import NO_RULES, Rules
from calibcore.calibration.targets import profiles_of
from calibcore.datasets.splitting import Split
from calibcore.errors import InputError
from calibcore.experiment.grid import Grid
from calibcore.ragged import Array, Ragged
from calibcore.rerankers.reranker import Histories
from calibcore.rerankers.selection import Calibration
from calibcore.storage import queries
from calibcore.storage.store import Store, flat, lists, ragged

_MOST_USERS_A_BLOCK = 4096
_PICKS_A_BLOCK = 4_000_000


@dataclass(frozen=True)
class UserBlock:
    """Measured users of one split, with one recommender's candidates; every table has a row per user."""

    users: Array
    profiles: Ragged  # weighted for the target distribution
    test: Ragged
    candidates: Ragged
    items: Items
    lists: Mapping[Calibration, Array] = field(default_factory=dict)  # the stored ones: users × positions
    targets: Ragged | None = None  # from the user's own table
    rules: Rules = NO_RULES

    @property
    def histories(self) -> Histories:
        return Histories(self.profiles, self.items, self.users)

    def take(self, rows: Array) -> Self:
        """The users in these `rows`."""
        tables = {name: getattr(self, name).take(rows) for name in ("profiles", "test", "candidates")}
        stored = {calibration: picks[rows] for calibration, picks in self.lists.items()}
        targets = None if self.targets is None else self.targets.take(rows)
        return replace(self, users=self.users[rows], lists=stored, targets=targets, **tables)


def blocks(n_users: int, grid: Grid, at_most: int = _MOST_USERS_A_BLOCK) -> list[Array]:
    """Rows of users to handle at a time. They depend on the grid alone, never on the number of workers."""
    size = _PICKS_A_BLOCK // max(len(grid.calibrations) * grid.list_size, 4 * grid.depth)
    return np.array_split(
        np.arange(n_users), -(-n_users // min(max(size, 16), _MOST_USERS_A_BLOCK, at_most)) or 1
    )


def require_sound(is_sound: bool) -> None:
    """Raise InputError if not. Kernels do not check their indexes, and a run file may come from anyone."""
    if not is_sound:
        raise InputError("The run's tables contradict each other, so its file is damaged.")


def _is_within(table: Ragged, limit: int) -> bool:
    in_range = table.index.min(initial=0) >= 0 and table.index.max(initial=-1) < limit
    return bool(in_range and len(table.index) == len(table.value) and np.isfinite(table.value).all())


def load_split(store: Store, number: int) -> Split:
    """The training, test and disliked items of the split with this `number`."""
    rows = store.rows("histories", split=number)
    users = rows["user_key"].to_numpy()
    n_items = store.rows("items", "item_key").num_rows

    def spread(table: Ragged) -> Ragged:
        lengths = np.zeros(users[-1] + 1, dtype=np.int64)
        lengths[users] = table.lengths
        return Ragged.from_lengths(lengths, table.index, table.value)

    times = flat(rows["train_times"])
    train = ragged(rows, "train_items", "train_ratings")
    test = ragged(rows, "test_items", "test_ratings")
    disliked = ragged(rows, "disliked_items")
    return Split(
        number, users, spread(train), times if len(times) else None, spread(test), spread(disliked), n_items
    )


def load_ids(store: Store, table: str, key: str) -> Array:
    """The ids of the `users` or the `items`, each at its key."""
    ids = store.frame(table, key, "id").set_index(key)["id"]
    return ids.reindex(range(ids.index.max() + 1)).to_numpy(dtype=object)


def load_summary(store: Store, split: int) -> dict[str, Any]:
    """The split's row of the `splits` table."""
    (summary,) = store.rows("splits", split=split).to_pylist()
    return summary


def load_items(store: Store, grid: Grid, split: int) -> Items:
    """The items' classes and biases, as learnt from the split's training rows."""
    summary = load_summary(store, split)
    rows = store.rows("split_items", split=split)
    classes = ragged(rows, "classes", "shares")
    require_sound(_is_within(classes, len(summary["class_names"])))
    neighbours = ragged(rows, "neighbours") if grid.needs_neighbours else None
    require_sound(neighbours is None or _is_within(neighbours, len(classes)))
    n_classes = len(summary["class_names"])
    ends = summary["attribute_ends"]
    weights = grid.attribute_weights.values()
    require_sound(are_ends_of(ends, n_classes))
    require_sound(len(ends) == len(weights) and len(summary["mix"]) in (0, n_classes))
    return Items(
        tuple(summary["class_names"]),
        classes,
        summary["mean_rating"],
        rows["bias"].to_numpy(),
        neighbours,
        grid.has_personal_classes,
        tuple(zip(ends, weights, strict=True)),
        Mix(np.array(summary["mix"]), grid.blend_strength) if summary["mix"] else None,
    )


def load_attributes(store: Store, grid: Grid, split: int, items: Items) -> dict[str, Items]:
    """The run's `items` with the classes of each attribute that is measured. An older run has just one."""
    attributes = {}
    for name, rows in store.frame("item_attributes", split=split).groupby("attribute", sort=False):
        classes, names = rows["class"].factorize()
        require_sound(
            rows["item_key"].is_monotonic_increasing
            and rows["item_key"].between(0, len(items.bias) - 1).all()
        )
        shares = Ragged.from_sorted(
            rows["item_key"].to_numpy(), classes, rows["share"].to_numpy(), len(items.bias)
        )
        attributes[name] = Items(tuple(names), shares, items.mean, items.bias)
    return attributes or {str(grid.calibrate_on): items}


def load_rules(store: Store, grid: Grid, items: Items) -> Rules:
    """The grid's rules, by the run's numbers of items and classes."""
    if not grid.has_rules:
        return NO_RULES
    return grid.rules_for(pd.Index(load_ids(store, "items", "item_key")), items)


def load_users(
    store: Store,
    grid: Grid,
    split: int,
    recommender: str,
    items: Items,
    user: int | None = None,
    with_lists: bool = False,
) -> UserBlock:
    """All measured users, or one, perhaps with their stored lists. Rows are stored in user order."""
    where = {"split": split} if user is None else {"split": split, "user_key": user}
    measured = store.rows("profiles", "user_key", "left_out", **where)
    users = measured["user_key"].filter(measured["left_out"].is_null()).to_numpy()
    times = ["train_times"] if grid.profile_settings.needs_times else []
    histories = store.rows(
        "histories", "user_key", "train_items", "train_ratings", "test_items", *times, **where
    )
    offered = store.rows("candidates", "user_key", "items", "scores", recommender=recommender, **where)
    histories, offered = (
        table if len(table) == len(users) else table.filter(np.isin(table["user_key"].to_numpy(), users))
        for table in (histories, offered)
    )
    train = ragged(histories, "train_items", "train_ratings")
    test = ragged(histories, "test_items")
    candidates = ragged(offered, "items", "scores")
    require_sound(
        all(
            len(table) == len(users) and _is_within(table, len(items.bias))
            for table in (train, test, candidates)
        )
    )
    require_sound(candidates.lengths.max(initial=0) <= grid.depth)
    seconds = flat(histories["train_times"]) if times else None
    profiles = profiles_of(train, seconds, items, grid.profile_settings)
    rules = NO_RULES if grid.entry(recommender).has_lists else load_rules(store, grid, items)
    block = UserBlock(users, profiles, test, candidates, items, rules=rules)
    if grid.targets:
        targets = ragged(store.rows("own_targets", **where), "classes", "shares")
        require_sound(len(targets) == len(users) and _is_within(targets, len(items.class_names)))
        block = replace(block, targets=targets)
    if not (keys := grid.stored_of(recommender) if with_lists else {}):
        return block
    picks = flat(queries.stored_lists(store, keys.values(), split, user)["picks"])
    require_sound(len(picks) == len(keys) * len(users) * grid.list_size)
    picks = picks.reshape(len(keys), len(users), grid.list_size)
    require_sound(picks.min(initial=0) >= NO_PICK)
    return replace(block, lists=dict(zip(keys, picks, strict=True)))


def write_lists(store: Store, part: str, split: int, users: Array, keys: list[int], picks: Array) -> None:
    """Store `picks`, which is users × the configurations with these `keys` × positions."""
    store.write(
        "lists",
        part,
        split=split,
        user_key=np.repeat(users, len(keys)),
        configuration_key=np.tile(keys, len(users)),
        picks=lists(np.arange(0, picks.size + 1, picks.shape[2]), picks.ravel()),
    )
