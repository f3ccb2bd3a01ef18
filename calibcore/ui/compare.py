"""The pieces of the Compare page."""

from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from calibcore.analysis.comparable import differing_settings, why_not_comparable
from calibcore.analysis.comparison import Comparison, Contender, compare, overlaps
from calibcore.analysis.user import splits_measured
from calibcore.charts.distributions import histogram
from calibcore.charts.labels import METRIC_LABELS, metric_in_prose
from calibcore.metrics.names import USER_METRICS
from calibcore.reports import caveats, latex
from calibcore.stats.paired import TESTS, UNCHANGED
from calibcore.ui.state import url
from calibcore.ui.state.contenders import on_offer, other_runs, read, spelled
from calibcore.ui.state.current import BY_RESULTS, CurrentRun, results_of
from calibcore.ui.state.metrics import of_lists
from calibcore.ui.user.link import open_user
from calibcore.ui.widgets.showing import number, pick_row, show_chart, show_table, table_downloads
from calibcore.ui.widgets.text import plain

_OVERLAP_AT_ONCE = 20_000  # users
_remembered = st.cache_resource(max_entries=8, hash_funcs=BY_RESULTS, show_spinner="Comparing all users")
_compare = _remembered(compare)
_overlaps = _remembered(overlaps)


def pick_contenders(run: CurrentRun) -> dict[str, Contender]:
    """Draw the choice of configurations, also from other runs. Returns them by label."""
    results = run.results
    folders = other_runs(results)
    main, side = st.columns([3, 1])
    with side:
        also = url.several("Also from the runs", list(folders), "also", placeholder="None")
    others = []
    for name in also:
        other = results_of(folders[name])
        if reason := why_not_comparable(results, other):
            st.warning(
                plain(f"{name} cannot be compared with {results.name}: {reason}."), icon=":material/block:"
            )
        else:
            others.append(other)
    decided = [spelled(results, (results, one)) for one in (run.reference, run.configuration)]
    labels = on_offer(results, [*st.query_params.get_all("configurations"), *decided], others, in_part=True)
    default = [text for text in dict.fromkeys([*decided, *labels]) if text in labels][:2]
    tip = "Each is compared with the first. Type to search."
    with main:
        chosen = url.several(
            "Configurations",
            list(labels),
            "configurations",
            default,
            format_func=labels.__getitem__,
            help=tip,
        )
    if chosen != default:
        st.button("Compare the one to deploy", type="tertiary", on_click=url.edit, args=[["configurations"]])
    return {labels[text]: contender for text in chosen if (contender := read(results, text, in_part=True))}


def pick_comparison(run: CurrentRun, contenders: dict[str, Contender]) -> Comparison:
    """Draw the choice of more metrics, a cut-off and a test. Returns the comparison under those."""
    offered = [name for name in of_lists(run.results) if name not in USER_METRICS]
    shortest = min(results.grid.list_size for results, _ in contenders.values())
    with st.container(horizontal=True, vertical_alignment="bottom"):
        more = url.several(
            "More metrics", offered, "more", format_func=METRIC_LABELS.__getitem__, placeholder="None"
        )
        tip = "So many of each list's first items are measured."
        cutoff = url.number("Cut-off", "cutoff", shortest, 1, shortest, help=tip, width=130)
        test = url.choice(
            "Test", list(TESTS), "test", format_func=lambda name: _capitalised(TESTS[name]), width=240
        )
    return _compare(tuple(contenders.values()), (*USER_METRICS, *more), cutoff, test)


def _capitalised(text: str) -> str:
    return text[0].upper() + text[1:]


def show_caveats(run: CurrentRun, contenders: dict[str, Contender]) -> list[str]:
    """Draw the warnings of the contenders' other runs. Returns the notes of all runs, for files."""
    runs = {results.name: results for results, _ in contenders.values()}
    for name, results in runs.items():
        for caveat in caveats.opening(results) if name != run.results.name else ():
            st.warning(plain(f"{name}: {caveat}"), icon=":material/warning:")
    return list(dict.fromkeys(note for results in runs.values() for note in caveats.footnotes(results)))


