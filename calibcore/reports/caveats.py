"""What a reader must know about a run's figures: whom they are about, and what casts doubt on them."""

from collections.abc import Iterator
from dataclasses import asdict

import pandas as pd

from calibcore.analysis.results import Results
from calibcore.charts.labels import WARNING_MARK, Names
from calibcore.datasets.unclassed import CLASSED_STEP
from calibcore.reports.sentences import listed, names_of

_NOTABLE = 0.05  # a smaller share of the users or rows is a detail


def opening(results: Results) -> list[str]:
    """What comes before any answer."""
    return [*filter(None, [audience(results)]), *doubts(results)]


def audience(results: Results) -> str | None:
    """Whom the results are about, unless that is nearly everyone in the data."""
    steps = results.meta["dataset"]["cleaning"]
    n_users = max(step["users"] for step in steps[1:])  # the first step counts rows that lack a field
    per_split = results.measured.groupby("split").size()
    if per_split.min() >= (1 - _NOTABLE) * n_users and not results.grid.sample:
        return None
    n_filtered = n_users - results.profiles["user_key"].nunique()
    left_out = {"removed by the filters": n_filtered} | _left_out(results)
    who = f"a sample of {_span(results)}" if results.grid.sample else _span(results)
    return (
        f"These results describe {who} of the {n_users:,} users ({per_split.mean() / n_users:.0%}). "
        f"Left out: {_counted(left_out)}."
    )


def doubts(results: Results) -> list[str]:
    """Warnings about a run's results."""
    names = Names.of(results.grid.names)
    grid = results.grid
    notes = []
    if grid.is_on_validation:
        notes.append(
            "These results are measured on validation rows. Choose on them, and report the test rows."
        )
    if not results.is_complete:
        done = len(results.per_split.groupby(["split", "recommender"]))
        total = len(grid.names) * len(grid.split_numbers)
        notes.append(
            f"Partial results: {done} of {total} recommenders × splits are measured, so rankings may still "
            "change."
        )
    notes += [
        f"{names[name]} may have seen the test rows: on split {split} its MAP is {own:.4f}, and the best "
        f"built-in model's is {built_in:.4f}. Check its training data before you rely on this."
        for name, (split, own, built_in) in results.suspects.items()
    ]
    notes += [text for text, share in _of_the_data(results) if share >= _NOTABLE]
    return notes + [f"{names[name]} failed and is left out: {why}" for name, why in results.failures.items()]


def _of_the_data(results: Results) -> Iterator[tuple[str, float]]:
    """Sentences, each with the share of the rows that it concerns. Counts are means over the splits."""
    if not results.split_facts:
        return
    grid = results.grid
    mean = pd.DataFrame(map(asdict, results.split_facts)).mean()
    held_out = mean["hits"] + mean["disliked"] + mean["barred"]
    least = max(grid.min_hit or 0, grid.min_rating or 0)
    reasons = {
        "barred": "their users had seen the item, and would never be recommended it",
        "disliked": f"a value below {least:g} is no hit" if least else "a value of 0 or below is no hit",
    }
    for kind, reason in reasons.items():
        if mean[kind]:
            text = f"{mean[kind]:,.0f} of the {held_out:,.0f} held-out rows are dropped, as {reason}."
            yield text, mean[kind] / held_out
    if mean["low_hits"]:
        text = (
            f"{mean['low_hits']:,.0f} of the {mean['hits']:,.0f} test rows are rated below "
            f"{mean['usual_cut']:g} and count as hits, as this run has no rating cut."
        )
        yield text, mean["low_hits"] / mean["hits"]
    if mean["unclassed"]:
        text = (
            f"Items without a class: {mean['unclassed']:,.0f}, with {mean['unclassed_share']:.1%} of the "
            "training rows. Each holds its uncalibrated position, and counts in no mix of classes."
        )
        yield text, mean["unclassed_share"]
    *_, before, classed, _ = results.meta["dataset"]["cleaning"]
    lost = before["rows"] - classed["rows"]
    if classed["label"] == CLASSED_STEP and lost and grid.list_settings.holds_unclassed:
        text = (
            f"{lost:,} rows of items without a class were dropped when {grid.dataset} was imported. "
            "Add the dataset again to measure them."
        )
        yield text, lost / before["rows"]
    if grid.repeats == "allow" and not grid.is_audit and not mean["repeated"]:
        text = (
            "Seen items are candidates, but no test row repeats one, so they are never hits. To measure "
            "repeats, split a log of events by time or by date."
        )
        yield text, 1.0


def details(results: Results) -> list[str]:
    """What can wait until after the answers."""
    names = names_of(results)
    plain = Names.of(results.grid.names)
    notes = [text for text, share in _of_the_data(results) if share < _NOTABLE]
    if results.warnings:
        warnings = "; ".join(f"{plain[name]}: {text}" for name, text in results.warnings.items())
        notes.append(f"{WARNING_MARK} {warnings}.")
    noted = results.fits[results.fits["note"] != ""]
    return notes + [f"{names[fit.recommender]}, split {fit.split}: {fit.note}" for fit in noted.itertuples()]


def footnotes(results: Results) -> list[str]:
    """All caveats, for whatever is shown or exported apart from its page."""
    return [*opening(results), *details(results)]


def summary(results: Results) -> str:
    """The run in one line."""
    grid = results.grid
    return f"{grid.dataset}, {grid.method_label}, {grid.extent}: {users_measured(results)}."


def users_measured(results: Results) -> str:
    """How many users were measured, and why others were not."""
    span = _span(results)
    left_out = _counted(_left_out(results))
    measured = f"{span} user measured" if span == "1" else f"{span} users measured"
    return f"{measured}; left out of a split: {left_out}" if left_out else measured


def _span(results: Results) -> str:
    per_split = results.measured.groupby("split").size()
    return " to ".join(f"{count:,}" for count in sorted({per_split.min(), per_split.max()}))


def _left_out(results: Results) -> dict[str, float]:
    """How many users a split leaves out for each reason."""
    profiles = results.profiles
    return (profiles.groupby("left_out").size() / profiles["split"].nunique()).to_dict()


def _counted(reasons: dict[str, float]) -> str:
    return listed([f"{max(count, 1):,.0f} ({reason})" for reason, count in reasons.items() if count])
