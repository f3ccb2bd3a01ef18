"""Configurations side by side, from one run or from runs on the same splits."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd

from calibcore.analysis.comparable import differing_settings, why_not_comparable, why_unlike
from calibcore.analysis.lists import checked_picks, map_blocks, users_of
from calibcore.analysis.measuring import Measured, in_common, measure_users
from calibcore.analysis.resampling import all_users
from calibcore.analysis.results import Results
from calibcore.calibration.problem import NO_PICK
from calibcore.errors import InputError
from calibcore.experiment.configuration import Configuration
from calibcore.metrics.measures import Measure
from calibcore.metrics.names import USER_METRICS
from calibcore.metrics.registry import METRIC_LABELS, metric_names
from calibcore.ragged import Array
from calibcore.stats.paired import differences, holm, p_value
from calibcore.storage.loading import UserBlock

Contender = tuple[Results, Configuration]


@dataclass(frozen=True)
class Comparison:
    """Each contender after the first, against the first."""

    differences: pd.DataFrame  # a row per contender (from 1) and metric
    per_user: list[pd.DataFrame]  # of every contender, indexed by user id
    cutoff: int  # the number of each list's items that were measured
    test: str  # one of `stats.paired.TESTS`
    left_out: dict[str, str]  # by metric: why it does not compare, as a clause
    is_cut_short: bool  # whether some list has more items than `cutoff`

    @property
    def notes(self) -> list[str]:
        """Sentences on what was not compared, and why."""
        labels = defaultdict(list)
        for metric, reason in self.left_out.items():
            labels[reason].append(METRIC_LABELS[metric])
        notes = [f"Left out, because {reason}: {', '.join(names)}." for reason, names in labels.items()]
        if self.is_cut_short:
            notes.append(f"Every list is measured up to position {self.cutoff}.")
        return notes


def compare(
    contenders: Sequence[Contender],
    metrics: Sequence[str] | str | None = None,
    cutoff: int | None = None,
    test: str = "t",
) -> Comparison:
    """Paired tests over the users and splits that all have, Holm-corrected over the whole table.

    Args:
        contenders: At least two.
        metrics: Their names. By default, those that every run holds for each user.
        cutoff: The number of each list's items to measure. By default, as many as the shortest lists have.
        test: "t" or "wilcoxon".
    """
    runs = _comparable_runs(contenders)
    sizes = [results.grid.list_size for results in runs]
    cutoff = min(sizes) if cutoff is None else cutoff
    names = metric_names(metrics or USER_METRICS)
    left_out = _left_out(contenders, names)
    if not (measures := [Measure.of(f"{name}@{cutoff}") for name in names if name not in left_out]):
        raise InputError(f"These cannot be compared on {names[0]}: {left_out[names[0]]}.")
    measured = _measure(contenders, runs, measures)
    users = [
        pd.DataFrame({measure.name: values for measure, values in one.per_user.items()}) for one in measured
    ]
    tested = [
        _tested(measured[0], measured[at], users[0], users[at], measures, test).assign(contender=at)
        for at in range(1, len(contenders))
    ]
    table = pd.concat(tested, ignore_index=True)
    is_tested = table["p"].notna()
    table["p_holm"] = pd.Series(holm(table.loc[is_tested, "p"].to_numpy()), table.index[is_tested])
    own_values = [
        pd.DataFrame({measure.name: one.own_values(measure) for measure in one.per_user}) for one in measured
    ]
    return Comparison(
        table[["contender", *table.columns.drop("contender")]],
        [one.set_axis(pd.Index(runs[0].user_ids[one.index], name="user")) for one in own_values],
        cutoff,
        test,
        left_out,
        cutoff < max(sizes),
    )


def _comparable_runs(contenders: Sequence[Contender]) -> list[Results]:
    if len(contenders) < 2:
        raise InputError("A comparison needs at least two configurations.")
    runs = list(dict.fromkeys(results for results, _ in contenders))
    for results in runs:
        results.require_results()
        results.require_accuracy()
        if reason := why_not_comparable(runs[0], results):
            raise InputError(f"The runs {runs[0].name} and {results.name} cannot be compared: {reason}.")
    return runs


def _left_out(contenders: Sequence[Contender], names: Sequence[str]) -> dict[str, str]:
    differing = differing_settings([results for results, _ in contenders])
    left_out = {name: reason for name in names if (reason := why_unlike(name, differing))}
    judges = {one.calibration.own_divergence for _, one in contenders}
    if "mrmc" in names and contenders[0][0].grid.method.mrmc == "own" and len(judges) > 1:
        left_out.setdefault("mrmc", "each system is judged by its own divergence")
    return left_out


def _measure(contenders: Sequence[Contender], runs: list[Results], measures: list[Measure]) -> list[Measured]:
    """Each run's configurations are measured together, so that they share one pass over its candidates."""
    users = reduce(np.intersect1d, map(all_users, runs)) if len(runs) > 1 else None
    if users is not None and not len(users):
        raise InputError("These runs measured no user in common.")
    measured: dict[Contender, Measured] = {}
    for results in runs:
        its_own = [one for one in contenders if one[0] is results]
        each = measure_users(results, [configuration for _, configuration in its_own], measures, users)
        measured.update(zip(its_own, each, strict=True))
    return in_common([measured[results, configuration] for results, configuration in contenders])


