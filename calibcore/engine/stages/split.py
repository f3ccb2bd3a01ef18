"""The first stage: all that later stages need goes into the store, so they never need the dataset."""

import importlib.metadata
import platform
from dataclasses import asdict

import numpy as np
import pandas as pd
import pyarrow as pa

from calibcore.calibration.items import Classes, Items
from calibcore.calibration.lambdas import PERSONAL_LAMBDAS, lambdas_per_user
from calibcore.calibration.targets import profiles_of, targets_of
from calibcore.datasets.splitting import Split
from calibcore.engine.stages.facts import facts_of
from calibcore.errors import InputError
from calibcore.experiment.grid import Grid
from calibcore.metrics.names import CONFIGURATION
from calibcore.planning.items import USERS_A_BLOCK, attributes_of, items_of
from calibcore.planning.own_candidates import match_offer
from calibcore.planning.own_lists import match_lists
from calibcore.planning.plan import Plan
from calibcore.ragged import Array, Ragged
from calibcore.recommenders.candidates import Fit, rating_range, tie_warning, weightless_share
from calibcore.stats.traits import traits
from calibcore.storage.facts import facts_name
from calibcore.storage.loading import write_lists
from calibcore.storage.schema import FORMAT
from calibcore.storage.store import Store, lists, part_name

NOT_SAMPLED = "not in the sample"
NO_TEST = "no test item"
_NOTABLE_SHARE = 0.05
_PACKAGES = ("calibcore", "numpy", "scipy", "numba", "pandas", "duckdb", "implicit", "scikit-surprise")


def write_description(store: Store, plan: Plan, name: str, created: float) -> None:
    """The tables that all splits share; `meta` comes last and marks them whole."""
    dataset = plan.dataset
    grid = plan.grid
    users = plan.users
    store.write("users", "all", user_key=users, id=dataset.user_ids[users])
    attributes = (
        dataset.user_attributes.iloc[users].set_axis(users).melt(ignore_index=False).query("value != ''")
    )
    store.write(
        "user_attributes",
        "all",
        user_key=attributes.index,
        name=attributes["variable"].tolist(),
        value=attributes["value"].tolist(),
    )
    unknown = plan.item_ids[len(dataset.item_ids) :]
    starts = np.pad(dataset.item_classes.start, (0, len(unknown)), mode="edge")
    genres = lists(starts, pa.array(dataset.class_names).take(dataset.item_classes.index))
    store.write(
        "items",
        "all",
        item_key=np.arange(len(genres)),
        id=plan.item_ids,
        title=dataset.titles.append(unknown),
        genres=genres,
    )
    store.write("configurations", "all", **_configurations(grid))
    store.write_meta(
        "description",
        format=FORMAT,
        name=name,
        created=created,
        grid=grid.without_paths().model_dump(mode="json"),
        dataset=asdict(dataset.info),
        targets=plan.target_digest,
        drop_unknown=grid.method.unclassed == "drop",
        steps=[asdict(step) for step in plan.steps],
        **plan.keys.model_dump(),
        versions={"python": platform.python_version()}
        | {one: importlib.metadata.version(one) for one in _PACKAGES},
    )


def _configurations(grid: Grid) -> pd.DataFrame:
    rows = []
    for name in grid.names:
        chosen = set(grid.chosen_of(name))
        rows += [(name, *one, one in chosen) for one in grid.calibrations_of(name)]
    return pd.DataFrame(rows, columns=[*CONFIGURATION, "in_grid"]).reset_index(names="configuration_key")


def write_histories(store: Store, split: Split) -> None:
    """Store each user's training, test and disliked items."""
    train, test, disliked = (table.take(split.users) for table in (split.train, split.test, split.disliked))
    no_times = lists(np.zeros_like(train.start), np.empty(0))
    store.write(
        "histories",
        part_name(split.number),
        split=split.number,
        user_key=split.users,
        train_items=lists(train.start, train.index),
        train_ratings=lists(train.start, train.value),
        train_times=no_times if split.train_time is None else lists(train.start, split.train_time),
        test_items=lists(test.start, test.index),
        test_ratings=lists(test.start, test.value),
        disliked_items=lists(disliked.start, disliked.index),
    )


def write_fit(
    store: Store,
    grid: Grid,
    split: int,
    name: str,
    users: Array,
    fit: Fit,
    parameters: str = "{}",
    note: str = "",
) -> None:
    """`fits` comes last and marks the candidates whole."""
    part = part_name(split, grid.names.index(name))
    candidates = fit.candidates
    warnings = [fit.warning]
    if candidates is not None:
        if (
            grid.list_settings.weighs_raw_scores
            and (share := weightless_share(candidates, grid.list_size)) > _NOTABLE_SHARE
        ):
            warnings.append(f"{share:.0%} of top scores are not positive, so MACE and MRMC leave them out")
        items = lists(candidates.start, candidates.index)
        scores = lists(candidates.start, candidates.value)
        store.write(
            "candidates", part, split=split, recommender=name, user_key=users, items=items, scores=scores
        )
    warning = "; ".join(filter(None, warnings))
    columns = {"parameters": parameters, "failed": candidates is None, "warning": warning, "note": note}
    store.write("fits", part, split=split, recommender=name, **columns)


