"""Candidates from the user's own model: the checks before a run, and what becomes of the file in it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from calibcore.datasets import library
from calibcore.datasets.importer.cleaning import positions_in
from calibcore.datasets.importer.matching import NEARLY_ALL, examples, is_among, share_of_rows
from calibcore.datasets.splitting import Split
from calibcore.errors import InputError
from calibcore.planning.hand_outs import hand_outs_of, needs_hand_out, no_split_column
from calibcore.planning.plan import Plan, load_filtered
from calibcore.ragged import Ragged
from calibcore.recommenders.candidates import weightless_share
from calibcore.recommenders.offered import arrange, grouped

_USERS_CHECKED = 2000
_TELLING_OVERLAP = 30
_TELLING_CHANCE_HITS = 20


class Numbered(NamedTuple):
    """A file's rows by the dataset's numbers, and how many have none."""

    offered: Ragged  # a row for every user of the dataset, in the file's order
    n_strangers: int  # rows of users who are unknown or filtered out
    n_unknown: int  # other rows whose item has no number


def numbered(offer: pd.DataFrame, plan: Plan) -> Numbered:
    """The rows of `offer` whose user and item the plan knows."""
    users = positions_in(offer["user"].array, plan.dataset.user_ids)
    items = positions_in(offer["item"].array, plan.item_ids)
    is_user = np.isin(users, plan.users)
    known = is_user & (items >= 0)
    scores = offer["score"].to_numpy(float)
    kept = slice(None) if known.all() else known
    offered = grouped(users[kept], items[kept], scores[kept], len(plan.dataset.user_ids))[0]
    return Numbered(offered, int((~is_user).sum()), int((is_user & ~known).sum()))


def of_split(offer: pd.DataFrame, number: int) -> pd.DataFrame:
    """The rows for the split with this `number`; all of them if the file names no split."""
    return offer[offer["split"] == number] if "split" in offer else offer


def check_offers(plan: Plan) -> None:
    """Refuse candidates that cannot be measured, or whose model may have seen this run's test rows."""
    may_leak = needs_hand_out(plan.grid, plan.dataset.info)
    for name, offer in plan.offers.items():
        if "split" not in offer and may_leak:
            raise no_split_column(name)
        _check_known(plan, name, "item", plan.dataset.item_ids)
        _check_known(plan, name, "user", plan.dataset.user_ids)
        for number in plan.grid.split_numbers:
            rows = of_split(offer, number)
            if rows.empty:
                raise InputError(
                    f"{name} has no candidates for split {number}. Add them, or run fewer splits."
                )
            some = rows[rows["user"].isin(rows["user"].unique()[:_USERS_CHECKED])]
            _check_scores(plan, name, some)
            if may_leak:
                split = plan.split(number)
                _check_made_for(plan, split, name, some)
                if plan.grid.is_on_validation:
                    _check_may_hit(plan, split, name, some)


def _check_known(plan: Plan, name: str, role: str, known: pd.Index) -> None:
    ids = plan.offers[name][role].array
    is_unknown = ~is_among(ids.categories, known)
    if (share := share_of_rows(ids, is_unknown)) >= NEARLY_ALL:
        raise InputError(
            f"{share:.0%} of {name}'s candidates have {role}s ({examples(ids.categories[is_unknown])}) that "
            f"are not among those of {plan.grid.dataset} ({examples(known)}). Give the same ids in both."
        )


def _check_scores(plan: Plan, name: str, offer: pd.DataFrame) -> None:
    if not plan.grid.list_settings.weighs_raw_scores:
        return
    offered = numbered(offer, plan).offered
    size = plan.grid.list_size
    nothing_barred = offered.where(np.zeros(len(offered.index), dtype=bool))
    share = weightless_share(arrange(offered, nothing_barred, len(plan.item_ids), size).candidates, size)
    if share > 0.5:
        raise InputError(
            f"{share:.0%} of {name}'s top scores are not positive, as log-probabilities are. This method "
            "weighs a list's items by their scores, so its lists would have no classes, and a MACE that "
            "means nothing. Give positive scores, or use the standard preset."
        )


def _check_may_hit(plan: Plan, split: Split, name: str, offer: pd.DataFrame) -> None:
    """Candidates without a single validation item, where blind chance would find many, have left them out."""
    offered = numbered(offer, plan).offered
    by_chance = offered.lengths @ split.test.lengths / split.n_items
    if by_chance >= _TELLING_CHANCE_HITS and not offered.also_in(split.test).any():
        raise InputError(
            f"{name} has no validation item among its candidates for split {split.number}, so its model was "
            "trained on them, or they were left out. Train on the train file alone, and leave out only the "
            "pairs in the exclude file."
        )


def _check_made_for(plan: Plan, split: Split, name: str, offer: pd.DataFrame) -> None:
    """Candidates that hold this split's training items, and none of another's, were made for that other."""
    if numbered(offer, plan).offered.also_in(split.train).sum() < _TELLING_OVERLAP:
        return
    for hand_out in hand_outs_of(library.info(plan.grid.dataset)):
        grid = hand_out.grid(plan.grid.dataset)
        other = Plan(grid, load_filtered(grid.dataset, grid.filters, hand_out.unclassed == "drop"))
        offered, n_strangers, _ = numbered(offer, other)
        for its_number in () if n_strangers else grid.split_numbers:
            if not offered.also_in(other.split(its_number).train).any():
                raise InputError(
                    f"{name}'s candidates for split {split.number} were made for split {its_number} of the "
                    f"hand-out {hand_out}, so its model may have seen this run's test rows. Run with that "
                    "hand-out and its split numbers."
                )


@dataclass(frozen=True)
class Matched:
    """A file's candidates as they enter a split, and a note on those that were dropped."""

    candidates: Ragged  # a row for every user of the split's tables
    note: str


def match_offer(name: str, plan: Plan, split: Split, barred: Ragged) -> Matched:
    """Keep the candidates that can be recommended, and count the rest."""
    offer = of_split(plan.offers[name], split.number)
    offered, n_strangers, n_unknown = numbered(offer, plan)
    arranged = arrange(offered.take(np.arange(len(barred))), barred, len(plan.item_ids), plan.grid.depth)
    candidates = arranged.candidates
    dropped = {
        "name unknown or filtered users": n_strangers,
        "name items that are unknown or have no class": n_unknown,
        "may never be recommended to their user": arranged.n_barred,
        "are listed twice": arranged.n_repeated,
    }
    reasons = ", ".join(f"{count:,} that {reason}" for reason, count in dropped.items() if count) or "none"
    n_held = np.count_nonzero(candidates.index >= len(plan.dataset.item_ids))
    held = (
        f" {n_held:,} name items that the dataset does not know, and hold their positions." if n_held else ""
    )
    is_measurable = (split.test.lengths > 0) & (split.train.lengths > 0)
    n_covered = np.count_nonzero(candidates.lengths[is_measurable])
    found = candidates.also_in(split.test).sum() / max(len(split.test.index), 1)
    return Matched(
        candidates,
        f"{offer.attrs['note']} Of {len(offer):,} candidates, dropped {reasons}.{held} They are for "
        f"{n_covered:,} of the {is_measurable.sum():,} users with both a history and a test item, and hold "
        f"{found:.1%} of test items.",
    )
