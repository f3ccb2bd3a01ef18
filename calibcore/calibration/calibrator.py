"""The re-ranker to deploy: one configuration of a run, applied by the kernel that measured it."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from calibcore.calibration import serving
from calibcore.calibration.distributions import weigh_profiles
from calibcore.calibration.divergences import find_divergence
from calibcore.calibration.greedy import NO_PICK
from calibcore.calibration.items import Items
from calibcore.calibration.reranking import pose, rerank
from calibcore.datasets.model import equal_shares
from calibcore.errors import InputError
from calibcore.io.formulas import all_unmarked, unmarked
from calibcore.io.headers import named
from calibcore.io.tables import as_text, cell_text, from_series
from calibcore.ragged import Array, Ragged
from calibcore.recommenders.candidates import stretched
from calibcore.recommenders.offered import arrange, grouped
from calibcore.recommenders.top import rounded_estimates
from calibcore.workspace import export_text

_USERS_A_BLOCK = 8192


class Calibrator:
    """Re-ranks a recommender's candidates into the lists that a run measured. Ids are compared as text."""

    def __init__(self, settings: serving.Serving, item_ids: pd.Index, items: Items) -> None:
        self.settings, self._item_ids, self._known = settings, item_ids, items
        self._number = {item: number for number, item in enumerate(item_ids.tolist())}
        self._divergences = {
            settings.calibration.divergence: find_divergence(settings.calibration.divergence)
        }
        self._items = items.with_unknown(1)  # which stands for every unknown item

    @classmethod
    def load(cls, path: Path | str) -> Self:
        return cls(*serving.read_json(Path(path)))

    def to_json(self) -> str:
        return serving.to_json(self.settings, self._item_ids, self._known)

    def save(self, path: Path | str) -> None:
        export_text(Path(path), self.to_json())

    def with_items(self, items: pd.DataFrame | Path | str, **options: Any) -> Self:
        """A copy with classes from a newer item table. Classes that the run did not have are ignored."""
        from calibcore.datasets.reading import read_memberships

        if self.settings.calibrate_on == "popularity":
            raise InputError(
                "This calibrator's classes come from popularity, so an item table cannot replace them."
            )
        old, pairs = self._known, read_memberships(items, **options)
        ids = self._item_ids.append(pd.Index(pairs["item"])).unique()
        rows = ids.get_indexer(pairs["item"])
        classes = pd.Index([name.casefold() for name in old.class_names]).get_indexer(
            pairs["label"].str.casefold()
        )
        if (classes < 0).all():
            raise InputError(
                f"The item table has none of this calibrator's classes ({', '.join(old.class_names[:5])}, …)."
            )
        unlisted = ~np.isin(old.classes.rows, rows)  # a retired item still counts in histories
        kept = np.column_stack([old.classes.rows, old.classes.index])[unlisted]
        both = np.unique(np.vstack([kept, np.column_stack([rows, classes])[classes >= 0]]), axis=0)
        table = equal_shares(Ragged.from_sorted(both[:, 0], both[:, 1], None, len(ids)))
        bias = np.pad(old.bias, (0, len(ids) - len(old.bias)))
        return type(self)(self.settings, ids, replace(old, classes=table, bias=bias))

    def rerank_user(
        self,
        candidates: Mapping[Any, float],
        history: Mapping[Any, float] | Iterable[Hashable] = (),
        times: Mapping[Any, float] | None = None,
    ) -> list[Any]:
        """One user's list, from item → score and item → rating; or just the items that they liked.

        `times` maps history items to seconds since 1970, and only recency-weighted profiles need it.
        """
        has_values, candidates = isinstance(history, Mapping | pd.Series), _as_dict(candidates)
        if has_values:
            history = _as_dict(history)
        else:
            history = dict.fromkeys(history, 1.0) if self.settings.feedback == "ratings" else Counter(history)
        ids = [*candidates, *history]
        numbers, n_items, n = self._numbers(ids), len(self._number) + len(ids), len(candidates)
        values = _finite([*candidates.values(), *history.values()])
        offer = Ragged(np.array([0, n]), numbers[:n], values[:n])
        past = Ragged(np.array([0, len(history)]), numbers[n:], values[n:])
        times = None if times is None else _as_dict(times)
        if times is not None and not times.keys() >= history.keys():
            raise InputError("times needs an entry for every item of the history.")
        seconds = None if times is None else _finite([times[item] for item in history])
        return [ids[entry] for entry in self._choose(offer, past, seconds, has_values, n_items)[1].tolist()]

    def rerank(self, candidates: pd.DataFrame, history: pd.DataFrame) -> pd.DataFrame:
        """Lists (user, position, item, score) from candidates (user, item, score) and histories.

        `history` has user and item, and perhaps a rating or count and a time, under their usual names.
        """
        from calibcore.datasets.cleaning import sorted_rows

        _require_columns("candidates", candidates, ("user", "item", "score"))
        _require_columns("history", history, ("user", "item"))
        (users, past_users), user_ids = _coded(candidates["user"], history["user"])
        (items, past_items), item_ids = _coded(candidates["item"], history["item"])
        numbers, n_items = self._numbers(item_ids.tolist()), len(self._number) + len(item_ids)
        offer, order = grouped(users, numbers[items], _finite(candidates["score"]), len(user_ids))
        if len(past_items) and (numbers >= len(self._number)).all():
            raise InputError(
                f"None of these items ({item_ids[0]}, …) is among the calibrator's ({self._item_ids[0]}, "
                "…), so nothing would be calibrated. Check the ids, or give it a newer item table."
            )

        rated, timed = (named([str(name) for name in history], role) for role in ("rating", "time"))
        ratings = _finite(history[rated[0]]) if rated else np.ones(len(history))
        seconds, feedback = _seconds(history[timed[0]]) if timed else None, self.settings.feedback
        rows = sorted_rows(past_users, numbers[past_items], ratings, seconds, feedback)
        rows = rows.merged(False) if feedback == "ratings" else rows.where(rows.rating > 0).merged(True)
        past, positions, entries = rows.by_user(len(user_ids)), [], []
        for block in np.array_split(np.arange(len(user_ids)), len(user_ids) // _USERS_A_BLOCK + 1):
            first, end = (block[0], block[-1] + 1) if len(block) else (0, 0)
            seconds = None if rows.time is None else rows.time[past.start[first] : past.start[end]]
            chosen = self._choose(offer.take(block), past.take(block), seconds, bool(rated), n_items)
            positions.append(chosen[0] + 1)
            entries.append(chosen[1] + offer.start[first])
        picked = np.concatenate(entries)
        lists = candidates[["user", "item", "score"]].take(picked if order is None else order[picked])
        lists.insert(1, "position", np.concatenate(positions))
        return lists.reset_index(drop=True)

    def _numbers(self, ids: list[Any]) -> Array:
        """Unknown ids get numbers past the known ones, so that repeats and seen items are still found."""
        numbers = list(map(self._number.get, map(str, ids)))
        if None in numbers:
            new: dict[str, int] = {}
            for at in (at for at, number in enumerate(numbers) if number is None):
                text = unmarked(cell_text(ids[at]))  # as an import reads it: 12.0 is 12
                known = self._number.get(text)
                numbers[at] = new.setdefault(text, len(self._number) + len(new)) if known is None else known
        return np.array(numbers, dtype=np.int32)

    def _choose(
        self, offer: Ragged, past: Ragged, times: Array | None, has_values: bool, n_items: int
    ) -> tuple[Array, Array]:
        """The position of every pick, and its entry in `offer`."""
        settings, unknown = self.settings, len(self._number)
        if settings.profile_weights == "recency" and times is None and len(past.index):
            raise InputError("This calibrator weighs recent items more, so histories need their times.")
        is_count = settings.feedback != "ratings"
        is_cut = settings.min_rating and (has_values or settings.feedback == "clicks")
        is_seen = past.value > (0 if is_count else -np.inf)  # a count of 0 says that nothing happened
        is_liked = is_seen & (past.value >= settings.min_rating) if is_cut else is_seen
        is_barred = np.where(is_liked, settings.repeats == "never", is_seen & settings.bar_disliked)
        if settings.round_scores:
            offer = offer.with_values(rounded_estimates(offer.value))
        n_eligible = unknown if settings.drop_unknown else n_items
        arranged = arrange(offer, past.where(is_barred), n_items, settings.rules.depth, n_eligible)
        offered = arranged.candidates
        scores = offered.value.clip(*settings.rating_range) if settings.scores == "clipped" else offered.value
        candidates = Ragged(offered.start, np.minimum(offered.index, unknown), scores)
        if settings.scores == "stretched":
            candidates = stretched(candidates, *settings.rating_range)

        ratings = np.log1p(past.value.clip(0)) if settings.log_counts and is_count else past.value
        history = Ragged(past.start, np.minimum(past.index, unknown), ratings)
        profiles = weigh_profiles(
            history,
            is_liked & ~self._items.lacks_class[history.index],
            times if len(past.index) else ratings,
            settings.profile_weights,
            settings.half_life_days,
        )
        problem = pose(profiles, candidates, self._items, settings.rules)
        picks = rerank(problem, [settings.calibration], self._divergences)[:, 0]
        rows, positions = np.nonzero(picks != NO_PICK)
        has_history = problem.target.sum(axis=1)[rows] > 0
        places = np.where(has_history, picks[rows, positions], positions)
        return positions, arranged.entries[candidates.start[rows] + places]


def _finite(values: Any) -> Array:
    try:
        numbers = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"Scores, ratings and times must be numbers: {error}.") from None
    if not np.isfinite(numbers).all():
        raise InputError("Scores, ratings and times must be finite numbers, with none missing.")
    return numbers


