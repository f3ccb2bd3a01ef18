"""Counting what a reader of the results must know about a split."""

import numpy as np

from calibcore.calibration.items import Items
from calibcore.datasets.defaults import usual_cut
from calibcore.datasets.splitting import Split
from calibcore.planning.plan import Plan
from calibcore.storage.facts import SplitFacts


def facts_of(plan: Plan, split: Split, items: Items) -> SplitFacts:
    """Count the split's hits, dropped rows and items without a class."""
    train = split.train
    test = split.test
    grid = plan.grid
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
        cut_off=plan.cut_off,
    )
