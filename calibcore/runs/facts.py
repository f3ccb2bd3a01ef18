"""What a reader of the results must know about one split: what its test set is made of, and its items."""

from dataclasses import dataclass

import numpy as np

from calibcore.calibration.items import Items
from calibcore.datasets.defaults import usual_cut
from calibcore.datasets.splitting import Split
from calibcore.runs.planning import Plan


@dataclass(frozen=True)
class SplitFacts:
    hits: int  # test rows
    disliked: int  # held-out rows that were dropped, as the user did not like the item
    barred: int  # or as it would never be recommended to them
    repeated: int  # test rows whose item is in the user's training rows too
    usual_cut: float  # the lowest rating that usually says that an item was liked; 0 for counts
    low_hits: int  # test rows that are rated below that
    unclassed: int  # training and test items without a class
    unclassed_share: float  # of the training rows
    cut_off: float | None  # of a split by date, in seconds since 1970


def facts_name(split: int) -> str:
    """Of the row of the `meta` table."""
    return f"split {split}"


def facts_of(plan: Plan, split: Split, items: Items) -> SplitFacts:
    train, test, grid = split.train, split.test, plan.grid
    is_cut = plan.dataset.adds_up or grid.min_rating or grid.min_hit
    cut = 0.0 if is_cut else usual_cut(plan.filtered.rows, "ratings")
    lacks_class = items.lacks_class[train.index]
    unclassed = np.union1d(train.index[lacks_class], test.index[items.lacks_class[test.index]])
    return SplitFacts(
        hits=len(test.index),
        disliked=split.dropped.disliked,
        barred=split.dropped.barred,
        repeated=int(test.also_in(train).sum()) if grid.repeats == "allow" else 0,
        usual_cut=cut,
        low_hits=int(np.count_nonzero(test.value < cut)),
        unclassed=len(unclassed),
        unclassed_share=float(lacks_class.mean()),
        cut_off=plan.filtered.cut_off(plan.holdout) if grid.split_by == "date" else None,
    )