def _as_dict(values: Any) -> dict[Any, float]:
    return dict(zip(values.index, values, strict=True)) if isinstance(values, pd.Series) else dict(values)


def _seconds(times: pd.Series) -> Array:
    if not pd.api.types.is_numeric_dtype(times):
        moments = pd.to_datetime(times, format="ISO8601", errors="coerce", utc=True)
        times = (moments - moments.min()).dt.total_seconds()
    return _finite(times)


def _require_columns(name: str, table: pd.DataFrame, columns: tuple[str, ...]) -> None:
    if missing := [column for column in columns if column not in table]:
        raise InputError(f"The {name} table has no column {missing[0]}. It needs {', '.join(columns)}.")


def _as_imported(ids: pd.Index) -> pd.Index:
    return all_unmarked(pd.Index(as_text(from_series(pd.Series(ids))).to_pandas()))


def _coded(*columns: pd.Series) -> tuple[list[Array], pd.Index]:
    """One numbering for the ids of all columns, as text, by first appearance."""
    parts = [pd.factorize(column) for column in columns]
    if any((codes < 0).any() for codes, _ in parts):
        raise InputError(f"Some rows have no {columns[0].name}. Fill them in, or drop them.")
    texts = [_as_imported(distinct) for _, distinct in parts]
    ids = texts[0].append(texts[1:]).unique()
    return [
        ids.get_indexer(text).astype(np.int32)[codes] for (codes, _), text in zip(parts, texts, strict=True)
    ], ids
