"""One user under two configurations: their target, both lists, and why each item won its place."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from calibcore.analysis.comparison import Contender
from calibcore.analysis.lists import checked_picks, evaluate_again, users_of
from calibcore.analysis.results import Results
from calibcore.calibration.distributions import distributions
from calibcore.calibration.lambdas import lambdas_per_user
from calibcore.calibration.problem import NO_PICK, Problem
from calibcore.errors import InputError
from calibcore.experiment.configuration import Configuration
from calibcore.metrics.names import NEED_A_TEST, USER_METRICS
from calibcore.ragged import Array, Ragged
from calibcore.rerankers.selection import Calibration, divergences_of, variants_of
from calibcore.storage import queries
from calibcore.storage.loading import UserBlock


@dataclass(frozen=True)
class UserView:
    """One user's list under a configuration (`after`), against another list of theirs (`before`)."""

    weight: float  # the value that λ took; NaN for a re-ranker that has none
    genres: pd.DataFrame  # genre, target, before, after
    before: pd.DataFrame  # position, item, title, genres, hit, moved_to
    after: pd.DataFrame  # position, item, title, genres, hit, moved_from (the place in `before`'s ranking)
    reasons: pd.DataFrame  # each item of `after` against its runner-up; empty if the re-ranker cannot tell
    metrics: pd.DataFrame  # rows `before` and `after`
    history: pd.DataFrame  # training and test items
    inconsistency: float
    inconsistency_percentile: float


@dataclass(frozen=True)
class _Listed:
    """One user's list under one configuration."""

    block: UserBlock
    problem: Problem
    picks: Array  # places among the candidates
    candidates: pd.DataFrame  # item, title, genres, hit

    @property
    def table(self) -> pd.DataFrame:
        positions = pd.RangeIndex(1, len(self.picks) + 1, name="position")
        return self.candidates.loc[self.picks].set_axis(positions).reset_index()

    @property
    def genres(self) -> pd.Series:
        problem = self.problem
        picks = self.picks
        names = self.block.items.class_names
        weights = problem.weight[picks] * problem.position_weight[: len(picks)] * ~problem.is_held[picks]
        listed = Ragged.from_lengths([len(picks)], problem.class_row[picks], weights)
        classes = Ragged(problem.class_start, problem.class_index, problem.class_share)
        return pd.Series(distributions(listed, classes, len(names), problem.per_class)[0], names)


def inspect_user(
    results: Results,
    user: object,
    configuration: Configuration,
    split: int = 1,
    against: Contender | None = None,
) -> UserView:
    """The list of the user with this id on `split`, beside theirs under `against` or else uncalibrated."""
    other_results, other = against or (results, configuration.uncalibrated)
    with results.store.held_open(), other_results.store.held_open():
        before, after = _both_lists(results, user, configuration, split, (other_results, other))
        metrics = [_metrics(other_results, before, other), _metrics(results, after, configuration)]
        key = results.user_key(user)
        history = _history(results, split, key)
        history = _described(results, history.index.to_numpy()).join(history, how="right")
    measured = results.measured
    inconsistency = measured[measured["split"] == split].set_index("user_key")["inconsistency"]
    genres = {
        "target": pd.Series(after.problem.target[0], after.block.items.class_names),
        "before": before.genres,
        "after": after.genres,
    }
    # An uncalibrated list is the top of all candidates, so an item that it lacks still has a place in it.
    ranked = before.candidates if other == other.uncalibrated else before.table
    view = UserView(
        float(lambdas_per_user([configuration.weight], after.problem.target)[0, 0]),
        _present(pd.DataFrame(genres).fillna(0.0)),
        before.table.assign(moved_to=_places(before.table, after.table)),
        after.table.assign(moved_from=_places(after.table, ranked)),
        _reasons(results, after, results.calibration(configuration)),
        pd.DataFrame(metrics, ["before", "after"], list(USER_METRICS), float),
        history.reset_index(drop=True),
        float(inconsistency[key]),
        float(100 * (inconsistency <= inconsistency[key]).mean()),
    )
    return _without_accuracy(view) if results.grid.is_audit else view