def write_split(store: Store, plan: Plan, split: Split) -> None:
    """Items, profiles and candidates from files; `splits` comes last and marks them whole."""
    grid = plan.grid
    part = part_name(split.number)
    users = split.users
    if not len(split.train.index):
        raise InputError("No user has a row left to train on. Each needs at least two rows: one is the test.")
    attributes = attributes_of(plan.dataset, split, grid)
    _write_attributes(store, split.number, attributes)
    items = items_of(attributes, split, grid).with_unknown(len(plan.item_ids) - len(plan.dataset.item_ids))
    neighbours = items.neighbours or Ragged.from_lengths(np.zeros(len(items.bias), int), np.empty(0))
    store.write(
        "split_items",
        part,
        split=split.number,
        item_key=np.arange(len(plan.item_ids)),
        classes=lists(items.classes.start, items.classes.index),
        shares=lists(items.classes.start, items.classes.value),
        bias=items.bias,
        neighbours=lists(neighbours.start, neighbours.index),
    )

    profiles = profiles_of(split.train, split.train_time, items, grid.profile_settings)
    profiles = profiles.take(users)
    targets = plan.targets_of(items)
    # A mix, or a row in the user's own table, gives a target to someone without a history.
    has_target = np.full(len(users), items.mix is not None)
    if targets is not None:
        has_target |= targets.row_sums(targets.value)[users] > 0
    reasons = {
        NOT_SAMPLED: ~np.isin(users, plan.sampled),
        NO_TEST: (split.test.lengths[users] == 0) & (not grid.is_audit),
        "no history": (profiles.lengths == 0) & ~(has_target & (len(plan.offers) == len(grid.entries))),
        "no liked item with a class": (profiles.row_sums(profiles.value) <= 0) & ~has_target,
    }
    columns = {name: values[users] for name, values in traits(split.train).items()}
    columns |= _personal_lambdas(profiles, items, grid.list_settings.per_class)
    del profiles  # the largest runs peak below
    barred = split.barred(plan.holdout.barring)
    notes = []
    listed = {}
    if len(plan.offers) < len(grid.entries):
        n_allowed = np.count_nonzero(split.item_counts) - barred.row_sums(split.item_counts[barred.index] > 0)
        reasons["no item left to recommend"] = n_allowed[users] == 0
    for name in plan.offers:
        if grid.entry(name).has_lists:
            matched, listed[name] = match_lists(grid.entry(name), plan, split, barred)
        else:
            matched = match_offer(name, plan, split, barred)
        candidates = matched.candidates.take(users)
        reasons[f"no {'lists' if name in listed else 'candidates'} from {name}"] = candidates.lengths == 0
        warning = "" if name in listed else tie_warning(candidates, grid.list_size)
        write_fit(store, grid, split.number, name, users, Fit(candidates, warning), note=matched.note)
        notes.append(f" {name}: {matched.note}")
    left_out = pd.Series(np.select(list(reasons.values()), list(reasons), "")).replace("", None)
    if left_out.notna().all():
        counts = ", ".join(f"{count:,} ({reason})" for reason, count in left_out.value_counts().items())
        raise InputError(f"No user can be measured: {counts}.{''.join(notes)}")

    measured = users[left_out.isna()]
    if targets is not None:
        own = targets.take(measured)
        shares = {"classes": lists(own.start, own.index), "shares": lists(own.start, own.value)}
        store.write("own_targets", part, split=split.number, user_key=measured, **shares)
    for name, picks in listed.items():
        its_part = part_name(split.number, grid.names.index(name))
        write_lists(
            store, its_part, split.number, measured, list(grid.stored_of(name).values()), picks[measured]
        )

    store.write("profiles", part, split=split.number, user_key=users, left_out=left_out, **columns)
    store.write_meta(f"split-{part}", **{facts_name(split.number): asdict(facts_of(plan, split, items))})
    low, high = rating_range(split.train.value)
    store.write(
        "splits",
        part,
        split=split.number,
        class_names=[list(items.class_names)],
        mean_rating=items.mean,
        lowest_rating=low,
        highest_rating=high,
        attribute_ends=[[end for end, _ in items.attributes]],
        mix=[[] if items.mix is None else items.mix.shares],
    )


def _write_attributes(store: Store, split: int, attributes: dict[str, Classes]) -> None:
    rows = pd.concat(
        pd.DataFrame(
            {
                "attribute": name,
                "item_key": shares.rows,
                "class": pd.Index(names)[shares.index],
                "share": shares.value,
            }
        )
        for name, (names, shares) in attributes.items()
    )
    store.write("item_attributes", part_name(split), split=split, **rows)


def _personal_lambdas(profiles: Ragged, items: Items, per_class: bool) -> dict[str, Array]:
    targets = (targets_of(block, items, per_class) for block in profiles.in_blocks(USERS_A_BLOCK))
    weights = np.vstack([lambdas_per_user(list(PERSONAL_LAMBDAS), target) for target in targets]).T
    return dict(zip((name.lower() for name in PERSONAL_LAMBDAS), weights, strict=True))