def show_differences(comparison: Comparison, labels: list[str], notes: list[str]) -> None:
    """Draw each contender's paired differences from the first."""
    differences = comparison.differences
    st.markdown(f"Against **{plain(labels[0])}**, on the same {len(comparison.per_user[0]):,} users.")
    for note in comparison.notes:
        st.info(plain(note), icon=":material/rule:")
    table = differences.assign(contender=[labels[at] for at in differences["contender"]])
    columns = {
        "contender": "Configuration" if len(labels) > 2 else None,
        "before": number("First", "%.4f"),
        "after": number("This one", "%.4f"),
        "difference": number("Difference", "%+.4f"),
        "low": number("95% from", "%+.4f"),
        "high": number("95% to", "%+.4f"),
        "helped": number("Users helped", "percent"),
        "hurt": number("Users hurt", "percent"),
        "p": None,
        "p_holm": number(
            "p (Holm)",
            "%.2g",
            f"A {TESTS[comparison.test]} over users, corrected for all rows of this table.",
        ),
    }
    show_table(table.assign(metric=table["metric"].map(METRIC_LABELS)), columns, height="content")
    as_latex = partial(
        latex.comparison_latex, differences, labels, [*comparison.notes, *notes], comparison.test
    )
    table_downloads(table.assign(cutoff=comparison.cutoff, test=comparison.test), "comparison", as_latex)
    if differences["p"].isna().any():
        st.caption("A figure of all lists together is no mean over users, so it has no interval and no test.")


def show_users(
    run: CurrentRun, comparison: Comparison, contenders: dict[str, Contender], notes: list[str]
) -> None:
    """Draw how single users fare under one contender against the first."""
    labels = list(contenders)
    metrics = comparison.per_user[0].columns.tolist()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        at = labels.index(url.choice("Configuration", labels[1:], "second")) if len(labels) > 2 else 1
        metric = url.choice("Metric", metrics, "on", "miscalibration", METRIC_LABELS.__getitem__, width=200)
        tip = "This re-ranks every user, which takes a few seconds."
        has_overlap = len(comparison.per_user[0]) <= _OVERLAP_AT_ONCE or url.toggle(
            "Measure how far the lists overlap", "overlap", help=tip
        )
    pair = contenders[labels[at]], contenders[labels[0]]
    table = pd.DataFrame(
        {"first": comparison.per_user[0][metric], "this_one": comparison.per_user[at][metric]}
    )
    table["change"] = change = table["this_one"] - table["first"]
    changed = change[change.abs() > UNCHANGED]
    caption = f"It changes for {len(changed) / len(change):.0%} of users."
    if has_overlap:
        (overlap,) = _overlaps(pair[::-1], cutoff=comparison.cutoff)
        table["overlap"] = overlap.reindex(change.index)
        caption += f" The two lists share {overlap.mean():.0%} of their items, on average over split 1."
    left, right = st.columns(2, gap="medium")
    with left:
        st.subheader("The change for each user", anchor=False)
        st.caption(caption)
        if len(changed):
            show_chart(
                histogram(changed.to_numpy(), f"Change in {metric_in_prose(metric)}", "Users"),
                "changes",
                notes=notes,
            )
    with right:
        st.subheader("Users who differ most", anchor=False)
        st.caption(f"{run.over_splits}Click one to see their two lists.")
        table = table.iloc[np.argsort(-change.abs().to_numpy(), kind="stable")].reset_index()
        row = pick_row(table, "different", {"overlap": number("Overlap on split 1", "percent")})
        table_downloads(table, "changes-by-user")
    if row is not None:
        splits = [set(splits_measured(results, row["user"])) for results, _ in pair]
        # The User page sets two lists side by side only if all of their figures compare.
        against = None if differing_settings([results for results, _ in pair]) else pair[1]
        open_user(pair[0], against, user=row["user"], split=min(set.intersection(*splits)))