def both_lists(
    results: Results, user: object, configuration: Configuration, split: int, against: Contender
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Only the two lists of `inspect_user`, which takes far less time."""
    before, after = _both_lists(results, user, configuration, split, against)
    return before.table, after.table


def _both_lists(
    results: Results, user: object, configuration: Configuration, split: int, against: Contender
) -> list[_Listed]:
    other_results, other = against
    if other_results is results and other.recommender == configuration.recommender:
        return _lists(results, user, [other, configuration], split)
    after = _lists(results, user, [configuration], split)
    return [*_lists(other_results, user, [other], split), *after]


def _metrics(results: Results, listed: _Listed, configuration: Configuration) -> Array:
    (outcome,) = evaluate_again(results, listed.block, [results.calibration(configuration)])
    return outcome.per_user[0, 0]


def _without_accuracy(view: UserView) -> UserView:
    return replace(
        view,
        before=view.before.drop(columns="hit"),
        after=view.after.drop(columns="hit"),
        metrics=view.metrics.drop(columns=list(NEED_A_TEST), errors="ignore"),
        history=view.history.drop(columns="part"),
    )


def splits_measured(results: Results, user: object) -> list[int]:
    """The splits on which the user with this id was measured."""
    return results.measured.loc[results.measured["user_key"] == results.user_key(user), "split"].tolist()


def _lists(results: Results, user: object, configurations: list[Configuration], split: int) -> list[_Listed]:
    """Of one recommender."""
    recommender = configurations[0].recommender
    key = results.user_key(user)
    results.require_split(recommender, split)
    profiles = results.profiles[results.profiles["split"] == split].set_index("user_key")
    if pd.notna(reason := profiles.loc[key, "left_out"]):
        raise InputError(f"User {user} was not measured on split {split}: {reason}.")
    block = users_of(results, split, recommender, key)
    problem, picks = checked_picks(results, split, block, configurations)
    described = _described(results, problem.item).loc[problem.item].reset_index(drop=True)
    candidates = described.assign(hit=np.isin(problem.item, block.test.index))
    return [_Listed(block, problem, row[row != NO_PICK], candidates) for row in picks[0]]


def _places(table: pd.DataFrame, among: pd.DataFrame) -> pd.Series:
    """Each item's place in `among`, from 1, where it has one."""
    return table["item"].map(pd.Series(np.arange(1, len(among) + 1), among["item"])).astype("Int64")


def _present(genres: pd.DataFrame) -> pd.DataFrame:
    present = genres[genres.any(axis=1)].rename_axis("genre").reset_index()
    return present.sort_values("target", ascending=False, kind="stable", ignore_index=True)


def _described(results: Results, items: Array) -> pd.DataFrame:
    described = queries.described_items(results.store, items)
    return described.assign(genres=described["genres"].map(", ".join))


def _history(results: Results, split: int, key: int) -> pd.DataFrame:
    (row,) = results.store.rows("histories", split=split, user_key=key).to_pylist()
    parts = [
        pd.DataFrame({"rating": row[f"{part}_ratings"], "part": part}, row[f"{part}_items"])
        for part in ("train", "test")
    ]
    return pd.concat(parts).sort_values(["part", "rating"], ascending=False, kind="stable")


def _reasons(results: Results, listed: _Listed, calibration: Calibration) -> pd.DataFrame:
    """Gains are the listed item's lead over its runner-up, before λ weighs them."""
    explain = results.grid.reranker(calibration.tradeoff).explain
    if explain is None:
        return pd.DataFrame()
    problem = listed.problem
    divergences = divergences_of([calibration])
    variants = variants_of(
        problem, [calibration], divergences, results.grid.rerankers, listed.block.histories
    )
    reasons = explain(problem, variants, listed.picks)
    winners = listed.picks[reasons.position]
    titles = listed.candidates["title"].to_numpy()
    return pd.DataFrame(
        {
            "position": reasons.position + 1,
            "title": titles[winners],
            "runner_up": titles[reasons.runner_up],
            "relevance": problem.score[winners],
            "runner_up_relevance": problem.score[reasons.runner_up],
            "relevance_gain": problem.score[winners] - problem.score[reasons.runner_up],
            "calibration_gain": reasons.calibration_gain,
            "margin": reasons.margin,
        }
    )
