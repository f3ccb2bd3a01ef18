"""One user's metrics, genres and lists under two configurations, and the reasons for the second."""

from functools import partial
from html import escape
from typing import Any

import pandas as pd
import streamlit as st

from calibcore.analysis.comparison import Contender
from calibcore.analysis.user import UserView
from calibcore.calibration.lambdas import PERSONAL_LAMBDAS
from calibcore.charts.distributions import genre_bars
from calibcore.charts.labels import METRIC_LABELS, heading
from calibcore.experiment.configuration import Configuration
from calibcore.metrics.registry import LOWER_IS_BETTER
from calibcore.reports.sentences import contender_name
from calibcore.ui.state import url
from calibcore.ui.state.current import CurrentRun
from calibcore.ui.user.choices import worst_first
from calibcore.ui.widgets.showing import number, pick_row, show_chart, show_table, table_downloads
from calibcore.ui.widgets.terms import TERMS, metric_help
from calibcore.ui.widgets.text import plain

_HEAD = "<tr><th>#</th><th>Title and genres</th><th title='A held-out item'>Hit</th><th>Move</th></tr>"


def titles_of(
    run: CurrentRun, view: UserView, configuration: Configuration, against: Contender
) -> tuple[str, str]:
    """The two lists' names."""
    before = contender_name(run.results, against)
    after = run.names.configuration(*configuration)
    if configuration.weight in PERSONAL_LAMBDAS:
        after += f" ({view.weight:.3g})"
    return before, after if after != before else f"{after}, again"


def show_metrics(view: UserView, split: int, n_splits: int) -> None:
    """Draw the user's metrics under the second list, and how they differ from those under the first."""
    before = view.metrics.loc["before"]
    after = view.metrics.loc["after"]
    with st.container(horizontal=True):
        for metric in ("map", "miscalibration", "mrmc", "mace"):
            change = round(after[metric] - before[metric], 3)
            st.metric(
                METRIC_LABELS[metric],
                f"{after[metric]:.3f}",
                f"{change:+.3f}" if change else "no change",
                "off" if not change else "inverse" if metric in LOWER_IS_BETTER else "normal",
                delta_arrow="auto" if change else "off",
                delta_description=f"from {before[metric]:.3f}" if change else None,
                help=metric_help(metric),
                border=True,
            )
        st.metric(
            "Inconsistency",
            f"{view.inconsistency:.2f}",
            f"percentile {view.inconsistency_percentile:.0f}",
            "off",
            delta_arrow="off",
            help=TERMS["Inconsistency"],
            border=True,
        )
    if n_splits > 1:
        st.caption(
            f"These figures are of split {split} alone. Compare and Fairness show a user's mean over the "
            f"{n_splits} splits."
        )


def show_genres(run: CurrentRun, view: UserView, titles: tuple[str, str]) -> None:
    """Draw the genres of the user's profile and of both lists."""
    chart = genre_bars(view.genres, not run.results.grid.list_settings.per_class, *titles)
    show_chart(chart, "user-genres", more=partial(table_downloads, view.genres, "user-genres", inline=True))


def show_lists(view: UserView, titles: tuple[str, str]) -> None:
    """Draw both lists side by side. An item that only one of them holds is shaded."""
    length = len(view.before)
    left, right = st.columns(2, gap="medium")
    with left:
        moves = [_move(row.position, row.moved_to, length) for row in view.before.itertuples()]
        _show_list(view.before, view.after, moves, titles[0], "before")
    with right:
        moves = [_move(row.moved_from, row.position, length) for row in view.after.itertuples()]
        _show_list(view.after, view.before, moves, titles[1], "after")


def _move(source: Any, target: Any, length: int) -> str:
    if pd.isna(target):
        return "out"
    if pd.isna(source):
        return "new"
    if source > length:
        return f"new, was {source}"
    return "" if source == target else f"▲ {source - target}" if target < source else f"▼ {target - source}"


def _show_list(table: pd.DataFrame, other: pd.DataFrame, moves: list[str], title: str, name: str) -> None:
    """In HTML, as a data frame would cut long titles off."""
    shared = set(other["item"])
    rows = (
        f"<tr class='{'shared' if row.item in shared else 'alone'}'><td>{row.position}</td>"
        f"<td>{escape(str(row.title))}<small>{escape(str(row.genres)) or '–'}</small></td>"
        f"<td>{'✔' if row.hit else ''}</td><td>{move}</td></tr>"
        for row, move in zip(table.itertuples(), moves, strict=True)
    )
    st.subheader(plain(title), anchor=False)
    st.html(f"<table class='items'><thead>{_HEAD}</thead><tbody>{''.join(rows)}</tbody></table>")
    table_downloads(table, name)


def show_reasons(view: UserView, configuration: Configuration) -> None:
    """Draw each listed item against the candidate that came closest to taking its place."""
    reranker = plain(configuration.tradeoff)
    if view.reasons.columns.empty:
        st.caption(f"{reranker} gives no reasons for its picks.")
        return
    st.caption(
        f"Each item stands against its closest rival: the best candidate that {reranker} could have put in "
        "its place. Gains are the item's lead before λ weighs them: in score, and in how much closer the "
        f"list is to the target with it. The margin is its lead in what {reranker} maximises."
    )
    columns = {
        "title": "Listed",
        "runner_up": "Closest rival",
        "relevance": None,
        "runner_up_relevance": None,
        **{name: number(heading(name), "%+.4f") for name in ("relevance_gain", "calibration_gain")},
    }
    show_table(view.reasons, columns, height="content")
    table_downloads(view.reasons, "reasons")


def show_history(view: UserView) -> None:
    """Draw the user's training and test items."""
    show_table(view.history, {"rating": number("Rating", "%.3g"), "part": "Set"})
    table_downloads(view.history, "history")


def show_all_users(run: CurrentRun, configuration: Configuration, split: int, user: str) -> None:
    """Draw the split's users, worst calibrated first. A click replaces `user`."""
    users = worst_first(run.results, configuration, split)
    under = plain(run.names.configuration(*configuration))
    st.caption(f"Worst calibrated first, under {under}. Click a user to see them.")
    row = pick_row(users, f"users-{user}")
    table_downloads(users, "users")
    if row is not None and row["user"] != user:
        url.change(user=row["user"])
