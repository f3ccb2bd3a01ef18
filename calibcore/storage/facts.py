"""What a reader of the results must know about one split: what its test set is made of, and its items."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SplitFacts:
    """The counts behind a split's caveats."""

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