def _tested(
    first: Measured,
    other: Measured,
    before: pd.DataFrame,
    after: pd.DataFrame,
    measures: list[Measure],
    test: str,
) -> pd.DataFrame:
    """A figure of all lists together, such as coverage, has a difference but no interval and no test."""
    table = differences(before, after).set_index("metric")
    table["p"] = np.array([p_value(before[name], after[name], test) for name in before], float)
    table = table.reindex(pd.Index([measure.name for measure in measures], name="metric"))
    for measure in measures:
        if not measure.is_per_user:
            means = first.means[measure], other.means[measure]
            table.loc[measure.name, ["before", "after", "difference"]] = [*means, means[1] - means[0]]
    return table.reset_index()


def _listed(
    results: Results, configurations: list[Configuration], split: int, cutoff: int | None
) -> list[tuple[Array, Array]]:
    """For each configuration of one recommender: the users, and their items with −1 past the end."""

    def items_of(block: UserBlock) -> Array:
        problem, picks = checked_picks(results, split, block, configurations)
        picks = picks[:, :, :cutoff]
        return np.where(picks == NO_PICK, NO_PICK, problem.item[problem.start[:-1, None, None] + picks])

    block = users_of(results, split, configurations[0].recommender)
    items = np.concatenate(list(map_blocks(results, block, items_of)))
    return [(block.users, items[:, at]) for at in range(len(configurations))]


def overlaps(contenders: Sequence[Contender], split: int = 1, cutoff: int | None = None) -> list[pd.Series]:
    """For each contender after the first, the share of each user's list that the first's list has too."""
    alike = defaultdict(list)
    for results, configuration in dict.fromkeys(contenders):
        alike[results, configuration.recommender].append(configuration)
    lists = {
        (results, configuration): listed
        for (results, _), its_own in alike.items()
        for configuration, listed in zip(its_own, _listed(results, its_own, split, cutoff), strict=True)
    }
    first_users, first_items = lists[contenders[0]]
    shares = []
    for users, items in map(lists.__getitem__, contenders[1:]):
        common, mine, firsts = np.intersect1d(users, first_users, return_indices=True)
        # No list repeats an item, so in both lists together an item that they share stands twice.
        both = np.sort(np.hstack([items[mine], first_items[firsts]]))
        n_shared = ((both[:, 1:] == both[:, :-1]) & (both[:, 1:] != NO_PICK)).sum(axis=1)
        n_listed = (items[mine] != NO_PICK).sum(axis=1)
        shares.append(pd.Series(n_shared / n_listed, contenders[0][0].user_ids[common].to_numpy()))
    return shares
