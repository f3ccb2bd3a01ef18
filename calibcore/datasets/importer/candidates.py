"""A model's candidates: rows of scores or ranks, a TREC run, or a list for each user."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from calibcore.datasets.importer import mapping
from calibcore.datasets.source import Options, Order
from calibcore.errors import InputError
from calibcore.io import values
from calibcore.io.exploding import POSITION, exploded, holds_lists
from calibcore.io.headers import named
from calibcore.io.opening import Given, open_table
from calibcore.io.tables import Column, Table
from calibcore.ragged import Array

USERS_CHECKED = 1000
_TELLING_REPEATS = 0.05
OF_LISTS = ("method", "divergence", "lambda")  # what tells one user's finished lists apart
_TREC = ("user", None, "item", "rank", "score", "model")
_SAY_WHICH = "Say whether the highest score or the lowest rank comes first (--order)."


@dataclass(frozen=True)
class Candidates:
    """`rows` has user and item (categorical text), score, and perhaps split and model, in file order."""

    rows: pd.DataFrame
    note: str  # what each column was taken for
    columns: dict[str, str]  # by role

    @property
    def models(self) -> list[str]:
        """Empty if the table holds just one."""
        names = self.rows["model"].cat.categories.tolist() if "model" in self.rows else []
        return names if len(names) > 1 else []


def open_candidates(given: Given, has_header: bool | None = None) -> Table:
    """The table in `given` that has users and items, not yet read."""
    return open_table(given, "candidates", "user", "item", has_header=has_header)


def read_candidates(
    given: Given | Table, options: Options | None = None, are_lists: bool = False
) -> Candidates:
    """A rank r becomes the score 1/(1 + r). A score of −inf says “never”, so its row is left out.

    If the rows `are_lists`, they keep any of the columns `OF_LISTS`, as text.
    """
    options = options or Options()
    table = given if isinstance(given, Table) else open_candidates(given)
    table, names = candidates_layout(table, options, are_lists)
    labels = [role for role in ("user", "item", "model", *OF_LISTS) if role in names]
    read = table.read(
        [names[role] for role in labels], [name for role, name in names.items() if role not in labels]
    )
    columns = {role: read[name] for role, name in names.items()}

    rows = pd.DataFrame({role: _labels(columns[role], role) for role in labels}, copy=False)
    if "split" in columns:
        rows["split"] = split_numbers(columns["split"])
    numbers: dict[str, Array] = {
        role: _numbers(columns[role], options) for role in ("score", "rank") if role in columns
    }
    order, used = judged_order(table, names, rows.assign(**numbers), options)
    if used in numbers:
        check_ranks(columns[used], numbers[used], order)
    rows.insert(2, "score", scores_of(rows, numbers.get(used), order))

    is_never = np.isneginf(rows["score"].to_numpy())
    if is_never.any():
        rows = rows[~is_never].reset_index(drop=True)
    return Candidates(rows, candidates_note(table, names, order, used, int(is_never.sum())), names)


def candidates_layout(
    table: Table, options: Options, are_lists: bool = False
) -> tuple[Table, dict[str, str]]:
    """The table with a row for each candidate, and the column of each role."""
    names = _columns(table, options)
    for role in OF_LISTS if are_lists and table.header.is_present else ():
        if found := mapping.optional(table, role, named(table.columns, role)):
            names[role] = found
    if options.item_separator or holds_lists(table, names["item"]):
        width = len(table.columns)
        table = exploded(table, names["item"], options.item_separator)
        fields = {
            role: inner[0] for role in ("score", "rank") if (inner := named(table.columns[width:], role))
        }
        names = fields | names
        if not names.keys() & {"score", "rank"}:
            names["rank"] = POSITION
    return table, names


def judged_order(
    table: Table, names: dict[str, str], rows: pd.DataFrame, options: Options
) -> tuple[Order, str]:
    """What orders the lists, and the role of the column that says it. `rows` include the first users'."""
    checked = _first_users(rows)
    _check_one_list_each(table, names, checked)
    order = options.order or _order(table, names, checked)
    used = next((role for role in (order, "score", "rank") if role in names), order)
    if used == "score" and used not in names:
        raise InputError("The candidates have no column of scores. Head one “score”.")
    return order, used


def check_ranks(column: Column, numbers: Array, order: Order) -> None:
    """Refuse numbers that cannot be ranks, if they are to be."""
    if order == "rank":
        column.refuse(numbers < 0, "is not a rank. They count from 0 or 1, best first.")


def scores_of(rows: pd.DataFrame, numbers: Array | None, order: Order) -> Array:
    """Without `numbers`, each list's rows stand by rank."""
    if numbers is None:
        lists = rows.groupby([name for name in rows if name != "item"], observed=True)
        numbers = lists.cumcount().to_numpy() + 1.0
    return numbers if order == "score" else 1 / (1 + numbers)


def candidates_note(table: Table, names: dict[str, str], order: Order, used: str, n_never: int) -> str:
    """What each column was taken for."""
    roles = {role: name for role, name in names.items() if role not in ("score", "rank")}
    report = mapping.report(table, roles | {order: names.get(used)}, hidden=[POSITION])
    never = [f"{n_never:,} rows with a score of -inf are never recommended."] if n_never else []
    return " ".join([*table.header.notes, report, *never])


def _columns(table: Table, options: Options) -> dict[str, str]:
    if table.header.is_present:
        found: dict[str, str | None] = {}
        for role in ("user", "item"):
            chosen = mapping.find(table, getattr(options, f"{role}_column") or "", by_number=False)
            proposals = named(table.columns, role) or named(table.columns, "id")[: role == "user"]
            found[role] = chosen or mapping.required(table, role, proposals)
        for role in ("score", "rank", "split", "model"):
            found[role] = mapping.optional(table, role, named(table.columns, role))
        return {role: name for role, name in found.items() if name}
    if len(table.columns) == len(_TREC) and table.sample.iloc[:, 1].isin(["Q0", "0"]).all():
        # TREC's tools go by the score, and ignore the rank.
        return {
            role: name for role, name in zip(_TREC, table.columns, strict=True) if role and role != "rank"
        }
    if len(table.columns) > 3:
        raise InputError(
            f"{table.name} has {len(table.columns)} columns and no header. Head them user, item, and score "
            "or rank; or put each user's list into one cell."
        )
    return dict(zip(("user", "item", "score"), table.columns, strict=False))


def _labels(column: Column, role: str) -> pd.Categorical:
    """A method may have neither a divergence nor a λ."""
    if role not in ("divergence", "lambda"):
        return mapping.complete_ids(column)
    return values.labels(column).add_categories("").fillna("")


def _numbers(column: Column, options: Options) -> Array:
    numbers = values.scores(column, options.decimal)
    column.refuse(np.isnan(numbers), f"is not a number. {mapping.FILL_IN}")
    column.refuse(np.isposinf(numbers), values.NOT_FINITE)
    return numbers


def split_numbers(column: Column) -> Array:
    """Raises InputError for a cell that is not a split's number."""
    numbers = values.numbers(column)
    is_wrong = ~((numbers % 1 == 0) & (numbers >= 1) & (numbers <= 1e9))
    column.refuse(is_wrong, "is not the number of a split. They count 1, 2, 3, …")
    return numbers.astype(np.int64)


def _first_users(rows: pd.DataFrame) -> pd.DataFrame:
    """All rows of the first users, with a number for each list."""
    some = rows[rows["user"].cat.codes.to_numpy() < USERS_CHECKED]
    keys = [name for name in ("model", *OF_LISTS, "split", "user") if name in some]
    return some.assign(list=some.groupby(keys, observed=True).ngroup())


def _check_one_list_each(table: Table, names: dict[str, str], checked: pd.DataFrame) -> None:
    unused = mapping.unused(table, [*names.values(), POSITION])
    if unused and (share := checked.duplicated(["list", "item"]).mean()) > _TELLING_REPEATS:
        raise InputError(
            f"{table.name}: {share:.0%} of its rows list an item again for the same user, so it seems to "
            f"hold several lists for each. If one of its other columns ({', '.join(unused[:8])}) names the "
            "models, head that one “model”; or keep the rows of one list."
        )


def _order(table: Table, names: dict[str, str], checked: pd.DataFrame) -> Order:
    """What orders a list. Read the wrong way, every list would be reversed."""
    if "score" not in checked:
        if "rank" in checked:
            return "rank"
        raise InputError(
            f"{table.name}: no score or rank column was recognised. Head one so, or say that each user's "
            f"rows stand by rank (--order rank). {mapping.listing(table)}"
        )
    if "rank" in checked:
        ranked = checked[np.isfinite(checked["score"])].sort_values(
            ["rank", "score"], ascending=[True, False]
        )
        is_against = ranked.groupby("list")["score"].diff() > 0
        # One model whose two columns agree shows that the file's scores put the highest first.
        if is_against.groupby(ranked.get("model", lambda _: 0), observed=True).any().all():
            raise InputError(
                f"{table.name}: “{names['score']}” and “{names['rank']}” give different orders. {_SAY_WHICH}"
            )
        return "score"
    scores = checked["score"]
    lists = checked.groupby("list")["score"]
    steps = lists.diff().dropna()
    lowest = scores.min()
    if lowest not in (0, 1) or (scores % 1 != 0).any() or (steps < 0).all():
        return "score"
    is_rising = (steps > 0).all()
    if is_rising and not table.header.is_present and len(table.columns) == 3:
        return "rank"
    if is_rising or (lists.rank() - 1 + lowest == scores).all():
        raise InputError(
            f"{table.name}: “{names['score']}” counts from {lowest:g} for every user, as ranks do, and a "
            f"rank that is read as a score reverses the list. {_SAY_WHICH}"
        )
    return "score"
